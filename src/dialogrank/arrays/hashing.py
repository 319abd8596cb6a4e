"""String hashes that are the same in every process and release, so they may be stored."""

import numpy as np
import pyarrow as pa

from dialogrank.arrays import ragged
from dialogrank.arrays.kernels import kernel


def hash_strings(strings: pa.Array) -> np.ndarray:
    """A well-mixed uint64 for each string. A null hashes as the empty string."""
    if strings.type != pa.string():
        strings = strings.cast(pa.string())
    bounds, data = ragged.utf8_of(strings.fill_null("") if strings.null_count else strings)
    return _hash_slices(ragged.frozen(data), bounds)


@kernel
def _hash_slices(data: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """FNV-1a, then a multiply and shifts so that the low bits are as good as the high ones."""
    hashes = np.empty(len(bounds) - 1, np.uint64)
    for row in range(len(hashes)):
        state = np.uint64(0xCBF29CE484222325)
        for at in range(bounds[row], bounds[row + 1]):
            state = (state ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
        state = (state ^ (state >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        hashes[row] = state ^ (state >> np.uint64(29))
    return hashes


def mix_hashes(first: np.ndarray, *others: np.ndarray | np.uint64) -> np.ndarray:
    """One hash of several uint64 columns, of which the first is already a hash."""
    mixed = first
    for column in others:
        mixed = (mixed ^ column) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
        mixed *= np.uint64(0xBF58476D1CE4E5B9)
    return mixed
