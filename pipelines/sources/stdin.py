"""JSON Lines on standard input."""

import os
import stat
import sys
import threading

from dialogrank.errors import DialogrankError
from dialogrank.formats.options import ReadOptions
from dialogrank.pipelines.sources.lines import LineCursor
from dialogrank.pipelines.sources.source import POLL_BYTES, Polled, Positions

_NAME = "stdin"
_FILE = "stdin file"
_BLOCK_BYTES = 1 << 16


class StdinSource:
    ordered = True

    def __init__(self, options: ReadOptions) -> None:
        if sys.stdin is None:
            raise DialogrankError("cannot read standard input: it is closed")
        self._options = options
        self._data, self._ended = bytearray(), False
        self._failure: Exception | None = None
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

    def _pump(self) -> None:
        try:
            while block := os.read(sys.stdin.fileno(), _BLOCK_BYTES):
                with self._has_room:
                    self._data += block
                    self._has_room.wait_for(lambda: len(self._data) < POLL_BYTES)
            self._ended = True
        except Exception as error:
            self._failure = error

    def poll(self, final: bool) -> Polled:
        if self._failure and b"\n" not in self._data:
            raise DialogrankError(f"cannot read standard input: {self._failure}")
        ended = self._ended  # Before the data, so that none can come after it.
        data, before = bytes(self._data), self._cursor.offset
        backlog = len(data) >= POLL_BYTES
        reading = self._cursor.read(data, _NAME, self._options, ended or (final and not backlog))
        with self._has_room:
            del self._data[: self._cursor.offset - before]
            self._has_room.notify()
        moved: Positions = {}
        if self._cursor.offset > before:
            moved = {_NAME: self._cursor.line, _FILE: [*self._file, self._cursor.offset]}
        return Polled(reading, moved, backlog=backlog, ended=ended)

    def acknowledge(self) -> None:
        pass

    def close(self) -> None:
        pass


def _redirected_file() -> list[int]:
    """What tells the file on standard input from any other, or from itself once changed. Empty if there is none."""
    status = os.fstat(sys.stdin.fileno())
    return [status.st_ino, status.st_size, status.st_mtime_ns] if stat.S_ISREG(status.st_mode) else []
