"""What the tagger remembers of a conversation: the last few words, the open requests, and who does what."""

import numpy as np

from dialogrank.masking.kinds import Kind
from dialogrank.masking.speakers import Party
from dialogrank.masking.tagger.model import Cue, Vocabulary
from dialogrank.masking.tagger.repeats import REPEATS
from dialogrank.masking.tagger.spellings import IS, MY, STOP, THIS, mix
from dialogrank.masking.words import inner, wide

RECENT = 16
SIDES = 4  # Speakers told apart. In a larger meeting some share their counts.
CUES = int(Cue.SERVING)
OPEN_TURNS, ANSWERED_TURNS = 60, 8  # How long a request is remembered: unanswered, and after its last answer.
OWN_BREAK, NEW_SPEAKER = 1, 2  # These stand among the recent words for the end of a turn.

# All zeros is a conversation that has not begun. Positions count words and ends of turns.
CONTEXT = np.dtype(
    [
        *((name, "<u4", RECENT) for name in ("hashes", "words", "clusters", "patterns", "usages")),
        *((name, "u1", RECENT) for name in ("marks", "kinds")),
        *((name, "<i4") for name in ("position", "turn", "turn_words", "channel", "party", "speakers")),
        ("in_turn", "<i4"),  # Inside a turn record, whose remaining words have come with it.
        ("turn_ended", "<i4"),
        ("entered", "<i4"),  # The next word's turn has been noted, but the word is waiting.
        ("familiar", "<i4"),  # A running count of words that are not English.
        *((name, "<i4") for name in ("cue", "cue_at", "cue_turn", "cue_channel", "earlier_cue")),
        *((name, "<i4") for name in ("asking_at", "introducing_at", "personal_at", "last_kind", "meeting")),
        ("in_row", "<i4"),  # The last word was a number, and not a reference.
        ("joins", "<i4"),  # The last word was one such as "at" or "dot" in an e-mail address.
        ("has_roles", "<i4"),  # An agent or a customer has spoken.
        ("requests", "<i4"),  # A bit for each cue that is open.
        *((name, "<i4", CUES) for name in ("asked_turn", "asker", "is_question", "given")),
        *((name, "u1", SIDES) for name in ("serving", "needing")),
        ("repeats", REPEATS),
    ],
    align=True,
)

# The kind that answers each cue.
_ANSWERS = np.zeros(CUES, np.int64)
for _kind, _cues in {
    Kind.NAME: [Cue.NAME],
    Kind.ADDRESS: [Cue.ADDRESS, Cue.POSTCODE],
    Kind.EMAIL: [Cue.EMAIL],
    Kind.PHONE: [Cue.PHONE],
    Kind.CARD: [Cue.CARD, Cue.CODE, Cue.EXPIRY],
    Kind.ACCOUNT: [Cue.ACCOUNT],
    Kind.SECRET: [Cue.PASSWORD, Cue.QUESTION, Cue.PIN],
    Kind.USERNAME: [Cue.USERNAME],
    Kind.BIRTH: [Cue.BIRTH],
}.items():
    _ANSWERS[_cues] = _kind


@inner
def enter(context: np.record, channel: int, party: int) -> None:
    """Notes who says the next word, and whether it begins a turn."""
    is_new_speaker = channel != context.channel or not context.position
    if is_new_speaker or context.turn_ended:
        at = context.position % RECENT
        context.words[at] = context.clusters[at] = context.patterns[at] = NEW_SPEAKER if is_new_speaker else OWN_BREAK
        context.usages[at] = context.hashes[at] = context.marks[at] = context.kinds[at] = 0
        context.position += 1
        context.turn += 1
        context.turn_words = context.turn_ended = 0
        for cue in range(1, CUES if context.requests else 0):
            is_brief = context.given[cue] or not _ANSWERS[cue] or not context.is_question[cue]
            if context.turn - context.asked_turn[cue] > (ANSWERED_TURNS if is_brief else OPEN_TURNS):
                context.requests &= ~(1 << cue)
    context.channel, context.party, context.speakers = channel, party, max(context.speakers, channel + 1)
    context.has_roles |= party >= Party.AGENT


@inner
def keeps_names(context: np.record) -> bool:
    """Whether this is a meeting. Two named people, or three voices, may be a call for service, if they act so."""
    is_asked = context.requests >> Cue.NAME.value & 1 and context.is_question[Cue.NAME.value]
    if context.has_roles:
        return False
    if context.party == Party.NAMED:
        return context.speakers > 2 or not (is_asked or context.serving[0] or context.serving[1])
    return context.speakers > 3 and not is_asked


@inner
def introduces_agent(context: np.record) -> bool:
    """Whether a speaker who is known to be the agent has just said "this is" or "my name is"."""
    hashes, at = context.hashes, context.position
    is_said = hashes[(at - 1) % RECENT] == IS and (hashes[(at - 2) % RECENT] == THIS or hashes[(at - 3) % RECENT] == MY)
    return is_said and context.party == Party.AGENT


@inner
def note(context: np.record, spelling: np.record, kind: int, vocabulary: Vocabulary) -> None:
    """Takes a word whose kind is decided."""
    position = context.position
    if Kind.NAME <= kind <= Kind.BIRTH:
        context.personal_at, context.last_kind = position, kind
        context.needing[context.channel % SIDES] |= kind != Kind.NAME
        for cue in range(1, CUES):
            if _ANSWERS[cue] == kind and context.requests >> cue & 1:
                context.given[cue] += spelling.digits if kind != Kind.NAME and spelling.digits else 1
                context.asked_turn[cue] = context.turn
    elif spelling.ends_cue:
        before = context.hashes[(position - 1) % RECENT], context.hashes[(position - 2) % RECENT]
        cue, length = find_cue(before[1], before[0], spelling.hash, vocabulary)
        note_cue(context, cue, length)
    at = position % RECENT
    context.hashes[at], context.words[at], context.clusters[at] = spelling.hash, spelling.word, spelling.cluster
    context.patterns[at], context.usages[at], context.marks[at] = spelling.pattern, spelling.usage, spelling.mark
    context.kinds[at], context.in_row = kind, spelling.digits > 0 and kind != Kind.REFERENCE
    if spelling.mark == STOP:
        context.asking_at = 0
    if not kind and not spelling.digits:
        context.familiar += (0 if spelling.is_common else 64) - (context.familiar + 15) // 16
    context.position += 1
    context.turn_words += 1


@inner
def find_cue(first: int, second: int, last: int, vocabulary: Vocabulary) -> tuple[int, int]:
    """The cue of the longest phrase that ends these three words, and the phrase's length."""
    hashes, pair = vocabulary.cue_hashes, mix(second, last)
    for length, phrase in ((3, mix(first, pair)), (2, pair), (1, wide(last))):
        at = np.searchsorted(hashes, phrase)
        if at < len(hashes) and hashes[at] == phrase:
            return wide(vocabulary.cues[at]), length
    return 0, 0


@inner
def note_cue(context: np.record, cue: int, length: int) -> None:
    position, side = context.position, context.channel % SIDES
    if length > 1 and context.cue and position - context.cue_at < length and cue < CUES:
        context.requests &= ~(1 << context.cue)  # The longer phrase corrects the shorter: "name", then "name of".
        context.cue = context.earlier_cue
    if cue == Cue.SERVING:
        context.serving[side] = min(context.serving[side] + 1, 2)
    elif cue == Cue.NEEDING:
        context.needing[side] |= 2
    elif cue == Cue.MEETING:
        context.meeting = 1
    elif cue == Cue.ASKING:
        context.asking_at = position
    elif cue == Cue.INTRODUCING:
        context.introducing_at = position
    elif cue:
        is_question = context.asking_at > 0 and position - context.asking_at <= min(context.turn_words, 14)
        is_question |= context.turn_words < 4 and context.serving[side] > 0
        # "Hang on, my card is upstairs" does not close the request for it.
        if is_question or not (context.requests >> cue & 1 and context.asker[cue] != context.channel):
            context.asker[cue], context.is_question[cue], context.given[cue] = context.channel, is_question, 0
        context.requests |= 1 << cue
        context.asked_turn[cue] = context.turn
        context.earlier_cue = context.cue if context.cue_turn == context.turn else 0
        context.cue, context.cue_at, context.cue_turn, context.cue_channel = (
            cue,
            position,
            context.turn,
            context.channel,
        )
