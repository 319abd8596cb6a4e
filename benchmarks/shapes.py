"""Inputs of different shapes and sizes, made from the public corpora. `scale` is 1, or 10 for ten times the input."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

WORD_COLUMNS = ["conversation_id", "speaker", "word", "start", "end"]


def meetings(shared: Path, corpus: str) -> pa.Table:
    words = pq.read_table(shared / f"data/{corpus}-words.parquet", columns=WORD_COLUMNS)
    return words.sort_by([("conversation_id", "ascending"), ("start", "ascending")])


def renamed(table: pa.Table, copies: int) -> Iterator[pa.Table]:
    for copy in range(copies):
        yield table.set_column(0, "conversation_id", pc.binary_join_element_wise(table[0], str(copy), "-"))


def icsi(shared: Path, scale: int) -> Iterable[pa.Table]:
    return renamed(meetings(shared, "icsi"), scale)


def chats(shared: Path, scale: int) -> Iterable[pa.Table]:
    """About 10,000 chats, with a queue to slice by."""
    turns = pq.read_table(shared / "data/abcd-turns.parquet", columns=["conversation_id", "speaker", "text", "flow"])
    return renamed(turns.rename_columns({"flow": "queue"}), 10 * scale)


def one_conversation(shared: Path, scale: int) -> Iterable[pa.Table]:
    """100,000 words of AMI as a single conversation."""
    count, words = 100_000 * scale, meetings(shared, "ami")
    words = words.take(np.arange(count) % len(words))
    start = np.cumsum(np.diff(words["start"].to_numpy(), prepend=0).clip(0, 10))
    end = start + (words["end"].to_numpy() - words["start"].to_numpy())
    return [pa.table([pa.repeat("marathon", count), words["speaker"], words["word"], start, end], WORD_COLUMNS)]


def large_vocabulary(shared: Path, scale: int) -> Iterator[pa.Table]:
    """200,000 words of AMI, every other one replaced by a made-up term of its own."""
    letters = np.frombuffer(b"bcdfghjklmnpqrtvwxz", np.uint8)
    for copy, words in enumerate(renamed(meetings(shared, "ami").slice(0, 200_000), scale)):
        numbers = copy * len(words) + np.arange(len(words))
        made_up = (
            letters[numbers[:, None] // len(letters) ** np.arange(6) % len(letters)].view("S6").ravel().astype(str)
        )
        yield words.set_column(2, "word", pc.if_else(numbers % 2 == 0, made_up, words["word"]))


def ami(shared: Path, scale: int) -> Iterable[pa.Table]:
    """Half of AMI."""
    return renamed(meetings(shared, "ami").slice(0, 340_000), scale)


def one_call(shared: Path, scale: int) -> Iterable[pa.Table]:
    return [meetings(shared, "ami").slice(0, 300 * scale)]


def labelled(shared: Path, scale: int) -> Iterable[pa.Table]:
    return [
        pq.read_table(shared / "data/ami-words.parquet", columns=[*WORD_COLUMNS, "act_id", "act"])[: 100_000 * scale]
    ]


def write(tables: Iterable[pa.Table], path: Path) -> Path:
    """As Parquet, CSV or JSON Lines, by the path's suffix, one table at a time."""
    if path.suffix == ".jsonl":
        with open(path, "w") as file:
            file.writelines(json.dumps(row) + "\n" for table in tables for row in table.to_pylist())
        return path
    remaining = iter(tables)
    first = next(remaining)
    with (pq.ParquetWriter if path.suffix == ".parquet" else pa.csv.CSVWriter)(path, first.schema) as writer:
        writer.write_table(first)
        for table in remaining:
            writer.write_table(table)
    return path


SHAPES: dict[str, tuple[Callable[[Path, int], Iterable[pa.Table]], str]] = {
    "chats": (chats, ".parquet"),
    "one conversation": (one_conversation, ".parquet"),
    "large vocabulary": (large_vocabulary, ".parquet"),
    "meetings as Parquet": (ami, ".parquet"),
    "meetings as CSV": (ami, ".csv"),
    "meetings as JSON Lines": (ami, ".jsonl"),
}
