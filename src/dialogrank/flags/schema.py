"""The `flags` table."""

import pyarrow as pa

from dialogrank.data.chunk import keyed_schema

FLAGS = keyed_schema(
    rule=pa.string(),
    time=pa.float64(),
    speaker=pa.string(),
    quote=pa.string(),  # Where something is missing, what was said in its place.
    score=pa.float64(),  # From 0 to 1: how sure the match is.
    missing=pa.bool_(),  # The rule requires something, and it was not said in time.
)
