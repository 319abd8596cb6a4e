"""Ordinary routines lose nothing, double nothing, and leave users' own files alone."""

import json
import shutil

import pytest

import dialogrank
from dialogrank.storage.locations import Location
from tests.helpers import assert_same_rows
from tests.pipelines.archives import files_with, interrupted, night, ranks, said, snapshot, write_night
from tests.pipelines.histories import handlers_restored
from tests.processes import count_in, tables_in, write_lines

MEETING = "".join(
    f"{'AB'[n % 2]}nn: Item {word} is next on the list, so let us look at it.\n" for n, word in enumerate("abcdef")
)
OTHER_MEETING = "Ann: Welcome back to the garden show.\nBob: Today we prune roses and plant early potatoes.\n"


@pytest.fixture
def succeed(command):
    def run(*arguments):
        with handlers_restored():
            status, printed, errors = command(*arguments, *["--skip", "acts"] * (arguments[0] in ("analyze", "stream")))
        assert status == 0, errors
        return printed + errors

    return run


def ids_in(out):
    return sorted(tables_in(out)["conversations"]["conversation_id"].to_pylist())


def test_a_copied_recording_counts_once_everywhere_and_the_summary_says_so(succeed, tmp_path, out, monkeypatch, demo):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    for name, text in {
        "a.txt": MEETING,
        "a (1).txt": MEETING,
        "b.txt": "Ann: Hello?\n",
        "c.txt": "Ann: Hello?\n",
    }.items():
        (tmp_path / "in" / name).write_text(text)
    expected = ["in/a.txt", "in/b.txt", "in/c.txt"]
    assert "Copies    1 file" in succeed("analyze", "in", "-o", out) and ids_in(out) == expected
    assert sorted(dialogrank.analyze("in")["conversations"]["conversation_id"].to_pylist()) == expected
    assert "Copies    1 file" in succeed("index", "in", "-o", "index") and ranks(tmp_path / "index")[0] == 3
    assert "Copies    1 file" in succeed("analyze", "in", "-o", out, "--append")
    assert "Copies    1 file" in succeed("stream", "in", "-o", "live", "--index", demo / "index", "--until-idle", 0)
    assert count_in(tmp_path / "live", "words") == count_in(out, "words")


def test_overlapping_exports_are_reported(succeed, archive, out):
    succeed("analyze", archive, "-o", out)
    (archive / "night-1.jsonl").unlink()
    write_lines(archive / "both.jsonl", [*night(2), *night(1)])
    assert "Copies    4 conversations" in succeed("analyze", archive, "-o", out, "--append") and len(ids_in(out)) == 8


@pytest.mark.parametrize("forgotten", [False, True])
def test_another_recording_under_an_old_name_is_another_conversation(succeed, tmp_path, out, forgotten):
    file = write_night(tmp_path / "in", 1).with_name("meeting.txt")
    file.write_text(MEETING)
    succeed("analyze", file.parent, "-o", out)
    if forgotten:
        succeed("forget", "meeting", "-o", out)
    for text in (OTHER_MEETING, OTHER_MEETING.replace("roses", "pears")):
        file.write_text(text)
        succeed("analyze", file.parent, "-o", out, "--append")
    assert len(ids_in(out)) == 6 - forgotten
    assert [bool(files_with(out / "utterances", word)) for word in ("pears", "roses", "item")] == [
        True,
        False,
        not forgotten,
    ]


def test_a_plain_run_does_not_throw_away_what_was_appended_unless_told_to(command, succeed, tmp_path, out):
    export = tmp_path / "export.jsonl"
    for number in (1, 2):
        succeed("analyze", write_lines(export, night(number)), "-o", out, "--append")
    export.write_text("")
    succeed("analyze", export, "-o", out, "--append")
    before = snapshot(out)
    status, _, errors = command("analyze", write_lines(export, night(2)), "-o", out)
    assert (
        status == 1 and "lacks 4 of its conversations" in errors and "--replace" in errors and snapshot(out) == before
    )
    succeed("analyze", write_lines(export, [*night(2), *night(1)]), "-o", out)
    assert len(ids_in(out)) == 8
    succeed("analyze", write_lines(export, night(3)), "-o", out, "--replace")
    succeed("analyze", write_lines(export, night(4, conversations=1)), "-o", out)
    assert ids_in(out) == ["n4-call-0"]


def test_the_rejects_of_an_export_that_was_written_over_stay(succeed, tmp_path, out):
    for number in (1, 2):
        export = write_lines(
            tmp_path / "export.jsonl", [*night(number), ["no record"], said(f"n{number}-call-0", "x", start="soon")]
        )
        succeed("analyze", export, "-o", out, "--append")
    assert count_in(out, "rejects") == len(tables_in(out)["rejects"]) == 4


def test_forget_reaches_broken_lines_whose_id_is_a_number_and_no_others(succeed, tmp_path, out):
    (tmp_path / "in").mkdir()
    lines = ["call_id,speaker,text", "7001,A,Hello", "7001,B,my gout, again,", "7002,A,Hi", "7002,B,my asthma, again,"]
    (tmp_path / "in/a.csv").write_text("\n".join(lines) + "\n")
    (tmp_path / "in/b.jsonl").write_text('{"call_id": 7003, "text": "hello"}\n{"call_id": 7003, "text": "my eczema\n')
    succeed("analyze", tmp_path / "in", "-o", out)
    succeed("forget", 7001, 7003, "-o", out)
    assert [bool(files_with(out, word)) for word in ("gout", "eczema", "asthma")] == [False, False, True]


def test_forget_cleans_every_index_that_the_output_was_ever_ranked_against(succeed, archive, tmp_path, out):
    write_lines(archive / "more.jsonl", [said("them", "my quokka is ill")])
    for number, index in enumerate([tmp_path / "first", tmp_path / "second"], 2):
        succeed("index", archive, "-o", index)
        succeed("analyze", archive, "-o", out, "--append", "--index", index)
        write_night(archive, number)
    succeed("forget", "them", "-o", out)
    assert not any(files_with(tmp_path / folder, "quokka") for folder in ("first", "second", "out"))


def test_only_what_we_wrote_is_deleted_and_forget_names_saved_reports(succeed, archive, out):
    write_lines(out / "draft.tmp", ["mine"])
    succeed("analyze", archive, "-o", out)
    shutil.copy(out / "report.html", out / "report-for-board.html")
    write_lines(out / "notes/today.txt", ["mine"])
    succeed("analyze", write_night(archive, 2), "-o", out, "--append")
    succeed("analyze", archive, "-o", out)
    succeed("compact", out)
    assert "report-for-board.html" in succeed("forget", "n1-call-0", "-o", out)
    assert all(
        (out / name).exists() for name in ("draft.tmp", "report-for-board.html", "notes/today.txt", "report.html")
    )


def test_a_forget_that_was_cut_off_before_its_report_writes_it_when_run_again(
    command, succeed, archive, out, monkeypatch
):
    succeed("analyze", archive, "-o", out)
    with interrupted(monkeypatch, "write", at="report.html"):
        assert command("forget", "n1-call-0", "-o", out)[0] == 130
    succeed("forget", "n1-call-0", "-o", out)
    assert "n1-call-1" in (out / "report.html").read_text()


def test_a_compact_that_was_cut_off_does_not_look_finished(command, succeed, archive, out, monkeypatch):
    succeed("analyze", archive, "-o", out)
    succeed("analyze", write_night(archive, 2), "-o", out, "--append")
    before, run = tables_in(out), json.loads((out / "run.json").read_text())
    with interrupted(monkeypatch, "move_to", at="/terms/"):
        assert command("compact", out)[0] == 130
    assert not (out / "run.json").exists()
    succeed("compact", out)
    assert_same_rows(tables_in(out), before)
    assert json.loads((out / "run.json").read_text()) == run


def test_ctrl_c_is_reported_as_such_even_if_workers_are_still_writing(command, archive, out, monkeypatch):
    remove = Location.remove

    def busy(location):
        if "/staging/" in location.path:
            raise OSError(39, "Directory not empty")
        remove(location)

    monkeypatch.setattr(Location, "remove", busy)
    with interrupted(monkeypatch, "write", at="run.json"):
        assert command("analyze", archive, "-o", out) == (130, "", "dialogrank: interrupted\n")
