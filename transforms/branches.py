"""The two branches of the analysis as Beam transforms over whole conversations."""

import threading
from dataclasses import dataclass, field
from functools import lru_cache

import apache_beam as beam

from dialogrank.acts import DEFAULT_MODEL
from dialogrank.acts.models import ActModel, load_model, model_from_bytes
from dialogrank.analyses.branches import Branch, acts_branch, advance_branch, salience_branch
from dialogrank.data.chunk import Chunk
from dialogrank.salience.settings import SalienceSettings
from dialogrank.storage.index_store import CURRENT, current_version, read_version
from dialogrank.transforms.coders import NamedTables
from dialogrank.transforms.counters import count
from dialogrank.transforms.dataclass_transform import DataclassTransform
from dialogrank.transforms.locations import is_url, locate


@dataclass
class FindSalience(DataclassTransform):
    """Ranks each conversation's terms against an index.

    Input: `Chunk`. Output: `NamedTables`, with conversations, utterances, counts, terms, windows, alerts and topics.
    `index` is the folder of an index or of one of its versions, or a collection that holds one version's path.
    """

    index: str | beam.PCollection
    settings: SalienceSettings = field(default_factory=SalienceSettings)

    def expand(self, chunks: beam.PCollection) -> beam.PCollection:
        if isinstance(self.index, str):
            folder = locate(self.index)
            version = (current_version(folder) if (folder / CURRENT).exists() else folder).path
        else:
            version = beam.pvalue.AsSingleton(self.index)
        return chunks | beam.Map(_find_salience, version, self.settings)


@dataclass
class TagActs(DataclassTransform):
    """Segments and labels dialog acts, and measures the speakers.

    Input: `Chunk`. Output: `NamedTables`, with acts and speakers. `model` is a shipped model's name, or a path.
    """

    model: str = DEFAULT_MODEL

    def expand(self, chunks: beam.PCollection) -> beam.PCollection:
        return chunks | beam.Map(_tag_acts, self.model)


_loading = threading.Lock()


def load_salience(version: str, settings: SalienceSettings) -> Branch:
    with _loading:  # Or else each thread would load a copy.
        return _load_salience(version, settings)


# Runners unpickle a transform again and again, so what is slow to load is kept by the process.
@lru_cache(maxsize=4)
def _load_salience(version: str, settings: SalienceSettings) -> Branch:
    return salience_branch(read_version(locate(version)), settings)


@lru_cache(maxsize=4)
def _load_remote_model(url: str) -> ActModel:
    return model_from_bytes(locate(url).read())


def load_act_model(model: str) -> ActModel:
    return _load_remote_model(model) if is_url(model) else load_model(model)


def _find_salience(chunk: Chunk, version: str, settings: SalienceSettings) -> NamedTables:
    rows, _ = advance_branch(load_salience(version, settings), chunk, {})
    count("words_ranked", len(chunk.words))
    return NamedTables(rows)


def _tag_acts(chunk: Chunk, model: str) -> NamedTables:
    rows, _ = advance_branch(acts_branch(load_act_model(model)), chunk, {})
    count("words_tagged", len(chunk.words))
    return NamedTables(rows)
