"""Arrow tables as bytes: what crosses between workers and what is kept as state."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

Tables = dict[str, pa.Table]


def write_tables(tables: Tables, sink: pa.NativeFile) -> None:
    """Named tables as one IPC stream after another."""
    for name, table in tables.items():
        with pa.ipc.new_stream(sink, table.schema.with_metadata({"name": name})) as writer:
            writer.write(table.combine_chunks())


def pack(tables: Tables) -> bytes:
    write_tables(tables, sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


def unpack(data: bytes | pa.Buffer) -> Tables:
    source, tables = pa.BufferReader(data), {}
    while source.tell() < len(data):
        table = pa.ipc.open_stream(source).read_all()
        tables[table.schema.metadata[b"name"].decode()] = table.replace_schema_metadata()
    return tables


def single_batch(table: pa.Table) -> pa.RecordBatch:
    """The table with each column in one piece, also when it has no rows."""
    batches = table.combine_chunks().to_batches()
    return batches[0] if batches else pa.RecordBatch.from_pylist([], table.schema)


def concat_named(groups: Sequence[Tables]) -> Tables:
    """Joins the tables that have the same name."""
    names = dict.fromkeys(name for tables in groups for name in tables)
    return {name: pa.concat_tables([tables[name] for tables in groups if name in tables]) for name in names}


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The table in `schema`, with nulls for the columns that it lacks, as one from an earlier release does."""
    if table.schema.equals(schema):
        return table
    present = set(table.column_names)
    return pa.table(
        [table[each.name] if each.name in present else pa.nulls(len(table)) for each in schema], schema=schema
    )


def tidied(table: pa.Table) -> pa.Table:
    """For state that gains a piece at each step. Joining the pieces copies them all, so it is seldom done."""
    return table.combine_chunks() if table.column(0).num_chunks > 8 else table


@dataclass(frozen=True)
class Envelope:
    """Tables with a few facts about them, which must be JSON values."""

    header: dict[str, Any] = field(default_factory=dict)
    tables: Tables = field(default_factory=dict)

    def to_tables(self) -> Tables:
        return {"header": pa.table({"json": [json.dumps(self.header)]}), **self.tables}

    @classmethod
    def from_tables(cls, tables: Tables) -> "Envelope":
        return cls(json.loads(tables.pop("header")[0][0].as_py()), tables)

    def to_bytes(self) -> bytes:
        return pack(self.to_tables())

    @classmethod
    def from_bytes(cls, data: bytes) -> "Envelope":
        return cls.from_tables(unpack(data))


def prefixed(prefix: str, tables: Tables) -> Tables:
    return {prefix + name: table for name, table in tables.items()}


def unprefixed(prefix: str, tables: Tables) -> Tables:
    """Those of `tables` whose names begin with `prefix`, without it."""
    return {name.removeprefix(prefix): table for name, table in tables.items() if name.startswith(prefix)}
