"""Fits weights for words and pairs of words, and scores each sentence with weights that never saw it."""

import numpy as np
import scipy.optimize
import scipy.sparse as sparse
from scipy.special import expit
from service.features import Vocabulary

from dialogrank.chapters.passages import Passages

MEANING = 48  # Directions of the encoder's vectors through which rare words get weights.


class Words:
    def __init__(self, texts: list[str], least_count: int) -> None:
        self.vocabulary = Vocabulary(texts, least_count)
        plain, negated = np.hsplit(self.vocabulary.vectors, 2)
        directions = np.linalg.svd(plain[plain.any(1)][::10], full_matrices=False)[2][:MEANING].T
        self._vectors = np.hstack([plain @ directions, negated @ directions])

    def counts(self, passages: Passages) -> sparse.csr_matrix:
        """A row for each sentence, scaled as the product scales its sum."""
        return sparse.diags(1 / np.sqrt(passages.sizes + 4, dtype="f4")) @ self.vocabulary.counts(passages.sentences)

    def fit(
        self, counts: sparse.csr_matrix, labels: np.ndarray, weights: np.ndarray, groups: np.ndarray, penalty: float
    ) -> np.ndarray:
        """A weight for each key, by logistic regression. Each group has an intercept of its own, which is not kept."""
        learned = self.vocabulary.learned
        own, dense = (
            counts[:, :learned].tocsr(),
            np.hstack([counts @ self._vectors, 5 * np.eye(groups.max() + 1)[groups]]),
        )
        dense, back = dense.astype("f4"), own.T.tocsr()

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            odds = own @ values[:learned].astype("f4") + dense @ values[learned:].astype("f4")
            errors = (weights * (expit(odds) - labels)).astype("f4")
            total = weights @ (np.logaddexp(0, odds) - labels * odds) + penalty * values @ values / 2
            return total, np.concatenate([back @ errors, errors @ dense]) + penalty * values

        start = np.zeros(learned + dense.shape[1])
        values = scipy.optimize.minimize(
            loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 45, "maxcor": 5}
        ).x
        result = self._vectors @ values[learned:][: 2 * MEANING]
        result[:learned] += values[:learned]
        return result


def thinned(labels: np.ndarray, weights: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """All the positive rows and a share of the others, which then weigh more. Fitting on these is quicker."""
    rows = np.flatnonzero((weights > 0) & ((labels > 0) | (np.random.default_rng(0).random(len(labels)) < share)))
    return rows, weights[rows] / np.where(labels[rows] > 0, 1, share)
