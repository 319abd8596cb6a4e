"""Rows that are JSON objects: the lines of a file, live messages, or the items of an array.

A row means the same whichever rows come with it, and a null is the same as an absent key.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from dialogrank.formats import limits
from dialogrank.formats.files import parse_json
from dialogrank.formats.options import FIELDS, ReadOptions
from dialogrank.formats.rejects import Reject, Unreadable
from dialogrank.formats.tables.cells import RawRows, column_of, mask_of, section_of
from dialogrank.formats.tables.columns import is_known, layout_of, plain_name
from dialogrank.formats.tables.lines import LONG_ROW, joined

SUFFIXES = (".jsonl", ".ndjson")

_FEW_LINES = 128  # Below this, setting Arrow's parser up costs more than it saves.
_RUN_LINES = 8192  # What one odd line sends down the slower path.
_SAMPLE_LINES = 16
_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
_USUAL = {"ended": pa.bool_(), "partial": pa.bool_(), "start": pa.float64(), "end": pa.float64()}
_TURN_LISTS = ("turns", "messages", "utterances", "segments", "transcript", "dialog", "dialogue", "conversation")
_SELF_CONTAINED = frozenset(FIELDS) - {"duration"}  # Keys whose meaning does not hang on a row's other keys.


def parse_lines(lines: pa.BinaryArray, positions: np.ndarray, options: ReadOptions) -> Iterator[RawRows]:
    """Groups of rows, in no particular order."""
    by_schema: dict[pa.Schema, list[tuple[pa.Table, np.ndarray]]] = defaultdict(list)
    left = np.ones(len(lines), bool)
    if len(lines) >= _FEW_LINES:
        tidy = pc.and_(pc.starts_with(lines, "{"), pc.match_substring_regex(lines, r"\}\s*$"))
        candidates = np.flatnonzero(mask_of(tidy) & (pc.binary_length(lines).to_numpy() <= limits.MAX_ROW_BYTES))
        types: dict[str, pa.DataType] = {}
        for first in range(0, len(candidates), _RUN_LINES):
            run = candidates[first : first + _RUN_LINES]
            if (table := _parse_with_arrow(lines.take(run), types)) is not None:
                by_schema[table.schema].append((table, run))
                left[run] = False
    for parts in by_schema.values():
        table, numbers = pa.concat_tables(part[0] for part in parts), np.concatenate([part[1] for part in parts])
        for group, rows in _alike(table, options):
            yield RawRows(group, positions[numbers[rows]], raw=_raw_from(lines, numbers[rows]))
    if left.any():
        yield from _parse_singly((lines if left.all() else lines.filter(left)).to_pylist(), positions[left], options)


def _raw_from(lines: pa.BinaryArray, numbers: np.ndarray) -> Any:
    return lambda row: lines[numbers[row]].as_py()


def _parse_with_arrow(lines: pa.BinaryArray, types: dict[str, pa.DataType]) -> pa.Table | None:
    """None unless every line is a flat object whose keys and types are those of a sample, which `types` gathers.

    Left to infer the types, Arrow would read text as dates, and follow any nesting and any number of keys.
    """
    try:
        for line in lines.take(np.linspace(0, len(lines) - 1, _SAMPLE_LINES, dtype=int)).to_pylist():
            for key, value in parse_json(line).items():
                kind = _TYPES[type(value)] if value is not None else types.get(key, _USUAL.get(key, pa.string()))
                types[key] = (
                    pa.float64() if kind == pa.int64() and pa.float64() in (_USUAL.get(key), types.get(key)) else kind
                )
        if len(types) > 100:
            types.clear()
            return None
        data = joined(lines)
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(explicit_schema=pa.schema(_USUAL | types), unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except (ValueError, KeyError):
        return None
    return table if len(table) == len(lines) else None


def _alike(table: pa.Table, options: ReadOptions) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """Splits the rows so that the columns of a group mean what each row's own keys would."""
    filled = [name for name in table.column_names if table[name].null_count < len(table)]
    known = [name for name in filled if is_known(name, options)]
    gappy = [name for name in known if table[name].null_count]
    if not gappy or (_SELF_CONTAINED.issuperset(known) and not options.columns):
        yield table.select(filled), np.arange(len(table))
        return
    present = np.packbits([table[name].is_valid().to_numpy() for name in gappy], axis=0)
    patterns = np.unique(np.ascontiguousarray(present.T).view(f"V{len(present)}").ravel(), return_inverse=True)[1]
    for rows in np.split(np.argsort(patterns, kind="stable"), np.cumsum(np.bincount(patterns))[:-1]):
        group = table.take(rows)
        yield group.select([name for name in filled if group[name].null_count < len(group)]), rows


def _parse_singly(lines: list[bytes], positions: np.ndarray, options: ReadOptions) -> Iterator[RawRows]:
    items, numbers, rejects = [], [], []
    for number, line in enumerate(lines):
        if len(line) > limits.MAX_ROW_BYTES:
            rejects.append(Reject(int(positions[number]), LONG_ROW, line))
        elif line.strip():
            try:
                items.append(parse_json(line))
                numbers.append(number)
            except ValueError as error:
                reason = str(error).replace("line 1 column", "column")
                rejects.append(Reject(int(positions[number]), f"not valid JSON: {reason}", line))
    if rejects:
        yield RawRows.of_rejects(rejects)
    yield from group_objects(items, positions[numbers], options, [lines[number] for number in numbers])


def group_objects(
    items: Sequence[Any], positions: np.ndarray, options: ReadOptions, raws: Sequence[Any] | None = None
) -> Iterator[RawRows]:
    """Groups of rows, in no particular order."""
    raws = items if raws is None else raws
    by_keys: dict[tuple[str, ...], list[int]] = defaultdict(list)
    rows, rejects, nested = list(items), [], []
    for number, row in enumerate(rows):
        try:
            if type(row) is not dict or not _TYPES.keys() >= set(map(type, row.values())):
                if turns := nested_turns(row, options):
                    nested.append((section_of(int(positions[number])), turns))
                    continue
                row = rows[number] = flatten(row, options)
            by_keys[tuple(row)].append(number)
        except (ValueError, Unreadable) as error:
            rejects.append(Reject(int(positions[number]), str(error), raws[number]))
    if rejects:
        yield RawRows.of_rejects(rejects)
    if nested:
        yield from _group_turns(nested, options)
    for keys, numbers in _merge_shapes(by_keys, options):
        members = [rows[number] for number in numbers]
        table = pa.table({key: column_of([row.get(key) for row in members]) for key in keys})
        yield RawRows(table, positions[numbers], raw=[raws[number] for number in numbers].__getitem__)


def _group_turns(conversations: list[tuple[str, list[Any]]], options: ReadOptions) -> Iterator[RawRows]:
    """The turns of rows that each hold many. A turn's position is its number within its row's section."""
    turns = [turn for _, inner in conversations for turn in inner]
    sections = [section for section, inner in conversations for _ in inner]
    numbers = np.concatenate([np.arange(len(inner)) + 1 for _, inner in conversations])
    for rows in group_objects(turns, np.arange(len(turns)), options):
        yield replace(
            rows,
            positions=numbers[rows.positions],
            sections=[sections[index] for index in rows.positions.tolist()],
            rejects=[r._replace(position=int(numbers[r.position]), section=sections[r.position]) for r in rows.rejects],
        )


def _merge_shapes(by_keys: dict[tuple[str, ...], list[int]], options: ReadOptions) -> list[tuple[dict, list[int]]]:
    """Rows whose keys mean the same share one table, as long as it stays narrow."""
    open_groups: dict[frozenset[str], tuple[dict, list[int]]] = {}
    groups = []
    for keys, numbers in by_keys.items():
        known = frozenset(key for key in keys if key in _SELF_CONTAINED or is_known(key, options))
        shape = _SELF_CONTAINED if known <= _SELF_CONTAINED and not options.columns else known
        if shape not in open_groups or len(open_groups[shape][0].keys() | keys) > max(64, len(keys)):
            open_groups[shape] = ({}, [])
            groups.append(open_groups[shape])
        open_groups[shape][0].update(dict.fromkeys(keys))
        open_groups[shape][1].extend(numbers)
    return [(keys, sorted(numbers)) for keys, numbers in groups]


def nested_turns(row: Any, options: ReadOptions) -> list[Any] | None:
    """The turns of a conversation written as `{"id": ..., "messages": [...]}`, each with its id, date and metadata."""
    keys = [key for key in row if isinstance(row[key], list)] if isinstance(row, dict) else []
    turns = next((row[key] for name in _TURN_LISTS for key in keys if plain_name(str(key)) == name), None)
    if not turns or not isinstance(turns[0], dict):
        return None
    outer = flatten({key: value for key, value in row.items() if key not in keys}, options)
    layout = layout_of(list(outer), options, ("conversation_id", "started_at"))
    names = ({"conversation_id": layout.bare_id} if layout.bare_id else {}) | layout.fields
    shared = {key: value for key, value in outer.items() if not is_known(key, options)}
    shared |= {field: outer[name] for field, name in names.items()}

    def with_shared(turn: Any) -> Any:
        if not isinstance(turn, dict):
            return turn
        own = {key: value for key, value in turn.items() if key != "id" and not isinstance(value, list)}
        own |= {key: _text_of_parts(turn[key]) for key in ("text", "content") if isinstance(turn.get(key), list)}
        return shared | own

    return [with_shared(turn) for turn in turns]


def _text_of_parts(parts: list[Any]) -> str | None:
    """The words of a message that comes in parts, such as `["see ", {"type": "link", "text": "this"}]`."""
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return " ".join(text.strip() for text in texts if isinstance(text, str)) or None


def flatten(row: Any, options: ReadOptions) -> dict[str, Any]:
    """The row without nulls and lists. An object's members become `key.member`, or just `member` under `metadata`."""
    if not isinstance(row, dict):
        raise ValueError("the row is not a JSON object")
    flat = {}
    for key, value in row.items():
        if isinstance(value, dict | list) and key in FIELDS and not (key == "speaker" and isinstance(value, dict)):
            raise ValueError(f"{key} holds a list or an object, not a single value")
        if isinstance(value, dict):
            for member, inner in value.items():
                if inner is not None and not isinstance(inner, dict | list):
                    bare = key == "metadata" and member not in row and not is_known(member, options)
                    flat[member if bare else f"{key}.{member}"] = inner
        elif value is not None and not isinstance(value, list):
            flat[str(key)] = value
    return flat
