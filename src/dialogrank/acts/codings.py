"""Zimmermann's five codings, which turn "cut into acts and name them" into "give each word a label"."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

# A coding's labels for the first, inner, last and only word of an act. "*" stands for the act's class.
_PATTERNS = {
    "E": ("n", "n", "*>", "*>"),
    "B": ("<*", "n", "n", "<*"),
    "EI": ("*", "*", "*>", "*>"),
    "BI": ("<*", "*", "*", "<*"),
    "BIE": ("<*", "*", "*>", "<*>"),
}
CODINGS = tuple(_PATTERNS)


@dataclass(frozen=True)
class Coding:
    """One coding of `class_count` classes. Labels and classes are numbers from 0."""

    name: str
    class_count: int

    @cached_property
    def _labels(self) -> list[tuple[str, int]]:
        patterns = dict.fromkeys(_PATTERNS[self.name])
        return [(pattern, act) for pattern in patterns for act in (range(self.class_count) if "*" in pattern else [-1])]

    def __len__(self) -> int:
        return len(self._labels)

    @cached_property
    def opens(self) -> np.ndarray:
        """Whether each label says that an act starts with its word."""
        return np.array(["<" in pattern for pattern, _ in self._labels])

    @cached_property
    def closes(self) -> np.ndarray:
        """Whether each label says that an act ends with its word."""
        return np.array([">" in pattern for pattern, _ in self._labels])

    @cached_property
    def classes(self) -> np.ndarray:
        """The class that each label names, or -1."""
        return np.array([act for _, act in self._labels])

    @cached_property
    def allowed(self) -> np.ndarray:
        """Whether each label (row) can be followed by each label (column)."""
        acts = np.arange(self.class_count)
        first, inner, only, last = (
            self.encode(acts, np.array(is_first), np.array(is_last)) for is_last in (0, 1) for is_first in (1, 0)
        )
        allowed = np.zeros((len(self), len(self)), bool)
        allowed[np.ix_(np.append(last, only), np.append(first, only))] = True
        for before in (first, inner):
            allowed[before, inner] = allowed[before, last] = True
        return allowed

    def encode(self, classes: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """Each word's label, from its act's class and whether it is that act's first or last word."""
        table = [
            [self._labels.index((pattern, act if "*" in pattern else -1)) for act in range(self.class_count)]
            for pattern in _PATTERNS[self.name]
        ]
        return np.array(table)[np.where(last, 2 + first, 1 - first), classes]
