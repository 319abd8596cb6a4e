"""The features of a word: itself, what came before it, and what follows. Each is a hash."""

import numpy as np

from dialogrank.masking.lexicon import InEmail
from dialogrank.masking.tagger.context import CUES, RECENT, SIDES, find_cue
from dialogrank.masking.tagger.model import FEATURE_BITS, TABLE_AHEAD, Cue, Vocabulary
from dialogrank.masking.tagger.spellings import mix
from dialogrank.masking.words import Words, inner, wide

MAX_FEATURES = 192
_STEPS = np.array([0, 1, 2, 3, 3, 4, 4, 4, 5, 5, 5, 5, 5, 6, 6, 6, 7])


@inner
def _step(count: int) -> int:
    return _STEPS[min(count, len(_STEPS) - 1)]


@inner
def _add(features: np.ndarray, count: int, template: int, value: int) -> int:
    features[count] = mix(value, template) >> (32 - FEATURE_BITS)
    return count + 1


@inner
def features_before(context: np.record, spelling: np.record, recalled: int, features: np.ndarray) -> int:
    """Fills in the features that need no later word, and returns their number."""
    position, side = context.position, context.channel % SIDES
    last, second, third = (position - 1) % RECENT, (position - 2) % RECENT, (position - 3) % RECENT
    words, kinds = context.words, context.kinds
    others_serve = others_need = 0
    for other in range(SIDES):
        if other != side:
            others_serve |= context.serving[other] > 0
            others_need |= context.needing[other]
    conduct = mix(context.serving[side] + 4 * context.needing[side], others_serve + 2 * others_need)
    setting = mix(context.party, min(context.speakers, 4) + 8 * context.meeting)
    kind_of_word = mix(spelling.pattern, spelling.digits)
    since_personal = _step(position - context.personal_at) if context.last_kind else 8
    count = 0
    for template, value in enumerate(
        (
            wide(spelling.word),
            wide(spelling.cluster),
            wide(spelling.pattern),
            wide(spelling.usage),
            wide(spelling.prefix),
            wide(spelling.suffix),
            wide(spelling.mark),
            kind_of_word,
            mix(recalled, 0),
            mix(recalled, spelling.usage) if recalled else 0,
            wide(context.party),
            setting,
            conduct,
            _step(context.turn - 1),
            _step(context.turn_words),
            wide(min(context.familiar // 160, 4)),
            mix(kinds[last], context.marks[last]),
            mix(kinds[last], kinds[second] + 16 * kinds[third]),
            mix(kinds[last], spelling.usage),
            mix(context.last_kind, since_personal),
            mix(words[last], words[second]),
            mix(mix(words[last], words[second]), words[third]),
            mix(words[second], words[third]),
            mix(words[last], spelling.word),
            mix(words[last], context.marks[last]),
            wide(context.marks[second]),
            _step(position - context.introducing_at) if context.introducing_at else 8,
        )
    ):
        count = _add(features, count, template, value)
    for back in range(1, min(position, 12) + 1):
        at = (position - back) % RECENT
        count = _add(features, count, 30 + min(back, 4), words[at])
        if back <= 3:
            count = _add(features, count, 35 + back, context.clusters[at])
        if back <= 2:
            count = _add(features, count, 40 + back, context.usages[at])
            count = _add(features, count, 43 + back, context.patterns[at])

    if context.cue and context.cue_turn == context.turn:
        count = _add(features, count, 50, mix(context.cue, _step(position - context.cue_at)))
        count = _add(features, count, 51, context.cue)
        count = _add(features, count, 52, context.earlier_cue)
    elif context.cue and context.turn - context.cue_turn <= 3:
        count = _add(features, count, 53, mix(context.cue, context.cue_channel == context.channel))
    for cue in range(1, CUES):
        if context.requests >> cue & 1:
            request = mix(cue, (context.asker[cue] == context.channel) + 2 * (context.party == 0))
            age, given = _step(context.turn - context.asked_turn[cue]), context.given[cue]
            count = _add(features, count, 54, mix(request, min(age, 4) + 8 * (given > 0)))
            count = _add(features, count, 55, mix(request, _step(given) + 8 * context.is_question[cue]))
    return count


@inner
def features_after(
    context: np.record,
    words: Words,
    spellings: np.ndarray,
    word: int,
    horizon: int,
    vocabulary: Vocabulary,
    features: np.ndarray,
    count: int,
) -> int:
    """Adds the features of the later words up to `horizon`, and returns the new `count`."""
    ahead, entries = words.spelling[word:horizon], words.entries
    is_whole = words.ends_turn[horizon - 1] if context.in_turn else horizon - word <= TABLE_AHEAD
    first, second = wide(0), wide(spellings[ahead[0]].hash)
    distance = pair = digits = email = next_cue = 0
    for code in ahead[1:]:
        spelling = spellings[code]
        if spelling.is_filler:
            continue
        distance += 1
        count = _add(features, count, 60 + min(distance, 4), spelling.word)
        if distance <= 2:
            pair = mix(pair, spelling.word)
            count = _add(features, count, 65 + distance, spelling.cluster)
            count = _add(features, count, 68 + distance, spelling.usage)
            count = _add(features, count, 71 + distance, mix(spelling.pattern, spelling.digits))
            count = _add(features, count, 74 + distance, spelling.mark)
        elif distance == 3:
            count = _add(features, count, 77, spelling.cluster)
        if spelling.digits and (digits or distance == 1):
            digits += spelling.digits
        if entries[code].in_email >= InEmail.ENDING and email < 512:
            email = email * 8 + entries[code].in_email if email else entries[code].in_email
            count = _add(features, count, 78, mix(email, min(distance, 5)))
        if spelling.ends_cue:
            cue = find_cue(first, second, spelling.hash, vocabulary)[0]
            if cue >= Cue.SERVING or (cue and not next_cue):
                count = _add(features, count, 79, mix(cue, _step(distance) if cue < Cue.SERVING else 0))
                next_cue |= cue < Cue.SERVING
        first, second = second, wide(spelling.hash)
    count = _add(features, count, 80, pair)
    count = _add(features, count, 81, min(distance, 4) if is_whole else 5)
    return _add(features, count, 82, _step(digits))
