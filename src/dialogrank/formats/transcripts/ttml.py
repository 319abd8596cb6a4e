"""TTML captions, also called DFXP."""

import re
from xml.etree import ElementTree

from dialogrank.formats.transcripts.transcript import Transcript, seconds

NAME = "TTML"
SUFFIXES = (".ttml", ".dfxp")

_PARAMETER, _AGENT = "{http://www.w3.org/ns/ttml#parameter}", "{http://www.w3.org/ns/ttml#metadata}agent"


def recognises(opening: str) -> bool:
    return bool(re.match(r"\s*(<\?xml[^>]*>\s*)?<(\w+:)?tt\s", opening))


def read(text: str, transcript: Transcript) -> None:
    if "<!DOCTYPE" in text:
        raise ValueError("it has a DOCTYPE, which could expand without limit")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise ValueError(str(error)) from None
    frames, ticks = (float(root.get(_PARAMETER + name, usual)) for name, usual in (("frameRate", 30), ("tickRate", 1)))
    if not (frames > 0 and ticks > 0):
        raise ValueError("its frame rate and tick rate must be above 0")
    units = {"h": 3600, "m": 60, "s": 1, "ms": 0.001, "f": 1 / frames, "t": 1 / ticks}

    def time(written: str | None) -> float | None:
        if found := re.fullmatch(r"([\d.]+)(h|m|s|ms|f|t)", written or ""):
            return float(found[1]) * units[found[2]]
        if found := re.fullmatch(r"(\d+:\d\d:\d\d):([\d.]+)", written or ""):
            return (seconds(found[1]) or 0) + float(found[2]) / frames
        return seconds(written)

    def take(paragraph: ElementTree.Element) -> None:
        for line_break in paragraph.iterfind(".//{*}br"):
            line_break.text = " "
        start, end, length = (time(paragraph.get(name)) for name in ("begin", "end", "dur"))
        end = start + length if end is None and start is not None and length is not None else end
        transcript.turn(" ".join("".join(paragraph.itertext()).split()), start, end, paragraph.get(_AGENT))

    transcript.each(root.findall(".//{*}p"), take)
