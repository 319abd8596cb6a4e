"""Dialog-act models, and the one file that holds each: a NumPy archive of plain arrays and a JSON header."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from dialogrank.acts import SHIPPED_MODELS
from dialogrank.acts.codings import Coding
from dialogrank.acts.decoder import Decoder
from dialogrank.acts.lexicon import Lexicon
from dialogrank.acts.linear import LinearScorer
from dialogrank.errors import DialogrankError
from dialogrank.storage.locations import as_location, is_url
from dialogrank.storage.versions import check_format

FORMAT_VERSION = 1


class Scorer(Protocol):
    """Gives each word a score for each label."""

    @property
    def memory_size(self) -> int:
        """How many floats it remembers of one speaker's thread of words."""

    def order(self, rows: np.ndarray, thread: np.ndarray) -> np.ndarray:
        """`rows` in the order in which it wants to score them."""

    def score(self, cues: np.ndarray, threads: np.ndarray, memory: np.ndarray) -> np.ndarray:
        """A padded row of scores for each row of cues. Updates the first columns of those threads' `memory`."""


@dataclass(frozen=True)
class Header:
    """All of a model that is not an array."""

    name: str
    kind: str  # "linear" or "neural".
    coding: str
    classes: list[str]
    basic_acts: list[str | None]  # For each class.
    phones: bool = False  # Trained on `last_phone_duration`.
    end_threshold: float = 0.0
    calibration: list[float] = field(default_factory=lambda: [1.0, 0.0])  # Slope and intercept, on the log odds.
    training: dict[str, Any] = field(default_factory=dict)  # The settings, for the record.


@dataclass(frozen=True, eq=False)
class ActModel:
    header: Header
    vocabulary: Lexicon
    arrays: Mapping[str, np.ndarray]  # `transitions`, and the scorer's own.

    @property
    def name(self) -> str:
        return self.header.name

    @cached_property
    def version(self) -> str:
        """A digest that changes whenever the model's output may."""
        digest = hashlib.sha256(json.dumps(asdict(self.header)).encode())
        for name in sorted(self.arrays):
            digest.update(self.arrays[name].tobytes())
        return digest.hexdigest()[:12]

    @cached_property
    def scorer(self) -> Scorer:
        if self.header.kind == "linear":
            return LinearScorer(self.arrays, len(self.vocabulary))
        from dialogrank.acts.neural import NeuralScorer

        return NeuralScorer(self.arrays)

    @cached_property
    def decoder(self) -> Decoder:
        coding = Coding(self.header.coding, len(self.header.classes))
        return Decoder(coding, self.arrays["transitions"], self.header.end_threshold)

    def confidences(self, probabilities: np.ndarray) -> np.ndarray:
        slope, intercept = self.header.calibration
        return (1 / (1 + np.exp(-slope * log_odds(probabilities) - intercept))).astype(np.float32)

    def to_bytes(self) -> bytes:
        described = {
            "format_version": FORMAT_VERSION,
            **asdict(self.header),
            "forms": self.vocabulary.forms.to_pylist(),
        }
        header = np.frombuffer(json.dumps(described).encode(), np.uint8)
        members: dict[str, Any] = {"header": header, "durations": self.vocabulary.durations, **self.arrays}
        np.savez_compressed(file := io.BytesIO(), **members)
        return file.getvalue()


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    clipped = np.clip(probabilities.astype(np.float64), 1e-5, 1 - 1e-5)
    return np.log(clipped / (1 - clipped))


@lru_cache(maxsize=8)
def model_from_bytes(data: bytes) -> ActModel:
    """The model that `ActModel.to_bytes` wrote, cached by process."""
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            arrays = dict(archive)
        described = json.loads(arrays.pop("header").tobytes())
        check_format(described.pop("format_version"), FORMAT_VERSION, "the model")
        vocabulary = Lexicon(pa.array(described.pop("forms"), pa.string()), arrays.pop("durations"))
        return ActModel(Header(**described), vocabulary, arrays)
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise DialogrankError("not a model that `dialogrank train` wrote, or a damaged one") from error


def load_model(name_or_path: str | Path) -> ActModel:
    """A shipped model by its name, or a model file or URL. Cached by process, until the file changes."""
    if is_url(str(name_or_path)):
        return _load_url(str(name_or_path))
    shipped = name_or_path in SHIPPED_MODELS
    path = Path(__file__).with_name("data") / f"{name_or_path}.npz" if shipped else Path(name_or_path)
    if not path.is_file():
        raise DialogrankError(f"{name_or_path}: neither a model file nor one of {', '.join(SHIPPED_MODELS)}")
    return _load_file(path.resolve(), path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _load_url(url: str) -> ActModel:
    return model_from_bytes(as_location(url).read())


@lru_cache(maxsize=8)
def _load_file(path: Path, modified: int) -> ActModel:
    try:
        return model_from_bytes(path.read_bytes())
    except DialogrankError as error:
        raise DialogrankError(f"{path}: {error}") from error
