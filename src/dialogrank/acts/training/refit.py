"""Refits the weights that pruning left in a linear CRF, by AdaGrad on the likelihood.

This gives back what the pruned features knew, turns a perceptron's scores into probabilities, and shows the model
far more styles of each conversation than CRFsuite could hold at once.
"""

from collections.abc import Callable, Mapping

import numpy as np

from dialogrank.acts.codings import Coding
from dialogrank.acts.linear import LinearScorer
from dialogrank.acts.simd import add_rows, padded
from dialogrank.acts.training.likelihood import batches, gradients
from dialogrank.arrays.kernels import kernel

_RATE = 0.08
_DROPOUT = 0.15  # Of each word's features.
_DAMPING = 1.0  # Keeps the first steps of a rare feature short.

Draw = Callable[[], tuple[np.ndarray, np.ndarray, np.ndarray]]  # Cues, `joined` and labels for one pass.


def refit(
    arrays: Mapping[str, np.ndarray],
    token_count: int,
    coding: Coding,
    draw: Draw,
    passes: int,
    rng: np.random.Generator,
    report: Callable[[float], None],
) -> dict[str, np.ndarray]:
    scorer, labels = LinearScorer(arrays, token_count), len(coding)
    weights, slopes, squares = np.zeros((3, len(arrays["keys"]) + 1, padded(labels)), np.float32)
    weights[1:, :labels] = arrays["weights"]
    transitions = np.where(coding.allowed, arrays["transitions"], -15).astype(np.float32)
    transition_squares = np.zeros_like(transitions)
    for number in range(passes):
        cues, joined, wanted = draw()
        features, steps = scorer.features(cues), batches(len(cues), rng)
        for step, rows in enumerate(steps):
            done = (number + step / len(steps)) / passes
            rate = _RATE * min(1, 2 * (1 - done))
            picks = features[rows.ravel()]
            picks *= rng.random(picks.shape, np.float32) >= _DROPOUT
            scores = np.zeros((rows.size, weights.shape[1]), np.float32)
            add_rows(weights, picks, scores)
            scores = scores[:, :labels].reshape(*rows.shape, labels)
            by_score, by_transition = gradients(scores, transitions, wanted[rows], joined[rows])
            _descend(
                weights, slopes, squares, picks, by_score.reshape(-1, labels), np.float32(rate), np.float32(_DAMPING)
            )
            transition_squares += by_transition**2
            transitions -= 3 * rate * by_transition / np.sqrt(transition_squares + _DAMPING)
            report(done)
    return {**arrays, "weights": weights[1:, :labels] * (1 - _DROPOUT), "transitions": transitions}


@kernel
def _descend(
    weights: np.ndarray,
    slopes: np.ndarray,
    squares: np.ndarray,
    picks: np.ndarray,
    by_score: np.ndarray,
    rate: np.float32,
    damping: np.float32,
) -> None:
    """One step for the rows in `picks`, but row 0, which stands for no feature. `slopes` is zero before and after."""
    for word in range(len(picks)):
        for row in picks[word]:
            if row:
                for label in range(by_score.shape[1]):
                    slopes[row, label] += by_score[word, label]
    for row in picks.ravel():
        if slopes[row, 0]:
            for label in range(by_score.shape[1]):
                squares[row, label] += slopes[row, label] ** 2
                weights[row, label] -= rate * slopes[row, label] / np.sqrt(squares[row, label] + damping)
                slopes[row, label] = 0
