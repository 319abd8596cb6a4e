"""Keeps a local job's shuffled data on disk. Beam's local runner would hold all of it in memory."""

import struct
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_INLINE, _SHELVED = b"=", b"@"
_PLACE = struct.Struct("<QQ")
_MEMORY_BYTES = 256 << 20


class _Shelf:
    """The first data stays in memory, and the rest goes to a file that has no name, so that no crash leaves it."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self._kept: dict[int, bytes] = {}
        self._size = 0
        self._lock = threading.Lock()

    def put(self, data: bytes) -> bytes:
        with self._lock:
            offset, self._size = self._size, self._size + len(data)
            if self._size <= _MEMORY_BYTES:
                self._kept[offset] = data
            else:
                self.file.seek(offset)
                self.file.write(data)
        return _PLACE.pack(offset, len(data))

    def get(self, place: bytes) -> bytes:
        offset, size = _PLACE.unpack(place)
        if offset in self._kept:
            return self._kept[offset]
        with self._lock:
            self.file.seek(offset)
            return self.file.read(size)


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


def store(data: bytes) -> bytes:
    """What to send in place of `data`: a short ticket while `spilling`, or else the data itself."""
    return _SHELVED + _shelves[0].put(data) if _shelves and data else _INLINE + data


def fetch(ticket: bytes) -> bytes:
    return ticket[1:] if ticket.startswith(_INLINE) else _shelves[0].get(ticket[1:])
