"""From a word as written to what a model knows of it: a token, its punctuation, its case and its usual length."""

import string
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays.hashing import hash_strings

# Mark 0 and case 0 stand for "no such word".
UNMARKED, COMMA, CUT_OFF, PERIOD, QUESTION_MARK, EXCLAMATION_MARK = range(1, 7)
PLAIN, CAPITALISED = 1, 2

_CLOSERS = "\"'”’»)] "
_MARKS = {COMMA: ",;:，", CUT_OFF: "-–—…", PERIOD: ".。", QUESTION_MARK: "?？", EXCLAMATION_MARK: "!！"}
_TITLES = ["Mr.", "Mrs.", "Ms.", "Dr.", "Prof.", "vs.", "e.g.", "i.e."]
_AROUND = string.punctuation.replace("#", "") + "".join(_MARKS.values()) + _CLOSERS + "¿¡“‘«"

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

# Token 0 is "no such word". A word outside the vocabulary is known by its last two letters.
UNKNOWN_TOKENS = 256
FIRST_KNOWN_TOKEN = 1 + UNKNOWN_TOKENS


def bare_forms(spellings: pa.Array) -> pa.Array:
    """Lower case, without the punctuation around, in the usual spelling."""
    forms = pc.replace_substring(pc.utf8_lower(pc.utf8_trim(spellings, _AROUND)), "’", "'")
    forms = pc.if_else(pc.match_substring_regex(forms, "[0-9#]"), "#", forms)
    variants, usual = _variants()
    return pc.coalesce(usual.take(pc.index_in(forms, variants)), forms)


@cache
def _variants() -> tuple[pa.Array, pa.Array]:
    pairs = [(variant, usual) for usual, variants in _VARIANTS.items() for variant in variants.split()]
    return pa.array(variant for variant, _ in pairs), pa.array(usual for _, usual in pairs)


def marks_of(spellings: pa.Array) -> np.ndarray:
    """The punctuation that ends each word. A title's full stop is none."""
    endings = pc.utf8_slice_codeunits(pc.utf8_rtrim(spellings, _CLOSERS), -2).dictionary_encode()
    marks = np.array([_mark(ending) for ending in endings.dictionary.to_pylist()], np.int8)[endings.indices.to_numpy()]
    marks[pc.is_in(spellings, pa.array(_TITLES)).to_numpy(zero_copy_only=False)] = UNMARKED
    return marks


@lru_cache(4096)
def _mark(ending: str) -> int:
    ending = {"..": "…", "?!": "?", "?.": "?"}.get(ending, ending)
    return next((mark for mark, signs in _MARKS.items() if ending and ending[-1] in signs), UNMARKED)


def cases_of(spellings: pa.Array) -> np.ndarray:
    """Whether each word is capitalised. "I'm" and "OK" are not, so text all in capitals reads as lower case does."""
    heads = pc.utf8_slice_codeunits(pc.utf8_ltrim(spellings, _AROUND), 0, 2)
    capitalised = pc.and_not(pc.utf8_is_title(heads), pc.utf8_is_upper(heads))
    return np.where(capitalised.to_numpy(zero_copy_only=False), CAPITALISED, PLAIN).astype(np.int8)


@dataclass(frozen=True)
class Lexicon:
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
