"""Chapters: where a conversation turns to another subject, and what each stretch is called."""

from dialogrank.errors import DialogrankError

TOPIC_LENGTH = 5.0  # Minutes: the usual length of a chapter in a long meeting.
_SHORTEST, _LONGEST = 1, 60


def checked_topic_length(minutes: float) -> float:
    if not isinstance(minutes, int | float) or not _SHORTEST <= minutes <= _LONGEST:
        raise DialogrankError(f"the topic length is in minutes, from {_SHORTEST} to {_LONGEST}, not {minutes!r}")
    return float(minutes)
