"""From words as written to the rows of the encoder's table: word pieces, and common pairs of them."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.encoder.base import Texts, as_strings

CONTINUES = "##"  # Marks a piece that does not start its word, as in BERT's vocabulary.
_LONGEST_WORD = 30  # A longer run of letters is an address or a code.
_NOTE = re.compile(r"\[[^\[\]]*\]|<[^<>]*>")  # A masked word, or a transcriber's note.
_WORD = re.compile(r"[a-z]+(?:'[a-z]+)?")


def plain_words(text: str) -> list[str]:
    """Runs of Latin letters, in lower case and without accents. Typed and recognised text then read alike."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower().replace("’", "'")))
    return [word for word in _WORD.findall(_NOTE.sub(" ", unaccented)) if len(word) <= _LONGEST_WORD]


def split_texts(texts: Texts) -> tuple[pa.DictionaryArray, np.ndarray]:
    """The words of all the texts, and the offsets of each text's."""
    words = pc.utf8_split_whitespace(as_strings(texts))
    return words.flatten().dictionary_encode(), ragged.offsets_of(words)


class Pieces:
    """Rows 0 to `len(pieces)` stand for the pieces, and the rest for `pairs`, the sorted `pair_keys` that have one."""

    def __init__(self, pieces: Sequence[str], pairs: np.ndarray) -> None:
        self._row_of = {piece: row for row, piece in enumerate(pieces)}
        self._pairs = np.append(pairs, len(pieces) ** 2)  # The last is above every key, so a search always lands.
        self._of_spelling = lru_cache(1 << 16)(self._split)

    def of_words(self, spellings: pa.DictionaryArray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pieces of groups of words, and each group's offsets among them."""
        split = pa.array(map(self._of_spelling, spellings.dictionary.to_pylist()), pa.list_(pa.int32()))
        pieces = split.take(spellings.indices)
        return pieces.flatten().to_numpy(), ragged.offsets_of(pieces)[offsets]

    def pair_keys(self, pieces: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """For each piece, a number for it and the one before it; -1 for the first of a group."""
        keys = np.full(len(pieces) + 1, -1)
        keys[1:-1] = pieces[:-1].astype(np.int64) * len(self._row_of) + pieces[1:]
        keys[offsets] = -1
        return keys[:-1]

    def rows(self, spellings: pa.DictionaryArray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows whose sum is each group's vector, and each group's offsets among them."""
        pieces, offsets = self.of_words(spellings, offsets)
        keys = self.pair_keys(pieces, offsets)
        found = np.searchsorted(self._pairs, keys)
        paired = np.flatnonzero(self._pairs[found] == keys)
        return np.insert(pieces, paired, found[paired] + len(self._row_of)), offsets + np.searchsorted(paired, offsets)

    def _split(self, spelling: str) -> list[int]:
        """The longest piece that starts each word, then the longest that continues it, and so on."""
        rows = []
        for word in plain_words(spelling):
            start = 0
            while start < len(word):
                for stop in range(len(word), start, -1):
                    if (row := self._row_of.get(CONTINUES * (start > 0) + word[start:stop])) is not None:
                        rows.append(row)
                        break
                start = stop
        return rows
