"""Files and folders at any URL that Beam's file systems open."""

import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import BinaryIO
from uuid import uuid4

import pyarrow as pa
from apache_beam.io.filesystem import CompressionTypes, FileMetadata
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions

from dialogrank.errors import DialogrankError
from dialogrank.storage.locations import Location
from dialogrank.storage.publishing import MARK

LEASE_SECONDS = 120
_RENEWALS_A_LEASE = 6
_BATCH, _THREADS = 100, 16


class RemoteLocation(Location):
    """In an object store a file appears whole or not at all, but a move is a copy and a delete, and nothing locks."""

    def exists(self) -> bool:
        with _reaching(self.path):
            return FileSystems.exists(self.path)

    def files(self) -> list[str]:
        prefix = (self / "").path
        return sorted(file.path.removeprefix(prefix) for file in match(f"{prefix}**"))

    def open(self) -> BinaryIO:
        with _reaching(self.path):
            return FileSystems.open(self.path, compression_type=CompressionTypes.UNCOMPRESSED)

    def arrow_source(self) -> BinaryIO:
        return self.open()

    def write(self, data: bytes | pa.Buffer) -> None:
        with (
            _reaching(self.path),
            FileSystems.create(self.path, compression_type=CompressionTypes.UNCOMPRESSED) as file,
        ):
            file.write(bytes(data))

    def move_to(self, target: Location) -> None:
        with _reaching(self.path):
            FileSystems.rename([self.path], [target.path])

    def remove(self) -> None:
        paths = [self.path] if self.exists() else _paths(self, self.files())
        if paths:
            with _reaching(self.path):
                FileSystems.delete(paths)

    def move_files(self, names: Sequence[str], target: Location) -> None:
        self._in_batches(names, lambda some: FileSystems.rename(_paths(self, some), _paths(target, some)))

    def remove_files(self, names: Sequence[str]) -> None:
        if len(names) == 1:  # Which may be a folder.
            (self / names[0]).remove()
        else:
            self._in_batches(names, lambda some: FileSystems.delete(_paths(self, some)))

    def _in_batches(self, names: Sequence[str], act: Callable[[Sequence[str]], None]) -> None:
        """Beam makes a new client for each call, and waits for each file of a call in turn."""
        with _reaching(self.path), ThreadPoolExecutor(_THREADS) as threads:
            list(threads.map(act, (names[start : start + _BATCH] for start in range(0, len(names), _BATCH))))

    def lock(self, purpose: str) -> AbstractContextManager[None]:
        """A lease, renewed while held. That of a process that died runs out after `LEASE_SECONDS`."""
        return _leased(self, purpose)


def _paths(folder: Location, names: Sequence[str]) -> list[str]:
    return [(folder / name).path for name in names]


@contextmanager
def _leased(folder: Location, purpose: str) -> Iterator[None]:
    """Everyone writes a file of their own and then lists the folder, so of two rivals at least one sees the other."""
    lease, released = folder / uuid4().hex, threading.Event()

    def renew() -> None:
        while not released.wait(LEASE_SECONDS / _RENEWALS_A_LEASE):
            try:
                lease.write(MARK)
            except OSError as error:
                logging.getLogger(__name__).warning("could not renew the lock: %s", error)

    lease.write(MARK)
    renewal = threading.Thread(target=renew, daemon=True)
    renewal.start()
    try:
        renewed = {file.path: file.last_updated_in_seconds for file in match((folder / "*").path)}
        now = renewed.pop(lease.path)  # By the store's own clock.
        if any(now - time < LEASE_SECONDS for time in renewed.values()):
            raise DialogrankError(f"another dialogrank process is {purpose}, or was less than {LEASE_SECONDS} s ago")
        for expired in renewed:
            RemoteLocation(expired).remove()
        yield
    finally:
        released.set()
        renewal.join()
        lease.remove()


@contextmanager
def _reaching(url: str) -> Iterator[None]:
    """Each store's client has errors of its own. Callers get what a local file would raise."""
    if FileSystems._pipeline_options is None:  # Outside a pipeline, where S3's file system would refuse to start.
        FileSystems.set_options(PipelineOptions([]))
    try:
        yield
    except Exception as error:
        kind = FileNotFoundError if getattr(error, "code", None) == 404 else OSError
        raise kind(f"{url}: {error}") from error


def match(pattern: str) -> list[FileMetadata]:
    with _reaching(pattern):
        return [file for file in FileSystems.match([pattern])[0].metadata_list if not file.path.endswith("/")]


def is_url(path: str) -> bool:
    return FileSystems.get_scheme(path) is not None


def locate(path: str | os.PathLike[str]) -> Location:
    path = os.fspath(path)
    return RemoteLocation(path) if is_url(path) else Location(os.path.abspath(path))


def open_file(path: str) -> BinaryIO:
    return locate(path).open()
