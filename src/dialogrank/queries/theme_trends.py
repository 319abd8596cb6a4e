"""Which themes, specific or broad, a slice has more or less of than the rest."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dialogrank.queries.chance import Comparison

# How many rises and falls chance may give in one comparison. A rise is what people act on, so it gets more.
CHANCE_RISES, CHANCE_FALLS = 0.1, 0.015
STILL_THERE = 0.01  # The p-value at which a change is more than the echo of one that is listed already.


@dataclass(frozen=True)
class ThemeChange:
    kind: str  # "theme" or "broad theme".
    name: str
    rose: bool
    p_value: float
    members: np.ndarray  # Whether each conversation has it.


def theme_changes(conversations: pa.Table, inside: np.ndarray, outside: np.ndarray) -> list[ThemeChange]:
    """Rises and then falls, the surest first. One change is listed once, at the level where it is clearest."""
    specific, broad = (conversations[name].combine_chunks().dictionary_encode() for name in ("theme", "broad_theme"))
    names = [*specific.dictionary.to_pylist(), *broad.dictionary.to_pylist()]
    codes = np.stack([each.indices.fill_null(-1).to_numpy() for each in (specific, broad)])
    codes[1, codes[1] >= 0] += len(specific.dictionary)
    pairs = np.unique(codes[:, codes[0] >= 0], axis=1)
    codes[1, np.bincount(pairs[1], minlength=len(names) + 1)[codes[1]] == 1] = -1  # It is its one theme again.

    def compare(ours: np.ndarray, others: np.ndarray) -> Comparison:
        counts = (np.bincount(codes[:, side].ravel() + 1, minlength=len(names) + 1)[1:] for side in (ours, others))
        return Comparison(next(counts), next(counts), int(ours.sum()), int(others.sum()))

    # Conversations that were analyzed before there were themes say nothing about them.
    changes, is_left = list[ThemeChange](), conversations["nearest_theme"].is_valid().to_numpy()
    for rose, ours, others, allowed in ((True, inside, outside, CHANCE_RISES), (False, outside, inside, CHANCE_FALLS)):
        is_real, values = compare(ours & is_left, others & is_left).rises(allowed)
        for code in sorted(np.flatnonzero(is_real), key=lambda code: values[code]):
            # What is listed is set aside, since one theme's rise lowers the share of all the others.
            if not changes or compare(ours & is_left, others & is_left).p_values()[code] < STILL_THERE:
                kind, members = "theme" if code < len(specific.dictionary) else "broad theme", (codes == code).any(0)
                changes.append(ThemeChange(kind, names[code], rose, float(values[code]), members))
                is_left = is_left & ~members
    return changes
