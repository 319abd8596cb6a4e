"""Tells which of many differences between two bodies of conversations are more than chance would give."""

import numpy as np

HIGHEST_P = 0.004  # However few things are compared, since people compare again every day.
_TAIL = 1500  # Terms of a tail's sum. Further ones are too small to matter.


class Comparison:
    """For each of many things, how many of the conversations on our side have it, and how many on the other."""

    def __init__(self, ours: np.ndarray, others: np.ndarray, our_total: int, other_total: int) -> None:
        self._ours, self._both = ours.astype(np.int64), (ours + others).astype(np.int64)
        self._size, self._total = our_total, our_total + other_total
        self._log_factorials = np.append(0, np.cumsum(np.log(np.arange(1, self._total + 1))))
        self._both = np.minimum(self._both, self._total)

    def p_values(self) -> np.ndarray:
        """The chance of so large a share on our side, by Fisher's exact test with the mid-p correction.

        A share that is less than one standard deviation above what is expected gets 1.
        """
        share = self._size / max(self._total, 1)
        expected = self._both * share
        deviation = np.sqrt(expected * (1 - share) * (1 - self._both / max(self._total, 1)))
        high = np.flatnonzero(self._ours > expected + deviation)
        cases, numbers = np.unique(self._ours[high] << 32 | self._both[high], return_inverse=True)
        chances, values = np.zeros(len(cases)), np.ones(len(self._ours))
        for at, (ours, both) in enumerate(zip((cases >> 32).tolist(), (cases & 0xFFFFFFFF).tolist(), strict=True)):
            tail = self._chance(np.arange(ours, min(both, self._size, ours + _TAIL) + 1), both)
            chances[at] = tail.sum() - tail[0] / 2
        values[high] = chances[numbers]
        return values

    def rises(self, allowed: float) -> tuple[np.ndarray, np.ndarray]:
        """Which are higher on our side, such that chance would give `allowed` of them in all; and the p-values.

        This is Bonferroni's correction, less the things too rare ever to pass it (Tarone 1990).
        """
        least = np.sort(self._chance(np.minimum(self._both, self._size), self._both) / 2)
        tried = np.arange(1, len(least) + 2)
        level = allowed / tried[np.searchsorted(least, allowed / tried, "right") <= tried][0]
        values = self.p_values()
        return values <= min(level, HIGHEST_P), values

    def arrivals(self, allowed: float) -> np.ndarray:
        """Which are on our side alone, and in so many conversations that chance would give `allowed` such in all."""
        possible = (self._both > 0) & (self._both <= self._size)
        expected = np.bincount(self._both[possible], self._chance(self._both[possible], self._both[possible]), 1)
        is_enough = np.append(np.cumsum(expected[::-1])[::-1] <= allowed, True)
        return possible & (self._ours == self._both) & is_enough[np.minimum(self._both, len(expected))]

    def _chance(self, ours: np.ndarray, both: np.ndarray | int) -> np.ndarray:
        """Of just so many on our side: the hypergeometric distribution."""

        def log_choose(count: np.ndarray | int, chosen: np.ndarray | int) -> np.ndarray:
            return self._log_factorials[count] - self._log_factorials[chosen] - self._log_factorials[count - chosen]

        others = log_choose(self._total - self._size, both - ours)
        return np.exp(log_choose(self._size, ours) + others - log_choose(self._total, both))
