"""Who is to carry out an action, and by when, where its sentence says so."""

import re
from collections.abc import Iterable

from dialogrank.highlights.phrasing import DUE, I_WILL, WILL_YOU
from dialogrank.speakers.roles import AGENT

_DUE, _I_WILL, _WILL_YOU = (re.compile(pattern, re.IGNORECASE) for pattern in (DUE, I_WILL, WILL_YOU))
_NAME = r"\b(?!(?:So|And|But|Then|Okay|Maybe|If|Now) )[A-Z][^\W\d_]+(?:-[A-Z]\w+)?(?: [A-Z][^\W\d_]+)?"
_WILL = r"(?:'ll|'s (?:going to|gonna)| (?:will|(?:is|are) (?:going to|gonna|to)|has agreed to|needs to|can take))\b"
_THIRD_PERSON = re.compile(rf"(?<!the )(?<!this )({_NAME}){_WILL}")
_BY_JOB = re.compile(
    rf"\b[Tt]he ((?:\w+ ){{0,2}}(?:\w+(?:ner|ger|eer|tor|per|rer|ist|ary)|expert|team|chair|clerk)){_WILL}"
)
_ADDRESSED = re.compile(rf"(?:^|, |\b(?:[Aa]nd|[Ss]o) )({_NAME})(?=,|[?.]$| (?:can|could|will|would|if) you)")
_NO_NAME = re.compile(
    r"(?i)(?:it|that|this|these|those|there|we|you|they|he|she|who|what|which|some\w+|every\w+|no|nobody|nothing|now|ok|okay|so|and|but"
    r"|yes|yeah|yep|well|right|alright|good|great|fine|sure|then|also|um|uh|oh|\w+(?:al|ul|te|ous|ab)ly|maybe|\w+day|please|thanks|sorry|cool|first"
    r"|second|next|anyway|perfect|done|agreed|tomorrow|again|however|otherwise|meanwhile|the|hi|hey|look|mm|hmm)\b"
)


def due_in(text: str) -> str | None:
    """A deadline, if one is said, or else the last time that is named."""
    said = [found[0] for found in _DUE.finditer(text)]
    return next((time for time in said if time.lower().startswith(("by ", "before "))), said[-1] if said else None)


def owner_of(
    text: str, speaker: str | None, role: str | None, replier: str | None, present: Iterable[str]
) -> str | None:
    """`replier` is whoever else speaks next. A name is given as that of the speaker who is `present` and bears it."""
    text = text.replace("’", "'")
    own, asked = _I_WILL.search(text), _WILL_YOU.search(text)
    if own and (not asked or own.start() < asked.start() or not text.endswith("?")):
        return speaker
    names = [name for name in _THIRD_PERSON.findall(text) if not _NO_NAME.match(name)]
    names += [name for name in _ADDRESSED.findall(text) if asked and not _NO_NAME.match(name)]
    if names:
        bearers = {each for each in present if set(names[0].lower().split()) <= set(re.split(r"[\s,]+", each.lower()))}
        return bearers.pop() if len(bearers) == 1 else names[0]
    if job := _BY_JOB.search(text):
        return job[1]
    if role == AGENT and not (asked and re.search(r"(?i)please|need to|have to|\?", text)):
        return speaker
    return replier if asked and text.endswith("?") else None
