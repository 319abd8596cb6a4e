"""Matches by meaning: a sentence that is near an example, and is negated only if the example is."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dialogrank.arrays import ragged
from dialogrank.encoder import shipped_encoder
from dialogrank.utterances.sentences import Sentences

LIKE = 0.6  # The cosine that a rule asks for unless it has a `threshold`.
_WINDOW = 10  # Words. A long sentence is also read in pieces, or its other words would drown the match.
_NEGATED_SHARE = 0.3  # Of the likeness. If negated words give more than this, the sentence says the opposite.
_AT_ONCE = 20_000  # Pieces whose vectors are held in memory.


class Examples:
    def __init__(self, texts: Sequence[str]) -> None:
        sentences = Sentences.of(pa.array([" ".join(text.split()) for text in texts]))
        bounds = sentences.text_offsets
        self.vectors = _vectors(sentences, bounds[:-1], bounds[1:])
        self.lengths = np.maximum(np.linalg.norm(self.vectors, axis=1), 1)
        self.is_negated = _is_negated(sentences, bounds[:-1], bounds[1:], self.vectors, self.vectors)


def likeness(sentences: Sentences, groups: Sequence[tuple[Examples, float]]) -> np.ndarray:
    """For each group of examples with its threshold, each sentence's best cosine, or 0 if that is too low."""
    sizes = np.diff(sentences.word_offsets)
    extra = np.where(sizes > _WINDOW + 2, -(-2 * sizes // _WINDOW) - 1, 0)
    owners, nth = ragged.owners(ragged.offsets_from(extra + 1)), ragged.ranges(np.zeros_like(extra), extra + 1)
    starts = sentences.word_offsets[owners] + np.maximum(nth - 1, 0) * (_WINDOW // 2)
    stops = np.minimum(np.where(nth > 0, starts + _WINDOW, np.inf), sentences.word_offsets[owners + 1]).astype(int)
    best = np.zeros((len(groups), len(sentences)))
    for first in range(0, len(owners), _AT_ONCE):
        pieces = np.arange(first, min(first + _AT_ONCE, len(owners)))
        vectors = _vectors(sentences, starts[pieces], stops[pieces])
        lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1)
        for scores, (examples, threshold) in zip(best, groups, strict=True):
            cosines = vectors @ examples.vectors.T / examples.lengths / lengths[:, None]
            rows, which = np.nonzero(cosines >= threshold)
            near = pieces[rows]
            is_negated = _is_negated(sentences, starts[near], stops[near], vectors[rows], examples.vectors[which])
            agrees = is_negated == examples.is_negated[which]
            np.maximum.at(scores, owners[near[agrees]], cosines[rows, which][agrees])
    return best


def _vectors(sentences: Sentences, starts: np.ndarray, stops: np.ndarray, only: np.ndarray | None = None) -> np.ndarray:
    """Whole numbers in float64, so that their products are exact whatever else is read with them."""
    words, offsets = ragged.ranges(starts, stops), ragged.offsets_from(stops - starts)
    if only is not None:
        words, offsets = words[only[words]], ragged.offsets_from(only[words])[offsets]
    return shipped_encoder().sums(sentences.spellings.take(words), offsets).astype(np.float64)


def _is_negated(
    sentences: Sentences, starts: np.ndarray, stops: np.ndarray, vectors: np.ndarray, examples: np.ndarray
) -> np.ndarray:
    negated = _vectors(sentences, starts, stops, sentences.is_negated)
    return np.einsum("ij,ij->i", negated, examples) > _NEGATED_SHARE * np.einsum("ij,ij->i", vectors, examples)
