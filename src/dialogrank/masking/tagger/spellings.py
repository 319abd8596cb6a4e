"""What the tagger sees of each distinct spelling: its hash, its shape, and what the vocabulary knows of it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba.extending import register_jitable

from dialogrank.arrays import ragged
from dialogrank.arrays.kernels import kernel
from dialogrank.masking.lexicon import InNumber
from dialogrank.masking.tagger.model import ENDS_CUE, FAMILY_NAME, GIVEN_NAME, GRAMMAR, Vocabulary
from dialogrank.masking.words import wide

TEXT_BYTES = 20
SPELLING = np.dtype(
    [
        ("hash", "<u4"),  # Of its letters and digits, without case or accents.
        ("stem", "<u4"),  # The same without "'s".
        ("label", "<u4"),  # The hash of what stands before a colon in "pin:4821". The rest describes what follows.
        ("word", "<u4"),  # `hash` for a common word, and else what sort of word it is.
        ("cluster", "<u4"),
        ("pattern", "<u4"),  # Its runs of letters, digits and punctuation.
        ("usage", "<u4"),  # Usage, listing and case.
        ("prefix", "<u4"),
        ("suffix", "<u4"),
        ("mark", "u1"),  # The punctuation after it.
        ("digits", "u1"),
        ("size", "u1"),  # Its letters and digits, the first of which are in `text`.
        ("is_plain", "?"),  # An everyday word, which is personal only where something suggests so.
        ("is_common", "?"),  # Or at least a known one: to find it twice does not show that it was repeated.
        ("is_filler", "?"),
        ("is_piece", "?"),  # A letter or a number, as in something spelled out.
        ("ends_cue", "?"),
        ("is_watched", "?"),  # An alert may be waiting for it. The caller sets this.
        ("text", "u1", TEXT_BYTES),
    ],
    align=True,
)
NO_MARK, COMMA, STOP, QUESTION_MARK, COLON, OTHER_MARK = range(6)

_MARKS = np.full(256, OTHER_MARK, np.uint8)
_MARKS[list(b",;.!?:")] = COMMA, COMMA, STOP, STOP, QUESTION_MARK, COLON
_IS_DIGIT = np.isin(np.arange(256), list(b"0123456789"))
_IS_LETTER = np.array([byte > 127 or chr(byte).isalpha() for byte in range(256)])
_IS_SIGN = np.isin(np.arange(256), list(b"$#@+%("))
_APOSTROPHE, _COLON, _S, _ZERO = b"':s0"


@register_jitable
def mix(state: int, value: int) -> int:
    """A 32-bit hash of two numbers."""
    return ((wide(state) * 0x2545F491 + wide(value) + 1) * -0x61C8864680B583EB >> 29) & 0xFFFFFFFF


FILLERS: tuple[str, ...] = ("uh", "um", "uhm", "er", "erm", "ah", "hm", "hmm", "mm", "mhm", "mmhmm", "uhhuh")
FILLERS += ("uhh", "uhhh", "umm", "ummm", "ahh", "hmmm", "mmm", "eh", "euh", "ahm")


def _hash_text(text: str) -> int:
    state = 0
    for byte in text.encode():
        state = ((state * 0x2545F491 + byte + 1) * -0x61C8864680B583EB >> 29) & 0xFFFFFFFF
    return state


_FILLERS = np.array([_hash_text(word) for word in FILLERS])
IS, MY, THIS = map(_hash_text, ("is", "my", "this"))


def describe(spellings: pa.Array, entries: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """A `SPELLING` for each. `entries` are the lexicon's."""
    if not pc.all(is_ascii := pc.string_is_ascii(spellings), min_count=0).as_py():
        others = pc.utf8_normalize(spellings.filter(pc.invert(is_ascii)), "NFKD")
        for pattern, plain in _FOLDS:
            others = pc.replace_substring_regex(others, pattern, plain)
        spellings = pc.replace_with_mask(spellings, pc.invert(is_ascii), others)
    described = np.zeros(len(spellings), SPELLING)
    bounds, text = ragged.utf8_of(pc.utf8_lower(spellings))
    is_lower, is_upper = (
        test(spellings).to_numpy(zero_copy_only=False) for test in (pc.utf8_is_lower, pc.utf8_is_upper)
    )
    _describe(ragged.frozen(text), bounds, np.where(is_lower, 0, 1 + is_upper), entries, vocabulary, described)
    return described


_FOLDS = [
    (r"[\x{300}-\x{36f}]", ""),
    ("’", "'"),
    (r"[^\P{Sc}$]", "$"),
    (r"[^\P{Nd}0-9]", "7"),
    (r"[^\x00-\x7f\pL\pN\pM]", '"'),
]


@kernel
def _describe(
    text: np.ndarray,
    bounds: np.ndarray,
    cases: np.ndarray,
    entries: np.ndarray,
    vocabulary: Vocabulary,
    described: np.ndarray,
) -> None:
    hashes, clusters, usages, listings = vocabulary[:4]
    for row in range(len(described)):
        out, entry = described[row], entries[row]
        start, stop = bounds[row], bounds[row + 1]
        shape = 0
        while start < stop and not (_IS_LETTER[text[start]] or _IS_DIGIT[text[start]]):
            shape = mix(shape, text[start]) if _IS_SIGN[text[start]] else shape
            start += 1
        while stop > start and not (_IS_LETTER[text[stop - 1]] or _IS_DIGIT[text[stop - 1]]):
            stop -= 1
            out.mark = _MARKS[text[stop]] if out.mark in (NO_MARK, OTHER_MARK) else out.mark
        is_possessive = stop - start > 2 and text[stop - 2] == _APOSTROPHE and text[stop - 1] == _S

        state = stem = letters = digits = runs = previous = 0
        for at in range(start, stop - 2 * is_possessive):
            byte = text[at]
            symbol = 1 if _IS_LETTER[byte] else 2 if _IS_DIGIT[byte] else wide(byte)
            if (
                byte == _COLON
                and runs == 1
                and letters > 1
                and _MARKS[text[at + 1]] == OTHER_MARK
                and text[at + 1] != 47
            ):
                out.label, start = state, at + 1
                state = letters = runs = previous = shape = 0
                continue
            if symbol != previous and runs < 6:
                shape, runs = mix(shape, symbol), runs + 1
            previous = symbol
            if symbol <= 2 or byte == _APOSTROPHE:
                state = mix(state, byte)
            if symbol <= 2:
                if letters + digits < TEXT_BYTES:
                    out.text[letters + digits] = byte
                letters, digits = letters + (symbol == 1), digits + (symbol == 2)
        stem, size = state, letters + digits
        out.stem, out.hash = stem, mix(stem, _S) if is_possessive else stem

        known = wide(np.searchsorted(hashes, stem))
        known = known if known < len(hashes) and hashes[known] == stem and not digits else 0
        usage, listing = usages[known], listings[known]
        is_spoken = not digits and entry.digits > 0 and entry.in_number != InNumber.FILLER
        if is_spoken:  # Its digits stand for it, so that "four eight" repeats "48".
            digits = size = min(entry.digits, TEXT_BYTES)
            for at in range(size):
                out.text[size - 1 - at] = _ZERO + entry.value // 10 ** min(at, 18) % 10
        out.digits, out.size = min(digits, 255), min(size, 255)
        is_year = digits == size == 4 and 1900 <= entry.value < 2100
        is_round = digits == size > 2 and entry.value % 100 == 0
        length = size if size < 3 or (digits and size < 13) else min(size, 18) // 3 * 3
        out.pattern = mix(shape, is_spoken + 2 * is_possessive + 4 * entry.in_email + 64 * is_year + 128 * is_round)
        out.usage = mix(usage + 16 * (listing & (GIVEN_NAME | FAMILY_NAME)), 0 if digits == size else cases[row])
        out.cluster = clusters[known]
        out.word = out.hash
        if (usage < 8 and not listing & (ENDS_CUE | GRAMMAR)) or (is_spoken and (entry.foreign or entry.value > 1)):
            out.word = mix(length, (digits > 0) + (digits == size) + 4 * is_spoken)
        if is_spoken and entry.foreign:
            out.usage = out.cluster = 0
        elif letters:
            out.prefix = mix(out.text[0], out.text[1])
            out.suffix = mix(mix(text[stop - 1], text[max(stop - 2, start)]), text[max(stop - 3, start)])
        out.is_piece = size == 1 or digits == size > 0
        out.is_common = usage >= 4 or listing & GRAMMAR > 0
        out.is_filler = (out.hash == _FILLERS).any()
        out.ends_cue = listing & ENDS_CUE > 0 or is_possessive
        is_everyday = usage >= (8 if cases[row] else 4) and not listing & (GIVEN_NAME | FAMILY_NAME) and size > 1
        out.is_plain = (is_everyday or listing & GRAMMAR > 0) and not (digits or entry.in_email or out.label)
