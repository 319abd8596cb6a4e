"""The stage that gives rows of `speakers`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from dialogrank.acts.schema import BASIC_ACTS
from dialogrank.acts.stage import ActStage
from dialogrank.analyses.stage import Rows
from dialogrank.arrays import ragged
from dialogrank.data.chunk import Chunk
from dialogrank.speakers.roster import WAITING_ACT, WAITING_WORD, Roster
from dialogrank.speakers.schema import ACT_COLUMNS, SPEAKERS


@dataclass(frozen=True)
class SpeakerStage:
    """Gives the `acts` of the stage it wraps, and `speakers` when a part closes.

    Acts are decided out of order when people talk at once. They are tallied in the order of their first words, so an
    act waits here until every earlier word has its own. The stages that follow get them in that order, a list for each
    part, as `ordered_acts`.
    """

    act_stage: ActStage

    @cached_property
    def state_schema(self) -> pa.Schema:
        speaker = {"speaker": pa.string(), "role": pa.string(), "tally": pa.binary()}
        speaker["classes"] = pa.list_(pa.int64(), len(self.act_stage.model.header.classes))
        own = {"speakers": pa.struct(speaker), "waiting_words": WAITING_WORD, "waiting_acts": WAITING_ACT}
        return pa.schema([*self.act_stage.state_schema, *((name, pa.list_(kind)) for name, kind in own.items())])

    def advance(self, chunk: Chunk, carried: pa.RecordBatch) -> tuple[Rows, pa.RecordBatch]:
        rows, act_state = self.act_stage.advance(chunk, carried.select(self.act_stage.state_schema.names))
        roster = Roster(chunk, carried["speakers"])
        words = pa.StructArray.from_arrays(list(map(chunk.words.field, WAITING_WORD.names)), fields=list(WAITING_WORD))
        words = ragged.append(carried["waiting_words"], ragged.as_lists(chunk.offsets, words))
        acts = ragged.append(carried["waiting_acts"], roster.admit(rows["acts"], self.act_stage.model.header.classes))
        ordered, waiting_words, waiting_acts = roster.tally(words, acts)
        if not chunk.closed.all():
            state = [*act_state.columns, roster.as_state(), waiting_words, waiting_acts]
            carried = pa.record_batch(state, schema=self.state_schema)
        return rows | {"speakers": self._rows(chunk, roster), "ordered_acts": ordered}, carried

    def _rows(self, chunk: Chunk, roster: Roster) -> pa.Table:
        seats = np.flatnonzero(chunk.closed[roster.parts])
        if not len(seats):
            return SPEAKERS.empty_table()
        header, parts = self.act_stage.model.header, roster.parts[seats]
        tally, classes = roster.tallies[seats], roster.classes[seats]
        untimed = ~chunk.parts["timed"].fill_null(False).to_numpy(zero_copy_only=False)[parts]
        basic = classes @ np.equal.outer(np.array(header.basic_acts, object), np.array(BASIC_ACTS, object))
        unclassed = ~basic.any(axis=1)

        has_starts = np.bincount(parts, tally["own_starts"])[parts] > 0  # As a chat has, though it has no ends.

        def ratio(values: np.ndarray, totals: np.ndarray, unknown: np.ndarray = untimed) -> pa.Array:
            return pa.array(values / np.where(totals > 0, totals, 1), mask=unknown | (totals <= 0))

        words, talk = tally["counted_words"], tally["talk_time"]
        timed = ("talk_time", "longest_monologue", "silence", "interruptions_made", "interruptions_suffered")
        holders, present = np.nonzero(classes)
        return chunk.table(
            SPEAKERS,
            parts,
            speaker=roster.speakers.field("speaker").take(seats),
            role=roster.speakers.field("role").take(seats),
            word_count=words,
            word_share=words / np.bincount(parts, words)[parts],
            talk_share=ratio(talk, np.bincount(parts, talk)[parts]),
            words_per_minute=ratio(60 * words, talk),
            **{name: tally[name] for name in ("turns", "longest_monologue_words")},
            **{name: pa.array(tally[name], mask=untimed) for name in timed},
            **{name: pa.array(counts, mask=unclassed) for name, counts in zip(ACT_COLUMNS, basic.T, strict=True)},
            act_counts=pa.MapArray.from_arrays(
                ragged.offsets_for(holders, len(seats)).astype(np.int32),
                pa.array(header.classes).take(present),
                classes[holders, present],
            ),
            response_time=ratio(tally["response_seconds"], tally["responses"], untimed & ~has_starts),
        )
