"""What each act adds to the running figures of its speaker and the others."""

import numpy as np

from dialogrank.acts.schema import BASIC_ACTS
from dialogrank.arrays.kernels import kernel
from dialogrank.data.chunk import Timing
from dialogrank.sequencing.words import TURN_GAP_SECONDS

BREATH = 0.5  # A speaker who goes on within this many seconds has not stopped.
OVERLAP = 0.25  # Starting less than this before the other has finished is ordinary turn-taking.
DEAD_AIR = 2.0
RECESS = 120.0  # Among three or more, so long a gap is a break or the wait for a start. Between two it is a hold.
MONOLOGUE_PAUSE = 5.0

_STATEMENT, _, _BACKCHANNEL, _, _DISRUPTION = range(len(BASIC_ACTS))
_WORD_TIMED, _ESTIMATED = int(Timing.WORD), int(Timing.ESTIMATED)
UNKNOWN = -1

# A speaker's running figures. All zeros is one who has not spoken. Checkpoints hold them by position, so new ones
# go at the end.
FIGURES = np.dtype(
    [
        (name, "<f8")
        for name in (
            *("heard_words", "decided_words", "counted_words", "talk_time", "silence", "last_end"),
            *("turns", "has_floor", "floor_end", "broke_off", "interruptions_made", "interruptions_suffered"),
            *("monologue_start", "monologue_words", "longest_monologue", "longest_monologue_words"),
            *(f"unused_{number}" for number in range(4)),
            *("message_start", "responses", "response_seconds", "own_starts"),
        )
    ]
)


@kernel
def tally_acts(
    tallies: np.ndarray,
    speaker_offsets: np.ndarray,
    act_offsets: np.ndarray,
    seats: np.ndarray,
    kinds: np.ndarray,
    word_counts: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    timings: np.ndarray,
    opens_turn: np.ndarray,
) -> np.ndarray:
    """Takes each part's acts in the order of their first words. `seats` are their speakers' rows in `tallies`.

    Returns which of the acts are interruptions.
    """
    interrupts = np.zeros(len(seats), np.bool_)
    for part in range(len(act_offsets) - 1):
        floor, said, heard, quiet_since = -1, 0.0, 0, 0.0
        for seat in range(speaker_offsets[part], speaker_offsets[part + 1]):
            said += tallies[seat].counted_words
            heard += tallies[seat].counted_words > 0
            quiet_since = max(quiet_since, tallies[seat].last_end)
            if tallies[seat].has_floor:
                floor = seat

        for act in range(act_offsets[part], act_offsets[part + 1]):
            seat, kind, words, start, end = seats[act], kinds[act], word_counts[act], starts[act], ends[act]
            own = tallies[seat]
            if kind == UNKNOWN:
                kind = _BACKCHANNEL if words <= 2 else _STATEMENT

            if said and start - quiet_since >= DEAD_AIR and not (heard > 2 and start - quiet_since >= RECESS):
                own.silence += start - quiet_since
            # With no times, each turn is put a fixed gap after the last. Any other start came from the transcript.
            own.own_starts += opens_turn[act] and said > 0 and abs(start - quiet_since - TURN_GAP_SECONDS) > 1e-3
            goes_on = own.counted_words > 0 and start - own.last_end < BREATH
            own.talk_time += max(end - (own.last_end if goes_on else start), 0.0)
            own.last_end = max(own.last_end, end)
            quiet_since = max(quiet_since, end)

            said += words
            heard += own.counted_words == 0
            own.counted_words += words
            if opens_turn[act] or not goes_on:
                own.message_start = start

            # A lone "right" in the middle of someone's sentence is listening, whichever act it was taken for.
            if kind == _BACKCHANNEL or (words == 1 and floor >= 0 and floor != seat and end < tallies[floor].floor_end):
                continue
            is_fresh = floor == seat and start - own.floor_end >= MONOLOGUE_PAUSE
            if floor != seat:
                holder = tallies[floor if floor >= 0 else seat]
                # Captions follow each other with no gap, and an estimated end says nothing of overlap.
                margin = BREATH if holder.broke_off and timings[act] == _WORD_TIMED else -OVERLAP
                cuts_in = timings[act] != _ESTIMATED and start < holder.floor_end + margin
                if floor >= 0 and cuts_in and not (own.floor_end and start - own.floor_end < BREATH):
                    interrupts[act] = True
                    own.interruptions_made += 1
                    holder.interruptions_suffered += 1
                if end >= holder.floor_end or timings[act] == _ESTIMATED:
                    since = holder.message_start if timings[act] == _ESTIMATED else holder.floor_end
                    if floor >= 0:
                        own.responses += 1
                        own.response_seconds += max(start - since, 0.0)
                    holder.has_floor = 0.0
                    floor, own.has_floor, is_fresh = seat, 1.0, True
                    own.turns += 1
            if start - own.floor_end >= BREATH:  # A pause is no more part of a monologue than of talk time.
                own.monologue_start += start - own.floor_end
            own.floor_end, own.broke_off = max(own.floor_end, end), kind == _DISRUPTION
            if is_fresh:
                own.monologue_start, own.monologue_words = start, 0.0
            if floor == seat:
                own.monologue_words += words
                own.longest_monologue = max(own.longest_monologue, own.floor_end - own.monologue_start)
                own.longest_monologue_words = max(own.longest_monologue_words, own.monologue_words)
    return interrupts
