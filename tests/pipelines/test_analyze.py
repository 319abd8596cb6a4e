import csv
import errno
import json
import subprocess
import sys

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dialogrank
from dialogrank.analyses.registry import TABLES
from dialogrank.storage.locations import Location
from tests.helpers import assert_same_rows, random_rows
from tests.processes import EXAMPLES, tables_in, write_lines

CONTRACT = {
    "conversations": "word_count speaker_count started_at start end timed saliency novelty is_unusual"
    " index_version metadata",
    "utterances": "speaker role start end text",
    "counts": "term count",
    "terms": "rank term score count universal_rank segment_rank first_time",
    "windows": "window_start window_end rank term score",
    "alerts": "alert_id time speaker term score threshold quote",
    "topics": "start end terms title",
    "highlights": "kind speaker start end text score owner due",
    "acts": "speaker word_index word_count start end act confidence text",
    "speakers": "speaker",
    "rejects": "source position reason raw",
}


@pytest.fixture
def calls(tmp_path):
    return write_lines(tmp_path / "in" / "calls.jsonl", random_rows(1, conversations=6))


def snapshot(folder):
    return {name: (folder / name).read_bytes() for name in Location(str(folder)).files()}


def test_the_demo_tags_the_airbag_call_and_alerts_on_it(demo):
    tables = tables_in(demo)
    about = {
        name: [r["term"] for r in tables[name].to_pylist() if r["conversation_id"] == "call-017"]
        for name in ("terms", "alerts")
    }
    assert any("airbag" in term for term in about["terms"][:3])
    assert about["alerts"]
    summary = (demo.parent / "summary.txt").read_text()
    assert "call-017" in summary and str(demo) in summary


def test_every_table_has_the_promised_columns_and_opens_in_duckdb_even_if_empty(demo):
    for name, columns in CONTRACT.items():
        found = duckdb.read_parquet(f"{demo}/{name}/*.parquet").columns
        assert {"conversation_id", "part", *columns.split()} <= set(found)
    run = json.loads((demo / "run.json").read_text())
    assert run["format"] == 2 and run["counts"]["rejects"] == 0
    assert {name: run["counts"][name] for name in TABLES} == {
        name: len(table) for name, table in tables_in(demo).items()
    }


def test_the_pipeline_gives_the_rows_of_the_python_api(demo):
    assert_same_rows(tables_in(demo), dialogrank.analyze(EXAMPLES))


def test_the_file_format_the_order_and_the_split_into_files_change_nothing(command, calls, tmp_path):
    rows = random_rows(2, conversations=5, kind="words")
    write_lines(tmp_path / "whole.jsonl", rows)
    (tmp_path / "split").mkdir()
    pq.write_table(pa.Table.from_pylist(rows[::-2]), tmp_path / "split/a.parquet")
    with open(tmp_path / "split/b.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows[-2::-2])
    assert command("analyze", tmp_path / "whole.jsonl", "-o", tmp_path / "one")[0] == 0
    assert command("analyze", tmp_path / "split/*", "-o", tmp_path / "two", "--direct_num_workers", 2)[0] == 0
    assert_same_rows(tables_in(tmp_path / "two"), tables_in(tmp_path / "one"))


def test_index_then_analyze_equals_analyze_alone(command, calls, tmp_path):
    assert command("index", calls, "-o", tmp_path / "index")[0] == 0
    assert command("analyze", calls, "-o", tmp_path / "one", "--index", tmp_path / "index")[0] == 0
    assert command("analyze", calls, "-o", tmp_path / "two")[0] == 0
    assert_same_rows(tables_in(tmp_path / "one"), tables_in(tmp_path / "two"))
    assert dialogrank.load_index(tmp_path / "index").version == dialogrank.Output(tmp_path / "one").index().version


def test_a_malformed_record_is_rejected_with_its_place_and_the_rest_is_analyzed(command, tmp_path):
    source = tmp_path / "calls.jsonl"
    source.write_text('{"conversation_id": "a", "text": "hello there"}\n{"conversation_id": "a", "te\n')
    status, summary, _ = command("analyze", source, "-o", tmp_path / "out")
    tables = tables_in(tmp_path / "out")
    (reject,) = tables["rejects"].to_pylist()
    assert (status, reject["position"], tables["conversations"]["word_count"].to_pylist()) == (0, 2, [2])
    assert "calls.jsonl:2" in summary and reject["raw"].endswith('"te')


def test_a_second_run_replaces_the_first_and_never_reads_it(command, calls):
    out = calls.parent / "out"
    command("analyze", calls.parent, "-o", out)
    write_lines(calls, [{"conversation_id": "only", "text": "one small call"}])
    assert command("analyze", calls.parent, "-o", out)[0] == 0
    assert tables_in(out)["conversations"]["conversation_id"].to_pylist() == ["only"]
    assert len(list((out / "index/versions").iterdir())) == 1
    assert command("analyze", calls, "-o", out, "--index", out / "index")[0] == 0
    assert dialogrank.load_index(out / "index")


@pytest.mark.parametrize("foreign", ["notes.txt", "acts/mine.parquet", "report.html"])
def test_a_folder_with_foreign_files_is_refused_and_untouched(command, calls, tmp_path, foreign):
    write_lines(tmp_path / "out" / foreign, ["mine"])
    before = snapshot(tmp_path / "out")
    status, _, error = command("analyze", calls, "-o", tmp_path / "out")
    assert status == 1 and foreign in error
    assert snapshot(tmp_path / "out") == before


@pytest.mark.parametrize(("content", "cause"), [(b"{broken", "bad.json"), (None, "no input files")])
def test_unreadable_input_fails_and_leaves_the_earlier_output(command, calls, tmp_path, content, cause):
    command("analyze", calls, "-o", tmp_path / "out")
    before = snapshot(tmp_path / "out")
    if content:
        (tmp_path / "bad.json").write_bytes(content)
    status, _, error = command("analyze", tmp_path / "bad.json", "-o", tmp_path / "out")
    assert status == 1 and cause in error
    assert snapshot(tmp_path / "out") == before


def test_a_full_disk_is_named_and_leaves_the_earlier_output(command, calls, tmp_path, monkeypatch):
    command("analyze", calls, "-o", tmp_path / "out")
    before, write = snapshot(tmp_path / "out"), Location.write

    def fail_on_windows(place, data):
        if "/windows/" in place.path:
            raise OSError(errno.ENOSPC, "No space left on device", place.path)
        write(place, data)

    monkeypatch.setattr(Location, "write", fail_on_windows)
    status, _, error = command("analyze", calls, "-o", tmp_path / "out")
    assert status == 1 and "No space left" in error and "Traceback" not in error
    assert snapshot(tmp_path / "out") == before


def test_a_crash_while_publishing_never_looks_complete_and_the_next_run_mends_it(command, calls, tmp_path, monkeypatch):
    out, move = tmp_path / "out", Location.move_to
    command("analyze", calls, "-o", out)
    expected = tables_in(out)

    def stop_at_terms(place, target):
        if "/terms/" in place.path:
            raise KeyboardInterrupt
        move(place, target)

    with monkeypatch.context() as patch:
        patch.setattr(Location, "move_to", stop_at_terms)
        assert command("analyze", calls, "-o", out)[0] == 130
    assert not (out / "run.json").exists()
    assert "interrupted" in command("similar", out, "brakes")[2]
    assert command("analyze", calls, "-o", out)[0] == 0
    assert_same_rows(tables_in(out), expected)


def test_a_mistyped_flag_is_an_error(command, calls, tmp_path):
    status, _, error = command("analyze", calls, "-o", tmp_path / "out", "--windw", 60)
    assert status == 1 and "--windw" in error


def test_output_of_a_later_format_is_refused(command, calls, tmp_path):
    write_lines(tmp_path / "out/run.json", [{"format": 99, "command": "analyze"}])
    status, _, error = command("analyze", calls, "-o", tmp_path / "out")
    assert status == 1 and "upgrade" in error


def test_the_core_and_the_help_do_not_import_beam():
    program = """
import sys
from dialogrank.cli.main import build_parser
build_parser()
assert not {"numpy", "pyarrow", "apache_beam"} & set(sys.modules)
import dialogrank
dialogrank.analyze([{"text": "hello there"}])
assert "apache_beam" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("room", [0, 50_000])
def test_shuffling_through_the_temporary_file_gives_the_same_rows(command, demo, monkeypatch, room, tmp_path):
    monkeypatch.setattr("dialogrank.transforms.spill._MEMORY_BYTES", room)
    assert command("analyze", EXAMPLES, "-o", tmp_path / "out", "--direct_num_workers=2")[0] == 0
    assert_same_rows(tables_in(tmp_path / "out"), tables_in(demo))
