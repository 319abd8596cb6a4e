"""Finds the terms of a watch list, in any inflection. One may be several words long, and may be for one role only."""

import re
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.hashing import hash_strings, mix_hashes
from dialogrank.errors import DialogrankError
from dialogrank.salience.carried import join, list_of, pack
from dialogrank.salience.inflections import roots
from dialogrank.salience.keys import KeyTable
from dialogrank.salience.speech import RECENT_WORDS, Speech
from dialogrank.salience.terms import is_phrase, word_keys
from dialogrank.salience.tokens import Tokens, tokenize_texts

HEARD = list_of(key=pa.uint64(), clock=pa.float64())
_FOR_ROLE = re.compile(r"([^\W\d][^:]*):(.*\w.*)")


class WatchList:
    def __init__(self, listed: tuple[str, ...]) -> None:
        parsed = [match.groups() if (match := _FOR_ROLE.fullmatch(entry)) else ("", entry) for entry in listed]
        self.terms = pa.array([term.strip() for _, term in parsed], pa.string())
        self.keys = hash_strings(pc.utf8_lower(self.terms))
        tokens = tokenize_texts(self.terms)
        groups = defaultdict(list)
        for number, size in enumerate(np.diff(tokens.offsets).tolist()):
            if not 0 < size <= RECENT_WORDS:
                raise DialogrankError(f"cannot watch {listed[number]!r}: a term has 1 to {RECENT_WORDS} whole words")
            groups[parsed[number][0].strip().lower(), size].append(number)
        keys = _root_keys(tokens)
        self._last_words = KeyTable(np.unique(keys[tokens.offsets[1:] - 1]))
        self._groups = [
            (role, size, np.array(rows), KeyTable(_run_keys(keys, tokens.offsets[1:][rows] - 1, size)))
            for (role, size), rows in groups.items()
        ]

    def advance(
        self, speech: Speech, heard: pa.ListArray, now: np.ndarray, window: float
    ) -> tuple[np.ndarray, np.ndarray, pa.ListArray]:
        """The entries of the stream that raise an alert, the watched term of each, and the next state.

        A term alerts again only after a whole window without it.
        """
        entries, terms = self._find(speech)
        joined = join(heard, np.searchsorted(entries, speech.stream.offsets))
        rows = ragged.owners(joined.offsets)
        keys, clock = joined.column("key", self.keys[terms]), joined.column("clock", speech.stream.clock[entries])
        order = np.lexsort((keys, rows))
        earlier, later = order[:-1], order[1:]
        is_echo = np.zeros(len(keys), bool)
        is_same = (rows[earlier] == rows[later]) & (keys[earlier] == keys[later])
        is_echo[later] = is_same & (clock[earlier] > clock[later] - window)
        is_kept = clock > now[rows] - window
        is_kept[earlier[is_same]] = False
        offsets = ragged.offsets_from(is_kept)[joined.offsets]
        alerts = ~is_echo[joined.new]
        return entries[alerts], terms[alerts], pack(HEARD, offsets, key=keys[is_kept], clock=clock[is_kept])

    def _find(self, speech: Speech) -> tuple[np.ndarray, np.ndarray]:
        tokens, keys = speech.tokens, _root_keys(speech.tokens)
        ends = np.flatnonzero((self._last_words.find(keys[speech.entries]) >= 0) & ~is_phrase(speech.stream.keys))
        if not len(ends):
            return ends, ends
        # A speaker's words are read on their own, so that another's "mm-hmm" does not break a phrase.
        voices = ragged.owners(tokens.offsets) << 32 | speech.channels[tokens.words]
        order = np.argsort(voices, kind="stable")
        keys, voices, words = keys[order], voices[order], tokens.words[order]
        last = np.argsort(order)[speech.entries[ends]]
        who = [pc.utf8_lower(speech.chunk.words.field(name).take(speech.words[ends])) for name in ("role", "speaker")]
        found = []
        for role, size, rows, table in self._groups:
            first = np.maximum(last - size + 1, 0)
            fits = (last >= size - 1) & (voices[first] == voices[last]) & (words[last] - words[first] <= RECENT_WORDS)
            if role:
                is_theirs = pc.or_kleene(*(pc.equal(names, role) for names in who)).fill_null(False)
                fits &= is_theirs.to_numpy(zero_copy_only=False)
            matches = table.find(_run_keys(keys, last[fits], size))
            found.append(np.stack([ends[fits][matches >= 0], rows[matches[matches >= 0]]]))
        entries, terms = np.concatenate(found, axis=1)
        order = np.argsort(entries, kind="stable")
        return entries[order], terms[order]


def _root_keys(tokens: Tokens) -> np.ndarray:
    return word_keys(pa.array(roots(tokens.lexicon.to_pylist()), pa.string()))[tokens.forms]


def _run_keys(keys: np.ndarray, ends: np.ndarray, size: int) -> np.ndarray:
    return mix_hashes(keys[ends], *(keys[ends - back] + np.uint64(back) for back in range(1, size)))
