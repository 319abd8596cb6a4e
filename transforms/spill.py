"""Keeps a local job's shuffled data on disk. Beam's local runner would hold all of it in memory."""

import os
import struct
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from dialogrank.data.ipc import Tables, pack, unpack, write_tables

_INLINE, _SHELVED = b"=", b"@"  # Last, so that the tables before it stay aligned.
_TICKET = struct.Struct("<QQ")  # An offset in the file and a size; or an index among those kept in memory, and 0.
_MEMORY_BYTES = 256 << 20


class _Shelf:
    """The first data stays in memory, and the rest goes to a file that has no name, so that no crash leaves it."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self._sink = pa.PythonFile(self.file, "w")
        self._kept: list[bytes] = []  # Emptied where no longer needed.
        self._room = _MEMORY_BYTES
        self._lock = threading.Lock()

    def put(self, tables: Tables) -> bytes:
        tables = {name: table.combine_chunks() for name, table in tables.items()}
        with self._lock:
            if self._room > 0 or not tables:
                self._kept.append(pack(tables))
                self._room -= len(self._kept[-1])
                return _TICKET.pack(len(self._kept) - 1, 0)
            start = self.file.seek(0, os.SEEK_END)
            write_tables(tables, self._sink)
            return _TICKET.pack(start, self.file.tell() - start)

    def get(self, ticket: bytes, is_last_use: bool) -> Tables:
        start, size = _TICKET.unpack(ticket)
        if not size:
            kept = self._kept[start]
            if is_last_use:
                with self._lock:
                    self._kept[start], self._room = b"", self._room + len(kept)
            return unpack(kept)
        with self._lock:
            self.file.seek(start)
            self.file.readinto(memoryview(data := pa.allocate_buffer(size)))
        return unpack(data)


_shelves: list[_Shelf] = []  # One entry for each job under way; they share the first one's shelf.


@contextmanager
def spilling() -> Iterator[None]:
    """For a pipeline whose workers are all threads of this process."""
    _shelves.append(_shelves[0] if _shelves else _Shelf())
    try:
        yield
    finally:
        shelf = _shelves.pop()
        if not _shelves:
            shelf.file.close()


def store(tables: Tables) -> bytes:
    """What to send for `tables`: a short ticket while `spilling`, or else their own bytes."""
    return _shelves[0].put(tables) + _SHELVED if _shelves else pack(tables) + _INLINE


def fetch(sent: bytes, is_last_use: bool = False) -> Tables:
    return unpack(pa.py_buffer(sent)[:-1]) if sent.endswith(_INLINE) else _shelves[0].get(sent[:-1], is_last_use)
