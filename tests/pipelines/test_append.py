import json
import shutil

import pytest

import dialogrank
from dialogrank.analyses.registry import TABLES
from tests.helpers import assert_same_rows
from tests.pipelines.archives import interrupted, night, ranks, rebuilt, said, snapshot, write_night
from tests.processes import tables_in, write_lines


@pytest.fixture
def append(command, out):
    def run(*arguments):
        status, printed, error = command("analyze", *arguments, "-o", out, "--model", "fast", "--append")
        assert status == 0, error
        return printed

    return run


def counts(out):
    return json.loads((out / "run.json").read_text())["counts"]


def test_nights_appended_equal_one_run_over_them_all(command, append, archive, out, demo, tmp_path):
    index = ["--index", demo / "index"]
    broken = [said("late", "hello"), said("late", "there", start="soon"), ["no record"]]
    write_lines(archive / "edited.jsonl", [*night(3), *broken])
    write_lines(archive / "untouched.jsonl", [said("n1-call-1", "by the way"), said("n1-call-1", "no", start="soon")])
    append(archive, *index)
    append(write_night(archive, 2), *index)
    write_lines(archive / "edited.jsonl", [*broken, *night(3)[::-1]])
    write_lines(archive / "more.jsonl", [said("n1-call-1", "and the brakes squeak", start=900)])
    append(archive, *index)

    assert command("analyze", archive, "-o", tmp_path / "whole", "--model", "fast", *index)[0] == 0
    assert_same_rows(tables_in(out), tables_in(tmp_path / "whole"))
    of_one_run = {"copied_conversations": 0, "read_as_a table": 0}
    assert counts(out) | of_one_run == counts(tmp_path / "whole") | of_one_run
    assert "n2-call-0" in (out / "report.html").read_text()


def test_with_nothing_new_nothing_changes_also_after_compacting(command, append, archive, out):
    append(archive)
    append(write_night(archive, 2))
    assert command("compact", out)[0] == 0
    before = snapshot(out)
    assert "Nothing new" in append(archive)
    assert snapshot(out) == before
    append(write_lines(archive / "night-1.jsonl", [said("only", "one small call")]))
    assert len(tables_in(out)["conversations"]) == 9
    assert {name: counts(out)[name] for name in TABLES} == {name: len(rows) for name, rows in tables_in(out).items()}


def test_the_folders_own_index_follows_and_ranks_the_new_conversations(append, archive, out):
    append(archive)
    first = dialogrank.load_index(out / "index").version
    append(write_night(archive, 2))
    assert ranks(out / "index") == rebuilt(archive) == ranks(dialogrank.Output(out).index())
    second = dialogrank.load_index(out / "index").version
    rows = tables_in(out)["conversations"].to_pylist()
    assert {(row["conversation_id"][:2], row["index_version"]) for row in rows} == {("n1", first), ("n2", second)}


def test_the_own_index_can_be_updated_by_itself_in_between(command, append, archive, out):
    append(archive)
    assert command("index", write_night(archive, 2), "-o", out / "index", "--update")[0] == 0
    assert ranks(out / "index") == rebuilt(archive)
    write_night(archive, 3)
    append(archive)
    assert ranks(out / "index") == rebuilt(archive) and len(tables_in(out)["conversations"]) == 12


@pytest.mark.parametrize(("option", "named"), [(["--no-mask"], "mask"), (["--hop", 5], "hop"), ([], "--index")])
def test_rows_of_other_settings_are_not_mixed_in(command, append, archive, out, demo, option, named):
    append(archive, "--index", demo / "index")
    before = snapshot(out)
    status, _, error = command("analyze", write_night(archive, 2), "-o", out, "--model", "fast", "--append", *option)
    assert status == 1 and named in error and snapshot(out) == before


def test_an_interrupted_append_never_looks_complete_and_the_next_repeats_no_row(
    command, append, archive, out, monkeypatch
):
    append(archive)
    write_lines(archive / "night-1.jsonl", night(1, conversations=6))
    with interrupted(monkeypatch, "move_to", at="/terms/"):
        assert command("analyze", archive, "-o", out, "--model", "fast", "--append")[0] == 130
    assert not (out / "run.json").exists()
    assert "Nothing new" in append(archive)
    assert_same_rows(tables_in(out)["utterances"], dialogrank.analyze(archive, model="fast")["utterances"])
    assert "n1-call-5" in (out / "report.html").read_text()


def test_an_output_that_lost_its_hidden_folder_can_be_replaced_but_not_added_to(command, append, archive, out):
    append(archive)
    shutil.rmtree(out / ".dialogrank")
    status, _, error = command("analyze", archive, "-o", out, "--model", "fast", "--append")
    assert status == 1 and "would repeat rows" in error
    assert command("analyze", archive, "-o", out, "--model", "fast")[0] == 0
    assert len(tables_in(out)["conversations"]) == 4
