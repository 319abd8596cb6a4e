"""Reads what is new in one file of a watched folder.

A position holds the file's `inode`, a `digest` of its first `size` bytes, by which growth is told from replacement, and
how far it was read. Once all is read, `read` holds its size and time of change.
"""

import hashlib
import json
import signal
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import pyarrow as pa

from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import plan, read
from dialogrank.inputs import InputFile
from dialogrank.pipelines.sources.lines import LineCursor
from dialogrank.pipelines.sources.source import POLL_BYTES
from dialogrank.records import RECORDS, REJECTS, Reading, make_records
from dialogrank.transforms.places import open_file

# Seconds without a change before a file counts as finished.
_SETTLED = 1.0
_SETTLED_MID_LINE = 10.0
_SETTLED_UNREADABLE = 60.0

_LINE_FORMATS = (".csv", ".tsv", ".txt", ".vtt", ".srt", ".ctm", ".stm", ".md")
_HEAD_BYTES = 4096


@dataclass(frozen=True)
class Progress:
    reading: Reading
    position: dict[str, Any]
    closes: pa.Table = field(default_factory=RECORDS.empty_table)


def read_growing(file: InputFile, position: dict[str, Any], options: ReadOptions, final: bool) -> Iterator[Progress]:
    grew = "cursor" in position and _only_grew(file, position) and position["cursor"]["offset"] <= file.size
    cursor = LineCursor(**position["cursor"]) if grew else LineCursor()
    # Other lines under an old name need other places, or they would be taken for repeats.
    generation = position.get("generation", 0) + ("cursor" in position and not grew)
    source = position["source"] if grew else file.name + f"#{generation + 1}" * bool(generation)
    facts = _identity(file, min(file.size, _HEAD_BYTES)) | {"source": source, "generation": generation}
    with open(file.path, "rb") as opened:
        while True:
            before = opened.seek(cursor.offset)
            data = opened.read(min(POLL_BYTES, file.size - before))
            at_end = before + len(data) >= file.size
            reading = cursor.read(data, source, options, at_end and (final or _is_json(data.rpartition(b"\n")[2])))
            done = {"read": [file.size, file.modified]} if cursor.offset == file.size else {}
            if cursor.offset > before or done:
                yield Progress(reading, facts | {"cursor": asdict(cursor)} | done)
            if at_end or cursor.offset == before:
                return


def read_finished(file: InputFile, position: dict[str, Any], options: ReadOptions, final: bool) -> Iterator[Progress]:
    quiet = float("inf") if final else abs(time.time() - file.modified)
    if quiet < (_SETTLED_MID_LINE if _ends_mid_line(file) else _SETTLED) or (not final and _is_being_written(file)):
        return
    # A file that has only grown gives the same rows first, so those delivered before are passed over by their count.
    delivered = position.get("rows", [0, 0]) if _only_grew(file, position) else [0, 0]
    facts, rows, conversations = _identity(file, file.size), [0, 0], set()
    pieces = plan(file.path, file.name, file.size, open_file, options)
    for reading in (reading for piece in pieces for reading in read(piece, open_file, options)):
        conversations.update(reading.records["conversation_id"].unique().to_pylist())
        if not conversations and not reading.skipped_files and quiet < _SETTLED_UNREADABLE:
            return
        new = Reading(
            reading.records[max(delivered[0] - rows[0], 0) :], reading.rejects[max(delivered[1] - rows[1], 0) :]
        )
        rows = [rows[0] + len(reading.records), rows[1] + len(reading.rejects)]
        if new.size:
            yield Progress(new, facts | {"rows": rows}, _closes(conversations if reading.whole else set(), file))
    yield Progress(Reading(), facts | {"rows": rows, "read": [file.size, file.modified]})


def refuse(file: InputFile, error: OSError) -> Progress:
    """One reject for a file that cannot be opened. It is tried again when it changes."""
    reject = {"source": file.name, "position": 0, "reason": f"the file cannot be opened: {error.strerror}"}
    position = {"inode": file.inode, "read": [file.size, file.modified]}
    return Progress(Reading(rejects=pa.Table.from_pylist([reject], REJECTS)), position)


def _closes(conversations: set[str], file: InputFile) -> pa.Table:
    """Their place is one that no record has, and a new one each time the file grows."""
    places = [-file.size] * len(conversations)
    return make_records(
        {"conversation_id": sorted(conversations), "ended": True, "source": file.name, "position": places}
    )


def _identity(file: InputFile, size: int) -> dict[str, Any]:
    digest = hashlib.sha256()
    with open(file.path, "rb") as opened:
        for start in range(0, size, POLL_BYTES):
            digest.update(opened.read(min(POLL_BYTES, size - start)))
    return {"inode": file.inode, "size": size, "digest": digest.hexdigest()[:32]}


def _only_grew(file: InputFile, position: dict[str, Any]) -> bool:
    return "digest" in position and _identity(file, position["size"])["digest"] == position["digest"]


def _is_json(line: bytes) -> bool:
    """A last line that is a whole object need not wait for its newline."""
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _ends_mid_line(file: InputFile) -> bool:
    if not file.name.lower().endswith(_LINE_FORMATS):
        return False
    with open(file.path, "rb") as opened:
        opened.seek(max(file.size - 2, 0))
        return b"\n" not in opened.read(2)


def _is_being_written(file: InputFile) -> bool:
    """Linux refuses a read lease, with EAGAIN, on a file that any process has open for writing."""
    if sys.platform != "linux":
        return False
    import fcntl

    with open(file.path, "rb") as opened:
        try:
            fcntl.fcntl(opened, fcntl.F_SETSIG, signal.SIGURG)  # A broken lease would otherwise end this process.
            fcntl.fcntl(opened, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False
