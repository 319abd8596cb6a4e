"""Texts as sentences of words, with the reach of each negation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.patterns import matches

LONGEST_SENTENCE = 30  # Words. Speech with no punctuation is cut into even pieces of no more than this.
NEGATION_SCOPE = 4  # Words.
_NEGATIONS = pa.array(
    [
        *("not", "no", "never", "nobody", "nothing", "without", "cannot"),
        *(
            f"{verb}nt"
            for verb in [
                "do",
                "does",
                "did",
                "is",
                "are",
                "was",
                "were",
                "wo",
                "ca",
                "could",
                "would",
                "should",
                "have",
                "has",
                "had",
                "ai",
            ]
        ),
    ]
)
# Before one of these, "no" is a reply and negates nothing: "no i want to cancel".
_AFTER_A_REPLY = pa.array(
    [
        "i",
        "im",
        "ive",
        "id",
        "ill",
        "we",
        "you",
        "it",
        "its",
        "this",
        "that",
        "thats",
        "the",
        "my",
        "please",
        "just",
        "thanks",
        "thank",
    ]
)
_ENDS_SENTENCE = r"[.!?。！？][\"')”’]*$"
# Unicode's classes would say this better, but take a millisecond to compile, which is much for one short call.
_PUNCTUATION = r"[\x00-/:-@\[-`{-\xbf\x{2000}-\x{2bff}\x{3000}-\x{3004}\x{fe00}-\x{ff0f}\x{1f000}-\x{1faff}]+"
_ABBREVIATION = r"(?i)^(mr|mrs|ms|dr|st|vs|e\.g|i\.e|[a-z])\.$"


def ends_sentence(words: pa.Array) -> np.ndarray:
    return matches(words, _ENDS_SENTENCE) & ~matches(words, _ABBREVIATION)


@dataclass(frozen=True)
class Sentences:
    """The words of some texts. Text `i` has the sentences `offsets[i]` to `offsets[i + 1]`."""

    spellings: pa.DictionaryArray
    word_offsets: np.ndarray  # Of each sentence.
    offsets: np.ndarray

    @classmethod
    def of(cls, texts: pa.Array | pa.ChunkedArray) -> "Sentences":
        """Every text gets at least one sentence, and every sentence at least one word."""
        words = pc.ascii_split_whitespace(texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts)
        spellings, bounds = words.flatten().dictionary_encode(), ragged.offsets_of(words)
        is_last = ends_sentence(spellings.dictionary)
        opens = np.append(True, is_last[spellings.indices.to_numpy()])
        opens[bounds] = True
        starts = np.flatnonzero(opens)
        sizes = np.diff(starts)
        pieces = -(-sizes // LONGEST_SENTENCE)
        if (pieces > 1).any():
            within = ragged.ranges(np.zeros_like(pieces), pieces) * sizes.repeat(pieces) // pieces.repeat(pieces)
            starts = np.append(starts[:-1].repeat(pieces) + within, bounds[-1])
        return cls(spellings, starts, np.searchsorted(starts, bounds))

    def __len__(self) -> int:
        return len(self.word_offsets) - 1

    @cached_property
    def codes(self) -> np.ndarray:
        """For each word, the number of its spelling."""
        return self.spellings.indices.to_numpy().astype(np.int64)

    @cached_property
    def forms(self) -> pa.Array:
        """Each distinct spelling in lower case, with only its letters and digits."""
        return pc.replace_substring_regex(pc.utf8_lower(self.spellings.dictionary), _PUNCTUATION, "")

    @cached_property
    def text_offsets(self) -> np.ndarray:
        """Text `i` has the words `text_offsets[i]` to `text_offsets[i + 1]`."""
        return self.word_offsets[self.offsets]

    def quotes(self, sentences: np.ndarray) -> pa.Array:
        words = ragged.slices(self.spellings, self.word_offsets[sentences], self.word_offsets[sentences + 1])
        return pc.binary_join(words.cast(pa.list_(pa.string())), " ")

    @cached_property
    def is_negated(self) -> np.ndarray:
        """For each word, whether "not" or the like comes shortly before it in its clause."""
        codes, is_negated = self.codes, np.zeros(len(self.codes), bool)
        is_no, is_but = (pc.equal(self.forms, word).to_numpy(zero_copy_only=False) for word in ("no", "but"))
        negates, follows_reply = (
            pc.is_in(self.forms, words).to_numpy(zero_copy_only=False) for words in (_NEGATIONS, _AFTER_A_REPLY)
        )
        ends_clause = matches(self.spellings.dictionary, r"[,;:]$")
        at = np.flatnonzero(negates[codes])
        stops = self.word_offsets[np.searchsorted(self.word_offsets, at, "right")]
        for step in range(NEGATION_SCOPE):
            here, following = codes[at], codes[np.minimum(at + 1, stops - 1)]
            goes_on = (at + 1 < stops) & ~ends_clause[here] & ~is_but[following]
            if not step:
                goes_on &= ~(is_no[here] & follows_reply[following])
            at, stops = at[goes_on] + 1, stops[goes_on]
            is_negated[at] = True
        return is_negated
