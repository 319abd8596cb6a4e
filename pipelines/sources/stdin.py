"""JSON Lines on standard input."""

import math
import os
import select
import stat
import sys
import threading
import time

from dialogrank.errors import DialogrankError
from dialogrank.formats.options import ReadOptions
from dialogrank.pipelines.sources.lines import LineCursor
from dialogrank.pipelines.sources.source import POLL_BYTES, Polled, Positions

_NAME = "stdin"
_FILE = "stdin file"
_BLOCK_BYTES = 1 << 20  # The most that Linux lets a pipe hold.
_QUIET_SECONDS = 0.25
_DRAIN_SECONDS = 5.0  # Well within the time that a supervisor gives a process to stop.


class StdinSource:
    ordered = True

    def __init__(self, options: ReadOptions) -> None:
        if sys.stdin is None:
            raise DialogrankError("cannot read standard input: it is closed")
        self._options = options
        self._data, self._ended = bytearray(), False
        self._failure: Exception | None = None
        self._deadline = math.inf
        self._has_room = threading.Condition()

    def seek(self, positions: Positions) -> None:
        """Line numbers go on from the last run's, since a record's position is its identity."""
        self._cursor = LineCursor(line=positions.get(_NAME, 0))
        self._file = _redirected_file()
        if self._file:  # Unlike a pipe, it would begin again at its first line.
            *file, offset = positions.get(_FILE, [0])
            if file == self._file:
                os.lseek(sys.stdin.fileno(), offset, os.SEEK_SET)
            self._cursor.offset = os.lseek(sys.stdin.fileno(), 0, os.SEEK_CUR)
        threading.Thread(target=self._pump, daemon=True).start()

    def stop(self) -> None:
        """A pipe cannot be rewound, so what its writer has handed over is read first. A file keeps its place."""
        self._deadline = -math.inf if self._file else time.monotonic() + _DRAIN_SECONDS

    def _pump(self) -> None:
        descriptor, nowhere = sys.stdin.fileno(), os.open(os.devnull, os.O_RDONLY)
        try:
            while time.monotonic() < self._deadline or not self._file:
                is_stopping = self._deadline < math.inf
                if not select.select([descriptor], [], [], _QUIET_SECONDS)[0]:
                    if is_stopping:
                        break
                    continue
                is_last = time.monotonic() >= self._deadline
                block = os.read(descriptor, _BLOCK_BYTES)
                if is_last:  # At once, so that a writer who never pauses learns that nothing more is taken.
                    os.dup2(nowhere, descriptor)
                with self._has_room:
                    self._data += block
                    self._has_room.wait_for(lambda: len(self._data) < POLL_BYTES)
                if is_last or not block:
                    break
            self._ended = True
        except Exception as error:
            self._failure = error
        finally:
            os.close(nowhere)

    def poll(self, final: bool) -> Polled:
        if self._failure and b"\n" not in self._data:
            raise DialogrankError(f"cannot read standard input: {self._failure}")
        # Before the data, so that none can come after it. A file that was stopped in mid-line has not ended there.
        ended = self._ended and self._deadline > -math.inf
        data, before = bytes(self._data), self._cursor.offset
        backlog = len(data) >= POLL_BYTES
        reading = self._cursor.read(data, _NAME, self._options, ended or (final and not backlog))
        with self._has_room:
            del self._data[: self._cursor.offset - before]
            self._has_room.notify()
        moved: Positions = {}
        if self._cursor.offset > before:
            moved = {_NAME: self._cursor.line, _FILE: [*self._file, self._cursor.offset]}
        return Polled(reading, moved, backlog=backlog, ended=ended, would_be_lost=not (self._file or ended))

    def acknowledge(self) -> None:
        pass

    def close(self) -> None:
        pass


def _redirected_file() -> list[int]:
    """What tells the file on standard input from any other, or from itself once changed. Empty if there is none."""
    status = os.fstat(sys.stdin.fileno())
    return [status.st_ino, status.st_size, status.st_mtime_ns] if stat.S_ISREG(status.st_mode) else []
