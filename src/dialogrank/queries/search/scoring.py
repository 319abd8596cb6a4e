"""Scores passages against a query: by BM25, by meaning, and by what is said around them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dialogrank.encoder import Encoder, shipped_encoder, unit
from dialogrank.encoder.pieces import split_texts
from dialogrank.queries.counts import find, find_parts
from dialogrank.queries.search.passages import corpus_uses
from dialogrank.queries.search.query import Query
from dialogrank.salience.aliases import alias_texts

SATURATION, LENGTH_SHARE = 1.2, 0.6  # BM25's k1 and b.
MEANING_WEIGHT = 0.7
SPEAKER_WEIGHT = 0.15  # For a passage by someone whom the query names.
CONTEXT_REACH = 7  # Passages on either side, which count less the further off they are.
CONTEXT_WEIGHT, NEARBY_WORDS_WEIGHT = (
    0.6,
    1.0,
)  # For their scores, and for the query's words that they have between them.
FEEDBACK, FEEDBACK_PASSAGES = 0.4, 3  # The best passages lend the query their own words for its subject.
LEAST_COSINE, SAME_SUBJECT = 0.15, 0.55
LARGE_ENCODER_PASSAGES = 1000  # An encoder from a hub is slow, so it reads only the likeliest.


@dataclass(frozen=True)
class Scores:
    total: np.ndarray  # Zero for a passage that has nothing to do with the query.
    coverage: np.ndarray  # The share of the query's words, by their rarity, that it says.
    cosines: np.ndarray

    @property
    def is_on_subject(self) -> np.ndarray:
        return (self.total > 0) & ((self.coverage >= 0.75) | (self.cosines >= SAME_SUBJECT))


def score(query: Query, passages: pa.Table, encoder: Encoder | None, terms: pa.Table | None) -> Scores:
    """`terms` has the corpus's counts if the passages are only some of it, and so are not in a row."""
    texts = pa.array(alias_texts(passages["text"].combine_chunks(), query.aliases), pa.string())
    spellings, offsets = split_texts(texts)
    uses, lengths = query.uses(spellings, offsets), np.diff(offsets)
    if terms is None:
        count, spread = len(texts), (uses > 0).sum(0)
    else:
        count, spread = terms["count"].to_numpy().sum() / 10, corpus_uses(query.words, terms)
    rarity = query.weights * np.log1p((np.maximum(count - spread, 0) + 0.5) / (spread + 0.5))
    # A word that nobody says would otherwise outweigh all those that somebody does.
    if (is_said := (spread > 0) & (query.weights == 1)).any():
        rarity = np.minimum(rarity, rarity[is_said].max())
    damping = SATURATION * (1 - LENGTH_SHARE + LENGTH_SHARE * lengths / max(lengths.mean(), 1))
    by_words = uses * (SATURATION + 1) / (uses + damping[:, None]) @ rarity / rarity.sum()
    has_word = uses[:, query.weights == 1].any(1)

    cosines, by_meaning = np.zeros(len(texts)), np.zeros(len(texts))
    if encoder:
        rows, vectors = np.arange(len(texts)), shipped_encoder().encode_words(spellings, offsets)
        if encoder is not shipped_encoder():
            rows = np.argsort(-by_words - vectors @ shipped_encoder().encode([query.text])[0])[:LARGE_ENCODER_PASSAGES]
            vectors = encoder.encode(texts.take(rows))
        asked = encoder.encode([query.text])[0]
        cosines[rows] = vectors @ asked
        best = np.argsort(-(by_words + cosines)[rows])[:FEEDBACK_PASSAGES]
        lent = np.maximum(cosines[rows][best], 0) @ vectors[best]
        by_meaning[rows] = np.maximum(vectors @ unit(asked + FEEDBACK * lent), 0)
    own = by_words + MEANING_WEIGHT * by_meaning
    total = own + SPEAKER_WEIGHT * _is_named(query, passages["speaker"])
    if terms is None:
        around = _context(np.column_stack([own, uses]), find_parts(passages, passages))
        nearby = uses + around[:, 1:]
        total += CONTEXT_WEIGHT * around[:, 0] / CONTEXT_REACH
        total += NEARBY_WORDS_WEIGHT * nearby / (nearby + 1) @ rarity / rarity.sum()
    # By meaning alone, a passage must stand comparison with the best.
    is_near = cosines >= max(LEAST_COSINE, 0.5 * cosines.max())
    is_found = passages["is_wanted"].to_numpy() & (has_word | is_near | bool(query.phrases))
    return Scores(np.maximum(total, 1e-6) * is_found, (uses > 0) @ rarity / rarity.sum(), cosines)


def _context(scores: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """The weighted sum of the rows of the passages around each, in its own conversation."""
    sums = np.zeros(scores.shape)
    for step in range(1, CONTEXT_REACH + 1):
        weights = (parts[step:] == parts[:-step])[:, None] * (1 - step / (CONTEXT_REACH + 1))
        sums[step:] += scores[:-step] * weights
        sums[:-step] += scores[step:] * weights
    return sums


def _is_named(query: Query, speakers: pa.ChunkedArray) -> np.ndarray:
    names = speakers.unique().drop_null()
    is_named = query.uses(*split_texts(names))[:, query.weights == 1].any(1)
    return np.append(is_named, False)[find(speakers, names)]
