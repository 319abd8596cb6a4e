"""The stage that turns words into rows of `acts`."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.acts.cues import Links, describe, hear, link
from dialogrank.acts.decoder import DECIDED, EMITTED, NEW, SCORED, Decoded
from dialogrank.acts.language import not_english
from dialogrank.acts.lexicon import bare_forms
from dialogrank.acts.models import ActModel
from dialogrank.acts.schema import ACTS
from dialogrank.analyses.stage import Rows
from dialogrank.arrays import ragged
from dialogrank.data.chunk import WORDS, Chunk

_STATE = pa.schema(
    {
        "words": WORDS,  # Those of unfinished acts, and the history that their cues need.
        "progress": pa.list_(pa.int8()),  # Of each word.
        "scores": pa.list_(pa.float32()),  # Of each word that is scored but not decided.
        "anchors": pa.list_(pa.int32()),  # The last word of each thread.
        "memory": pa.list_(pa.float32()),  # Of each thread: the scorer's, then the decoder's.
    }
)
_TILE = 2048  # Words scored at a time, so that their cues stay in the processor's cache.


@dataclass(frozen=True)
class ActStage:
    """Gives each act at the latest when the clock is 5 s past its last word, or when its part closes."""

    model: ActModel

    @property
    def state_schema(self) -> pa.Schema:
        return _STATE

    def advance(self, chunk: Chunk, carried: pa.RecordBatch) -> tuple[Rows, pa.RecordBatch]:
        chunk = chunk.after(carried["words"])
        if not len(chunk.words):
            return {"acts": ACTS.empty_table()}, carried
        model, links = self.model, link(chunk)
        progress, scores, memory = self._restore(chunk, links, carried)
        forms = bare_forms(chunk.spellings.dictionary)
        speech = hear(chunk, forms, model.vocabulary, model.header.phones)

        split = model.scorer.memory_size
        memories = [np.ascontiguousarray(half) for half in (memory[:, :split], memory[:, split:])]
        ready = model.scorer.order(np.flatnonzero((progress == NEW) & (links.latest >= 0)), links.thread)
        for at in range(0, len(ready), _TILE):
            rows = ready[at : at + _TILE]
            scores[rows] = model.scorer.score(describe(speech, links, rows), links.thread[rows], memories[0])
        progress[ready] = SCORED
        decoded = model.decoder.decode(scores, progress, links, chunk.column("clock"), memories[1])
        state = carried if chunk.closed.all() else _remember(chunk, links, progress, scores, memories)
        return {"acts": self._rows(chunk, links, forms, decoded)}, state

    def _restore(self, chunk: Chunk, links: Links, carried: pa.RecordBatch) -> tuple[np.ndarray, ...]:
        """The carried state, spread over the chunk's words and threads."""
        decoder, starts = self.model.decoder, chunk.offsets[:-1]
        progress = np.full(len(chunk.words), NEW, np.int8)
        progress[ragged.ranges(starts, starts + np.diff(ragged.offsets_of(carried["progress"])))] = _flat(
            carried["progress"]
        )
        scores = np.empty((len(progress), decoder.width), np.float32)
        scores[np.flatnonzero(progress == SCORED)] = _flat(carried["scores"]).reshape(-1, decoder.width)
        memory = np.zeros((links.thread.max() + 1, self.model.scorer.memory_size + decoder.memory_size), np.float32)
        anchors = starts[ragged.owners(ragged.offsets_of(carried["anchors"]))] + _flat(carried["anchors"])
        memory[links.thread[anchors]] = _flat(carried["memory"]).reshape(-1, memory.shape[1])
        return progress, scores, memory

    def _rows(self, chunk: Chunk, links: Links, forms: pa.Array, decoded: Decoded) -> pa.Table:
        header, offsets = self.model.header, ragged.offsets_from(decoded.word_counts)
        first, last = decoded.members[offsets[:-1]], decoded.members[offsets[1:] - 1]
        foreign = not_english(forms, chunk.spellings.indices.to_numpy(), links.earliest[last], links.latest[last] + 1)
        classes = pa.array(self._as_marked(decoded.classes, chunk.words.field("word").take(last)), mask=foreign)
        return chunk.table(
            ACTS,
            np.searchsorted(chunk.offsets, first, "right") - 1,
            speaker=chunk.words.field("speaker").take(first),
            word_index=chunk.column("word_index")[first],
            word_count=decoded.word_counts,
            start=chunk.column("start")[first],
            end=np.maximum(chunk.column("end")[first], chunk.column("end")[last]),
            act=pa.array(header.classes, pa.string()).take(classes),
            basic_act=pa.array(header.basic_acts, pa.string()).take(classes),
            confidence=pa.array(self.model.confidences(decoded.probabilities), mask=foreign),
            text=chunk.texts(decoded.members, offsets),
        ).take(np.argsort(first, kind="stable"))

    def _as_marked(self, classes: np.ndarray, last_words: pa.Array) -> np.ndarray:
        """What ends in a question mark is no statement, however it is worded."""
        names = self.model.header.classes
        if not {"statement", "question"} <= set(names):
            return classes
        is_marked = pc.ends_with(last_words, "?").to_numpy(zero_copy_only=False)
        return np.where(is_marked & (classes == names.index("statement")), names.index("question"), classes)


def _flat(lists: pa.ListArray) -> np.ndarray:
    return lists.flatten().to_numpy()


def _remember(
    chunk: Chunk, links: Links, progress: np.ndarray, scores: np.ndarray, memories: list[np.ndarray]
) -> pa.RecordBatch:
    """Each part's words from the first that is still needed, with their progress, scores and threads."""
    stops = chunk.offsets[1:]
    starts = stops.copy()
    waiting = np.flatnonzero(progress != EMITTED)
    needed = np.where(progress[waiting] == DECIDED, waiting, links.earliest[waiting])
    np.minimum.at(starts, np.searchsorted(stops, waiting, "right"), needed)
    kept, offsets = ragged.ranges(starts, stops), ragged.offsets_from(stops - starts)

    def by_part(selected: np.ndarray, values: np.ndarray, width: int = 1) -> pa.ListArray:
        return ragged.as_lists(ragged.offsets_from(selected)[offsets] * width, values.ravel())

    scored = progress[kept] == SCORED
    anchor = ~np.isin(kept, links.previous[kept])
    memory = np.hstack([half[links.thread[kept[anchor]]] for half in memories])
    columns = [
        ragged.as_lists(offsets, chunk.words.take(kept)),
        ragged.as_lists(offsets, progress[kept]),
        by_part(scored, scores[kept[scored]], scores.shape[1]),
        by_part(anchor, (kept - starts[ragged.owners(offsets)])[anchor].astype(np.int32)),
        by_part(anchor, memory, memory.shape[1]),
    ]
    return pa.record_batch(columns, schema=_STATE)
