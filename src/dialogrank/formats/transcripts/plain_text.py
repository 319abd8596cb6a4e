"""Plain text: lines of `Name: text`, headers such as Otter's `Name  0:10` with the text below, or just text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest

from dialogrank.formats import clocks, time_of_day
from dialogrank.formats.cleaning import metadata_key
from dialogrank.formats.rejects import Unreadable
from dialogrank.formats.transcripts.headers import Header, has_time_first, infer_headers, stated_headers, unread_header
from dialogrank.formats.transcripts.speakers import looks_like_name, speaker_names, split_label
from dialogrank.formats.transcripts.titles import HEADING, is_title
from dialogrank.formats.transcripts.transcript import Transcript

NAME = "a plain-text transcript"

_CLOCK = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d{1,6})?(?:\s?[AaPp][Mm]\b)?"
_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4},?[ T]"
_DATED = re.compile(_DATE)
_UNTIL = r" ?(?:-->|->|-|–|(?<=\.\d{3}),) ?"
_TIME = rf"(?P<start>(?:{_DATE})?{_CLOCK}Z?)(?:{_UNTIL}(?P<end>{_CLOCK}))?"
_TIME_FIRST = re.compile(
    rf"(?:#+ )?\**(?P<open>[\[(])?{_TIME}(?(open)[\])]:?\**|\**(?=\s|$))\s*(?:[-–|] )?(?P<rest>.*)"
)
_NAME_FIRST = re.compile(
    rf"\**\[?(?P<name>[^\W_][^:\[\]*]{{0,59}}?)\]?:?\**(?P<gap>\s{{1,40}}(?:[-–|] )?|(?=[\[(]))"
    rf"\**(?P<open>[\[(])?{_TIME}(?(open)[\])])\**(?P<colon>:)?\**(?:\s+(?P<rest>.*))?"
)
_BRACKETED_NAME = re.compile(r"[\[<](speaker[ _]?\w+)[\]>]\s+", re.IGNORECASE)
_ZOOM_CHAT = re.compile(r"From {1,2}(?P<name>[^:]{1,60}?)(?: {1,2}[Tt]o [^:]{1,80})? ?:\s*(?P<text>.*)")
# `<ann> text`, `Q. text`, `Ann - text`, or a name and a tab.
_LOOSE_LABEL = re.compile(r"<(\S{1,30})> +|([QA])\.\s+|([^\W\d_][\w .']{0,30}?)(?:\t+| [-–—] )")
# Lines that a tool wrote and no one said.
_FURNITURE = re.compile(
    r"[-=_*]{3,}|```\w*|Transcribed by https://otter\.ai"
    r"|\W*(?:This editable transcript was computer generated.*|(?:Meeting|Transcription) ended after [\d:]+\W*)"  # Meet
    r"|Exported [\d,]+ message\(s\)|ACTION ITEM: .* WATCH: https?://\S+|AI-generated content may be incorrect"
    r"|--- \w+ \d\d?, \d{4} ---|Exported from .{1,80} on \w+ \d\d?, \d{4} at .*"  # Intercom
)
_SPEAKER_LINE = re.compile(r"(?m)^SPEAKER: (\w{1,20})$")  # Speechmatics
_TEAMS_NOTICE = re.compile(r"(.{1,60}) (?:started|stopped) transcription")
_CHAT_NOTICE = re.compile(
    r"Messages and calls are end-to-end encrypted.*|(?:image|video|audio|sticker|GIF) omitted"
    r"|<[^\W\d]+:? [^<>=]{1,80}>|(?:This message was|You) deleted(?: this message)?\.?"  # WhatsApp, in any language.
    r'|Replying to ".*"|(?:Reacted to|Removed a \S+ reaction from) ".*"(?: with \S+)?'  # Zoom
    r"|\*{3} .{1,80} (?:joined|left) the chat \*{3}"  # Zendesk
)
_MOST_TITLE_LINES = 12
_SLOWEST_WORD = 2.0  # Seconds. If the next turn is further off than this pace allows, a silence lies between.


@dataclass(frozen=True)
class _Line:
    number: int
    written: str  # Without its time.
    text: str  # Without its label either.
    label: str | None = None
    start: str | None = None
    end: str | None = None
    is_header: bool = False  # The layout leaves no doubt that the label is a name.


@dataclass
class _Turn:
    line: int
    speaker: str | None
    start: str | None
    end: str | None
    lines: list[str]


def read(text: str, transcript: Transcript) -> None:
    text = _SPEAKER_LINE.sub(r"\1:", text)
    stripped = [(number, line) for number, line in enumerate(map(str.strip, text.split("\n")), 1) if line]
    spoken, layout = ["" if _FURNITURE.fullmatch(line) else line for _, line in stripped], transcript.options.layout
    if headers := (layout and stated_headers(spoken, layout)) or infer_headers(spoken):
        _take(_under_headers(stripped, headers, transcript), transcript)
        return
    lines = [_parse(number, line) for number, line in stripped]
    first_notice = next((line.number for line in lines[:_MOST_TITLE_LINES] if _is_furniture(line)), None)
    lines = _with_loose_labels(_with_names_above_times([line for line in lines if not _is_furniture(line)]))
    lines = _after_title(lines, first_notice, transcript)
    names = {line.label for line in lines if line.is_header}
    if 2 * sum(line.is_header for line in lines) <= sum(bool(line.label) for line in lines):
        # Under a label that stands alone, or a time that does, the next line is only its text.
        is_below = [False, *(not line.text for line in lines)]
        labels = [
            line.label for line, below in zip(lines, is_below, strict=False) if line.label or (line.text and not below)
        ]
        names |= speaker_names(labels)
    turns: list[_Turn] = []
    for line in lines:
        is_named = line.label is not None and line.label in names
        # In a dated chat log every message is signed, so one that is not is a notice such as "Ann added Bo".
        speaker = line.label if is_named else turns[-1].speaker if turns and not _is_dated(line.start) else None
        if turns and is_named and not line.start and turns[-1].start and not turns[-1].lines:
            turns[-1].speaker = speaker  # The time stood on the line above.
        elif is_named or line.start or not turns or not (names or turns[-1].start):
            turns.append(_Turn(line.number, speaker, line.start, line.end, []))
        if words := line.text if is_named else line.written:
            turns[-1].lines.append(words)
    if not any(turn.start for turn in turns) and (at := unread_header([line for _, line in stripped])) is not None:
        cause = "its layout with times cannot be read; state it, as in --layout '{time} {name}: {text}'"
        raise Unreadable(cause, *stripped[at])
    _take(turns, transcript)


def _under_headers(lines: list[tuple[int, str]], headers: dict[int, Header], transcript: Transcript) -> list[_Turn]:
    """Where a file has a header, every other line goes on with the turn above, whatever it looks like."""
    turns: list[_Turn] = []
    skipped = {at for last, header in headers.items() for at in _header_lines(lines, last, header)}
    for at, (number, line) in enumerate(lines):
        if header := headers.get(at):
            turns.append(_Turn(number, header.name, header.start, header.end, []))
            line = header.text
        elif at in skipped or has_time_first(line) or _is_furniture(_Line(number, line, line)):
            continue  # In a dated chat log every message is signed, so one that is not is a notice.
        if turns:
            turns[-1].lines += [line] * (not _CHAT_NOTICE.fullmatch(line))
        elif (field := split_label(line))[0]:
            _note_field(field[0], field[1], transcript)
        elif line.endswith((".", "?", "!")):
            turns.append(_Turn(number, None, None, None, [line]))
        else:
            _note_title(line, transcript)
    return turns


def _header_lines(lines: list[tuple[int, str]], last: int, header: Header) -> Iterator[int]:
    """Text copied from Teams has the speaker's initials above the name, and the name and time again below."""
    yield from range(header.first, last)
    if header.first < last:
        if header.first and re.fullmatch(r"[A-Z]{1,3}", above := lines[header.first - 1][1]):
            yield from [header.first - 1] * (above[0] in header.name)
        if last + 1 < len(lines) and re.fullmatch(rf"{re.escape(header.name)}( \d+ \w+)+", lines[last + 1][1]):
            yield last + 1


def _note_field(label: str, value: str, transcript: Transcript) -> None:
    transcript.metadata[metadata_key(label)] = value
    if label.lower().endswith(("date", "started")):
        transcript.dated(value)


def _note_title(line: str, transcript: Transcript) -> None:
    transcript.metadata["title"] = f"{transcript.metadata.get('title', '')} {line.lstrip('# ')}".strip()


def _parse(number: int, line: str) -> _Line:
    start = end = None
    if ":" in line[:100]:
        if match := _TIME_FIRST.fullmatch(line):
            label, _ = split_label(match["rest"])
            # "10:30 suits me" is speech.
            is_exact = match["end"] or match["start"].count(":") > 1 or _is_dated(match["start"])
            if match["open"] or label or not match["rest"] or is_exact:
                start, end, line = match["start"], match["end"], match["rest"]
        elif (match := _NAME_FIRST.fullmatch(line)) and _is_header(match, line):
            rest = match["rest"] or ""
            return _Line(number, rest, rest, match["name"].strip(), match["start"], match["end"], is_header=True)
    if match := _BRACKETED_NAME.match(line):
        return _Line(number, line, line[match.end() :], match[1], start, end, is_header=True)
    if start and (match := _ZOOM_CHAT.fullmatch(line)):
        return _Line(number, line, match["text"], match["name"], start, end, is_header=True)
    label, text = split_label(line)
    if label and not start and (match := _TIME_FIRST.fullmatch(text)) and match["open"]:
        start, end, text = match["start"], match["end"], match["rest"]
    return _Line(number, line, text, label, start, end)


def _is_dated(time: str | None) -> bool:
    return time is not None and bool(_DATED.match(time))


def _is_furniture(line: _Line) -> bool:
    if line.start:
        return bool(_CHAT_NOTICE.fullmatch(line.text))
    if line.label:
        return False
    notice = _TEAMS_NOTICE.fullmatch(line.text)
    return bool(_FURNITURE.fullmatch(line.text) or (notice and " " in notice[1] and looks_like_name(notice[1])))


def _with_names_above_times(lines: list[_Line]) -> list[_Line]:
    """Text copied from Slack has the sender on one line and `9:30 AM` on the next."""
    below = [index for index, line in enumerate(lines) if line.start and not line.written and line.start[-1] in "mM"]
    below = [index for index in below if not lines[index].label]
    names = [lines[index - 1] for index in below if index]
    if not below or len(names) < len(below) or any(name.label or name.start for name in names):
        return lines
    if not all(looks_like_name(name.text) or re.fullmatch(r"[\w.-]*\w", name.text) for name in names):
        return lines
    headers = {
        name.number: replace(lines[index], number=name.number, label=name.text, is_header=True)
        for index, name in zip(below, names, strict=True)
    }
    times = set(below)
    return [headers.get(line.number, line) for index, line in enumerate(lines) if index not in times]


def _with_loose_labels(lines: list[_Line]) -> list[_Line]:
    """Speech can look like these labels too, so they count only where most lines have one, and they recur."""
    if 2 * sum(bool(line.label) for line in lines) > len(lines):
        return lines
    matches = [_LOOSE_LABEL.match(line.written) for line in lines]
    labels = [match and match[match.lastindex or 0] for match in matches]
    found = [label for label in labels if label]
    if 2 * len(found) <= len(lines) or not 1 < len(set(found)) <= 0.75 * len(found):
        return lines
    return [
        replace(line, label=label, text=line.written[match.end() :], is_header=True) if match else line
        for line, match, label in zip(lines, matches, labels, strict=True)
    ]


def _is_header(match: re.Match[str], line: str) -> bool:
    name = match["name"].strip()
    if HEADING.fullmatch(name) or (line[match.end("name")] == ":" and not match["open"]):
        return False  # As in "Ann: 10:30", which answers a question.
    if match["rest"]:
        in_columns = re.fullmatch(r"\s\s+|\t", line[match.end("start") : match.start("rest")])
        return bool(match["colon"] or match["open"] or in_columns) and (looks_like_name(name) or " " not in name)
    set_apart = len(match["gap"]) > 1 or "\t" in match["gap"] or match["open"] or line.startswith(("[", "*"))
    return looks_like_name(name) or bool(set_apart and len(name.split()) <= 4)


def _after_title(lines: list[_Line], first_notice: int | None, transcript: Transcript) -> list[_Line]:
    """Moves what stands above the first turn, such as a title and `Date: ...`, to the metadata."""
    top = lines[: _MOST_TITLE_LINES + 1]
    first = next((index for index, line in enumerate(top) if _opens_turn(line)), 0)
    is_dialogue = sum(map(_opens_turn, lines[first : first + 200])) > 1
    has_fields = any(HEADING.fullmatch(line.label or line.text) for line in top[:first])
    in_front_matter = has_fields or bool(first and first_notice and first_notice < top[first].number)
    kept = []
    for above, line in pairwise([_Line(0, "", ""), *top[:first]]):
        if line.label and HEADING.fullmatch(line.label):
            _note_field(line.label, line.text, transcript)
        elif is_dialogue and is_title(line.written, above.written, in_front_matter):
            _note_title(line.written, transcript)
        else:
            kept.append(replace(line, label=None))
    return kept + lines[first:]


def _opens_turn(line: _Line) -> bool:
    if line.label and not line.start:
        return not HEADING.fullmatch(line.label) and (looks_like_name(line.label) or " " not in line.label)
    return line.start is not None


def _end_of(start: float, written_start: str, written_end: str) -> float:
    """The end, on the same clock and day as `start`."""
    for read in (clocks.parse_offset, time_of_day.as_time_of_day):
        first, last = (read(" ".join(time.split())) for time in (written_start, written_end))
        if first is not None and last is not None and round(start - first) % (time_of_day.DAY // 2) == 0:
            return start - first + last + time_of_day.DAY * (first - last > time_of_day.DAY / 2)
    raise ValueError(f"{written_end!r} is not a time like the others in the file")


def _take(turns: list[_Turn], transcript: Transcript) -> None:
    written = [turn.start for turn in turns if turn.start]
    transcript.wall_clock = bool(written) and all(clocks.parse_offset(start) is None for start in written)
    date_order = transcript.options.date_order or clocks.date_order_of(written if transcript.wall_clock else [])

    timed = [] if transcript.wall_clock else [turn for turn in turns if turn.start]
    seconds = time_of_day.in_sequence([(turn.start or "", " ".join(turn.lines)) for turn in timed])
    offsets = {turn.line: offset for turn, offset in zip(timed, seconds, strict=True)}

    def date(text: str) -> float:
        try:
            return clocks.parse_date(text, date_order)
        except ValueError as error:
            raise ValueError(f"{text!r} {error}") from None

    for turn, following in zip_longest(turns, turns[1:]):
        transcript.line, text = turn.line, " ".join(turn.lines)
        try:
            start, end = offsets.get(turn.line), None
            if turn.start and transcript.wall_clock:
                start = date(turn.start)
            elif turn.start and start is None:
                raise ValueError(f"{turn.start!r} is not a time like the others in the file")
            elif turn.start and turn.end and start is not None:
                end = _end_of(start, turn.start, turn.end)
            elif start is not None and following and (next_start := offsets.get(following.line)):
                end = next_start if 0 < next_start - start <= 10 + _SLOWEST_WORD * len(text.split()) else None
            transcript.turn(text, start, end, turn.speaker)
        except ValueError as error:
            transcript.reject(str(error), text)
