"""Keeps a local job's shuffled data on disk. Beam's local runner would hold all of it in memory."""

import struct
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

_INLINE, _SPILLED = b"=", b"@"
_PLACE = struct.Struct("<QQ")
_MEMORY_BYTES = 128 << 20

_lock = threading.Lock()
_file: IO[bytes] | None = None
_jobs = 0


@contextmanager
def spilling() -> Iterator[None]:
    """For a pipeline whose workers are all threads of this process. The file has no name, so no crash leaves it."""
    global _file, _jobs
    with _lock:
        _jobs += 1
        _file = file = _file or tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
    try:
        yield
    finally:
        with _lock:
            _jobs -= 1
            if not _jobs:
                file.close()
                _file = None


def store(data: bytes) -> bytes:
    """What to send in place of `data`: a short ticket while `spilling`, or else the data itself."""
    with _lock:
        if _file is None:
            return _INLINE + data
        offset = _file.seek(0, 2)
        _file.write(data)
    return _SPILLED + _PLACE.pack(offset, len(data))


def fetch(ticket: bytes) -> bytes:
    if ticket.startswith(_INLINE):
        return ticket[1:]
    offset, size = _PLACE.unpack(ticket[1:])
    with _lock:
        if _file is None:
            raise RuntimeError("spilled data was asked for outside the process or the job that wrote it")
        _file.seek(offset)
        return _file.read(size)
