"""Reads an output folder."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from pyarrow.fs import LocalFileSystem

from dialogrank.analyses.registry import TABLES
from dialogrank.errors import DialogrankError
from dialogrank.settings import Settings
from dialogrank.storage.locations import Location, as_location
from dialogrank.storage.publishing import WORK
from dialogrank.storage.versions import OUTPUT_FORMAT, check_format

if TYPE_CHECKING:
    from dialogrank.salience.index import Index

RUN = "run.json"


class Output:
    """The tables that `analyze` or `stream` wrote to a folder."""

    def __init__(self, folder: str | os.PathLike[str] | Location) -> None:
        self.folder = as_location(folder)
        self.run: dict[str, Any] = read_run(self.folder)
        """The content of `run.json`: versions, settings and counts."""

    def files(self, name: str) -> list[Location]:
        table = self.folder / name
        return [table / file for file in table.files() if file.endswith(".parquet")]

    @cached_property
    def settings(self) -> Settings:
        return Settings.from_json(self.run.get("settings", {}))

    def dataset(self, name: str) -> ds.Dataset:
        """The files that a table has now, in its declared schema. What an earlier release did not write is null."""
        if name not in TABLES:
            raise DialogrankError(f"{self.folder} has no table {name!r}")
        parquet, sources = ds.ParquetFileFormat(), [file.arrow_source() for file in self.files(name)]
        fragments = [parquet.make_fragment(s, LocalFileSystem() if isinstance(s, str) else None) for s in sources]
        return ds.FileSystemDataset(fragments, TABLES[name], parquet)

    def table(self, name: str, columns: list[str] | None = None, filter: pc.Expression | None = None) -> pa.Table:
        return self.dataset(name).to_table(columns=columns, filter=filter)

    def index(self) -> "Index":
        """The index that the conversations were ranked against."""
        return self._index

    @cached_property
    def _index(self) -> "Index":
        from dialogrank.storage.index_store import read_version

        return read_version(self.folder / self.run["index"])


def read_run(folder: Location) -> dict[str, Any]:
    record = folder / RUN
    if not record.exists():
        if any(name.endswith("/plan.json") for name in (folder / WORK / "staging").files()):
            raise DialogrankError(
                f"{folder} is being changed, or that was interrupted: run the command that wrote to it again"
            )
        raise DialogrankError(f"{folder} is not the output of a finished `dialogrank analyze` or of a `stream`")
    run = record.read_json()
    check_format(run.get("format") if isinstance(run, dict) else None, OUTPUT_FORMAT, record)
    return run
