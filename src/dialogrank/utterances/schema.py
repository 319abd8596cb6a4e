"""The `utterances` table."""

import pyarrow as pa

from dialogrank.data.chunk import keyed_schema

UTTERANCES = keyed_schema(
    speaker=pa.string(),
    role=pa.string(),
    word_index=pa.int32(),
    word_count=pa.int32(),
    start=pa.float64(),
    end=pa.float64(),
    text=pa.string(),
)
