"""How rows become Parquet."""

from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from dialogrank.storage.locations import Location
from dialogrank.storage.versions import OUTPUT_FORMAT

_PROSE = {"text", "quote", "raw"}


def to_parquet(table: pa.Table) -> pa.Buffer:
    # Dictionaries and statistics cost time, and gain nothing on prose or on floats.
    repetitive = [
        column.name for column in table.schema if column.name not in _PROSE and not pa.types.is_floating(column.type)
    ]
    sink = pa.BufferOutputStream()
    pq.write_table(
        table.replace_schema_metadata({"dialogrank.format": str(OUTPUT_FORMAT)}),
        sink,
        use_dictionary=repetitive,
        write_batch_size=1 << 14,
        write_statistics=["conversation_id", "started_at"],
    )
    return sink.getvalue()


def write_part(rows: pa.Table, folder: Location, table: str) -> str:
    """Adds a file to a table's folder, and returns its path from `folder`."""
    file = f"{table}/part-{uuid4().hex}.parquet"
    (folder / file).write(to_parquet(rows))
    return file
