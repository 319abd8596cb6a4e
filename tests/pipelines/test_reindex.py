import json
import os
import random
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pyarrow.parquet as pq
import pytest

import dialogrank
from dialogrank.storage.locations import Location
from dialogrank.transforms.counters import watching
from tests.pipelines.archives import files_with, night, ranks, rebuilt, said, snapshot, uses, write_night
from tests.processes import write_lines

DAY = 86_400


@pytest.fixture
def index(tmp_path):
    return tmp_path / "index"


@pytest.fixture
def update(command, index):
    def run(*arguments):
        status, printed, error = command("index", *arguments, "-o", index, "--update")
        assert status == 0, error
        return printed

    return run


def versions(index):
    return sorted(os.listdir(index / "versions"))


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days)).isoformat()


def test_an_update_reads_only_the_new_file_and_equals_a_rebuild(update, archive, index):
    update(archive)
    write_night(archive, 2)
    read = []
    with watching(lambda name, amount: read.append(amount * (name == "records_read"))):
        printed = update(archive)
    assert sum(read) == len(night(2))
    assert dialogrank.load_index(index).version == dialogrank.build_index(archive).version
    assert "8 conversations" in printed and "4 conversations added" in printed


def test_additions_to_conversations_spread_over_files_give_a_rebuilds_ranks(update, tmp_path, index):
    rng, folder = random.Random(3), tmp_path / "spread"
    rows = [{name: value for name, value in row.items() if name != "seq"} for row in night(5, conversations=8)]
    rng.shuffle(rows)
    for step in range(6):
        share = rows[step::6] if step < 5 else rows[step::6][:1]
        changed = write_lines(folder / f"{rng.randrange(4)}.jsonl", share, "a")
        update(rng.choice([folder, changed]))
        assert ranks(index) == rebuilt(folder)


def test_a_file_left_out_of_the_listing_stays_counted_from_any_directory(update, archive, index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    update("in")
    monkeypatch.chdir(archive)
    update(write_night(archive, 2).name)
    assert ranks(index) == rebuilt(archive)
    assert "Nothing new" in update(".")


def test_transcripts_of_the_same_name_in_other_folders_are_other_conversations(update, index, tmp_path, monkeypatch):
    for folder, text in (("monday", "A: the brakes squeak"), ("tuesday", "A: the radio hums")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "call.txt").write_text(text)
        monkeypatch.chdir(tmp_path / folder)
        update(".")
    (tmp_path / "monday/call.txt").write_text("A: the brakes grind")
    update("../monday")
    assert ranks(index)[0] == 2 and [uses(index, word) for word in ("squeak", "radio", "grind")] == [0, 1, 1]


def test_a_touched_copied_or_moved_file_is_nothing_new(update, archive, index, tmp_path):
    update(archive)
    before = snapshot(index)
    os.utime(archive / "night-1.jsonl", (0, 0))
    shutil.copy(archive / "night-1.jsonl", archive / "copy.jsonl")
    assert "Nothing new" in update(archive)
    assert snapshot(index) == before

    (archive / "copy.jsonl").unlink()
    moved = archive.rename(tmp_path / "moved")
    assert "Nothing new" in update(moved)
    update(write_lines(moved / "more.jsonl", [said("n1-call-0", "one more thing")]))
    assert ranks(index) == rebuilt(moved)


def test_a_rotated_log_keeps_its_conversations(update, tmp_path, index):
    folder = tmp_path / "logs"
    for number in (1, 2, 3):
        update(write_lines(folder / "today.jsonl", night(number)).parent)
        assert ranks(index) == rebuilt(folder)
        (folder / "today.jsonl").rename(folder / f"day-{number}.jsonl")


def test_a_conversation_whose_earlier_file_is_gone_stays_and_goes_on_in_its_next_part(update, archive, index):
    update(archive)
    (archive / "night-1.jsonl").unlink()
    update(write_lines(archive / "more.jsonl", [said("n1-call-0", "zebra"), said("other", "giraffe")]))
    assert (ranks(index)[0], uses(index, "zebra"), uses(index, "giraffe")) == (6, 1, 1)


def test_rejects_stay_until_their_file_is_mended(update, archive, index):
    write_lines(archive / "bad.jsonl", [said("bad", "hello"), said("bad", "there", start="soon")])
    (archive / "call.wav").write_bytes(b"RIFF")
    printed = update(archive)
    assert "Rejected  1 record" in printed and "bad.jsonl:2" in printed and "Skipped   1 file" in printed
    assert "Nothing new" in update(archive)
    update(write_night(archive, 2))
    assert len(pq.read_table(index / "rejects")) == 1
    update(write_lines(archive / "bad.jsonl", [said("bad", "hello there")]))
    assert not list((index / "rejects").iterdir())


def test_an_update_that_can_read_nothing_fails(command, update, archive, index):
    update(archive)
    before = snapshot(index)
    (archive / "night-1.jsonl").write_text("{broken")
    status, _, error = command("index", archive, "-o", index, "--update")
    assert status == 1 and "night-1.jsonl" in error and snapshot(index) == before


@pytest.mark.parametrize(("option", "named"), [(["--no-mask"], "mask"), (["--time-unit", "ms"], "time unit")])
def test_other_ways_of_reading_are_not_mixed_in(command, update, archive, index, option, named):
    update(archive)
    status, _, error = command("index", archive, "-o", index, "--update", *option)
    assert status == 1 and named in error


def test_other_alert_settings_are_calibrated_without_reading(update, archive, index):
    update(archive)
    assert "0 files" in update(archive, "--window", 60)
    assert dialogrank.load_index(index).settings.window == 60 and ranks(index) == rebuilt(archive)


def test_what_moved_most_is_printed(update, archive):
    update(archive)
    printed = update(write_lines(archive / "more.jsonl", [said(f"more-{n}", "the sunroof leaks") for n in range(4)]))
    assert "sunroof (0% to 50%)" in printed


def test_ageing_goes_by_started_at_or_else_by_the_files_time(command, update, tmp_path, index):
    folder = tmp_path / "dated"
    old_dates = write_night(folder, 1, started_at=days_ago(40))
    new_dates = write_night(folder, 2, started_at=days_ago(1))
    old_file, new_file = write_night(folder, 3), write_night(folder, 4)
    for file in (new_dates, old_file):
        os.utime(file, (time.time() - 50 * DAY,) * 2)
    update(folder)
    update("--keep-days", 30, "--keep-versions", 1)
    assert ranks(index) == rebuilt([new_dates, new_file])
    assert not files_with(index / "counts", "n1-call")
    assert "Nothing new" in update(folder)

    assert command("index", folder, "-o", tmp_path / "anew", "--since", days_ago(30))[0] == 0
    assert ranks(tmp_path / "anew") == ranks(index)

    update(folder, "--keep-days", 45)
    assert ranks(index) == rebuilt([old_dates, new_dates, new_file])
    status, _, error = command("index", "-o", index, "--update", "--since", days_ago(-1))
    assert status == 1 and "too old" in error and ranks(index)[0] == 12


def test_a_reference_sample_that_ages_out_at_once_is_refilled(update, tmp_path, index, monkeypatch):
    monkeypatch.setattr("dialogrank.salience.sample.MAX_CONVERSATIONS", 4)
    write_lines(tmp_path / "in/old.jsonl", night(1, conversations=60, started_at=days_ago(40)))
    recent = write_lines(tmp_path / "in/recent.jsonl", night(2, conversations=6))
    update(tmp_path / "in")
    update("--keep-days", 30)
    assert dialogrank.load_index(index).version == dialogrank.build_index(recent).version


def test_versions_are_kept_for_rollback_and_pruned(command, update, archive, index):
    digests = []
    for number in (1, 2, 3):
        update(write_night(archive, number), *["--keep-versions", 2] * (number == 1))
        digests.append(dialogrank.load_index(index).version)
    assert [line.split()[0] for line in command("index", "-o", index, "--list")[1].splitlines()] == digests[:0:-1]

    assert command("index", "-o", index, "--rollback")[0] == 0
    assert dialogrank.load_index(index).version == digests[1]
    assert "no earlier version" in command("index", "-o", index, "--rollback")[2]
    assert command("index", "-o", index, "--rollback", digests[2][:6])[0] == 0
    assert dialogrank.load_index(index).version == digests[2]

    command("index", "-o", index, "--rollback")
    write_lines(archive / "night-1.jsonl", night(1)[1:])
    update(archive, "--keep-versions", 1)
    assert ranks(index) == rebuilt(archive)
    (version,) = versions(index)
    needed = json.loads((index / "versions" / version / "manifest.json").read_text())["counts"]
    assert [f"counts/{name}" for name in sorted(os.listdir(index / "counts"))] == needed


KILL_AT_A_MOVE = """
import os, signal, sys
from dialogrank.cli.main import main
from dialogrank.storage.locations import Location
move = Location.move_to
def die_before(place, target):
    if target.path.endswith(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    move(place, target)
Location.move_to = die_before
main(sys.argv[2:])
"""


def test_a_kill_leaves_the_old_index_in_service_and_the_next_run_finishes(update, archive, index):
    update(archive)
    before = ranks(index)
    write_night(archive, 2)
    arguments = ["terms.parquet", "index", archive, "-o", index, "--update", "--keep-versions", "1"]
    assert subprocess.run([sys.executable, "-c", KILL_AT_A_MOVE, *arguments]).returncode == -9
    assert ranks(index) == before
    update(archive)
    assert ranks(index) == rebuilt(archive)


def test_readers_see_a_whole_version_at_every_step(update, archive, index, monkeypatch):
    update(archive)
    write_lines(archive / "night-1.jsonl", [*night(2), *night(1)])
    whole, seen = [ranks(index), rebuilt(archive)], []
    for name in ("write", "move_to", "remove"):

        def then_look(place, *arguments, step=getattr(Location, name)):  # noqa: B008
            step(place, *arguments)
            seen.append(whole.index(ranks(index)))

        monkeypatch.setattr(Location, name, then_look)
    update(archive, "--keep-versions", 1)
    assert seen == sorted(seen) and set(seen) == {0, 1}


def test_a_run_that_overlaps_another_is_refused(command, update, archive, index):
    update(archive)
    write_night(archive, 2)
    hold = "import fasteners, sys\nwith fasteners.InterProcessLock(sys.argv[1]): print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, index / ".dialogrank/lock"], **pipes) as other:
        other.stdout.readline()
        status, _, error = command("index", archive, "-o", index, "--update")
        other.communicate(b"\n")
    assert status == 1 and "another dialogrank process" in error and len(versions(index)) == 1


def test_a_rebuild_mends_a_damaged_index(command, update, archive, index):
    update(archive)
    shutil.rmtree(index / "versions")
    assert command("index", archive, "-o", index, "--update")[0] == 1
    assert command("index", archive, "-o", index)[0] == 0
    assert ranks(index) == rebuilt(archive)
