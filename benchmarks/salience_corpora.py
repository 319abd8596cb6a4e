"""The shared corpora as chunks, for the salience benchmarks."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dialogrank.analyses.corpus import index_chunks
from dialogrank.analyses.stage import Rows, run_stage
from dialogrank.data.chunk import Chunk
from dialogrank.data.records import make_records
from dialogrank.salience.index import Index
from dialogrank.salience.settings import SalienceSettings
from dialogrank.salience.stage import SalienceStage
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


def texts_of(rows: pa.Table) -> tuple[list[str], list[str]]:
    """The conversations' ids, and all that was said in each."""
    column = "word" if "word" in rows.schema.names else "text"
    grouped = rows.group_by("conversation_id", use_threads=False).aggregate([(column, "list")])
    return grouped["conversation_id"].to_pylist(), pc.binary_join(grouped[f"{column}_list"], " ").to_pylist()


def salience_rows(chunk: Chunk, index: Index | None = None, settings: SalienceSettings | None = None) -> Rows:
    return run_stage(SalienceStage(index or index_chunks([chunk], settings), settings), chunk)[0]
