"""Matches by words: a phrase in any inflection, with a word or two in between, and not negated."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.patterns import matches
from dialogrank.salience.inflections import roots
from dialogrank.utterances.sentences import Sentences

_GAP = r"(?: [^\s.~]+){0,2}"  # No sentence ends in it, and no negation stands in it.
_CONTRACTIONS = (
    (r"’", "'"),
    (r"\b(can'?t|cannot)\b", "can not"),
    (r"\bwon'?t\b", "will not"),
    (r"\b(do|does|did|is|are|was|were|could|would|should|have|has|had)n'?t\b", r"\1 not"),
    (r"'(m|re)\b", " be"),
    (r"\b(it|that|there|what|here|he|she|this|call)'s\b", r"\1 be"),
    (r"'ll\b", " will"),
    (r"'ve\b", " have"),
    (r"'s\b|'", ""),
    (r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}])", r" \1 "),  # These scripts have no spaces.
    (r"[^\pL\pN\pM]+", " "),
)
_NEGATION = re.compile(r"not|no|never|without")


class Transcript:
    """Texts rewritten so that one regular expression finds a phrase. Each word is a space and its stem.

    A negated word has `!` before its stem, a negation has `~`, and a full stop stands between sentences.
    """

    def __init__(self, sentences: Sentences) -> None:
        written = plain = pc.utf8_lower(sentences.spellings.dictionary)
        for pattern, replacement in _CONTRACTIONS:
            plain = pc.replace_substring_regex(plain, pattern, replacement)
        words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(plain))
        listed, stops = roots(words.flatten().to_pylist()), pc.if_else(matches(written, r"\w\w[.!?]+$"), " .", "")
        spelled = []
        for mark in ("", "!"):
            marked = pa.array([each and f" {'~' if _NEGATION.fullmatch(each) else mark}{each}" for each in listed])
            joined = pc.binary_join(ragged.as_lists(ragged.offsets_of(words), marked.cast(pa.string())), "")
            spelled.append(pc.binary_join_element_wise(joined, stops, ""))
        self._words = pa.concat_arrays(spelled).take(sentences.codes + len(written) * sentences.is_negated)
        self._sentences = sentences
        self.texts = pc.binary_join(ragged.as_lists(sentences.text_offsets, self._words), "")

    def find(self, pattern: str, leads: pa.Array) -> np.ndarray:
        """The sentence with each text's first match. A match may begin in the text's lead, the words before it."""
        whole = pc.binary_join_element_wise(leads, self.texts, "")
        texts = np.flatnonzero(matches(whole, pattern))
        within = pc.find_substring_regex(self.texts.take(texts), pattern).to_numpy()
        is_own = (within >= 0) | ~matches(leads.take(texts), pattern)
        bounds, firsts = ragged.utf8_of(self._words)[0], self._sentences.text_offsets[texts]
        words = np.searchsorted(bounds, bounds[firsts] + np.maximum(within, 0), "right") - 1
        return np.searchsorted(self._sentences.word_offsets, np.where(within >= 0, words, firsts)[is_own], "right") - 1


def phrase_pattern(phrases: Sequence[str]) -> str:
    """What finds any of the phrases in a `Transcript`."""
    rewritten = Transcript(Sentences.of(pa.array([" ".join(phrase.split()) for phrase in phrases]))).texts.to_pylist()
    options = []
    for phrase in rewritten:
        first, *rest = (word.lstrip("!") for word in phrase.split() if word != ".")
        options.append(
            first + "".join(rf"{_GAP}(?: \.)? !?{word}" if ". " in phrase else f"{_GAP} !?{word}" for word in rest)
        )
    return f" (?:{'|'.join(options)})(?: |$)"
