"""Adds distance by meaning to the novelty of short conversations, which have too few words to be compared by those."""

import json
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from dialogrank.data.ipc import Tables
from dialogrank.salience.calibration import LengthScale
from dialogrank.salience.keys import KeyTable
from dialogrank.salience.sample import part_hashes
from dialogrank.salience.settings import SalienceSettings
from dialogrank.themes.sketches import Sketches
from dialogrank.themes.space import pack_vectors, unpack_vectors

if TYPE_CHECKING:
    from dialogrank.salience.index import Index

WEIGHT = 1.2  # For one-line requests, against 1 for the words. It falls to 0 for whole chats, where it does not help.
LEAST_WEIGHT, LEAST_REFERENCES = 0.2, 100
SKIPPED, NEIGHBOURS = 3, 15  # The very nearest are passed over, so that a few of a kind are still unusual.
_ROWS_AT_ONCE = 2000


@dataclass(frozen=True)
class MeaningNovelty:
    names: np.ndarray  # The hashes of the references,
    references: np.ndarray  # and their vectors.
    scale: LengthScale
    weight: float
    line: tuple[float, float] = (1.0, 0.0)  # Puts the sum on the scale of novelty by words, so its threshold holds.

    @classmethod
    def fit(
        cls, sample: pa.Table, sketches: Sketches, vectors: np.ndarray, index: "Index", settings: SalienceSettings
    ) -> "MeaningNovelty | None":
        weight, names = WEIGHT * (1 - sketches.fullness), part_hashes(sample)
        own = KeyTable(part_hashes(index.sample)).find(names)
        rows = np.flatnonzero(own >= 0)
        if weight < LEAST_WEIGHT or len(rows) < LEAST_REFERENCES:
            return None
        names, references, lengths = names[rows], _whole(vectors[rows]), sketches.lengths[rows]
        distances = _distances(references, references, np.arange(len(rows)))
        scale, by_words = LengthScale.fit(lengths, distances), index.reference_novelty(settings)[own[rows]]
        anchors = [0.5, 1 - np.clip(settings.alert_rate, 0.02, 0.25)]
        ours = np.quantile(by_words + weight * scale.standardize(lengths, distances), anchors)
        theirs = np.quantile(by_words, anchors)
        if min(ours[1] - ours[0], theirs[1] - theirs[0]) < 0.1:  # Copies of a few sentences have no spread to go by.
            return None
        slope, intercept = np.polyfit(ours, theirs, 1).round(6).tolist()
        return cls(names, references, scale, weight, (slope, intercept))

    @classmethod
    def from_tables(cls, tables: Tables) -> "MeaningNovelty":
        about, references = json.loads(tables["novelty"]["json"][0].as_py()), tables["references"]
        vectors = unpack_vectors(references["vector"])
        return cls(
            references["name"].to_numpy(), vectors, LengthScale(**about["scale"]), about["weight"], about["line"]
        )

    def to_tables(self) -> Tables:
        about = json.dumps({"scale": asdict(self.scale), "weight": self.weight, "line": self.line})
        references = pa.table({"name": self.names, "vector": pack_vectors(self.references)})
        return {"novelty": pa.table({"json": [about]}), "references": references}

    def added_to(self, conversations: pa.Table, sketches: Sketches, vectors: np.ndarray) -> np.ndarray:
        """The `novelty` of the conversations, with their distance by meaning."""
        distances = _distances(_whole(vectors), self.references, KeyTable(self.names).find(part_hashes(conversations)))
        added = self.weight * self.scale.standardize(sketches.lengths, distances)
        return np.polyval(self.line, conversations["novelty"].to_numpy() + added)


def _whole(vectors: np.ndarray) -> np.ndarray:
    """Products of small whole numbers are exact, so a distance is the same in a batch of any size."""
    return np.rint(vectors * 1000)


def _distances(vectors: np.ndarray, references: np.ndarray, own: np.ndarray) -> np.ndarray:
    distances = np.empty(len(vectors))
    for first in range(0, len(vectors), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        apart = -vectors[rows] @ references.T
        is_reference = own[rows] >= 0
        apart[is_reference, own[rows][is_reference]] = np.inf
        nearest = np.sort(np.partition(apart, NEIGHBOURS, axis=1)[:, :NEIGHBOURS])[:, SKIPPED:]
        distances[rows] = 1 + nearest.mean(1, dtype=float) / 1000**2
    return distances
