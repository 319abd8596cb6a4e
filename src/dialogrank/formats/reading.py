"""Reads files, live messages and tables in memory into records. Bad content gives rejects, never an error."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.records import RECORDS, Reading
from dialogrank.errors import DialogrankError
from dialogrank.formats import containers, detect, limits, transcripts
from dialogrank.formats.detect import Kind, Table
from dialogrank.formats.dialogues import split_dialogues
from dialogrank.formats.file_dates import dated_by_path
from dialogrank.formats.files import DAMAGED, File, OpenFile, Piece, is_damage, opened, suffix_of
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.rejects import EMPTY_TABLE, NotATranscript, Reject, Unreadable, reject_table
from dialogrank.formats.tables import delimited, json_rows, parquet
from dialogrank.formats.tables.cells import RawRows
from dialogrank.formats.tables.convert import CONTENT, Converter
from dialogrank.formats.tables.lines import split_at_lines
from dialogrank.formats.tables.metadata_file import conversation_facts
from dialogrank.formats.tables.times import as_timestamps
from dialogrank.formats.transcripts import nested, quirks
from dialogrank.formats.transcripts.transcript import WRONG_SHAPE

__all__ = [
    "Piece",
    "message_positions",
    "plan",
    "read",
    "read_labelled",
    "read_messages",
    "read_metadata",
    "read_table",
]

_CANNOT_OPEN = (FileNotFoundError, PermissionError, IsADirectoryError)


def plan(path: str, name: str, size: int, open_file: OpenFile, options: ReadOptions) -> list[Piece]:
    """The pieces that workers can read apart. Only a large table is opened."""
    piece = Piece(path, name, size)
    suffix = suffix_of(path)
    smallest = limits.PIECE_WORDS if suffix in parquet.SUFFIXES else limits.PIECE_BYTES
    if suffix not in detect.TABLE_SUFFIXES or size <= smallest:
        return [piece]
    try:
        with opened(piece, open_file, options) as file:
            kind = detect.kind_of(file, CONTENT)
            if kind == Kind.PARQUET:
                return parquet.split(file)
            if kind == Kind.DELIMITED:
                return delimited.split(file, delimited.header_of(file, CONTENT))
            if kind == Kind.JSON_LINES:
                return split_at_lines(file, lambda quotes, block: True)
    except Exception:
        pass  # Reading the piece meets the same fault, and reports it.
    return [piece]


def read(piece: Piece, open_file: OpenFile, options: ReadOptions) -> Iterator[Reading]:
    """One or more batches of about 250,000 words at most. Only a failing disk or network raises."""
    is_file = piece.start == 0 and piece.stop is None
    held, whole, position = None, is_file, 0  # The last batch is held back, as it says whether the file was whole.
    format = "a table"
    try:
        for reading in _read(piece, open_file, options):
            whole = whole and (reading.whole or _is_named_after_source(reading.records))
            format = reading.format or format
            for batch in _bounded(reading):
                if held:
                    yield held
                held = batch
                position = batch.records["position"][-1].as_py() + 1 if len(batch.records) else position
    except NotATranscript:
        held = Reading(skipped_files=1)
    except Unreadable as error:
        held = _with_reject(held, piece.name, error.reject._replace(position=error.reject.position or position))
    except _CANNOT_OPEN as error:
        held = _with_reject(held, piece.name, Reject(0, f"the file cannot be opened: {error.strerror or error}"))
    except Exception as error:
        held = _with_reject(held, piece.name, Reject(position, _cause(error)))
    is_empty = not (held and (position or len(held.rejects) or held.skipped_files))
    if is_empty and suffix_of(piece.path) not in (*parquet.SUFFIXES, *json_rows.SUFFIXES) and is_file:
        held = _with_reject(None, piece.name, Reject(0, EMPTY_TABLE))
    format = format if position and piece.start == 0 else ""
    yield replace(held, whole=whole and position > 0, format=format) if held else Reading()


def read_messages(
    payloads: Sequence[bytes],
    source: str,
    positions: Sequence[int] | np.ndarray,
    options: ReadOptions,
    sent_at: Sequence[float] | np.ndarray | None = None,
) -> Reading:
    """Messages of one JSON row each, or lines of a JSON Lines file. Their `positions` must not repeat.

    `sent_at`, in seconds since 1970 for each message, stands in where a message gives none.
    """
    numbers = np.asarray(positions, np.int64)
    reading = _read_lines(pa.array(payloads, pa.binary()), source, numbers, options)
    if sent_at is None or not len(reading.records):
        return reading
    order = np.argsort(numbers)
    messages = order[np.searchsorted(numbers, message_positions(reading.records, source), sorter=order)]
    times = pc.coalesce(reading.records["sent_at"], as_timestamps(np.asarray(sent_at, np.float64)[messages]))
    return replace(reading, records=reading.records.set_column(RECORDS.get_field_index("sent_at"), "sent_at", times))


def message_positions(table: pa.Table, source: str) -> np.ndarray:
    """For records or rejects from `read_messages`, the position of the message that each came from."""
    positions = table["position"].to_numpy().copy()
    # The turns of a message that holds many have its position in their source.
    inner = np.flatnonzero(pc.not_equal(table["source"], source).to_numpy())
    positions[inner] = [
        int(name[len(source) + 1 :].partition("#")[0]) for name in table["source"].take(inner).to_pylist()
    ]
    return positions


def read_table(table: pa.Table | Sequence[dict[str, Any]], name: str, options: ReadOptions) -> Reading:
    """An Arrow table, or a list of rows, whose values may then be of mixed types."""
    try:
        if isinstance(table, pa.Table):
            source = Table(([rows] for rows in parquet.table_rows(table)), options)
        else:
            source = detect.json_table(list(table), options)
        return _concatenate(list(_read_table(source, name)))
    except Unreadable as error:
        return _with_reject(None, name, error.reject)
    except (pa.ArrowException, UnicodeError) as error:
        return _with_reject(None, name, Reject(0, f"the table cannot be read: {error}"))


def read_labelled(
    path: str, open_file: OpenFile, options: ReadOptions, labels: Sequence[str]
) -> tuple[Reading, pa.Table]:
    """A whole table, and its columns `labels` as text, row for row with the records. An absent column is all null."""
    with _explained(path), opened(Piece(path, path, limits.BLOCK_BYTES), open_file, options) as file:
        readings = list(_read_table(_any_table(file, CONTENT), path, labels))
    reading = _concatenate([replace(reading, records=reading.records.select(RECORDS.names)) for reading in readings])
    kept = [reading.records.drop_columns(RECORDS.names) for reading in readings if len(reading.records)]
    empty = pa.schema([(label, pa.string()) for label in labels]).empty_table()
    return reading, pa.concat_tables(kept).rename_columns(list(labels)) if kept else empty


def read_metadata(path: str, open_file: OpenFile, options: ReadOptions) -> pa.Table:
    """`conversation_id`, `metadata` (JSON) and `started_at`, one row a conversation. A fault in the file raises."""
    with _explained(path), opened(Piece(path, path, limits.BLOCK_BYTES), open_file, options) as file:
        return conversation_facts(
            (rows for block in _any_table(file, ["conversation_id"]).blocks for rows in block), options
        )


def _cause(error: Exception) -> str:
    """Why the content could not be read. Raises the error if it is not one that content causes."""
    if is_damage(error):
        return f"{DAMAGED}: {error}"
    if isinstance(error, (*WRONG_SHAPE, RecursionError)):
        return f"unexpected content ({type(error).__name__}: {error})"
    raise error


@contextmanager
def _explained(path: str) -> Iterator[None]:
    """Turns a fault in a file that a job cannot do without into an error that names the file."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, Unreadable | NotATranscript) and not is_damage(error):
            raise
        position = error.reject.position if isinstance(error, Unreadable) else 0
        where = f"{path}, row {position}" if position else path
        raise DialogrankError(f"{where}: {str(error) or 'the file is not a table'}") from None


def _read_lines(lines: pa.BinaryArray, source: str, positions: np.ndarray, options: ReadOptions) -> Reading:
    try:
        groups = list(json_rows.parse_lines(lines, positions, options))
        return _convert(Converter(source, options, independent_rows=True), groups)
    except Exception as error:
        cause = _cause(error)
    # A message that nothing foresaw must neither stop a stream nor take others with it.
    if len(lines) <= 1:
        return _with_reject(None, source, Reject(int(positions[0]), cause, lines[0].as_py()))
    halves = (slice(len(lines) // 2), slice(len(lines) // 2, None))
    return _concatenate([_read_lines(lines[half], source, positions[half], options) for half in halves])


def _any_table(file: File, needed: Sequence[str]) -> Table:
    detect.check_name(file.piece.path)
    kind = detect.kind_of(file, needed)
    if kind == Kind.JSON:
        return detect.json_table(detect.load_json(file), file.options)
    return detect.open_table(file, kind, needed)


def _read(piece: Piece, open_file: OpenFile, options: ReadOptions) -> Iterator[Reading]:
    detect.check_name(piece.path)
    with opened(piece, open_file, options) as file:
        if file.suffix == ".zip":
            yield from _read_archive(file)
        elif file.suffix == ".docx":
            yield dated_by_path(transcripts.read_text(containers.word_text(file), ".txt", piece.name, options), piece)
        elif (kind := detect.kind_of(file, CONTENT)) == Kind.TEXT:
            yield dated_by_path(transcripts.read_text(file.text(), file.suffix, piece.name, options), piece)
        elif kind == Kind.JSON:
            yield from (dated_by_path(reading, piece) for reading in _read_json(detect.load_json(file), file))
        else:
            yield from _read_table(detect.open_table(file, kind, CONTENT), piece.name)


def _read_archive(file: File) -> Iterator[Reading]:
    for member, open_member in containers.members(file):
        if suffix_of(member.path) == ".zip":
            yield _with_reject(None, member.name, Reject(0, "an archive within an archive is not read; unpack it"))
        else:
            yield from read(member, open_member, file.options)


def _read_json(document: Any, file: File) -> Iterable[Reading]:
    """As a known format or a table, unless a search of the document finds words, times or speakers that those miss."""
    name, options = file.name, file.options

    def searched(within: Any) -> Reading:
        table = detect.json_table(nested.rows_in(within, options), options)
        return replace(_concatenate(list(_read_table(table, name))), format="nested JSON")

    if (rewritten := quirks.without_quirks(document)) is not None:
        return [searched(rewritten)]
    known = transcripts.read_json(document, name, options)
    readings = iter([known]) if known else _read_table(detect.json_table(document, options), name)
    first = next(readings, Reading())
    has = _fields_in(first)
    if has < {"text", "start", "speaker"} and not (known and has >= {"start"} and b'"speaker' not in file.head):
        with suppress(Unreadable):
            if _fields_in(found := searched(document)) > has and len(found.records) > 1:
                return [found]
    return chain([first], readings)


def _fields_in(reading: Reading) -> set[str]:
    return {name for name in ("text", "start", "speaker") if reading.records[name].null_count < len(reading.records)}


def _read_table(table: Table, name: str, keep: Sequence[str] = ()) -> Iterator[Reading]:
    converter = Converter(name, table.options, table.independent_rows, keep)
    return (_convert(converter, groups) for groups in table.blocks)


def _convert(converter: Converter, groups: list[RawRows]) -> Reading:
    readings = [converter.convert(rows) for rows in groups]
    reading = readings[0] if len(readings) == 1 else _concatenate(readings)
    if len(readings) > 1:
        order = [("source", "ascending"), ("position", "ascending")]
        reading = Reading(reading.records.sort_by(order), reading.rejects.sort_by(order))
    return reading if converter.keep else split_dialogues(reading, converter.options)


def _concatenate(readings: list[Reading]) -> Reading:
    if not readings:
        return Reading()
    records = [reading.records for reading in readings if len(reading.records)] or [readings[0].records]
    return Reading(pa.concat_tables(records), pa.concat_tables(reading.rejects for reading in readings))


def _with_reject(reading: Reading | None, source: str, reject: Reject) -> Reading:
    return _concatenate([*([reading] if reading else []), Reading(rejects=reject_table(source, [reject]))])


def _is_named_after_source(records: pa.Table) -> bool:
    return pc.all(pc.equal(records["conversation_id"], records["source"]), min_count=0).as_py()


def _bounded(reading: Reading) -> Iterable[Reading]:
    records = reading.records
    text_bytes = records["text"].nbytes - 4 * len(records)  # Less the offsets.
    if len(records) <= limits.BATCH_ROWS and text_bytes <= limits.BATCH_TEXT_BYTES:
        return [replace(reading, whole=False, format="")]
    sizes = pc.binary_length(records["text"]).fill_null(0).to_numpy() + 1
    batches = np.cumsum(np.maximum(sizes, limits.BATCH_TEXT_BYTES / limits.BATCH_ROWS)) // limits.BATCH_TEXT_BYTES
    bounds = [0, *(np.flatnonzero(np.diff(batches)) + 1).tolist(), len(records)]
    return (
        Reading(records[start:stop], reading.rejects[: None if start == 0 else 0]) for start, stop in pairwise(bounds)
    )
