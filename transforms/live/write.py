"""Where a live job on a cluster ends: each row goes to a Parquet file exactly once."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.coders import BytesCoder, VarIntCoder
from apache_beam.transforms.userstate import BagStateSpec, ReadModifyWriteStateSpec, TimerSpec, on_timer

from dialogrank.data.ipc import concat_named, pack, unpack
from dialogrank.storage.locations import locate
from dialogrank.storage.parquet import to_parquet
from dialogrank.storage.publishing import MARK, WORK, unique_name
from dialogrank.transforms.beam_internals import StableParDo
from dialogrank.transforms.counters import count
from dialogrank.transforms.dataclass_transform import DataclassTransform
from dialogrank.transforms.live import Keyed

_Batch = tuple[str, bytes]  # The name that its files will have, and packed tables.

WRITTEN = f"{WORK}/written"  # Has a file for each batch that is complete.

_ROLL_BYTES = 16 << 20  # Well under the 80 MB that Dataflow allows an element of a stream.


@dataclass
class WriteLive(DataclassTransform):
    """Writes each row of `AnalyzeLive`'s results exactly once, to `folder/<table name>/`.

    Each of `shards` gathers rows for `roll` seconds and names the batch. The runner then makes the batch durable before
    any of it is written, so a retry writes the same rows to the same names. On Dataflow every shuffle is durable, and
    `durable_shuffle` says so. Flink holds the batch back until a checkpoint has it.
    """

    folder: str
    roll: float = 60.0
    shards: int = 1
    durable_shuffle: bool = False

    def expand(self, results: beam.PCollection) -> beam.PCollection:
        write = beam.ParDo if self.durable_shuffle else StableParDo
        return (
            results
            | "Shard" >> beam.FlatMap(_shard, self.shards)
            | "Gather" >> beam.ParDo(_GatherFn(self.roll))
            | "Unfuse" >> beam.Reshuffle()  # Flink holds back a fused stage's input, which must be the named batch.
            | "Write" >> write(_WriteFn(self.folder))
        )


def _shard(result: Keyed, shards: int) -> Iterator[tuple[int, bytes]]:
    lane, envelope = result
    if rows := {name: table for name, table in envelope.tables.items() if len(table)}:
        yield lane % shards, pack(rows)


@beam.typehints.with_input_types(tuple[int, bytes])
@beam.typehints.with_output_types(_Batch)
class _GatherFn(beam.DoFn):
    ROWS = BagStateSpec("rows", BytesCoder())
    SIZE = ReadModifyWriteStateSpec("size", VarIntCoder())  # Unset while no timer is pending.
    TIMER = TimerSpec("roll", beam.TimeDomain.REAL_TIME)  # So that a backlog rolls by size alone.

    def __init__(self, roll: float) -> None:
        self.roll = roll

    def process(
        self,
        element: tuple[int, bytes],
        rows: Any = beam.DoFn.StateParam(ROWS),
        size: Any = beam.DoFn.StateParam(SIZE),
        timer: Any = beam.DoFn.TimerParam(TIMER),
    ) -> Iterator[_Batch]:
        gathered = size.read()
        if gathered is None:
            timer.set(time.time() + self.roll)
        rows.add(element[1])
        gathered = (gathered or 0) + len(element[1])
        if gathered >= _ROLL_BYTES:
            yield from _take_batch(rows)
            gathered = 0
        size.write(gathered)

    @on_timer(TIMER)
    def wake(self, rows: Any = beam.DoFn.StateParam(ROWS), size: Any = beam.DoFn.StateParam(SIZE)) -> Iterator[_Batch]:
        yield from _take_batch(rows)
        size.clear()


def _take_batch(rows: Any) -> Iterator[_Batch]:
    tables: dict[str, pa.Table] = concat_named([unpack(data) for data in rows.read()])
    rows.clear()
    if tables:
        yield unique_name(), pack(tables)


@beam.typehints.with_input_types(_Batch)
class _WriteFn(beam.DoFn):
    def __init__(self, folder: str) -> None:
        self.folder = folder

    def process(self, batch: _Batch) -> None:
        name, data = batch
        # A restored job repeats its last batches, which `compact` or `forget` may have rewritten in the meantime.
        done = locate(self.folder) / WRITTEN / name
        if not done.exists():
            for table, rows in unpack(data).items():
                (locate(self.folder) / table / f"part-{name}.parquet").write(to_parquet(rows))
                count(f"{table}_written", len(rows))
            done.write(MARK)
