"""A table's other columns, as each conversation's metadata."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.formats.limits import MAX_LABEL_LENGTH
from dialogrank.formats.tables.cells import as_text, blank_as_null, mask_of, plain


def first_rows(owners: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """The first of `rows` that each of `count` conversations owns, or -1. `owners` has one entry for each of `rows`."""
    first = np.full(count, np.iinfo(np.int64).max)
    np.minimum.at(first, owners, rows)
    return np.where(first == np.iinfo(np.int64).max, -1, first)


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
                members.append(_members(name, plain(column), owners, count))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                continue  # Binary data, such as the audio itself, is no metadata.
    if not members:
        return None
    inside = pc.utf8_rtrim(pc.binary_join_element_wise(*members, ""), ",")
    objects = pc.binary_join_element_wise("{", blank_as_null(inside), "}", "")
    rows = np.arange(len(owners))
    return objects.take(pa.array(owners, mask=first_rows(owners, rows, count)[owners] != rows))


def _members(name: str, column: pa.Array, owners: np.ndarray, count: int) -> pa.StringArray:
    """For each conversation `"name":"value",`, `"name":null,` or nothing."""
    values = column if pa.types.is_integer(column.type) else blank_as_null(as_text(column))
    rows = np.flatnonzero(mask_of(values.is_valid())) if values.null_count else np.arange(len(values))
    first = first_rows(owners[rows], rows, count)
    firsts = values.take(pa.array(first, mask=first < 0))
    varies = np.zeros(count, bool)
    varies[owners[mask_of(pc.not_equal(values, firsts.take(owners)))]] = True
    constants = pc.if_else(varies, None, firsts.cast(pa.string())).dictionary_encode()
    key = json.dumps(name[:MAX_LABEL_LENGTH], ensure_ascii=False)
    encode = json.JSONEncoder(ensure_ascii=False).encode
    written = [f"{key}:{encode(value[:MAX_LABEL_LENGTH])}," for value in constants.dictionary.to_pylist()]
    return pc.if_else(varies, f"{key}:null,", pa.array(written, pa.string()).take(constants.indices)).fill_null("")
