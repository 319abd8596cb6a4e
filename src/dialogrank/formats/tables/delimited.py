"""CSV and TSV. Arrow parses the lines that are whole, well-formed rows; the others are taken one by one."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dialogrank.formats import limits
from dialogrank.formats.files import File, Piece
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.rejects import Reject, Unreadable
from dialogrank.formats.tables.cells import RawRows, mask_of
from dialogrank.formats.tables.columns import HEADER_ROWS, find_header, layout_of, missing_column, unique_names
from dialogrank.formats.tables.day_times import has_times_of_day
from dialogrank.formats.tables.lines import LONG_ROW, is_utf8, joined, line_blocks, split_at_lines

SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class Header:
    delimiter: str
    cells: list[str]
    line: int
    score: int  # How many of the cells name fields.

    @cached_property
    def row_pattern(self) -> str:
        """Matches a line that is one row by RFC 4180, with as many cells as the header."""
        mark = re.escape(self.delimiter)
        cell = rf'(?:"(?:[^"]|"")*"| *(?:[^" {mark}\n][^{mark}\n]*)?)'
        return rf"^{cell}(?:{mark}{cell}){{{len(self.cells) - 1}}}\n$"

    @cached_property
    def cell_pattern(self) -> re.Pattern[str]:
        """Matches one cell and what ends it. Spaces may stand around the quotes."""
        mark = re.escape(self.delimiter)
        return re.compile(rf' *+(?:"((?:[^"]++|"")*+)" *|((?!")[^{mark}\n]*+))({mark}|\n\Z)')

    def options(self, options: ReadOptions) -> ReadOptions:
        """What the header says about the numbers below it."""
        if self.delimiter == "\t" and self.cells == ["start", "end", "text"]:  # Whisper's TSV.
            return replace(options, time_unit=options.time_unit or "ms")
        return options


def header_of(file: File, needed: Sequence[str]) -> Header:
    """Raises Unreadable if no row near the top names a column in `needed`."""
    lines = [line[: 1 << 16].replace("\0", "") for line in file.opening.split("\n", HEADER_ROWS)[:HEADER_ROWS]]
    found = []
    for delimiter in _DELIMITERS:
        if delimiter == "," or any(delimiter in line for line in lines):
            rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in lines]
            score, index = find_header(rows, file.options, needed)
            index = index if score else next((index for index, line in enumerate(lines) if line.strip()), 0)
            found.append(Header(delimiter, rows[index], index + 1, score))
    header = max(found, key=lambda header: (header.score, len(header.cells)))
    if not header.score:
        raise Unreadable(missing_column(needed, header.cells), header.line, lines[header.line - 1])
    return header


def split(file: File, header: Header) -> list[Piece]:
    def starts_row(quotes: int, block: bytes) -> bool:
        # The next quote that is not doubled would close the cell, if the block began in one. So if text follows that
        # quote, the block did not. Unlike a count of the quotes so far, this is not upset by a stray one.
        if lone := re.search(rb'(?<!")(?:"")*+"(.)', block, re.DOTALL):
            return lone[1] not in header.delimiter.encode() + b" \r\n"
        return quotes % 2 == 0

    names = unique_names(header.cells)
    layout = layout_of(names, file.options)
    lines = [f"{line}\n" for line in file.opening.split("\n", header.line + 1000)[header.line : -1]]
    top, _ = _parse(pa.array(lines, pa.binary()), header.line + 1, header, names, more=True)
    if layout.needs_rows or has_times_of_day(top.table, layout.fields):
        return [file.piece]
    return split_at_lines(file, starts_row)


def read_rows(file: File, header: Header) -> Iterator[RawRows]:
    names = unique_names(header.cells)
    held, held_from = pa.array([], pa.binary()), 0
    for first, lines in line_blocks(file):
        if len(held):
            first, lines = held_from, pa.concat_arrays([held, lines])
        above = max(0, header.line + 1 - first)
        rows, used = _parse(lines[above:], first + above, header, names, more=True)
        held, held_from = lines[above + used :], first + above + used
        yield rows
    if len(held):
        yield _parse(held, held_from, header, names, more=False)[0]


def _whole_rows(lines: pa.BinaryArray, header: Header) -> np.ndarray:
    """Which lines are each one row with as many cells as the header."""
    data = np.frombuffer(joined(lines), np.uint8)
    lengths = pc.binary_length(lines).to_numpy()
    short = lengths <= limits.MAX_ROW_BYTES
    if (data == ord('"')).any():
        return short & mask_of(pc.match_substring_regex(lines, header.row_pattern))
    marks_before = np.searchsorted(np.flatnonzero(data == ord(header.delimiter)), np.cumsum(lengths))
    return short & (np.diff(marks_before, prepend=0) == len(header.cells) - 1)


def _parse(lines: pa.BinaryArray, first: int, header: Header, names: list[str], more: bool) -> tuple[RawRows, int]:
    """The rows, and the number of lines used. A row that may go on in the lines to come is left."""
    schema = pa.schema([(name, pa.string()) for name in names])
    if not len(lines):
        return RawRows(schema.empty_table(), np.empty(0, np.int64)), 0
    whole = _whole_rows(lines, header)
    if not is_utf8(lines):
        whole &= [line.decode(errors="ignore").encode() == line for line in lines.to_pylist()]
    odd = _OddLines(lines, first, header, more)
    used = odd.read(whole)
    tables, positions = [], np.flatnonzero(whole) + first
    if len(positions):
        data = joined(lines if whole.all() else lines.filter(whole))
        tables.append(
            pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(delimiter=header.delimiter, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=schema, check_utf8=False),
            )
        )
    if odd.rows:
        tables.append(pa.table([pa.array(column, pa.string()) for column in zip(*odd.rows, strict=True)], names))
        positions = np.concatenate([positions, odd.positions])
    table = pa.concat_tables(tables) if tables else schema.empty_table()
    order = np.argsort(positions, kind="stable")
    repeats_header = np.ones(len(table), bool)  # As where several exports were joined into one file.
    for column, cell in zip(table.columns, header.cells, strict=True):
        if len(names) > 1 and repeats_header.any():
            repeats_header &= pc.ends_with(column, cell).to_numpy()
    if len(names) > 1 and repeats_header.any():
        order = order[~repeats_header[order]]
    if odd.rows or len(order) < len(table):
        table, positions = table.take(order), positions[order]
    return RawRows(table, positions, odd.rejects), used


class _OddLines:
    """Reads the rows that span lines, or have loose quotes or spare separators, and rejects the rest."""

    def __init__(self, lines: pa.BinaryArray, first: int, header: Header, more: bool) -> None:
        self._lines, self._first, self._header, self._more = lines, first, header, more
        self._named = max(index for index, cell in enumerate(header.cells) if cell.strip()) + 1
        self.rows: list[list[str]] = []
        self.positions: list[int] = []
        self.rejects: list[Reject] = []

    @cached_property
    def _texts(self) -> list[str]:
        return [line + "\n" for line in joined(self._lines).to_pybytes().decode(errors="surrogateescape").split("\n")]

    @cached_property
    def _unbalanced(self) -> np.ndarray:
        """The lines with an odd number of quotes: a cell that spans lines opens on one and closes on the next."""
        return np.flatnonzero(pc.count_substring(self._lines, '"').to_numpy() % 2)

    def read(self, whole: np.ndarray) -> int:
        """Clears `whole` for the lines that it takes, and gives the number of lines dealt with."""
        stop = 0
        for start in np.flatnonzero(~whole).tolist():
            if start < stop:
                continue
            stop = start + 1
            cells = self._strict(self._texts[start])
            if cells is None and '"' in self._texts[start]:
                end = self._closing_line(start)
                if end is None and self._more and len(joined(self._lines[start:])) <= limits.MAX_ROW_BYTES:
                    whole[start:] = False
                    return start
                if end is not None and (cells := self._spanning(start, end + 1)):
                    stop = end + 1
                    whole[start:stop] = False
            self._add(start, cells, "".join(self._texts[start:stop]))
        return len(whole)

    def _closing_line(self, start: int) -> int | None:
        following = self._unbalanced.searchsorted(start, "right")
        return int(self._unbalanced[following]) if following < len(self._unbalanced) else None

    def _spanning(self, start: int, stop: int) -> list[str] | None:
        lines = self._texts[start:stop]
        # Two stray quotes must not swallow the rows between them.
        marks = len(self._header.cells) - 1
        are_rows = marks and all(line.count(self._header.delimiter) >= marks for line in lines)
        if are_rows and (len(lines) > 2 or self._header.delimiter == "\t"):
            return None
        cells = self._strict("".join(lines))
        return cells if cells and self._fits(cells) else None

    def _strict(self, text: str) -> list[str] | None:
        cells: list[str] = []
        at = 0
        while at < len(text):
            match = self._header.cell_pattern.match(text, at)
            if not match or len(cells) > 2 * limits.MAX_COLUMNS:
                return None
            cells.append(match[2] if match[1] is None else match[1].replace('""', '"'))
            at = match.end()
        return cells

    def _fits(self, cells: list[str]) -> bool:
        return len(cells) >= self._named and not "".join(cells[len(self._header.cells) :]).strip()

    def _add(self, line: int, cells: list[str] | None, text: str) -> None:
        if not text.replace(self._header.delimiter, "").strip(' \t\n"`\x1a'):
            return
        width, reason = len(self._header.cells), None
        if len(text) > limits.MAX_ROW_BYTES:
            reason = LONG_ROW
        elif re.search("[\udc80-\udcff]", text):
            reason = "the row is not in the encoding of the rest of the file; pass --encoding"
        elif cells is None:
            cells = text.rstrip("\n").split(self._header.delimiter)  # Its quotes were only ever meant as quotes.
            if not self._fits(cells) or any(cell.startswith('"') and cell.count('"') == 1 for cell in cells[:-1]):
                reason = "a quote is not closed, or is not doubled inside a quoted cell"
        elif not self._fits(cells):
            reason = f"the row has {len(cells)} cells and the header has {width}"
            reason += f"; put quotes around a cell that holds {self._header.delimiter!r}" if len(cells) > width else ""
        if reason or cells is None:
            self.rejects.append(Reject(self._first + line, reason or "", text.rstrip("\n")))
        else:
            self.rows.append((cells + [""] * width)[:width])
            self.positions.append(self._first + line)
