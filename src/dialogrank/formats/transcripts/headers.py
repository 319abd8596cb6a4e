"""Infers the header that opens each turn of a text: a time and a name, in either order, on one line or on two."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from dialogrank.formats.transcripts.speakers import looks_like_name

_MORNING, _AFTERNOON = "오전|上午|午前|早上", "오후|下午|午後|晚上"
_DATE = r"\d{1,4} ?[-/.년年] ?\d\d? ?[-/.월月] ?\d{1,4}[일日]?\.?"
_CLOCK = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d{1,6})?"
_TIME = re.compile(
    rf"(?<![\d:])(?:(?:(?P<date>{_DATE}),?[ T])?(?:(?P<early>{_MORNING}|{_AFTERNOON}) ?)?(?P<clock>{_CLOCK})"
    rf"(?:\s?(?P<half>[AaPp])\.?\s?[Mm]\b\.?)?Z?(?: ?(?:-->|->|-|–) ?(?P<end>{_CLOCK}))?"
    r"|(?<=[(\[])\s?(?P<spelled>(?:\d+h )?(?:\d+m )?\d+s)\s?(?=[)\]]))"
)
_MARKS = r"[\s\[\]()*|,，:：–—-]"
_NAME = r"(?P<name>[^\s:：][^:：]{0,79}?)"
# What stands after a time that opens its line, or before and after one that does not.
_AFTER = {
    "inline": re.compile(rf"(?P<gap>{_MARKS}{{1,8}}?){_NAME}\**\s?[:：]\**(?:\s+|$|(?<=：))(?P<text>.*)"),
    "bracketed": re.compile(rf"(?P<gap>{_MARKS}{{1,8}}?)\({_NAME}\)\s+(?P<text>.+)"),
    "above": re.compile(rf"(?P<gap>{_MARKS}{{1,8}}?){_NAME}(?P<text>)"),
}
_BEFORE = re.compile(rf"[*\[]*{_NAME}(?P<gap>(?:(?![)\]]){_MARKS}){{1,8}})")
_TEXT_AFTER = re.compile(rf"(?P<gap>{_MARKS}*?)(?:\s(?P<text>\S.*))?")
_ONLY_MARKS = re.compile(rf"#*{_MARKS}*")
_SPELLED_OUT = re.compile(r"(?:\d+ [^\W\d]+ ?){1,3}")  # "1 minute 5 seconds", which Teams puts before "1:05".
_LEAST_HEADERS, _FIRST_LINES, _LONGEST_HEADER, _SAMPLE = 3, 15, 120, 400


@dataclass(frozen=True)
class Header:
    name: str
    start: str | None  # In a spelling that `clocks` reads.
    end: str | None
    text: str  # What follows on the same line.
    first: int  # The first of its lines. The last has the time.


def infer_headers(lines: list[str]) -> dict[int, Header]:
    """By the place of each one's last line. Empty unless a layout with names in it repeats from near the top."""
    layouts: dict[tuple[str, ...], dict[int, Header]] = defaultdict(dict)
    for at in range(min(len(lines), _SAMPLE)):
        for layout, header in _readings(lines, at):
            layouts[layout][at] = header
    fitting = [layout for layout, headers in layouts.items() if _is_plausible(headers)]
    if not fitting:
        return {}
    best = max(fitting, key=lambda layout: len(layouts[layout]))
    timed = sum(bool(_TIME.match(line.lstrip("[(* "))) for line in lines[:_SAMPLE])
    if 2 * len(layouts[best]) <= timed:
        return {}
    later = ((at, found) for at in range(_SAMPLE, len(lines)) for found in _readings(lines, at))
    return _without_joining_words(layouts[best] | {at: header for at, (layout, header) in later if layout == best})


def stated_headers(lines: list[str], layout: str) -> dict[int, Header]:
    """The lines that fit a layout which the user gave."""
    slots = {
        "{name}": "(?P<name>.{1,80}?)",
        "{text}": "(?P<text>.*)",
        "{any}": ".{0,80}?",
        "{time}": f"(?:{_TIME.pattern})",
    }
    pieces = re.split(r"(\{\w+\}|\s+)", layout.strip())
    pattern = re.compile(
        "".join(slots.get(piece) or (r"\s++" if piece.isspace() else re.escape(piece)) for piece in pieces)
    )
    found = {at: match for at, line in enumerate(lines) if (match := pattern.fullmatch(line))}
    return {
        at: Header(
            fields["name"].strip(),
            _spelled(match) if "clock" in fields else None,
            fields.get("end"),
            fields.get("text", ""),
            at,
        )
        for at, match in found.items()
        if (fields := match.groupdict())
    }


def unread_header(lines: list[str]) -> int | None:
    """The place of a sample line, if a time stands in the same place in line after line."""
    shapes = [
        (time.start() // 12, re.sub(r"\w", "", line[max(time.start() - 1, 0) : time.end() + 1]), at)
        for at, line in enumerate(lines[:_SAMPLE])
        if (time := _TIME.search(line, 0, _LONGEST_HEADER))
        and re.match(r"[^\w\s.,]|\t", line[time.end() :].lstrip(" "))
    ]
    is_repeated = len(shapes) >= max(5, len(lines[:_SAMPLE]) / 3) and len({shape[:2] for shape in shapes}) <= 3
    return shapes[0][2] if is_repeated else None


def has_time_first(line: str) -> bool:
    return bool(
        (time := _TIME.search(line[:_LONGEST_HEADER])) and time["date"] and _ONLY_MARKS.fullmatch(line[: time.start()])
    )


def _readings(lines: list[str], at: int) -> Iterator[tuple[tuple[str, ...], Header]]:
    """Each way in which a line could be a header, with what the headers of one file would have in common."""
    if not (time := _TIME.search(lines[at], 0, _LONGEST_HEADER)):
        return
    before, after = lines[at][: time.start()], lines[at][time.end() :]

    def header(name: str, text: str | None, first: int = at) -> Header:
        return Header(name.strip("* \t"), _spelled(time), time["end"], text or "", first)

    if at and _ONLY_MARKS.fullmatch(after) and (_ONLY_MARKS.fullmatch(before) or _SPELLED_OUT.fullmatch(before)):
        if not re.search(r"[:：]", lines[at - 1]):
            yield ("below",), header(lines[at - 1], "", at - 1)
    elif _ONLY_MARKS.fullmatch(before):
        for shape, pattern in _AFTER.items():
            marks = re.match(rf"(?:(?!\(){_MARKS})*", after).end()  # type: ignore[union-attr]
            if found := pattern.fullmatch(after[marks - 1 :] if marks else after):
                yield (shape, before.strip(), "".join(after[:marks].split())), header(found["name"], found["text"])
                break
    elif (name := _BEFORE.fullmatch(before)) and (text := _TEXT_AFTER.fullmatch(after)):
        # "See you at 10:30 then" has no mark or wide gap around its time, and "Ann: 10:30" answers a question.
        is_set_apart = (text["gap"] or after[:1] == "\t") and name["gap"] != " "
        if is_set_apart if text["text"] else not name["gap"].startswith(":"):
            gaps = ("".join(each["gap"].split()) for each in (name, text))
            yield ("name first", *gaps, str(name["gap"] == " ")), header(name["name"], text["text"])


def _spelled(time: re.Match[str]) -> str:
    half = time["half"] or (time["early"] and "AP"[time["early"] in _AFTERNOON])
    date = re.sub(r" ?[년年월月] ?", "-", time["date"] or "").rstrip("일日.").replace(" ", "")
    return time["spelled"] or " ".join(filter(None, [date, time["clock"], half and f"{half.upper()}M"]))


def _is_plausible(headers: dict[int, Header]) -> bool:
    names = [header.name for header in _without_joining_words(headers).values()]
    if len(names) < _LEAST_HEADERS or min(headers) > _FIRST_LINES:
        return False
    has_speech = all(header.text for header in headers.values()) or max(headers) - min(headers) >= 1.5 * (
        len(names) - 1
    )
    fits = [len(name.split()) <= 8 and not re.search(r"[?!。]$|[a-z]{3}\.$", name) for name in names]
    are_people = len(set(names)) <= 0.8 * len(names) and len(set(names)) > 1
    are_people &= sum(looks_like_name(name) or " " not in name for name in names) >= 0.5 * len(names)
    return has_speech and sum(fits) >= 0.9 * len(names) and are_people


def _without_joining_words(headers: dict[int, Header]) -> dict[int, Header]:
    """Zoom's chat has "From Ann to Everyone", in the user's language."""
    openings = {re.match(r"From |\w{1,5}\s\s|", header.name)[0] for header in headers.values()}  # type: ignore[index]
    if len(openings) != 1 or not (opening := openings.pop()):
        return headers
    cut = {
        at: re.split(r" to |\s\s\w{1,4}\s\s", each.name.removeprefix(opening).strip())[0]
        for at, each in headers.items()
    }
    return {at: replace(header, name=cut[at].strip()) for at, header in headers.items()}
