"""What could not be read, and why."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from dialogrank.data.records import NO_REJECTS, REJECTS
from dialogrank.errors import DialogrankError
from dialogrank.formats.limits import MAX_RAW_LENGTH

EMPTY_FILE, EMPTY_TABLE = "the file is empty", "the table has no rows with text"


class Unreadable(DialogrankError):
    """A file or a record cannot be used. Readers raise it, and it ends up as a row of rejects."""

    def __init__(self, reason: str, position: int = 0, raw: Any = None) -> None:
        super().__init__(reason)
        self.reject = Reject(position, reason, raw)


class NotATranscript(DialogrankError):
    """The file is plainly something else, so it is skipped and counted."""


class Reject(NamedTuple):
    position: int  # 0 stands for the whole file.
    reason: str
    raw: Any = None
    conversation_id: str | None = None
    section: str | None = None  # A source within the file, whose name is `file#section`.


def reject_table(source: str, rejects: Sequence[Reject]) -> pa.Table:
    if not rejects:
        return NO_REJECTS
    rejects = sorted(rejects, key=lambda reject: reject.position)
    columns = {
        "conversation_id": [_quote(reject.conversation_id) for reject in rejects],
        "part": pa.nulls(len(rejects), pa.int32()),
        "source": [f"{source}#{reject.section}" if reject.section else source for reject in rejects],
        "position": [reject.position for reject in rejects],
        "reason": [_quote(reject.reason) for reject in rejects],
        "raw": [_quote(reject.raw) for reject in rejects],
    }
    return pa.table(columns, schema=REJECTS)


def _quote(raw: Any) -> str | None:
    """Valid text of bounded length, whatever was found."""
    if raw is None:
        return None
    if isinstance(raw, bytes):
        raw = raw[: 4 * MAX_RAW_LENGTH].decode(errors="backslashreplace").rstrip("\r\n")
    elif not isinstance(raw, str):
        raw = json.dumps(raw, ensure_ascii=False, default=str)
    return raw[:MAX_RAW_LENGTH].encode(errors="backslashreplace").decode()
