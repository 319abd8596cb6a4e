"""Masks strings that are not transcript words: metadata, messages, rejected records and names."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.patterns import matches
from dialogrank.masking.lexicon import InNumber, look_up
from dialogrank.masking.numbers import DIGITS
from dialogrank.masking.stage import MEMORY, hide, mark

_CUT = "\uffff"  # Unicode keeps this code point out of text.
_SPACE = r"[\s\x{a0}\x{202f}\"{}|;=]|\\[nrt\"]"
_FIELD_END = r"[,;|\t\"\[\]{}]"
# In JSON, a number under one of these keys is a time or a count.
_TIMING = r"\"(?:start|end|seq|time|offset|duration|sent|last_phone)\w*\"\s*:\s*\"?-?\d{1,13}(?:\.\d+)?\b"


def mask_text(strings: pa.Array) -> pa.Array:
    """Each string masked by the rules for a speaker's words, with its spacing kept."""
    if pc.all(pc.utf8_is_alpha(strings), min_count=0).as_py():  # As most names are. One plain word hides nothing.
        return strings
    return _mask(strings, f"(?:{_SPACE})+", in_fields=False)


def mask_raw(strings: pa.Array) -> pa.Array:
    """Masks records as they stood in a file, such as lines of CSV or JSON.

    One row of a word table can hold one group of a card number, so a field that is only a number is masked however
    short it is. Decimals, dates and JSON's times stay.
    """
    return _mask(strings, rf"(?:{_TIMING}|\":|{_SPACE}|{_FIELD_END})+", in_fields=True)


def _mask(strings: pa.Array, separator: str, in_fields: bool) -> pa.Array:
    distinct = pc.unique(strings).drop_null().cast(pa.string())
    if not len(distinct):
        return strings
    cut = pc.replace_substring_regex(pc.replace_substring(distinct, _CUT, ""), separator, f"{_CUT}\\0{_CUT}")
    lists = pc.split_pattern(cut, _CUT)
    pieces, offsets = lists.flatten(), ragged.offsets_of(lists)
    # Words and separators alternate, and every string begins and ends with a word, which may be empty.
    is_separator = (np.arange(len(pieces)) - np.repeat(offsets[:-1], np.diff(offsets))) % 2 == 1
    is_word = ~is_separator & matches(pieces, r"[\pL\pN]")
    words = pieces.filter(is_word)
    spellings = words.dictionary_encode()
    bounds = ragged.offsets_from(is_word)[offsets]

    marks = np.zeros(len(words), np.int8)
    columns = tuple(ragged.frozen(np.zeros(len(words), kind)) for kind in (np.int32, float, bool))
    closed = np.ones(len(distinct), bool)
    mark(spellings, columns, bounds[:-1], bounds[1:], closed, np.zeros(len(distinct), MEMORY), marks)
    if in_fields:
        starts_field = is_separator & matches(pieces, _FIELD_END)
        starts_field[offsets[:-1]] = True
        fields = np.cumsum(starts_field)[is_word]
        is_number = look_up(spellings.dictionary)["in_number"][spellings.indices.to_numpy()] >= InNumber.SPOKEN
        marks[np.bincount(fields, ~is_number)[fields] == 0] = DIGITS

    pieces = pc.replace_with_mask(pieces, is_word, hide(spellings, marks).dictionary_decode())
    return pc.binary_join(ragged.as_lists(offsets, pieces), "").take(pc.index_in(strings, distinct))
