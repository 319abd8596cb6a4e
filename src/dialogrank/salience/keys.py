"""Looking up and grouping 64-bit keys, and ordering values within groups."""

import numpy as np

from dialogrank.arrays import ragged
from dialogrank.arrays.kernels import kernel


class KeyTable:
    """Finds keys in a fixed set, at a cost that does not grow with the set."""

    def __init__(self, keys: np.ndarray) -> None:
        self._order = np.argsort(keys)
        self._sorted = keys[self._order]
        bits = max(len(keys).bit_length(), 1)
        self._shift = np.uint64(64 - bits)
        self._buckets = ragged.offsets_for((self._sorted >> self._shift).astype(np.int64), 1 << bits)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Where each key stood among those that the table was made from, or -1."""
        return _find(writable(keys), self._sorted, self._order, self._buckets, self._shift)


def number_keys(offsets: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Numbers each row's distinct keys in order of appearance, counting on from row to row.

    Returns the number of every entry, and the first entry of every number.
    """
    longest = int(np.diff(offsets).max(initial=0))
    return _number(offsets, writable(keys), np.full(4 << longest.bit_length(), -1))


def order_within(groups: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stable order that sorts by group and then by value; and each entry's rank in its group, from 1."""
    # Complex numbers sort by their real part first. Unlike `lexsort`, this gains from groups that stand together.
    order = np.argsort(groups + 1j * values, kind="stable")
    return order, ranks_in_runs(groups[order])


def ranks_in_runs(sorted_groups: np.ndarray) -> np.ndarray:
    """Counts from 1 within each run of equal values."""
    at = np.arange(len(sorted_groups))
    return at - np.maximum.accumulate(np.where(opens_run(sorted_groups), at, 0)) + 1


def opens_run(values: np.ndarray) -> np.ndarray:
    opens = np.ones(len(values), bool)
    opens[1:] = values[1:] != values[:-1]
    return opens


def sum_by(groups: np.ndarray, values: np.ndarray, group_count: int) -> np.ndarray:
    """The sum of the integers in each group."""
    return np.bincount(groups, values, group_count).astype(np.int64)


def writable(array: np.ndarray) -> np.ndarray:
    """Arrow hands out read-only arrays, for which a kernel would compile a second time."""
    return array if array.flags.writeable and array.flags.c_contiguous else array.copy()


@kernel
def _find(keys: np.ndarray, known: np.ndarray, order: np.ndarray, buckets: np.ndarray, shift: np.uint64) -> np.ndarray:
    found = np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        bucket = np.int64(keys[row] >> shift)
        found[row] = -1
        for at in range(buckets[bucket], buckets[bucket + 1]):
            if known[at] == keys[row]:
                found[row] = order[at]
    return found


@kernel
def _number(offsets: np.ndarray, keys: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    numbers, firsts = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    count = 0
    for row in range(len(offsets) - 1):
        mask = 1
        while mask < 2 * (offsets[row + 1] - offsets[row]):
            mask = 2 * mask + 1
        for entry in range(offsets[row], offsets[row + 1]):
            at = np.int64((keys[entry] * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)) & mask
            # What earlier rows left in the table counts as empty, so it is never cleared.
            while table[at] >= offsets[row] and keys[table[at]] != keys[entry]:
                at = (at + 1) & mask
            if table[at] < offsets[row]:
                table[at], firsts[count], numbers[entry] = entry, entry, count
                count += 1
            else:
                numbers[entry] = numbers[table[at]]
    return numbers, firsts[:count]
