"""The `acts` table."""

import pyarrow as pa

from dialogrank.data.chunk import keyed_schema

BASIC_ACTS = ("statement", "question", "backchannel", "floor-grabber", "disruption")

ACTS = keyed_schema(
    speaker=pa.string(),
    word_index=pa.int32(),
    word_count=pa.int32(),
    start=pa.float64(),
    end=pa.float64(),
    act=pa.string(),  # One of the model's classes. Null where the speech is not English.
    basic_act=pa.string(),  # The one of `BASIC_ACTS` that `act` falls under. Null too for a class of the user's own.
    confidence=pa.float32(),  # The chance that both the span and the act are right.
    text=pa.string(),
)
