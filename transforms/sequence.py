"""Puts the records of a bounded input in order, conversation by conversation."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import apache_beam as beam
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.chunk import CHUNK_WORDS, Chunk
from dialogrank.data.lanes import MAX_LANES, split_by_hash
from dialogrank.data.records import RECORDS, Reading, join_readings, make_records
from dialogrank.sequencing import Sequencer
from dialogrank.sequencing.limit import estimate_words, gather_within_limit
from dialogrank.transforms.coders import NamedTables
from dialogrank.transforms.counters import count
from dialogrank.transforms.dataclass_transform import DataclassTransform
from dialogrank.transforms.spill import fetch, store

_REJECTS = "rejects"
_COUNTS = "counts"
_IN_RUNS = ("conversation_id", "source", "revision")  # The same from one record to the next.

Parcel = tuple[int, bytes]  # Roughly how many words, and the records that hold them.


@dataclass
class Sequence(DataclassTransform):
    """Brings each conversation's records together and turns them into ordered, timed, masked words.

    Input: `Reading`. Output: a pair, of `Chunk`s that hold whole conversations, and of rejects as `NamedTables`.
    A worker holds one lane at a time, so give more `lanes` to more than about 50 million words.
    """

    sequencer: Sequencer = field(default_factory=Sequencer)
    lanes: int = 64
    with_counts: bool = False  # Adds a third output: dicts that count what was left out, such as copies.

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.lanes <= MAX_LANES:
            raise ValueError(f"lanes must be from 1 to {MAX_LANES}, not {self.lanes}")

    def expand(self, readings: beam.PCollection) -> Any:
        results = (
            readings
            | "GatherSmallFiles" >> _batches(_reading_size)
            | "KeyByConversation" >> beam.FlatMap(_parcels, self.lanes)
            | "Shuffle" >> beam.GroupByKey()
            | "GatherSmallLanes" >> _batches(_lane_size)
            | "Order" >> beam.FlatMap(_order, self.sequencer).with_outputs(_REJECTS, _COUNTS, main="chunks")
        )
        results.chunks.element_type, results.rejects.element_type = Chunk, NamedTables
        results.counts.element_type = dict
        return (results.chunks, results.rejects, results.counts)[: 2 + self.with_counts]


def _batches(size: object) -> beam.PTransform:
    return beam.BatchElements(CHUNK_WORDS, CHUNK_WORDS, element_size_fn=size, record_metrics=False)


def _reading_size(reading: Reading) -> int:
    return estimate_words(reading.records) + len(reading.rejects) + 1


def _lane_size(lane: tuple[int, Iterable[Parcel]]) -> int:
    return sum(words for words, _ in lane[1])


def _parcels(readings: list[Reading], lanes: int) -> Iterator[tuple[int, Parcel]]:
    joined = join_readings(readings)
    # Most columns are empty in any one input, and would be half of what is shuffled.
    used = [name for name in RECORDS.names if joined.records[name].null_count < len(joined.records)]
    records, rejects = joined.records.select(used if len(joined.records) else RECORDS.names), joined.rejects
    for lane, share in split_by_hash(records, "conversation_id", lanes):
        words = estimate_words(share)
        count("words_read", words)
        yield lane, (words, store({"": _narrowed(share)}))
    if len(rejects):
        # Negative keys carry rejects, so that they are masked and written in one place.
        yield -random.randint(1, lanes), (len(rejects), store({"": rejects}))


def _narrowed(records: pa.Table) -> pa.Table:
    columns = zip(records.column_names, records.columns, strict=True)
    return pa.table({name: pc.run_end_encode(values) if name in _IN_RUNS else values for name, values in columns})


def _widened(records: pa.Table) -> pa.Table:
    columns = zip(records.column_names, records.columns, strict=True)
    return make_records({name: pc.run_end_decode(values) if name in _IN_RUNS else values for name, values in columns})


def _order(lanes: list[tuple[int, Iterable[Parcel]]], sequencer: Sequencer) -> Iterator[Any]:
    def opened(of_rejects: bool) -> Iterator[pa.Table]:
        sent = (data for lane, parcels in lanes if (lane < 0) == of_rejects for _, data in parcels)
        return (fetch(data, is_last_use=True)[""] for data in sent)

    records, too_long = gather_within_limit(map(_widened, opened(of_rejects=False)))
    step = sequencer.whole(records)
    chunk, rejects = step.chunk, step.rejects
    del records
    if step.counts:
        yield beam.pvalue.TaggedOutput(_COUNTS, dict(step.counts))
    rejects = pa.concat_tables(
        [rejects, sequencer.clean_rejects(pa.concat_tables([too_long, *opened(of_rejects=True)]))]
    )
    if len(rejects):
        yield beam.pvalue.TaggedOutput(_REJECTS, NamedTables(rejects=rejects))
    if len(chunk):
        count("words_ordered", len(chunk.words))
        yield chunk
