"""The linking model: one hidden layer over a question, a candidate for its answer, and how the two stand."""

from functools import cache
from pathlib import Path

import numpy as np

from dialogrank.arrays import ragged
from dialogrank.questions.candidates import Candidates
from dialogrank.utterances.sentences import Sentences
from dialogrank.utterances.weights import Features, Weights

MODEL_FILE = Path(__file__).with_name("data") / "links.npz"
WEIGHT_UNIT = 1 / 1024
_CAUTION = 0.5  # To blame someone for an answer that they gave is worse than to miss one that they did not give.


class LinkModel:
    def __init__(self, path: Path) -> None:
        with np.load(path) as stored:
            self._arrays = dict(stored)
        self._weights = Weights(self._arrays.pop("keys"), self._arrays.pop("weights"))

    def link(self, sentences: Sentences, questions: np.ndarray, found: Candidates) -> tuple[np.ndarray, np.ndarray]:
        """For each question, its likeliest answer among the acts, and the chance of each of `STATUSES`."""
        arrays, owners, firsts = self._arrays, ragged.owners(found.offsets), found.offsets[:-1]
        sums = np.add.reduceat(self._weights.sums(sentences, Features.of(sentences)), sentences.offsets[:-1])
        vectors = (sums * (WEIGHT_UNIT / np.sqrt(np.diff(sentences.text_offsets)))[:, None]).astype(np.float32)
        hidden = found.cues @ arrays["cues"]
        hidden += (vectors[questions] @ arrays["question"] + arrays["bias"])[owners]
        hidden += vectors[found.acts] @ arrays["answer"]
        scores = (np.maximum(hidden, 0, out=hidden) @ arrays["out"]).astype(np.float64)
        odds = np.exp(np.clip(scores, -30, 30))
        answers = np.where(found.acts == questions[owners], 0, odds[:, 0])
        is_best = answers == np.maximum.reduceat(answers, firsts)[owners]
        best = np.flatnonzero(is_best)[np.searchsorted(owners[is_best], np.arange(len(questions)))]
        chances = np.column_stack([np.add.reduceat(answers, firsts), _CAUTION * odds[found.replies, 1:]])
        return found.acts[best], chances / chances.sum(1, keepdims=True)


@cache
def link_model() -> LinkModel:
    return LinkModel(MODEL_FILE)
