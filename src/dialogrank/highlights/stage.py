"""The stage that gives rows of `highlights`, as each chapter ends."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.analyses.seats import part_rows
from dialogrank.analyses.stage import Rows
from dialogrank.arrays import ragged
from dialogrank.arrays.patterns import matches
from dialogrank.chapters.passages import Passages
from dialogrank.data.chunk import Chunk
from dialogrank.highlights.model import HighlightModel, highlight_model, term_counts
from dialogrank.highlights.owners import due_in, owner_of
from dialogrank.highlights.phrasing import LEANS
from dialogrank.highlights.schema import ACTION, HIGHLIGHTS, KINDS
from dialogrank.salience.keys import order_within

THRESHOLDS = np.array([0.1, 0.1, 0.2])  # The least chance of each of `KINDS`.
# A chapter has its best key point, and room for more by its length. Those must be likely, the more so as it is long.
_WORDS_PER_KEY_POINT, _MOST_KEY_POINTS = 400, 5
_LIKELY = (200, 500), (0.4, 0.68)  # Words in the chapter, and the least chance.
_WORDS_PER_SURE_POINT = 1000  # A long chapter has up to three, however unlikely.
_CENTRALITY = 0.5  # Among likely sentences, one on the chapter's own subject is preferred.
_LOOK_BACK, _LOOK_AHEAD = 4, 3  # Sentences in which to find the context, and the reply.


@dataclass(frozen=True)
class HighlightStage:
    model: HighlightModel = field(default_factory=highlight_model)
    state_schema = pa.schema({"unused": pa.bool_()})  # A batch with no columns would lose its number of rows.

    def advance(self, chunk: Chunk, carried: pa.RecordBatch, rows: dict[str, Any]) -> tuple[Rows, pa.RecordBatch]:
        if (chapters := rows.get("chapters")) is None:
            return {"highlights": HIGHLIGHTS.empty_table()}, carried
        chances = self.model.chances(chapters)
        chosen, kinds = np.nonzero(choose(chapters, chances))
        firsts, lasts = _whole_sentences(chapters, chosen)
        kept = np.sort(np.unique(firsts * len(KINDS) + kinds, return_index=True)[1])
        chosen, kinds, firsts, lasts = chosen[kept], kinds[kept], firsts[kept], lasts[kept]
        texts = pc.binary_join(ragged.slices(chapters.texts, firsts, lasts + 1), " ")
        owners, dues = _assignments(chapters, lasts, texts, kinds == KINDS.index(ACTION))
        table = chunk.table(
            HIGHLIGHTS,
            part_rows(rows["topics"], chunk.parts)[chapters.owners[chosen]],
            kind=pa.array(KINDS).take(kinds),
            speaker=chapters.said.field("speaker").take(chosen),
            start=chapters.column("start")[firsts],
            end=chapters.column("end")[lasts],
            text=texts,
            score=chances[chosen, kinds].round(2).astype(np.float32),
            owner=owners,
            due=dues,
            context=_contexts(chapters, firsts, texts),
        )
        return {"highlights": table}, carried


def choose(chapters: Passages, chances: np.ndarray, thresholds: np.ndarray = THRESHOLDS) -> np.ndarray:
    """Which sentences are highlights of each kind. A chapter's key points are its likeliest few."""
    is_chosen = chances >= thresholds
    is_chosen[:, 1] &= ~is_chosen[:, 2] | (chances[:, 1] > chances[:, 2])
    rows = np.flatnonzero(is_chosen[:, 0])
    order, ranks = order_within(chapters.owners[rows], -chances[rows, 0] - _CENTRALITY * chapters.centrality[rows])
    rows, lengths = rows[order], np.bincount(chapters.owners, chapters.sizes)
    lengths = lengths[chapters.owners[rows]]
    has_room = ranks <= np.minimum(2 + lengths // _WORDS_PER_KEY_POINT, _MOST_KEY_POINTS)
    is_chosen[rows, 0] = (ranks <= np.minimum(1 + lengths // _WORDS_PER_SURE_POINT, 3)) | (
        has_room & (chances[rows, 0] >= np.interp(lengths, *_LIKELY))
    )
    return is_chosen


def _whole_sentences(chapters: Passages, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Takes in a piece on either side that only a pause cut off."""
    goes_on = chapters.is_continuation()
    return chosen - goes_on[chosen], chosen + chapters.shifted(goes_on, 1)[chosen]


def _contexts(chapters: Passages, firsts: np.ndarray, texts: pa.Array) -> pa.Array:
    """For a quote that says little or points back, the last sentence before it that says something."""
    terms = term_counts(chapters)
    latest = np.maximum.accumulate(np.where(terms >= 2, np.arange(len(terms)), -1))
    before = np.append(-1, latest)[firsts]
    is_near = before >= np.maximum(firsts - _LOOK_BACK, chapters.offsets[chapters.owners[firsts]])
    leans = (terms[firsts] <= 2) | ((terms[firsts] <= 6) & matches(pc.ascii_lower(texts), LEANS))
    return chapters.texts.take(pa.array(before, mask=~(is_near & leans)))


def _assignments(chapters: Passages, lasts: np.ndarray, texts: pa.Array, is_action: np.ndarray) -> list[pa.Array]:
    rows = lasts[is_action]
    owners, channels, speakers = chapters.owners[rows], chapters.column("channel"), chapters.said.field("speaker")
    replies = np.full(len(rows), -1)
    for step in range(_LOOK_AHEAD, 0, -1):
        following = np.minimum(rows + step, chapters.offsets[owners + 1] - 1)
        replies = np.where(channels[following] != channels[rows], following, replies)
    seats = np.unique(chapters.owners << 32 | channels, return_index=True)[1]
    present = ragged.as_lists(
        ragged.offsets_for(chapters.owners[seats], len(chapters)), speakers.take(seats).fill_null("")
    )
    said = texts.filter(is_action).to_pylist()
    people = (
        speakers.take(rows),
        chapters.said.field("role").take(rows),
        speakers.take(pa.array(replies, mask=replies < 0)),
    )
    found = map(owner_of, said, *(column.to_pylist() for column in (*people, present.take(owners))))
    places = pa.array(np.cumsum(is_action) - 1, mask=~is_action)
    return [pa.array(list(values), pa.string()).take(places) for values in (found, map(due_in, said))]
