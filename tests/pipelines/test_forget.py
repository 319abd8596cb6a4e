import json
import shutil

import pyarrow.compute as pc
import pytest

import dialogrank
from dialogrank.analyses.registry import TABLES
from dialogrank.pipelines.live.journal import Journal
from dialogrank.storage.index_store import all_versions, read_version
from dialogrank.storage.locations import Location
from tests.helpers import assert_same_rows
from tests.pipelines.archives import files_with, interrupted, night, ranks, rebuilt, said, snapshot, write_night
from tests.processes import count_in, run, running, tables_in, wait_until, write_lines

WHO, WORD = "caller-x9", "quokka"
THEIRS = [
    said(WHO, f"my {WORD} ate the {WORD} warranty"),
    said(WHO, f"a {WORD} again", start="soon"),
    said(WHO, f"the {WORD} is fine now"),
]
FAST = ["--model", "fast"]


@pytest.fixture
def archive(tmp_path):
    file = write_lines(tmp_path / "in/night-1.jsonl", [*night(1), *THEIRS])
    with open(file, "a") as opened:
        opened.write(f'{{"conversation_id": "{WHO}", "text": "a cut-off {WORD}\n{{"text": "somebody else\n')
    return file.parent


@pytest.fixture
def succeed(command):
    def run(*arguments):
        status, printed, error = command(*arguments)
        assert status == 0, error
        return printed

    return run


def traces(*folders):
    return [file for folder in folders for text in (WHO, WORD) for file in files_with(folder, text)]


def assert_counts_match(out):
    counts, tables = json.loads((out / "run.json").read_text())["counts"], tables_in(out)
    assert {name: counts[name] for name in TABLES} == {name: len(table) for name, table in tables.items()}
    assert counts["words"] == sum(tables["conversations"]["word_count"].to_pylist())


def test_nothing_of_it_stays_in_an_output_and_all_else_does(succeed, archive, tmp_path):
    out = tmp_path / "out"
    succeed("analyze", archive, "-o", out, *FAST)
    before, holders = tables_in(out), {file.relative_to(out).parts[0] for file in traces(out)}
    assert holders >= {"index", ".dialogrank", "report.html", "rejects", "acts", "counts"}

    assert "Forgot 1 conversation" in succeed("forget", WHO, "-o", out)
    assert traces(out) == [] and (out / "report.html").exists()
    others = {name: table.filter(pc.field("conversation_id") != WHO) for name, table in before.items()}
    assert_same_rows(tables_in(out) | {"rejects": others["rejects"]}, others)
    assert ["somebody else" in raw for raw in tables_in(out)["rejects"]["raw"].to_pylist()] == [True]
    assert_counts_match(out)
    expected = dialogrank.build_index(night(1)).version  # Which covers the reference sample too.
    assert dialogrank.load_index(out / "index").version == dialogrank.Output(out).index().version == expected


def test_every_version_of_the_index_behind_an_output_is_cleaned(succeed, archive, tmp_path):
    out, index = tmp_path / "out", tmp_path / "index"
    succeed("index", archive, "-o", index)
    succeed("analyze", archive, "-o", out, "--index", index, *FAST)
    succeed("index", write_night(archive, 2), "-o", index, "--update")
    assert "2 versions" in succeed("forget", WHO, "-o", out)
    assert traces(out, index) == []
    found = [ranks(read_version(version)) for version in all_versions(Location(str(index)))]
    assert found == [rebuilt(night(1) + night(2)), rebuilt(night(1))]
    assert ranks(dialogrank.Output(out).index()) == rebuilt(night(1))

    succeed("index", "-o", index, "--rollback")
    succeed("index", archive, "-o", index, "--update")
    assert ranks(index) == rebuilt(night(1) + night(2))


def test_a_copy_of_an_index_that_is_gone_needs_another_in_its_place(command, succeed, archive, tmp_path):
    out, index = tmp_path / "out", tmp_path / "index"
    succeed("index", archive, "-o", index)
    succeed("analyze", archive, "-o", out, "--index", index, *FAST)
    moved, before = index.rename(tmp_path / "moved"), snapshot(out)
    status, _, error = command("forget", WHO, "-o", out)
    assert status == 1 and "--index" in error and snapshot(out) == before
    succeed("forget", WHO, "--index", moved)
    succeed("forget", WHO, "-o", out, "--index", moved)
    assert traces(out, moved) == []


def test_later_runs_do_not_bring_it_back(succeed, archive, tmp_path):
    out = tmp_path / "out"
    succeed("analyze", archive, "-o", out, *FAST)
    succeed("forget", WHO, "-o", out)
    assert "Nothing new" in succeed("analyze", archive, "-o", out, "--append", *FAST)
    write_lines(archive / "night-1.jsonl", [said("new", "hello there")], "a")
    write_lines(archive / f"{WHO}.jsonl", THEIRS)
    for later in (
        ["index", archive, "-o", out / "index", "--update"],
        ["analyze", archive, "-o", out, "--append", *FAST],
        ["analyze", archive, "-o", out, *FAST],
    ):
        succeed(*later)
        assert traces(out) == [] and ranks(out / "index")[0] == 5
    assert_counts_match(out)


def test_a_transcript_named_by_its_file_stays_out_when_edited_or_moved(succeed, tmp_path, monkeypatch):
    out, file = tmp_path / "out", write_night(tmp_path / "in", 1).with_name(f"{WHO}.txt")
    file.write_text(f"A: my {WORD} ate the warranty")
    monkeypatch.chdir(tmp_path)
    succeed("analyze", "in/night-1.jsonl", f"in/{WHO}.txt", "-o", out, *FAST)
    succeed("forget", f"in/{WHO}.txt", "-o", out)
    shutil.copy(file, file.with_name("copy.txt"))
    file.write_text(f"A: my {WORD} ate the warranty, and the invoice")
    monkeypatch.chdir("in")
    succeed("analyze", ".", "-o", out, "--append", *FAST)
    assert traces(out) == []
    succeed("analyze", ".", "-o", out, *FAST)
    assert traces(out) == []


def test_an_index_that_knows_a_transcript_by_another_path_forgets_it_too(succeed, tmp_path, monkeypatch):
    out, index = tmp_path / "out", tmp_path / "index"
    write_night(tmp_path / "in", 1).with_name(f"{WHO}.txt").write_text(f"A: my {WORD} ate the warranty")
    succeed("index", tmp_path / "in", "-o", index)
    monkeypatch.chdir(tmp_path / "in")
    succeed("analyze", ".", "-o", out, "--index", index, *FAST)
    monkeypatch.chdir(tmp_path)
    assert "Forgot 1 conversation" in succeed("forget", f"{WHO}.txt", "-o", out)
    assert traces(out, index) == []


def test_the_last_conversation_can_go_and_an_unknown_id_is_an_error(command, succeed, tmp_path):
    out = tmp_path / "out"
    succeed("analyze", write_lines(tmp_path / "in/call.jsonl", THEIRS), "-o", out, *FAST)
    status, printed, error = command("forget", WHO, "n1-call-0", "-o", out)
    assert status == 1 and "Forgot 1" in printed and "n1-call-0" in error
    assert traces(out) == [] and not any(map(len, tables_in(out).values()))
    assert "forgotten before" in succeed("forget", WHO, "-o", out)
    succeed("analyze", write_night(tmp_path / "in", 1), "-o", out, "--append", *FAST)
    assert ranks(out / "index") == rebuilt(night(1))


def test_an_interrupted_forget_is_finished_by_running_it_again(command, succeed, archive, tmp_path, monkeypatch):
    out = tmp_path / "out"
    succeed("analyze", archive, "-o", out, *FAST)
    with interrupted(monkeypatch, "remove", at="/index/counts/"):
        assert command("forget", WHO, "-o", out)[0] == 130
    succeed("forget", WHO, "-o", out)
    assert traces(out) == []


def test_a_killed_stream_loses_it_from_its_checkpoint_and_resumes(command, succeed, archive, tmp_path):
    out, index = tmp_path / "out", tmp_path / "index"
    succeed("index", archive, "-o", index)
    write_lines(archive / "night-1.jsonl", [{"conversation_id": WHO, "ended": True}, THEIRS[0]], "a")
    stream = ["stream", archive, "--index", index, "-o", out, "--lateness", 0, "--roll", 1, *FAST]
    with running(*stream) as process:
        wait_until(lambda: count_in(out, "conversations") == 1, process)
        assert "another dialogrank process" in command("forget", WHO, "-o", out)[2]
    assert files_with(out / ".dialogrank/recovery", WORD)

    succeed("forget", WHO, "-o", out)
    assert traces(out, index) == [] and Journal(Location(str(out))).checkpoint().header["counts"]["conversations"] == 0
    assert run(*stream, "--until-idle", 0).returncode == 0
    assert traces(out, index) == [] and count_in(out, "conversations") == len(tables_in(out)["conversations"]) == 4


def test_a_file_goes_by_the_same_names_in_every_command_and_an_ambiguous_one_is_refused(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path, subject in (("in/zoom.txt", "sunroof"), ("in/mon/call.txt", "wiper"), ("in/tue/call.txt", "clutch")):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(f"Ann: My {subject} is broken.\nBob: I will book a repair.\n")
    assert command("analyze", "in", "-o", "out")[0] == 0
    for name in ("zoom", "zoom.txt", "in/zoom", "in/zoom.txt"):
        assert "the conversation in/zoom.txt" in command("similar", "out", name)[1]
        assert command("report", "out", "--conversation", name)[0] == 0

    status, _, errors = command("forget", "zoom", "call", "-o", "out")
    assert status == 1 and "give more of the path" in errors and files_with(tmp_path / "out", "sunroof")
    assert command("forget", "zoom", "mon/call.txt", "-o", "out")[0] == 0
    assert tables_in(tmp_path / "out")["conversations"]["conversation_id"].to_pylist() == ["in/tue/call.txt"]
