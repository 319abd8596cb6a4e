"""Picks the rows of some conversations out of an output table, and turns columns into JSON's plain values."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dialogrank.analyses.registry import TABLES
from dialogrank.arrays import ragged
from dialogrank.data.chunk import KEY
from dialogrank.data.ipc import conform
from dialogrank.queries.counts import find_parts
from dialogrank.storage.output import Output

FEW = 5000  # Looking for more conversations than this in each file costs more than reading them all.


def scan(output: Output, name: str, columns: Sequence[str], among: pa.Array | None = None) -> Iterator[pa.Table]:
    """The keys and `columns` of a table, a row group at a time, for all conversations or for those named."""
    empty = TABLES[name].empty_table().select([*KEY.names, *columns])
    yield empty
    for file in output.files(name):
        with pq.ParquetFile(file.arrow_source(), read_dictionary=["conversation_id"]) as source:
            for group in range(source.num_row_groups):
                names = source.read_row_group(group, ["conversation_id"], use_threads=False)[0].combine_chunks()
                is_wanted = None if among is None else pc.is_in(names.dictionary, among)
                if is_wanted is not None and not is_wanted.true_count:
                    continue
                rows = source.read_row_group(group, ["part", *columns], use_threads=False)
                rows = rows.add_column(0, "conversation_id", names)
                if is_wanted is not None and is_wanted.false_count:
                    rows = rows.filter(is_wanted.take(names.indices))
                yield conform(rows, empty.schema)


def rows_of(
    output: Output,
    name: str,
    columns: Sequence[str],
    keys: pa.Table,
    keep: Callable[[pa.Table], pa.ChunkedArray] | None = None,
) -> pa.Table:
    """The rows of the conversations in `keys` that `keep` is true of, with a column `row` that says whose they are."""
    among = keys["conversation_id"].combine_chunks() if len(keys) <= FEW else None
    pieces = [piece.filter(keep(piece)) if keep else piece for piece in scan(output, name, columns, among)]
    return with_rows(pa.concat_tables(pieces, promote_options="default").combine_chunks(), keys)


def with_rows(table: pa.Table, keys: pa.Table) -> pa.Table:
    """Replaces the key columns by `row`, the position in `keys`. Rows of other conversations are dropped."""
    rows = find_parts(table, keys)
    table = table.drop_columns(KEY.names).append_column("row", pa.array(rows))
    return table if (rows >= 0).all() else table.filter(rows >= 0)


def by_conversation(table: pa.Table, count: int, order: Sequence[str] = ()) -> Iterator[dict[str, list[Any]]]:
    """For each `row` from 0 to `count`, its values of the other columns."""
    rows = table["row"].to_numpy()
    sorting = np.lexsort([*(table[name].to_numpy() for name in reversed(order)), rows])
    table = table.drop_columns("row").take(sorting)
    columns = {name: plain(table[name]) for name in table.column_names}
    offsets = ragged.offsets_for(rows, count).tolist()
    for start, stop in pairwise(offsets):
        yield {name: values[start:stop] for name, values in columns.items()}


def plain(values: pa.Array | pa.ChunkedArray) -> list[Any]:
    """Numbers are rounded, and those that JSON cannot hold become null."""
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_finite(values), pc.round(values.cast(pa.float64()), 4), None)
    if values.null_count or pa.types.is_nested(values.type):
        return values.to_pylist()
    return values.to_numpy(zero_copy_only=False).tolist()


def tenths(seconds: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Times go into the page as whole tenths of a second, which are short to write and quick to read."""
    return np.rint(seconds.fill_null(0).to_numpy().clip(0, 1e14) * 10).astype(np.int64)
