"""Replaces personal words, one word for one."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays.patterns import matches
from dialogrank.masking.forms import EMAIL, UNSPACED, hidden_kind, unspaced_numbers
from dialogrank.masking.kinds import Kind
from dialogrank.masking.number_words import spoken_digits

_PLACEHOLDERS = ["[name]" if kind == Kind.PERSON else f"[{kind.name.lower()}]" for kind in Kind]
_WORD = re.compile(r"""([\s"'“‘«(\[{<¿¡]*)(.*?)((?:['’]s)?[\s.,;:!?…"'”’»)\]}>。，、？！–—-]*)""", re.DOTALL)
_NUMERIC = [Kind.PHONE, Kind.CARD, Kind.NUMBER, Kind.ACCOUNT, Kind.BIRTH, Kind.ADDRESS, Kind.SECRET]
_LONGEST_WORD = 200  # Beyond it, the punctuation around a word is not looked for.


def hide(words: pa.DictionaryArray, kinds: np.ndarray) -> pa.DictionaryArray:
    """The words, with those whose kind is not ORDINARY replaced. Punctuation around a word stays."""
    rows = np.flatnonzero(kinds)
    if not len(rows):
        return words
    codes, known = words.indices.to_numpy(zero_copy_only=False, writable=True), words.dictionary
    pairs, pair_of = np.unique(codes[rows].astype(np.int64) * len(Kind) + kinds[rows], return_inverse=True)
    added = _replacements(known.take(pairs // len(Kind)), pairs % len(Kind))
    merged = pa.concat_arrays([known, added]).dictionary_encode()
    codes[rows] = len(known) + pair_of
    codes = merged.indices.to_numpy()[codes]
    is_said = np.bincount(codes, minlength=len(merged.dictionary)) > 0  # The rest are what was hidden.
    said = merged.dictionary.filter(is_said)
    return pa.DictionaryArray.from_arrays((np.cumsum(is_said, dtype=np.int32) - 1)[codes], said, safe=False)


def _replacements(words: pa.Array, kinds: np.ndarray) -> pa.Array:
    """Numerals are the most varied, so they are replaced all at once."""
    others = ~(matches(words, r"^[-0-9().,/+?!]+$") & np.isin(kinds, _NUMERIC))
    replaced = [_replace(*pair) for pair in zip(words.filter(others).to_pylist(), kinds[others].tolist(), strict=True)]
    numerals = pc.replace_substring_regex(words, "[0-9]", "#")
    return pc.replace_with_mask(numerals, pa.array(others), pa.array(replaced, pa.string()))


def _replace(word: str, kind: int) -> str:
    if hidden_kind(word):
        return word
    if not word.isascii() and re.search(f"[{UNSPACED}]", word) and (pieces := _hide_pieces(word)) != word:
        return pieces
    before, core, after = ("", word, "")
    if len(word) <= _LONGEST_WORD and (parts := _WORD.fullmatch(word)):
        before, core, after = parts.groups()
    if kind in _NUMERIC:
        if spoken_digits(core.lower()):
            return before + re.sub(r"[^-,]+", "#", core) + after
        # Letters beside a card or phone number are a label, as in "tel:". Those of an account are part of it.
        if re.search(r"\d", core) and (kind in _NUMERIC[:3] or not re.search(r"[^\W\d]", core)):
            return re.sub(r"\d", "#", word)
    return before + ("#" if kind == Kind.NUMBER else _PLACEHOLDERS[kind]) + after


def _hide_pieces(text: str) -> str:
    """Only the addresses and numbers of a text without spaces."""
    text = EMAIL.sub("[email]", text)
    pieces, done = [], 0
    for start, stop in unspaced_numbers(text):
        pieces += [text[done:start], re.sub(r"[^\Wのー]", "#", text[start:stop])]
        done = stop
    return "".join(pieces) + text[done:]
