"""The features of `dialogrank.utterances.weights` as matrices to fit on, and fitted weights as the product stores them.

Words that training never shows still get weights, through their vectors in the shipped encoder.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import scipy.sparse as sparse

import dialogrank.encoder
from dialogrank.arrays import ragged
from dialogrank.encoder import shipped_encoder
from dialogrank.encoder.pieces import split_texts
from dialogrank.salience.keys import KeyTable
from dialogrank.utterances.sentences import Sentences
from dialogrank.utterances.weights import PLAIN_STYLE, Features


def as_sentences(texts: Sequence[str]) -> Sentences:
    return Sentences.of(pa.array([" ".join(text.split()) for text in texts]))


def _keys(sentences: Sentences) -> tuple[np.ndarray, np.ndarray]:
    """Every key that is said, and its sentence."""
    features, codes = Features.of(sentences), sentences.codes
    words = np.where(sentences.is_negated, features.negated[codes], features.plain[codes])
    keys = np.concatenate([words, features.pairs, features.style[codes]])
    return keys[keys != PLAIN_STYLE], np.tile(ragged.owners(sentences.word_offsets), 3)[keys != PLAIN_STYLE]


class Vocabulary:
    """The first `learned` keys have weights of their own. Each has a row of `vectors`, zero for pairs and marks."""

    def __init__(self, texts: Sequence[str], least_count: int) -> None:
        sentences = as_sentences(texts)
        keys, counts = np.unique(_keys(sentences)[0], return_counts=True)
        pieces = (Path(dialogrank.encoder.__file__).with_name("data") / "pieces.txt").read_text().split()
        said = sentences.forms.take(np.flatnonzero(np.bincount(sentences.codes) >= least_count)).to_pylist()
        words = sorted({word for word in (*pieces, *said) if word.isalpha() and word.isascii()})
        vectors = shipped_encoder().sums(*split_texts(words)).astype(np.float32)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        vectors *= np.minimum(lengths / np.median(lengths), 1.2) / np.maximum(lengths, 1)
        features, own = Features.of(as_sentences(words)), keys[counts >= least_count]
        self.keys = np.concatenate([own, np.setdiff1d(np.concatenate([features.plain, features.negated]), own)])
        self.learned, self._table = len(own), KeyTable(self.keys)
        self.vectors = np.zeros((len(self.keys), 2 * vectors.shape[1]), np.float32)
        for half, kind in zip(np.hsplit(self.vectors, 2), (features.plain, features.negated), strict=True):
            half[self._table.find(kind)] = vectors

    def counts(self, sentences: Sentences) -> sparse.csr_matrix:
        """A row for each text."""
        keys, rows = _keys(sentences)
        columns, rows = self._table.find(keys), ragged.owners(sentences.offsets)[rows]
        places, shape = (rows[columns >= 0], columns[columns >= 0]), (len(sentences.offsets) - 1, len(self.keys))
        return sparse.csr_matrix((np.ones(len(places[0]), np.float32), places), shape)

    def stored(self, weights: np.ndarray, unit: float) -> dict[str, np.ndarray]:
        rounded = (weights / unit).round().astype(np.int16)
        return {"keys": self.keys[rounded.any(1)], "weights": rounded[rounded.any(1)]}
