"""What the themes add to `conversations`, and what the index keeps of them."""

import pyarrow as pa

from dialogrank.data.chunk import keyed_schema

THEME_COLUMNS = pa.schema(
    {
        "theme_id": pa.string(),
        "theme": pa.string(),
        "broad_theme": pa.string(),
        "nearest_theme": pa.string(),  # Given even where it is too far off to be the conversation's theme.
        "theme_fit": pa.float64(),  # The cosine with the centre of the nearest theme.
        "reason": pa.string(),
    }
)

# All that themes look at in a conversation.
SKETCHES = keyed_schema(
    is_english=pa.bool_(),
    sentences=pa.list_(pa.struct({"text": pa.string(), "weight": pa.float32()})),  # Possible reasons, best first.
    terms=pa.list_(pa.struct({"term": pa.string(), "count": pa.int32()})),
)

THEMES = pa.schema(
    {
        "theme_id": pa.string(),
        "theme": pa.string(),
        "broad_theme": pa.string(),
        "terms": pa.list_(pa.string()),
        "is_new": pa.bool_(),  # It arose in the latest update that added conversations.
        "split_from": pa.string(),  # The theme that earlier versions gave its conversations, if there was one.
        "least_fit": pa.float64(),
        "centre": pa.binary(),
    }
)
MIN_CONVERSATIONS = 20  # With fewer, there are no themes.
