"""Where the interruptions are that the `speakers` table counts."""

import numpy as np
import pyarrow as pa

from dialogrank.acts.schema import BASIC_ACTS
from dialogrank.arrays import ragged
from dialogrank.data.chunk import Timing
from dialogrank.queries.counts import find
from dialogrank.speakers.measures import FIGURES, tally_acts


def interruptions(acts: pa.Table, voices: np.ndarray, owners: np.ndarray, measures: pa.Table) -> pa.Table:
    """The acts that cut in. `voices` numbers the acts' speakers, and `owners` gives each one's conversation."""
    count = int(owners.max(initial=-1)) + 1
    counted = np.bincount(measures["row"], measures["interruptions_made"].fill_null(0), count)[:count]
    rows = acts["row"].to_numpy()
    order = np.lexsort([acts["start"].to_numpy(), rows])
    order = order[counted[rows[order]] > 0]
    acts, rows = acts.take(order), rows[order]
    if not len(acts):
        return acts.select(["row", "start", "speaker"])
    columns = [
        find(acts["basic_act"], pa.array(BASIC_ACTS)).astype(np.int32),
        acts["word_count"].to_numpy().astype(np.int32),
    ]
    columns += [acts[name].to_numpy() for name in ("start", "end")]

    def cuts_under(timing: Timing) -> np.ndarray:
        offsets = ragged.offsets_for(owners, count), ragged.offsets_for(rows, count)
        given = [*columns, np.full(len(rows), timing, np.int8), np.zeros(len(rows), bool)]
        return tally_acts(
            np.zeros(len(owners), FIGURES), *offsets, voices[order].astype(np.int64), *map(ragged.frozen, given)
        )

    # The tables do not say whether each word had its own time. The reading that agrees with their counts is right.
    by_word, by_turn = cuts_under(Timing.WORD), cuts_under(Timing.SEGMENT)
    errors = [np.abs(np.bincount(rows, cuts, count) - counted) for cuts in (by_word, by_turn)]
    return acts.select(["row", "start", "speaker"]).filter(np.where((errors[0] < errors[1])[rows], by_word, by_turn))
