"""Tells `Ann: hello` from `The point is this: hello`, by looking at all the labels of a file."""

import re
from collections import Counter
from collections.abc import Sequence

from dialogrank.formats.cleaning import role_of

_LABELLED = re.compile(
    r"(?:[-–>]{1,2} ?|~\s)?(?:\*\*|__)?\[?"
    r"(?P<name>[+@]?[^\W_][^:：\[\]*<>\n]{0,59}?(?: \[[^:\[\]]{1,30}\])?)\]?(?:\*\*|__)? ?"
    r"(?::(?:\*\*|__)?(?:\s+|$|(?=[^\W\d_]))|：)(?P<text>.*)",
    re.DOTALL,
)
_PHONE_NUMBER = re.compile(r"\+\d[\d\s()‑-]{6,}")  # How a chat names someone who is not a contact.
_PARTICLES = ("al", "and", "bin", "da", "de", "del", "der", "di", "du", "el", "from", "la", "le", "of", "van", "von")
_NOT_NAMES = re.compile(
    r"(note|nb|ps|warning|example|for example|step \d+|first|second|third|finally|also|so|okay|ok|well|look|remember"
    r"|reminder|summary|important|update|edit|tip|https?|mailto|i|one|two|three|reason|error|question|answer|address|phone|email|number)",
    re.IGNORECASE,
)


def split_label(line: str) -> tuple[str | None, str]:
    """What may be a speaker's name, and the rest of the line."""
    match = _LABELLED.match(line) if ":" in line[:70] or "：" in line[:70] else None
    return (match["name"].strip(), match["text"]) if match else (None, line)


def looks_like_name(label: str) -> bool:
    if _PHONE_NUMBER.fullmatch(label):
        return True
    words = re.sub(r"\(.*?\)|\[.*?\]", "", label).split()
    if not 0 < len(words) <= 5 or label[-1] in "?!," or _NOT_NAMES.fullmatch(label) or not re.search(r"[^\W\d]", label):
        return False
    if re.fullmatch(r"(speaker|spk|channel|user|assistant|system|bot)[ _]?\w{0,3}|\S+@\S+", label) or role_of(
        None, label
    ):
        return True
    return all(not word[0].islower() or (word in _PARTICLES and len(words) > 1) for word in words)


def speaker_names(labels: Sequence[str | None]) -> set[str]:
    """Which of the labels are speakers. `labels` has an entry for each line or cue, None where it has no label."""
    counts = Counter(label for label in labels if label)
    names = {label for label in counts if looks_like_name(label)}
    if counts.total() >= 0.8 * len(labels):
        # Nearly every line has one, so lower-case handles are names too.
        short = {label: len(label.split()) for label in counts if not _NOT_NAMES.fullmatch(label) or counts[label] > 1}
        return names | {label for label, words in short.items() if words <= (6 if counts[label] > 1 else 2)}
    names |= {
        label for label in counts if counts[label] > 2 and len(label.split()) <= 3 and not _NOT_NAMES.fullmatch(label)
    }
    handles = {label for label in counts if " " not in label and not _NOT_NAMES.fullmatch(label)}
    if labels and labels[0] in handles and len(handles) > 1 and 3 * counts.total() >= len(labels):
        names |= handles
    # A file that names its speakers does so from the start, or again and again.
    recurring = sum(counts[name] > 1 for name in names)
    return names if names.intersection(labels[:3]) or recurring >= 2 or 3 * len(names) >= len(labels) else set()
