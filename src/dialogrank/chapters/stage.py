"""The stage that gives rows of `topics`, a bounded distance behind the newest word."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from dialogrank.analyses.seats import part_rows
from dialogrank.arrays import ragged
from dialogrank.chapters import TOPIC_LENGTH
from dialogrank.chapters.passages import Passages, sizes_of
from dialogrank.chapters.schema import TOPICS
from dialogrank.chapters.sentences import SENTENCE, SENTENCE_STATE, advance_sentences
from dialogrank.chapters.shifts import ShiftFinder, shift_model
from dialogrank.chapters.titles import Namer
from dialogrank.data.chunk import Chunk
from dialogrank.salience.carried import numbers
from dialogrank.salience.index import Index
from dialogrank.salience.keys import opens_run
from dialogrank.salience.ranks import Ranking
from dialogrank.salience.settings import SalienceSettings

_STRIDE = 200  # An open part is looked at again when it has this many more words.

STATE = pa.schema(
    [
        *SENTENCE_STATE,
        ("sentences", pa.list_(SENTENCE)),  # Those of the open chapter, and any before it that a decision reads.
        ("terms", pa.list_(pa.string())),  # Of the last chapter that ended.
        ("dropped", pa.int64()),  # The words before them. The rest count words from the start of the part too.
        ("length", pa.int64()),
        ("opened", pa.int64()),
        ("decided", pa.int64()),
    ]
)


class ChapterStage:
    """The stages that follow also get the finished chapters' sentences, as `chapters`, row for row with `topics`."""

    state_schema = STATE

    def __init__(
        self, index: Index, settings: SalienceSettings | None = None, topic_length: float = TOPIC_LENGTH
    ) -> None:
        settings = replace(settings or SalienceSettings(), scoring="default", alpha=None)
        self._namer = Namer(Ranking(index.vocabulary, settings), settings.aliases or index.settings.aliases)
        self._finder = ShiftFinder(shift_model(), topic_length)

    def advance(self, chunk: Chunk, carried: pa.RecordBatch) -> tuple[dict[str, Any], pa.RecordBatch]:
        news, state = advance_sentences(chunk, carried)
        held, horizon = ragged.append(carried["sentences"], news), self._finder.horizon
        dropped, length, opened, was_decided = (numbers(carried[name]).copy() for name in STATE.names[-4:])
        length += np.diff(ragged.offsets_from(sizes_of(news.flatten()))[ragged.offsets_of(news)])
        decided = np.where(chunk.closed, length, np.maximum((length - horizon) // _STRIDE * _STRIDE, was_decided))
        rows: dict[str, Any] = {"topics": TOPICS.empty_table()}
        terms = carried["terms"]
        if len(due := np.flatnonzero(decided > was_decided)):
            lists = held if len(due) == len(held) else held.take(due)
            passages = Passages(lists.flatten(), ragged.offsets_of(lists))
            words = ragged.offsets_from(passages.sizes)
            places = words[:-1] + (dropped[due] - words[passages.offsets[:-1]])[passages.owners]
            spans = np.column_stack([opened, was_decided, decided, length])[due]
            is_start = places == opened[due][passages.owners]
            is_start[
                self._finder.starts(self._finder.scores(passages, length[due]), places, passages.offsets, spans)
            ] = 1
            starts = np.flatnonzero(is_start)
            rows |= self._finished(chunk, due, passages, starts, terms)
            latest = np.arange(len(chunk))
            np.maximum.at(latest, part_rows(rows["topics"], chunk.parts), len(chunk) + np.arange(len(rows["topics"])))
            terms = pa.concat_arrays([terms, *rows["topics"]["terms"].chunks]).take(latest)
            np.maximum.at(opened, due[passages.owners[starts]], places[starts])
            if not chunk.closed.all():
                is_spent = places + passages.sizes <= np.minimum(opened, decided - horizon)[due][passages.owners]
                np.add.at(dropped, due[passages.owners[is_spent]], passages.sizes[is_spent])
                offsets = ragged.offsets_of(held)
                firsts = offsets[:-1] + np.bincount(due[passages.owners[is_spent]], minlength=len(chunk))
                held = ragged.slices(held.flatten(), firsts, offsets[1:])
        state |= {
            "sentences": held,
            "terms": terms,
            "dropped": dropped,
            "length": length,
            "opened": opened,
            "decided": decided,
        }
        return rows, pa.record_batch(state, schema=STATE)

    def _finished(
        self, chunk: Chunk, due: np.ndarray, passages: Passages, starts: np.ndarray, earlier: pa.ListArray
    ) -> dict[str, Any]:
        owners, times = passages.owners[starts], passages.column("clock")[starts]
        parts, is_last = due[owners], np.append(owners[1:] != owners[:-1], True)
        stops = np.where(is_last, passages.offsets[owners + 1], np.roll(starts, -1))
        ends = np.where(is_last, chunk.parts["end"].to_numpy(zero_copy_only=False)[parts], np.roll(times, -1))
        if not (is_done := ~is_last | chunk.closed[parts]).any():
            return {}
        chapters = passages.cut(starts[is_done], stops[is_done])
        terms, titles = self._namer.name(chapters, earlier.take(parts[is_done]), ~opens_run(parts[is_done]))
        topics = chunk.table(TOPICS, parts[is_done], start=times[is_done], end=ends[is_done], terms=terms, title=titles)
        return {"topics": topics, "chapters": chapters}
