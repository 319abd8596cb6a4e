"""The columns that sentiment adds."""

import pyarrow as pa

UTTERANCE_COLUMNS = pa.schema({"sentiment": pa.float64()})  # Null where the speech is not English.
SPEAKER_COLUMNS = pa.schema(
    {
        "sentiment": pa.float64(),
        "sentiment_change": pa.float64(),
        "inferred_role": pa.string(),  # Null where the speaker's role or name says which side they are on.
    }
)

# What the model can find in a sentence. A rule names one with `detects`.
MOODS = ("upset", "escalation", "cancellation", "repeat-contact", "negative", "positive")
