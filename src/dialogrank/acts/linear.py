"""Label scores of a linear CRF: a feature is a few cues taken together, and has one weight for each label."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from dialogrank.acts.lanes import add_rows, aligned
from dialogrank.kernels import kernel

TEMPLATE_CUES = 3


def feature_keys(templates: np.ndarray, cues: np.ndarray) -> np.ndarray:
    """A number, never 0, for each word's feature under each template. A template is a row of cue numbers."""
    keys = np.empty((len(cues), len(templates)), np.int64)
    _join(templates, cues, keys)
    return keys


class LinearScorer:
    """Finds each feature's weights in a hash table and adds them up."""

    kind: ClassVar = "linear"
    memory_size = 0

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._templates = arrays["templates"]
        weights = arrays["weights"]
        self._weights = aligned(np.concatenate([np.zeros_like(weights, shape=(1, weights.shape[1])), weights]))
        self._slots = np.zeros((4 << len(weights).bit_length() - 1, 2), np.int64)  # A key, then its row of weights.
        _find(self._slots, arrays["keys"].reshape(-1, 1), True)

    def order(self, rows: np.ndarray, thread: np.ndarray) -> np.ndarray:
        return rows

    def score(self, cues: np.ndarray, threads: np.ndarray, memory: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(cues), self._weights.shape[1]), np.float32)
        add_rows(self._weights, _find(self._slots, feature_keys(self._templates, cues), False), scores)
        return scores


@kernel
def _join(templates: np.ndarray, cues: np.ndarray, keys: np.ndarray) -> None:
    for template in range(len(templates)):
        a, b, c = templates[template, 0], templates[template, 1], templates[template, 2]
        for row in range(len(cues)):
            keys[row, template] = (template + 1) << 54 | cues[row, a] << 36 | cues[row, b] << 18 | cues[row, c]


@kernel
def _find(slots: np.ndarray, keys: np.ndarray, insert: bool) -> np.ndarray:
    """Each key's row of weights, 0 if it has none. With `insert`, the keys get rows 1, 2, 3 and so on."""
    found = np.empty(keys.shape, np.int32)
    mask = np.uint64(len(slots) - 1)
    for row in range(keys.shape[0]):
        for column in range(keys.shape[1]):
            key = keys[row, column]
            slot = np.uint64(key ^ key >> 29) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(36) & mask
            while min(slots[slot, 0] ^ key, slots[slot, 0]):  # Neither this key nor empty, in a single branch.
                slot = slot + np.uint64(1) & mask
            if insert:
                slots[slot, 0], slots[slot, 1] = key, row + 1
            found[row, column] = slots[slot, 1]
    return found
