"""Masking's recall on MultiDoGO and on synthetic talk, its losses in meetings, its waits and its speed.

python -m benchmarks.masking ../shared/data
"""

import argparse
import random
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dialogrank.analyses.stage import run_stage
from dialogrank.data.chunk import Chunk
from dialogrank.data.records import make_records
from dialogrank.masking import MaskStage
from dialogrank.masking.kinds import Kind
from dialogrank.masking.training.__main__ import make_talk
from dialogrank.masking.training.corpora import read_corpora
from dialogrank.masking.training.grammar import unlabel
from dialogrank.masking.training.people import read_countries
from dialogrank.sequencing import sequence

QUESTIONS = ("May I have your {}?", "And the {}, please", "what is your {}")
NOUNS = {"social": "SSN", "card": "card number", "account": "account number", "phone": "phone number"}


def chunk_of(table: pa.Table) -> Chunk:
    is_word = "word" in table.column_names
    columns = {
        name: table[name] for name in ("conversation_id", "speaker", "start", "end") if name in table.column_names
    }
    columns |= {"text": table["word" if is_word else "text"], "is_word": is_word}
    return sequence(make_records(columns | {"source": "corpus", "position": np.arange(len(table))}))


def is_masked(chunk: Chunk) -> np.ndarray:
    return ~np.isin(run_stage(MaskStage(), chunk)[0].column("personal"), [Kind.ORDINARY, Kind.PERSON])


def print_recall(name: str, chunk: Chunk, labels: np.ndarray) -> None:
    masked = is_masked(chunk)
    kinds = [kind for kind in Kind if kind <= Kind.BIRTH and (labels == kind).any()]
    print(
        name, {kind.name.lower(): f"{masked[labels == kind].mean():.2%} of {(labels == kind).sum()}" for kind in kinds}
    )


def real_answers(answers: list[tuple[list[str], str]]) -> tuple[Chunk, np.ndarray]:
    """The corpus has only the customers' turns, so each is put after a request for what it gives."""
    rng, rows, labels = random.Random(0), [], []
    for number, (details, answer) in enumerate(answers):
        question = rng.choice(QUESTIONS).format(" and ".join(NOUNS.get(detail, detail) for detail in details))
        pairs = [pair for pair in map(unlabel, answer.split()) if any(map(str.isalnum, pair[0]))]
        turns = (("0", question), ("1", " ".join(word for word, _ in pairs)))
        rows += [{"conversation_id": f"{number:06}", "speaker": speaker, "text": text} for speaker, text in turns]
        labels += [-1] * len(question.split()) + [kind for _, kind in pairs]
    return chunk_of(pa.Table.from_pylist(rows)), np.array(labels)


def share_waiting(chunk: Chunk, limit: int = 400) -> float:
    """Of the first records of each conversation, those whose last word is not given out when it arrives."""
    is_last = chunk.column("ends_turn") | (not chunk.column("ends_turn").any())
    ends = [
        np.flatnonzero(is_last[a:b])[:limit] + a + 1 for a, b in zip(chunk.offsets, chunk.offsets[1:], strict=False)
    ]
    state, done, given, waits = None, chunk.offsets[:-1].copy(), chunk.offsets[:-1].copy(), []
    for step in range(max(map(len, ends))):
        rows = np.array([row for row, own in enumerate(ends) if step < len(own)])
        stops = np.array([ends[row][step] for row in rows])
        masked, state = run_stage(MaskStage(), chunk.cut(done[rows], stops, rows, np.zeros(len(rows), bool)), state)
        done[rows], given[rows] = stops, given[rows] + np.diff(masked.offsets)
        waits.append(given[rows] < stops)
    return float(np.concatenate(waits).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    folder = parser.parse_args().corpora
    for name in ("icsi-words", "ami-words", "qmsum-turns", "abcd-personal"):
        chunk = chunk_of(pq.read_table(folder / f"{name}.parquet"))
        masked, started = is_masked(chunk), time.process_time()
        run_stage(MaskStage(), Chunk(chunk.parts))
        speed = len(masked) / (time.process_time() - started)
        print(
            f"{name}: {masked.mean() * 1e4:.1f} in 10,000 masked, {speed:,.0f} words/s, {share_waiting(chunk):.2%} wait"
        )
    corpora = read_corpora(folder, "dev")
    print_recall("MultiDoGO", *real_answers(corpora.answers))
    print_recall("synthetic", *make_talk(4000, 1, read_countries(), corpora))


if __name__ == "__main__":
    main()
