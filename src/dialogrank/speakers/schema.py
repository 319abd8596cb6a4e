"""The `speakers` table."""

import pyarrow as pa

from dialogrank.acts.schema import BASIC_ACTS
from dialogrank.data.chunk import keyed_schema

ACT_COLUMNS = tuple(f"{act.replace('-', '_')}s" for act in BASIC_ACTS)

SPEAKERS = keyed_schema(
    speaker=pa.string(),
    role=pa.string(),
    word_count=pa.int64(),
    word_share=pa.float64(),
    turns=pa.int64(),
    talk_time=pa.float64(),
    talk_share=pa.float64(),
    words_per_minute=pa.float64(),
    longest_monologue=pa.float64(),
    longest_monologue_words=pa.int64(),
    silence=pa.float64(),
    **dict.fromkeys(ACT_COLUMNS, pa.int64()),
    act_counts=pa.map_(pa.string(), pa.int64()),  # By the model's own classes.
    interruptions_made=pa.int64(),
    interruptions_suffered=pa.int64(),
    response_time=pa.float64(),
)

# An act among all those of its part, in the order of their first words. `kind` is its place in `BASIC_ACTS`, or -1.
ORDERED_ACT = pa.struct(
    {
        "channel": pa.int32(),
        "speaker": pa.string(),
        "role": pa.string(),
        "word_count": pa.int32(),
        "start": pa.float64(),
        "end": pa.float64(),
        "kind": pa.int32(),
        "text": pa.string(),
    }
)
