"""The vectors in which themes are found. A conversation's has three parts, each of which sees what the others miss:

- the meaning of its reason for contact, which is all that a one-line request has;
- the meaning of all its words, which joins synonyms;
- the main directions of the corpus's own word counts (latent semantic analysis), which know its jargon and language.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from dialogrank.arrays import ragged
from dialogrank.arrays.sparse import Sparse, group_sums
from dialogrank.data.ipc import Tables
from dialogrank.encoder import Encoder, unit
from dialogrank.salience.keys import KeyTable
from dialogrank.salience.terms import is_content
from dialogrank.themes.sketches import Sketches

# The weights of the three parts. The fuller the conversations, the more their own words can be relied on.
SHORT_WEIGHTS, FULL_WEIGHTS = np.array([1.0, 1.0, 0.7]), np.array([0.55, 1.0, 1.3])
MAX_VOCABULARY = 8000
DIRECTIONS = 80
FUNCTION_WORD_WEIGHT = 0.45
SURE_REASON = 0.15  # A sentence of less weight shapes the vector less.
LEAST_REASON = 0.08  # One of less is not quoted.


@dataclass(frozen=True)
class Space:
    keys: np.ndarray  # The terms that count,
    vectors: np.ndarray  # and what each adds: its meaning, then its place in the corpus's own directions.
    mean: np.ndarray  # Of the three parts, side by side.
    weights: np.ndarray  # Of each part.
    encoder: Encoder | None  # None in a language that it cannot read.

    @classmethod
    def fit(cls, sample: Sketches, encoder: Encoder | None, muted: np.ndarray) -> "Space":
        keys, firsts, spread = np.unique(sample.keys, return_index=True, return_counts=True)
        kept = np.flatnonzero((spread > 1) & ~np.isin(keys, muted))
        kept = np.sort(kept[np.argsort(-spread[kept], kind="stable")[:MAX_VOCABULARY]])
        keys, spread, terms = keys[kept], spread[kept], sample.terms.take(firsts[kept]).dictionary_decode()
        rarity = np.log((sample.count + 1) / spread)

        # A term that hardly any other conversation has is more often a name or a slip than a subject.
        weights = rarity**0.7 * spread / (spread + 6) * np.where(is_content(keys), 1, FUNCTION_WORD_WEIGHT)
        said = _term_matrix(KeyTable(keys), len(keys), sample.term_rows, sample.keys, sample.emphasis, sample.count)
        values = said.values * weights[said.columns]
        values /= np.sqrt(np.bincount(said.rows, values**2))[said.rows]
        places = Sparse(said.rows, said.columns, values, said.shape).main_directions(DIRECTIONS) * weights[:, None]
        meanings = encoder.weighted(terms) if encoder else np.empty((len(keys), 0))
        meanings = meanings * (rarity**0.5 * spread / (spread + 2))[:, None]
        vectors = np.hstack([part / np.abs(part).max(initial=1e-9) for part in (meanings, places)])
        vectors = vectors.astype(np.float16).astype(np.float32)  # As they are stored.

        shares = SHORT_WEIGHTS + sample.fullness * (FULL_WEIGHTS - SHORT_WEIGHTS)
        parts = cls(keys, vectors, np.empty(0), shares, encoder)._parts(sample)
        mean = np.hstack([part.sum(0) / max(part.any(1).sum(), 1) for part in parts]).astype(np.float32)
        return cls(keys, vectors, mean, shares, encoder)

    @classmethod
    def from_tables(cls, tables: Tables, encoder: Encoder | None) -> "Space":
        keys, vectors = tables["space"]["key"].to_numpy(), unpack_vectors(tables["space"]["vector"])
        mean, weights = (column[0].values.to_numpy() for column in tables["parts"].columns)
        return cls(keys, vectors, mean, weights, encoder)

    def to_tables(self) -> Tables:
        terms = pa.table({"key": self.keys, "vector": pack_vectors(self.vectors)})
        return {"space": terms, "parts": pa.table({"mean": [self.mean], "weights": [self.weights]})}

    def place(self, sketches: Sketches) -> np.ndarray:
        """A unit vector for each conversation, or zeros for one that has none of the terms."""
        parts = self._parts(sketches)
        means = np.split(self.mean, [self._dimensions, 2 * self._dimensions])
        sureness = np.minimum(sketches.best_weights / SURE_REASON, 1)[:, None]
        weights = self.weights[0] * sureness, *self.weights[1:]
        scaled = [
            unit(part - mean) * (weight * part.any(1, keepdims=True)).astype(np.float32)
            for part, mean, weight in zip(parts, means, weights, strict=True)
        ]
        return unit(np.hstack(scaled))

    def aptness(self, sketches: Sketches, placed: np.ndarray) -> np.ndarray:
        """For each sentence, from 0 to 1, how far its words are what its conversation is about."""
        tokens = sketches.tokens
        owners, count = ragged.owners(tokens.offsets), len(sketches.sentences)
        said = _term_matrix(self._table, len(self.keys), owners, tokens.keys, np.ones(len(owners)), count)
        sums, start = said @ self._places, 2 * self._dimensions
        own = unit(unit(sums) - self.mean[start:]) * sums.any(1, keepdims=True)
        return np.maximum(np.einsum("ij,ij->i", own, unit(placed[:, start:])[sketches.sentence_rows]), 0)

    @cached_property
    def _places(self) -> np.ndarray:
        return self.vectors[:, self._dimensions :].copy()

    @property
    def _dimensions(self) -> int:
        return self.encoder.dimensions if self.encoder else 0

    @cached_property
    def _table(self) -> KeyTable:
        return KeyTable(self.keys)

    def _parts(self, sketches: Sketches) -> list[np.ndarray]:
        count = sketches.count
        said = _term_matrix(self._table, len(self.keys), sketches.term_rows, sketches.keys, sketches.emphasis, count)
        sums, reasons = said @ self.vectors, np.empty((count, 0))
        if self.encoder:
            sentences = self.encoder.weighted(sketches.sentences)
            reasons = group_sums(sketches.sentence_rows, sentences, count, sketches.weights)
        return [unit(part) for part in (reasons, sums[:, : self._dimensions], sums[:, self._dimensions :])]


def _term_matrix(
    table: KeyTable, width: int, rows: np.ndarray, keys: np.ndarray, values: np.ndarray, height: int
) -> Sparse:
    columns = table.find(keys)
    known = np.flatnonzero(columns >= 0)
    return Sparse(rows[known], columns[known], values[known], (height, width))


def pack_vectors(vectors: np.ndarray) -> pa.Array:
    return pa.array([row.tobytes() for row in vectors.astype("<f2")], pa.binary())


def unpack_vectors(column: pa.ChunkedArray) -> np.ndarray:
    return np.frombuffer(b"".join(column.to_pylist()), "<f2").reshape(len(column), -1).astype(np.float32)
