"""Updating, appending and forgetting in a bucket, and on Flink."""

import dialogrank
from tests.engines.trials import PATIENCE
from tests.pipelines.archives import files_with, night, ranks, rebuilt, said, write_night
from tests.processes import run, tables_in, write_lines


def upload(s3, folder, bucket):
    for file in folder.iterdir():
        s3.upload(file, f"{bucket}/in/{file.name}")


def second_night(folder):
    """One file changes, one is new, and a conversation goes on from a file that stays as it is."""
    write_lines(folder / "night-1.jsonl", night(1, conversations=2))
    write_lines(folder / "more.jsonl", [said("n2-call-0", "and the brakes squeak"), said("last", "a quokka")])


def test_an_index_and_an_output_in_a_bucket_are_updated_and_cleaned(s3, command, tmp_path):
    bucket, folder = s3.bucket(), write_night(tmp_path / "in", 1).parent
    write_night(folder, 2)
    update = ["index", f"{bucket}/in", "-o", f"{bucket}/kept/index", "--update", "--keep-versions", 2]
    append = ["analyze", f"{bucket}/in", "-o", f"{bucket}/kept/out", "--index", f"{bucket}/kept/index", "--append"]
    for change in (lambda _: None, second_night):
        change(folder)
        upload(s3, folder, bucket)
        assert command(*update)[0] == command(*append)[0] == 0
    upload(s3, folder, bucket)
    assert "Nothing new" in command(*update)[1]
    assert ranks(s3.download(f"{bucket}/kept/index", tmp_path / "index")) == rebuilt(folder)

    assert command("forget", "last", "-o", f"{bucket}/kept/out")[0] == 0
    kept = s3.download(f"{bucket}/kept", tmp_path / "kept")
    assert not files_with(kept, "quokka") and len(tables_in(kept / "out")["conversations"]) == 6


def test_flink_appends_to_an_output_and_updates_its_index(flink, s3, command, tmp_path):
    bucket, folder = s3.bucket(), write_night(tmp_path / "in", 1).parent
    write_night(folder, 2)
    append = ["analyze", f"{bucket}/in", "-o", f"{bucket}/out", "--model", "fast", "--append"]
    upload(s3, folder, bucket)
    assert command(*append)[0] == 0
    second_night(folder)
    upload(s3, folder, bucket)
    finished = run(*append, *flink.flags, timeout=PATIENCE)
    assert finished.returncode == 0, finished.stderr
    out = s3.download(f"{bucket}/out", tmp_path / "out")
    assert ranks(out / "index") == rebuilt(folder)
    assert len(tables_in(out)["acts"]) == len(dialogrank.analyze(folder, model="fast")["acts"])
