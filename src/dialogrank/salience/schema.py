"""The output tables that the salience stage fills."""

import pyarrow as pa

from dialogrank.data.chunk import FACTS, keyed_schema

CONVERSATIONS = keyed_schema(
    **{fact.name: fact.type for fact in FACTS if fact.name != "metadata"},
    saliency=pa.float64(),
    novelty=pa.float64(),
    is_unusual=pa.bool_(),
    index_version=pa.string(),
    metadata=FACTS.field("metadata").type,
)
COUNTS = keyed_schema(term=pa.string(), count=pa.int64())
TERMS = keyed_schema(
    rank=pa.int32(),
    term=pa.string(),
    score=pa.float64(),
    count=pa.int64(),
    universal_rank=pa.int64(),
    segment_rank=pa.int64(),
    first_time=pa.float64(),
    speaker=pa.string(),  # Null unless each speaker is ranked alone.
)
WINDOWS = keyed_schema(
    window_start=pa.float64(),
    window_end=pa.float64(),
    rank=pa.int32(),
    term=pa.string(),
    score=pa.float64(),
    speaker=pa.string(),  # Null unless each speaker is ranked alone.
)
ALERTS = keyed_schema(
    alert_id=pa.string(),
    time=pa.float64(),
    speaker=pa.string(),
    term=pa.string(),
    score=pa.float64(),  # Null, like `threshold`, for a watched term.
    threshold=pa.float64(),
    quote=pa.string(),
    kind=pa.string(),  # "saliency", "watch" or "rule".
)

TABLES = {
    "conversations": CONVERSATIONS,
    "counts": COUNTS,
    "terms": TERMS,
    "windows": WINDOWS,
    "alerts": ALERTS,
}
