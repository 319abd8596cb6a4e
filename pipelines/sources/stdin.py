"""JSON Lines on standard input."""

import os
import queue
import sys
import threading

from dialogrank.formats.options import ReadOptions
from dialogrank.pipelines.sources.lines import LineCursor
from dialogrank.pipelines.sources.source import POLL_BYTES, Polled, Positions

_NAME = "stdin"
_BLOCK_BYTES = 1 << 16


class StdinSource:
    ordered = True

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._blocks: queue.Queue[bytes] = queue.Queue(POLL_BYTES // _BLOCK_BYTES)
        self._data, self._ended = bytearray(), False

    def seek(self, positions: Positions) -> None:
        """Line numbers go on from the last run's, since a record's place is its identity."""
        self._cursor = LineCursor(line=positions.get(_NAME, 0))
        threading.Thread(target=self._pump, daemon=True).start()

    def _pump(self) -> None:
        try:
            while block := os.read(sys.stdin.fileno(), _BLOCK_BYTES):
                self._blocks.put(block)
        finally:
            self._blocks.put(b"")

    def poll(self, final: bool) -> Polled:
        while not self._blocks.empty() and len(self._data) < POLL_BYTES:
            block = self._blocks.get()
            self._data += block
            self._ended = not block
        backlog, before = len(self._data) >= POLL_BYTES, self._cursor.offset
        reading = self._cursor.read(bytes(self._data), _NAME, self._options, self._ended or (final and not backlog))
        del self._data[: self._cursor.offset - before]
        moved = {_NAME: self._cursor.line} if self._cursor.offset > before else {}
        return Polled(reading, moved, backlog=backlog, ended=self._ended)

    def acknowledge(self) -> None:
        pass

    def close(self) -> None:
        pass
