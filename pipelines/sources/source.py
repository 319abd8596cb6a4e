"""What a live source must do. It runs on the stream's own thread and never blocks for long."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, Protocol

import pyarrow as pa

from dialogrank.data.records import NO_RECORDS, Reading

CONNECT_SECONDS = 20  # For a broker to answer at the start. Later outages are waited out.
POLL_MESSAGES = 20_000
POLL_BYTES = 8 << 20

Positions = dict[str, Any]  # How far each file or partition has been read, as JSON values.


@dataclass(frozen=True)
class Polled:
    reading: Reading = field(default_factory=Reading)
    positions: Positions = field(default_factory=dict)  # Those that this poll moved. None forgets one.
    closes: pa.Table = field(default_factory=lambda: NO_RECORDS)  # For the conversations of finished files.
    backlog: bool = False  # Older records may still come, so silence means nothing yet.
    changing: bool = False  # Something is being written, so the source is not idle.
    ended: bool = False
    waiting_for: str = ""  # What is out of reach.
    counts: dict[str, int] = field(default_factory=dict)  # Of what was left out, such as `copied_files`.
    would_be_lost: bool = False  # The source cannot give again what it has accepted, and more of that may be coming.


class Source(Protocol):
    ordered: bool  # A backlog comes in the order in which it was sent.

    def seek(self, positions: Positions) -> None:
        """Called once, before the first poll, with all that has been journalled."""

    def poll(self, final: bool) -> Polled:
        """What has come since the last poll. If `final`, also what would have been kept back as unfinished."""

    def stop(self) -> None:
        """The stream is about to be suspended. It polls on for as long as input `would_be_lost`."""

    def acknowledge(self) -> None:
        """The last poll is safely in the journal."""

    def close(self) -> None: ...


def message_number(message_id: str) -> int:
    """A Pub/Sub message's position. Ids are numbers in practice, which keeps their order, but nothing promises it."""
    if message_id.isdecimal() and int(message_id) < 1 << 63:
        return int(message_id)
    return int.from_bytes(hashlib.sha256(message_id.encode()).digest()[:7])
