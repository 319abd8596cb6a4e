"""From a word as written to what a model knows of it: a token, its punctuation, its case and its usual length."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.hashing import hash_strings

# Mark 0 and case 0 stand for "no such word".
UNMARKED, COMMA, CUT_OFF, PERIOD, QUESTION_MARK, EXCLAMATION_MARK = range(1, 7)
LOWER, CAPITALISED, ALWAYS_CAPITAL = range(1, 4)

_CLOSERS = r"""["'”’»)\] ]*$"""
_MARKS = {
    COMMA: "[,;:，]",
    PERIOD: "[.。]",
    CUT_OFF: r"([-–—…]|\.\.)",
    EXCLAMATION_MARK: "[!！]",
    QUESTION_MARK: "[?？][!.]*",
}

# Transcribers and recognisers spell the same sound in many ways. A number reads the same whether masked or not.
_VARIANTS = {
    "ok": "okay o.k kay okey okie",
    "mm-hmm": "mhm mhmm mmhmm mmhm mm-hm mmm-hmm um-hum um-hmm umhum hm-hmm",
    "uh-huh": "uhhuh uh-hum uh-hmm ah-huh",
    "hmm": "hm hmmm",
    "mm": "mmm",
    "um": "umm uhm erm",
    "uh": "uhh er",
    "oh": "ohh",
    "yeah": "yea yeh yah",
    "yep": "yup",
    "thanks": "thx thanx",
    "please": "pls plz",
    "#": "zero two three four five six seven eight nine",
}
_USUAL_SPELLING = {variant: usual for usual, variants in _VARIANTS.items() for variant in variants.split()}

# Token 0 is "no such word". A word outside the vocabulary is known by its last two letters.
UNKNOWN_TOKENS = 256
FIRST_KNOWN_TOKEN = 1 + UNKNOWN_TOKENS


def bare_forms(spellings: pa.Array) -> pa.Array:
    """Lower case, without the punctuation around, in the usual spelling."""
    forms = pc.replace_substring(pc.utf8_lower(spellings), "’", "'")
    forms = pc.replace_substring_regex(forms, r"^[^\pL\pN#]+|[^\pL\pM\pN#]+$", "")
    forms = pc.if_else(pc.match_substring_regex(forms, r"[0-9#]"), "#", forms)
    variant = pc.index_in(forms, pa.array(list(_USUAL_SPELLING)))
    return pc.coalesce(pa.array(list(_USUAL_SPELLING.values())).take(variant), forms)


def marks_of(spellings: pa.Array) -> np.ndarray:
    """The punctuation that ends each word. A title's full stop is none."""
    marks = np.full(len(spellings), UNMARKED, np.int32)
    for mark, pattern in _MARKS.items():
        marks[matches(spellings, pattern + _CLOSERS)] = mark
    marks[matches(spellings, r"^(Mr|Mrs|Ms|Dr|Prof|vs|e\.g|i\.e)\.$")] = UNMARKED
    return marks


def cases_of(spellings: pa.Array) -> np.ndarray:
    """Whether each word has a capital, and whether it would have one anywhere in a sentence."""
    capital = matches(spellings, r"^[^\pL\pN]*\p{Lu}")
    return (LOWER + capital + (capital & matches(spellings, r"^\PL*(I\b|\p{Lu}\p{Lu})"))).astype(np.int32)


def matches(strings: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(strings, pattern).to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class Vocabulary:
    """The bare forms that a model knows, and the seconds that each token usually takes to say."""

    forms: pa.Array
    durations: np.ndarray

    def __len__(self) -> int:
        return FIRST_KNOWN_TOKEN + len(self.forms)

    @cached_property
    def _by_hash(self) -> tuple[np.ndarray, np.ndarray]:
        hashes = hash_strings(self.forms)
        order = np.argsort(hashes)
        return hashes[order], order + FIRST_KNOWN_TOKEN

    def tokens(self, forms: pa.Array) -> np.ndarray:
        known, tokens = self._by_hash
        hashes = hash_strings(forms)
        at = np.minimum(np.searchsorted(known, hashes), len(known) - 1)
        endings = (hash_strings(pc.utf8_slice_codeunits(forms, -2)) % UNKNOWN_TOKENS).astype(np.int64)
        return np.where(known[at] == hashes, tokens[at], 1 + endings).astype(np.int32)
