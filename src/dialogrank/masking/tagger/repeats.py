"""Remembers what was found in a conversation, to find it again when it is repeated or spelled out."""

import numpy as np

from dialogrank.masking.kinds import Kind
from dialogrank.masking.tagger.spellings import TEXT_BYTES
from dialogrank.masking.words import inner, wide

SLOTS, PROBES = 256, 4
TAPE = 192
SHARED = 5  # The fewest letters that show a word to be made from a name.
SPELLED = 4  # The fewest letters or digits that show a piece of the tape to be repeated.

REPEATS = np.dtype(
    [
        ("known", "<u4", SLOTS),  # A hash table of words. The low four bits hold the kind.
        ("tape", "u1", TAPE),  # The letters and digits of the latest personal words, as a ring.
        ("tape_kinds", "u1", TAPE),
        ("written", "<i4"),
        ("reading", "<i4"),  # One more than the place on the tape that is being spelled out, or 0.
    ],
    align=True,
)


@inner
def recall(repeats: np.record, stem: int) -> int:
    """The kind under which a word was last remembered."""
    for probe in range(PROBES):
        entry = repeats.known[((stem >> 4) + probe) % SLOTS]
        if not entry or entry >> 4 == stem >> 4:
            return wide(entry & 15)
    return 0


@inner
def remember(repeats: np.record, stem: int, kind: int) -> None:
    """Where the table is full, what is not masked makes way first, and never displaces what is."""
    chosen = -1 if kind >= Kind.PERSON else wide(stem >> 4) % SLOTS
    for probe in range(PROBES):
        slot = (wide(stem >> 4) + probe) % SLOTS
        entry = repeats.known[slot]
        if not entry or entry >> 4 == stem >> 4:
            chosen = slot if not entry or kind < Kind.PERSON else -1
            break
        if entry & 15 >= Kind.PERSON:
            chosen = slot
    if chosen >= 0:
        repeats.known[chosen] = stem >> 4 << 4 | kind


@inner
def record(repeats: np.record, spelling: np.record, kind: int) -> None:
    for at in range(min(spelling.size, TEXT_BYTES)):
        repeats.tape[repeats.written % TAPE], repeats.tape_kinds[repeats.written % TAPE] = spelling.text[at], kind
        repeats.written += 1


@inner
def follows(repeats: np.record, spelling: np.record, place: int) -> bool:
    """Whether the tape has this word at `place`."""
    if not spelling.is_piece or spelling.size > TEXT_BYTES or place + spelling.size > repeats.written:
        return False
    for at in range(spelling.size):  # noqa: SIM110 (numba has no generators)
        if repeats.tape[(place + at) % TAPE] != spelling.text[at]:
            return False
    return True


@inner
def find_spelled(repeats: np.record, spellings: np.ndarray, codes: np.ndarray, word: int, horizon: int) -> int:
    """The place on the tape that the letters or digits from `word` on spell out, or -1."""
    first, horizon = spellings[codes[word]], max(horizon, word + 1)
    if repeats.reading and follows(repeats, first, repeats.reading - 1):
        return repeats.reading - 1
    for place in range(max(repeats.written - TAPE, 0), repeats.written):
        if repeats.tape[place % TAPE] == first.text[0]:
            size, ahead = 0, word
            while ahead < horizon and size < SPELLED and follows(repeats, spellings[codes[ahead]], place + size):
                size += spellings[codes[ahead]].size
                ahead += 1
            if size >= SPELLED:
                return place
    return -1


@inner
def holds_name(repeats: np.record, spelling: np.record) -> bool:
    """Whether the word has a part of the customer's name in it, as a user name or a misspelling does."""
    for place in range(max(repeats.written - TAPE, 0), repeats.written - SHARED + 1):
        if repeats.tape_kinds[place % TAPE] == repeats.tape_kinds[(place + SHARED - 1) % TAPE] == Kind.NAME:
            for start in range(min(spelling.size, TEXT_BYTES) - SHARED + 1):
                same = 0
                while same < SHARED and repeats.tape[(place + same) % TAPE] == spelling.text[start + same]:
                    same += 1
                if same == SHARED:
                    return True
    return False
