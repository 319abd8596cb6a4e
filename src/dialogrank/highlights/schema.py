"""The `highlights` table."""

import pyarrow as pa

from dialogrank.data.chunk import keyed_schema

KEY_POINT, DECISION, ACTION = KINDS = ("key", "decision", "action")

HIGHLIGHTS = keyed_schema(
    kind=pa.string(),
    speaker=pa.string(),
    start=pa.float64(),
    end=pa.float64(),
    text=pa.string(),
    score=pa.float32(),  # The chance that it is of this kind.
    owner=pa.string(),  # Of an action, like `due`. Null where it was not said.
    due=pa.string(),  # As it was said: "by Friday".
    context=pa.string(),  # What was said just before, where `text` cannot be understood without it.
)
