"""The measures of joint segmentation and classification, as Zimmermann defines them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Acts:
    """Acts that cover a row of words once, in order. Speakers follow one another in the row, and no act spans two."""

    word_counts: np.ndarray
    names: np.ndarray

    @cached_property
    def stops(self) -> np.ndarray:
        return np.cumsum(self.word_counts)


def compare(reference: Acts, found: Acts) -> tuple[np.ndarray, np.ndarray]:
    """For each found act, whether the reference has its span, and whether it has its span and its name."""
    at = np.searchsorted(reference.stops, found.stops)
    same_span = (reference.stops[at] == found.stops) & (reference.word_counts[at] == found.word_counts)
    return same_span, same_span & (reference.names[at] == found.names)


def scores(reference: Acts, found: Acts) -> dict[str, float]:
    """In percent. A reference act of no words, one that a recogniser lost altogether, counts as missed."""
    same_span, right = compare(reference, found)
    acts, shared_ends = len(reference.names), len(np.intersect1d(reference.stops, found.stops))
    return _retrieval(right.sum(), acts, len(right)) | {
        "Strict": 100 * float(1 - found.word_counts[right].sum() / found.word_counts.sum()),
        "DER": 100 * float(1 - right.sum() / acts),
        "NIST-SU": 100 * (acts + len(right) - 2 * shared_ends) / acts,
        "DSER": 100 * float(1 - same_span.sum() / acts),
    }


def scores_by_act(reference: Acts, found: Acts) -> dict[str, dict[str, float]]:
    """F, precision, recall and the number in the reference, for each act, the most frequent first."""
    _, right = compare(reference, found)
    names, counts = np.unique(reference.names, return_counts=True)
    return {
        str(name): _retrieval(right[found.names == name].sum(), count, np.sum(found.names == name)) | {"count": count}
        for count, name in sorted(zip(counts.tolist(), names, strict=True), reverse=True)
    }


def reliability(confidences: np.ndarray, right: np.ndarray) -> dict[str, dict[str, float]]:
    """For each tenth of the scale that was used: the number of acts, their mean confidence and the share right."""
    tenths = np.minimum(confidences * 10, 9)
    groups = {tenth: (tenths >= tenth) & (tenths < tenth + 1) for tenth in range(10)}
    return {
        f"{tenth / 10:.1f}-{(tenth + 1) / 10:.1f}": {
            "count": int(group.sum()),
            "confidence": 100 * float(confidences[group].mean()),
            "right": 100 * float(right[group].mean()),
        }
        for tenth, group in groups.items()
        if group.any()
    }


def _retrieval(right: int, in_reference: int, found: int) -> dict[str, float]:
    return {
        "F": float(200 * right / (in_reference + found)),
        "precision": float(100 * right / max(found, 1)),
        "recall": float(100 * right / in_reference),
    }
