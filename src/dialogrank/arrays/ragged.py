"""Many conversations in one flat array: row `i` owns `values[offsets[i]:offsets[i + 1]]`.

Offsets are int64 numpy arrays that start at 0. In Arrow the same thing is a list array, where null reads as empty.
"""

import numpy as np
import pyarrow as pa


def offsets_from(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def offsets_of(lists: pa.ListArray) -> np.ndarray:
    """Offsets into `lists.flatten()`."""
    if lists.null_count == len(lists):
        return np.zeros(len(lists) + 1, np.int64)
    if lists.null_count:
        return offsets_from(lists.value_lengths().fill_null(0).to_numpy())
    offsets = lists.offsets.to_numpy()
    return np.subtract(offsets, offsets[0], dtype=np.int64)


def frozen(array: np.ndarray) -> np.ndarray:
    """The array, made read-only. numba compiles once for writable arrays and once for others; Arrow hands out both."""
    array.flags.writeable = False
    return array


def utf8_of(strings: pa.StringArray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and the bytes of strings, the bytes not copied."""
    _, offsets, data = strings.buffers()
    if not len(strings) or data is None:
        return np.zeros(len(strings) + 1, np.int64), np.empty(0, np.uint8)
    bounds = np.frombuffer(offsets, np.int32, len(strings) + 1, 4 * strings.offset)
    return np.subtract(bounds, bounds[0], dtype=np.int64), np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]]


def owners(offsets: np.ndarray) -> np.ndarray:
    """The row that each value belongs to."""
    return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])


def offsets_for(rows: np.ndarray, row_count: int) -> np.ndarray:
    """The inverse of `owners`."""
    return offsets_from(np.bincount(rows, minlength=row_count))


def ranges(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """`arange(start, stop)` for each pair, end to end."""
    offsets = offsets_from(stops - starts)
    return np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(stops - starts)


def as_lists(offsets: np.ndarray, values: pa.Array | np.ndarray) -> pa.ListArray:
    return pa.ListArray.from_arrays(offsets.astype(np.int32), values)


def slices(values: pa.Array, starts: np.ndarray, stops: np.ndarray) -> pa.ListArray:
    """One list for each `values[start:stop]`."""
    return as_lists(offsets_from(stops - starts), values.take(ranges(starts, stops)))


def select(values: pa.Array, offsets: np.ndarray, keep: np.ndarray) -> pa.ListArray:
    """Each row's values where `keep` is true."""
    return as_lists(offsets_from(keep)[offsets], values.filter(keep))


def first_valid(values: pa.Array, offsets: np.ndarray) -> pa.Array:
    """Each row's first value that is not null, if it has one."""
    if values.null_count:
        offsets = offsets_from(values.is_valid().to_numpy(zero_copy_only=False))[offsets]
    return values.drop_null().take(pa.array(offsets[:-1], mask=np.diff(offsets) == 0))


def append(first: pa.ListArray, second: pa.ListArray) -> pa.ListArray:
    """Row by row, the values of `first` followed by those of `second`."""
    before = offsets_of(first)
    if not before[-1]:
        return second
    head, after = first.flatten(), offsets_of(second)
    starts = np.column_stack([before[:-1], after[:-1] + len(head)]).ravel()
    stops = np.column_stack([before[1:], after[1:] + len(head)]).ravel()
    return as_lists(before + after, pa.concat_arrays([head, second.flatten()]).take(ranges(starts, stops)))
