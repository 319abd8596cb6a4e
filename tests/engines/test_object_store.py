"""Output and locks in an S3-compatible store, without a cluster."""

import time

import pytest

from dialogrank.errors import DialogrankError
from dialogrank.storage.locations import RemoteLocation, locate
from dialogrank.storage.output import Output
from dialogrank.storage.publishing import Change, claim
from dialogrank.transforms import places
from tests.helpers import assert_same_rows
from tests.processes import EXAMPLES, tables_in


def test_the_local_runner_writes_to_a_bucket_and_replaces_its_output(s3, demo, command):
    out = f"{s3.bucket()}/out"
    for _ in range(2):
        status, _, errors = command("analyze", EXAMPLES, "-o", out, "--index", demo / "index")
        assert status == 0, errors
    expected = tables_in(demo)
    assert_same_rows({name: Output(locate(out)).table(name) for name in expected}, expected)


def test_a_commit_cut_off_between_copy_and_delete_is_finished_by_the_next_run(s3, monkeypatch):
    folder, new = locate(f"{s3.bucket()}/out"), ["a.parquet", "b.parquet", "pointer.json"]
    (folder / "old.parquet").write(b"old")

    def copy_then_die(self, names, target):
        (target / names[0]).write((self / names[0]).read())
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt), Change.begin(folder) as change:
        patch.setattr(RemoteLocation, "move_files", copy_then_die)
        for name in new:
            (change.staged / name).write(name.encode())
        change.commit(new, remove=["old.parquet", "a.parquet"])
    assert folder.files()[-1] == "a.parquet"
    with claim(folder, lambda name: True):
        pass
    assert {name: (folder / name).read() for name in folder.files()} == {name: name.encode() for name in new}


def test_a_second_writer_is_refused_for_as_long_as_the_first_lives(s3, monkeypatch):
    monkeypatch.setattr(places, "LEASE_SECONDS", 5)
    lock = locate(f"{s3.bucket()}/lock")
    with lock.lock("writing"):
        time.sleep(6)
        with pytest.raises(DialogrankError, match="another dialogrank process is writing"), lock.lock("writing"):
            pass
    with lock.lock("writing"):
        assert len(lock.files()) == 1


def test_the_lock_of_a_process_that_died_runs_out(s3, monkeypatch):
    monkeypatch.setattr(places, "LEASE_SECONDS", 1)
    lock = locate(f"{s3.bucket()}/lock")
    (lock / "dead").write(b"\n")
    time.sleep(2)
    with lock.lock("writing"):
        assert "dead" not in lock.files()


def test_a_missing_bucket_is_named_without_a_traceback(s3, command):
    status, _, errors = command("analyze", EXAMPLES, "-o", "s3://absent-bucket/out")
    assert status == 1 and "s3://absent-bucket/out" in errors
