"""WebVTT and SRT. Real files break both specifications, so the timing lines, not the blank ones, mark the cues."""

import html
import re
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from dialogrank.formats.transcripts.speakers import looks_like_name, speaker_names, split_label
from dialogrank.formats.transcripts.transcript import Transcript, seconds

NAME = "WebVTT or SRT"
SUFFIXES = (".vtt", ".srt", ".webvtt")

_TIMING = re.compile(r"\s*(\d[\d:.,]{0,20})[ \t]*-->[ \t]*(\d[\d:.,]{0,20})(?:\s+[\w-]+:\S+)*\s*")
_BROKEN_TIMING = re.compile(r"\s*-?\d+[:.]\S{1,20} *-+>|\S{0,20} *--> *\d+:\d")
_OTHER_BLOCK = re.compile(r"(NOTE|STYLE|REGION|WEBVTT)(\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?[ \t]([^<>]*)>")
_INLINE_TIME = re.compile(r"<(\d+:[\d:.]+)>")
_MARKUP = re.compile(r"<rt>[^<]*|</?[A-Za-z][^<>]*>|\{\\[^{}]*\}")
_BRACKETED = re.compile(r"[(（]([^()（）:]{1,60})[)）]\s*")
_IDENTIFIER = re.compile(r'\d+ "([^":]{1,60})".*|([^\W\d][^:]{0,59})')  # The first is Webex's.
_SOUND = re.compile(r"[-\s]*\([^()]*\)\s*")  # A line wholly in parentheses, such as "(door slams)".


@dataclass
class _Cue:
    line: int
    timing: str
    name: str = ""  # Its identifier, the line above its times.
    lines: list[str] = field(default_factory=list)


def recognises(opening: str) -> bool:
    opening = opening.lstrip()
    return opening.startswith("WEBVTT") or any(map(_TIMING.fullmatch, opening.split("\n", 2)[:2]))


def read(text: str, transcript: Transcript) -> None:
    cues = _cues(text, transcript)
    if _rolls(cues):
        _drop_repeats(cues)
    cues = [cue for cue in cues if cue.lines]
    if "<u>" in text or "<font" in text:
        cues = _without_highlights(cues)
    _join_name_lines(cues)
    _label_by_layout(cues)
    has_voices = bool(_VOICE.search(text))
    names = set() if has_voices else speaker_names([split_label(_plain(cue.lines[0]))[0] for cue in cues])
    is_word_timed = bool(_INLINE_TIME.search(text))
    is_unpadded = any(re.match(r"\s*\d:\d:", cue.timing) for cue in cues[:5])
    speaker = None  # Many tools name the speaker only at a change.

    def take(cue: _Cue) -> None:
        nonlocal speaker
        transcript.line = cue.line
        if not (timing := _TIMING.fullmatch(cue.timing)):
            raise ValueError("the cue's times cannot be read; write them like 00:00:01.000 --> 00:00:02.500")
        start, end = _time(timing[1], is_unpadded), _time(timing[2], is_unpadded)
        runs = _runs(cue.lines, names, speaker, has_voices)
        speaker = runs[-1][0] if runs else speaker
        # Where two people speak in one cue, they share its time by their words.
        sizes = [len(_plain(words).split()) for _, words in runs]
        total, done = sum(sizes), 0
        step = (end - start) / max(1, total)
        for (who, words), size in zip(runs, sizes, strict=True):
            begins, ends = start + done * step, end - (total - done - size) * step
            done += size
            if is_word_timed and (_INLINE_TIME.search(words) or size == 1):
                _take_timed_words(words, begins, ends, who, transcript)
            else:
                transcript.turn(_plain(words), begins, ends, who)

    for cue in cues:
        try:
            take(cue)
        except ValueError as error:
            transcript.reject(str(error), "\n".join([cue.timing, *cue.lines]))


def _cues(text: str, transcript: Transcript) -> list[_Cue]:
    cues: list[_Cue] = []
    lines = text.split("\n")
    is_timing = [">" in line and bool(_TIMING.fullmatch(line) or _BROKEN_TIMING.match(line)) for line in lines]
    in_cue = after_blank = False
    for number, (line, timing, before_timing) in enumerate(
        zip(lines, is_timing, [*is_timing[1:], False], strict=True), 1
    ):
        if timing:
            cues.append(_Cue(number, line, lines[number - 2].strip() if number > 1 else ""))
            in_cue = True
        elif not line.strip():
            pass
        elif after_blank and _OTHER_BLOCK.match(line):
            in_cue = False
        elif in_cue and not (before_timing and (after_blank or (line.strip().isdigit() and cues[-1].lines))):
            if after_blank and cues[-1].lines and line.strip().isdigit():
                cues.append(_Cue(number, line))  # A numbered cue whose timing line is lost.
            else:
                cues[-1].lines.append(line.strip())
        # YouTube puts a line of one space inside its cues.
        after_blank = not line or (line.isspace() and bool(cues and cues[-1].lines))
    if not cues and text.strip() and not text.lstrip().startswith("WEBVTT"):
        transcript.reject("no cues: no line has times like 00:00:01.000 --> 00:00:02.500", text, 1)
    return cues


def _plain(text: str) -> str:
    if "<" in text or "{" in text:
        text = _MARKUP.sub("", _INLINE_TIME.sub("", text))
    return html.unescape(text).strip()


def _time(text: str, is_unpadded: bool = False) -> float:
    # Teams' older transcripts pad no number, so their ".80" is 80 ms.
    if unpadded := re.fullmatch(r"(\d:\d\d?:\d\d?)\.(\d\d?)", text) if is_unpadded else None:
        text = f"{unpadded[1]}.{unpadded[2]:0>3}"
    return seconds(text.replace(",", ".")) or 0.0


def _rolls(cues: list[_Cue]) -> bool:
    """Whether cues scroll, each showing the last line of the one before above its own."""
    pairs = [(one, other) for one, other in pairwise(cues[:200]) if one.lines and other.lines]
    repeating = [other for one, other in pairs if _plain(one.lines[-1]) == _plain(other.lines[0])]
    has_word_times = any(_INLINE_TIME.search(line) for cue in cues[:200] for line in cue.lines)
    return has_word_times or (2 * len(repeating) > len(pairs) and any(len(cue.lines) > 1 for cue in repeating))


def _drop_repeats(cues: list[_Cue]) -> None:
    shown: list[str] = []
    for cue in cues:
        lines = [_plain(line) for line in cue.lines]
        # A line with word times is being spoken now, even if it says the same again.
        old = next((index for index, line in enumerate(cue.lines) if _INLINE_TIME.search(line)), len(lines))
        repeated = next((size for size in range(min(old, len(shown), 4), 0, -1) if lines[:size] == shown[-size:]), 0)
        cue.lines, shown = cue.lines[repeated:], lines


def _join_name_lines(cues: list[_Cue]) -> None:
    """Teams' saved transcripts open each cue with a line that is only the speaker's name."""
    names = {cue.lines[0] for cue in cues}
    if len(names) < len(cues) and all(len(cue.lines) > 1 for cue in cues) and all(map(_is_bare_name, names)):
        for cue in cues:
            cue.lines[:2] = [f"{cue.lines[0]}: {cue.lines[1]}"]


def _without_highlights(cues: list[_Cue]) -> list[_Cue]:
    """Captions that mark each word as it is said show the whole sentence again for every word."""
    kept = []
    for _, group in groupby(cues, lambda cue: _plain(" ".join(cue.lines))):
        run = list(group)
        if len({" ".join(cue.lines) for cue in run}) > 1 and all(_TIMING.fullmatch(cue.timing) for cue in run):
            run[0].timing = f"{run[0].timing.partition('-->')[0]}-->{run[-1].timing.partition('-->')[2]}"
            del run[1:]
        kept += run
    return kept


def _label_by_layout(cues: list[_Cue]) -> None:
    """Takes the speakers from a slot that most cues fill with a few names: their identifier, or opening brackets."""
    in_brackets = [_BRACKETED.match(cue.lines[0]) for cue in cues]
    identifiers = [found[1] or found[2] if (found := _IDENTIFIER.fullmatch(cue.name)) else None for cue in cues]
    for names in ([found and found[1] for found in in_brackets], identifiers):
        given = [name for name in names if name and looks_like_name(name)]
        if len(given) > 0.8 * len(cues) and len(set(given)) <= 0.75 * len(given):
            for cue, name, found in zip(cues, names, in_brackets, strict=True):
                words = cue.lines[0][found.end() :] if found and names is not identifiers else cue.lines[0]
                cue.lines[0] = f"{name}: {words}" if name else words
            return


def _is_bare_name(line: str) -> bool:
    return looks_like_name(line) and not re.search(r"[:<\[]|\.$", line)


def _runs(lines: list[str], names: set[str], speaker: str | None, has_voices: bool) -> list[tuple[str | None, str]]:
    """A cue's text, cut where the speaker changes."""
    if has_voices:
        parts = _VOICE.split(" ".join(lines))
        voices = [speaker, *(html.unescape(voice) for voice in parts[1::2])]
        return [(voice, words) for voice, words in zip(voices, parts[::2], strict=True) if words.strip()]
    runs: list[tuple[str | None, list[str]]] = [(speaker, [])]
    for index, line in enumerate(lines):
        label, rest = split_label(_plain(line)) if names else (None, line)
        if label and (label in names or (index and looks_like_name(label) and (label.isupper() or line[0] == "-"))):
            runs.append((label, [line.partition(":")[2] if _INLINE_TIME.search(line) else html.escape(rest)]))
        elif not _SOUND.fullmatch(line):
            runs[-1][1].append(line)
    return [(who, " ".join(words)) for who, words in runs if words]


def _take_timed_words(text: str, start: float, end: float, speaker: str | None, transcript: Transcript) -> None:
    parts = _INLINE_TIME.split(text)
    times = [start, *map(_time, parts[1::2]), end]
    goes_on = False  # Karaoke files time the syllables within a word.
    for part, (begins, ends) in zip(parts[::2], pairwise(times), strict=True):
        words = html.unescape(_MARKUP.sub("", part))
        if not (goes_on and words[:1].isascii() and words[:1].isalpha() and transcript.extend_word(words, ends)):
            transcript.word(words, begins, max(begins, ends), speaker)
        goes_on = bool(words) and not words[-1].isspace()
