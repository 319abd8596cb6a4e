"""Which file of a watched folder is which, as they are renamed, copied, replaced and deleted.

A position holds the file's `inode`, a `digest` of its first `size` bytes, by which growth is told from replacement, and
how far it was read. Once all is read, `read` holds its size and time of change.
"""

import re
import time
from collections import defaultdict
from typing import Any

from dialogrank.pipelines.sources.source import Positions
from dialogrank.storage.inputs import InputFile

Position = dict[str, Any]

# A JSON Lines file, and what log rotation makes of it: talk.jsonl.1, talk.jsonl-20270104.gz.
LOG_NAME = re.compile(r"(?P<log>.*\.(jsonl|ndjson))(?P<rotation>[._-]\d[\d._-]*)?(?P<gzip>\.gz)?", re.I | re.S)

_GONE = "/gone/"  # No path within the folder begins so.
_REMEMBERED_GONE = 2_000


def stamp(file: InputFile) -> list[float]:
    return [file.size, file.modified]


def first_name(key: str) -> str:
    """A file's path before any rotation."""
    return named["log"] if (named := LOG_NAME.fullmatch(key)) else key


def _is_finished(position: Position) -> bool:
    return "rows" in position and "read" in position


class FilePositions:
    """A file's position is kept under its path within the folder, so that the folder can move.

    Those of the files that went last are kept too: they may come back, compressed or as they were.
    """

    def __init__(self, journalled: Positions) -> None:
        # Another kind of source may once have fed the same output.
        files = sorted((key, position) for key, position in journalled.items() if isinstance(position, dict))
        self._present = {key: position for key, position in files if not key.startswith(_GONE)}
        self._gone = {key: position for key, position in files if key.startswith(_GONE)}
        self._moved: Positions = {}
        self._by_size: dict[int, list[Position]] = defaultdict(list)

    def of(self, key: str) -> Position:
        return self._present.get(key, {})

    def move(self, key: str, position: Position) -> None:
        if self.of(key).get("source") not in (None, position.get("source")):
            self._retire(key)
        self._present[key] = self._moved[key] = position
        if _is_finished(position):
            self._by_size[position["size"]].append(position)

    def of_size(self, size: int) -> list[Position]:
        """Those of the files of this size that were read whole. The list grows as more are, until the next listing."""
        return self._by_size[size]

    def take_moved(self) -> Positions:
        moved, self._moved = self._moved, {}
        return moved

    def follow_renames(self, files: dict[str, InputFile]) -> None:
        """A renamed file keeps its position, also if a listing missed it on the way."""
        left = {key: old for key, old in self._present.items() if key not in files or files[key].inode != old["inode"]}
        just_left = {position["inode"]: position for position in left.values()}
        for key in left.keys() - files.keys():
            self._retire(key)
        if arrived := [key for key, file in files.items() if self.of(key).get("inode") != file.inode]:
            gone = {(position["inode"], *position.get("read", ())): position for position in self._gone.values()}
            for key in arrived:
                if position := just_left.get(files[key].inode) or gone.get((files[key].inode, *stamp(files[key]))):
                    self.move(key, position)

    def relatives(self, keys: list[str]) -> dict[str, list[Position]]:
        """For each file, the positions that may be of its content: its own, then those of others of its name."""
        self._by_size = defaultdict(list)
        for position in filter(_is_finished, (*self._present.values(), *self._gone.values()) if keys else ()):
            self._by_size[position["size"]].append(position)
        names, named = set(map(first_name, keys)), defaultdict(list)
        for position in (*self._present.values(), *reversed(self._gone.values())) if keys else ():
            if position.get("name") in names:
                named[position["name"]].append(position)
        return {key: [self.of(key), *named[first_name(key)]] for key in keys}

    def _retire(self, key: str) -> None:
        name = f"{_GONE}{time.time_ns()}/{key}"
        self._gone[name] = self._moved[name] = self._present.pop(key)
        self._moved[key] = None
        while len(self._gone) > _REMEMBERED_GONE:
            oldest = next(iter(self._gone))
            del self._gone[oldest]
            self._moved[oldest] = None
