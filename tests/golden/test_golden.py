"""What each release stored opens whole in this one. `write.py` made the files."""

import json

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dialogrank
from dialogrank.analyses.registry import TABLES
from dialogrank.arrays.hashing import hash_strings, mix_hashes
from dialogrank.salience.terms import term_keys
from tests.golden.folders import VERSIONS, restore
from tests.helpers import assert_same_rows
from tests.pipelines.archives import files_with, ranks, said
from tests.processes import tables_in, write_lines

AS_MADE = ("--watch", "tow")


@pytest.fixture(params=VERSIONS)
def golden(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return restore(request.param, tmp_path)


def stored_rows(folder):
    return {name: pq.read_table(folder / name) for name in TABLES if (folder / name).exists()}


def assert_kept(folder, earlier, only=None):
    """Every earlier row is there with every value, as a reader that knows nothing of dialogrank finds it."""
    for name, table in earlier.items():
        now = pq.read_table(folder / name)
        assert now.schema.names == TABLES[name].names
        assert len(duckdb.sql(f"SELECT * FROM '{folder}/{name}/*.parquet'").fetchall()) == len(now)
        ids = [each for each in table["conversation_id"].unique().to_pylist() if not only or only(each)]
        ours, theirs = (rows.filter(pa.compute.is_in(rows[0], pa.array(ids, pa.string()))) for rows in (now, table))
        assert_same_rows(ours.select(table.column_names), theirs)


def words_by_conversation(folder):
    return dict(
        zip(
            *pq.read_table(folder / "conversations").select(["conversation_id", "word_count"]).to_pydict().values(),
            strict=True,
        )
    )


def test_hashes_that_are_stored_never_change():
    hashes = hash_strings(pa.array(["", "a", "call-017", "café 東京"]))
    assert hashes.tolist() == [0x8570E250FE4C2473, 0x82B19D9859A61322, 0x4BD61436B9735C4E, 0x982287DAB18EAE91]
    assert mix_hashes(hashes[:2], hashes[2:]).tolist() == [0x069430FC8A5ED0ED, 0xFA9A63C98F90F4FC]
    keys = term_keys(pa.array(["airbags", "the", "jump start"]))
    assert keys.tolist() == [0x7D0146657F214F01, 0x384B2B0A20DD6700, 0xF82E6EBB2A18FF47]


def test_an_output_is_read_in_today_s_schemas(golden):
    output = dialogrank.Output("output")
    assert {name: output.table(name).schema for name in TABLES} == TABLES
    for name, table in stored_rows(golden / "output").items():
        assert_same_rows(output.table(name, table.column_names), table)
        assert len(table) == output.run["counts"][name]


@pytest.mark.parametrize("folder", ["output", "stream"])
def test_it_is_queried(golden, command, folder):
    status, found, _ = command("similar", folder, "payment for the airbags", "--json")
    assert status == 0 and json.loads(found.splitlines()[0])["conversation_id"].startswith("call-")
    assert command("trends", folder, "--against", "index")[0] == 0
    assert command("report", folder)[0] == 0
    assert "call-01" in (golden / folder / "report.html").read_text()


def test_an_output_is_appended_to_and_compacted(golden, command):
    earlier = stored_rows(golden / "output")
    assert "watch" in command("analyze", "calls", "-o", "output", "--append")[2]
    assert command("analyze", "calls", "-o", "output", "--append", *AS_MADE)[0] == 0
    assert_kept(golden / "output", earlier)
    whole = dialogrank.analyze("calls")["conversations"]
    assert words_by_conversation(golden / "output") == dict(
        zip(*whole.select([0, 2]).to_pydict().values(), strict=True)
    )
    assert dialogrank.load_index("output/index").word_count == sum(whole["word_count"].to_pylist())
    assert "Nothing new" in command("analyze", "calls", "-o", "output", "--append", *AS_MADE)[1]

    appended = tables_in(golden / "output")
    assert command("compact", "output")[0] == 0
    assert_same_rows(tables_in(golden / "output"), appended)


@pytest.mark.parametrize("folder", ["output", "stream"])
def test_it_is_compacted(golden, command, folder):
    earlier = stored_rows(golden / folder)
    assert command("compact", folder)[0] == 0
    assert_kept(golden / folder, earlier)


@pytest.mark.parametrize(("folder", "call"), [("output", "call-002"), ("stream", "call-017"), ("stream", "call-018")])
def test_it_forgets(golden, command, folder, call):
    earlier = stored_rows(golden / folder)
    assert command("forget", call, "-o", folder)[0] == 0
    assert files_with(golden / folder, call) == []
    assert_kept(golden / folder, earlier, only=lambda each: each != call)


def test_an_index_is_updated_and_rolled_back_and_what_it_forgot_stays_out(golden, command):
    conversations, words, _ = ranks(golden / "index")
    assert conversations == 15
    assert "Nothing new" in command("index", "calls", "-o", "index", "--update")[1]
    write_lines(golden / "calls/third.jsonl", [said("new", "the sunroof leaks"), said("call-003", "me again")])
    assert command("index", "calls", "-o", "index", "--update")[0] == 0
    assert ranks(golden / "index")[:2] == (16, words + 3)
    assert files_with(golden / "index", "call-003") == []
    assert command("index", "-o", "index", "--rollback")[0] == command("index", "-o", "index", "--rollback")[0] == 0
    assert ranks(golden / "index")[0] == 11
    assert command("forget", "call-001", "--index", "index")[0] == 0
    assert ranks(golden / "index")[0] == 10 and files_with(golden / "index", "call-001") == []


def test_an_index_ranks_new_conversations(golden, command):
    assert command("analyze", "calls/second.csv", "-o", "new", "--index", "index")[0] == 0
    versions = tables_in(golden / "new")["conversations"]["index_version"].to_pylist()
    assert versions == [dialogrank.load_index("index").version] * 4


def test_a_trained_model_scores_as_it_did(golden, command):
    scores = json.loads(command("evaluate", "model/labelled.csv", "--model", "model/model.npz", "--json")[1])
    earlier = json.loads((golden / "model/scores.json").read_text())
    assert scores["acts"] == earlier["acts"]


def test_a_killed_stream_resumes_with_no_word_lost(golden, command):
    earlier, log = stored_rows(golden / "stream"), golden / "live/talk.jsonl"
    log.write_text(log.read_text() + (golden / "rest.jsonl").read_text())
    options = ["--index", "index", "--lateness", 0, "--until-idle", 0.2, "--watch", "airbags"]
    assert "window 120" in command("stream", "live", "-o", "stream", *options, "--window", 60)[2]
    assert command("stream", "live", "-o", "stream", *options)[0] == 0

    assert_kept(golden / "stream", earlier, only=lambda each: each == "call-017")
    batch, live = dialogrank.analyze(log, dialogrank.load_index("index")), tables_in(golden / "stream")
    for name in ("utterances", "acts", "speakers", "conversations"):
        counted = (
            tables[name].group_by(["conversation_id", "part"]).aggregate([("word_count", "sum")])
            for tables in (live, batch)
        )
        assert_same_rows(*counted)
