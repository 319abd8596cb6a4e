"""Finds e-mail addresses, also those spread over words: "jo dot smith at example dot com".

Any word could turn out to be the name before an "at". Waiting on every word would delay every alert, so a name is
looked for only after a cue such as "email" or "it's", or where a speaker begins. Elsewhere the mask starts at the
first word that gives the address away. Past the end of a turn, only what was announced as an address is waited for.
"""

import numpy as np
from numba.extending import register_jitable

from dialogrank.arrays.kernels import kernel
from dialogrank.masking.lexicon import InAddress
from dialogrank.masking.numbers import ADDRESS, LONG_WAIT_SECONDS, SHORT_WAIT_WORDS
from dialogrank.masking.words import Words

CUE_WORDS = 40
LEAD_WORDS = 3  # How soon after "email", or in the answer to it, an announced address begins.
MAX_WORDS = 40
MAX_NAMES = 2  # Plain words in a row: "jo smith at".
IDLE, IN_NAME, IN_DOMAIN, MASKED = 0, 1, 2, 3

ADDRESS_MEMORY = np.dtype(
    [(name, "<i8") for name in ("step", "channel", "first", "last", "at", "names", "cue_until", "lead_until")]
    + [
        ("asked", "<i8"),  # The speaker of the moment has said "email".
        ("announced", "<i8"),
        ("kind", "<i8"),  # Of the last word of the address so far.
        ("previous_kind", "<i8"),  # Of the last word of the part.
        ("previous_channel", "<i8"),
        ("last_clock", "<f8"),
    ]
)


@kernel
def mark_addresses(words: Words, spans: np.ndarray, memories: np.ndarray, marks: np.ndarray) -> None:
    """Reads each part's new words, updating `marks`, its memory and its span's `decided`."""
    entries, spelling, channel, clock, ends_turn = words
    for part in range(len(spans)):
        span, memory = spans[part], memories[part]
        for word in range(span.new, span.stop):
            entry = entries[spelling[word]]
            kind, position = entry.in_address, word - span.origin
            is_new_speaker = position == 0 or channel[word] != memory.previous_channel
            if is_new_speaker:
                memory.lead_until, memory.asked = position + LEAD_WORDS if memory.asked else 0, 0
            if kind == InAddress.FILLER:
                kind = memory.previous_kind
                memory.lead_until += 1
            elif kind == InAddress.MAIL:
                memory.cue_until, memory.lead_until, memory.asked = position + CUE_WORDS, position + 1 + LEAD_WORDS, 1
            elif kind == InAddress.CUE:
                memory.cue_until = position + CUE_WORDS
            elif kind == InAddress.COMPLETE or kind == InAddress.AT_DOMAIN:
                marks[word], memory.lead_until, memory.asked = ADDRESS, 0, 0

            is_own = channel[word] == memory.channel
            if memory.step != IDLE and (
                position - memory.last > SHORT_WAIT_WORDS
                or position - memory.first > MAX_WORDS
                or clock[word] - memory.last_clock > LONG_WAIT_SECONDS
                # Someone else may say "okay" inside an address, but one plain word is no reason to ignore them.
                or (not is_own and memory.step == IN_NAME and _is_plain(memory.kind) and kind != InAddress.COMMON)
            ):
                memory.step = IDLE

            if entry.in_address != InAddress.FILLER and (is_own or memory.step == IDLE):
                was_masked = memory.step == MASKED
                if memory.step != IDLE:
                    _follow(memory, kind, position)
                if memory.step == IDLE:
                    _begin(memory, kind, position, is_new_speaker)
                if memory.step == MASKED:
                    for earlier in range(word if was_masked else span.origin + memory.first, word + 1):
                        if channel[earlier] == channel[word]:
                            marks[earlier] = ADDRESS
                memory.channel, memory.kind, memory.last, memory.last_clock = channel[word], kind, position, clock[word]
                memory.announced |= kind == InAddress.JOINER or kind == InAddress.DOT or kind == InAddress.NAME_AT
                if entry.ends_sentence and not InAddress.SPELLED <= kind <= InAddress.DOT:
                    memory.step = IDLE
                if kind == InAddress.COMPLETE or (ends_turn[word] and memory.step != MASKED and not memory.announced):
                    memory.step = IDLE
            if entry.ends_sentence:
                kind, memory.lead_until = InAddress.OPENER, 0
            memory.previous_kind = kind
            memory.previous_channel = channel[word]
        if not span.closed and (memory.step == IN_NAME or memory.step == IN_DOMAIN):
            span.decided = min(span.decided, span.origin + memory.first)


@register_jitable
def _begin(memory: np.record, kind: int, position: int, is_new_speaker: bool) -> None:
    """Starts an address at this word, if one could start here."""
    before = memory.previous_kind
    is_expected = is_new_speaker or position < memory.cue_until or before == InAddress.OPENER or before == InAddress.AT
    if kind == InAddress.NAME_AT or (kind == InAddress.AT and not InAddress.COMMON <= before <= InAddress.OPENER):
        memory.step, memory.at, memory.names = IN_DOMAIN, position, 0
    elif InAddress.LETTER <= kind <= InAddress.DOT or (is_expected and kind == InAddress.SPELLED):
        memory.step, memory.names = IN_NAME, MAX_NAMES
    elif is_expected and (kind == InAddress.NAME or InAddress.ENDING <= kind <= InAddress.DOMAIN):
        memory.step, memory.names = IN_NAME, 1
    memory.first = position
    memory.announced = position < memory.lead_until or (before == InAddress.AT and position < memory.cue_until)


@register_jitable
def _follow(memory: np.record, kind: int, position: int) -> None:
    """Takes the next word of the speaker who may be giving an address."""
    after_dot = memory.kind == InAddress.DOT
    is_joined = after_dot or memory.kind == InAddress.JOINER
    if memory.step == MASKED:  # Only "dot uk" can follow.
        if not after_dot and kind != InAddress.DOT:
            memory.step = IDLE
    elif kind == InAddress.AT_DOMAIN:
        memory.step = MASKED
    elif kind == InAddress.AT or kind == InAddress.NAME_AT:
        if memory.step == IN_DOMAIN:  # "Support at jo at".
            memory.first = memory.at + 1
        memory.step, memory.at, memory.names = IN_DOMAIN, position, 0
    elif memory.step == IN_DOMAIN and (
        kind == InAddress.DOMAIN
        or (kind == InAddress.PROVIDER and memory.first < memory.at)
        or (after_dot and (kind == InAddress.ENDING or kind == InAddress.COMMON))
    ):
        memory.step = MASKED
    elif InAddress.COMMON <= kind <= InAddress.OPENER and not is_joined and not _is_mail(memory, kind):
        memory.step = IDLE
    elif not InAddress.SPELLED <= kind <= InAddress.DOT:
        memory.names = 1 if is_joined else memory.names + 1
        if memory.names > MAX_NAMES + (memory.step == IN_DOMAIN):
            if position < memory.cue_until:
                memory.step, memory.first, memory.names = IN_NAME, memory.last, MAX_NAMES
                memory.announced = 0
            else:
                memory.step = IDLE


@register_jitable
def _is_plain(kind: int) -> bool:
    return kind == InAddress.NAME or kind == InAddress.SPELLED


@register_jitable
def _is_mail(memory: np.record, kind: int) -> bool:
    """In a domain, as in "at g mail dot com", a cue is just a name."""
    return InAddress.MAIL <= kind <= InAddress.CUE and memory.step == IN_DOMAIN
