"""The index: the corpus's ranked terms, its reference conversations, and the thresholds calibrated on them."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dialogrank.errors import DialogrankError
from dialogrank.hashing import hash_strings
from dialogrank.salience.calibration import Calibration, calibrate
from dialogrank.salience.novelty import References
from dialogrank.salience.ranks import Ranking
from dialogrank.salience.sample import SAMPLE, part_hashes, sample_stream
from dialogrank.salience.settings import SalienceSettings
from dialogrank.salience.tally import count_stream
from dialogrank.salience.vocabulary import VOCABULARY, Vocabulary
from dialogrank.versions import check_format

FORMAT = 1  # Covers the files, and the way that terms become keys.
ABOUT_FILE, TERMS_FILE, SAMPLE_FILE = "salience.json", "terms.parquet", "sample.parquet"


@dataclass(frozen=True)
class Yardstick:
    """What an index measures conversations by, under one set of settings."""

    ranking: Ranking
    references: References
    calibration: Calibration


class Index:
    """Immutable. `indexing.build_index` makes one."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        sample: Callable[[], pa.Table],
        settings: SalienceSettings,
        calibration: Calibration | None = None,
        version: str | None = None,
    ) -> None:
        self.vocabulary, self.settings = vocabulary, _calibrated_part(settings)
        self._read_sample, self._calibration, self._version = sample, calibration, version
        self._yardsticks: dict[SalienceSettings, Yardstick] = {}

    @classmethod
    def calibrated(cls, vocabulary: Vocabulary, sample: pa.Table, settings: SalienceSettings) -> "Index":
        index = cls(vocabulary, lambda: sample, settings)
        index.yardstick(settings)
        return index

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
    def sample(self) -> pa.Table:
        """The reference conversations, one row each."""
        return self._read_sample()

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
        return digest.hexdigest()[:16]

    def yardstick(self, settings: SalienceSettings) -> Yardstick:
        """Under other settings than the index was built with, its thresholds are calibrated afresh."""
        settings = _calibrated_part(settings)
        if settings not in self._yardsticks:
            ranking, stream = Ranking(self.vocabulary, settings), sample_stream(self.sample)
            tally = count_stream(stream)
            references = References(stream, tally, part_hashes(self.sample), ranking.muted)
            stored = self._calibration if settings == self.settings else None
            calibration = stored or calibrate(stream, tally, references, ranking, settings)
            self._yardsticks[settings] = Yardstick(ranking, references, calibration)
        return self._yardsticks[settings]

    def to_files(self) -> dict[str, bytes]:
        about = {
            "format": FORMAT,
            "version": self.version,
            "conversations": self.conversation_count,
            "words": self.word_count,
            "settings": asdict(self.settings),
            "calibration": asdict(self.yardstick(self.settings).calibration),
        }
        repeating = [f"terms.list.element.{name}" for name in ("key", "channel")]
        return {
            ABOUT_FILE: json.dumps(about, indent=2).encode(),
            TERMS_FILE: _parquet(self.terms, use_dictionary=False),
            SAMPLE_FILE: _parquet(self.sample, use_dictionary=repeating, write_statistics=False),
        }

    @classmethod
    def from_files(cls, read: Callable[[str], bytes]) -> "Index":
        """The inverse of `to_files`. Every file is read at once, so the folder may go away afterwards."""
        try:
            about = json.loads(read(ABOUT_FILE))
            check_format(about["format"], FORMAT, "the index")
            terms = pq.ParquetFile(pa.BufferReader(read(TERMS_FILE))).read().cast(VOCABULARY)
            sample = pq.ParquetFile(pa.BufferReader(read(SAMPLE_FILE)))
            return cls(
                Vocabulary(terms, about["conversations"], about["words"]),
                lambda: sample.read().cast(SAMPLE),
                SalienceSettings(**about["settings"]),
                Calibration.from_json(about["calibration"]),
                about["version"],
            )
        except (ValueError, KeyError, TypeError) as error:
            raise DialogrankError(f"the index is damaged ({error}); build it again") from error


def _calibrated_part(settings: SalienceSettings) -> SalienceSettings:
    """The settings, less those that no threshold depends on."""
    return replace(settings, hop=settings.window, threshold=None, watch=())


def _parquet(table: pa.Table, **options: object) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **options)
    return sink.getvalue().to_pybytes()
