"""A sparse matrix. SciPy has one, but merely installing it adds 0.15 s to the start of every numba program."""

from dataclasses import dataclass

import numpy as np

from dialogrank.arrays import ragged
from dialogrank.arrays.kernels import kernel


@dataclass(frozen=True)
class Sparse:
    """Entry `i` puts `values[i]` in `rows[i]` and `columns[i]`."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    shape: tuple[int, int]

    @property
    def T(self) -> "Sparse":
        return Sparse(self.columns, self.rows, self.values, (self.shape[1], self.shape[0]))

    def __matmul__(self, dense: np.ndarray) -> np.ndarray:
        """In float32. A row of the product is the same whatever other rows the matrix has."""
        product = np.zeros((self.shape[0], dense.shape[1]), np.float32)
        inputs = (self.rows, np.int64), (self.columns, np.int64), (self.values, np.float32), (dense, np.float32)
        _add_rows(product, *(ragged.frozen(np.ascontiguousarray(array, kind).view()) for array, kind in inputs))
        return product

    def main_directions(self, count: int) -> np.ndarray:
        """The first right singular vectors, as columns, by the randomized method of Halko et al. (2011)."""
        basis = np.random.default_rng(0).standard_normal((self.shape[1], min(count + 10, *self.shape)), np.float32)
        for _ in range(4):
            basis = self.T @ np.linalg.qr(self @ basis)[0]
        directions, strengths, _ = np.linalg.svd(basis, full_matrices=False)
        return directions[:, strengths > 1e-4][:, :count]


def group_sums(groups: np.ndarray, vectors: np.ndarray, count: int, weights: np.ndarray | None = None) -> np.ndarray:
    """The sum of the vectors in each of `count` groups. Those of group -1 are left out."""
    kept = np.flatnonzero(groups >= 0)
    values = np.ones(len(kept)) if weights is None else weights[kept]
    return Sparse(groups[kept], kept, values, (count, len(groups))) @ vectors


@kernel
def _add_rows(
    product: np.ndarray, rows: np.ndarray, columns: np.ndarray, values: np.ndarray, dense: np.ndarray
) -> None:
    for entry in range(len(rows)):
        target, source, value = product[rows[entry]], dense[columns[entry]], values[entry]
        for at in range(len(target)):
            target[at] += value * source[at]
