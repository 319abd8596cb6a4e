"""A digest as a page of plain text or of Markdown."""

import re
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

from dialogrank.display import clock, plain
from dialogrank.highlights.schema import ACTION

Row = dict[str, Any]
Line = tuple[int, str]  # Its level, and its text.
TITLE, HEADING, SUBHEADING, PARAGRAPH, ITEM = range(5)

_SPEAKERS, _QUOTE_WORDS, _CONTEXT_WORDS, _WIDTH = 8, 60, 25, 100
_DOUBTFUL = 0.4  # An item that scores less is marked.
_NO_OWNER = "No owner named"
_FILLER = re.compile(
    r"(?i)(?<![\w'-])(?:u[mh]+|erm?|mm+|hmm+|\w+-(?= )(?! (?:and|or|to) )|you know,|i mean,)(?![\w'-]),? ?"
)
_STUTTER = re.compile(r"(?i)\b((?:[^\W\d][\w']* ){0,2}[^\W\d][\w']*)(?:,? \1(?![\w'-]))+")
_OPENING = re.compile(r"(?i)^(?:(?:and|but|so|okay|ok|yeah|well|right(?=,)|alright|oh),? )+")


def as_text(lines: list[Line]) -> str:
    shapes = {HEADING: "\n{}", SUBHEADING: "  {}"}
    page = []
    for level, text in lines:
        text = plain(text)
        wrapped = textwrap.fill(
            text,
            _WIDTH,
            initial_indent="    - " * (level == ITEM),
            subsequent_indent="      " * (level == ITEM),
            break_long_words=False,
            break_on_hyphens=False,
        )
        page.append(shapes.get(level, "{}").format(wrapped))
    return "\n".join(page)


def as_markdown(lines: list[Line]) -> str:
    """What people said stays text: it cannot make a link, an image or HTML."""
    marks, page = ("# ", "## ", "### ", "", "- "), ""
    for at, (level, text) in enumerate(lines):
        escaped = re.sub(r"[\\`*_\[\]<>&|~#$@]|^[-+=]|(?<=\w):(?=//)|(?<=www)\.", r"\\\g<0>", plain(text))
        page += "\n" * (at > 0 and not level == lines[at - 1][0] == ITEM) + marks[level] + escaped + "\n"
    return page.rstrip()


def meeting_page(digest: Row) -> list[Line]:
    """From what `digest` gives."""
    lines = [(TITLE, digest["conversation_id"] + (f" (part {digest['part']})" if digest["part"] else ""))]
    minutes, about = max(round((digest["end"] - digest["start"]) / 60), 1), "" if digest["timed"] else "about "
    facts = [f"{digest['started_at']:%Y-%m-%d %H:%M} UTC".removesuffix(" 00:00 UTC")] if digest["started_at"] else []
    facts += [f"{about}{minutes} min" + ("" if digest["timed"] else " (times are estimated)")]
    lines.append((PARAGRAPH, ", ".join(facts).capitalize().replace("utc", "UTC")))
    if speakers := digest["speakers"]:
        shares = [f"{each['speaker']} {max(each['word_share'], 0.01):.0%}" for each in speakers[:_SPEAKERS]]
        more = [f"{len(speakers) - _SPEAKERS} more"] * (len(speakers) > _SPEAKERS)
        lines.append((PARAGRAPH, "Who spoke: " + ", ".join(shares + more)))
    lines.append((HEADING, "Chapters"))
    for chapter in digest["chapters"]:
        lines.append((SUBHEADING, f"{clock(chapter['start'])} {chapter['title']}"))
        lines += [(ITEM, _quoted(point)) for point in chapter["key_points"]]
    lines += [(HEADING, "Decisions"), *((ITEM, _item(each)) for each in digest["decisions"])]
    lines += [(PARAGRAPH, "None found.")] * (not digest["decisions"])
    lines += [(HEADING, "Actions"), *_grouped(digest["actions"], "person", SUBHEADING, _item)]
    lines += [(PARAGRAPH, "None found.")] * (not digest["actions"])
    if questions := digest["open_questions"]:
        lines += [
            (HEADING, "Open questions"),
            *((ITEM, f"{clock(each['start'])} {_quoted(each)}") for each in questions),
        ]
    return lines


def outcomes_page(items: list[Row], by: str) -> list[Line]:
    """From what `outcomes` gives, `by` its `person` or its `subject`."""

    def described(item: Row) -> str:
        kind = item["kind"].capitalize()
        kind += f" for {item['person']}" if by != "person" and item["kind"] == ACTION and item["person"] else ""
        return f"{kind}, {item['date'] or ''} {item['conversation_id']} {_item(item)}".replace(",  ", ", ", 1)

    actions, meetings = sum(item["kind"] == ACTION for item in items), {item["conversation_id"] for item in items}
    title = f"Decisions: {len(items) - actions:,}. Actions: {actions:,}. Conversations with any: {len(meetings):,}."
    return [(TITLE, title), *_grouped(items, by, HEADING, described)]


def _grouped(items: list[Row], by: str, level: int, describe: Callable[[Row], str]) -> Iterator[Line]:
    groups: dict[str | None, list[Row]] = {}
    for item in items:
        groups.setdefault(item[by], []).append(item)
    for name in sorted(groups, key=lambda name: (name is None, -len(groups[name]), name)):
        yield level, name or _NO_OWNER
        yield from ((ITEM, describe(item)) for item in groups[name])


def _item(item: Row) -> str:
    notes = [f"due {item['due']}"] * bool(item["due"]) + ["unsure"] * (item["score"] < _DOUBTFUL)
    return f"{clock(item['start'])} {_quoted(item)}" + (f" ({'; '.join(notes)})" if notes else "")


def _quoted(item: Row) -> str:
    before = f' (after "{tidied(item["context"], _CONTEXT_WORDS)}")' if item.get("context") else ""
    return (f"{item['speaker']}: " if item["speaker"] else "") + f'"{tidied(item["text"])}"{before}'


def tidied(text: str, most_words: int = _QUOTE_WORDS) -> str:
    """Without fillers, stutters and a run-up such as "Okay, so"."""
    words = (_OPENING.sub("", _STUTTER.sub(r"\1", _FILLER.sub("", text))) or text).split()
    text = " ".join(words[:most_words]).rstrip(",") + "..." * (len(words) > most_words)
    return text[:1].upper() + text[1:] if words and words[0].islower() else text
