"""The analyses as Beam transforms over whole conversations."""

import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import apache_beam as beam

from dialogrank.analyses.analysis import ACTS, SALIENCE, Analysis
from dialogrank.analyses.branches import Branch
from dialogrank.analyses.registry import chosen_analyses, model_versions
from dialogrank.data.chunk import Chunk
from dialogrank.salience.settings import SalienceSettings
from dialogrank.settings import Settings
from dialogrank.storage.index_store import CURRENT, current_version, read_version
from dialogrank.storage.locations import locate
from dialogrank.transforms.coders import NamedTables
from dialogrank.transforms.counters import count
from dialogrank.transforms.dataclass_transform import DataclassTransform

WORD_COUNTERS = {SALIENCE: "words_ranked", ACTS: "words_tagged"}


@dataclass
class FindSalience(DataclassTransform):
    """Runs the salience branch: every analysis that needs an index.

    Input: `Chunk`. Output: `NamedTables`, such as conversations, utterances, terms, alerts and topics.
    `index` is the folder of an index or of one of its versions, or a collection that holds one version's path.
    """

    index: str | beam.PCollection
    settings: Settings | SalienceSettings | None = None
    skip: Sequence[str] | None = None

    def expand(self, chunks: beam.PCollection) -> beam.PCollection:
        if isinstance(self.index, str):
            folder = locate(self.index)
            version = (current_version(folder) if (folder / CURRENT).exists() else folder).path
        else:
            version = beam.pvalue.AsSingleton(self.index)
        return chunks | beam.Map(_advance, SALIENCE, Settings.of(self.settings, skip=self.skip), version)


@dataclass
class TagActs(DataclassTransform):
    """Runs the acts branch: dialog acts, and every analysis that builds on them.

    Input: `Chunk`. Output: `NamedTables`, such as acts and speakers. `model` is a shipped model's name, or a path.
    """

    model: str | None = None
    settings: Settings | None = None
    skip: Sequence[str] | None = None

    def expand(self, chunks: beam.PCollection) -> beam.PCollection:
        return chunks | beam.Map(_advance, ACTS, Settings.of(self.settings, model=self.model, skip=self.skip))


def _advance(chunk: Chunk, branch: str, settings: Settings, version: str = "") -> NamedTables:
    rows, _ = load_branch(branch, settings, version).advance(chunk, {})
    count(WORD_COUNTERS[branch], len(chunk.words))
    return NamedTables(rows)


_loading = threading.Lock()


def load_branch(branch: str, settings: Settings, version: str = "") -> Branch:
    """Runners unpickle a transform again and again, so what is slow to load is kept by the process."""
    with _loading:  # Or else each thread would load a copy.
        contents = json.dumps(model_versions(settings)), tuple(chosen_analyses(settings))
        return _load_branch(branch, json.dumps(settings.as_json()), version, contents)


@lru_cache(maxsize=6)
def _load_branch(branch: str, settings: str, version: str, _contents: tuple[str, tuple[Analysis, ...]]) -> Branch:
    index = read_version(locate(version)) if version else None
    return Branch(Settings.from_json(json.loads(settings)), index, (branch,))
