"""What each act adds to the running figures of its speaker and the others."""

import numpy as np

from dialogrank.acts.schema import BASIC_ACTS
from dialogrank.arrays.kernels import kernel

BREATH = 0.5  # A speaker who goes on within this many seconds has not stopped.
OVERLAP = 0.25  # Starting less than this before the other has finished is ordinary turn-taking.
DEAD_AIR = 2.0
MONOLOGUE_PAUSE = 5.0
ANSWER_WORDS = 30

_STATEMENT, _QUESTION, _BACKCHANNEL, _, _DISRUPTION = range(len(BASIC_ACTS))
UNKNOWN = -1

# A speaker's running figures. All zeros is one who has not spoken.
FIGURES = np.dtype(
    [
        (name, "<f8")
        for name in (
            *("heard_words", "decided_words", "counted_words", "talk_time", "silence", "last_end"),
            *("turns", "has_floor", "floor_end", "broke_off", "interruptions_made", "interruptions_suffered"),
            *("monologue_start", "monologue_words", "longest_monologue", "longest_monologue_words"),
            *("open_questions", "question_end", "answer_by", "unanswered_questions"),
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
) -> None:
    """Takes each part's acts in the order of their first words. `seats` are their speakers' rows in `tallies`."""
    for part in range(len(act_offsets) - 1):
        everyone = range(speaker_offsets[part], speaker_offsets[part + 1])
        floor, said, quiet_since, has_questions = -1, 0.0, 0.0, True
        for seat in everyone:
            said += tallies[seat].counted_words
            quiet_since = max(quiet_since, tallies[seat].last_end)
            if tallies[seat].has_floor:
                floor = seat

        for act in range(act_offsets[part], act_offsets[part + 1]):
            seat, kind, words, start, end = seats[act], kinds[act], word_counts[act], starts[act], ends[act]
            own = tallies[seat]
            if kind == UNKNOWN:
                kind = _BACKCHANNEL if words <= 2 else _STATEMENT

            if said and start - quiet_since >= DEAD_AIR:
                own.silence += start - quiet_since
            goes_on = own.counted_words > 0 and start - own.last_end < BREATH
            own.talk_time += max(end - (own.last_end if goes_on else start), 0.0)
            own.last_end = max(own.last_end, end)
            quiet_since = max(quiet_since, end)

            if has_questions:
                has_questions = False
                for other in everyone:
                    asker = tallies[other]
                    if said > asker.answer_by:
                        asker.unanswered_questions += asker.open_questions
                        asker.open_questions = 0.0
                    elif other != seat and end >= asker.question_end and kind in (_STATEMENT, _BACKCHANNEL):
                        asker.open_questions = 0.0
                    has_questions |= asker.open_questions > 0
            said += words
            own.counted_words += words
            if kind == _QUESTION:
                own.open_questions += 1
                own.question_end, own.answer_by, has_questions = end, said + ANSWER_WORDS, True

            # A lone "right" in the middle of someone's sentence is listening, whichever act it was taken for.
            if kind == _BACKCHANNEL or (words == 1 and floor >= 0 and floor != seat and end < tallies[floor].floor_end):
                continue
            is_fresh = floor == seat and start - own.floor_end >= MONOLOGUE_PAUSE
            if floor != seat:
                holder = tallies[floor if floor >= 0 else seat]
                cuts_in = start < holder.floor_end + (BREATH if holder.broke_off else -OVERLAP)
                if floor >= 0 and cuts_in and not (own.floor_end and start - own.floor_end < BREATH):
                    own.interruptions_made += 1
                    holder.interruptions_suffered += 1
                if end >= holder.floor_end:
                    holder.has_floor = 0.0
                    floor, own.has_floor, is_fresh = seat, 1.0, True
                    own.turns += 1
            own.floor_end, own.broke_off = max(own.floor_end, end), kind == _DISRUPTION
            if is_fresh:
                own.monologue_start, own.monologue_words = start, 0.0
            if floor == seat:
                own.monologue_words += words
                own.longest_monologue = max(own.longest_monologue, own.floor_end - own.monologue_start)
                own.longest_monologue_words = max(own.longest_monologue_words, own.monologue_words)
