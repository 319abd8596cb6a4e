"""Moves per-conversation lists between the state row and flat numpy arrays."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dialogrank.arrays import ragged


def list_of(**fields: pa.DataType) -> pa.DataType:
    return pa.list_(pa.struct(fields))


def numbers(column: pa.Array, default: float = 0) -> np.ndarray:
    """A column of the state, with `default` for a new conversation."""
    if column.null_count:
        column = column.fill_null(pa.scalar(default).cast(column.type))
    return column.to_numpy(zero_copy_only=False)


def pack(kind: pa.DataType, offsets: np.ndarray, **fields: pa.Array | np.ndarray) -> pa.ListArray:
    """Flat arrays as a column of the type that `list_of` gave."""
    columns = [pa.array(fields[field.name], field.type) for field in kind.value_type]
    return ragged.as_lists(offsets, pa.StructArray.from_arrays(columns, fields=list(kind.value_type)))


@dataclass(frozen=True)
class Joined:
    """Row by row, the entries carried over and then the new ones."""

    earlier: pa.StructArray
    offsets: np.ndarray
    old: np.ndarray  # Where the carried entries stand.
    new: np.ndarray

    def column(self, name: str, new_values: np.ndarray) -> np.ndarray:
        if not len(self.old):
            return new_values
        values = np.empty(self.offsets[-1], new_values.dtype)
        values[self.old], values[self.new] = self.earlier.field(name).to_numpy(zero_copy_only=False), new_values
        return values


def join(carried: pa.ListArray, new_offsets: np.ndarray) -> Joined:
    earlier = carried.flatten()
    if not len(earlier):
        return Joined(earlier, new_offsets, np.empty(0, np.int64), np.arange(new_offsets[-1]))
    before = ragged.offsets_of(carried)
    offsets = before + new_offsets
    middle = offsets[:-1] + np.diff(before)
    return Joined(earlier, offsets, ragged.ranges(offsets[:-1], middle), ragged.ranges(middle, offsets[1:]))
