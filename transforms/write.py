"""Writes finished rows as Parquet."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.utils.windowed_value import WindowedValue

from dialogrank.storage.locations import locate
from dialogrank.storage.parquet import write_part
from dialogrank.transforms.coders import NamedTables
from dialogrank.transforms.dataclass_transform import DataclassTransform

Receipt = tuple[str, int]  # A file's path within the folder, and its number of rows.


@dataclass
class WriteTables(DataclassTransform):
    """Writes each table of each element to a new file in `folder/<table name>/`.

    Input: `NamedTables`. Output: a `Receipt` for each file. A bundle that fails and is retried can leave files with no
    receipt, so write to a staging folder and keep only those that have one.
    """

    folder: str

    def expand(self, tables: beam.PCollection) -> beam.PCollection:
        return tables | beam.ParDo(_WriteFn(self.folder))


@beam.typehints.with_input_types(NamedTables)
@beam.typehints.with_output_types(Receipt)
class _WriteFn(beam.DoFn):
    """Writes one element while the next is being made, so that no core waits for the disk."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def start_bundle(self) -> None:
        self._writer = ThreadPoolExecutor(1)
        self._writing: list[Future[WindowedValue]] = []

    def process(
        self, tables: NamedTables, timestamp: Any = beam.DoFn.TimestampParam, window: Any = beam.DoFn.WindowParam
    ) -> Iterator[WindowedValue]:
        yield from self._written()
        stamped = WindowedValue(None, timestamp, [window])
        self._writing = [self._writer.submit(self._write, *named, stamped) for named in tables.items() if len(named[1])]

    def finish_bundle(self) -> Iterator[WindowedValue]:
        with self._writer:
            yield from self._written()

    def _written(self) -> Iterator[WindowedValue]:
        return (receipt.result() for receipt in self._writing)

    def _write(self, name: str, rows: pa.Table, stamped: WindowedValue) -> WindowedValue:
        return stamped.with_value((write_part(rows, locate(self.folder), name), len(rows)))
