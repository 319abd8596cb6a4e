"""The Parquet files of an output folder's tables, and their upgrade to the schemas of this release."""

import hashlib
import re
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dialogrank.analyses.registry import TABLES
from dialogrank.data.ipc import conform
from dialogrank.storage.locations import Location
from dialogrank.storage.output import RUN
from dialogrank.storage.parquet import to_parquet, write_part
from dialogrank.storage.publishing import Change
from dialogrank.storage.versions import OUTPUT_FORMAT

is_table_file = re.compile(r"[^/]+/part-[^/]+\.parquet").fullmatch


def table_files(folder: Location) -> list[str]:
    return list(filter(is_table_file, (f"{name}/{file}" for name in TABLES for file in (folder / name).files())))


def add_empty_tables(folder: Location, files: list[str]) -> list[str]:
    """A table with no rows is still a table: writes a file with just the schema where `files` has none."""
    filled = {file.partition("/")[0] for file in files}
    empty = {f"{name}/part-empty.parquet": schema for name, schema in TABLES.items() if name not in filled}
    for file, schema in empty.items():
        (folder / file).write(to_parquet(schema.empty_table()))
    return list(empty)


def schema_digest() -> str:
    """`run.json` keeps it, so that a folder that is up to date is known without opening its files."""
    columns = [(name, column.name) for name, schema in TABLES.items() for column in schema]
    return hashlib.sha256(repr(columns).encode()).hexdigest()[:12]


def upgrade_tables(folder: Location, run: dict[str, Any]) -> dict[str, Any]:
    """Gives a claimed folder the tables and columns that it lacks, and returns its new `run.json`.

    DuckDB and pandas take a table's schema from one of its files, so old and new files must not stand side by side.
    """
    if run.get("schema") == schema_digest() and run["format"] == OUTPUT_FORMAT:
        return run
    with Change.begin(folder) as change:
        stored, old, new = table_files(folder), [], []
        for file in stored:
            name = file.partition("/")[0]
            schema = pq.read_schema((folder / file).arrow_source())
            if set(TABLES[name].names) - set(schema.names):
                unknown = [column for column in schema if column.name not in TABLES[name].names]
                rows = conform((folder / file).read_table(), pa.schema([*TABLES[name], *unknown]))
                old.append(file)
                new.append(write_part(rows, change.staged, name))
        new += add_empty_tables(change.staged, stored)
        run = run | {"format": OUTPUT_FORMAT, "schema": schema_digest()}
        if "counts" in run:
            run["counts"] = dict.fromkeys(TABLES, 0) | run["counts"]
        (change.staged / RUN).write_json(run)
        change.commit([*new, RUN], remove=[RUN, *old])
    return run
