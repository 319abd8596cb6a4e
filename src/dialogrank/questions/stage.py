"""The stage that gives rows of `questions`, and each speaker's count of those left open."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.analyses.seats import Seats, seats_of
from dialogrank.analyses.stage import Rows
from dialogrank.arrays import ragged
from dialogrank.data.chunk import Chunk
from dialogrank.questions.candidates import HORIZON, LOOK_BACK, QUESTION, STATEMENT, candidates
from dialogrank.questions.model import LinkModel, link_model
from dialogrank.questions.schema import ANSWERED, QUESTIONS, STATUSES, UNANSWERED
from dialogrank.speakers.schema import ORDERED_ACT
from dialogrank.utterances.sentences import Sentences

_ANSWER_WORDS = 12  # A shorter answer, such as "Yes.", is quoted with the statements that follow it.


@dataclass(frozen=True)
class QuestionStage:
    """Decides on a question when `HORIZON` acts have followed it, or when its part closes."""

    model: LinkModel = field(default_factory=link_model)
    state_schema = pa.schema({"acts": pa.list_(ORDERED_ACT), "speakers": seats_of(unanswered=pa.int64())})

    def advance(self, chunk: Chunk, carried: pa.RecordBatch, rows: dict[str, Any]) -> tuple[Rows, pa.RecordBatch]:
        recent = ragged.append(carried["acts"], rows["ordered_acts"])
        acts, offsets = recent.flatten(), ragged.offsets_of(recent)
        parts, at = ragged.owners(offsets), np.arange(len(acts))
        undecided = offsets[:-1] + np.diff(ragged.offsets_of(carried["acts"])) - HORIZON
        is_due = (at >= undecided[parts]) & (chunk.closed[parts] | (at < offsets[parts + 1] - HORIZON))
        due = np.flatnonzero(is_due & (acts.field("kind").to_numpy() == QUESTION))
        table = self._link(chunk, acts, offsets, due) if len(due) else QUESTIONS.empty_table()

        seats = Seats(chunk.parts, carried["speakers"], table.filter(pc.equal(table["status"], UNANSWERED)))
        counts, speakers = seats.numbers("unanswered"), rows["speakers"]
        np.add.at(counts, seats.of_said, 1)
        theirs = pa.array(counts).take(seats.find(speakers)).fill_null(0)
        column = pa.table({"unanswered_questions": pc.if_else(speakers["questions"].is_valid(), theirs, None)})
        if not chunk.closed.all():
            kept = ragged.slices(acts, np.maximum(offsets[1:] - HORIZON - LOOK_BACK, offsets[:-1]), offsets[1:])
            carried = pa.record_batch([kept, seats.as_state(unanswered=counts)], schema=self.state_schema)
        return {"questions": table, "speakers": column}, carried

    def _link(self, chunk: Chunk, acts: pa.StructArray, offsets: np.ndarray, questions: np.ndarray) -> pa.Table:
        texts, parts = acts.field("text").fill_null(""), np.searchsorted(offsets, questions, "right") - 1
        sentences, stops = Sentences.of(texts), offsets[parts + 1]
        found = candidates(acts, sentences, questions, offsets[parts], stops)
        answers, chances = self.model.link(sentences, questions, found)
        statuses = chances.argmax(1)
        lasts = _answer_ends(acts, answers, np.minimum(stops, questions + HORIZON + 1))
        linked = pa.array(np.arange(len(answers)), mask=statuses != STATUSES.index(ANSWERED))
        return chunk.table(
            QUESTIONS,
            parts,
            **{name: acts.field(name).take(questions) for name in ("speaker", "role", "start")},
            text=texts.take(questions),
            status=pa.array(STATUSES).take(statuses),
            confidence=chances.max(1).round(2).astype(np.float32),
            **{f"answer_{name}": acts.field(name).take(answers).take(linked) for name in ("speaker", "start")},
            answer_text=pc.binary_join(ragged.slices(texts, answers, lasts + 1), " ").take(linked),
        )


def _answer_ends(acts: pa.StructArray, answers: np.ndarray, stops: np.ndarray) -> np.ndarray:
    channels, kinds, sizes = (acts.field(name).to_numpy() for name in ("channel", "kind", "word_count"))
    lasts, words = answers.copy(), sizes[answers]
    for _ in range(2):
        following = np.minimum(lasts + 1, stops - 1)
        joins = (channels[following] == channels[answers]) & (kinds[following] == STATEMENT) & (words < _ANSWER_WORDS)
        lasts, words = np.where(joins, following, lasts), words + joins * sizes[following]
    return lasts
