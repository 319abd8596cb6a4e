"""Labelled conversations, cut into sentences as the product cuts them."""

import csv
import random
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

sys.path.insert(1, str(Path(__file__).parents[1]))
from salience_corpora import as_chunk, chat_turns, meeting_words

from dialogrank.arrays import ragged
from dialogrank.chapters.passages import Passages
from dialogrank.chapters.sentences import SENTENCE_STATE, advance_sentences

HERE = Path(__file__).parent
Row = dict[str, Any]


@dataclass
class Corpus:
    names: list[str]
    passages: Passages  # One for each conversation.
    opens: np.ndarray  # Whether each sentence starts a topic other than the first.
    rows: list[Row]  # For a corpus of turns, each sentence's turn.

    @property
    def texts(self) -> list[str]:
        return self.passages.texts.to_pylist()

    @property
    def places(self) -> np.ndarray:
        words = ragged.offsets_from(self.passages.sizes)
        return words[:-1] - words[self.passages.offsets[self.passages.owners]]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(ragged.offsets_from(self.passages.sizes)[self.passages.offsets])


def _read(rows: pa.Table) -> tuple[list[str], Passages]:
    chunk = as_chunk(rows)
    nothing = pa.record_batch([pa.nulls(len(chunk), field.type) for field in SENTENCE_STATE], schema=SENTENCE_STATE)
    sentences = advance_sentences(chunk, nothing)[0]
    return chunk.parts["conversation_id"].to_pylist(), Passages(sentences.flatten(), ragged.offsets_of(sentences))


def timed(shared: Path, name: str, split: str) -> Corpus:
    names, passages = _read(meeting_words(shared, name, split))
    opens, starts = np.zeros(len(passages.said), bool), passages.column("start")
    for topic in pq.read_table(shared / f"data/{name}-topics.parquet").to_pylist():
        if topic["conversation_id"] in names:
            first, stop = passages.offsets[names.index(topic["conversation_id"]) :][:2]
            nearest = np.abs(starts[first:stop] - topic["start"]).argmin()
            opens[first + nearest] = nearest > 0
    return Corpus(names, passages, opens, [])


def of_turns(turns: Iterable[Row]) -> Corpus:
    """From rows with `conversation_id`, `speaker`, `text` and `opens`."""
    turns = [{**turn, "size": sum(any(map(str.isalnum, word)) for word in turn["text"].split())} for turn in turns]
    grouped = {name: list(own) for name, own in groupby(turns, itemgetter("conversation_id"))}
    columns = ("conversation_id", "speaker", "text")
    names, passages = _read(pa.table({name: [turn[name] for turn in turns] for name in columns}))
    turns = [turn for name in names for turn in grouped[name] if turn["size"]]
    firsts = np.cumsum([0, *(turn["size"] for turn in turns)])
    assert firsts[-1] == len(passages.words)
    starts = passages.sentences.word_offsets[:-1]
    rows = [turns[at] for at in np.searchsorted(firsts, starts, "right") - 1]
    opens = np.isin(starts, firsts) & np.array([bool(row["opens"]) for row in rows])
    opens[passages.offsets[:-1]] = False
    return Corpus(names, passages, opens, rows)


def untimed(shared: Path, name: str, split: str) -> Corpus:
    """Meetings as a typed transcript would have them."""
    words = pq.read_table(shared / f"data/{name}-words.parquet", filters=[("split", "=", split)])
    topics: dict[str, list[float]] = {}
    for topic in pq.read_table(shared / f"data/{name}-topics.parquet").to_pylist():
        topics.setdefault(topic["conversation_id"], []).append(topic["start"])
    turns = []
    columns = (words[column].to_pylist() for column in ("conversation_id", "speaker", "start", "word"))
    for (meeting, speaker), run in groupby(zip(*columns, strict=True), itemgetter(0, 1)):
        turn, starts = None, topics.get(meeting, [])
        for _, _, start, word in run:
            opens = bool(starts) and start >= starts[0] - 0.01
            if turn is None or opens:
                turns.append(turn := {"conversation_id": meeting, "speaker": speaker, "text": "", "opens": opens})
            del starts[:opens]
            turn["text"] += f" {word}"
    return of_turns(turns)


def committees(shared: Path, skipped: int = 0) -> Corpus:
    turns = pq.read_table(shared / "data/qmsum-turns.parquet").to_pylist()
    names = list(dict.fromkeys(turn["conversation_id"] for turn in turns))[skipped:]
    return of_turns({**turn, "opens": turn["opens_topic"]} for turn in turns if turn["conversation_id"] in names)


def synthetic_turns() -> list[Row]:
    turns: list[Row] = []
    for file in sorted(HERE.glob("meetings-*.tsv")):
        with file.open(encoding="utf-8") as lines:
            turns += csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    return [{**turn, "conversation_id": turn["meeting"], "opens": turn["chapter"]} for turn in turns]


def expand(line: str, rng: random.Random) -> str:
    """One choice from each {a|b} of a template, with its capitalised slots filled in."""
    text = re.sub(r"\{(.*?)\}", lambda found: rng.choice(found[1].split("|")), line)
    text = re.sub(r"\b[A-Z]{4,}\b", lambda found: rng.choice(_fillers()[found[0]]), text)
    return text[0].upper() + text[1:]


@cache
def _fillers() -> dict[str, list[str]]:
    turns = synthetic_turns()
    lines = (line.partition(": ") for line in (HERE / "fillers.txt").read_text().splitlines()[1:])
    return {name: choices.split("|") for name, _, choices in lines} | {
        "SUBJECT": [turn["chapter"].lower() for turn in turns if turn["chapter"]],
        "NAME": sorted({turn["speaker"] for turn in turns}),
        "WHEN": [turn["due"] for turn in turns if turn["due"]],
    }


def chats(shared: Path) -> Corpus:
    """Service chats on one subject, and pairs on two subjects that are joined without their farewell and greeting."""
    each = [list(own) for _, own in groupby(chat_turns(shared).to_pylist(), itemgetter("conversation_id"))]
    random.Random(0).shuffle(each)
    turns = [{**turn, "opens": False} for chat in each[:400] for turn in chat]
    for first, second in zip(each[400::2], each[401::2], strict=True):
        asks = [at for at, turn in enumerate(second) if turn["speaker"] == "customer" and len(turn["text"]) > 30]
        if first[0]["flow"] != second[0]["flow"] and asks and asks[0] < 5:
            joined = [*first[:-3], *second[asks[0] :]]
            name = first[0]["conversation_id"]
            turns += [{**turn, "conversation_id": name, "opens": turn is second[asks[0]]} for turn in joined]
    return of_turns(turns)
