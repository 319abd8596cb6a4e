"""The shipped encoder. A text's vector is the sum of a row of one table for each word piece and each common pair."""

from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from dialogrank.encoder.base import Texts, unit
from dialogrank.encoder.pieces import Pieces, split_texts

_ROWS_AT_ONCE = 2048  # Gathered together. They then stay in the processor's cache until they are added.


class StaticEncoder:
    """The sums are of integers, so a text's vector is exactly the same whatever is encoded with it."""

    def __init__(self, folder: Path) -> None:
        self.pieces = Pieces((folder / "pieces.txt").read_text("ascii").split(), np.load(folder / "pairs.npy"))
        self.table = np.asarray(np.load(folder / "vectors.npy", mmap_mode="r"))
        self.dimensions = self.table.shape[1]

    def encode(self, texts: Texts) -> np.ndarray:
        return unit(self.sums(*split_texts(texts)))

    def weighted(self, texts: Texts) -> np.ndarray:
        return self.sums(*split_texts(texts)).astype(np.float32)

    def encode_words(self, spellings: pa.DictionaryArray, offsets: np.ndarray) -> np.ndarray:
        """The same for groups of words that are already split, such as `chunk.spellings.take(rows)`."""
        return unit(self.sums(spellings, offsets))

    def knows(self, words: pa.Array) -> np.ndarray:
        """Whether each word has a row to itself, as everyday English words have."""
        each = pa.DictionaryArray.from_arrays(np.arange(len(words)), words)
        return np.diff(self.pieces.of_words(each, np.arange(len(words) + 1))[1]) == 1

    def sums(self, spellings: pa.DictionaryArray, offsets: np.ndarray) -> np.ndarray:
        """The int32 vectors before scaling. They add up to that of a passage, and are short for small talk."""
        rows, offsets = self.pieces.rows(spellings, offsets)
        lengths = np.diff(offsets)
        sums, order = np.zeros((len(lengths), self.dimensions), np.int32), np.argsort(lengths, kind="stable")
        sizes, firsts = np.unique(lengths[order], return_index=True)
        for size, alike in zip(sizes.tolist(), np.split(order, firsts[1:]), strict=False):
            step, exact = max(_ROWS_AT_ONCE // max(size, 1), 1), np.int16 if size <= 256 else np.int32
            for first in range(0, len(alike), step):
                groups = alike[first : first + step]
                sums[groups] = self.table.take(rows[np.arange(size)[:, None] + offsets[groups]], 0).sum(0, exact)
        return sums


@cache
def shipped_encoder() -> StaticEncoder:
    return StaticEncoder(Path(__file__).with_name("data"))
