"""Label scores of a linear CRF: a feature is a few cues taken together, and has one weight for each label."""

from collections.abc import Mapping

import numpy as np

from dialogrank.acts.cues import CUE_VALUES, WORD_CUES
from dialogrank.acts.simd import add_rows, aligned
from dialogrank.arrays import ragged
from dialogrank.arrays.kernels import kernel

TEMPLATE_CUES = 3
_CUE_BITS = 16  # A key is its template's number, from 1, and then its three cues.
_LARGEST_DIRECT = 1 << 19
_BLOCK = 96  # Words whose cues fit the first-level cache.


def feature_keys(templates: np.ndarray, cues: np.ndarray) -> np.ndarray:
    """A number, never 0, for each word's feature under each template. A template is a row of cue numbers."""
    keys = np.tile(np.arange(1, len(templates) + 1), (len(cues), 1))
    for column in templates.T:
        keys <<= _CUE_BITS
        keys |= cues[:, column]
    return keys


class LinearScorer:
    """Finds each feature's weights and adds them up.

    A template with few possible values has a slot for each of them. The others share a hash table, which comes first.
    """

    memory_size = 0

    def __init__(self, arrays: Mapping[str, np.ndarray], token_count: int) -> None:
        self._templates, keys = arrays["templates"], arrays["keys"]
        self._weights = aligned(np.pad(arrays["weights"], ((1, 0), (0, 0))))
        self._keys = np.append(0, keys)
        sizes = np.where(self._templates < WORD_CUES, token_count, CUE_VALUES)
        sizes[:, 1:][np.diff(self._templates) == 0] = 1
        direct = sizes.prod(1) <= _LARGEST_DIRECT
        self._strides = (sizes.cumprod(1) // sizes) * (sizes > 1) * direct[:, None]
        template = (keys >> TEMPLATE_CUES * _CUE_BITS) - 1
        hashed = ~direct[template]
        self._starts = (4 << int(hashed.sum()).bit_length()) + ragged.offsets_from(sizes.prod(1) * direct)
        self._slots = np.zeros(self._starts[-1], np.int32)
        cues = keys[:, None] >> _CUE_BITS * np.arange(TEMPLATE_CUES)[::-1] & (1 << _CUE_BITS) - 1
        slots = self._starts[template] + (cues * self._strides[template]).sum(1)
        self._slots[slots[~hashed]] = 1 + np.flatnonzero(~hashed)
        _insert(self._slots[: self._starts[0]], self._keys, 1 + np.flatnonzero(hashed))

    def features(self, cues: np.ndarray) -> np.ndarray:
        """For each word and template, the feature's position among the keys, from 1, or 0 if it has no weights."""
        found = np.empty((len(cues), len(self._templates)), np.int32)
        _find(self._slots, self._starts, self._strides, self._keys, self._templates, cues, found)
        return found

    def order(self, rows: np.ndarray, thread: np.ndarray) -> np.ndarray:
        return rows

    def score(self, cues: np.ndarray, threads: np.ndarray, memory: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(cues), self._weights.shape[1]), np.float32)
        add_rows(self._weights, self.features(cues), scores)
        return scores


@kernel
def _first_slot(key: int, slot_count: int) -> np.uint64:
    return np.uint64(key ^ key >> 29) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(36) & np.uint64(slot_count - 1)


@kernel
def _insert(slots: np.ndarray, keys: np.ndarray, rows: np.ndarray) -> None:
    for row in rows:
        slot = _first_slot(keys[row], len(slots))
        while slots[slot]:
            slot = slot + np.uint64(1) & np.uint64(len(slots) - 1)
        slots[slot] = row


@kernel
def _find(
    slots: np.ndarray,
    starts: np.ndarray,
    strides: np.ndarray,
    keys: np.ndarray,
    templates: np.ndarray,
    cues: np.ndarray,
    found: np.ndarray,
) -> None:
    for block in range(0, len(cues), _BLOCK):
        words = range(np.uint64(block), np.uint64(min(block + _BLOCK, len(cues))))
        for number in range(len(templates)):
            a, b, c = np.uint64(templates[number, 0]), np.uint64(templates[number, 1]), np.uint64(templates[number, 2])
            start, step_b, step_c = starts[number], strides[number, 1], strides[number, 2]
            if strides[number, 0]:
                for word in words:
                    slot = np.uint64(start + cues[word, a] + step_b * cues[word, b] + step_c * cues[word, c])
                    found[word, number] = slots[slot]
                continue
            for word in words:
                key = ((number + 1 << _CUE_BITS | cues[word, a]) << _CUE_BITS | cues[word, b]) << _CUE_BITS
                key |= cues[word, c]
                slot = _first_slot(key, starts[0])
                while min(
                    keys[np.uint32(slots[slot])] ^ key, slots[slot]
                ):  # Neither this key nor empty, in one branch.
                    slot = slot + np.uint64(1) & np.uint64(starts[0] - 1)
                found[word, number] = slots[slot]
