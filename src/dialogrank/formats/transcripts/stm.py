"""NIST's STM: `recording channel speaker start end [<labels>] text`."""

import re

from dialogrank.formats.transcripts.ctm import nist_lines
from dialogrank.formats.transcripts.transcript import Transcript, seconds

NAME = "STM"
SUFFIXES = (".stm",)

_ROW = re.compile(r"\S+ [AB12] \S+ \d+\.\d+ \d+\.\d+( .*)?")
_LABELS = re.compile(r"^<[^<>\s]*>")
_ALTERNATIVES = re.compile(r"\{([^{}/]*)/[^{}]*\}")
_OPTIONAL_WORD = re.compile(r"\(([^\s()]+)\)")
_UNSCORED = "ignore_time_segment_in_scoring"


def recognises(opening: str) -> bool:
    lines = [line for _, line in nist_lines(opening)][:-1]
    return len(lines) >= 3 and all(map(_ROW.fullmatch, lines))


def read(text: str, transcript: Transcript) -> None:
    def take(line: str) -> None:
        if len(cells := line.split(None, 5)) < 5:
            raise ValueError("an STM line needs a recording, channel, speaker, start and end")
        transcript.conversation, _, speaker, start, end = cells[:5]
        words = _OPTIONAL_WORD.sub(r"\1", _ALTERNATIVES.sub(r"\1", _LABELS.sub("", "".join(cells[5:]))))
        if _UNSCORED not in words.lower():
            transcript.turn(words, seconds(start.replace(",", ".")), seconds(end.replace(",", ".")), speaker)

    transcript.each_line(nist_lines(text), take)
