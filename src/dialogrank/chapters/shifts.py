"""Scores each sentence as the start of a chapter, and picks the best."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from dialogrank.arrays import ragged
from dialogrank.arrays.kernels import kernel
from dialogrank.chapters import TOPIC_LENGTH
from dialogrank.chapters.cohesion import READS, Windows, measure_cohesion, newcomers
from dialogrank.chapters.passages import Passages
from dialogrank.utterances.weights import Weights

MODEL_FILE = Path(__file__).with_name("data") / "shifts.npz"
CUE_UNIT = 1 / 256
SHORT = 1400  # Words. A conversation below this length is judged more and more as a short one.
_SPACING, _LEAST_SPACING = 300, 50  # A start scores above all others this near, and is no nearer to either end.
_LONGEST = 30  # A chapter of this many times the spacing ends whatever is said, which bounds what must be remembered.
_LANGUAGE_REACH, _FLOOR_REACH, _POOLED = 200, 500, 60
# Each has weights of its own. A monologue has no turns to go by, and another language has no cue words or vectors.
SETTINGS = ("dialog", "monologue", "foreign", "short", "short foreign")


@dataclass(frozen=True)
class ShiftModel:
    cues: Weights  # A column for words that open a subject, and one for words that close it.
    weights: np.ndarray  # Of `evidence`: a row for each of `SETTINGS`.
    thresholds: np.ndarray  # Likewise.


@cache
def shift_model() -> ShiftModel:
    with np.load(MODEL_FILE) as stored:
        return ShiftModel(Weights(stored["keys"], stored["weights"]), stored["evidence"], stored["thresholds"])


def evidence(passages: Passages, windows: Windows, cues: np.ndarray) -> list[np.ndarray]:
    """The model's inputs, each with a value for every sentence. `cues` are the sums of `ShiftModel.cues`, as odds."""
    shifted, sizes, start = passages.shifted, passages.sizes, passages.column("start")
    opens, closes = np.clip(cues / np.sqrt(sizes + 4)[:, None], -3, 8).T / 2
    ends = np.maximum.reduce([shifted(passages.column("end"), -step, -np.inf) for step in (1, 2, 3)])
    pause = np.log1p(np.clip(start - ends, 0, 20))

    def highest(values: np.ndarray, *steps: int) -> np.ndarray:
        return np.maximum.reduce([shifted(values, step) for step in steps])

    turns = passages.opens_turn().astype(float)
    room = [np.sqrt(windows.total(windows.words, *span) / 500) for span in ((-500, 0), (0, 500))]
    return [
        *measure_cohesion(passages, windows),
        *newcomers(passages, windows),
        *(opens, np.maximum(opens, 0), shifted(opens, 1), highest(opens, 1, 2, 3), highest(opens, -1, -2, -3)),
        *(closes, shifted(closes, -1), highest(closes, -1, -2, -3), highest(closes, 1, 2)),
        *(pause, highest(pause, -1, -2, -3), highest(pause, 1, 2), turns, shifted(turns, 1), np.log(sizes) / 3),
        *(shifted(passages.is_question, -1).astype(float), *room, np.ones(len(sizes))),
    ]


def shortness(lengths: np.ndarray) -> np.ndarray:
    """From 1 for a conversation of up to half of `SHORT` words, to 0 for one of `SHORT`."""
    return np.clip(2 - 2 * lengths / SHORT, 0, 1)


@dataclass(frozen=True)
class ShiftFinder:
    model: ShiftModel
    topic_length: float = TOPIC_LENGTH

    @property
    def _scale(self) -> float:
        return self.topic_length / TOPIC_LENGTH

    @property
    def horizon(self) -> int:
        """How many words on each side of a sentence its fate depends on."""
        return max(READS + _POOLED + round(_SPACING * self._scale), SHORT)

    def scores(self, passages: Passages, lengths: np.ndarray) -> np.ndarray:
        """Each sentence's log odds, less the threshold. `lengths` are the words of each passage's conversation."""
        cues, windows = self.model.cues.sums(passages.sentences, passages.features) * CUE_UNIT, Windows(passages)
        odds = np.zeros((len(SETTINGS), len(cues))) - self.model.thresholds[:, None]
        # Added one by one, since a matrix product rounds differently with the size of the batch.
        for values, weights in zip(evidence(passages, windows, cues), self.model.weights.T, strict=True):
            odds += weights[:, None] * values
        dialog, monologue, foreign, short, short_foreign = odds
        turns = windows.total(ragged.offsets_from(passages.opens_turn()), -_FLOOR_REACH, _FLOOR_REACH)
        # Who speaks says less in some meetings than in others, so the weights that ignore it always have half the say.
        long = dialog + np.clip(1.5 - turns / 4, 0.5, 1) * (monologue - dialog)
        is_foreign = passages.is_foreign(windows.edge(-_LANGUAGE_REACH), windows.edge(_LANGUAGE_REACH))
        long, short = np.where(is_foreign, foreign, long), np.where(is_foreign, short_foreign, short)
        # Where several sentences in a row could be the start, their chances add up.
        running = ragged.offsets_from(np.rint(np.exp(np.minimum(long, 12)) * 1024).astype(np.int64))
        long += 0.7 * (np.log((windows.total(running, -_POOLED, _POOLED) + 1) / 1024) - 1 - long)
        return long + shortness(lengths)[passages.owners] * (short - long) - 2 * passages.is_continuation()

    def starts(self, scores: np.ndarray, places: np.ndarray, offsets: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """The sentences that start a chapter. `places` count the words of the conversation before each.

        `spans` has four such places for each passage: where its open chapter starts, the first place to decide on,
        the first to leave undecided, and the end of what has been said.
        """
        spacing = np.maximum(np.minimum(spans[:, 3] * _SPACING // SHORT, _SPACING) * self._scale, _LEAST_SPACING)
        longest = _LONGEST * _SPACING * self._scale
        return np.flatnonzero(_peaks(scores - 2 * np.log(self._scale), places, offsets, spans, spacing, longest))


@kernel
def _peaks(
    scores: np.ndarray, places: np.ndarray, offsets: np.ndarray, spans: np.ndarray, spacing: np.ndarray, longest: float
) -> np.ndarray:
    is_peak = np.zeros(len(scores), np.bool_)
    for row in range(len(spans)):
        opened, first, stop, length = spans[row]
        near = spacing[row]
        for at in range(offsets[row], offsets[row + 1]):
            place = places[at]
            if not (first <= place < stop and opened + near <= place <= length - near):
                continue
            wins = scores[at] > 0
            for step in (-1, 1):
                rival = at + step
                while wins and offsets[row] <= rival < offsets[row + 1] and abs(places[rival] - place) < near:
                    wins = scores[rival] <= scores[at] or not near <= places[rival] <= length - near
                    rival += step
            if wins or place - opened >= longest:
                is_peak[at], opened = True, place
    return is_peak
