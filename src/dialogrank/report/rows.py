"""Picks the rows of some conversations out of an output table, and turns columns into JSON's plain values."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank import ragged
from dialogrank.chunk import KEY
from dialogrank.output import Output
from dialogrank.queries.counts import find_parts


def scan(output: Output, name: str, columns: Sequence[str], where: pc.Expression | None = None) -> pa.Table:
    """The keys and `columns` of the matching rows. It reads little ahead, so only those rows fill memory."""
    scanner = output.dataset(name).scanner([*KEY.names, *columns], where, batch_readahead=2, fragment_readahead=2)
    return scanner.to_reader().read_all()


def rows_of(
    output: Output, name: str, columns: Sequence[str], keys: pa.Table, where: pc.Expression | None = None
) -> pa.Table:
    """The rows of the conversations in `keys`, with a column `row` that says which."""
    wanted = is_among(keys)
    return with_rows(scan(output, name, columns, wanted if where is None else wanted & where), keys)


def is_among(keys: pa.Table) -> pc.Expression:
    return pc.field("conversation_id").isin(keys["conversation_id"].combine_chunks())


def with_rows(table: pa.Table, keys: pa.Table) -> pa.Table:
    """Replaces the key columns by `row`, the place in `keys`. Rows of other conversations are dropped."""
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
