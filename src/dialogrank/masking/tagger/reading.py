"""Reads each conversation's words in order, and decides each word's kind.

A word in a turn record is judged with the rest of its turn, which arrived with it. A word of a word table is judged
by what came before, and waits for a few more words only if that leaves a doubt. So the kinds depend on the words alone,
never on how they were cut into chunks.
"""

from typing import NamedTuple

import numpy as np

from dialogrank.arrays.kernels import kernel
from dialogrank.masking.kinds import Kind
from dialogrank.masking.lexicon import InEmail
from dialogrank.masking.speakers import Party
from dialogrank.masking.tagger import repeats as memory
from dialogrank.masking.tagger.context import RECENT, enter, find_cue, note, note_cue
from dialogrank.masking.tagger.features import MAX_FEATURES
from dialogrank.masking.tagger.judging import WAIT, Room, judge
from dialogrank.masking.tagger.model import CLASSES, HIDDEN, TABLE_AHEAD, TURN_AHEAD, Cue, Network, Vocabulary
from dialogrank.masking.tagger.spellings import IS, MY, QUESTION_MARK, STOP
from dialogrank.masking.words import Words, inner, wide

_WORDY_REQUESTS = (1 << Cue.SPELLING + 1) - 1


class Talk(NamedTuple):
    """What the tagger is given beside `Words`."""

    spellings: np.ndarray  # A `SPELLING` for each distinct spelling.
    speaker: np.ndarray  # For each word, its row of the next two.
    parties: np.ndarray
    names: np.ndarray  # The stems of the names in the speaker's label, then zeros.


@kernel
def tag_words(
    words: Words,
    talk: Talk,
    spans: np.ndarray,
    slots: np.ndarray,
    contexts: np.ndarray,
    vocabulary: Vocabulary,
    network: Network,
    kinds: np.ndarray,
) -> None:
    """Sets the `kinds` of each part's new words up to its span's `decided`.

    A part's context is `contexts[slots[part]]`. Whole conversations share slot 1, and slot 0 stays blank.
    """
    room = Room(np.empty(MAX_FEATURES, np.int64), np.empty(HIDDEN, np.int32), np.empty(CLASSES))
    spellings = talk.spellings
    for part in range(len(spans)):
        if slots[part] == 1:
            contexts[1] = contexts[0]
        span, context = spans[part], contexts[slots[part]]
        for word in range(span.new, span.stop):
            spelling, entry = spellings[words.spelling[word]], words.entries[words.spelling[word]]
            kind = wide(entry.form)
            if arrive(context, words, talk, word, vocabulary):
                horizon = horizon_of(context, words, spellings, word, span)
                recalled = memory.recall(context.repeats, spelling.stem)
                is_repeat = kind > 0 and spelling.is_common  # Such as "[name]", which is not to be remembered.
                if horizon < 0 and context.in_turn:
                    kind = WAIT
                elif not kind and (recalled or is_candidate(context, words, spellings, word, horizon)):
                    kind = judge(context, words, spellings, word, horizon, recalled, vocabulary, network, room)
                    is_repeat = recalled == kind
                    if kind != WAIT and spelling.is_piece and (context.repeats.reading or not spelling.is_plain):
                        place = memory.find_spelled(context.repeats, spellings, words.spelling, word, horizon)
                        if place >= 0:
                            kind, is_repeat = wide(context.repeats.tape_kinds[place % memory.TAPE]), True
                            context.repeats.reading = place + spelling.size + 1
                if kind == WAIT:
                    span.decided = word
                    break
                take(context, spelling, kind, is_repeat, vocabulary)
                context.joins = kind == Kind.EMAIL and InEmail.JOINER <= entry.in_email <= InEmail.AT
            kinds[word] = kind
            leave(context, words, word)


@inner
def arrive(context: np.record, words: Words, talk: Talk, word: int, vocabulary: Vocabulary) -> bool:
    """Notes the word's turn and speaker. False for a filler, which the tagger passes over."""
    spelling = talk.spellings[words.spelling[word]]
    context.in_turn |= words.opens_turn[word]
    if spelling.is_filler:
        return False
    if not context.entered:
        speaker = talk.speaker[word]
        enter(context, words.channel[word], talk.parties[speaker])
        if not context.turn_words:
            for stem in talk.names[speaker]:
                if stem:
                    is_customer = context.party == Party.CUSTOMER
                    memory.remember(context.repeats, stem, Kind.NAME.value if is_customer else Kind.PERSON.value)
        if spelling.label:
            note_cue(
                context, find_cue(0, context.hashes[(context.position - 1) % RECENT], spelling.label, vocabulary)[0], 1
            )
        context.entered = 1
    return True


@inner
def take(context: np.record, spelling: np.record, kind: int, is_repeat: bool, vocabulary: Vocabulary) -> None:
    if not (is_repeat and spelling.is_piece):
        context.repeats.reading = 0
    if Kind.NAME <= kind <= Kind.REFERENCE and not is_repeat:
        if spelling.size > (2 if spelling.digits else 1) and not (kind == Kind.EMAIL and spelling.is_common):
            memory.remember(context.repeats, spelling.stem, kind)
        if kind < Kind.PERSON:
            memory.record(context.repeats, spelling, kind)
    note(context, spelling, kind if kind <= Kind.REFERENCE else 0, vocabulary)


@inner
def leave(context: np.record, words: Words, word: int) -> None:
    context.entered = 0
    if words.ends_turn[word]:
        context.in_turn, context.turn_ended = 0, 1


@inner
def horizon_of(context: np.record, words: Words, spellings: np.ndarray, word: int, span: np.record) -> int:
    """The end of the words that are read with this one, or -1 if they have not all come."""
    for ahead in range(word, word + (TURN_AHEAD if context.in_turn else TABLE_AHEAD)):
        if words.ends_turn[ahead]:
            return ahead + 1
        spelling = spellings[words.spelling[ahead]]
        if not context.in_turn and (spelling.is_watched or STOP <= spelling.mark <= QUESTION_MARK):
            return ahead + 1
        if ahead + 1 == span.stop:
            return span.stop if span.closed else -1
        if words.channel[ahead + 1] != words.channel[word]:
            return ahead + 1
    return ahead + 2


@inner
def is_candidate(context: np.record, words: Words, spellings: np.ndarray, word: int, horizon: int) -> bool:
    """Whether the network need look at this word. It is spared everyday words with nothing near to suggest more."""
    spelling, position = spellings[words.spelling[word]], context.position
    if not spelling.is_plain or (context.last_kind and position - context.personal_at <= 2):
        return True
    if context.introducing_at and position - context.introducing_at == 1:
        return True
    if 0 < context.cue <= Cue.SPELLING and position - context.cue_at <= 6:
        return True
    if context.requests & _WORDY_REQUESTS and context.turn_words < 5:
        for cue in range(1, Cue.SPELLING + 1):
            if context.requests >> cue & 1 and context.is_question[cue] and not context.given[cue]:
                return True
    if not context.in_turn or horizon < word + 3:
        return False
    following = words.spelling[word + 1]
    is_explained = spellings[following].hash == IS and spellings[words.spelling[word + 2]].hash == MY
    return is_explained or words.entries[following].in_email >= InEmail.JOINER
