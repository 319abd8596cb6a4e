"""Where the interruptions are that the `speakers` table counts."""

import numpy as np
import pyarrow as pa

from dialogrank.acts.schema import BASIC_ACTS
from dialogrank.arrays import ragged
from dialogrank.data.chunk import Timing
from dialogrank.queries.counts import find
from dialogrank.speakers.measures import FIGURES, tally_acts


def interruptions(acts: pa.Table, voices: np.ndarray, owners: np.ndarray, measures: pa.Table) -> pa.Table:
    """The acts that cut in. `voices` numbers the acts' speakers, and `owners` gives each one's conversation.

    `acts` has `turn_start`, the start of the utterance in which each begins.
    """
    count, rows = int(owners.max(initial=-1)) + 1, acts["row"].to_numpy()
    counted = np.bincount(measures["row"], measures["interruptions_made"].fill_null(0), count)[:count]
    wanted = np.flatnonzero(counted[rows] > 0)
    kinds, words = find(acts["basic_act"], pa.array(BASIC_ACTS)), acts["word_count"].to_numpy()
    columns = [kinds.astype(np.int32), words.astype(np.int32), acts["start"].to_numpy(), acts["end"].to_numpy()]

    def cuts_under(timing: Timing, time: str) -> np.ndarray:
        order, cuts = wanted[np.lexsort([acts[time].to_numpy()[wanted], rows[wanted]])], np.zeros(len(acts), bool)
        if len(order):
            offsets = ragged.offsets_for(owners, count), ragged.offsets_for(rows[order], count)
            given = [*(each[order] for each in columns), np.full(len(order), timing, np.int8), cuts[order]]
            tallies, seats = np.zeros(len(owners), FIGURES), voices[order].astype(np.int64)
            cuts[order] = tally_acts(tallies, *offsets, seats, *map(ragged.frozen, given))
        return cuts

    # The tables do not say whether each word had its own time. The reading that agrees with their counts is right.
    by_word, by_turn = cuts_under(Timing.WORD, "start"), cuts_under(Timing.SEGMENT, "turn_start")
    errors = [np.abs(np.bincount(rows, cuts, count) - counted) for cuts in (by_word, by_turn)]
    return acts.select(["row", "start", "speaker"]).filter(np.where((errors[0] < errors[1])[rows], by_word, by_turn))
