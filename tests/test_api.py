import os
import random

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from apache_beam.io.filesystem import FileMetadata, MatchResult
from apache_beam.io.localfilesystem import LocalFileSystem
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

import dialogrank
from dialogrank.data.ipc import concat_named
from dialogrank.transforms import FindSalience, ReadRows, Sequence, TagActs, WriteTables
from tests.helpers import assert_same_rows, random_rows
from tests.processes import write_lines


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
    assert_same_rows(concat_named([*found, live.close()]), dialogrank.analyze(rows, index))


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


def test_metadata_is_joined_as_the_command_joins_it(command, index, tmp_path):
    (tmp_path / "zoom.txt").write_text("Ann: The sunroof leaks.\nBob: I will book a repair.\n")
    (tmp_path / "facts.csv").write_text("conversation_id,queue\nzoom,body shop\n")
    tables = dialogrank.analyze(tmp_path, metadata=tmp_path / "facts.csv")
    assert tables["conversations"]["metadata"].to_pylist() == [[("queue", "body shop")]]
    live = dialogrank.Live(index, metadata=tmp_path / "facts.csv")
    live.feed([{"conversation_id": "zoom", "text": "hello"}])
    assert live.close()["conversations"]["metadata"].to_pylist() == [[("queue", "body shop")]]


class MirrorFileSystem(LocalFileSystem):
    """Serves local files as `mirror:///path`."""

    @classmethod
    def scheme(cls):
        return "mirror"

    def open(self, path, *arguments, **options):
        return super().open(path.removeprefix("mirror://"), *arguments, **options)

    def match(self, patterns, limits=None):
        (found,) = LocalFileSystem(None).match([patterns[0].removeprefix("mirror://")])
        return [
            MatchResult(
                patterns[0],
                [
                    FileMetadata(f"mirror://{f.path}", f.size_in_bytes)
                    for f in found.metadata_list
                    if os.path.isfile(f.path)
                ],
            )
        ]


def test_a_url_is_input(index, tmp_path):
    file = write_lines(tmp_path / "calls.jsonl", random_rows(2))
    for url in (f"mirror://{file}", f"mirror://{tmp_path}"):
        assert_same_rows(dialogrank.analyze(url, index), dialogrank.analyze(file, index))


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
