"""Decides, before a job starts, which of the listed files it has to read."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from dialogrank.formats.detect import check_name
from dialogrank.formats.rejects import NotATranscript, Unreadable
from dialogrank.storage.input_manifest import InputManifest
from dialogrank.storage.inputs import InputFile
from dialogrank.storage.locations import SMALL_BYTES, Location, as_location, is_url
from dialogrank.transforms.updates import Outdated

_THREADS = 16


@dataclass(frozen=True)
class ReadPlan:
    """What a job reads, and what it knows of earlier jobs' input."""

    earlier: InputManifest
    input_manifest: InputManifest  # With this job's files, whose conversations are not known yet.
    files: list[InputFile]
    skipped: int  # By their names alone, such as audio.
    passed_over: int  # Because they are known.
    forgotten: np.ndarray
    adds: bool = False  # To what is stored, as opposed to replacing it.
    since: float | None = None  # Conversations that started earlier are left out.
    aged: list[str] = field(default_factory=list)  # The stored conversations that did.
    recalled: list[str] = field(default_factory=list)  # Conversations to read again, though they have not changed.

    @classmethod
    def of(
        cls, listed: Sequence[InputFile], stored: InputManifest, forgotten: np.ndarray, adds: bool, again: bool = False
    ) -> "ReadPlan":
        earlier = stored if adds else stored.cleared()
        readable = [file for file in listed if _may_be_transcript(file)]
        input_manifest, files = earlier.take_in(readable, _digests, again)
        return cls(
            earlier, input_manifest, files, len(listed) - len(readable), len(readable) - len(files), forgotten, adds
        )

    @property
    def is_partial(self) -> bool:
        """The job is not simply one pass over its files."""
        return self.adds or self.since is not None

    @property
    def has_news(self) -> bool:
        return bool(self.outdated().files or self.aged)

    def follow_moves(self, folder: Location) -> None:
        """With no news there is nothing to publish, but a later job may have to find a moved file again."""
        if any(source.path != self.earlier.sources[name].path for name, source in self.input_manifest.sources.items()):
            self.input_manifest.write(folder)

    def outdated(self) -> Outdated:
        names = sorted(
            {file.name for file in self.files} | (self.earlier.sources.keys() - self.input_manifest.sources.keys())
        )
        return Outdated(names, sorted(self.earlier.conversations(names).union(self.recalled)), self.aged)


def _may_be_transcript(file: InputFile) -> bool:
    try:
        check_name(file.path)
    except (NotATranscript, Unreadable) as error:
        return not isinstance(error, NotATranscript)
    return True


def _digests(files: Sequence[InputFile]) -> list[str]:
    def digest(file: InputFile) -> str:
        return as_location(file.path).fingerprint(file.size)

    with ThreadPoolExecutor(_THREADS) as pool:
        slow = {file.path: pool.submit(digest, file) for file in files if file.size > SMALL_BYTES or is_url(file.path)}
        return [slow[file.path].result() if file.path in slow else digest(file) for file in files]
