"""The universal dictionary: every term of the corpus in rank order, from its totals."""

from collections.abc import Callable
from functools import cache, cached_property
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.salience.families import family_heads
from dialogrank.salience.keys import KeyTable, number_keys, sum_by
from dialogrank.salience.terms import is_content, is_phrase, term_keys, word_keys

VOCABULARY = pa.schema(
    {
        "term": pa.string(),
        "rank": pa.int64(),  # Among all single words, from 1. Null for a phrase.
        "content_rank": pa.int64(),  # Among the terms that may be tags. Null for a function word.
        "count": pa.int64(),
        "conversations": pa.int64(),
        "background": pa.float64(),  # Uses lent by the shipped background to a small corpus.
        "key": pa.uint64(),
    }
)

ENOUGH_CONVERSATIONS = 30  # A smaller corpus is made up to this many with background talk.
MIN_BACKGROUND_LENGTH = 300  # Words in one conversation of it.
MIN_PHRASE_COUNT = 3
MIN_PHRASE_SHARE = 0.2  # Of the uses of the phrase's rarer word.
MIN_PHRASE_LIFT = 5  # Times as often as chance would put its words together.


class Vocabulary:
    def __init__(self, terms: pa.Table, conversation_count: int, word_count: int) -> None:
        self.terms = terms.combine_chunks()
        self.conversation_count, self.word_count = conversation_count, word_count

    @cached_property
    def keys(self) -> np.ndarray:
        return self.terms["key"].to_numpy()

    @cached_property
    def _table(self) -> KeyTable:
        return KeyTable(self.keys)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The row of each key, or -1 for a term that the corpus never had."""
        return self._table.find(keys)

    def spell(self, keys: np.ndarray, as_said: Callable[[np.ndarray], pa.Array]) -> pa.Array:
        """The corpus's usual form of each term. `as_said` spells those at the given positions that it never had."""
        rows = self.find(keys)
        usual = self._spellings.take(pa.array(rows, mask=rows < 0))
        if not usual.null_count:
            return usual
        return pc.replace_with_mask(usual, usual.is_null(), as_said(np.flatnonzero(rows < 0)))

    def head_keys(self, keys: np.ndarray) -> np.ndarray:
        """The key of the commonest form of each word: that of `cancel` for `cancelled`."""
        rows = self.find(keys)
        return np.where(rows < 0, keys, self._head_keys[rows])

    @cached_property
    def _head_keys(self) -> np.ndarray:
        return np.append(self.keys[family_heads(self.terms)], np.uint64(0))

    @cached_property
    def _spellings(self) -> pa.Array:
        return self.terms["term"].combine_chunks()

    @cached_property
    def padded(self) -> tuple[np.ndarray, np.ndarray, int]:
        """With the background: each term's uses, the conversations that have it, and all conversations."""
        lent, added = self.terms["background"].to_numpy(), max(ENOUGH_CONVERSATIONS - self.conversation_count, 0)
        spread = self.terms["conversations"].to_numpy() - added * np.expm1(-lent / max(added, 1))
        return self.terms["count"].to_numpy() + lent, spread, self.conversation_count + added


def build_vocabulary(totals: pa.Table, conversation_count: int, word_count: int) -> Vocabulary:
    """Joins singulars and plurals under the commoner form, learns the phrases, and ranks by count, then spelling."""
    totals = totals.sort_by([("count", "descending"), ("term", "ascending")])
    terms = totals["term"].combine_chunks()
    keys, counts, spread = term_keys(terms), totals["count"].to_numpy(), totals["conversations"].to_numpy()
    lent = np.zeros(len(keys))
    if (added := ENOUGH_CONVERSATIONS - conversation_count) > 0:
        general, general_keys, shares = background()
        length = max(word_count / max(conversation_count, 1), MIN_BACKGROUND_LENGTH)
        terms, keys = pa.concat_arrays([terms, general]), np.concatenate([keys, general_keys])
        counts, spread = (np.concatenate([column, np.zeros(len(shares), np.int64)]) for column in (counts, spread))
        lent = np.concatenate([lent, shares * added * length])

    groups, firsts = number_keys(np.array([0, len(keys)]), keys)
    terms, keys, lent = terms.take(firsts), keys[firsts], np.bincount(groups, lent, len(firsts)).astype(float)
    counts, spread = sum_by(groups, counts, len(firsts)), sum_by(groups, spread, len(firsts))
    kept = np.flatnonzero(_words_and_true_phrases(terms, keys, counts, word_count))
    by_use = pa.table({"uses": -(counts + lent)[kept], "term": terms.take(kept)})
    order = kept[pc.sort_indices(by_use, [("uses", "ascending"), ("term", "ascending")]).to_numpy()]
    ranks = (pa.array(np.cumsum(ranked), mask=~ranked) for ranked in (~is_phrase(keys[order]), is_content(keys[order])))
    columns = [terms.take(order), *ranks, counts[order], spread[order], lent[order], keys[order]]
    return Vocabulary(pa.table(columns, schema=VOCABULARY), conversation_count, word_count)


def phrase_words(phrases: pa.Array) -> np.ndarray:
    """The keys of each phrase's two words."""
    return word_keys(pc.split_pattern(phrases, " ").flatten()).reshape(-1, 2)


def _words_and_true_phrases(terms: pa.Array, keys: np.ndarray, counts: np.ndarray, word_count: int) -> np.ndarray:
    keep = ~is_phrase(keys)
    pairs = np.flatnonzero(~keep & (counts >= MIN_PHRASE_COUNT))
    if len(pairs):
        rows = KeyTable(keys).find(phrase_words(terms.take(pairs)).ravel())
        alone = np.where(rows < 0, np.inf, counts[rows]).reshape(-1, 2)
        is_bound = counts[pairs] >= MIN_PHRASE_SHARE * alone.min(1)
        keep[pairs] = is_bound & (counts[pairs] >= MIN_PHRASE_LIFT * alone.prod(1) / word_count)
    return keep


@cache
def background() -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Everyday spoken English: the words, their keys, and each one's share of all words."""
    lines = (files(__package__) / "data/background.tsv").read_text("utf-8").splitlines()
    words, per_million = zip(*(line.split("\t") for line in lines if not line.startswith("#")), strict=True)
    terms = pa.array(words)
    return terms, word_keys(terms), np.array(per_million, float) / 1e6
