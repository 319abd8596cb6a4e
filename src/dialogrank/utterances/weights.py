"""What the small models of text share: weights for words, pairs of words and marks, added up over a sentence."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from dialogrank.arrays.hashing import hash_strings, mix_hashes
from dialogrank.arrays.kernels import kernel
from dialogrank.arrays.patterns import matches
from dialogrank.salience.keys import KeyTable
from dialogrank.utterances.sentences import Sentences

_NEGATED, _OPENS, _STYLE = np.arange(1, 4, dtype=np.uint64)
# The first that fits a word is its style.
_STYLES = (r"[!?]{2}", r"!", r"\?", r"\.\.|…", r":-?\(|[😠😡😞😒🙄😤]", r":-?[)D]|[😊🙂😀👍]", r"^\W*[A-Z']{3,}\W*$")
_STYLE_KEYS = mix_hashes(np.arange(len(_STYLES) + 1, dtype=np.uint64), _STYLE)
PLAIN_STYLE = _STYLE_KEYS[-1]  # It has no weights.


@dataclass(frozen=True)
class Features:
    """The keys of some sentences."""

    plain: np.ndarray  # For each distinct spelling, like the next two.
    negated: np.ndarray
    style: np.ndarray
    pairs: np.ndarray  # For each word: it with the word before, or with the start of its sentence.

    @classmethod
    def of(cls, sentences: Sentences) -> "Features":
        written = sentences.spellings.dictionary
        plain = hash_strings(pc.replace_substring_regex(sentences.forms, r".*[0-9].*", "0"))
        style, marked = np.full(len(plain), PLAIN_STYLE), np.flatnonzero(matches(written, "|".join(_STYLES)))
        for number, pattern in reversed(list(enumerate(_STYLES))) if len(marked) else ():
            style[marked[matches(written.take(marked), pattern)]] = _STYLE_KEYS[number]
        words = plain[sentences.codes]
        before = np.roll(words, 1) * np.uint64(3)  # So that order counts, and a word does not cancel its twin.
        before[sentences.word_offsets[:-1]] = _OPENS
        return cls(plain, mix_hashes(plain, _NEGATED), style, mix_hashes(words, before))


class Weights:
    """The weights are integers, so a sentence's sum is exactly the same whatever is read with it."""

    def __init__(self, keys: np.ndarray, rows: np.ndarray) -> None:
        self._keys = KeyTable(keys)
        self._rows = np.vstack([rows, np.zeros_like(rows[:1])]).astype(np.int16)  # The last is for unknown keys.

    def sums(self, sentences: Sentences, features: Features) -> np.ndarray:
        plain, negated, style, pairs = map(
            self._keys.find, (features.plain, features.negated, features.style, features.pairs)
        )
        words = np.where(sentences.is_negated, negated[sentences.codes], plain[sentences.codes])
        return _add_up(self._rows, words, style[sentences.codes], pairs, sentences.word_offsets)


@kernel
def _add_up(
    rows: np.ndarray, words: np.ndarray, styles: np.ndarray, pairs: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    sums = np.zeros((len(offsets) - 1, rows.shape[1]), np.int32)
    for sentence in range(len(sums)):
        total = sums[sentence]
        for at in range(offsets[sentence], offsets[sentence + 1]):
            word, style, pair = rows[words[at]], rows[styles[at]], rows[pairs[at]]
            for column in range(len(total)):
                total[column] += word[column] + style[column] + pair[column]
    return sums
