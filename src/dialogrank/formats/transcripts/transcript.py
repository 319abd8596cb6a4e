"""The words and turns of one file, as a format's module finds them."""

import json
import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.records import RECORDS, Reading, make_records
from dialogrank.formats import clocks, limits
from dialogrank.formats.cleaning import LONG_WORD, clean_text, has_long_word, role_of
from dialogrank.formats.options import UNITS_PER_SECOND, ReadOptions
from dialogrank.formats.pace import LOOKS_LIKE_MILLISECONDS, Pace
from dialogrank.formats.rejects import Reject, reject_table

# What code that walks a document raises when the document is not what it expects.
WRONG_SHAPE = (KeyError, IndexError, TypeError, AttributeError, ValueError, OverflowError)

# A redaction mark stands for a word that was spoken, so it is no note.
_KINDS = "PII|PHI|PCI|REDACTED|SSN|EMAIL|DOB|CVV|PIN|PASSWORD|USERNAME|LOCATION|ORGANIZATION|OCCUPATION|DATE|AGE|MONEY"
_SOUNDS = "BLANK_AUDIO|SPEAKER_|NO_SPEECH|NON_|[A-Z_]*(?:NOISE|MUSIC|SOUND|LAUGH|COUGH|SILENCE|SPEECH|LANGUAGE)"
_REDACTED = rf"(?-i:(?:{_KINDS}|[A-Z_]{{0,30}}(?:NAME|NUMBER|ADDRESS|CARD)|(?!{_SOUNDS})[A-Z]+_[A-Z_\d]+)(?:_\d+)?\])"
_NOTES = re.compile(
    rf"\[(?!{_REDACTED})[^\[\]]{{0,200}}\]"
    r"|<(?:unk|sil|noise|eps|/?s|inaudible|laugh|crosstalk|affirmative|silence)>|<\|[^<>|]{0,40}\|>"
    r"|[(*][\w ]{0,20}?\b(?:laugh|chuckl|giggl|inaudible|unintelligible|indistinct|crosstalk|music|applause|cough|sigh"
    r"|silence|clears throat|speaking in)[\w :]{0,30}[)*]",
    re.IGNORECASE,
)
_MAY_NEED_CARE = re.compile("[\\[\\]<(*\udc80-\udcff]")
_UNDECODED = re.compile("[\udc80-\udcff]")
_LONGEST_NOTE = 8  # In words.
_COLUMNS = ("conversation_id", "speaker", "role", "text", "is_word", "start", "end", "position")
_SPEAKER, _TEXT, _END = map(_COLUMNS.index, ("speaker", "text", "end"))
_UNSPACED = "[\u3005\u3040-\u30ff\u3400-\u9fff]"
_CHARACTER, _OPEN_RUN = re.compile(f"{_UNSPACED}[。、，？！]?"), re.compile(f"{_UNSPACED}{{1,60}}")
_CHARACTER_GAP = 0.5  # Seconds.


def seconds(value: Any, per_second: float = 1) -> float | None:
    """A time given as a number of some unit, or written out as `"1.5s"` or `"0:01.5"`."""
    if type(value) is float or type(value) is int:
        return value / per_second
    if value is None or value == "":
        return None
    if isinstance(value, str):
        try:
            return float(value) / per_second
        except ValueError:
            if (offset := clocks.parse_offset(value.strip())) is not None:
                return offset
    raise ValueError(f"{value!r:.100} is not a time")


def describe(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"{error} is missing"
    return str(error) if isinstance(error, ValueError) else f"a value is of the wrong kind ({error})"


def sequence_of(value: Any) -> list[Any]:
    """A list that may be null or absent."""
    if value is not None and not isinstance(value, list):
        raise ValueError(f"{value!r:.40} is not a list")
    return value or []


@lru_cache(maxsize=4096, typed=True)
def _label(value: str | int | float | None) -> str | None:
    if value is None or value != value:
        return None
    if len(text := str(value)) > limits.MAX_LABEL_LENGTH or _UNDECODED.search(text):
        raise ValueError(f"a name is longer than {limits.MAX_LABEL_LENGTH:,} characters, or is not text")
    return clean_text(pa.array([text]))[0].as_py() or None


def _is_too_slow(columns: dict[str, Any]) -> bool:
    """Many tools copy Whisper's layout, and some of them count in milliseconds."""
    start, end = (columns[name].to_numpy(zero_copy_only=False) for name in ("start", "end"))
    slow = int(np.count_nonzero(Pace(start, end, columns["text"]).too_slow_rows()))
    return len(start) > 1 and 2 * slow > len(start)


class Transcript:
    """Takes words and turns in the file's order. Notes such as `[music]` are dropped from them."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self.name, self.options = name, options
        self.conversation = name  # That of the words to come. A format that names its recordings changes it.
        self.line = 0  # A text format sets this as it goes. JSON formats count items instead.
        self.wall_clock = False
        self.metadata: dict[str, str] = {}
        self.rejects: list[Reject] = []
        self._started_at: float | None = None
        self._rows: list[list[Any]] = []
        self._position = 0
        self._open_note: int | None = None  # The row of a word that opened a bracket.

    def each(self, items: Any, read: Callable[[Any], object]) -> None:
        """Reads each item of a list. One that is not as expected is rejected, and the others are kept."""
        for item in sequence_of(items):
            try:
                read(item)
            except WRONG_SHAPE as error:
                self.reject(describe(error), item)

    def each_line(self, lines: Iterable[tuple[int, str]], read: Callable[[str], object]) -> None:
        for self.line, line in lines:
            try:
                read(line)
            except ValueError as error:
                self.reject(str(error), line)

    def word(self, text: Any, start: float | None, end: float | None, speaker: Any = None, role: Any = None) -> None:
        if not (type(text) is str and self._goes_on(text, start, speaker) and self.extend_word(text, end)):
            self._add(text, True, start, end, speaker, role)

    def _goes_on(self, text: str, start: float | None, speaker: Any) -> bool:
        """Recognisers list Chinese and Japanese one character an item. Joined, they read as running text does."""
        if text.isascii() or not self._rows or not _CHARACTER.fullmatch(text):
            return False
        row = self._rows[-1]
        is_near = start is None or row[_END] is None or start - row[_END] < _CHARACTER_GAP
        return is_near and row[_SPEAKER] == _label(speaker) and bool(_OPEN_RUN.fullmatch(row[_TEXT]))

    def turn(self, text: Any, start: float | None, end: float | None, speaker: Any = None, role: Any = None) -> None:
        self._add(text, False, start, end, speaker, role)

    def extend_word(self, text: str, end: float | None = None) -> bool:
        """Joins a mark or a syllable that the format lists by itself to the word before it, if there is one."""
        if not self._rows or len((row := self._rows[-1])[_TEXT]) + len(text) > limits.MAX_WORD_LENGTH:
            return False
        if _UNDECODED.search(text):
            return False
        row[_TEXT] = row[_TEXT].rstrip() + text.strip()
        if end is not None and row[_END] is not None and row[_END] < end <= limits.MAX_SECONDS:
            row[_END] = end
        return True

    def dated(self, date: Any) -> None:
        """Sets the conversation's date, if `date` is one."""
        with suppress(ValueError):
            self._started_at = clocks.parse_date(str(date)[:100], self.options.date_order)

    def reject(self, reason: str, raw: Any = None, position: int | None = None) -> None:
        if position is None:
            self._position += not self.line
            position = self.line or self._position
        self.rejects.append(Reject(position, reason, raw, self.conversation))

    def _add(self, text: Any, is_word: bool, start: float | None, end: float | None, speaker: Any, role: Any) -> None:
        if type(text) is not str:
            if type(text) not in (int, float):
                raise ValueError("the text is missing" if text is None else "the text is not a string")
            text = str(text)
        if len(text) > limits.MAX_WORD_LENGTH and has_long_word(text):
            raise ValueError(LONG_WORD)
        if start is None or end is None or not 0 <= start <= end <= limits.MAX_SECONDS:
            start, end = self._checked(start, end)
        conversation = self.name if self.conversation is self.name else _label(self.conversation) or self.name
        speaker = _label(speaker)
        role = role_of(role and _label(role), speaker)
        if _MAY_NEED_CARE.search(text):
            text = self._without_notes(text, is_word)
        self._position = self._position + 1 if self._position >= self.line else self.line
        self._rows.append([conversation, speaker, role, text, is_word, start, end, self._position])

    def _checked(self, start: float | None, end: float | None) -> tuple[float | None, float | None]:
        """Recognisers' times are at times a little off: just below zero, or ending just before they start."""
        if start is None or math.isnan(start):
            return None, None
        end = None if end is None or math.isnan(end) else end
        if start < -1 or max(start, end or 0) > (math.inf if self.wall_clock else limits.MAX_SECONDS):
            raise ValueError("a time is negative or too large")
        if end is not None and end < start - 1:
            raise ValueError("end is before start")
        return max(start, 0.0), None if end is None else max(start, end, 0.0)

    def _without_notes(self, text: str, is_word: bool) -> str:
        if _UNDECODED.search(text):
            raise ValueError("the text is not in the encoding of the rest of the file; pass --encoding")
        text = _NOTES.sub(" ", text)
        if is_word and "[" in text and "]" not in text:
            self._open_note = len(self._rows)
        elif (
            self._open_note is not None
            and "]" in text
            and "[" not in text
            and len(self._rows) - self._open_note < _LONGEST_NOTE
        ):
            for row in self._rows[self._open_note :]:
                row[_TEXT] = ""
            self._open_note, text = None, text.partition("]")[2]
        return text

    def reading(self) -> Reading:
        rows = [row for row in self._rows if row[_TEXT].strip()]
        if not rows:
            rejects = self.rejects or [Reject(0, "the transcript has no words")]
            return Reading(rejects=reject_table(self.name, rejects))
        columns: dict[str, Any] = {
            name: pa.array(values, RECORDS.field(name).type)
            for name, values in zip(_COLUMNS, zip(*rows, strict=True), strict=True)
        }
        columns |= {"text": clean_text(columns["text"]), "source": self.name, "wall_clock": self.wall_clock}
        if not self.wall_clock and _is_too_slow(columns):
            if not self.options.time_unit:
                return Reading(rejects=reject_table(self.name, [Reject(0, LOOKS_LIKE_MILLISECONDS)]))
            unit = UNITS_PER_SECOND[self.options.time_unit]
            columns |= {name: pc.divide(columns[name], unit) for name in ("start", "end")}
        if self._started_at is not None:
            columns["started_at"] = round(self._started_at * 1e6)
        if self.metadata:
            facts = {key: value[: limits.MAX_LABEL_LENGTH] for key, value in self.metadata.items()}
            written = json.dumps(facts, ensure_ascii=False).encode(errors="replace")
            columns["metadata"] = pa.array([written, *[None] * (len(rows) - 1)], pa.string())
        return Reading(make_records(columns), reject_table(self.name, self.rejects), whole=True)
