"""Groups the tags of the ICSI meeting corpus (MRDA) into classes.

A tag is `general^specific^...`, then `.` and a disruption mark. `|` joins the parts of one utterance, and `:` starts
a quotation. The corpus's own class maps are not in its public release, so both groupings here are reconstructions.
"""

import re

# The 17 classes after Zimmermann's account of Map 05b, each with the basic act that it falls under.
FINE_ACTS = {
    "statement": "statement",
    "accept": "statement",
    "reject": "statement",
    "uncertain": "statement",
    "acknowledgement": "statement",
    "assessment": "statement",
    "action-motivator": "statement",
    "politeness": "statement",
    "yes-no-question": "question",
    "wh-question": "question",
    "or-question": "question",
    "or-clause": "question",
    "open-question": "question",
    "rhetorical-question": "question",
    "backchannel": "backchannel",
    "floor-grabber": "floor-grabber",
    "disruption": "disruption",
}

_GENERAL = {
    "s": "statement",
    "b": "backchannel",
    "qy": "yes-no-question",
    "qw": "wh-question",
    "qr": "or-question",
    "qrr": "or-clause",
    "qo": "open-question",
    "qh": "rhetorical-question",
} | dict.fromkeys(["fg", "fh", "h"], "floor-grabber")

# What a statement's specific tags make of it. The first that fits wins.
_SPECIFIC = {
    "action-motivator": {"co", "cs", "cc"},
    "reject": {"ar", "arp", "nd", "ng"},
    "accept": {"aa", "aap", "na"},
    "uncertain": {"am", "no"},
    "acknowledgement": {"bk"},
    "assessment": {"ba"},
    "politeness": {"bd", "by", "fa", "ft", "fw"},
}


def fine_act(tag: str) -> str | None:
    """The class of a tag among `FINE_ACTS`, or None for speech that was left unlabelled."""
    if re.search(r"(%-*|\bx)$", tag):
        return "disruption"
    parts = [re.split("[.:]", part)[0].split("^") for part in tag.split("|")]
    # "Um, I think so" is a statement: floor and listening parts give way to the first part that says something.
    general, *specific = next((part for part in parts if part[0][:1] in "sq" and "bh" not in part), parts[0])
    act = _GENERAL.get(general)
    if act == "statement":
        return next((name for name, tags in _SPECIFIC.items() if tags.intersection(specific)), act)
    return act
