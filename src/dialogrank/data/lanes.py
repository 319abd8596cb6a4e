"""Keys records by conversation. Conversations are hashed into lanes, so that one element can carry many of them."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.hashing import hash_strings

MAX_LANES = 1 << 16
_LONG_RUN = 500  # Rows of one conversation, from which slicing is quicker than copying.


def split_by_hash(table: pa.Table, column: str, lanes: int) -> Iterator[tuple[int, pa.Table]]:
    """The rows of each lane that has any, in their order. Equal values of `column` share a lane."""
    runs = pc.run_end_encode(table[column].combine_chunks())
    stops = runs.run_ends.to_numpy()
    starts = np.append(0, stops[:-1])[: len(stops)]
    lane = (hash_strings(runs.values) % np.uint64(lanes)).astype(np.uint16)
    order, offsets = np.argsort(lane, kind="stable"), ragged.offsets_for(lane, lanes)
    starts, stops = starts[order], stops[order]
    bounds = ragged.offsets_from(stops - starts)[offsets]
    if len(table) > _LONG_RUN * len(stops):
        table = pa.concat_tables(table[start:stop] for start, stop in zip(starts, stops, strict=True))
    elif lanes > 1:
        table = table.take(ragged.ranges(starts, stops))
    for number in np.flatnonzero(np.diff(bounds)).tolist():
        yield number, table[bounds[number] : bounds[number + 1]]
