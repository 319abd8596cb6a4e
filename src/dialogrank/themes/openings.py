"""Finds the sentences at the start of a conversation in which the customer may be saying why they came."""

from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.acts.language import not_english
from dialogrank.arrays import ragged
from dialogrank.arrays.patterns import matches
from dialogrank.data.chunk import Chunk
from dialogrank.encoder import shipped_encoder
from dialogrank.salience.carried import list_of, pack
from dialogrank.salience.keys import order_within, ranks_in_runs
from dialogrank.themes.schema import SKETCHES

OPENING = list_of(word=pa.string(), channel=pa.int32(), side=pa.int32(), opens_turn=pa.bool_())
OPENING_WORDS = 200
CANDIDATES = 4
LONGEST_SENTENCE = 40
INTERJECTION = 3  # So many words of another speaker do not end a sentence.
MAX_PARTIES = 3  # With more speakers and no customer among them, it is a meeting, and nobody "came" for a reason.
HALF_WEIGHT_AT = 40  # Words into the conversation.
UNKNOWN_SIDE = 0.4  # The weight of a speaker who may or may not be the customer.
_AGENT, _CUSTOMER, _UNKNOWN = 0, 1, 2


def extend_openings(earlier: pa.ListArray, chunk: Chunk) -> pa.ListArray:
    """Each part's first words, of which `earlier` has those that came before the chunk."""
    starts, room = chunk.offsets[:-1], OPENING_WORDS - np.diff(ragged.offsets_of(earlier))
    stops = np.minimum(chunk.offsets[1:], starts + room)
    rows = ragged.ranges(starts, stops)
    fields = {name: chunk.words.field(name).take(rows) for name in ("word", "channel", "opens_turn")}
    sides = pc.index_in(chunk.words.field("role").take(rows), pa.array(["agent", "customer"])).fill_null(_UNKNOWN)
    return ragged.append(earlier, pack(OPENING, ragged.offsets_from(stops - starts), side=sides, **fields))


def likely_reasons(openings: pa.ListArray, speaker_counts: np.ndarray) -> tuple[pa.ListArray, np.ndarray]:
    """Each opening's likeliest sentences, as in `SKETCHES`, and whether it is in English."""
    offsets, words = ragged.offsets_of(openings), openings.flatten()
    owners, sides = ragged.owners(offsets), words.field("side").to_numpy()
    spellings = words.field("word").dictionary_encode()
    is_english = _is_english(spellings, offsets)

    has_customer = np.bincount(owners, sides == _CUSTOMER, len(openings)) > 0
    has_agent = np.bincount(owners, sides == _AGENT, len(openings)) > 0
    is_short_request = (speaker_counts == 1) & (np.diff(offsets) < OPENING_WORDS // 2)
    unknown_weight = np.where(has_agent | is_short_request, 1, UNKNOWN_SIDE) * (speaker_counts <= MAX_PARTIES)
    trust = np.where(sides == _UNKNOWN, (unknown_weight * ~has_customer)[owners], sides == _CUSTOMER)
    rows, bounds = _sentences(words, spellings, owners, np.flatnonzero(trust))
    firsts, lengths = rows[bounds[:-1]], np.diff(bounds)
    order = np.argsort(firsts)
    rows, bounds = rows[ragged.ranges(bounds[order], bounds[order + 1])], ragged.offsets_from(lengths[order])
    firsts, lengths, parts = firsts[order], lengths[order], owners[firsts[order]]

    vectors = shipped_encoder().encode_words(spellings.take(rows), bounds)
    odds = np.einsum("ij,j->i", vectors, _reason_weights()[:-1]) + _reason_weights()[-1]
    # In another language there are only length and place to go by. A script without spaces has long words.
    letters = np.diff(
        ragged.offsets_from(pc.binary_length(spellings.dictionary).take(spellings.indices.take(rows)))[bounds]
    )
    by_length = 0.5 * np.minimum(letters / 35, 1)
    chances = np.where(is_english[parts], np.minimum(lengths / 4, 1) / (1 + np.exp(-odds)), by_length)
    # A reason that has been given makes the next less likely. Whole numbers add up the same in any company.
    so_far = ragged.offsets_from(np.rint(1000 * chances).astype(np.int64))
    given = (so_far[:-1] - so_far[np.searchsorted(parts, parts)]) / 1000
    weights = trust[firsts] * chances * np.exp(-0.7 * given) / (1 + (firsts - offsets[parts]) / HALF_WEIGHT_AT)

    order, places = order_within(parts, -weights)
    best = weights[order][np.arange(len(order)) - places + 1]
    kept = order[(places <= CANDIDATES) & (weights[order] > 0.1 * best)]
    texts = pc.binary_join(ragged.slices(words.field("word").take(rows), bounds[kept], bounds[kept + 1]), " ")
    kind, kept_offsets = SKETCHES.field("sentences").type, ragged.offsets_for(parts[kept], len(openings))
    return pack(kind, kept_offsets, text=texts, weight=weights[kept].astype(np.float32)), is_english


def _sentences(
    words: pa.StructArray, spellings: pa.DictionaryArray, owners: np.ndarray, heard: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The `heard` words speaker by speaker, and the offsets of their sentences."""
    voices = owners << 32 | words.field("channel").to_numpy()
    rows = heard[np.argsort(voices[heard], kind="stable")]
    is_title = matches(spellings.dictionary, r"(?i)^(mrs?|ms|dr|st|vs|[a-z])\.$")
    ends = (matches(spellings.dictionary, r"[.?!。？！][\"”)]?$") & ~is_title)[spellings.indices.to_numpy()]
    opens = words.field("opens_turn").to_numpy(zero_copy_only=False)[rows]
    opens[1:] |= (np.diff(voices[rows]) != 0) | (np.diff(rows) > INTERJECTION + 1) | ends[rows[:-1]]
    opens = (ranks_in_runs(np.cumsum(opens)) - 1) % LONGEST_SENTENCE == 0
    return rows, np.append(np.flatnonzero(opens), len(rows))


def _is_english(spellings: pa.DictionaryArray, offsets: np.ndarray) -> np.ndarray:
    """Most of the words are in the encoder's vocabulary, and they are not the everyday words of another language."""
    distinct, codes = spellings.dictionary, spellings.indices.to_numpy()
    forms = pc.utf8_trim(pc.utf8_lower(distinct), '.,?!;:"()¿¡')
    is_word = pc.utf8_is_alpha(forms).to_numpy(zero_copy_only=False)
    is_known = is_word & shipped_encoder().knows(distinct)
    known, said = (np.diff(ragged.offsets_from(each[codes])[offsets]) for each in (is_known, is_word))
    return (known >= 0.65 * said) & ~not_english(forms, codes, offsets[:-1], offsets[1:])


@cache
def _reason_weights() -> np.ndarray:
    """A logistic regression on the shipped encoder's vectors, and its intercept."""
    return np.load(Path(__file__).with_name("data") / "reason.npy")
