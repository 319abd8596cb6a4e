"""What every encoder offers."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

import numpy as np
import pyarrow as pa

Texts: TypeAlias = "pa.Array | pa.ChunkedArray | Sequence[str]"


class Encoder(Protocol):
    @property
    def dimensions(self) -> int: ...

    def encode(self, texts: Texts) -> np.ndarray:
        """A float32 unit vector for each text, or zeros for one in which there is nothing that it can read."""

    def weighted(self, texts: Texts) -> np.ndarray:
        """The same directions, longer for texts that say more, so that they can be added up."""


def unit(vectors: np.ndarray) -> np.ndarray:
    """The rows as float32, scaled to length 1. Zeros stay zeros."""
    vectors = vectors.astype(np.float32)
    vectors /= np.maximum(np.sqrt(np.einsum("...i,...i", vectors, vectors)), 1e-12)[..., None]
    return vectors


def as_strings(texts: Texts) -> pa.Array:
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else pa.array(texts, pa.string())
