"""Decides, before a job starts, which of the listed files it has to read."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from apache_beam.io.filesystems import FileSystems

from dialogrank.errors import DialogrankError
from dialogrank.formats.detect import check_name
from dialogrank.formats.rejects import NotATranscript, Unreadable
from dialogrank.storage.input_manifest import InputManifest
from dialogrank.storage.inputs import InputFile
from dialogrank.storage.locations import Location
from dialogrank.transforms.locations import is_url
from dialogrank.transforms.updates import Outdated

_THREADS = 16
_SMALL_BYTES = 1 << 20  # A smaller local file is hashed sooner than it is handed to a thread.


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


def refuse_changed_settings(earlier: dict[str, Any], now: dict[str, Any], what: str, remedy: str) -> None:
    """Rows made under different settings must not stand side by side."""
    for name, value in now.items():
        if isinstance(value, dict) and name != "columns":
            refuse_changed_settings(earlier[name], value, what, remedy)
        elif earlier.get(name) != (list(value) if isinstance(value, tuple) else value):
            old, new = ("unset" if each in (None, {}, [], ()) else each for each in (earlier.get(name), value))
            raise DialogrankError(
                f"{what} was made with {name.replace('_', ' ')} {old}, not {new}: give the same options, or {remedy}"
            )


def _may_be_transcript(file: InputFile) -> bool:
    try:
        check_name(file.path)
    except (NotATranscript, Unreadable) as error:
        return not isinstance(error, NotATranscript)
    return True


def _digests(files: Sequence[InputFile]) -> list[str]:
    with ThreadPoolExecutor(_THREADS) as pool:
        slow = {
            file.path: pool.submit(_digest, file) for file in files if file.size > _SMALL_BYTES or is_url(file.path)
        }
        return [slow[file.path].result() if file.path in slow else _digest(file) for file in files]


def _digest(file: InputFile) -> str:
    if is_url(file.path):
        # The store's own checksum saves a download. It can be as short as 32 bits, so the file's name must match too.
        facts = file.path.rpartition("/")[2], file.size, FileSystems.checksum(file.path)
        return hashlib.sha256(repr(facts).encode()).hexdigest()
    try:
        with open(file.path, "rb", buffering=0) as opened:
            small = file.size <= _SMALL_BYTES
            return (hashlib.sha256(opened.read()) if small else hashlib.file_digest(opened, "sha256")).hexdigest()
    except OSError:
        return ""  # Reading it meets the same fault, and reports it.
