"""Tells whether a file in a watched folder is finished."""

import signal
import sys
import time
from typing import BinaryIO

from dialogrank.storage.inputs import InputFile

# Seconds without a change before a file counts as finished.
_SETTLED = 1.0
_SETTLED_MID_LINE = 10.0
_SETTLED_UNREADABLE = 60.0

_LINE_FORMATS = (".csv", ".tsv", ".txt", ".vtt", ".srt", ".ctm", ".stm", ".md")


def _quiet_seconds(file: InputFile) -> float:
    return abs(time.time() - file.modified)


def may_yet_be_mended(file: InputFile) -> bool:
    """For a file that cannot be parsed."""
    return _quiet_seconds(file) < _SETTLED_UNREADABLE


def has_settled(file: InputFile, opened: BinaryIO) -> bool:
    opened.seek(max(file.size - 2, 0))
    ends_mid_line = file.name.lower().endswith(_LINE_FORMATS) and b"\n" not in opened.read(2)
    return _quiet_seconds(file) >= (_SETTLED_MID_LINE if ends_mid_line else _SETTLED) and not is_being_written(file)


def is_being_written(file: InputFile) -> bool:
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
