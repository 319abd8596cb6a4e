"""A file or folder, on this machine or at a URL."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, Self
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from dialogrank.errors import DialogrankError

# A file that `write` had begun when the process died.
is_draft = re.compile(r"(.*/)?\.[0-9a-f]{32}\.tmp").fullmatch

SMALL_BYTES = 1 << 20  # A smaller local file is hashed sooner than it is handed to a thread.


@dataclass(frozen=True)
class Location:
    path: str

    def __str__(self) -> str:
        return self.path

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=f"{self.path.rstrip('/')}/{name}")

    def exists(self) -> bool:
        return os.path.exists(self.path)

    def files(self) -> list[str]:
        """Every file below this folder, by its relative path with forward slashes."""
        return sorted(
            Path(folder, name).relative_to(self.path).as_posix()
            for folder, _, names in os.walk(self.path)
            for name in names
        )

    def entries(self) -> list[str]:
        """The names of the files, and of the folders with files, directly in this folder."""
        return sorted({file.partition("/")[0] for file in self.files()})

    def matches(self) -> list[tuple[str, int, float]]:
        """For a URL, which may be a glob: the path, size and time of change of each file that it names."""
        raise NotImplementedError

    def fingerprint(self, size: int) -> str:
        """A digest of the content. It is empty if the file cannot be opened, which reading it then reports."""
        try:
            with open(self.path, "rb", buffering=0) as opened:
                small = size <= SMALL_BYTES
                return (hashlib.sha256(opened.read()) if small else hashlib.file_digest(opened, "sha256")).hexdigest()
        except OSError:
            return ""

    def begins_with(self, size: int, fingerprint: str) -> bool:
        """Whether the file has only grown since it had this size and fingerprint."""
        digest = hashlib.sha256()
        with suppress(OSError), open(self.path, "rb") as opened:
            for start in range(0, size, SMALL_BYTES):
                digest.update(opened.read(min(SMALL_BYTES, size - start)))
        return digest.hexdigest() == fingerprint

    def open(self) -> BinaryIO:
        return open(self.path, "rb")

    def arrow_source(self) -> str | BinaryIO:
        """What Arrow reads fastest."""
        return os.path.abspath(self.path)

    def write(self, data: bytes | pa.Buffer) -> None:
        """Readers see the old content or the new, never a part, and the new survives a power cut."""
        target = Path(self.path)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid4().hex}.tmp")
        try:
            with open(draft, "wb") as file:
                file.write(data)
                os.fsync(file.fileno())
            draft.replace(target)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise OSError(error.errno, error.strerror, self.path) from error
        _sync_folder(target.parent)

    def move_to(self, target: "Location") -> None:
        Path(target.path).parent.mkdir(parents=True, exist_ok=True)
        os.replace(self.path, target.path)

    def remove(self) -> None:
        """Removes a file or a whole folder, if it is there."""
        if os.path.isdir(self.path):
            shutil.rmtree(self.path)
        else:
            Path(self.path).unlink(missing_ok=True)

    def move_files(self, names: Sequence[str], target: "Location") -> None:
        """From this folder to that one, in no promised order. The moves survive a power cut."""
        for name in names:
            (self / name).move_to(target / name)
        for folder in {Path(target.path, name).parent for name in names}:
            _sync_folder(folder)

    def remove_files(self, names: Sequence[str]) -> None:
        for name in names:
            (self / name).remove()

    def lock(self, purpose: str) -> AbstractContextManager[None]:
        """Keeps other processes out while held. The operating system frees it if this process dies."""
        return _locked(self.path, purpose)

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()

    def read_json(self) -> Any:
        try:
            return json.loads(self.read())
        except ValueError as error:
            raise DialogrankError(f"{self} is damaged: {error}") from error

    def write_json(self, value: Any) -> None:
        self.write(json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n")

    def read_table(self, **options: Any) -> pa.Table:
        with pq.ParquetFile(self.arrow_source()) as file:
            return file.read(**options)


def as_location(where: "str | os.PathLike[str] | Location") -> Location:
    if isinstance(where, Location):
        return where
    if not is_url(path := os.fspath(where)):
        return Location(path)
    # Beam's file systems serve URLs. Nothing else in the core imports Beam, and only a URL pays for it.
    from dialogrank.transforms.remote import RemoteLocation

    return RemoteLocation(path)


def locate(path: str | os.PathLike[str]) -> Location:
    """A location that means the same from any working directory."""
    return as_location(path if is_url(os.fspath(path)) else os.path.abspath(path))


def open_file(path: str) -> BinaryIO:
    return as_location(path).open()


def is_url(path: str) -> bool:
    return bool(re.match(r"[a-zA-Z][-a-zA-Z0-9+.]*://", path))


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _locked(path: str, purpose: str) -> Iterator[None]:
    from fasteners import InterProcessLock

    Path(path).parent.mkdir(parents=True, exist_ok=True)  # If that fails, this names the path more plainly.
    lock = InterProcessLock(path)
    if not lock.acquire(blocking=False):
        raise DialogrankError(f"another dialogrank process is {purpose}")
    try:
        yield
    finally:
        lock.release()
