"""Times words-to-acts on one core: each shipped model in three regimes, against pycrfsuite.Tagger.

The Tagger runs the paper's features, built as Python strings, with a model fitted on a few meetings for the purpose.
"""

import argparse
import tempfile
import time
from bisect import bisect
from collections.abc import Callable
from functools import partial
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pycrfsuite

from dialogrank.acts import SHIPPED_MODELS
from dialogrank.acts.models import load_model
from dialogrank.acts.stage import ActStage
from dialogrank.acts.training.corpus import Corpus
from dialogrank.acts.training.styles import CONDITIONS, Style, present
from dialogrank.acts.training.tables import read_corpus
from dialogrank.analyses.stage import run_stage
from dialogrank.data.chunk import Chunk

PAUSES, DURATIONS = [0.01, 0.1, 0.2, 0.4, 0.8, 1.5, 3], [0.1, 0.15, 0.2, 0.3, 0.4, 0.6]
LIVE_CALLS, LIVE_WORDS, LIVE_STEPS = 300, 10, 20


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least processor time of a few runs, the first of which may compile."""
    stamps = [time.process_time()]
    for _ in range(repeats):
        work()
        stamps.append(time.process_time())
    return float(np.diff(stamps).min())


def channels(corpus: Corpus) -> list[list[dict]]:
    rows = corpus.words.append_column("first", pa.array(corpus.first)).append_column("last", pa.array(corpus.last))
    said = rows.take(corpus.by_voice).to_pylist()
    return [list(words) for _, words in groupby(said, itemgetter("conversation_id", "speaker"))]


def string_features(said: list[dict]) -> list[list[str]]:
    words = ["", "", *(row["word"].lower().strip(".,?!") for row in said), "", ""]
    pauses = [-1, -1, *(bisect(PAUSES, b["start"] - a["end"]) for a, b in pairwise(said)), -1, -1, -1]
    lengths = [-1, -1, *(bisect(DURATIONS, row["end"] - row["start"]) for row in said), -1, -1]
    features = []
    for at in range(len(said)):
        (a, b, c, d, e), (p, q, r, s), (x, y, z) = words[at : at + 5], pauses[at : at + 4], lengths[at + 1 : at + 4]
        features.append(
            f"0{a} 1{b} 2{c} 3{d} 4{e} 5{a}|{b} 6{b}|{c} 7{c}|{d} 8{d}|{e} A{a}|{b}|{c} B{b}|{c}|{d} C{c}|{d}|{e} "
            f"D{p} E{q} F{r} G{s} H{p}|{q} I{q}|{r} J{r}|{s} K{x} L{y} M{z} N{x}|{y} O{y}|{z} "
            f"P{c}|{r} Q{q}|{c} R{r}|{d} S{c}|{y}".split()
        )
    return features


def tagger_speed(train: Corpus, test: Corpus) -> float:
    trainer, tagger, speakers = (
        pycrfsuite.Trainer("pa", {"max_iterations": 2}, False),
        pycrfsuite.Tagger(),
        channels(test),
    )
    for said in channels(train.where(train.conversation < 10)):
        trainer.append(string_features(said), [f"{row['first']} {row['last']} {row['act']}" for row in said])
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(f"{folder}/model")
        tagger.open(f"{folder}/model")
        return len(test) / seconds(lambda: [tagger.tag(string_features(said)) for said in speakers], 2)


def whole(stage: ActStage, chunk: Chunk) -> None:
    run_stage(stage, Chunk(chunk.parts))  # A new chunk, so that no work on its spellings is cached.


def live(stage: ActStage, calls: Chunk) -> None:
    state, rows = None, np.arange(LIVE_CALLS)
    for step in range(LIVE_STEPS):
        starts = calls.offsets[rows] + step * LIVE_WORDS
        _, state = run_stage(stage, calls.cut(starts, starts + LIVE_WORDS, rows, np.zeros(LIVE_CALLS, bool)), state)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    data = parser.parse_args().shared / "data"
    icsi = read_corpus([data / "icsi-words.parquet"])
    test, chat_words = icsi.split("test"), read_corpus([data / "abcd-turns.parquet"], labelled=False)
    meetings, chats = (
        present(icsi.where(icsi.conversation < 25), CONDITIONS["words"])[1],
        present(chat_words, Style())[1],
    )
    calls = present(test.replace(conversation_id=(np.arange(len(test)) // 300).astype(str)), Style("turns"))[1]
    one_chat = present(chat_words.where(chat_words.conversation == 0), Style())[1]

    peer = tagger_speed(icsi.split("train"), test)
    print(f"pycrfsuite.Tagger: {peer:,.0f} words/s\n")
    print("| Model | Meetings, words/s | Times the Tagger | Chats, words/s | Live, words/s | One chat, ms |")
    print("|---" * 6 + "|")
    for name in SHIPPED_MODELS:
        stage = ActStage(load_model(name))
        speeds = [len(chunk.words) / seconds(partial(whole, stage, chunk)) for chunk in (meetings, chats)]
        streamed = LIVE_CALLS * LIVE_WORDS * LIVE_STEPS / seconds(partial(live, stage, calls))
        short = 1000 * seconds(partial(whole, stage, one_chat))
        print(
            f"| `{name}` | {speeds[0]:,.0f} | {speeds[0] / peer:.1f} "
            f"| {speeds[1]:,.0f} | {streamed:,.0f} | {short:.1f} |"
        )


if __name__ == "__main__":
    main()
