"""Teaches a dialog-act model that was fitted on meetings to read service talk too, and scores it on both.

python -m benchmarks.service.fit_acts BASE_MODEL NEW_MODEL    # needs the train extra
python -m benchmarks.service.fit_acts --score MODEL --split test
"""

import argparse
import random
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.service.talk import SHARED, as_spoken, calls
from benchmarks.service.templates import sentence
from dialogrank.acts.models import ActModel, load_model
from dialogrank.acts.training.corpus import Corpus
from dialogrank.acts.training.evaluation import evaluate, relabel
from dialogrank.acts.training.recipes import Task, split_for_training, train_neural
from dialogrank.acts.training.styles import CONDITIONS
from dialogrank.acts.training.tables import corpus_from, read_corpus

ICSI_CONDITIONS = ("words", "words-punctuated", "turns", "turns-punctuated", "captions-punctuated")
TUNED_SHARE, END_THRESHOLD = 0.7, 0.52  # Both were chosen on the dev meetings.


def synthetic(split: str) -> Corpus:
    rows = [row | {"conversation_id": row["call"], "speaker": row["role"]} for row in calls() if row["split"] == split]
    return corpus_from(pa.Table.from_pylist(rows))


def composed(count: int) -> Corpus:
    """Calls whose turns run several acts together, as people do on the telephone."""
    draw, rows = random.Random(0), []
    written = [row["text"] for row in calls() if row["split"] == "train" and row["act"] == "question"]
    for call, turn in product(range(count), range(10)):
        who, asks = {"conversation_id": f"c{call}", "speaker": "AB"[turn % 2]}, draw.random() < (0.2, 0.8)[turn % 2]
        names = ["lead"] * draw.choice([0, 1, 1, 2] if asks else [0, 0, 1]) + ["statement"] * (not asks)
        rows += [who | {"text": sentence(name, draw), "act": "statement"} for name in names]
        if asks:
            text = draw.choice(written) if draw.random() < 0.3 else sentence("question", draw)
            rows.append(who | {"text": text, "act": "question"})
    return corpus_from(pa.Table.from_pylist(rows))


def chats(teacher: ActModel) -> Corpus:
    """ABCD's training half as the teacher labels it. What a typist ends with a question mark is a question."""
    turns = pq.read_table(SHARED / "data/abcd-moods.parquet", filters=[("split", "=", "train")])
    corpus = relabel(teacher, corpus_from(turns.select(["conversation_id", "speaker", "text"]), labelled=False))
    asks = corpus.last & pc.ends_with(corpus.words["word"], "?").to_numpy(zero_copy_only=False)
    is_question = np.isin(corpus.column("act_id"), corpus.column("act_id")[asks])
    return corpus.replace(act=pc.if_else(is_question, "question", corpus.words["act"]))


def spoken(corpus: Corpus) -> Corpus:
    words = corpus.words["word"].dictionary_encode()
    return corpus.replace(word=pa.array(map(as_spoken, words.dictionary.to_pylist())).take(words.indices))


def averaged(base: ActModel, tuned: ActModel) -> ActModel:
    """Going part of the way back to the base keeps what it knew of meetings (Wortsman et al. 2022)."""
    arrays = {
        name: (TUNED_SHARE * own.astype("f4") + (1 - TUNED_SHARE) * base.arrays[name].astype("f4")).astype(own.dtype)
        for name, own in tuned.arrays.items()
        if own.dtype.kind == "f"
    }
    return replace(tuned, header=replace(tuned.header, end_threshold=END_THRESHOLD), arrays={**tuned.arrays, **arrays})


def question_f1(model: ActModel, corpus: Corpus, condition: str) -> float:
    """Over words: whether each is in a question."""
    outcome = evaluate(model, corpus, CONDITIONS[condition])
    true, found = (np.repeat(acts.names == "question", acts.word_counts) for acts in (outcome.reference, outcome.found))
    return 200 * (true & found).sum() / (true.sum() + found.sum())


def score(model: ActModel, split: str) -> dict[str, float]:
    icsi = read_corpus([SHARED / "data/icsi-words.parquet"]).split(split)
    scores = {name: evaluate(model, icsi, CONDITIONS[name]).summary()["F"] for name in ICSI_CONDITIONS}
    scores |= {
        f"questions, {name}": question_f1(model, synthetic(split), name) for name in ("turns", "turns-punctuated")
    }
    return {name: round(float(value), 1) for name, value in scores.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--score", action="store_true")
    parser.add_argument("--split", default="dev")
    parser.add_argument("--passes", type=int, default=6)
    arguments = parser.parse_args()
    model = load_model(arguments.models[0])
    if not arguments.score:
        task = Task(model.name, *split_for_training(read_corpus([SHARED / "data/icsi-words.parquet"])))
        written, typed = synthetic("train"), chats(model)
        extra = [written, spoken(written), spoken(written), spoken(typed), spoken(composed(1500))]
        model = averaged(model, train_neural(task, extra, model, passes=arguments.passes))
        Path(arguments.models[1]).write_bytes(model.to_bytes())
    print(score(model, arguments.split))


if __name__ == "__main__":
    main()
