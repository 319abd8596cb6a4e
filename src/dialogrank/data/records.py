"""Records: what every transcript format and live source is read into. One is a word, a turn or a close."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pyarrow as pa

TIMESTAMP = pa.timestamp("us", "UTC")

RECORDS = pa.schema(
    {
        "conversation_id": pa.string(),  # Never null.
        "speaker": pa.string(),  # Null where the transcript names none.
        "role": pa.string(),
        "text": pa.string(),  # Null on a close.
        "is_word": pa.bool_(),  # A row of a word table, as opposed to a turn or a caption.
        "start": pa.float64(),  # Finite and not negative, or null.
        "end": pa.float64(),  # Not before `start`, or null.
        "wall_clock": pa.bool_(),  # `start` and `end` count from 1970, not from the start of the conversation.
        "last_phone_duration": pa.float32(),
        "started_at": TIMESTAMP,
        "seq": pa.int64(),
        "sent_at": TIMESTAMP,
        "ended": pa.bool_(),
        # A JSON object of strings, on any few of a conversation's records. A null value says the column varies.
        "metadata": pa.string(),
        "source": pa.string(),  # The file or partition; with `position`, the record's position. Never null.
        "position": pa.int64(),  # Line, row, item or offset. It rises through the source and does not repeat.
        # Set on the records of a finished file. Where two files hold the same speech, the higher revision is right.
        "revision": pa.float64(),
    }
)

REJECTS = pa.schema(
    {
        "conversation_id": pa.string(),
        "part": pa.int32(),
        "source": pa.string(),
        "position": pa.int64(),
        "reason": pa.string(),
        "raw": pa.string(),
    }
)

NO_RECORDS, NO_REJECTS = RECORDS.empty_table(), REJECTS.empty_table()  # Slow to make, and often wanted.


def make_records(columns: Mapping[str, Any]) -> pa.Table:
    """Records from the columns given. A lone value fills its column; absent flags are false, all else null."""
    count = len(columns["position"])
    arrays = []
    for column in RECORDS:
        values = columns.get(column.name, False if column.type == pa.bool_() else None)
        if values is None:
            values = pa.nulls(count, column.type)
        elif isinstance(values, str) or not hasattr(values, "__len__"):
            values = pa.repeat(pa.scalar(values, column.type), count)
        arrays.append(values)
    return pa.table(arrays, schema=RECORDS)


@dataclass(frozen=True)
class Reading:
    """A bounded stretch of one source: the records that could be read, and those that could not."""

    records: pa.Table = field(default_factory=lambda: NO_RECORDS)
    rejects: pa.Table = field(default_factory=lambda: NO_REJECTS)
    skipped_files: int = 0  # Plainly not transcripts, such as audio.
    whole: bool = False  # The file is one finished recording, so a live run need not wait for more of it.
    format: str = ""  # What the file was read as. Only a file's last stretch says.

    @property
    def size(self) -> int:
        return len(self.records) + len(self.rejects)


def with_revision(reading: Reading, revision: float) -> Reading:
    return replace(
        reading, records=with_column(reading.records, "revision", pa.repeat(float(revision), len(reading.records)))
    )


def with_column(table: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, values)


def seconds_of(timestamps: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Seconds since 1970, NaN where there is no date."""
    return timestamps.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6


def sent_seconds(records: pa.Table) -> np.ndarray:
    return seconds_of(records["sent_at"])


def join_readings(readings: Sequence[Reading]) -> Reading:
    return Reading(
        pa.concat_tables([NO_RECORDS, *(reading.records for reading in readings)]),
        pa.concat_tables([NO_REJECTS, *(reading.rejects for reading in readings)]),
        sum(reading.skipped_files for reading in readings),
    )


def describe_reject(reject: Mapping[str, Any]) -> str:
    where = f"{reject['source']}:{reject['position']}" if reject["position"] else reject["source"]
    return f"{where}: {reject['reason']}"


def native_row(record: Mapping[str, Any]) -> dict[str, Any]:
    """A record as a row of the native table, in JSON values, without `sent_at`."""
    row = {name: record[name] for name in ("conversation_id", "speaker", "role", "seq", "last_phone_duration")}
    row["word" if record["is_word"] else "text"] = record["text"]
    for name in ("start", "end"):
        is_date = record["wall_clock"] and record[name] is not None
        row[name] = datetime.fromtimestamp(record[name], UTC).isoformat() if is_date else record[name]
    row["started_at"] = record["started_at"] and record["started_at"].isoformat()
    row = json.loads(record["metadata"] or "{}") | row
    return {name: value for name, value in row.items() if value is not None}
