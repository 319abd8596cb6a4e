"""The `questions` table."""

import pyarrow as pa

from dialogrank.data.chunk import keyed_schema

ANSWERED, UNANSWERED, RHETORICAL = STATUSES = ("answered", "unanswered", "rhetorical")

QUESTIONS = keyed_schema(
    speaker=pa.string(),
    role=pa.string(),
    start=pa.float64(),
    text=pa.string(),
    status=pa.string(),
    confidence=pa.float32(),  # The chance that the status is right.
    answer_speaker=pa.string(),
    answer_start=pa.float64(),
    answer_text=pa.string(),
)
SPEAKER_COLUMNS = pa.schema({"unanswered_questions": pa.int64()})
