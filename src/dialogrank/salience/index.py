"""The index: the corpus's ranked terms, its reference conversations, and the thresholds calibrated on them."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from operator import call
from typing import Any

import numpy as np
import pyarrow as pa

from dialogrank.arrays.hashing import hash_strings
from dialogrank.arrays.threads import map_in_threads
from dialogrank.data.ipc import Tables
from dialogrank.salience.calibration import Calibration, calibrate
from dialogrank.salience.index_files import (
    ABOUT_FILE,
    FORMAT,
    SAMPLE_FILE,
    TERMS_FILE,
    learned_file,
    read_learned,
    read_table,
    reading,
    table_bytes,
)
from dialogrank.salience.novelty import References, take_views
from dialogrank.salience.ranks import Ranking
from dialogrank.salience.sample import SAMPLE, part_hashes, sample_stream
from dialogrank.salience.settings import SalienceSettings
from dialogrank.salience.tally import count_stream
from dialogrank.salience.vocabulary import VOCABULARY, Vocabulary
from dialogrank.settings import restore


@dataclass(frozen=True)
class SalienceModel:
    """What an index measures conversations by, under one set of settings."""

    ranking: Ranking
    references: References
    calibration: Calibration


class Index:
    """Immutable, once `analyses.corpus.learn` has made it."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        sample: pa.Table,
        settings: SalienceSettings,
        calibration: Calibration | None = None,
        version: str | None = None,
        learned: dict[str, Tables] | None = None,
    ) -> None:
        self.vocabulary, self.settings = vocabulary, _calibrated_part(settings)
        self.sample = sample  # The reference conversations, one row each.
        self.learned = learned or {}  # What other analyses learned from the corpus, by their names.
        self._calibration, self._version = calibration, version
        self._models: dict[SalienceSettings, SalienceModel] = {}
        self.loaded: dict[object, Any] = {}  # What other analyses made of `learned`, so that each does so once.

    @property
    def terms(self) -> pa.Table:
        """Every term in rank order, with the columns of `VOCABULARY`."""
        return self.vocabulary.terms

    @property
    def conversation_count(self) -> int:
        return self.vocabulary.conversation_count

    @property
    def word_count(self) -> int:
        return self.vocabulary.word_count

    @cached_property
    def version(self) -> str:
        """A digest of what the index was made from."""
        if self._version:
            return self._version
        about = FORMAT, self.conversation_count, self.word_count, asdict(self.settings)
        digest, stream = hashlib.sha256(json.dumps(about).encode()), sample_stream(self.sample)
        counts = [self.terms[name].to_numpy() for name in ("count", "conversations")]
        spellings = hash_strings(self.terms["term"].combine_chunks())
        for array in (spellings, *counts, part_hashes(self.sample), stream.offsets, stream.keys, stream.clock):
            digest.update(np.ascontiguousarray(array).data)
        for data in self._learned_files.values():
            digest.update(data)
        return digest.hexdigest()[:16]

    @cached_property
    def _learned_files(self) -> dict[str, bytes]:
        return {
            learned_file(analysis, name): table_bytes(table.combine_chunks())
            for analysis, tables in self.learned.items()
            for name, table in tables.items()
        }

    def salience_model(self, settings: SalienceSettings) -> SalienceModel:
        """Under other settings than the index was built with, its thresholds are calibrated afresh."""
        settings = replace(_calibrated_part(settings), aliases=self.settings.aliases)  # The sample is counted already.
        if settings not in self._models:
            ranking, stream = Ranking(self.vocabulary, settings), sample_stream(self.sample)
            tally = count_stream(stream)
            references = References(stream, tally, part_hashes(self.sample), ranking.muted)
            stored = self._calibration if settings == self.settings else None
            calibration = stored or calibrate(stream, tally, references, ranking, settings)
            self._models[settings] = SalienceModel(ranking, references, calibration)
        return self._models[settings]

    def reference_novelty(self, settings: SalienceSettings) -> np.ndarray:
        """The novelty of each conversation of the sample, among the others."""
        model, stream, rows = self.salience_model(settings), sample_stream(self.sample), np.arange(len(self.sample))
        tally = count_stream(stream)
        views = take_views(stream, tally, np.diff(stream.offsets), rows >= 0, checkpoints=False)
        return model.calibration.isolated.standardize(views.lengths, model.references.compare(views, tally, rows)[1])

    def to_files(self) -> dict[str, bytes]:
        repeating = [f"terms.list.element.{name}" for name in ("key", "channel")]
        makers = {
            ABOUT_FILE: lambda: json.dumps(self._about(), indent=2).encode(),
            TERMS_FILE: lambda: table_bytes(self.terms, use_dictionary=False),
            SAMPLE_FILE: lambda: table_bytes(self.sample, use_dictionary=repeating, write_statistics=False),
        }
        return dict(zip(makers, map_in_threads(call, list(makers.values())), strict=True)) | self._learned_files

    def _about(self) -> dict[str, object]:
        return {
            "format": FORMAT,
            "version": self.version,
            "conversations": self.conversation_count,
            "words": self.word_count,
            "settings": asdict(self.settings),
            "calibration": asdict(self.salience_model(self.settings).calibration),
            "learned": {analysis: list(tables) for analysis, tables in self.learned.items()},
        }

    @classmethod
    def from_files(cls, read: Callable[[str], bytes]) -> "Index":
        """The inverse of `to_files`."""
        with reading(read) as about:
            terms = read_table(read(TERMS_FILE)).cast(VOCABULARY)
            sample = read_table(read(SAMPLE_FILE)).cast(SAMPLE)
            learned = {analysis: read_learned(read, analysis) for analysis in about.get("learned", {})}
            return cls(
                Vocabulary(terms, about["conversations"], about["words"]),
                sample,
                restore(SalienceSettings, about["settings"]),
                Calibration.from_json(about["calibration"]),
                about["version"],
                learned,
            )


def _calibrated_part(settings: SalienceSettings) -> SalienceSettings:
    """The settings, less those that no threshold depends on."""
    return replace(settings, hop=settings.window, threshold=None, watch=())
