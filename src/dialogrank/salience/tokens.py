"""The terms of many conversations in the order they were said."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.data.chunk import Chunk
from dialogrank.masking.kinds import Kind
from dialogrank.salience.terms import is_content, phrase_keys, split_terms, word_keys

_CLAUSE_MARKS = '.,?!;:"”)…、。，？！'


@dataclass(frozen=True)
class Tokens:
    """One entry for each term said. Row `i` has the entries `offsets[i]` to `offsets[i + 1]`."""

    offsets: np.ndarray
    words: np.ndarray  # The word that it came from; for a phrase, the last.
    keys: np.ndarray
    forms: np.ndarray  # Its position in `lexicon`.
    joined: np.ndarray  # It and the entry before it might be a phrase.
    lexicon: pa.Array

    def texts(self, entries: np.ndarray) -> pa.Array:
        return self.lexicon.take(self.forms[entries])

    def pair_texts(self, entries: np.ndarray) -> pa.Array:
        """The phrases that end at `entries`."""
        return pc.binary_join_element_wise(self.texts(entries - 1), self.texts(entries), " ")


def tokenize(
    spellings: pa.DictionaryArray,
    offsets: np.ndarray,
    channels: np.ndarray,
    opens_turn: np.ndarray,
    is_name: np.ndarray,
) -> Tokens:
    """The single-word terms of rows of words. People's names are not terms."""
    distinct, codes = spellings.dictionary, spellings.indices.to_numpy().astype(np.int64)
    if is_name.any():
        codes[is_name], distinct = len(distinct), pa.concat_arrays([distinct, pa.array(["[name]"], distinct.type)])
    terms = split_terms(distinct)
    bounds, lexicon = ragged.offsets_of(terms), terms.flatten()
    sizes = np.diff(bounds)
    if sizes.max(initial=0) <= 1:
        words = np.flatnonzero(sizes[codes])
        forms = bounds[codes[words]]
    else:
        forms = ragged.ranges(bounds[codes], bounds[codes + 1])
        words = np.repeat(np.arange(len(codes)), sizes[codes])
    keys = word_keys(lexicon)

    may_follow = is_content(keys) & np.repeat(sizes == 1, sizes)
    unpunctuated = pc.equal(pc.utf8_rtrim(distinct, _CLAUSE_MARKS), distinct).to_numpy(zero_copy_only=False)
    may_lead = may_follow & np.repeat(unpunctuated, sizes)
    keys = keys[forms]
    second = np.flatnonzero(may_lead[forms[:-1]] & may_follow[forms[1:]]) + 1
    at = words[second]
    in_one_breath = (words[second - 1] == at - 1) & (channels[at] == channels[at - 1]) & ~opens_turn[at]
    joined = np.zeros(len(keys) + 1, bool)
    joined[second[in_one_breath & (keys[second] != keys[second - 1])]] = True
    offsets = np.searchsorted(words, offsets)
    joined[offsets] = False
    return Tokens(offsets, words, keys, forms, joined[:-1], lexicon)


def tokenize_chunk(chunk: Chunk) -> Tokens:
    """Kept on the chunk as a cached property is, since counting, sampling and the stage may all read the same one."""
    cached = vars(chunk)
    if "tokens" not in cached:
        columns = chunk.column("channel"), chunk.column("opens_turn"), names_in(chunk)
        cached["tokens"] = tokenize(chunk.spellings, chunk.offsets, *columns)
    return cached["tokens"]


def names_in(chunk: Chunk) -> np.ndarray:
    """Which words masking found to be the name of an agent or a participant, and left as they were."""
    return chunk.column("personal") == Kind.PERSON


def tokenize_texts(texts: pa.Array | Sequence[str]) -> Tokens:
    """A row for each text, such as an utterance or a query."""
    words = pc.utf8_split_whitespace(texts if isinstance(texts, pa.Array) else pa.array(texts, pa.string()))
    spellings = words.flatten().dictionary_encode()
    nothing = np.zeros(len(spellings), bool)
    return tokenize(spellings, ragged.offsets_of(words), nothing, nothing, nothing)


def phrase_candidates(keys: np.ndarray, joined: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The entry at which each possible phrase ends, and its key."""
    ends = np.flatnonzero(joined)
    return ends, phrase_keys(keys[ends - 1], keys[ends])
