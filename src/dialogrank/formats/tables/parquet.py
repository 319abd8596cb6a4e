"""Parquet files, a bounded batch at a time, and Arrow tables in memory."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dialogrank.formats import limits
from dialogrank.formats.files import File, Piece
from dialogrank.formats.rejects import Reject
from dialogrank.formats.tables.cells import Rows
from dialogrank.formats.tables.columns import is_known, layout_of, unique_names

SUFFIXES = (".parquet", ".pq", ".parq")
MAGIC = b"PAR1"

_WORDS_A_TURN = 10
_ROW_BYTES = 32  # Besides its text.


def split(file: File) -> list[Piece]:
    if file.compressed:
        return [file.piece]
    parquet = pq.ParquetFile(file.raw)
    is_words = "word" in layout_of(parquet.schema_arrow.names, file.options).fields
    piece_rows = limits.PIECE_WORDS // (1 if is_words else _WORDS_A_TURN)
    pieces, position = [file.piece], 1
    for group in range(parquet.num_row_groups):
        if position - pieces[-1].first_position >= piece_rows:
            pieces[-1:] = replace(pieces[-1], stop=group), replace(file.piece, start=group, first_position=position)
        position += parquet.metadata.row_group(group).num_rows
    return pieces


def read_rows(file: File) -> Iterator[Rows]:
    source = file.seekable()
    footer = pq.ParquetFile(source)
    schema, metadata = footer.schema_arrow, footer.metadata
    # Lists and binary data, such as embeddings and audio, are large and of no use here.
    columns = [item.name for item in schema if is_known(item.name, file.options) or not _is_bulk(item.type)]
    # As dictionaries, long values that repeat take no room until a bounded slice of them is used.
    texts = [item.name for item in schema if item.type in (pa.string(), pa.large_string())]
    parquet = pq.ParquetFile(
        source, metadata=metadata, buffer_size=limits.MEBIBYTE, pre_buffer=False, read_dictionary=texts
    )
    position = file.piece.first_position
    for group in range(file.piece.start, metadata.num_row_groups if file.piece.stop is None else file.piece.stop):
        stored = metadata.row_group(group)
        stop = position + stored.num_rows
        size = min(limits.BATCH_ROWS, 1 + 2 * limits.BLOCK_BYTES * stored.num_rows // max(1, stored.total_byte_size))
        try:
            for batch in parquet.iter_batches(size, [group], columns, use_threads=False):
                yield from table_rows(pa.Table.from_batches([batch]), position)
                position += len(batch)
        except (pa.ArrowException, OSError) as error:
            if getattr(error, "errno", None):
                raise
            reject = Reject(position, f"rows {position} to {stop - 1} are damaged: {error}")
            yield Rows(pa.table({}), np.empty(0, np.int64), [reject])
        position = stop


def _is_bulk(kind: pa.DataType) -> bool:
    is_list = pa.types.is_nested(kind) and not pa.types.is_struct(kind) and not pa.types.is_map(kind)
    return is_list or kind in (pa.binary(), pa.large_binary())


def table_rows(table: pa.Table, first_position: int = 1) -> Iterator[Rows]:
    """The table in slices of bounded size, with the members of its structs as columns."""
    table = table.drop_columns([name for name in table.column_names if name.startswith("__index_level_")]).flatten()
    views = pa.schema(item.with_type(pa.string()) if item.type == pa.string_view() else item for item in table.schema)
    table = table.cast(views).rename_columns(unique_names(table.column_names))
    table.validate(full=True)
    sizes = np.full(len(table), _ROW_BYTES)
    for column in table.columns:
        if pa.types.is_dictionary(column.type) and column.type.value_type in (pa.string(), pa.large_string()):
            sizes += np.concatenate([_lengths(chunk) for chunk in column.chunks] or [sizes[:0]])
    batches = np.cumsum(sizes) // (4 * limits.BLOCK_BYTES)
    bounds = [0, *(np.flatnonzero(np.diff(batches)) + 1).tolist(), len(table)]
    for start, stop in pairwise(bounds):
        yield Rows(table[start:stop], np.arange(start, stop) + first_position)


def _lengths(texts: pa.DictionaryArray) -> np.ndarray:
    return pc.binary_length(texts.dictionary).take(texts.indices).fill_null(0).to_numpy()
