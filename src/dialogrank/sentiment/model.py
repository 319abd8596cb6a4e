"""The mood model: a logistic regression for each mood, and one for talking as an agent does."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from dialogrank.sentiment.schema import MOODS
from dialogrank.utterances.sentences import Sentences
from dialogrank.utterances.weights import Features, Weights

HEADS = (*MOODS, "agent")
WEIGHT_UNIT = 1 / 512
MODEL_FILE = Path(__file__).with_name("data") / "moods.npz"


def damping(word_counts: np.ndarray) -> np.ndarray:
    """What a text's sum is multiplied by. One sharp word then counts for less in a long text, but still counts."""
    return (word_counts + 2.0) ** -0.35


@dataclass(frozen=True)
class Reading:
    """Log odds, with a column for each of `HEADS`."""

    texts: np.ndarray
    sentences: np.ndarray


class MoodModel:
    def __init__(self, path: Path) -> None:
        with np.load(path) as stored:
            self._weights, self._bias = Weights(stored["keys"], stored["weights"]), stored["bias"]

    def read(self, sentences: Sentences) -> Reading:
        """A text scores halfway between what it does as a whole and what its strongest sentence does."""
        sums, firsts = self._weights.sums(sentences, Features.of(sentences)), sentences.offsets[:-1]
        each = self._odds(sums, np.diff(sentences.word_offsets))
        texts, several = each[firsts], np.flatnonzero(np.diff(sentences.offsets) > 1)
        if len(several):
            whole = self._odds(np.add.reduceat(sums, firsts)[several], np.diff(sentences.text_offsets)[several])
            texts[several] = (whole + np.maximum.reduceat(each, firsts)[several]) / 2
        return Reading(texts, each)

    def _odds(self, sums: np.ndarray, word_counts: np.ndarray) -> np.ndarray:
        return sums * (WEIGHT_UNIT * damping(word_counts))[:, None] + self._bias


@cache
def mood_model() -> MoodModel:
    return MoodModel(MODEL_FILE)


def chance(odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(odds / 2)
