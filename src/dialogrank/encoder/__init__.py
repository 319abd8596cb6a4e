"""Sentence vectors: texts that mean much the same get vectors whose dot product is near 1.

`load_encoder()` gives the shipped encoder, which reads English at millions of words a second. Nothing here needs numba,
whose start-up would take most of a query's time.
"""

from dialogrank.encoder.base import Encoder, Texts, unit
from dialogrank.encoder.loading import load_encoder
from dialogrank.encoder.static import StaticEncoder, shipped_encoder

__all__ = ["Encoder", "StaticEncoder", "Texts", "load_encoder", "shipped_encoder", "unit"]
