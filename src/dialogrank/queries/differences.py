"""Tells which groups differ on a measure by more than chance and their mix of themes would explain."""

from statistics import NormalDist

import numpy as np

FALSE_MARKS = 0.025  # The chance of any mark on a whole scorecard whose groups do not differ.
LEAST_COUNT = 5  # A group with fewer conversations is not marked.
_LEVELS = 32  # A measure with more values is tested by rank, so that one very long call marks no one.
_TILTS = np.outer([-1, 1], np.geomspace(0.002, 40, 120)).ravel()


def expected(values: np.ndarray, groups: np.ndarray, themes: np.ndarray, count: int) -> np.ndarray:
    """Each group's mean if its conversations had been like everyone's of the same themes."""
    usual = np.bincount(themes, values) / np.maximum(np.bincount(themes), 1)
    return np.bincount(groups, usual[themes], count) / np.maximum(np.bincount(groups, minlength=count), 1)


def marks(values: np.ndarray, groups: np.ndarray, themes: np.ndarray, count: int, measures: int) -> np.ndarray:
    """For each group 1 if it is higher, -1 if lower, else 0, with Bonferroni's correction for groups and `measures`.

    The most extreme groups are set aside before the rest are tested again. One who is far below would otherwise make
    all the others look high.
    """
    found, sizes = np.zeros(count, np.int64), np.bincount(groups, minlength=count)
    tested = np.flatnonzero(sizes >= LEAST_COUNT)
    if not len(tested):
        return found
    distinct, levels = np.unique(values, return_inverse=True)
    if len(distinct) > _LEVELS:
        tallies = np.bincount(levels)
        levels = ((np.cumsum(tallies) - tallies / 2) * _LEVELS // len(values)).astype(np.int64)[levels]
    needed = -NormalDist().inv_cdf(FALSE_MARKS / (2 * measures * len(tested)))
    seats = np.full(count, len(tested))
    seats[tested] = np.arange(len(tested))
    while (is_in := found[groups] == 0).any():
        scores = _standard_scores(levels[is_in], seats[groups[is_in]], themes[is_in], len(tested))
        extreme = np.abs(scores) >= max(needed, 0.8 * np.abs(scores).max())
        if not extreme.any():
            break
        found[tested[extreme]] = np.sign(scores[extreme])
    return found


def _standard_scores(levels: np.ndarray, groups: np.ndarray, themes: np.ndarray, count: int) -> np.ndarray:
    """How far each group's sum lies from what a draw from the same themes would give, as a normal deviate.

    It is the signed root of the likelihood ratio, which holds for rare events, where a z-test marks too many.
    """
    themes = np.unique(themes, return_inverse=True)[1]
    kinds, steps = themes.max() + 1, np.arange(_LEVELS) / max(levels.max(), 1)
    tallies = np.bincount(themes * _LEVELS + levels, minlength=kinds * _LEVELS).reshape(kinds, _LEVELS)
    mix = np.bincount(groups * kinds + themes, minlength=(count + 1) * kinds).reshape(-1, kinds)[:count]
    totals, steps = tallies.sum(1), np.minimum(steps, 1)
    shares = tallies / totals[:, None]
    offsets = steps - (shares @ steps)[:, None]
    variances = (shares * offsets**2).sum(1)
    # A group is drawn without replacement, which narrows its spread. Where it has most of a theme, the rest is drawn.
    drawn, is_most = np.minimum(mix, totals - mix), 2 * mix > totals
    spread = (mix * (totals - mix) / np.maximum(totals - 1, 1)) @ variances
    excess = np.bincount(groups, offsets[themes, levels], count + 1)[:count]
    excess = np.sign(excess) * np.maximum(np.abs(excess) - steps[1] / 2, 0)  # The correction for continuity.
    up, down = (
        np.log(np.einsum("kl,klt->kt", shares, np.exp(offsets[:, :, None] * tilts))) for tilts in (_TILTS, -_TILTS)
    )
    ratios = (excess[:, None] * _TILTS - (drawn * ~is_most) @ up - (drawn * is_most) @ down).max(1)
    return np.sign(excess) * np.sqrt(2 * np.maximum(ratios, 0) * (drawn @ variances) / np.maximum(spread, 1e-12))


def intervals(values: np.ndarray, groups: np.ndarray, count: int, is_rate: bool) -> tuple[np.ndarray, ...]:
    """Each group's mean and the ends of its 95% interval: Wilson's for a rate, else Student's. NaN where unknown."""
    z, sizes = 1.96, np.bincount(groups, minlength=count).astype(float)
    sizes[sizes == 0] = np.nan
    means = np.bincount(groups, values, count) / sizes
    if is_rate:
        middles = (means * sizes + z**2 / 2) / (sizes + z**2)
        margins = z * np.sqrt(sizes * means * (1 - means) + z**2 / 4) / (sizes + z**2)
        return means, middles - margins, middles + margins
    freedom = np.where(sizes > 1, sizes - 1, np.nan)
    t = np.where(freedom == 1, 12.71, z + 2.372 / freedom + 2.823 / freedom**2 + 3.3 / freedom**3)  # Within 1%.
    margins = t * np.sqrt(np.bincount(groups, (values - means[groups]) ** 2, count) / freedom / sizes)
    return means, means - margins, means + margins
