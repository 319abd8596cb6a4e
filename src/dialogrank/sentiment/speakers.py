"""The stage that gives each speaker's sentiment, how it changed, and the side that they seem to be on."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.analyses.seats import Seats, seats_of
from dialogrank.analyses.stage import Rows
from dialogrank.arrays import ragged
from dialogrank.data.chunk import Chunk
from dialogrank.sentiment.stage import SURELY_AGENT
from dialogrank.speakers.roles import AGENT, CUSTOMER, sides_of

END_UTTERANCES = 5  # The change is between a speaker's first and last thirds, of at most this many utterances each.
_UNIT = 1000  # Sentiment has three decimals, so its sums in these units are exact.


class SpeakerSentimentStage:
    state_schema = pa.schema(
        {"speakers": seats_of(count=pa.int64(), total=pa.int64(), ends=pa.list_(pa.int64()), agent=pa.float64())}
    )

    def advance(self, chunk: Chunk, carried: pa.RecordBatch, rows: dict[str, Any]) -> tuple[Rows, pa.RecordBatch]:
        said, speakers, moods = rows["utterances"], rows["speakers"], rows.get("moods")
        is_read = ~moods.is_foreign if moods else np.zeros(0, bool)
        seats = Seats(chunk.parts, carried["speakers"], said.filter(is_read))
        values = (moods.sentiment.drop_null().to_numpy() * _UNIT).round().astype(np.int64) if moods else is_read + 0
        count, total, agent = (seats.numbers(name) for name in ("count", "total", "agent"))
        np.add.at(count, seats.of_said, 1)
        np.add.at(total, seats.of_said, values)
        if moods:
            agent[seats.of_said] = moods.agent_odds[is_read]  # The last of each seat's stays.

        heard = seats.extended("ends", pa.array(values))
        offsets = ragged.offsets_of(heard)
        owners, at = ragged.owners(offsets), np.arange(offsets[-1])
        from_start, from_end = at - offsets[owners], offsets[owners + 1] - 1 - at
        ends = ragged.select(heard.flatten(), offsets, np.minimum(from_start, from_end) < END_UTTERANCES)
        size = np.clip(count // 3, 1, END_UTTERANCES)
        signs = (from_end < size[owners]).astype(int) - (from_start < size[owners])
        change = np.bincount(owners, signs * heard.flatten().to_numpy(), len(seats)) / size

        theirs = seats.find(speakers)
        inferred = _inferred_roles(seats.parts, agent).take(theirs)
        columns = {
            "sentiment": pa.array((total / count).round() / _UNIT).take(theirs),
            "sentiment_change": pa.array(change.round() / _UNIT, mask=count < 2).take(theirs),
            "inferred_role": pc.if_else(sides_of(speakers).is_null(), inferred, None),
        }
        state = seats.as_state(count=count, total=total, ends=ends, agent=agent)
        return {"speakers": pa.table(columns)}, pa.record_batch([state], schema=self.state_schema)


def _inferred_roles(parts: np.ndarray, agent_odds: np.ndarray) -> pa.Array:
    """Of two people, the one who sounds clearly more like an agent is taken for one. A meeting has no roles."""
    sizes, totals = np.bincount(parts)[parts], np.bincount(parts, agent_odds)[parts]
    lead = 2 * agent_odds - totals  # Over the other of two.
    best = np.full(len(parts) and parts.max() + 1, -np.inf)
    np.maximum.at(best, parts, agent_odds)
    is_pair = (sizes == 2) & (np.abs(lead) > SURELY_AGENT) & (best[parts] > SURELY_AGENT)
    is_transfer = (sizes == 3) & (best[parts] > 3 * SURELY_AGENT)
    is_agent = np.where(sizes == 2, lead > 0, agent_odds > SURELY_AGENT)
    return pc.if_else(is_pair | is_transfer, pc.if_else(is_agent, AGENT, CUSTOMER), None)
