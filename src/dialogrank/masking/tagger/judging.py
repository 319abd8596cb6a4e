"""Decides one word's kind: the network's verdict, and the few rules that overrule it."""

from typing import NamedTuple

import numpy as np

from dialogrank.masking.kinds import Kind
from dialogrank.masking.lexicon import InEmail, InNumber
from dialogrank.masking.speakers import Party
from dialogrank.masking.tagger.context import introduces_agent, keeps_names
from dialogrank.masking.tagger.features import features_after, features_before
from dialogrank.masking.tagger.model import CLASSES, HIDDEN, Cue, Network, Vocabulary
from dialogrank.masking.tagger.repeats import holds_name
from dialogrank.masking.tagger.spellings import QUESTION_MARK
from dialogrank.masking.words import Words, inner, wide

WAIT = -1
PERSONAL, SURELY_PERSON, SURELY_REFERENCE = 0.4, 0.6, 0.9  # The least probability of each verdict.
MAYBE_CUSTOMER = 0.15  # To mask an agent's name does little harm, so a name goes if it may be the customer's.
_NAME_BYTES = 15  # Five Chinese or Japanese characters.
DOUBT = 0.04  # In a word table, a word waits unless it is this near to certain.


class Room(NamedTuple):
    """Space to work in."""

    features: np.ndarray
    hidden: np.ndarray
    scores: np.ndarray


@inner
def judge(
    context: np.record,
    words: Words,
    spellings: np.ndarray,
    word: int,
    horizon: int,
    recalled: int,
    vocabulary: Vocabulary,
    network: Network,
    room: Room,
) -> int:
    """The word's kind, or WAIT if it needs later words and they have not come, which `horizon` then says by -1."""
    features, hidden, scores = room
    spelling = spellings[words.spelling[word]]
    if context.joins and context.turn_words:
        return Kind.EMAIL.value
    if words.entries[words.spelling[word]].unspaced and not recalled:
        is_asked = context.requests >> Cue.NAME.value & 1 and not context.given[Cue.NAME.value]
        return Kind.NAME.value if is_asked and spelling.size <= _NAME_BYTES else 0
    if Kind.NAME <= recalled < Kind.PERSON and not spelling.is_common:
        is_attendee = recalled == Kind.NAME and context.speakers > (2 if context.party == Party.NAMED else 4)
        return Kind.PERSON.value if is_attendee and keeps_names(context) else recalled
    for unit in range(HIDDEN):
        hidden[unit] = 0
    _accumulate(network, features, features_before(context, spelling, recalled, features), hidden)
    may_repeat = spelling.is_piece and not spelling.is_plain and context.repeats.written > 0
    personal = 0.5 if context.in_turn or may_repeat or spelling.digits >= 3 else _classify(network, hidden, scores)
    if DOUBT < personal < 1 - DOUBT:
        if horizon < 0:
            return WAIT
        if _is_dictated_email(context, words, spelling, word, horizon):
            return Kind.EMAIL.value
        count = features_after(context, words, spellings, word, horizon, vocabulary, features, 0)
        _accumulate(network, features, count, hidden)
        personal = _classify(network, hidden, scores)

    kind = _verdict(scores, personal)
    if kind == Kind.PERSON and context.last_kind == Kind.NAME and context.position - context.personal_at == 1:
        kind = Kind.NAME.value  # The rest of the same name.
    if not kind and not spelling.is_common and spelling.text[0] < 128 and holds_name(context.repeats, spelling):
        return Kind.USERNAME.value if spelling.digits else Kind.NAME.value
    if recalled == Kind.PERSON and not spelling.is_common and personal < 1 - DOUBT:
        return recalled
    is_agent = introduces_agent(context) and spelling.mark != QUESTION_MARK and not recalled
    if kind == Kind.NAME and (is_agent or keeps_names(context)):
        return Kind.PERSON.value
    return 0 if kind == Kind.REFERENCE and not _may_be_reference(context, words, spellings, word, horizon) else kind


@inner
def _is_dictated_email(context: np.record, words: Words, spelling: np.record, word: int, horizon: int) -> bool:
    """Whether the word is part of "jo at example dot com". After an everyday word, that may be a web site."""
    own = words.entries[words.spelling[word]].in_email
    goes_on = context.last_kind > 0 and context.position - context.personal_at == 1
    if own == InEmail.DOT:
        return goes_on and context.last_kind == Kind.EMAIL and word + 1 < horizon
    at = word if own == InEmail.AT else word + 1
    if at >= horizon or words.entries[words.spelling[at]].in_email != InEmail.AT:
        return False
    previous = 0
    for code in words.spelling[at + 1 : min(at + 5, horizon)]:
        part = words.entries[code].in_email
        if part in (InEmail.PROVIDER.value, InEmail.DOMAIN.value) or (
            part == InEmail.ENDING and previous == InEmail.DOT
        ):
            return goes_on if at == word else not (spelling.is_common or spelling.mark or spelling.digits)
        previous = part
    return False


@inner
def _may_be_reference(context: np.record, words: Words, spellings: np.ndarray, word: int, horizon: int) -> bool:
    """This verdict overrules the rules for long numbers. It takes a cue, or a numeral that is not one of a row."""
    if context.cue in (Cue.REFERENCE.value, Cue.AMOUNT.value) and context.turn - context.cue_turn <= 1:
        return True
    spelling = spellings[words.spelling[word]]
    if words.entries[words.spelling[word]].in_number == InNumber.SPOKEN or not 3 <= spelling.digits <= 6:
        return False
    digits = 0
    for code in words.spelling[word:horizon]:
        if not spellings[code].digits:
            break
        if digits and not spelling.mark:
            return False
        digits += spellings[code].digits
    return not context.in_row and (digits < 9 or digits == 12)  # Not as long as a phone's or a card's number.


@inner
def _accumulate(network: Network, features: np.ndarray, count: int, hidden: np.ndarray) -> None:
    rows, weights = network.rows, network.weights
    for at in range(count):  # In a loop of their own, these reads from memory overlap.
        features[at] = rows[features[at]]
    for row in features[:count]:
        for unit in range(HIDDEN):
            hidden[unit] += weights[row, unit]


@inner
def _classify(network: Network, hidden: np.ndarray, scores: np.ndarray) -> float:
    """Sets each kind's probability, and returns that of being personal."""
    output, best, total = network.output, -np.inf, 0.0
    for kind in range(CLASSES):
        score = wide(output[kind, HIDDEN])
        for unit in range(HIDDEN):
            score += max(hidden[unit], 0) * output[kind, unit]
        scores[kind] = score * network.scale
        best = max(best, scores[kind])
    for kind in range(CLASSES):
        scores[kind] = np.exp(scores[kind] - best) if scores[kind] > best - 9 else 0.0
        total += scores[kind]
    for kind in range(CLASSES):
        scores[kind] /= total
    return 1 - scores[Kind.ORDINARY.value] - scores[Kind.PERSON.value] - scores[Kind.REFERENCE.value]


@inner
def _verdict(scores: np.ndarray, personal: float) -> int:
    if personal >= PERSONAL:
        return 1 + wide(np.argmax(scores[1 : Kind.PERSON.value]))
    if scores[Kind.PERSON.value] + scores[Kind.NAME.value] >= SURELY_PERSON:
        return Kind.NAME.value if scores[Kind.NAME.value] >= MAYBE_CUSTOMER else Kind.PERSON.value
    return Kind.REFERENCE.value if scores[Kind.REFERENCE.value] >= SURELY_REFERENCE else 0
