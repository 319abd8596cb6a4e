"""Reads what is new in one file of a watched folder."""

import gzip
import hashlib
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from math import inf
from typing import BinaryIO, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.records import NO_RECORDS, REJECTS, Reading, make_records, sent_seconds, with_column, with_revision
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import plan, read
from dialogrank.pipelines.sources.lines import LineCursor
from dialogrank.pipelines.sources.positions import LOG_NAME, Position, first_name, stamp
from dialogrank.pipelines.sources.settling import has_settled, is_being_written, may_yet_be_mended
from dialogrank.pipelines.sources.source import POLL_BYTES
from dialogrank.storage.inputs import InputFile, is_copy
from dialogrank.storage.locations import open_file

_HEAD_BYTES, _EXPORT_BYTES = 4096, 256 << 20
_STEP_BYTES = 1 << 20  # Of a log, before another may take its turn.
_SILENCE = 60.0  # Seconds.
_BAD_GZIP = (EOFError, gzip.BadGzipFile, zlib.error)


@dataclass(frozen=True)
class FileProgress:
    reading: Reading
    position: Position
    closes: pa.Table = field(default_factory=lambda: NO_RECORDS)
    is_midway: bool = False  # Through a log.
    is_copy: bool = False  # Of a file that was read under another name.


def read_news(
    file: InputFile,
    key: str,
    relatives: list[Position],
    options: ReadOptions,
    final: bool,
    is_resuming: bool,
    of_size: list[Position],
) -> Iterator[FileProgress]:
    """Goes on from the one of `relatives` whose content the file begins with. Its own position is the first of them.

    If `final`, a file that nothing has open for writing is not given time to settle. `of_size` are the positions of the
    finished files that it could be a copy of.
    """
    own, log = relatives[0], LOG_NAME.fullmatch(key)
    is_growing = bool(log and log["log"] == key)
    try:
        with open(file.path, "rb") as opened:
            if os.fstat(opened.fileno()).st_ino != file.inode:
                return  # It was rotated after the listing.
            final = final and not is_being_written(file)
            was_followed = "cursor" in own and own["inode"] == file.inode and bool(_matching(opened, [own]))
            if not (is_growing or was_followed or final or has_settled(file, opened)):
                return
            reader = _FileReader(file, first_name(key), options, final, is_resuming)
            if was_followed or (log and not log["gzip"]):
                yield from reader.read_lines(opened, relatives, is_growing)
            elif log and (earlier := _before_compression(opened, relatives)):
                yield from reader.read_compressed_rest(opened, earlier)
            else:
                yield from reader.read_whole(opened, relatives, of_size)
    except FileNotFoundError:
        return
    except PermissionError as error:
        # It is tried again at every listing, since a change of permissions leaves no other sign.
        if not own.get("refused"):
            reject = {"source": file.name, "position": 0, "reason": f"the file cannot be opened: {error.strerror}"}
            refusal = Reading(rejects=pa.Table.from_pylist([reject], REJECTS))
            yield FileProgress(refusal, own | {"inode": file.inode, "refused": True})


def backlog_start(file: InputFile, position: Position, options: ReadOptions) -> float | None:
    """When the next lines of a log were sent, if they say so and are too many for one step."""
    cursor, log = LineCursor(**position.get("cursor", {})), LOG_NAME.fullmatch(file.name)
    if log and not log["gzip"] and file.size - cursor.offset > _STEP_BYTES:
        with suppress(OSError), open(file.path, "rb") as opened:
            opened.seek(cursor.offset)
            return typical_time(
                cursor.read(opened.read(_HEAD_BYTES) + opened.readline(_STEP_BYTES), "", options, False)
            )
    return None


def typical_time(reading: Reading) -> float | None:
    """The median time of sending, which one sender's wrong clock does not move."""
    sent = sent_seconds(reading.records)
    return float(np.nanmedian(sent)) if np.isfinite(sent).any() else None


@dataclass(frozen=True)
class _FileReader:
    file: InputFile
    name: str  # Its path within the folder, before any rotation.
    options: ReadOptions
    final: bool
    is_resuming: bool

    def read_lines(self, opened: BinaryIO, relatives: list[Position], is_growing: bool) -> Iterator[FileProgress]:
        logs = _logs(relatives)
        # A rotated copy may lack the last lines that were read from its original. A log that shrank is a new one.
        fitting = [each for each in logs if not is_growing or each["cursor"]["offset"] <= self.file.size]
        if not (position := _matching(opened, fitting)):
            # Other lines under an old name need other positions, or they would be taken for repeats.
            generation = 1 + max((each["generation"] for each in logs), default=-1)
            source = self.file.name + f"#{generation + 1}" * bool(generation)
            position = {"name": self.name, "source": source, "generation": generation, "cursor": asdict(LineCursor())}
        # What comes in one go after a silence is an export, which may repeat others. A steady trickle is live talk.
        if (
            "size" not in position
            or self.is_resuming
            or self.file.modified - position.get("read", [0, inf])[1] > _SILENCE
        ):
            position = position | {"found_with": self.file.size}
        if self.file.size:  # An empty file has no content to be known by.
            # An export may be written over with a change anywhere in it.
            is_as_found = self.file.size == position.get("found_with")
            head = _head(opened, min(self.file.size, _EXPORT_BYTES if is_as_found else _HEAD_BYTES))
            yield from self._lines(opened, position | head, self.file.size)

    def read_compressed_rest(self, opened: BinaryIO, position: Position) -> Iterator[FileProgress]:
        """The lines, if any, that a log gained between its last reading and its compression."""
        unzipped = _unzipped(opened)
        with suppress(*_BAD_GZIP):  # It is still being copied in.
            yield from self._lines(unzipped, position, unzipped.seek(0, os.SEEK_END))

    def _lines(self, opened: BinaryIO, position: Position, size: int) -> Iterator[FileProgress]:
        cursor = LineCursor(**position["cursor"])
        facts = {name: value for name, value in position.items() if name not in ("read", "refused")}
        while True:
            before = cursor.offset
            opened.seek(before)
            left = max(size - before, 0)
            data = opened.read(min(_STEP_BYTES, left))
            data += opened.readline(min(POLL_BYTES, left - len(data)))
            at_end = before + len(data) >= size
            to_end = at_end and (self.final or _is_json(data.rpartition(b"\n")[2]))
            reading = cursor.read(data, facts["source"], self.options, to_end)
            if before < facts.get("found_with", 0):
                reading = with_revision(reading, self.file.modified)
            done = {"read": stamp(self.file)} if cursor.offset >= size else {}
            if cursor.offset > before or done:
                reached = facts | {"inode": self.file.inode, "cursor": asdict(cursor)} | done
                yield FileProgress(reading, reached, is_midway=not at_end)
            if at_end or cursor.offset == before:
                return

    def read_whole(
        self, opened: BinaryIO, relatives: list[Position], of_size: list[Position]
    ) -> Iterator[FileProgress]:
        """A file that has only grown gives the same rows first, so those delivered before are passed over by count."""
        file, options = self.file, self.options
        finished = [each for each in relatives if "rows" in each]
        earlier = _matching(opened, finished)
        facts: Position = {"name": self.name, "inode": file.inode} | _head(opened, file.size)
        twins = (each for each in of_size if each["digest"] == facts["digest"] and each["rows"][0])
        if not earlier and (
            twin := next((each for each in twins if is_copy(each["name"], self.name, file.size)), None)
        ):
            yield FileProgress(Reading(), facts | {"rows": twin["rows"], "read": stamp(file)}, is_copy=True)
            return
        # Other content under an old name needs another source, or its records would be taken for repeats.
        newest = max((each.get("generation", 0) for each in finished), default=-1)
        facts["generation"] = earlier.get("generation", 0) if earlier else newest + 1
        suffix, delivered = f"#{facts['generation'] + 1}" * bool(facts["generation"]), earlier.get("rows", [0, 0])
        may_be_unfinished = not self.final and may_yet_be_mended(file)
        rows, conversations = [0, 0], set()
        pieces = plan(file.path, file.name, file.size, open_file, options)
        for reading in (reading for piece in pieces for reading in read(piece, open_file, options)):
            conversations.update(reading.records["conversation_id"].unique().to_pylist())
            if not conversations and not reading.skipped_files and may_be_unfinished:
                return
            new = Reading(
                reading.records[max(delivered[0] - rows[0], 0) :], reading.rejects[max(delivered[1] - rows[1], 0) :]
            )
            rows = [rows[0] + len(reading.records), rows[1] + len(reading.rejects)]
            if new.size:
                sources = pc.binary_join_element_wise(new.records["source"], suffix, "")
                new = with_revision(replace(new, records=with_column(new.records, "source", sources)), file.modified)
                closes = _closes(conversations if reading.whole else set(), file.name + suffix, file.size)
                yield FileProgress(new, facts | {"rows": rows}, closes)
        yield FileProgress(Reading(), facts | {"rows": rows, "read": stamp(file)})


def _closes(conversations: set[str], source: str, size: int) -> pa.Table:
    """Their position is one that no record has, and a new one each time the file grows."""
    positions = [-size] * len(conversations)
    return make_records(
        {"conversation_id": sorted(conversations), "ended": True, "source": source, "position": positions}
    )


def _head(opened: BinaryIO, size: int) -> Position:
    digest = hashlib.sha256()
    opened.seek(0)
    for start in range(0, size, POLL_BYTES):
        digest.update(opened.read(min(POLL_BYTES, size - start)))
    return {"size": size, "digest": digest.hexdigest()[:32]}


def _logs(relatives: list[Position]) -> list[Position]:
    """Those that were read by line: a file's own first, then the furthest, as copies of a log have several."""
    logs = (each for each in relatives if "cursor" in each)
    return sorted(logs, key=lambda each: (each is not relatives[0], -each["cursor"]["offset"]))


def _matching(opened: BinaryIO, positions: list[Position]) -> Position:
    """The first position of content that the file begins with, or an empty one."""
    return next((each for each in positions if _head(opened, each["size"])["digest"] == each["digest"]), {})


def _unzipped(opened: BinaryIO) -> BinaryIO:
    opened.seek(0)
    return cast(BinaryIO, gzip.GzipFile(fileobj=opened))


def _before_compression(opened: BinaryIO, relatives: list[Position]) -> Position:
    try:
        return _matching(_unzipped(opened), _logs(relatives))
    except _BAD_GZIP:
        return {}


def _is_json(line: bytes) -> bool:
    """A last line that is a whole object need not wait for its newline."""
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False
