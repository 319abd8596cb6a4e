import random

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

import dialogrank
from dialogrank.analyses.branches import merge_rows
from dialogrank.transforms import FindSalience, ReadRows, Sequence, TagActs, WriteTables
from tests.helpers import assert_same_rows, random_rows


@pytest.fixture(scope="module")
def index(demo):
    return dialogrank.load_index(demo / "index")


@pytest.mark.parametrize("seed", range(4))
def test_feeding_any_chunks_gives_the_rows_of_analyze(index, seed):
    rng, rows = random.Random(seed), random_rows(seed, conversations=4)
    live, found, waiting = dialogrank.Live(index), [], sorted(rows, key=lambda row: row["seq"])
    while waiting:
        size = rng.choice([1, 3, 20, 100])
        found.append(live.feed([{k: v for k, v in row.items() if k != "seq"} for row in waiting[:size]]))
        waiting = waiting[size:]
    assert_same_rows(merge_rows([*found, live.close()]), dialogrank.analyze(rows, index))


def test_a_conversation_longer_than_a_chunk_gives_the_same_rows(index, monkeypatch):
    rows = random_rows(9, conversations=5)
    whole = dialogrank.analyze(rows, index)
    monkeypatch.setattr("dialogrank.analyses.branches.CHUNK_WORDS", 50)
    assert_same_rows(dialogrank.analyze(rows, index), whole)


def test_a_corpus_that_is_shared_among_threads_gives_the_same_rows(monkeypatch):
    rows = [*random_rows(4, conversations=20), {"conversation_id": "call-0", "text": "oh", "start": "soon"}]
    whole = dialogrank.analyze(rows)
    monkeypatch.setattr("dialogrank.api.CHUNK_WORDS", 1000)
    assert_same_rows(dialogrank.analyze(rows), whole)


class Frame:
    """Like a pandas or Polars frame, it offers itself as an Arrow stream."""

    def __init__(self, table):
        self.__arrow_c_stream__ = table.__arrow_c_stream__


def test_dicts_tables_and_frames_are_the_same_input(index):
    rows = random_rows(3, kind="timed-turns")
    expected = dialogrank.analyze(rows, index)
    for source in (pa.Table.from_pylist(rows), Frame(pa.Table.from_pylist(rows)), dialogrank.read_transcripts(rows)):
        assert_same_rows(dialogrank.analyze(source, index), expected)


@pytest.mark.parametrize(("source", "cause"), [([], "no words"), ("absent.vtt", "absent.vtt"), ([{"a": 1}], "text")])
def test_input_with_nothing_to_analyze_raises_with_the_cause(source, cause):
    with pytest.raises(dialogrank.DialogrankError, match=cause):
        dialogrank.analyze(source)


def test_the_transforms_compose_in_a_pipeline_of_ones_own(demo, index, tmp_path):
    rows = random_rows(4, kind="words")
    with beam.Pipeline(FnApiRunner()) as pipeline:
        chunks, _ = pipeline | beam.Create(rows) | ReadRows() | Sequence()
        _ = (
            (chunks | TagActs(), chunks | FindSalience(str(demo / "index")))
            | beam.Flatten()
            | WriteTables(str(tmp_path))
        )
    for name, table in dialogrank.analyze(rows, index).items():
        if len(table):
            assert_same_rows(pq.read_table(tmp_path / name), table)
