"""The shared corpora as chunks, for the salience benchmarks."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dialogrank.chunk import Chunk
from dialogrank.records import make_records
from dialogrank.sequencing import sequence


def meeting_words(shared: Path, corpus: str, split: str | None = None) -> pa.Table:
    words = pq.read_table(shared / f"data/{corpus}-words.parquet", filters=[("split", "=", split)] if split else None)
    return words.sort_by([("conversation_id", "ascending"), ("start", "ascending")])


def chat_turns(shared: Path) -> pa.Table:
    return pq.read_table(shared / "data/abcd-turns.parquet")


def as_chunk(rows: pa.Table) -> Chunk:
    """Whole conversations from a native word or turn table."""
    is_word = "word" in rows.schema.names
    columns = {name: rows[name] for name in ("conversation_id", "speaker", "start", "end") if name in rows.schema.names}
    text = rows["word" if is_word else "text"]
    place = {"source": "corpus", "position": np.arange(len(rows))}
    return sequence(make_records(columns | place | {"text": text, "is_word": is_word}))
