"""Parquet files, a bounded batch at a time, and Arrow tables in memory."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dialogrank.formats import limits
from dialogrank.formats.files import File, Piece, is_damage
from dialogrank.formats.rejects import Reject
from dialogrank.formats.tables.cells import RawRows
from dialogrank.formats.tables.columns import is_known, layout_of, unique_names

SUFFIXES = (".parquet", ".pq", ".parq")
MAGIC = b"PAR1"

_WORDS_A_TURN = 10
_SMALL_GROUP_ROWS = 20_000
_COMPACT_ROW_BYTES = 32


def split(file: File) -> list[Piece]:
    if file.compressed:
        return [file.piece]
    parquet = pq.ParquetFile(file.raw)
    layout = layout_of(parquet.schema_arrow.names, file.options)
    if layout.needs_rows:
        return [file.piece]
    piece_rows = limits.PIECE_WORDS // (1 if "word" in layout.fields else _WORDS_A_TURN)
    pieces, position = [file.piece], 1
    for group in range(parquet.num_row_groups):
        if position - pieces[-1].first_position >= piece_rows:
            pieces[-1:] = replace(pieces[-1], stop=group), replace(file.piece, start=group, first_position=position)
        position += parquet.metadata.row_group(group).num_rows
    return pieces


def read_rows(file: File) -> Iterator[RawRows]:
    source = file.seekable()
    footer = pq.ParquetFile(source)
    schema, metadata = footer.schema_arrow, footer.metadata
    # Lists and binary data, such as embeddings and audio, are large and of no use here.
    columns = [item.name for item in schema if is_known(item.name, file.options) or not _is_bulk(item.type)]
    paths = {metadata.schema.column(index).path for index in range(metadata.num_columns)}
    texts = [item.name for item in schema if item.type in (pa.string(), pa.large_string()) and item.name in paths]
    position = file.piece.first_position
    for groups in _runs(metadata, file.piece):
        stored = [metadata.row_group(group) for group in groups]
        count, size = sum(group.num_rows for group in stored), sum(group.total_byte_size for group in stored)
        stop = position + count
        # As dictionaries, values that repeat take no room until a bounded slice of them is used. A dictionary grows
        # through its whole row group, though. (Arrow aborts the process if asked for a damaged column's own size.)
        is_compact = size <= max(4 * limits.BLOCK_BYTES, _COMPACT_ROW_BYTES * count)
        parquet = pq.ParquetFile(
            source,
            metadata=metadata,
            read_dictionary=texts if is_compact else None,
            buffer_size=limits.MEBIBYTE,
            pre_buffer=False,
        )
        batch_rows = min(limits.BATCH_ROWS, 1 + 2 * limits.BLOCK_BYTES * count // max(1, size))
        try:
            if len(groups) > 1:
                tables = iter([parquet.read_row_groups(groups, columns, use_threads=False)])
            else:
                tables = map(pa.table, parquet.iter_batches(batch_rows, groups, columns, use_threads=False))
            for table in tables:
                yield from table_rows(table, position)
                position += len(table)
        except Exception as error:
            if not is_damage(error):
                raise
            reject = Reject(position, f"rows {position} to {stop - 1} are damaged: {error}")
            yield RawRows(pa.table({}), np.empty(0, np.int64), [reject])
        position = stop


def _runs(metadata: pq.FileMetaData, piece: Piece) -> Iterator[list[int]]:
    """The piece's row groups: each by itself, except that very small ones go together."""
    run: list[int] = []
    rows = size = 0
    for group in range(piece.start, metadata.num_row_groups if piece.stop is None else piece.stop):
        stored = metadata.row_group(group)
        if run and (rows + stored.num_rows > _SMALL_GROUP_ROWS or size + stored.total_byte_size > limits.BLOCK_BYTES):
            yield run
            run, rows, size = [], 0, 0
        run.append(group)
        rows, size = rows + stored.num_rows, size + stored.total_byte_size
    if run:
        yield run


def _is_bulk(kind: pa.DataType) -> bool:
    is_list = pa.types.is_nested(kind) and not pa.types.is_struct(kind) and not pa.types.is_map(kind)
    return is_list or kind in (pa.binary(), pa.large_binary())


def table_rows(table: pa.Table, first_position: int = 1) -> Iterator[RawRows]:
    """The table in slices of bounded size, with the members of its structs as columns."""
    table = table.drop_columns([name for name in table.column_names if name.startswith("__index_level_")]).flatten()
    if pa.string_view() in table.schema.types:
        table = table.cast(
            pa.schema(f.with_type(pa.string()) if f.type == pa.string_view() else f for f in table.schema)
        )
    table = table.rename_columns(unique_names(table.column_names))
    table.validate(full=True)
    row_bytes = table.nbytes // max(1, len(table)) + sum(map(_longest_repeated, table.columns))
    step = min(limits.BATCH_ROWS, 1 + 16 * limits.BLOCK_BYTES // max(1, row_bytes))
    for start in range(0, len(table), step):
        rows = table[start : start + step]
        yield RawRows(rows, np.arange(len(rows)) + first_position + start)


def _longest_repeated(column: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(column.type) or column.type.value_type not in (pa.string(), pa.large_string()):
        return 0
    return max((pc.max(pc.binary_length(chunk.dictionary)).as_py() or 0 for chunk in column.chunks), default=0)
