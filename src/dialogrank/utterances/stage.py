"""The stage that cuts each speaker's words into utterances."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.analyses.stage import Rows
from dialogrank.arrays import ragged
from dialogrank.arrays.kernels import kernel
from dialogrank.data.chunk import WORDS, Chunk, Timing
from dialogrank.utterances.schema import UTTERANCES

PAUSE = 1.5  # Seconds of silence that end an utterance.
HANDOVER = 0.5  # A shorter silence ends it if someone else spoke meanwhile.
BREATH = 0.25  # After `LONG` words it ends at the next silence of this length, or with the sentence.
LONG = 60
LONGEST = 120
_WORD_TIMED = int(Timing.WORD)


class UtteranceStage:
    """Gives `utterances`, with every word in exactly one. Speakers who talk at once each keep their own.

    The stages that follow can see each part's `unfinished` words.
    """

    state_schema = pa.schema({"unfinished": WORDS})

    def advance(self, chunk: Chunk, carried: pa.RecordBatch) -> tuple[Rows, pa.RecordBatch]:
        chunk = chunk.after(carried["unfinished"])
        words = chunk.words
        names = ("channel", "start", "end", "clock", "timing", "opens_turn", "ends_turn")
        columns = [chunk.column(name) for name in names]
        columns.append(_ends_sentence(words.field("word")))
        utterance_of, ends, finished = _cut(chunk.offsets, chunk.closed, *columns)

        is_finished = finished[utterance_of]
        rows = np.flatnonzero(is_finished)
        rows = rows[np.argsort(utterance_of[rows], kind="stable")]
        counts = np.bincount(utterance_of, minlength=len(finished))[finished]
        offsets = ragged.offsets_from(counts)
        firsts = rows[offsets[:-1]]
        table = chunk.table(
            UTTERANCES,
            np.searchsorted(chunk.offsets, firsts, side="right") - 1,
            **{name: words.field(name).take(firsts) for name in ("speaker", "role", "word_index", "start")},
            word_count=counts,
            end=ends[finished],
            text=chunk.texts(rows, offsets),
        )
        waiting = np.flatnonzero(~is_finished)
        unfinished = ragged.as_lists(np.searchsorted(waiting, chunk.offsets), words.take(waiting))
        made = {"utterances": table, "unfinished": unfinished}
        return made, pa.record_batch([unfinished], schema=self.state_schema)


def _ends_sentence(words: pa.StringArray) -> np.ndarray:
    stop, question, exclamation = (pc.ends_with(words, mark) for mark in ".?!")
    return pc.or_(pc.or_(stop, question), exclamation).to_numpy(zero_copy_only=False)


@kernel
def _cut(
    offsets: np.ndarray,
    closed: np.ndarray,
    channel: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    clock: np.ndarray,
    timing: np.ndarray,
    opens_turn: np.ndarray,
    ends_turn: np.ndarray,
    ends_sentence: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each word's utterance; and each utterance's end, and whether no later word could join it."""
    utterance_of = np.empty(len(channel), np.int64)
    ends = np.empty(len(channel), np.float64)
    sizes = np.empty(len(channel), np.int64)
    finished = np.empty(len(channel), np.bool_)
    channels = 0
    for word in range(len(channel)):
        channels = max(channels, channel[word] + 1)
    latest = np.empty(channels, np.int64)  # Each speaker's last word.
    for speaker in range(channels):
        latest[speaker] = -1

    count = 0
    for part in range(len(closed)):
        turn, stop = offsets[part], offsets[part + 1]
        for word in range(turn, stop):
            if opens_turn[word]:
                turn = word
            previous = latest[channel[word]]
            latest[channel[word]] = word
            joins = previous >= turn
            utterance = utterance_of[previous] if joins else count
            if joins:
                silence = start[word] - ends[utterance]
                if previous == word - 1:
                    joins = silence < PAUSE
                else:
                    joins = timing[word] == _WORD_TIMED and clock[word] - ends[utterance] < HANDOVER
                if sizes[utterance] >= LONG:
                    joins = joins and sizes[utterance] < LONGEST and silence < BREATH and not ends_sentence[previous]
            if not joins:
                utterance = count
                count += 1
                sizes[utterance], ends[utterance], finished[utterance] = 0, end[word], True
            utterance_of[word] = utterance
            sizes[utterance] += 1
            ends[utterance] = max(ends[utterance], end[word])
            if ends_turn[word]:
                turn = word + 1
        if not closed[part]:
            for word in range(turn, stop):
                utterance = utterance_of[word]
                if latest[channel[word]] == word and (word == stop - 1 or clock[stop - 1] - ends[utterance] < HANDOVER):
                    finished[utterance] = False
    return utterance_of, ends[:count], finished[:count]
