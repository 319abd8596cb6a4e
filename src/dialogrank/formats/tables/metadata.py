"""A table's other columns, as each conversation's metadata."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.formats.cleaning import metadata_key
from dialogrank.formats.limits import MAX_LABEL_LENGTH
from dialogrank.formats.tables.cells import Labels, as_text, blank_as_null, mask_of, plain

_encode = json.JSONEncoder(ensure_ascii=False).encode


def first_rows(owners: np.ndarray, count: int) -> np.ndarray:
    """The first row of each of `count` conversations, or the number of rows if it has none."""
    changes = np.flatnonzero(np.diff(owners, prepend=-1))
    first = np.full(count, len(owners))
    np.minimum.at(first, owners[changes], changes)
    return first


def gather_metadata(extras: pa.Table, owners: np.ndarray) -> pa.StringArray | None:
    """A JSON object on each conversation's first row: its value in each column, or null where that varies.

    Empty cells say nothing, so a value given on one row alone counts as constant.
    """
    if not extras.num_columns or not len(owners):
        return None
    count = int(owners.max()) + 1
    members = []
    for name, column in zip(extras.column_names, extras.columns, strict=True):
        if not pa.types.is_nested(column.type) and column.null_count < len(column):
            try:
                members.append(_members(name, column, owners, count))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                continue  # Binary data, such as the audio itself, is no metadata.
    if not members:
        return None
    inside = pc.utf8_rtrim(pc.binary_join_element_wise(*members, ""), ",")
    objects = pc.binary_join_element_wise("{", blank_as_null(inside), "}", "")
    first = first_rows(owners, count)
    is_later = np.ones(len(owners), bool)
    is_later[first[first < len(owners)]] = False
    return objects.take(pa.array(owners, mask=is_later))


def _members(name: str, column: pa.ChunkedArray, owners: np.ndarray, count: int) -> pa.StringArray:
    """For each conversation `"name":"value",`, `"name":null,` or nothing."""
    if column.type in (pa.int32(), pa.int64(), pa.float64()) and not column.null_count:
        keys, labels = plain(column).to_numpy(), None
        given = keys == keys
    else:
        labels = Labels.of(column)
        keys, given = labels.codes, mask_of(pc.greater(pc.binary_length(labels.values), 0))[labels.codes]
    if not given.all():
        keys, owners = keys[given], owners[given]
    any_key, has_value, varies = np.zeros(count, keys.dtype), np.zeros(count, bool), np.zeros(count, bool)
    any_key[owners], has_value[owners] = keys, True
    varies[owners[keys != any_key[owners]]] = True
    chosen = pa.array(any_key, mask=varies | ~has_value)
    constants = (labels.values.take(chosen) if labels else as_text(chosen)).dictionary_encode()
    key = _encode(metadata_key(name))
    written = [f"{key}:{_encode(value[:MAX_LABEL_LENGTH])}," for value in constants.dictionary.to_pylist()]
    return pc.if_else(varies, f"{key}:null,", pa.array(written, pa.string()).take(constants.indices)).fill_null("")
