"""Finds the turns or words of a JSON document wherever they are nested, by the names that tables use for columns."""

import re
from functools import lru_cache
from typing import Any

from dialogrank.formats.options import ReadOptions
from dialogrank.formats.tables.columns import layout_of, plain_name

Row = dict[str, Any]

_TIMES = ("start", "end", "duration")
_OF_A_TURN = ("conversation_id", "speaker", "role", "text", "word", *_TIMES)
_HANDED_DOWN = ("conversation_id", "speaker", "role")
_NAME_IN_OBJECT = ("name", "displayname", "realname", "label", "id")
_ALSO_SPEAKERS = ("personname", "mediachannel", "channeltag")
_NOT_SPEECH = re.compile(r"summar|chapter|highlight|entit|sentiment|topic|translation|action|meta|error|config")
_LEAST_WORDS = 3  # In a string under an unknown name, for it to be taken for speech.


def rows_in(document: Any, options: ReadOptions) -> list[Row]:
    """Native rows, in the document's order."""
    rows = _rows(document, options)
    if len(rows) > 3 and all("start" in row and len(row["text"].split()) == 1 for row in rows):
        return _as_words(rows)
    return rows


def _rows(node: Any, options: ReadOptions, in_list: bool = False) -> list[Row]:
    if isinstance(node, list):
        return [row for item in node for row in _rows(item, options, in_list=True)]
    if not isinstance(node, dict):
        return []
    own = _fields(node, options, in_list)
    groups = [
        (_rows(value[:1] if key == "alternatives" else value, options), isinstance(value, dict))
        for key, value in node.items()
        if isinstance(value, list | dict) and not _NOT_SPEECH.search(key.lower())
    ]
    best = max((rows for rows, _ in groups), key=_richness, default=[])
    if not best or ("text" in own and _richness([own])[0] >= _richness([_handed_down(own) | row for row in best])[0]):
        return [own] if "text" in own else []
    # A help desk may keep the message that opened a conversation apart from the replies.
    found = [
        ({name: own[name] for name in own if name in _TIMES} if len(rows) == 1 else {}) | row
        for rows, is_object in groups
        if rows is best or (is_object and len(rows) == 1 and "speaker" in rows[0] and rows[0] not in best)
        for row in rows
    ]
    is_conversation = in_list and "id" in node and not own.keys() & {"text", "speaker", "start"}
    shared = ({"conversation_id": node["id"]} if is_conversation else {}) | _handed_down(own)
    return [shared | row for row in found]


def _handed_down(fields: Row) -> Row:
    return {name: fields[name] for name in _HANDED_DOWN if name in fields}


def _richness(rows: list[Row]) -> tuple[int, int, int]:
    """Of two listings of the same speech, the better has times and speakers, and then the more words and items."""
    has = sum(any(name in row for row in rows[:5]) for name in ("start", "speaker"))
    return has * bool(rows), round(sum(len(row["text"].split()) for row in rows) ** 0.5 / 2), len(rows)


def _fields(node: dict[str, Any], options: ReadOptions, in_list: bool) -> Row:
    found: Row = {}
    for key, (field, unit) in _meanings(tuple(node), tuple(options.columns.items())).items():
        value = node[key]
        if field == "speaker" and isinstance(value, dict):
            named = {plain_name(name): each for name, each in value.items()}
            value = next((named[name] for name in _NAME_IN_OBJECT if named.get(name) is not None), None)
        if isinstance(value, str | int | float) and value != "" and (field != "text" or isinstance(value, str)):
            found.setdefault(field, value / unit if unit != 1 and not isinstance(value, str) else value)
    if "text" not in found and in_list and "speaker" in found:
        unknown = (value for value in node.values() if isinstance(value, str) and value != found["speaker"])
        longest = max(unknown, key=lambda text: len(text.split()), default="")
        if len(longest.split()) >= _LEAST_WORDS or longest == node.get("value") or longest[-1:] in (".", "?", "!"):
            found = {name: value for name, value in found.items() if value != longest} | {"text": longest}
    if not found.get("text", "").strip():
        found.pop("text", None)
        # With no speech beside it, a bare name is as likely to be that of the file or the meeting.
        if found.get("speaker") == node.get("name", node.get("channel")):
            found.pop("speaker", None)
    return found


@lru_cache(maxsize=256)
def _meanings(keys: tuple[str, ...], chosen: tuple[tuple[str, str], ...]) -> dict[str, tuple[str, float]]:
    """For each key that is a field of a turn: the field, and its units in a second. The best come first."""
    found = []
    for key in keys:
        name = re.sub(r"(?i)millisecond$", "_ms", key)
        layout = layout_of([name], ReadOptions(dict(chosen)), _OF_A_TURN)
        for field in layout.fields:
            unit = {"ms": 1e3, "us": 1e6, "ns": 1e9}.get(layout.units.get(field, "s"), 1)
            rank = -1 if (field, key) in chosen else plain_name(key) != field
            found.append((rank, key.lower().endswith("id"), key, field, unit))
        if plain_name(key) in _ALSO_SPEAKERS:
            found.append((1, False, key, "speaker", 1))
    found.sort(key=lambda each: each[:2])
    return {key: ("text" if field == "word" else field, unit) for _, _, key, field, unit in found}


def _as_words(rows: list[Row]) -> list[Row]:
    """A mark that is listed by itself joins the word before it."""
    words: list[Row] = []
    for row in rows:
        text = row.pop("text").strip()
        if words and not any(map(str.isalnum, text)):
            words[-1]["word"] += text
        else:
            words.append(row | {"word": text})
    return words
