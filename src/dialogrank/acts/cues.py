"""What a model sees of each word: its neighbours, pauses, durations, punctuation, and what the others are doing.

A cue is a small whole number, 0 meaning "nothing there". A word's cues depend only on the `HISTORY` words before it
and on its horizon, the words that start within `HORIZON` seconds, so they do not depend on where a chunk was cut.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dialogrank.acts.lexicon import COMMA, PERIOD, Lexicon, cases_of, marks_of
from dialogrank.arrays import ragged
from dialogrank.arrays.kernels import kernel
from dialogrank.data.chunk import Chunk, Timing

HISTORY = 40
HORIZON = 2.5
HORIZON_WORDS = 24  # Bounds the state when the clock stands still.


class Cue(IntEnum):
    """The columns of `describe`. Words, marks and pauses are the speaker's own unless they say `OTHER`."""

    WORD = 0
    WORD_1 = 1  # The next.
    WORD_2 = 2
    WORD_3 = 3
    WORD_4 = 4
    WORD_BACK_1 = 5
    WORD_BACK_2 = 6
    OTHER_LAST = 7  # The latest word of any other speaker.
    OTHER_LAST_BUT_ONE = 8
    OTHER_FIRST = 9  # The first word of the run that it belongs to.
    OTHER_NEXT = 10
    OTHER_NEXT_BUT_ONE = 11
    MARK = 12
    MARK_1 = 13
    MARK_2 = 14
    MARK_BACK_1 = 15
    MARK_OTHER_LAST = 16
    MARK_OTHER_NEXT = 17
    MARK_AHEAD = 18  # What ends the sentence, if the horizon reaches that far.
    CASE = 19
    CASE_1 = 20
    CASE_2 = 21
    CASE_OTHER_NEXT = 22
    STYLE = 23  # The timing, and whether the transcript has punctuation and speakers.
    REPEATS = 24  # Which of the nearest words are the same.
    PAUSE = 25  # After the word. From here on, close values mean much the same.
    PAUSE_1 = 26
    PAUSE_2 = 27
    PAUSE_BACK_1 = 28
    PAUSE_BACK_2 = 29
    DURATION = 30
    DURATION_1 = 31
    DURATION_BACK_1 = 32
    STRETCH = 33  # The duration against the word's usual one.
    STRETCH_1 = 34
    OTHERS_BEFORE = 35  # Their words in the pause before this one.
    OTHERS_AFTER = 36
    SINCE_OTHER = 37  # From the end of their last word; less than nothing in an overlap.
    UNTIL_OTHER = 38
    OTHER_RUN = 39
    OTHER_GOES_ON = 40  # Words within the horizon from the one who last spoke.
    OWN_AHEAD = 41
    OTHERS_AHEAD = 42
    OWN_RUN = 43
    OWN_LATELY = 44  # Of the last few words.
    OWN_SHARE = 45  # Of the history.
    RESTART = 46  # How far back the speaker already said the next word.
    ECHO = 47  # How far back another speaker said this one.


CUE_COUNT = len(Cue)
WORD_CUES = int(Cue.MARK)  # The cues before this one are tokens.
CUE_VALUES = 32  # The others are below this.

_LATELY = 10
_TICKS = 100  # Times are binned through a table, in hundredths of a second from -2 s.
_TIMES = np.arange(-2 * _TICKS, 6 * _TICKS) / _TICKS + 1e-6
_PAUSE, _GAP, _DURATION, _OFFSET, _STRETCH = np.arange(5)
_BINS = np.array(
    [
        np.searchsorted(edges, _TIMES)
        for edges in (
            [0.01, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1, 1.3, 1.7, 2.5, 5],
            [0.01, 0.1, 0.25, 0.5, 1, 1.5, 2.5, 5],
            [0.06, 0.1, 0.13, 0.16, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.8],
            [-1.5, -0.7, -0.35, -0.2, -0.1, 0, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2.5],
            [0.4, 0.55, 0.7, 0.85, 1, 1.15, 1.35, 1.6, 1.9, 2.3, 3, 4],
        )
    ],
    np.uint8,
)
_COUNTS = 1 + np.searchsorted([1, 2, 3, 4, 6, 8, 12, 18, 26, 34, 40], np.arange(2 * HISTORY), "right").astype(np.uint8)
_BY_WORD, _BY_SEGMENT = int(Timing.WORD), int(Timing.SEGMENT)


class Links(NamedTuple):
    """How a chunk's words hang together. Each array has a value for each word, mostly a row number or -1."""

    previous: np.ndarray  # The speaker's word before, within the history.
    following: np.ndarray  # The speaker's next word, within the horizon. Without one, the act ends here.
    earliest: np.ndarray  # The first word of the history.
    latest: np.ndarray  # The last word of the horizon; -1 while more words may yet fall within it.
    thread: np.ndarray  # Numbers the chains that `previous` makes. A model's memory runs along one.
    run_start: np.ndarray  # The first word since another speaker's.
    share: np.ndarray  # Not a row, but how many words of the history are this speaker's.
    lately: np.ndarray  # The same of the last `_LATELY` words.


class WordFeatures(NamedTuple):
    """A chunk's words as a model hears them."""

    token: np.ndarray
    mark: np.ndarray
    marks_before: np.ndarray  # The number of words so far with a comma or a stop.
    case: np.ndarray
    usual_duration: np.ndarray  # By token.
    unnamed: np.ndarray
    last_phone: np.ndarray  # Empty unless the model was trained on phone durations.
    channel: np.ndarray
    start: np.ndarray
    end: np.ndarray
    timing: np.ndarray
    opens_turn: np.ndarray


def link(chunk: Chunk) -> Links:
    links = Links(*np.full((len(Links._fields), len(chunk.words)), -1, np.int32))
    channel = chunk.column("channel")
    tallies = np.zeros((2, channel.max() + 1), np.int32)
    _link(chunk.offsets, chunk.closed.copy(), channel, chunk.column("clock"), tallies, links)
    return links


def hear(chunk: Chunk, forms: pa.Array, vocabulary: Lexicon, phones: bool) -> WordFeatures:
    """`forms` are the bare forms of the chunk's distinct spellings."""
    spellings, spelling = chunk.spellings.dictionary, chunk.spellings.indices.to_numpy()
    marks = marks_of(spellings).take(spelling)
    return WordFeatures(
        vocabulary.tokens(forms).take(spelling),
        marks,
        ragged.offsets_from((marks == COMMA) | (marks >= PERIOD)),
        cases_of(spellings).take(spelling),
        vocabulary.durations,
        chunk.words.field("speaker").is_null().to_numpy(zero_copy_only=False),
        chunk.column("last_phone_duration")[: None if phones else 0],
        *map(chunk.column, ("channel", "start", "end", "timing", "opens_turn")),
    )


def describe(speech: WordFeatures, links: Links, rows: np.ndarray) -> np.ndarray:
    """The cues of the words in `rows`, whose horizons must be complete."""
    cues = np.zeros((len(rows), CUE_COUNT), np.int32)
    _describe(rows, cues, links, speech)
    return cues


@kernel
def _link(
    offsets: np.ndarray, closed: np.ndarray, channel: np.ndarray, clock: np.ndarray, tallies: np.ndarray, links: Links
) -> None:
    previous, following, earliest, latest, thread, run_start, share, lately = links
    threads = 0
    for part in range(len(closed)):
        first, stop = offsets[part], offsets[part + 1]
        edge = first
        for word in range(first, stop):
            tallies[0, channel[word]] = tallies[1, channel[word]] = 0
        for word in range(first, stop):
            while edge < stop and edge - word <= HORIZON_WORDS and clock[edge] <= clock[word] + HORIZON:
                edge += 1
            if edge < stop or closed[part]:
                latest[word] = edge - 1
            earliest[word] = max(first, word - HISTORY)
            share[word], lately[word] = tallies[0, channel[word]], tallies[1, channel[word]]
            for tally, span in ((0, HISTORY), (1, _LATELY)):
                tallies[tally, channel[word]] += 1
                if word - span >= first:
                    tallies[tally, channel[word - span]] -= 1
            before = word - 1
            run_start[word] = run_start[before] if word > first and channel[before] == channel[word] else word
            while before >= earliest[word] and channel[before] != channel[word]:
                before -= 1
            if before < earliest[word]:
                thread[word] = threads
                threads += 1
                continue
            previous[word], thread[word] = before, thread[before]
            if latest[before] < 0 or latest[before] >= word:
                following[before] = word


@kernel
def _bin(kind: int | np.integer, seconds: float) -> int:
    return _BINS[kind, int(min(max(seconds, -2.0), 5.9) * _TICKS + (2 * _TICKS + 0.5))]


@kernel
def _pause(seconds: float, timing: int, opens_turn: bool, others: int) -> int:
    """Measured pauses, gaps between timed turns, and untimed turn changes each have values of their own."""
    if timing == _BY_WORD:
        return 1 + _bin(_PAUSE, seconds)
    if not opens_turn:
        return 18
    return 20 + _bin(_GAP, seconds) if timing == _BY_SEGMENT else 30 + (others > 0)


@kernel
def _describe(rows: np.ndarray, cues: np.ndarray, links: Links, speech: WordFeatures) -> None:
    previous, following, earliest, latest, _, run_start, share, lately = links
    token, mark, marks_before, case, usual_duration, unnamed, last_phone = speech[:7]
    channel, start, end, timing, opens_turn = speech[7:]
    for row in range(len(rows)):
        word = rows[row]
        first, last, speaker = earliest[word], latest[word], channel[word]

        # The speaker's own words, from this one on.
        at, own, ending = word, 0, 0
        while 0 <= at <= last:
            after = following[at]
            if own <= 4:
                cues[row, Cue.WORD.value + own] = token[at]
            if own <= 2:
                cues[row, Cue.MARK.value + own], cues[row, Cue.CASE.value + own] = mark[at], case[at]
                if 0 <= after <= last:
                    pause = _pause(start[after] - end[at], timing[after], opens_turn[after], after - at - 1)
                    cues[row, Cue.PAUSE.value + own] = pause
            if own <= 1 and timing[at] <= _BY_SEGMENT:
                seconds, base = end[at] - start[at], 1 + 16 * timing[at]
                cues[row, Cue.STRETCH.value + own] = base + _bin(_STRETCH, seconds / usual_duration[token[at]])
                seconds = 2 * last_phone[at] if len(last_phone) and last_phone[at] >= 0 else seconds
                cues[row, Cue.DURATION.value + own] = base + _bin(_DURATION, seconds)
            if not ending and mark[at] >= PERIOD:
                ending = mark[at]
            at, own = after, own + 1
        cues[row, Cue.MARK_AHEAD.value] = ending
        cues[row, Cue.OWN_AHEAD.value] = _COUNTS[own - 1]
        cues[row, Cue.OTHERS_AHEAD.value] = _COUNTS[last - word - own + 1]
        cues[row, Cue.OTHERS_AFTER.value] = _COUNTS[(following[word] - 1 if own > 1 else last) - word]

        # And back from it.
        after, next_token = word, cues[row, Cue.WORD_1.value]
        for back in range(6):
            at = previous[after]
            if at < first:
                break
            if back < 2:
                cues[row, Cue.WORD_BACK_1.value + back] = token[at]
                pause = _pause(start[after] - end[at], timing[after], opens_turn[after], after - at - 1)
                cues[row, Cue.PAUSE_BACK_1.value + back] = pause
            if back == 0:
                cues[row, Cue.MARK_BACK_1.value] = mark[at]
                cues[row, Cue.OTHERS_BEFORE.value] = _COUNTS[word - at - 1]
                if timing[at] == _BY_WORD:
                    seconds = 2 * last_phone[at] if len(last_phone) and last_phone[at] >= 0 else end[at] - start[at]
                    cues[row, Cue.DURATION_BACK_1.value] = 1 + _bin(_DURATION, seconds)
            if token[at] == next_token:
                cues[row, Cue.RESTART.value] = 1 + back
                if back:
                    break
            after = at
        cues[row, Cue.REPEATS.value] = (
            (token[word] == next_token)
            + 2 * (token[word] == cues[row, Cue.WORD_2.value])
            + 4 * (token[word] == cues[row, Cue.WORD_BACK_1.value])
            + 8 * (own > 1 and next_token == cues[row, Cue.WORD_BACK_1.value])
        )

        punctuated = marks_before[last + 1] > marks_before[first]
        cues[row, Cue.STYLE.value] = 1 + timing[word] + 3 * punctuated + 6 * unnamed[word]
        cues[row, Cue.OWN_SHARE.value], cues[row, Cue.OWN_LATELY.value] = _COUNTS[share[word]], 1 + lately[word]
        cues[row, Cue.OWN_RUN.value] = _COUNTS[word - max(run_start[word], first)]

        # The other speakers.
        other = run_start[word] - 1
        if other >= first:
            for at in range(other, max(first, word - 2 * _LATELY) - 1, -1):
                if token[at] == token[word] and channel[at] != speaker:
                    cues[row, Cue.ECHO.value] = _COUNTS[word - at - 1]
                    break
            run = max(run_start[other], first)
            goes_on = 0
            for at in range(word + 1, last + 1):
                goes_on += channel[at] == channel[other]
            cues[row, Cue.OTHER_LAST.value], cues[row, Cue.OTHER_FIRST.value] = token[other], token[run]
            cues[row, Cue.OTHER_LAST_BUT_ONE.value] = token[previous[other]] if previous[other] >= first else 0
            cues[row, Cue.MARK_OTHER_LAST.value] = mark[other]
            cues[row, Cue.OTHER_RUN.value], cues[row, Cue.OTHER_GOES_ON.value] = _COUNTS[other - run], _COUNTS[goes_on]
            if timing[word] <= _BY_SEGMENT:
                cues[row, Cue.SINCE_OTHER.value] = 1 + 16 * timing[word] + _bin(_OFFSET, start[word] - end[other])
        if last - word >= own:
            other = word + 1
            while channel[other] == speaker:
                other += 1
            cues[row, Cue.OTHER_NEXT.value] = token[other]
            cues[row, Cue.OTHER_NEXT_BUT_ONE.value] = token[following[other]] if 0 <= following[other] <= last else 0
            cues[row, Cue.MARK_OTHER_NEXT.value], cues[row, Cue.CASE_OTHER_NEXT.value] = mark[other], case[other]
            if timing[word] <= _BY_SEGMENT:
                cues[row, Cue.UNTIL_OTHER.value] = 1 + 16 * timing[word] + _bin(_OFFSET, start[other] - end[word])
