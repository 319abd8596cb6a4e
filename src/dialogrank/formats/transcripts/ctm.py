"""NIST's CTM: `recording channel start duration word [confidence [type [speaker]]]`."""

import re
from collections.abc import Iterator

from dialogrank.formats.transcripts.transcript import Transcript, seconds

NAME = "CTM"
SUFFIXES = (".ctm",)

_ROW = re.compile(r"\S+ [AB12] (\d+\.\d+ \d+\.\d+|\* \*) \S+( [\d.]+)?\s*")
_NOT_WORDS = ("non-lex", "misc", "noscore")  # Token types.


def recognises(opening: str) -> bool:
    lines = [line for _, line in nist_lines(opening)][:-1]
    return len(lines) >= 3 and all(map(_ROW.fullmatch, lines))


def nist_lines(text: str) -> Iterator[tuple[int, str]]:
    """The numbered lines that are neither blank nor comments."""
    for number, line in enumerate(text.split("\n"), 1):
        if (line := line.strip()) and not line.startswith(";;"):
            yield number, line


def read(text: str, transcript: Transcript) -> None:
    in_later_alternative = False

    def take(line: str) -> None:
        nonlocal in_later_alternative
        if len(cells := line.split(None, 8)) < 5:
            raise ValueError("a CTM line needs a recording, channel, start, duration and word")
        transcript.conversation, channel, start, duration, word = cells[:5]
        kind, speaker = (*cells[6:8], "", "")[:2]
        if word.upper() in ("<ALT_BEGIN>", "<ALT>", "<ALT_END>"):
            in_later_alternative = word.upper() == "<ALT>"
        elif not in_later_alternative and kind not in _NOT_WORDS:
            begins, lasts = (None if cell == "*" else seconds(cell.replace(",", ".")) for cell in (start, duration))
            end = None if begins is None or lasts is None else round(begins + lasts, 6)
            is_named = speaker.lower() not in ("", "null", "unknown", "na", "<na>")
            transcript.word(word.replace("\\;", ";"), begins, end, speaker if is_named else channel)

    transcript.each_line(nist_lines(text), take)
