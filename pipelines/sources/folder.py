"""A watched folder. JSON Lines files are followed as they grow; other files are read once they are finished."""

import os
import time
from collections import deque
from collections.abc import Iterator, Sequence

import pyarrow as pa

from dialogrank.errors import DialogrankError
from dialogrank.formats.options import ReadOptions
from dialogrank.inputs import InputFile, find_files
from dialogrank.pipelines.sources.files import Progress, read_finished, read_growing, refuse
from dialogrank.pipelines.sources.source import POLL_BYTES, Polled, Positions
from dialogrank.records import RECORDS, join_readings

_GROWING = (".jsonl", ".ndjson")
_UNFINISHED = (".tmp", ".part", ".partial", ".crdownload")
_POLL_SECONDS = 0.5
_SCAN_SHARE = 0.05  # Of the time, the most that listing a large folder may take.


class FolderSource:
    ordered = False

    def __init__(self, folder: str, options: ReadOptions, leave_out: Sequence[str]) -> None:
        if not os.path.isdir(folder):
            raise DialogrankError(f"{folder} is not a folder; for a single file, use `analyze` or standard input")
        self._folder, self._options, self._leave_out = os.path.abspath(folder), options, leave_out
        self._files: dict[str, InputFile] = {}
        self._reading: deque[tuple[str, Iterator[Progress]]] = deque()
        self._next_scan = 0.0

    def seek(self, positions: Positions) -> None:
        """A file's position is kept under its path within the folder, so that the folder can move."""
        self._positions = positions

    def poll(self, final: bool) -> Polled:
        moved: Positions = {}
        changing = not self._reading and (final or time.monotonic() >= self._next_scan) and self._scan(final, moved)
        steps: list[Progress] = []
        size, deadline = 0, time.monotonic() + _POLL_SECONDS
        while self._reading and size < POLL_BYTES and time.monotonic() < deadline:
            key, progress = self._reading[0]
            try:
                step = next(progress)
            except (StopIteration, FileNotFoundError):
                self._reading.popleft()
                continue
            except PermissionError as error:
                step = refuse(self._files[key], error)
            steps.append(step)
            size += step.reading.records.nbytes
            self._positions[key] = moved[key] = step.position
        return Polled(
            join_readings([step.reading for step in steps]),
            moved,
            closes=pa.concat_tables([RECORDS.empty_table(), *(step.closes for step in steps)]),
            backlog=bool(self._reading),
            changing=changing,
        )

    def _scan(self, final: bool, moved: Positions) -> bool:
        """Queues the files that have news, oldest first, and says whether any changed since the last scan."""
        if not os.path.isdir(self._folder):
            raise DialogrankError(f"the watched folder {self._folder} is gone")
        started = time.monotonic()
        files = {
            os.path.relpath(file.path, self._folder): file
            for file in sorted(find_files(self._folder, self._leave_out), key=lambda file: file.modified)
            if not file.path.endswith(_UNFINISHED)
        }
        self._follow_renames(files, moved)
        for key, file in files.items():
            position = self._positions.get(key, {})
            if position.get("read") != [file.size, file.modified]:
                read = read_growing if key.lower().endswith(_GROWING) else read_finished
                self._reading.append((key, read(file, position, self._options, final)))
        changing, self._files = any(self._files.get(key) != file for key, file in files.items()), files
        self._next_scan = started + (time.monotonic() - started) / _SCAN_SHARE
        return changing

    def _follow_renames(self, files: dict[str, InputFile], moved: Positions) -> None:
        """A rotated or moved file keeps its position. That of a deleted file is forgotten."""
        left = {
            key: position
            for key, position in self._positions.items()
            if "inode" in _as_dict(position) and (key not in files or files[key].inode != position["inode"])
        }
        by_inode = {position["inode"]: position for position in left.values()}
        for key in left.keys() - files.keys():
            del self._positions[key]
            moved[key] = None
        for key, file in files.items():
            if file.inode in by_inode:
                self._positions[key] = moved[key] = by_inode[file.inode]

    def acknowledge(self) -> None:
        pass

    def close(self) -> None:
        pass


def _as_dict(position: object) -> dict:
    """Positions from another kind of source, which once fed the same output, are not files'."""
    return position if isinstance(position, dict) else {}
