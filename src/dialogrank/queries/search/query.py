"""What a search asks for: words in any of their forms, and phrases that must be there as they stand."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.errors import DialogrankError
from dialogrank.salience.aliases import AliasList, alias_texts
from dialogrank.salience.inflections import stems
from dialogrank.salience.terms import is_content, split_terms, word_keys

MAX_CHARACTERS = 1000
FUNCTION_WORD_WEIGHT = 0.1
_QUOTED = re.compile(r'["“”]([^"“”]*)["“”]')
_PARTS = re.compile(r"\d+(?:\.\d+)*|[^\d\-_./]+")
_GAP = r"[^\pL\pN]"
_LATIN = [chr(code) for code in range(0xDF, 0x180) if chr(code).islower()]


@dataclass(frozen=True)
class Query:
    text: str
    words: list[str]  # Distinct in their stems.
    weights: np.ndarray
    phrases: list[str]  # A regular expression for each.
    aliases: AliasList

    @classmethod
    def parse(cls, typed: str, aliases: AliasList) -> "Query":
        if len(typed) > MAX_CHARACTERS:
            raise DialogrankError(f"a search may have up to {MAX_CHARACTERS:,} characters; for a text, use `similar`")
        text = str(alias_texts([_QUOTED.sub(r" \1 ", typed).strip()], aliases)[0])
        said = parts_of(pa.array(text.split(), pa.string())).flatten().to_pylist()
        words = list(dict(zip(stems(said), said, strict=True)).values())
        phrases = [_phrase_pattern(each, aliases) for each in _QUOTED.findall(typed) if re.search(r"[^\W_]", each)]
        if not words:
            raise DialogrankError(f"there is no word to search for in {typed!r}")
        is_telling = is_content(word_keys(pa.array(words))) | [word[0].isdigit() for word in words]
        return cls(text, words, np.where(is_telling | ~is_telling.any(), 1, FUNCTION_WORD_WEIGHT), phrases, aliases)

    def pattern_of(self, word: str) -> str:
        """A regular expression that finds at least every form and alias of a word."""
        others = (spelling for term, *spellings in self.aliases if word in term.lower() for spelling in spellings)
        start = stems([word])[0]
        while not word.startswith(start):  # The stem of "battery" is "batteri".
            start = start[:-1]
        # To RE2 a letter with an accent is no part of a word, so no boundary comes before one.
        boundary = r"\b" if start.isascii() and start.isalpha() else ""
        first = f"(?:{boundary}{re.escape(start[:1])}" + "".join(f"|{each}" for each in _accented(start[:1])) + ")"
        return "|".join([first + _with_any_accents(start[1:]), *(_in_a_row(spelling) for spelling in others)])

    def uses(self, spellings: pa.DictionaryArray, offsets: np.ndarray) -> np.ndarray:
        """How often each group of words says each of the query's."""
        parts = parts_of(spellings.dictionary)
        number_of = {stem: number for number, stem in enumerate(stems(self.words))}
        numbers = np.array([number_of.get(stem, -1) for stem in stems(parts.flatten().to_pylist())], np.int64)
        hits = ragged.select(pa.array(numbers), ragged.offsets_of(parts), numbers >= 0).take(spellings.indices)
        rows = ragged.owners(ragged.offsets_of(hits)[offsets])
        shape = len(offsets) - 1, len(self.words)
        return np.bincount(rows * shape[1] + hits.flatten().to_numpy(), minlength=shape[0] * shape[1]).reshape(shape)


def parts_of(spellings: pa.Array) -> pa.ListArray:
    """The terms of each spelling. One such as `EIP-8037` or `log-in` is also taken apart, and put together."""
    terms = split_terms(spellings)
    parts = [[term] if term.isalpha() else _apart_and_together(term) for term in unaccented(terms.flatten())]
    lists = pa.array(parts, pa.list_(pa.string()))
    return ragged.as_lists(ragged.offsets_of(lists)[ragged.offsets_of(terms)], lists.flatten())


def unaccented(words: pa.Array) -> list[str]:
    """So that `cafe` finds "café". The words are in lower case, and other scripts keep their marks."""
    bare = pc.replace_substring_regex(pc.utf8_normalize(words, "NFD"), r"([a-z])\p{Mn}+", r"\1")
    return pc.utf8_normalize(bare, "NFC").to_pylist()


@cache
def _accented(letter: str) -> str:
    return "".join(each for each, bare in zip(_LATIN, unaccented(pa.array(_LATIN)), strict=True) if bare == letter)


def _with_any_accents(word: str) -> str:
    letters = zip(word, unaccented(pa.array(list(word), pa.string())), strict=True)
    return "".join(f"[{own}{bare}{_accented(bare)}]" if _accented(bare) else re.escape(own) for own, bare in letters)


def _apart_and_together(term: str) -> list[str]:
    parts = _PARTS.findall(term)
    return [*parts, "".join(parts)] if len(parts) > 1 and all(map(str.isalpha, parts)) else parts


def _phrase_pattern(phrase: str, aliases: AliasList) -> str:
    heard = str(alias_texts([phrase], aliases)[0]).lower()
    wordings = [phrase, heard]
    wordings += [heard.replace(term.lower(), other) for term, *others in aliases for other in others]
    choices = "|".join(map(_in_a_row, dict.fromkeys(wordings)))
    # A script without spaces has no edges to its words.
    is_spaced = not re.search("[\u0e00-\u109f\u1780-\u17ff\u3005-\u9fff]", phrase)
    return f"(?i)(?:^|{_GAP})(?:{choices})(?:$|{_GAP})" if is_spaced else f"(?i){choices}"


def _in_a_row(phrase: str) -> str:
    return f"{_GAP}*".join(map(_with_any_accents, re.findall(r"\d+|[^\s\d!-/:-@\[-`{-~’…]+", phrase)))
