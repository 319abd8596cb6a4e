"""Files and folders at any URL that Beam's file systems open."""

import hashlib
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import BinaryIO
from uuid import uuid4

import pyarrow as pa
from apache_beam.io.filesystem import CompressionTypes, FileSystem

from dialogrank.errors import DialogrankError
from dialogrank.storage.locations import Location
from dialogrank.storage.publishing import MARK
from dialogrank.transforms.beam_internals import file_system

LEASE_SECONDS = 120
_RENEWALS_A_LEASE = 6
_BATCH, _THREADS = 100, 16


class RemoteLocation(Location):
    """In an object store a file appears whole or not at all, but a move is a copy and a delete, and nothing locks."""

    def exists(self) -> bool:
        with _reaching(self.path) as store:
            return store.exists(self.path)

    def files(self) -> list[str]:
        prefix = (self / "").path
        return sorted(path.removeprefix(prefix) for path, _, _ in (self / "**").matches())

    def matches(self) -> list[tuple[str, int, float]]:
        with _reaching(self.path) as store:
            found = store.match([self.path])[0].metadata_list
        return [(each.path, each.size_in_bytes, each.last_updated_in_seconds) for each in found if each.path[-1] != "/"]

    def fingerprint(self, size: int) -> str:
        """The store's own checksum saves a download. It can be as short as 32 bits, so the name must match too."""
        with _reaching(self.path) as store:
            facts = self.path.rpartition("/")[2], size, store.checksum(self.path)
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def open(self) -> BinaryIO:
        with _reaching(self.path) as store:
            return store.open(self.path, compression_type=CompressionTypes.UNCOMPRESSED)

    def arrow_source(self) -> BinaryIO:
        return self.open()

    def write(self, data: bytes | pa.Buffer) -> None:
        with (
            _reaching(self.path) as store,
            store.create(self.path, compression_type=CompressionTypes.UNCOMPRESSED) as file,
        ):
            file.write(bytes(data))

    def move_to(self, target: Location) -> None:
        with _reaching(self.path) as store:
            store.rename([self.path], [target.path])

    def remove(self) -> None:
        if paths := [self.path] if self.exists() else _paths(self, self.files()):
            with _reaching(self.path) as store:
                store.delete(paths)

    def move_files(self, names: Sequence[str], target: Location) -> None:
        self._in_batches(names, lambda store, some: store.rename(_paths(self, some), _paths(target, some)))

    def remove_files(self, names: Sequence[str]) -> None:
        if len(names) == 1:  # Which may be a folder.
            (self / names[0]).remove()
        else:
            self._in_batches(names, lambda store, some: store.delete(_paths(self, some)))

    def _in_batches(self, names: Sequence[str], act: Callable[[FileSystem, Sequence[str]], None]) -> None:
        """Beam makes a new client for each call, and waits for each file of a call in turn."""
        batches = (names[start : start + _BATCH] for start in range(0, len(names), _BATCH))
        with _reaching(self.path) as store, ThreadPoolExecutor(_THREADS) as threads:
            list(threads.map(partial(act, store), batches))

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
        renewed = {path: changed for path, _, changed in (folder / "*").matches()}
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
def _reaching(url: str) -> Iterator[FileSystem]:
    """Each store's client has errors of its own. Callers get what a local file would raise."""
    try:
        yield file_system(url)
    except Exception as error:
        kind = FileNotFoundError if getattr(error, "code", None) == 404 else OSError
        raise kind(f"{url}: {error}") from error
