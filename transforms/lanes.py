"""Keys records by conversation. Conversations are hashed into lanes, so that one element can carry many of them."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from dialogrank import ragged
from dialogrank.hashing import hash_strings


def split_by_hash(table: pa.Table, column: str, lanes: int) -> Iterator[tuple[int, pa.Table]]:
    """The rows of each lane that has any, in their order. Equal values of `column` share a lane."""
    values = table[column].combine_chunks().dictionary_encode()
    lane = (hash_strings(values.dictionary) % np.uint64(lanes)).astype(np.uint16)[values.indices.to_numpy()]
    offsets = ragged.offsets_for(lane, lanes)
    used = np.flatnonzero(np.diff(offsets)).tolist()
    if len(used) > 1:
        table = table.take(np.argsort(lane, kind="stable"))
    for number in used:
        yield number, table.slice(offsets[number], offsets[number + 1] - offsets[number])
