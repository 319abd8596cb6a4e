"""A kernel's state as Arrow: each record of a numpy structured array becomes one fixed-size binary value."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def pack_records(records: np.ndarray) -> pa.FixedSizeBinaryArray:
    return pa.Array.from_buffers(pa.binary(records.itemsize), len(records), [None, pa.py_buffer(records.tobytes())])


def unpack_records(column: pa.FixedSizeBinaryArray, dtype: np.dtype) -> np.ndarray:
    """A writable array, in which a null reads as all zeros."""
    if column.null_count == len(column):
        return np.zeros(len(column), dtype)
    column = column.fill_null(bytes(dtype.itemsize))
    return np.frombuffer(column.buffers()[1], dtype, len(column), column.offset * dtype.itemsize).copy()


def widened(column: pa.BinaryArray, dtype: np.dtype) -> pa.FixedSizeBinaryArray:
    """Records that were packed when `dtype` had fewer fields, with zeros for those that it has gained at its end."""
    padded = pc.binary_join_element_wise(column, bytes(dtype.itemsize), b"")
    return pc.binary_slice(padded, 0, dtype.itemsize).cast(pa.binary(dtype.itemsize))
