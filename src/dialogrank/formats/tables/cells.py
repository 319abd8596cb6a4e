"""Columns of whatever type a file gave, as the types that records have."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.formats.cleaning import clean_text
from dialogrank.formats.rejects import Reject

_TRUE, _FALSE = ("true", "yes", "y", "t", "1"), ("false", "no", "n", "f", "0", "")
_LARGEST_EXACT = 2**53


@dataclass(frozen=True)
class RawRows:
    """A stretch of a table as it was stored, and the lines in it that were not rows at all."""

    table: pa.Table
    positions: np.ndarray
    rejects: list[Reject] = field(default_factory=list)
    raw: Callable[[int], Any] | None = None  # A row as it was written, where that says more than its cells do.
    # For each row, a source within the file: one of several sheets, or a row that holds many turns.
    sections: Sequence[str] | None = None

    @classmethod
    def of_rejects(cls, rejects: list[Reject]) -> "RawRows":
        return cls(pa.table({}), np.empty(0, np.int64), rejects)


def section_of(position: int) -> str:
    """The name of a row that holds many turns. It is padded so that names sort as the rows do."""
    return f"{position:012}"


class Faults:
    """The first reason, if any, why each row cannot be used."""

    def __init__(self) -> None:
        self.reasons: dict[int, str] = {}

    def add(self, mask: np.ndarray, reason: str | Callable[[int], str]) -> None:
        for row in np.flatnonzero(mask).tolist():
            if row not in self.reasons:
                self.reasons[row] = reason if isinstance(reason, str) else reason(row)


def mask_of(flags: pa.BooleanArray) -> np.ndarray:
    """Null reads as false."""
    return (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)


def plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """In one piece, and not dictionary-encoded."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return in_one_piece(column) if isinstance(column, pa.ChunkedArray) else column


def in_one_piece(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def as_text(column: pa.Array) -> pa.StringArray:
    """Clean text. The number 7.0 is "7", as a spreadsheet shows it."""
    if pa.types.is_dictionary(column.type):
        if len(column.dictionary) > len(column):
            return as_text(plain(column))
        return as_text(column.dictionary).take(column.indices)
    if pa.types.is_floating(column.type):
        numbers = column.cast(pa.float64()).to_numpy(zero_copy_only=False)
        whole = (np.abs(numbers) <= _LARGEST_EXACT) & (numbers == np.floor(numbers))
        integers = pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(pa.string())
        return pc.if_else(whole, integers, pc.if_else(np.isnan(numbers), None, column.cast(pa.string())))
    if isinstance(column.type, pa.UuidType):
        return pa.array([value and str(value) for value in column.to_pylist()], pa.string())
    return clean_text(column.cast(pa.string()))


@dataclass(frozen=True)
class Labels:
    """A column whose values repeat, so that each distinct one is cleaned and looked at once."""

    values: pa.StringArray  # Distinct and clean. One of them is null.
    codes: np.ndarray

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> "Labels":
        encoded = in_one_piece(column)
        if not pa.types.is_dictionary(encoded.type) or len(encoded.dictionary) > len(encoded):
            encoded = plain(column)
            encoded = (as_text(encoded) if isinstance(encoded, pa.ExtensionArray) else encoded).dictionary_encode()
        cleaned = pa.concat_arrays([as_text(encoded.dictionary), pa.nulls(1, pa.string())])
        merged = cleaned.dictionary_encode(null_encoding="encode")
        codes = encoded.indices.cast(pa.int64())
        codes = (codes.fill_null(len(cleaned) - 1) if codes.null_count else codes).to_numpy()
        is_unchanged = len(merged.dictionary) == len(cleaned)
        return cls(merged.dictionary, codes if is_unchanged else merged.indices.to_numpy().astype(np.int64)[codes])

    def spread(self, values: pa.Array) -> pa.Array:
        """For each row, the entry of `values` that stands beside its own value."""
        return values.take(self.codes)


def blank_as_null(texts: pa.StringArray) -> pa.StringArray:
    blank = pc.equal(pc.binary_length(texts), 0)
    return pc.if_else(blank, None, texts) if blank.true_count else texts


def as_flags(column: pa.Array, name: str, faults: Faults) -> np.ndarray:
    if pa.types.is_boolean(column.type):
        return mask_of(column)
    texts = pc.utf8_lower(as_text(column).fill_null(""))
    faults.add(~mask_of(pc.is_in(texts, pa.array(_TRUE + _FALSE))), f"{name} is neither true nor false")
    return mask_of(pc.is_in(texts, pa.array(_TRUE)))


def as_integers(column: pa.Array, name: str, faults: Faults) -> pa.Int64Array:
    if pa.types.is_signed_integer(column.type):
        return column.cast(pa.int64())
    texts = blank_as_null(pc.replace_substring_regex(as_text(column), r"\.0+$", ""))
    whole = pc.match_substring_regex(texts, r"^-?(\d{1,18}|[1-8]\d{18})$")
    faults.add(mask_of(pc.invert(whole)), f"{name} is not a whole number")
    return pc.if_else(whole, texts, None).cast(pa.int64())


def column_of(values: Sequence[Any]) -> pa.Array:
    """Python values as a column. Mixed types become text, which every field can be read from."""
    kinds = set(map(type, values)) - {type(None)}
    try:
        if kinds <= {str} or kinds in ({bool}, {int}):
            return pa.array(values, {bool: pa.bool_(), int: pa.int64()}.get(next(iter(kinds), str), pa.string()))
        if kinds <= {int, float}:
            return pa.array(values, pa.float64())
    except (OverflowError, pa.ArrowInvalid):
        pass  # An integer too large for its column keeps its digits as text.
    return pa.array([text_of(value) for value in values], pa.string())


def text_of(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if value != value:  # NaN, or a data frame's missing date.
        return None
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) <= _LARGEST_EXACT:
        return str(int(value))
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    return value.isoformat() if isinstance(value, date | time) else str(value)
