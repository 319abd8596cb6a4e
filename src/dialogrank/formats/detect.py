"""Which format a file is in, and so which reader gets it. The content decides where it can, and the name otherwise."""

import mimetypes
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from dialogrank.formats import limits, transcripts
from dialogrank.formats.files import HEAD_BYTES, File, parse_json, suffix_of
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.rejects import EMPTY_FILE, NotATranscript, Unreadable
from dialogrank.formats.tables import delimited, json_rows, parquet, spreadsheet
from dialogrank.formats.tables.cells import RawRows
from dialogrank.formats.tables.lines import line_blocks

TABLE_SUFFIXES = (*parquet.SUFFIXES, *delimited.SUFFIXES, *json_rows.SUFFIXES)

# These may well hold transcripts, so users are told that they were not read.
_UNSUPPORTED = {
    **dict.fromkeys((".doc", ".odt", ".pdf", ".rtf"), "save it as plain text"),
    **dict.fromkeys((".xls", ".xlsb", ".ods"), "save it as .xlsx or CSV"),
    **dict.fromkeys((".tar", ".tgz", ".7z", ".rar", ".bz2", ".xz", ".zst"), "unpack it first"),
}
_MEDIA = (".m4a", ".flac", ".ogg", ".wma", ".amr", ".mkv", ".wmv", ".webp")  # Those that `mimetypes` may lack.
_HOUSEKEEPING = re.compile(r"(readme|licen[cs]e|changelog)(\.\w+)?|_success|~\$.*|\._.*", re.IGNORECASE)
_WRAPPERS = ("data", "rows", "records", "items", "results", "conversations", "calls", "chats")
_TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".markdown", ".sbv")


class Kind(Enum):
    PARQUET = auto()
    WORKBOOK = auto()
    DELIMITED = auto()
    JSON_LINES = auto()
    JSON = auto()
    TEXT = auto()


@dataclass(frozen=True)
class Table:
    """A table being read. Each item of `blocks` is one stretch of it, as groups of rows in any order."""

    blocks: Iterator[list[RawRows]]
    options: ReadOptions
    independent_rows: bool = False


def check_name(path: str) -> None:
    """Raises for a file whose name alone shows that there is nothing to read."""
    suffix = suffix_of(path)
    if suffix in _media_suffixes() or _HOUSEKEEPING.fullmatch(PurePosixPath(path).name):
        raise NotATranscript
    if suffix in _UNSUPPORTED:
        raise Unreadable(f"{suffix} files are not read; {_UNSUPPORTED[suffix]}")


@cache
def _media_suffixes() -> frozenset[str]:
    media = ("audio/", "image/", "video/")
    return frozenset(_MEDIA) | {suffix for suffix, kind in mimetypes.types_map.items() if kind.startswith(media)}


def kind_of(file: File, needed: Sequence[str]) -> Kind:
    """A table must have one of the fields in `needed`."""
    suffix = file.suffix
    declared = suffix in (*TABLE_SUFFIXES, *spreadsheet.SUFFIXES, ".json", *transcripts.SUFFIXES)
    if not file.head.strip() and len(file.head) < HEAD_BYTES:
        raise Unreadable(EMPTY_FILE) if declared or suffix == ".txt" else NotATranscript
    if file.head.startswith(parquet.MAGIC) or suffix in parquet.SUFFIXES:
        return Kind.PARQUET
    if file.head.startswith(b"PK\x03\x04") and declared:
        return Kind.WORKBOOK
    if not file.encoding or (suffix in spreadsheet.SUFFIXES and file.head.startswith(b"\xd0\xcf")):
        reason = f"the file is not what {suffix} says: it is damaged, encrypted, or needs --encoding"
        raise Unreadable(reason, raw=file.head[:40]) if declared or suffix == ".txt" else NotATranscript
    if suffix in (".json", *json_rows.SUFFIXES) or re.match(r'\s*(\[\s*)?\{\s*"', file.opening):
        return Kind.JSON_LINES if _has_json_lines(file) else Kind.JSON
    if transcripts.text_format(file.opening, suffix):
        return Kind.TEXT
    if declared or _has_header(file, needed):
        return Kind.DELIMITED
    if suffix in _TEXT_SUFFIXES:
        return Kind.TEXT
    raise NotATranscript


def _has_json_lines(file: File) -> bool:
    first, _, rest = file.opening.lstrip().partition("\n")
    if file.suffix in json_rows.SUFFIXES:
        return not (first.strip() == "{" or re.match(r"\[\s*(\{|$)", first))
    try:
        return rest.lstrip().startswith("{") and isinstance(parse_json(first.encode()), dict)
    except ValueError:
        return False


def _has_header(file: File, needed: Sequence[str]) -> bool:
    try:
        header = delimited.header_of(file, needed)
    except Unreadable:
        return False
    below = [line for line in file.opening.split("\n", header.line + 20)[header.line : -1] if line.strip()]
    return header.score > 1 and 2 * sum(header.delimiter in line for line in below) > len(below)


def load_json(file: File) -> Any:
    data = file.whole() if file.encoding == "utf-8" else file.text().encode(errors="surrogateescape")
    try:
        return parse_json(data)
    except ValueError as error:
        line = int(found[1]) if (found := re.search(r"line (\d+)", str(error))) else 1
        hint = "; if the file is not UTF-8, pass --encoding" if "unicode" in str(error) else ""
        if "unicode" in str(error) and b'"tokens"' in data:  # whisper.cpp's tokens may hold parts of characters.
            with suppress(ValueError):
                return parse_json(data.decode(errors="replace").encode())
        raise Unreadable(f"not valid JSON: {error}{hint}", line, data.split(b"\n", line)[:line][-1]) from None


def open_table(file: File, kind: Kind, needed: Sequence[str]) -> Table:
    options = file.options
    if kind == Kind.PARQUET:
        return Table(([rows] for rows in parquet.read_rows(file)), options)
    if kind == Kind.WORKBOOK:
        return Table(([rows] for rows in spreadsheet.read_rows(file, needed)), options)
    if kind == Kind.JSON_LINES:
        blocks = (
            list(json_rows.parse_lines(lines, np.arange(len(lines)) + first, options))
            for first, lines in line_blocks(file)
        )
        return Table(blocks, options, independent_rows=True)
    header = delimited.header_of(file, needed)
    return Table(([rows] for rows in delimited.read_rows(file, header)), header.options(options))


def json_table(document: Any, options: ReadOptions) -> Table:
    """A JSON array of rows, perhaps inside an object, or a lone row."""
    if isinstance(document, dict):
        wrapped = (document[key] for key in _WRAPPERS if isinstance(document.get(key), list))
        document = json_rows.nested_turns(document, options) or next(wrapped, document)
    items = document if isinstance(document, list) else [document]
    blocks = (
        list(json_rows.group_objects(batch, np.arange(len(batch)) + first + 1, options))
        for first in range(0, len(items), limits.BATCH_ROWS)
        if (batch := items[first : first + limits.BATCH_ROWS])
    )
    return Table(blocks, options)
