"""Excel workbooks. Every visible sheet that has a header is a table."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from dialogrank.formats import limits
from dialogrank.formats.files import DAMAGED, File
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.rejects import Reject, Unreadable
from dialogrank.formats.tables.cells import RawRows, column_of, text_of
from dialogrank.formats.tables.columns import HEADER_ROWS, find_header, header_score, missing_column, unique_names

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

SUFFIXES = (".xlsx", ".xlsm")


@dataclass(frozen=True)
class _Sheet:
    name: str
    header: list[str]  # The first row, if none names a field.
    score: int  # How many of the header's cells name fields.
    rows: list[list[Any]]  # Below the header.
    first_row: int

    @property
    def is_table(self) -> bool:
        return any(len(row) - row.count("") > 1 for row in self.rows)


def read_rows(file: File, needed: Sequence[str]) -> Iterator[RawRows]:
    sheets = _visible_sheets(file, needed)
    best = max((sheet.score for sheet in sheets), default=0)
    if not best:
        raise Unreadable(missing_column(needed, next((sheet.header for sheet in sheets if sheet.header), [])))
    # Beside a real table, a sheet with a lone heading such as "Message" is a note.
    chosen = [sheet for sheet in sheets if sheet.score >= min(best, 2)]
    for sheet in sheets:
        # Words under other headings must not be lost unseen.
        if "text" in needed and not sheet.score and sheet.is_table:
            yield RawRows.of_rejects([Reject(0, missing_column(needed, sheet.header), section=sheet.name)])
    for sheet in chosen:
        names, rows = unique_names(sheet.header), sheet.rows
        filled = [index for index, row in enumerate(rows) if row.count("") < len(row)]
        for start in range(0, len(filled), limits.BATCH_ROWS):
            batch = filled[start : start + limits.BATCH_ROWS]
            table = pa.table([column_of(column) for column in zip(*(rows[i] for i in batch), strict=True)], names)
            sections = [sheet.name] * len(batch) if len(chosen) > 1 else None
            yield RawRows(table, np.array(batch) + sheet.first_row, sections=sections)


def _visible_sheets(file: File, needed: Sequence[str]) -> list[_Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    data = file.whole()
    try:
        _check_size(data)
    except (RuntimeError, ValueError, OSError) as error:  # Ways in which `zipfile` meets a bad archive.
        raise Unreadable(f"{DAMAGED}: {error}") from None
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return [
            _read_sheet(workbook.get_sheet_by_name(sheet.name, load_merged_cells=True), file.options, needed)
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
    except BaseException as error:
        # A panic in the parser's Rust is no Exception, and has no class that can be imported.
        if isinstance(error, CalamineError | OverflowError | ValueError) or type(error).__name__ == "PanicException":
            raise Unreadable(f"the workbook cannot be opened: {error}") from None
        raise


def _read_sheet(cells: "CalamineSheet", options: ReadOptions, needed: Sequence[str]) -> _Sheet:
    rows, (above, left) = cells.to_python(), cells.start or (0, 0)
    top = [[text_of(cell) or "" for cell in row] for row in rows[:HEADER_ROWS]]
    score, index = find_header(top, options, needed)
    header = top[index] if top else []
    for (row, column), (last_row, _) in cells.merged_cell_ranges or ():
        if index < row - above < len(rows) and 0 <= column - left < len(header):
            _fill_down(rows[row - above : last_row - above + 1], column - left, header[column - left], options)
    return _Sheet(cells.name, header, score, rows[index + 1 :], above + index + 2)


def _fill_down(rows: list[list[Any]], column: int, heading: str, options: ReadOptions) -> None:
    """An id or a speaker merged over several rows belongs to each of them. Merged text was said once."""
    if not header_score([heading], options, ("text", "word")):
        for row in rows[1:]:
            row[column] = rows[0][column]


def _check_size(data: bytes) -> None:
    """The parser lays a sheet out in full, so one stray cell far from the rest could take all memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.MAX_WORKBOOK_BYTES:
            raise Unreadable(f"the workbook unzips to over {limits.MAX_WORKBOOK_BYTES >> 20} MiB; save it as CSV")
        for member in archive.infolist():
            if "worksheets/" not in member.filename or not member.filename.endswith(".xml"):
                continue
            width = height = 0
            with archive.open(member) as sheet:
                block = b""
                while more := sheet.read(limits.MEBIBYTE):
                    block = block[-200:] + more
                    # A cell that has only a style closes its own tag, and takes no room.
                    for letters in set(re.findall(rb' r="([A-Z]+)\d+"[^>]*(?<!/)>', block)):
                        width = max(
                            width, sum((letter - 64) * 26**position for position, letter in enumerate(letters[::-1]))
                        )
                    last = re.findall(rb' r="[A-Z]+(\d{1,12})"[^>]*(?<!/)>', block)
                    height = max(height, *map(int, last), 0)
            if width * height > limits.MAX_SHEET_CELLS:
                raise Unreadable(
                    f"a sheet spans over {limits.MAX_SHEET_CELLS:,} cells; clear any stray cell, or save it as CSV"
                )
