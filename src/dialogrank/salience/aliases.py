"""Joins the spellings that a recogniser gives one term, before words become terms. Transcripts stay as they were."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.data.chunk import Chunk
from dialogrank.encoder.pieces import split_texts
from dialogrank.errors import DialogrankError
from dialogrank.formats.settings_file import read_settings_file

AliasList = tuple[tuple[str, ...], ...]  # Each term, and then its other spellings.
MAX_WORDS = 8
_PUNCTUATION = '.,?!;:"“”()…'


def read_aliases(path: str | os.PathLike[str]) -> AliasList:
    """Each line has a term and then its other spellings, as in `kubernetes: k8s, cooper netties`."""
    groups, owners = [], dict[tuple[str, ...], str]()
    for number, line in enumerate(read_settings_file(path).split("\n"), 1):
        spellings = [each for cell in re.split(r"[:=,;\t]", line) if (each := " ".join(cell.strip(' "').split()))]
        if not spellings or spellings[0].startswith("#") or line.lower().startswith("sep="):
            continue
        if len(spellings) < 2:
            raise DialogrankError(f"{path}, line {number}: write a term and its spellings, as in `acme: ack me, akmi`")
        for spelling in spellings:
            if not 0 < len(words := _words(spelling)) <= MAX_WORDS:
                raise DialogrankError(f"{path}, line {number}: {spelling!r} must have 1 to {MAX_WORDS} words")
            if owners.setdefault(words, spellings[0].lower()) != spellings[0].lower():
                raise DialogrankError(f"{path}, line {number}: {spelling!r} is already a spelling of {owners[words]!r}")
        groups.append(tuple(spellings))
    return tuple(groups)


def alias_chunk(chunk: Chunk, aliases: AliasList) -> tuple[Chunk, pa.ListArray | None]:
    """The chunk with each alias replaced by its term, less the last words of open parts that may be starting one.

    Those words are given too, to go before the next chunk. The further words of an alias become empty.
    """
    if not aliases:
        return chunk, None
    opens = np.append(chunk.column("opens_turn") | (np.diff(chunk.column("channel"), prepend=-1) != 0), True)
    opens[chunk.offsets] = True
    may_go_on = np.zeros(len(opens), bool)  # At the end of a part.
    ends = chunk.offsets[1:][~chunk.closed & (np.diff(chunk.offsets) > 0)]
    may_go_on[ends] = ~chunk.column("ends_turn")[ends - 1]
    words, is_held = _replace(chunk.spellings, opens, may_go_on, aliases)
    heard = ragged.select(chunk.with_field("word", words).words, chunk.offsets, ~is_held)
    return chunk.with_words(heard), ragged.select(chunk.words, chunk.offsets, is_held)


def alias_texts(texts: pa.Array | Sequence[str], aliases: AliasList) -> pa.Array | Sequence[str]:
    if not aliases:
        return texts
    spellings, offsets = split_texts(texts)
    words = alias_words(spellings, offsets, aliases).dictionary_decode()
    return pc.binary_join(ragged.select(words, offsets, pc.binary_length(words).to_numpy() > 0), " ")


def alias_words(spellings: pa.DictionaryArray, offsets: np.ndarray, aliases: AliasList) -> pa.DictionaryArray:
    """Word for word the same groups of words. All but the last word of an alias become empty."""
    opens = np.zeros(len(spellings) + 1, bool)
    opens[offsets] = True
    return _replace(spellings, opens, np.zeros_like(opens), aliases)[0].dictionary_encode()


def alias_watched(term: str, aliases: AliasList) -> str:
    """An entry of a watch list, `TERM` or `ROLE:TERM`, as it will be heard."""
    role, colon, words = term.rpartition(":")
    return role + colon + str(alias_texts([words], aliases)[0])


def _replace(
    spellings: pa.DictionaryArray, opens: np.ndarray, may_go_on: np.ndarray, aliases: AliasList
) -> tuple[pa.Array, np.ndarray]:
    """The longest alias wins. None crosses a word that `opens` a turn."""
    terms, prefixes = _tables(aliases)
    forms = [_form(spelling) for spelling in spellings.dictionary.to_pylist()]
    codes, is_held = spellings.indices.to_numpy(), np.zeros(len(spellings), bool)
    changed, done = dict[int, str](), 0
    for start in np.flatnonzero(np.array([(form,) in prefixes for form in forms], bool)[codes]).tolist():
        if start < done:
            continue
        said, stop, found = (forms[codes[start]],), start + 1, None
        while said in prefixes:
            found = (stop, terms[said]) if said in terms else found
            if opens[stop]:
                if may_go_on[stop] and prefixes[said]:
                    is_held[start:stop], done, found = True, stop, None
                break
            said, stop = (*said, forms[codes[stop]]), stop + 1  # type: ignore[assignment]
        if found:
            done, last = found[0], spellings[found[0] - 1].as_py()
            changed |= dict.fromkeys(range(start, done), "")
            changed[done - 1] = found[1] + last[len(last.rstrip(_PUNCTUATION)) :]
    is_changed = np.zeros(len(spellings), bool)
    is_changed[list(changed)] = True
    words = pa.array(changed.values(), pa.string())
    return pc.replace_with_mask(spellings.dictionary_decode(), pa.array(is_changed), words), is_held


@lru_cache(4)
def _tables(aliases: AliasList) -> tuple[dict[tuple[str, ...], str], dict[tuple[str, ...], bool]]:
    """The term of each alias; and for each start of one, whether a longer alias starts so."""
    terms = {_words(spelling): group[0] for group in aliases for spelling in group[1:]}
    starts = {words[:size]: True for words in terms for size in range(1, len(words))}
    return terms, dict.fromkeys(terms, False) | starts


def _words(spelling: str) -> tuple[str, ...]:
    return tuple(filter(None, map(_form, spelling.split())))


def _form(word: str) -> str:
    return word.lower().replace("’", "'").strip(_PUNCTUATION + " ").removesuffix("'s")
