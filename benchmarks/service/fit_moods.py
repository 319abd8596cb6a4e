"""Fits the mood model, and scores it on talk that it was not fitted on.

python -m benchmarks.service.fit_moods --dev    # three folds of ABCD's training half, and the synthetic dev split
python -m benchmarks.service.fit_moods          # writes the shipped model, and scores the synthetic test split
"""

import argparse
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sparse
from scipy.optimize import minimize
from sklearn.metrics import average_precision_score, f1_score

from benchmarks.service.features import Vocabulary, as_sentences
from benchmarks.service.talk import SHARED, as_spoken, calls, moods
from benchmarks.service.templates import PATTERNS, sentence
from dialogrank.analyses.seats import Seats
from dialogrank.data.chunk import KEY
from dialogrank.data.ipc import single_batch
from dialogrank.sentiment.model import HEADS, MODEL_FILE, WEIGHT_UNIT, MoodModel, chance, damping
from dialogrank.sentiment.stage import SentimentStage

_ANGRY = {"anger", "annoyance", "disgust", "disappointment"}
_UNHAPPY = _ANGRY | {"disapproval", "sadness", "fear", "grief", "nervousness"}
_HAPPY = {"admiration", "amusement", "approval", "excitement", "gratitude", "joy", "love", "optimism", "relief"}
_EVENTS = ("escalation", "cancellation", "repeat-contact")
PENALTY = 0.25


class Example(NamedTuple):
    text: str
    targets: dict[str, float]  # It says nothing of the heads that it leaves out.
    weight: float = 1.0


def _shared(name: str, split: str = "train") -> list[dict]:
    return pq.read_table(SHARED / f"data/{name}.parquet", filters=[("split", "=", split)]).to_pylist()


def _targets(row: dict) -> dict[str, float]:
    level, labels = int(row["sentiment"]), row["labels"].replace("cancel-order", "cancellation").split(",")
    named = {head: float(head in labels) for head in ("upset", *_EVENTS)}
    return named | {"negative": (0, 0.8, 1)[max(-level, 0)], "positive": (0, 0.7, 1)[max(level, 0)]}


def examples(chats: list[dict], splits: tuple[str, ...]) -> Iterator[Example]:
    calm = dict.fromkeys(("upset", "negative", *_EVENTS), 0.0)
    for row in (row for row in moods() if row["split"] in splits):
        targets = _targets(row) | ({"agent": 0.0} if row["labels"] else {})
        yield from (Example(text, targets, 0.6) for text in (row["text"], as_spoken(row["text"])))
    draw = random.Random(0)
    for name, patterns in PATTERNS["moods"].items():
        targets = _targets(dict(zip(("labels", "sentiment"), name.split(" "), strict=True)))
        yield from (Example(sentence(name, draw), targets, 0.4) for _ in range(90 * len(patterns)))
    for row in (row for row in calls() if row["split"] in splits and row["role"] in ("agent", "customer")):
        yield Example(row["text"], {"agent": float(row["role"] == "agent")})
        yield Example(row["text"], calm, 1.0 if row["role"] == "agent" else 0.3)  # Few of these customers are not.
    for row in chats:
        upset = 1.0 if "upset" in row["moods"] else 0.5 * ("doubt" in row["moods"])
        targets = {"upset": upset, "negative": upset, "escalation": float("escalation" in row["moods"])}
        if "cancel" not in row["text"].lower() or "leaving" in row["moods"]:
            targets["cancellation"] = float("leaving" in row["moods"])
        yield Example(row["text"], targets, 1 + 3 * upset)
        yield Example(row["text"], {"agent": float(row["speaker"] == "agent"), "repeat-contact": 0.0}, 0.4)
    for number, row in enumerate(_shared("goemotions")):
        labels = set(row["labels"])
        if labels & _UNHAPPY or number % 2:
            kinds = {"upset": _ANGRY, "negative": _UNHAPPY, "positive": _HAPPY}
            targets = calm | {head: float(bool(labels & kind)) for head, kind in kinds.items()}
            yield Example(row["text"], targets, 0.1 if labels & _UNHAPPY else 0.2)
    # Plain requests and meeting talk show what is none of these things.
    for text in list(dict.fromkeys(row["text"] for row in _shared("multidogo-turns")))[::3]:
        unknown = {"cancellation"} if any(word in text for word in ("cancel", "close", "stop")) else set()
        yield Example(text, {head: 0.0 for head in (*calm, "agent") if head not in unknown}, 0.15)
    for row in _shared("ami-highlights")[::5]:
        yield from (Example(row["text"], calm | {"positive": 0.05}, 0.15), Example(row["text"], {"agent": 0.0}, 0.5))


def fit(given: list[Example], path: Path) -> None:
    given = [example for example in given if example.text.strip()]
    texts = [example.text for example in given]
    vocabulary, sentences = Vocabulary(texts, 2), as_sentences(texts)
    counts = sparse.diags(damping(np.diff(sentences.text_offsets)).astype(np.float32)) @ vocabulary.counts(sentences)
    targets = np.array([[example.targets.get(head, np.nan) for head in HEADS] for example in given], np.float32)
    shares = np.array([example.weight for example in given], np.float32)[:, None] * ~np.isnan(targets)
    targets, vectors, learned = np.nan_to_num(targets), vocabulary.vectors, vocabulary.learned

    def unfolded(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = flat.reshape(-1, len(HEADS)).astype(np.float32)
        weights = vectors @ rows[learned:-1]
        weights[:learned] += rows[:learned]
        return weights, rows[-1]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = unfolded(flat)
        odds = counts @ weights + bias
        errors = shares * (chance(odds) - targets)
        by_key, free = counts.T @ errors, flat[: -len(HEADS)]
        slope = np.vstack([by_key[:learned], vectors.T @ by_key, errors.sum(0)]).ravel().astype(np.float64)
        slope[: len(free)] += PENALTY * free
        return (shares * (np.logaddexp(0, odds) - targets * odds)).sum(dtype=float) + PENALTY * free @ free / 2, slope

    start = np.zeros((learned + vectors.shape[1] + 1) * len(HEADS))
    weights, bias = unfolded(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 70, "maxcor": 5}).x)
    coarse = (weights / (8 * WEIGHT_UNIT)).round() * 8 * WEIGHT_UNIT  # It compresses to half the size.
    np.savez_compressed(path, bias=bias, **vocabulary.stored(coarse, WEIGHT_UNIT))


def score_synthetic(model: MoodModel, split: str) -> dict[str, float]:
    rows = [row for row in moods() if row["split"] == split]
    found = chance(model.read(as_sentences([row["text"] for row in rows])).texts) > 0.5
    true = {head: [_targets(row)[head] > 0.5 for row in rows] for head in HEADS[:-1]}
    return {head: round(100 * f1_score(values, found[:, HEADS.index(head)]), 1) for head, values in true.items()}


def read_chats(model: MoodModel, chats: list[dict]) -> np.ndarray:
    """The sentiment of each turn, and the chance that it is upset."""
    said = pa.Table.from_pylist([row | {"part": 0} for row in chats], KEY.append(pa.field("speaker", pa.string())))
    said = said.append_column("text", [[" ".join(row["text"].split()) for row in chats]])
    parts, stage = single_batch(said.group_by(KEY.names).aggregate([])), SentimentStage(model)
    read = stage.read(Seats(parts, pa.nulls(len(parts), stage.state_schema.types[0]), said), said)[0]
    return np.column_stack([read.sentiment.fill_null(0), chance(read.odds[:, 0])])


def cross_validate(chats: list[dict]) -> None:
    numbers = np.unique([row["conversation_id"] for row in chats], return_inverse=True)[1]
    found, rows = np.zeros((len(chats), 2)), np.array(chats)
    with tempfile.TemporaryDirectory() as folder:
        for is_held in (numbers % 3 == fold for fold in range(3)):
            fit(list(examples(list(rows[~is_held]), ("train",))), path := Path(folder, "moods.npz"))
            found[is_held] = read_chats(model := MoodModel(path), list(rows[is_held]))
    upset, doubt = (np.array([label in row["moods"] for row in chats]) for label in ("upset", "doubt"))
    is_customer = np.array([row["speaker"] == "customer" for row in chats])
    print("AP", round(average_precision_score(upset[is_customer & ~doubt], -found[is_customer & ~doubt, 0]), 3))
    true, doubtful = (np.bincount(numbers, each) > 0 for each in (upset, doubt))
    for level in (0.3, 0.4, 0.5, 0.6, 0.7):
        flagged = np.bincount(numbers, is_customer & (found[:, 1] > level)) > 0
        print(f"upset F1 at {level}", round(100 * f1_score(true[true | ~doubtful], flagged[true | ~doubtful]), 1))
    print(score_synthetic(model, "dev"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--dev", action="store_true")
    chats = [row for row in _shared("abcd-moods") if row["text"].strip()]
    if parser.parse_args().dev:
        cross_validate(chats)
    else:
        fit(list(examples(chats, ("train", "dev"))), MODEL_FILE)
        print(score_synthetic(MoodModel(MODEL_FILE), "test"))


if __name__ == "__main__":
    main()
