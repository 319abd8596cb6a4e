"""A watched folder. JSON Lines files are followed as they grow; other files are read once they are finished."""

import heapq
import logging
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import pyarrow as pa

from dialogrank.data.records import NO_RECORDS, join_readings
from dialogrank.errors import DialogrankError
from dialogrank.formats.options import ReadOptions
from dialogrank.pipelines.sources.files import FileProgress, backlog_start, read_news, typical_time
from dialogrank.pipelines.sources.positions import FilePositions, stamp
from dialogrank.pipelines.sources.source import POLL_BYTES, Polled, Positions
from dialogrank.storage.inputs import InputFile, find_files

_UNFINISHED = (".tmp", ".part", ".partial", ".crdownload")
_POLL_SECONDS = 0.5
_SCAN_SHARE = 0.05  # Of the time, the most that listing a large folder may take.
_SLOW_SCAN_SECONDS = 0.5

_Turn = tuple[float, int, str, Iterator[FileProgress]]  # The time reached, the rank by age, the file and its reader.


class FolderSource:
    ordered = False

    def __init__(
        self, folder: str, options: ReadOptions, leave_out: Sequence[str], rename: Callable[[str], str] = str
    ) -> None:
        """`rename` gives the name under which a file's position is stored."""
        if not os.path.isdir(folder):
            raise DialogrankError(f"{folder} is not a folder; for a single file, use `analyze` or standard input")
        self._folder, self._options, self._leave_out = os.path.abspath(folder), options, leave_out
        self._rename = lru_cache(1 << 17)(rename)
        self._files: dict[str, InputFile] = {}
        self._reading: list[_Turn] = []  # A heap.
        self._next_scan, self._has_warned, self._is_resuming = 0.0, False, True

    def seek(self, positions: Positions) -> None:
        self._positions = FilePositions(positions)
        self._stored_names = set(positions)

    def poll(self, final: bool) -> Polled:
        changing = not self._reading and (final or time.monotonic() >= self._next_scan) and self._scan(final)
        steps: list[FileProgress] = []
        size, deadline = 0, time.monotonic() + _POLL_SECONDS
        while self._reading and size < POLL_BYTES and time.monotonic() < deadline:
            _, age, key, progress = self._reading[0]
            if not (step := next(progress, None)):
                heapq.heappop(self._reading)
                continue
            steps.append(step)
            size += step.reading.records.nbytes
            self._positions.move(key, step.position)
            if step.is_midway and (reached := typical_time(step.reading)):
                heapq.heapreplace(self._reading, (reached, age, key, progress))
        return Polled(
            join_readings([step.reading for step in steps]),
            self._positions.take_moved(),
            closes=pa.concat_tables([NO_RECORDS, *(step.closes for step in steps)]),
            backlog=bool(self._reading),
            changing=changing,
            counts={"copied_files": sum(step.is_copy for step in steps)},
        )

    def _scan(self, final: bool) -> bool:
        """Queues the files that have news, and says whether any changed since the last scan."""
        if not os.path.isdir(self._folder):
            raise DialogrankError(f"the watched folder {self._folder} is gone")
        started, prefix = time.monotonic(), os.path.join(self._folder, "")
        try:
            found = find_files(self._folder, self._leave_out)
        except FileNotFoundError:  # A folder within was removed while it was being listed.
            return True
        files = dict(
            self._named(file.path.removeprefix(prefix), file)
            for file in sorted(found, key=lambda file: file.modified)
            if not file.path.endswith(_UNFINISHED)
        )
        self._positions.follow_renames(files)
        unread = [key for key, file in files.items() if self._positions.of(key).get("read") != stamp(file)]
        changing, self._files = any(self._files.get(key) != files[key] for key in unread), files
        took = time.monotonic() - started
        self._next_scan = started + took / _SCAN_SHARE
        if took > _SLOW_SCAN_SECONDS and not self._has_warned and len(files) - len(unread) > 10_000:
            self._has_warned = True
            message = "%s holds %d files, so it is listed only every %.0f s: move away those that have been read"
            logging.getLogger(__name__).warning(message, self._folder, len(files), took / _SCAN_SHARE)
        self._queue(unread, final)
        self._is_resuming = False
        return changing

    def _named(self, key: str, file: InputFile) -> tuple[str, InputFile]:
        """A file that an earlier release began to read keeps the name that it has there."""
        if key in self._stored_names or (name := self._rename(file.name)) == file.name:
            return key, file
        return self._rename(key), replace(file, name=name)

    def _queue(self, keys: list[str], final: bool) -> None:
        """Oldest first. Long logs then take turns by time of sending, as a call's channels may be in several."""
        start = math.inf
        for age, (key, relatives) in reversed(list(enumerate(self._positions.relatives(keys).items()))):
            file = self._files[key]
            start = backlog_start(file, relatives[0], self._options) or min(start, file.modified)
            reader = read_news(
                file, key, relatives, self._options, final, self._is_resuming, self._positions.of_size(file.size)
            )
            heapq.heappush(self._reading, (start, age, key, reader))

    def stop(self) -> None:
        pass

    def acknowledge(self) -> None:
        pass

    def close(self) -> None:
        pass
