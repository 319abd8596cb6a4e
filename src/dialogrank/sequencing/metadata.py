"""A conversation's metadata: the extra columns on which all its records agree."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.data.chunk import FACTS
from dialogrank.data.ipc import single_batch
from dialogrank.data.names import names_of


def merge_metadata(known: pa.Array, objects: pa.Array, part: np.ndarray) -> pa.Array:
    """Folds the records' JSON objects into each part's. A column on which two disagree becomes null for good."""
    if objects.null_count == len(objects):
        return known
    merged = known.to_pylist()
    rows = part[objects.is_valid().to_numpy(zero_copy_only=False)].tolist()
    for row, text in zip(rows, objects.drop_null().to_pylist(), strict=True):
        if merged[row] not in (None, text):
            old, new = json.loads(merged[row]), json.loads(text)
            text = json.dumps(
                old | {name: value if old.get(name, value) == value else None for name, value in new.items()}
            )
        merged[row] = text
    return pa.array(merged, pa.string())


def joined_rows(joined: pa.Table, ids: pa.Array) -> pa.RecordBatch:
    """The row of `joined` for each id, or nulls. It may call a conversation by any of its `names_of`."""
    if not len(joined):
        return single_batch(joined).take(pa.nulls(len(ids), pa.int64()))
    names = pa.array([name and names_of(name) for name in ids.to_pylist()], pa.list_(pa.string()))
    joined = single_batch(joined.filter(pc.is_in(joined["conversation_id"], names.flatten())))
    rows = pc.index_in(names.flatten(), joined["conversation_id"])
    return joined.take(ragged.first_valid(rows, ragged.offsets_of(names)))


def metadata_maps(own: pa.Array, joined: pa.Array) -> pa.MapArray:
    """The `metadata` column. Values `joined` from a separate table win over the transcript's own."""
    pairs = list(zip(own.to_pylist(), joined.to_pylist(), strict=True))
    maps = {pair: _entries(*pair) for pair in set(pairs)}
    return pa.array([maps[pair] for pair in pairs], FACTS.field("metadata").type)


def _entries(*objects: str | None) -> list[tuple[str, str]]:
    entries = {name: value for text in objects if text for name, value in json.loads(text).items() if value is not None}
    return sorted(entries.items())
