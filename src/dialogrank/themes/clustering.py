"""Groups unit vectors without being told how many groups there are. A label of -1 is no group."""

import numpy as np

from dialogrank.arrays.sparse import Sparse, group_sums
from dialogrank.encoder import unit

COARSE, FINE = 0.38, 0.55  # The mean cosine at which two groups are one.


class Groupings:
    """Average linkage of vectors that are first drawn towards their neighbours, which evens out wording."""

    def __init__(self, vectors: np.ndarray) -> None:
        count = len(vectors)
        neighbours = min(int(np.clip(round(count**0.5 / 4.5), 2, 10)), count - 1)
        nearest = np.argpartition(vectors @ -vectors.T, neighbours, axis=1)[:, : neighbours + 1]
        near = Sparse(np.arange(count).repeat(neighbours + 1), nearest.ravel(), np.ones(nearest.size), (count, count))
        self._smoothed = unit(near @ vectors) * vectors.any(1, keepdims=True)
        self._joins = link(self._smoothed @ self._smoothed.T, COARSE)
        self._smallest = int(np.clip(count / 150, 3, 5))

    def natural(self, fullness: float) -> np.ndarray:
        """The groups that a reader would make.

        Short texts differ by wording more than by subject, and so do the groups of a corpus with few subjects, since
        the vectors are centred on its mean. Only full conversations on many subjects are therefore cut finely.
        """
        variety = np.interp(self.cut(COARSE).max() + 1, [10, 18], [0.3, 1])
        return self.cut(COARSE + fullness * variety * (FINE - COARSE))

    def cut(self, least_cosine: float) -> np.ndarray:
        labels = np.arange(len(self._smoothed))
        for cosine, first, second in self._joins:
            if cosine >= least_cosine:
                labels[labels == second] = first
        for _ in range(2):  # The members of groups that are too small join the nearest of the others.
            labels = without_small(labels, self._smallest)
            if labels.max() < 0:
                return labels
            cosines = self._smoothed @ centres(self._smoothed, labels).T
            labels = np.where(cosines.max(1) > COARSE / 2, cosines.argmax(1), -1)
        return without_small(labels, self._smallest)


def link(similarity: np.ndarray, least: float) -> list[tuple[float, int, int]]:
    """Joins the groups with the highest mean similarity until none reaches `least`, by nearest-neighbour chains.

    Gives each join's similarity, the group that stays, and the one that joins it.
    """
    similarity, count = np.minimum(similarity, similarity.T), len(similarity)
    np.fill_diagonal(similarity, -np.inf)
    joins, sizes, is_open = [], np.ones(count, np.float32), np.ones(count, bool)
    chain: list[int] = []
    while is_open.any():
        chain = chain or [int(is_open.argmax())]
        last = chain[-1]
        row = np.where(is_open, similarity[last], -np.inf)
        best = int(row.argmax())
        if row[best] < least:
            is_open[chain.pop()] = False
        elif len(chain) > 1 and row[chain[-2]] >= row[best]:
            other, chain = chain[-2], chain[:-2]
            merged = (sizes[last] * similarity[last] + sizes[other] * similarity[other]) / (sizes[last] + sizes[other])
            similarity[last] = similarity[:, last] = merged
            sizes[last] += sizes[other]
            is_open[other] = False
            joins.append((float(row[other]), last, other))
        else:
            chain.append(best)
    return joins


def without_small(labels: np.ndarray, smallest: int) -> np.ndarray:
    """The groups that are large enough, numbered from 0."""
    is_kept = np.append(np.bincount(labels[labels >= 0]) >= smallest, False)
    return np.where(is_kept, np.cumsum(is_kept) - 1, -1)[labels]


def centres(vectors: np.ndarray, labels: np.ndarray, count: int | None = None) -> np.ndarray:
    return unit(group_sums(labels, vectors, labels.max(initial=-1) + 1 if count is None else count))


def overlaps(labels: np.ndarray, others: np.ndarray, other_count: int) -> np.ndarray:
    """How many members of each group are in each of the other groups."""
    table, both = np.zeros((labels.max(initial=-1) + 1, other_count)), (labels >= 0) & (others >= 0)
    np.add.at(table, (labels[both], others[both]), 1)
    return table
