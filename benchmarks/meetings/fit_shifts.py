"""Fits the model of topic shifts: `python benchmarks/meetings/fit_shifts.py [SHARED] [--leave-out]`.

It is fitted on the training meetings of ICSI and AMI, on ABCD's chats and on the synthetic meetings. QMSum is only
scored. `--leave-out` also scores each corpus of meetings with a model that was fitted without it.
"""

import random
import sys
from dataclasses import replace
from pathlib import Path

import corpora
import numpy as np
import pyarrow as pa
import scipy.sparse as sparse
from corpora import Corpus
from sklearn.linear_model import LogisticRegression
from words import Words, thinned

from dialogrank.chapters import shifts
from dialogrank.chapters.cohesion import Windows
from dialogrank.chapters.passages import Passages
from dialogrank.chapters.shifts import ShiftFinder, ShiftModel
from dialogrank.utterances.weights import Weights

THRESHOLDS = np.array([0.6, 0.3, -0.1, 0.8, 0.4])  # Log odds, for each of `shifts.SETTINGS`.
SHORT_CORPORA = ("chats", "synthetic")
FOLDS = 3


def transitions() -> Corpus:
    rng, lines = random.Random(0), (corpora.HERE / "transitions.txt").read_text().splitlines()[1:]
    texts = [corpora.expand(line, rng) for line in lines * 40]
    return corpora.of_turns({"conversation_id": "all", "speaker": "A", "text": text, "opens": True} for text in texts)


def fit_cues(words: Words, train: dict[str, Corpus], written: Corpus) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The weights, and for each corpus the sums that weights fitted without each conversation give it."""
    used = [train[name] for name in ("icsi", "ami", "synthetic") if name in train]
    counts = sparse.vstack([words.counts(corpus.passages) for corpus in (*used, written)], "csr")
    sizes = [len(corpus.opens) for corpus in used]
    groups = np.repeat([*range(len(used)), len(used) - 1], [*sizes, len(written.opens)])
    folds = np.concatenate([*(fold_of(corpus) for corpus in used), np.full(len(written.opens), -1)])
    fitted = np.zeros((FOLDS, counts.shape[1], 2))
    for column, steps in enumerate(({0: 1, -1: 0.5, -2: 0.25}, {1: 1, 2: 0.5})):
        near = [sum(share * each.passages.shifted(each.opens, step) for step, share in steps.items()) for each in used]
        labels = np.minimum(np.concatenate([*near, np.full(len(written.opens), 1 - column)]), 1)
        for fold in range(FOLDS):
            rows, weights = thinned(labels, 1.0 * (folds != fold), 0.25)
            fitted[fold, :, column] = words.fit(counts[rows], labels[rows], weights, groups[rows], 0.5)
    sums = {}
    for name, corpus in train.items():
        each = np.array([words.vocabulary.counts(corpus.passages.sentences) @ weights for weights in fitted])
        sums[name] = each[fold_of(corpus), np.arange(len(corpus.opens))]
    return fitted.mean(0), sums


def fold_of(corpus: Corpus) -> np.ndarray:
    return np.argsort(np.argsort(corpus.names))[corpus.passages.owners] * FOLDS // len(corpus.names)


def as_in(setting: str, passages: Passages) -> Passages:
    """The same talk, as if one person said it all or as if the encoder could not read it."""
    changed = Passages(passages.said, passages.offsets)
    if setting == "monologue":
        fields = dict(zip(passages.said.type.names, passages.said.flatten(), strict=True))
        fields["channel"] = np.zeros(len(passages.said), np.int32)
        changed = Passages(pa.StructArray.from_arrays(list(fields.values()), list(fields)), passages.offsets)
    vars(changed).update(tokens=passages.tokens, vectors=passages.vectors * ("foreign" not in setting))
    if "foreign" in setting:
        vars(changed)["is_foreign"] = lambda firsts, stops: np.ones(len(firsts), bool)
    return changed


def fit_evidence(train: dict[str, Corpus], cues: dict[str, np.ndarray], setting: str) -> np.ndarray:
    """A sentence at a shift against those well away from any. Each corpus counts alike, and so do the two classes."""
    features, labels, weights, short = [], [], [], "short" in setting
    for name, corpus in train.items():
        if (name in SHORT_CORPORA) != short:
            continue
        passages, places = as_in(setting, corpus.passages), corpus.places
        windows, edge, near = Windows(passages), *((45, 25) if short else (300, 120))
        is_near = windows.total(np.append(0, np.cumsum(corpus.opens)), -near, near) > 0
        is_used = (places >= edge) & (places <= corpus.lengths[passages.owners] - edge) & (corpus.opens | ~is_near)
        if not short:
            is_used &= np.isin(passages.owners, passages.owners[corpus.opens])
        rows, own = thinned(corpus.opens, 1.0 * is_used, 0.3)
        own *= np.where(corpus.opens[rows], 10, 1) * 300 / corpus.opens[rows].sum()
        # In English, once more without the cue words, so that unannounced shifts are served too.
        for sums, share in (
            (cues[name], "foreign" not in setting),
            (0 * cues[name], 1 if "foreign" in setting else 0.3),
        ):
            features.append(np.array(shifts.evidence(passages, windows, sums)).T[rows])
            labels.append(corpus.opens[rows])
            weights.append(share * own)
    model = LogisticRegression(C=0.05 if short else 0.005, solver="newton-cholesky")
    model.fit(np.vstack(features), np.concatenate(labels), np.concatenate(weights))
    model.coef_[0, -1] += model.intercept_[0]
    return model.coef_[0]


def fit(words: Words, train: dict[str, Corpus], written: Corpus) -> dict[str, np.ndarray]:
    weights, cues = fit_cues(words, train, written)
    evidence = np.array([fit_evidence(train, cues, setting) for setting in shifts.SETTINGS])
    return words.vocabulary.stored(weights, shifts.CUE_UNIT) | {"evidence": evidence, "thresholds": THRESHOLDS}


def report(stored: dict[str, np.ndarray], scored: dict[str, Corpus]) -> None:
    import judge

    finder = ShiftFinder(ShiftModel(Weights(stored["keys"], stored["weights"]), stored["evidence"], THRESHOLDS))
    for name, corpus in scored.items():
        passages, places, lengths = corpus.passages, corpus.places, corpus.lengths
        scores, spans = finder.scores(passages, lengths), np.outer(lengths, [0, 0, 1, 1])
        judge.SHIFT_MARGIN, judge.SHIFT_TOLERANCE = (0, 30) if name in SHORT_CORPORA else (600, 150)
        line = f"{name:12}"
        for change in (-0.4, -0.2, 0, 0.2, 0.4, 0.8):
            found = np.isin(np.arange(len(scores)), finder.starts(scores - change, places, passages.offsets, spans))
            sides = [
                [places[marks & (passages.owners == row)].tolist() for marks in (corpus.opens, found)]
                for row in range(len(lengths))
            ]
            meetings = [(size, *cuts) for size, cuts in zip(lengths, sides, strict=True) if cuts[0] or name == "chats"]
            figures = judge.score_cuts(meetings)
            line += f" {change:+}: {figures['F1']} {figures['Pk']:.3f} |"
        print(line, "no boundaries:", figures["Pk with no boundaries"], flush=True)


def load(shared: Path) -> tuple[dict[str, Corpus], dict[str, Corpus]]:
    train, dev = (
        {name: corpora.timed(shared, name, split) for name in ("icsi", "ami")}
        | {"ami untimed": corpora.untimed(shared, "ami", split)}
        for split in ("train", "dev")
    )
    short = {"chats": corpora.chats(shared), "synthetic": corpora.of_turns(corpora.synthetic_turns())}
    return train | short, dev | {"qmsum": corpora.committees(shared)} | short


def main(shared: Path, leave_out: bool) -> None:
    sys.path.append(str(shared))
    (train, dev), written = load(shared), transitions()
    words = Words([text for name in ("icsi", "ami", "synthetic") for text in train[name].texts] + written.texts, 8)
    stored = fit(words, train, written)
    np.savez_compressed(shifts.MODEL_FILE, **stored)
    print("F1 and Pk, by change of threshold. The short corpora are those that were fitted on.")
    report(stored, dev)
    for setting in ("monologue", "foreign"):
        print(f"As if {setting}:")
        report(stored, {name: replace(each, passages=as_in(setting, each.passages)) for name, each in dev.items()})
    for name in ("icsi", "ami") if leave_out else ():
        print(f"Without {name}:")
        others = {other: corpus for other, corpus in train.items() if not other.startswith(name)}
        report(fit(words, others, written), {other: dev[other] for other in dev if other.startswith((name, "qmsum"))})


if __name__ == "__main__":
    paths = [argument for argument in sys.argv[1:] if not argument.startswith("--")]
    main(Path(paths[0] if paths else "../shared"), "--leave-out" in sys.argv)
