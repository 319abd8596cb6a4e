"""Chooses between the shipped encoder and one from a model hub or a folder."""

from functools import cache

import numpy as np
import pyarrow.compute as pc

from dialogrank.encoder.base import Encoder, Texts, as_strings, unit
from dialogrank.encoder.static import shipped_encoder
from dialogrank.errors import DialogrankError


@cache
def load_encoder(name: str | None = None) -> Encoder:
    """The shipped encoder, or the Sentence Transformers model with this name or in this folder. Each loads once."""
    return shipped_encoder() if name is None else HubEncoder(name)


class HubEncoder:
    def __init__(self, name: str) -> None:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise DialogrankError(f"the encoder {name} needs: pip install 'dialogrank[encoders]'") from error
        try:
            self._model = SentenceTransformer(name)
        except (OSError, ValueError) as error:
            raise DialogrankError(f"cannot load the encoder {name}: {error}") from error
        self.dimensions = self._model.encode([""], show_progress_bar=False).shape[1]

    def encode(self, texts: Texts) -> np.ndarray:
        distinct = as_strings(texts).fill_null("").dictionary_encode()
        said = distinct.dictionary.to_pylist()
        vectors = self._model.encode(said, show_progress_bar=False).reshape(len(said), self.dimensions)
        vectors[[not text.strip() for text in said]] = 0
        return unit(vectors)[distinct.indices.to_numpy()]

    def weighted(self, texts: Texts) -> np.ndarray:
        return (
            self.encode(texts)
            * np.sqrt(pc.utf8_length(as_strings(texts).fill_null("")).to_numpy(), dtype="f4")[:, None]
        )
