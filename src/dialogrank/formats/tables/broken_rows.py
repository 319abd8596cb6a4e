"""Finds whose a row was that is too broken to read, so that `forget` can reach it once its id has been masked."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from dialogrank.formats.options import ReadOptions
from dialogrank.formats.rejects import Unreadable
from dialogrank.formats.tables.columns import layout_of

_PAIR = re.compile(r'"([^"\\]{1,100})"\s*:\s*("(?:[^"\\]|\\.){1,200}"|\d+(?=\s*[,}]))')
_LOOKS_LIKE_AN_ID = re.compile(r"[\w.:/-]{1,64}").fullmatch
_SEARCHED = 1 << 16  # Characters.


def owner_of(raw: object, columns: Sequence[str], known: Collection[str], options: ReadOptions) -> str | None:
    """`columns` are those of the table, if it has any, and `known` the ids of its good rows."""
    text = raw[:_SEARCHED].decode(errors="replace") if isinstance(raw, bytes) else raw
    if not isinstance(text, str):
        return None
    with suppress(Unreadable, ValueError):
        if text.lstrip().startswith("{"):
            pairs = dict(_PAIR.findall(text[:_SEARCHED]))
            key = layout_of(list(pairs), options).fields.get("conversation_id")
            return str(json.loads(pairs[key])).strip() or None if key else None
        return _in_cells(text[:_SEARCHED], columns, known, options)
    return None


def _in_cells(line: str, columns: Sequence[str], known: Collection[str], options: ReadOptions) -> str | None:
    fields = layout_of(columns, options).fields
    if "conversation_id" not in fields:
        return None
    at = columns.index(fields["conversation_id"])
    content = columns.index(fields.get("text") or fields.get("word") or fields["conversation_id"])
    for separator in ",;\t|":
        cells = [cell.strip(' "') for cell in line.split(separator)]
        # Spare separators are in the text, so the id is counted from the end of the row that it is nearer to.
        index = at if at <= content else len(cells) - len(columns) + at
        if len(cells) > 1 and 0 <= index < len(cells):
            cell = cells[index]
            if cell in known or (len(cells) >= len(columns) and _LOOKS_LIKE_AN_ID(cell)):
                return cell
    return None
