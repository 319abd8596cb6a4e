"""Excel workbooks. Every visible sheet that has a header is a table."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from dialogrank.formats import limits
from dialogrank.formats.files import DAMAGED, File
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.rejects import Unreadable
from dialogrank.formats.tables.cells import Rows, column_of, text_of
from dialogrank.formats.tables.columns import HEADER_ROWS, find_header, header_score, missing_column, unique_names

SUFFIXES = (".xlsx", ".xlsm")


def read_rows(file: File, needed: Sequence[str]) -> Iterator[Rows]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    data = file.whole()
    try:
        _check_size(data)
    except (RuntimeError, ValueError, OSError) as error:  # Ways in which `zipfile` meets a bad archive.
        raise Unreadable(f"{DAMAGED}: {error}") from None
    tables = []
    first_row: list[str] = []
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for sheet in workbook.sheets_metadata:
            if sheet.typ != SheetTypeEnum.WorkSheet or sheet.visible != SheetVisibleEnum.Visible:
                continue
            cells = workbook.get_sheet_by_name(sheet.name, load_merged_cells=True)
            rows, (above, left) = cells.to_python(), cells.start or (0, 0)
            top = [[text_of(cell) or "" for cell in row] for row in rows[:HEADER_ROWS]]
            first_row = first_row or (top[0] if top else [])
            score, index = find_header(top, file.options, needed)
            if score:
                for (row, column), (last_row, _) in cells.merged_cell_ranges or ():
                    if index < row - above < len(rows) and 0 <= column - left < len(top[index]):
                        merged = rows[row - above : last_row - above + 1]
                        _fill_down(merged, column - left, top[index][column - left], file.options)
                tables.append((score, sheet.name, top[index], rows[index + 1 :], above + index + 2))
    except BaseException as error:
        # A panic in the parser's Rust is no Exception, and has no class that can be imported.
        if (
            not isinstance(error, CalamineError | OverflowError | ValueError)
            and type(error).__name__ != "PanicException"
        ):
            raise
        raise Unreadable(f"the workbook cannot be opened: {error}") from None
    if not tables:
        raise Unreadable(missing_column(needed, first_row))
    # Beside a real table, a sheet with a lone heading such as "Message" is a note.
    tables = [table for table in tables if table[0] > 1] or tables
    for _, name, header, rows, first in tables:
        names = unique_names(header)
        filled = [index for index, row in enumerate(rows) if row.count("") < len(row)]
        for start in range(0, len(filled), limits.BATCH_ROWS):
            batch = filled[start : start + limits.BATCH_ROWS]
            table = pa.table([column_of(column) for column in zip(*(rows[i] for i in batch), strict=True)], names)
            yield Rows(table, np.array(batch) + first, sections=[name] * len(batch) if len(tables) > 1 else None)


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
                        width = max(width, sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1])))
                    last = re.findall(rb' r="[A-Z]+(\d{1,12})"[^>]*(?<!/)>', block)
                    height = max(height, *map(int, last), 0)
            if width * height > limits.MAX_SHEET_CELLS:
                raise Unreadable(
                    f"a sheet spans over {limits.MAX_SHEET_CELLS:,} cells; clear any stray cell, or save it as CSV"
                )
