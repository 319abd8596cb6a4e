"""The gradient of a CRF's likelihood, on batches of equal-length sequences. Arrays go by (time, sequence)."""

import numpy as np

_STEPS, _SEQUENCES = 64, 32
_LEAST_BATCHES = 8  # In a pass, so that a small corpus gets enough updates.


def batches(count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The rows of one pass: the examples cut into equal lengths, wherever threads begin, and shuffled."""
    size = max(count // (_STEPS * _SEQUENCES), _LEAST_BATCHES)
    starts = rng.permutation(size * _SEQUENCES) * _STEPS + rng.integers(count)
    return np.split((starts + np.arange(_STEPS)[:, None]) % count, size, axis=1)


def gradients(
    scores: np.ndarray, transitions: np.ndarray, labels: np.ndarray, joined: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of the labels' summed negative log likelihood, by `scores` and by `transitions`.

    A transition counts only into a word that is `joined` to the one before.
    """
    potentials, steps = np.exp(scores - scores.max(2, keepdims=True)) + 1e-12, np.exp(transitions)
    linked = joined[..., None]
    alpha, beta = potentials.copy(), np.ones_like(potentials)
    for time in range(1, len(alpha)):
        alpha[time] *= np.where(linked[time], alpha[time - 1] @ steps, 1)
        alpha[time] /= alpha[time].sum(1, keepdims=True)
        after = (beta[-time] * potentials[-time]) @ steps.T
        beta[-time - 1] = np.where(linked[-time], after / after.sum(1, keepdims=True), 1)
    beliefs = alpha * beta
    beliefs /= beliefs.sum(2, keepdims=True)
    beliefs[(*np.indices(labels.shape), labels)] -= 1

    before, after = (side.reshape(-1, len(steps)) for side in (alpha[:-1], (beta * potentials)[1:]))
    weights = linked[1:].reshape(-1, 1) / ((before @ steps) * after).sum(1, keepdims=True)
    taken = np.bincount((labels[:-1] * len(steps) + labels[1:])[joined[1:]], minlength=steps.size)
    return beliefs, steps * ((before * weights).T @ after) - taken.reshape(steps.shape).astype(steps.dtype)
