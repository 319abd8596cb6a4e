"""Masks strings that are not transcript words: metadata, messages and rejected records."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.patterns import matches
from dialogrank.masking.finding import Progress, find_kinds, prepare
from dialogrank.masking.hiding import hide
from dialogrank.masking.kinds import Kind, Mask, hidden_kinds
from dialogrank.masking.lexicon import InNumber
from dialogrank.masking.speakers import Speakers
from dialogrank.masking.tagger.model import load_model

_CUT = "\uffff"  # Unicode keeps this code point out of text.
_SPACE = r"[\s\x{a0}\x{202f}\"{}|;=]|\\[nrt\"]"
_FIELD_END = r"[,;|\t\"\[\]{}]"
# In JSON, a number under one of these keys is a time or a count.
_TIMING = r"\"(?:start|end|seq|time|offset|duration|sent|last_phone)\w*\"\s*:\s*\"?-?\d{1,13}(?:\.\d+)?\b"
_TIME = r"^(\d{4}-\d\d-\d\dT\d\d:[\d:.+Z-]+|\d{1,6}\.\d{1,3})$"


def mask_text(strings: pa.Array, mask: Mask = True) -> pa.Array:
    """Each string masked by the rules for a speaker's words, with its spacing kept."""
    return mask_strings(strings, hidden_kinds(mask))


def mask_strings(strings: pa.Array, kinds: frozenset[Kind], by_form: bool = False) -> pa.Array:
    """`by_form` leaves the tagger out, for text that is not talk: only long numbers and written addresses go."""
    return _mask(strings, f"(?:{_SPACE})+", kinds, by_form=by_form)


def mask_raw(strings: pa.Array, kinds: frozenset[Kind] | None = None) -> pa.Array:
    """Masks records as they stood in a file, such as lines of CSV or JSON.

    One row of a word table can hold one group of a card number, so a field that is only a number is masked however
    short it is. Decimals, dates and JSON's times stay.
    """
    separator = rf"(?:{_TIMING}|\":|{_SPACE}|{_FIELD_END})+"
    return _mask(strings, separator, hidden_kinds(True) if kinds is None else kinds, in_fields=True)


def _mask(
    strings: pa.Array, separator: str, hidden: frozenset[Kind], in_fields: bool = False, by_form: bool = False
) -> pa.Array:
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

    zeros, (opens, ends) = np.zeros(len(words), np.int32), np.zeros((2, len(words)), bool)
    has_words = np.diff(bounds) > 0
    opens[bounds[:-1][has_words]] = ends[bounds[1:][has_words] - 1] = True
    columns = (ragged.frozen(zeros), *map(ragged.frozen, [np.zeros(len(words)), opens, ends]))
    said, talk = prepare(spellings, columns, Speakers(zeros, [(None, None)], np.zeros(1, np.int64)), load_model()[0])
    progress = Progress.at(bounds)
    if by_form:
        progress.kinds[:], progress.tagged = said.entries["form"][said.spelling], bounds[1:]
    kinds, _ = find_kinds(said, talk, bounds[1:], np.ones(len(distinct), bool), progress)
    if in_fields:
        starts_field = is_separator & matches(pieces, _FIELD_END)
        starts_field[offsets[:-1]] = True
        fields = np.cumsum(starts_field)[is_word]
        is_number = said.entries["in_number"][said.spelling] >= InNumber.SPOKEN
        kinds[np.bincount(fields, ~is_number)[fields] == 0] = Kind.NUMBER
        is_key = np.append(pc.starts_with(pieces, '":').to_numpy(zero_copy_only=False)[1:], False)[is_word]
        kinds[is_key & matches(words, r"^[\pL_]+$")] = Kind.ORDINARY
        kinds[matches(words, _TIME) | (pc.utf8_length(words).to_numpy() == 1) & ~is_number] = Kind.ORDINARY

    kinds *= np.isin(kinds, list(hidden))
    pieces = pc.replace_with_mask(pieces, is_word, hide(spellings, kinds).dictionary_decode())
    return pc.binary_join(ragged.as_lists(offsets, pieces), "").take(pc.index_in(strings, distinct))
