"""From words as written to terms, and the keys under which a term's singular and plural are one.

A key is a 64-bit hash whose two low bits say whether the term may be a tag, and whether it is a phrase.
Nothing here needs numba, whose start-up would take most of a query's time.
"""

import hashlib
import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged

CONTENT, PHRASE = np.uint64(1), np.uint64(2)

_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_OUTER_PUNCTUATION = '.,?!;:"()'
_UNSPACED = r"[\x{0e00}-\x{109f}\x{1780}-\x{17ff}\x{3005}-\x{30ff}\x{3400}-\x{9fff}\x{20000}-\x{323af}]"
_GRAMMATICAL_HAN = "的了是我你您他她它们們在吗嗎呢吧啊嗯哦呀和也都很这這那"
# A masked number or address, a word that breaks off, or a transcriber's note such as [laughter].
_NO_TERM = re.compile(r"\[email\]|(?<!^[cf])#(?![^\W\d]{2})|\w#\w|##|\w-[.,?!]*$|^\W*[\[<].*[\]>]")
_CLITICS = re.compile(r"^(?:[cdjlmnst]|qu|dell|all|un)'(?=[aeiouyhàâéèêîôû]\w)|'s$")
_RUNS = re.compile(r"a[am]*(?:j+a[am]*)*|h+|k+|(?:tm*)+")  # Over the letters of `_character_class`.


def split_terms(spellings: pa.Array) -> pa.ListArray:
    """The terms in each spelling, lower-cased and without punctuation: nearly always one, none for a masked word."""
    ascii_only = pc.all(pc.string_is_ascii(spellings), min_count=0).as_py()
    lowered = pc.ascii_lower(spellings) if ascii_only else pc.utf8_lower(pc.utf8_normalize(spellings, "NFKC"))
    trimmed = pc.ascii_trim(lowered, _OUTER_PUNCTUATION)
    is_plain = pc.utf8_is_alnum(trimmed)
    if not ascii_only:
        is_plain = pc.and_not(is_plain, pc.match_substring_regex(trimmed, _UNSPACED))
    others = np.flatnonzero(~is_plain.to_numpy(zero_copy_only=False))
    split = pa.array([_split(spelling) for spelling in lowered.take(others).to_pylist()], pa.list_(pa.string()))
    bounds = ragged.offsets_of(split) + len(trimmed)
    starts = np.arange(len(trimmed))
    stops = starts + 1
    starts[others], stops[others] = bounds[:-1], bounds[1:]
    return ragged.slices(pa.concat_arrays([trimmed, split.flatten()]), starts, stops)


def term_keys(terms: pa.Array) -> np.ndarray:
    """The key of each term, be it a word or a phrase of two."""
    halves = pc.split_pattern(terms, " ", max_splits=1)
    offsets, keys = ragged.offsets_of(halves), word_keys(halves.flatten())
    first, last = keys[offsets[:-1]], keys[offsets[1:] - 1]
    return np.where(np.diff(offsets) == 2, phrase_keys(first, last), first)


def word_keys(words: pa.Array) -> np.ndarray:
    keys, function_keys = _stem_keys(words), _function_keys()
    nearest = function_keys[np.searchsorted(function_keys[:-1], keys)]
    return np.where(nearest == keys, keys & ~CONTENT, keys)


def phrase_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    mixed = (first ^ (first >> np.uint64(31))) * _ODD_MULTIPLIER + second
    return mixed | CONTENT | PHRASE


def matcher(terms: pa.Array) -> Callable[[pa.Array], np.ndarray]:
    """A test for being a form of one of `terms`. It hashes only what starts as one of them does."""

    def openings(words: pa.Array) -> np.ndarray:
        bounds, text = _without_joiners(words)
        text = np.append(text, [0, 0])
        return text[bounds[:-1]] << 8 | text[bounds[:-1] + 1] * (np.diff(bounds) > 1)

    def matches(said: pa.Array) -> np.ndarray:
        found = np.isin(openings(said), starts, kind="table")
        found[found] = np.isin(term_keys(said.filter(found)), keys)
        return found

    keys, starts = term_keys(terms), openings(terms)
    return matches


def is_content(keys: np.ndarray) -> np.ndarray:
    """False for function words, fillers, numbers and single letters."""
    return (keys & CONTENT) != 0


def is_phrase(keys: np.ndarray) -> np.ndarray:
    return (keys & PHRASE) != 0


@lru_cache(1 << 14)
def _split(spelling: str) -> tuple[str, ...]:
    if " " in spelling:  # A word keeps the punctuation that stood alone after it: "order #".
        return tuple(term for piece in spelling.split(" ") for term in _split(piece))
    if _NO_TERM.search(spelling):
        return ()
    spelling = spelling.replace("’", "'")
    if (language := spelling.strip(_OUTER_PUNCTUATION)) in ("c#", "f#", "c++"):
        return (language,)
    terms = []
    for run in _RUNS.finditer("".join(map(_character_class, spelling))):
        text, script = spelling[run.start() : run.end()], run[0][0]
        if script in "ak":
            terms.append(_CLITICS.sub("", text))
            continue
        # Without spaces to go by, overlapping runs of characters stand in for words.
        size = 2 if script == "h" else 4
        edges = [at for at, kind in enumerate(run[0]) if kind != "m"] + [len(text)]
        terms += [text[start:stop] for start, stop in zip(edges, edges[size:], strict=False)] or [text]
    return tuple(terms)


@cache
def _character_class(character: str) -> str:
    """Alphanumeric, mark, joiner, Han, katakana, Thai and its neighbours, or a space for anything else."""
    category, code = unicodedata.category(character)[0], ord(character)
    if character in "-_.'&\u200c\u200d":
        return "j"
    if category not in "LMN" or character in _GRAMMATICAL_HAN or 0x3040 <= code < 0x30A0:  # Hiragana is grammar.
        return " "
    if category == "M":
        return "m"
    if 0x30A0 <= code < 0x3100:
        return "k"
    if 0x3400 <= code < 0xA000 or 0x20000 <= code < 0x323B0 or character == "々":
        return "h"
    return "t" if 0xE00 <= code < 0xF00 or 0x1000 <= code < 0x10A0 or 0x1780 <= code < 0x1800 else "a"


@cache
def _function_keys() -> np.ndarray:
    lines = (files(__package__) / "data/function-words.txt").read_text("utf-8").splitlines()
    words = [word for line in lines if not line.startswith("#") for word in line.split()]
    tens, units = words[words.index("twenty") :][:8], ["one", *words[words.index("two") :][:8]]
    words += [f"{ten}-{unit}" for ten in tens for unit in units]
    return np.sort(_stem_keys(pa.array([_CLITICS.sub("", word) for word in words])))


def _stem_keys(words: pa.Array) -> np.ndarray:
    """Hashes each word without its plural ending, hyphens and underscores. A stem is never shown, so may be odd."""
    if not len(words):
        return np.empty(0, np.uint64)
    bounds, text = _without_joiners(words)
    text = np.append(text, np.zeros(4, np.uint8))  # These are also what lies before the first word.
    starts, stops = bounds[:-1], bounds[1:].copy()

    def ends(*letters: bytes, shortest: int = 4) -> np.ndarray:
        """Whether the last bytes are each among the given letters."""
        found = stops - starts >= shortest
        for back, allowed in enumerate(reversed(letters), 1):
            found &= _byte_set(allowed)[text[stops - back]]
        return found

    is_news = ends(b"n", b"e", b"w", b"s") & (stops - starts == 4)
    stops -= ends(b"s") & ~ends(b"s", b"s") & ~is_news
    # statuses and status; then buses, boxes, batches, policies and heroes
    stops -= np.where(ends(b"u", b"s", b"e", shortest=6), 2, ends(b"sxhio", b"e"))
    text[stops[ends(b"y", shortest=3)] - 1] = ord("i")

    positions = np.arange(bounds[-1]) - np.repeat(starts, np.diff(bounds))
    sums = np.zeros(bounds[-1] + 1, np.uint64)
    np.cumsum(_byte_hashes()[(positions & 63) << 8 | text[:-4]], out=sums[1:])
    hashes = sums[stops] - sums[starts]
    has_letter = (hashes & np.uint64(0xFF)) != 0
    return hashes & ~np.uint64(0xFF) | (has_letter & (stops - starts > 1))


def _without_joiners(words: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The words' offsets and bytes."""
    bounds, text = ragged.utf8_of(words)
    joiners = np.flatnonzero((text == ord("-")) | (text == ord("_")))
    return bounds - np.searchsorted(joiners, bounds), np.delete(text, joiners)


@cache
def _byte_set(members: bytes) -> np.ndarray:
    return np.isin(np.arange(256), list(members))


@cache
def _byte_hashes() -> np.ndarray:
    """A fixed random number for each byte at each position. Summed, their low 8 bits count a word's letters."""
    numbers = np.frombuffer(hashlib.shake_128(b"dialogrank terms").digest(8 * 64 * 256), "<u8")
    return numbers & ~np.uint64(0xFF) | (np.arange(len(numbers)) % 256 >= ord("a"))
