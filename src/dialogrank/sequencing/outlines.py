"""Recognises speech that has been seen before, also when it was since corrected, extended or cut short.

An *outline* is a few hashed runs of words, taken at known positions. It is small enough to keep for every conversation,
so it can be compared with new words after the file that it came from is gone.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.hashing import hash_strings, mix_hashes

STORED_SAMPLES = 20  # Evenly spaced, with two more near each end. Stored outlines depend on this.
SAMPLES = pa.list_(pa.uint32())

_SAME_SPEECH = 0.6  # The share of samples that must be found again.
_SHORTEST_OVERLAP, _SHORTEST_INEXACT_OVERLAP = 8, 16  # Words. People repeat less than that of their own accord.
_SHIFTS_TRIED = 5
_TOO_COMMON = 1000  # A run that occurs this often says nothing of where it belongs.


def word_hashes(words: pa.DictionaryArray) -> np.ndarray:
    """Whatever their case and punctuation."""
    bare = pc.utf8_trim(pc.utf8_lower(words.dictionary), ".,?!;:\"' ")
    return hash_strings(bare)[words.indices.to_numpy()]


def digests(hashes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """One hash of each row's hashes, in their order."""
    positions = np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))
    sums = np.append(np.uint64(0), np.cumsum(mix_hashes(hashes, positions.astype(np.uint64))))
    return sums[offsets[1:]] - sums[offsets[:-1]]


def sample_runs(hashes: np.ndarray, offsets: np.ndarray, count: int = STORED_SAMPLES) -> pa.ListArray:
    """The samples of each row of words. No row may be empty."""
    lengths = np.diff(offsets)
    runs = _runs(hashes, _positions(lengths, count) + offsets[:-1, None], _run_lengths(lengths)[:, None])
    return ragged.as_lists(np.arange(len(lengths) + 1) * runs.shape[1], runs.ravel())


@dataclass(frozen=True)
class Overlap:
    """How newer words lie against older ones."""

    newer: slice  # The words of each that cover the same speech.
    older: slice
    exact: bool  # No difference was seen there.
    replaces: bool  # The newer words are a version of all the older ones, not of just a stretch.


@dataclass(frozen=True)
class Outline:
    length: int
    samples: np.ndarray
    count: int = STORED_SAMPLES
    bits: int = 32

    @classmethod
    def of(cls, hashes: np.ndarray, count: int) -> "Outline":
        return cls(len(hashes), sample_runs(hashes, np.array([0, len(hashes)]), count).values.to_numpy(), count)

    def blurred(self) -> "Outline":
        """With so few bits that each sample fits countless phrases. Only all together do they recognise anything."""
        bits = int(np.ceil(np.log2(16 * self._drift)))
        return replace(self, samples=self.samples & np.uint32((1 << bits) - 1), bits=bits)

    @property
    def _drift(self) -> int:
        """How far a correction may move a word."""
        return max(12, self.length // 5)

    def find_in(self, hashes: np.ndarray, edited: bool = False) -> Overlap | None:
        """None if the newer words are other speech. `edited`: they are in the same file, so a cut was deliberate."""
        size = int(_run_lengths(np.array(self.length)))
        positions, distinct = np.unique(_positions(np.array([self.length]), self.count)[0], return_index=True)
        runs = _runs(hashes, np.arange(max(len(hashes) - size + 1, 0)), size) & np.uint32((1 << self.bits) - 1)
        order, samples = np.argsort(runs, kind="stable"), self.samples[distinct]
        first, last = (np.searchsorted(runs[order], samples, side) for side in ("left", "right"))
        telling = last - first < _TOO_COMMON
        positions, first, last = positions[telling], first[telling], last[telling]
        sample = np.repeat(np.arange(len(positions)), last - first)
        shifts = order[ragged.ranges(first, last)] - positions[sample]
        tried, votes = np.unique(shifts, return_counts=True)
        for shift in tried[np.lexsort((np.abs(tried), -votes))[:_SHIFTS_TRIED]]:
            near = np.flatnonzero(np.abs(shifts - shift) <= self._drift)
            near = near[np.lexsort((np.abs(shifts[near] - shift), sample[near]))]
            near = near[np.diff(sample[near], prepend=-1) != 0]
            found = _in_order(shifts[near], positions[sample[near]], shift)
            expected = (positions + found[0] >= 0) & (positions + found[-1] < len(runs))
            if overlap := self._judge(found, max(int(expected.sum()), len(found)), len(hashes), edited):
                return overlap
        return None

    def _judge(self, shifts: np.ndarray, expected: int, length: int, edited: bool) -> Overlap | None:
        """`shifts` say how far each sample that was found has moved."""
        head, tail = int(shifts[0]), int(shifts[-1])
        newer = slice(max(head, 0), min(self.length + tail, length))
        older = slice(max(-head, 0), min(length - tail, self.length))
        exact, size = len(shifts) == expected and bool((shifts == head).all()), older.stop - older.start
        if len(shifts) < _SAME_SPEECH * expected or len(shifts) < min(2, self.length):
            return None
        is_whole = size == self.length
        runs_on = (older.start > 0 and length - newer.stop > 3) or (older.stop < self.length and newer.start > 3)
        replaces = is_whole or (2 * size >= self.length and not runs_on and (edited or not exact))
        # Very few words are the same speech only where both begin with them.
        shorter = min(self.length, length)
        begins_both = head == 0 and size >= shorter - 1 and (shorter >= 3 or self.length == length)
        if size < (_SHORTEST_OVERLAP if exact or replaces else _SHORTEST_INEXACT_OVERLAP) and not begins_both:
            return None
        return Overlap(newer, older, exact, replaces)


def _in_order(shifts: np.ndarray, positions: np.ndarray, usual: int) -> np.ndarray:
    """The shifts of the samples found, less those that chance explains: out of order, or with a shift of their own."""
    agrees = np.diff(shifts) == 0
    is_kept = (shifts == usual) | np.append(agrees, False) | np.append(False, agrees)
    shifts, found_at = shifts[is_kept], (shifts + positions)[is_kept]
    is_usual = shifts == usual
    after = np.maximum.accumulate(np.where(is_usual, found_at, -1))
    before = np.minimum.accumulate(np.where(is_usual, found_at, found_at.max() + 1)[::-1])[::-1]
    return shifts[is_usual | ((after < found_at) & (found_at < before))]


def _run_lengths(lengths: np.ndarray) -> np.ndarray:
    """One corrected word must not spoil most of a short conversation's samples."""
    return 1 + (lengths >= 12) + (lengths >= 40).astype(np.int64)


def _positions(lengths: np.ndarray, count: int) -> np.ndarray:
    """A row for each length. Samples crowd near the ends, where two exports may overlap by little."""
    size = _run_lengths(lengths)[:, None]
    last, steps = lengths[:, None] - size, np.arange(1, count // 10 + 1) * size
    return np.hstack([np.arange(count) * last // (count - 1), np.minimum(steps, last), np.maximum(last - steps, 0)])


def _runs(hashes: np.ndarray, starts: np.ndarray, sizes: np.ndarray | int) -> np.ndarray:
    words = (hashes[starts + np.minimum(step, sizes - 1)] + np.uint64(step) for step in range(3))
    return (mix_hashes(*words) >> np.uint64(32)).astype(np.uint32)
