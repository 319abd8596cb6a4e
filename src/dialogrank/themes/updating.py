"""Carries themes over from one version of an index to the next. Labels below `count` are the earlier themes."""

import math

import numpy as np

from dialogrank.themes.clustering import FINE, centres, overlaps

NEWCOMERS = 0.7  # Of a new theme's conversations, so many are in no earlier theme.
FINEST = 0.7  # The cut at which a new reason stands apart from its relatives.
TOO_ALIKE = 0.8  # The cosine from which a group is an earlier theme, however many newcomers it has.
BY_CHANCE = 1e-4


def add_new_themes(
    vectors: np.ndarray, earlier: np.ndarray, count: int, is_newcomer: np.ndarray, natural: np.ndarray, fine: np.ndarray
) -> np.ndarray:
    """The earlier labels, and further ones for the groups, found afresh, that no earlier theme covers.

    A `natural` group need only be far from every theme. Any group will do if it has too many newcomers for chance.
    """
    labels = earlier.copy()
    for groups in (natural, fine):
        total, sizes = max(labels.max() + 1, count), np.bincount(groups[groups >= 0])
        shared = overlaps(groups, labels, total)
        takes_over = (2 * shared > np.bincount(labels[labels >= 0], minlength=total)).any(1)
        nearest = (centres(vectors, groups) @ centres(vectors, labels, total).T).max(1, initial=0)
        for group in np.flatnonzero((shared.sum(1) <= (1 - NEWCOMERS) * sizes) & ~takes_over & (nearest < TOO_ALIKE)):
            chance = _tail_bound(is_newcomer[groups == group].sum(), sizes[group], is_newcomer.mean())
            if chance < BY_CHANCE or (groups is natural and nearest[group] < FINE):
                labels[groups == group] = max(labels.max() + 1, count)
    return labels


def match_themes(earlier: np.ndarray, count: int, groups: np.ndarray) -> np.ndarray:
    """The `groups`, each under the label of an earlier theme of which it holds most, or else under a further one."""
    if not count:
        return groups
    shared = overlaps(groups, earlier, count)
    shared *= 2 * shared > np.bincount(earlier[earlier >= 0], minlength=count)
    labels = np.where(shared.any(1), shared.argmax(1), count + np.arange(len(shared)))
    return np.append(labels, -1)[groups]


def _tail_bound(hits: float, trials: float, chance: float) -> float:
    """Chernoff's bound on the probability of so many hits or more."""
    share = hits / trials
    if share <= chance:
        return 1.0
    misses = (1 - share) * math.log((1 - share) / (1 - chance)) if share < 1 else 0.0
    return math.exp(-trials * (share * math.log(share / chance) + misses))
