"""Records: what every transcript format and live source is read into. One is a word, a turn or a close."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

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
        "source": pa.string(),  # The file or partition; with `position`, the record's place. Never null.
        "position": pa.int64(),  # Line, row, item or offset. It rises through the source and does not repeat.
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

    records: pa.Table = field(default_factory=RECORDS.empty_table)
    rejects: pa.Table = field(default_factory=REJECTS.empty_table)
    skipped_files: int = 0  # Plainly not transcripts, such as audio.
    whole: bool = False  # The file is one finished recording, so a live run need not wait for more of it.
