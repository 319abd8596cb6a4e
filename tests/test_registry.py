"""One registration gives an analysis to every interface."""

import json
from dataclasses import dataclass, field

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import dialogrank
from dialogrank.analyses import registry
from dialogrank.analyses.analysis import SALIENCE, Analysis
from dialogrank.data.chunk import keyed_schema
from dialogrank.pipelines.local import local_pipeline
from dialogrank.settings import BEFORE, restore
from dialogrank.transforms import FindSalience, ReadTranscripts, Sequence, WriteTables
from tests.golden import folders
from tests.helpers import assert_same_rows, random_rows
from tests.pipelines.archives import files_with, night
from tests.processes import tables_in, write_lines

LETTERS = keyed_schema(letters=pa.int64(), corpus_letters=pa.int64())
SAMPLE = keyed_schema(letters=pa.int64())


def letters_in(chunk):
    return np.bincount(chunk.owners, pc.utf8_length(chunk.words.field("word")), len(chunk)).astype(np.int64)


@dataclass
class LetterStage:
    """Counts each conversation's letters, and adds a column to `utterances`."""

    corpus_letters: int | None
    state_schema = pa.schema({"letters": pa.int64()})

    def advance(self, chunk, carried, earlier):
        letters, closed = carried["letters"].fill_null(0).to_numpy() + letters_in(chunk), np.flatnonzero(chunk.closed)
        table = chunk.table(
            LETTERS, closed, letters=letters[closed], corpus_letters=[self.corpus_letters] * len(closed)
        )
        shouted = pa.table({"shouted": pc.utf8_upper(earlier["utterances"]["text"])})
        return {"letters": table, "utterances": shouted}, pa.record_batch([letters], self.state_schema)


class LetterLearner:
    def sample(self, chunk, counts, settings):
        return chunk.table(SAMPLE, np.arange(len(chunk)), letters=letters_in(chunk))

    def trim(self, sample):
        return sample.sort_by("conversation_id")[:100]

    def learn(self, sample, index, previous, settings):
        return {"total": pa.table({"letters": [sum(sample["letters"].to_pylist())]})}


def make_stage(settings, index):
    total = index.learned.get("letters", {}).get("total")
    return LetterStage(total["letters"][0].as_py() if total else None)


@pytest.fixture
def toy():
    added = {"utterances": pa.schema({"shouted": pa.string()})}
    registry.register(
        Analysis("letters", SALIENCE, make_stage, {"letters": LETTERS}, ("utterances",), added, learner=LetterLearner)
    )
    yield
    registry.unregister("letters")


def expected(rows, corpus=None):
    def letters(some):
        return sum(len("".join(row.get("word", row.get("text")).split())) for row in some)

    ids = sorted({row["conversation_id"] for row in rows})
    counts = [letters(row for row in rows if row["conversation_id"] == each) for each in ids]
    return pa.table([ids, [0] * len(ids), counts, [letters(corpus or rows)] * len(ids)], schema=LETTERS)


def test_every_interface_gives_its_table_and_column(toy, command, tmp_path):
    rows = random_rows(1, conversations=5)
    source, out = write_lines(tmp_path / "in/calls.jsonl", rows), tmp_path / "out"
    tables = dialogrank.analyze(rows)
    assert_same_rows(tables["letters"], expected(rows))
    assert tables["utterances"]["shouted"].to_pylist() == [
        text.upper() for text in tables["utterances"]["text"].to_pylist()
    ]

    assert command("analyze", source, "-o", out)[0] == 0
    options = ["--index", out / "index", "--until-idle", 0.2]
    assert command("stream", source.parent, "-o", tmp_path / "live", *options)[0] == 0
    with local_pipeline() as pipeline:
        chunks, _ = pipeline | ReadTranscripts(str(source)) | Sequence()
        _ = chunks | FindSalience(str(out / "index")) | WriteTables(str(tmp_path / "own"))
    for folder in ("out", "live", "own"):
        for name in ("letters", "utterances"):
            assert_same_rows(pq.read_table(tmp_path / folder / name), tables[name])


def test_what_it_learned_follows_appending_and_forgetting(toy, command, archive_of_two_nights):
    folder, out = archive_of_two_nights
    assert command("analyze", folder / "first.jsonl", "-o", out)[0] == 0
    assert command("analyze", folder, "-o", out, "--append")[0] == 0
    assert command("forget", "n1-call-0", "-o", out)[0] == 0
    assert files_with(out, "n1-call-0") == []
    left = expected([row for row in night(1) + night(2) if row["conversation_id"] != "n1-call-0"])
    assert_same_rows(tables_in(out)["letters"].drop_columns("corpus_letters"), left.drop_columns("corpus_letters"))
    for index in (dialogrank.load_index(out / "index"), dialogrank.Output(out).index()):
        assert index.learned["letters"]["total"]["letters"][0] == left["corpus_letters"][0]


@pytest.fixture
def archive_of_two_nights(tmp_path):
    write_lines(tmp_path / "in/first.jsonl", night(1))
    write_lines(tmp_path / "in/second.jsonl", night(2))
    return tmp_path / "in", tmp_path / "out"


@pytest.mark.parametrize("version", folders.VERSIONS)
def test_it_is_appended_to_a_released_output_and_joins_a_released_stream(toy, command, tmp_path, monkeypatch, version):
    monkeypatch.chdir(folders.restore(version, tmp_path))
    before = dialogrank.Output("output").table("utterances")
    assert before["shouted"].null_count == len(before) and not len(dialogrank.Output("output").table("letters"))

    assert command("analyze", "calls", "-o", "output", "--append", "--watch", "tow")[0] == 0
    for _ in range(2):
        tables = tables_in(tmp_path / "output")
        assert sorted(tables["letters"]["conversation_id"].to_pylist()) == [f"call-01{n}" for n in range(3, 7)]
        assert tables["utterances"]["shouted"].null_count == len(before) < len(tables["utterances"])
        nulls = duckdb.sql("SELECT count(*) FROM 'output/utterances/*.parquet' WHERE shouted IS NULL").fetchall()
        assert nulls == [(len(before),)]
        assert command("compact", "output")[0] == 0

    assert command("stream", "live", "-o", "stream", "--index", "index", "--until-idle", 0.2)[0] == 0
    assert sorted(tables_in(tmp_path / "stream")["letters"]["conversation_id"].to_pylist()) == ["call-018", "call-019"]


def test_a_skipped_analysis_leaves_empty_tables_and_null_columns(toy, command, archive_of_two_nights):
    folder, out = archive_of_two_nights
    whole, skipped = dialogrank.analyze(folder), dialogrank.analyze(folder, skip=["letters", "acts"])
    assert len(whole["acts"]) and not any(len(skipped[name]) for name in ("letters", "acts", "speakers"))
    assert skipped["utterances"]["shouted"].null_count == len(whole["utterances"])
    assert_same_rows(skipped["terms"], whole["terms"])

    assert command("analyze", folder, "-o", out, "--skip", "Letters, acts")[0] == 0
    assert_same_rows(tables_in(out), skipped)
    assert json.loads((out / "run.json").read_text())["settings"]["skip"] == ["acts", "letters"]
    assert "skip acts,letters, not unset" in command("analyze", folder, "-o", out, "--append")[2]
    live = ["-o", out.with_name("live"), "--index", out / "index", "--until-idle", 0.2]
    assert command("stream", folder, *live, "--skip", "letters", "--skip", "acts")[0] == 0
    assert_same_rows(tables_in(out.with_name("live")), skipped)


@pytest.mark.parametrize("name", ["salience", "act"])
def test_what_cannot_be_skipped_is_refused_with_what_can(command, archive_of_two_nights, name):
    folder, out = archive_of_two_nights
    status, _, errors = command("analyze", folder, "-o", out, "--skip", name)
    assert status == 1 and f"cannot skip {name!r}" in errors and "acts" in errors


def test_a_setting_that_a_folder_lacks_takes_the_value_that_its_release_used():
    @dataclass
    class Later:
        old: int = 1
        added: int = 2
        changed: int = field(default=3, metadata={BEFORE: 4})

    assert restore(Later, {"old": 5}) == Later(5, 2, 4)
    assert restore(Later, {"changed": 6, "withdrawn": 7}) == Later(1, 2, 6)
