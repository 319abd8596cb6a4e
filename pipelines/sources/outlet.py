"""Sends JSON messages on: a stream's alerts, or the records of a replay."""

import json
import os
import sys
from typing import BinaryIO, Protocol

import pyarrow as pa

Message = tuple[str, bytes]  # The conversation id, by which a broker keeps order, and one JSON object.


class Outlet(Protocol):
    def send(self, messages: list[Message]) -> None:
        """Starts to send, at once."""

    def flush(self) -> None:
        """Returns when all that was sent has arrived."""

    def close(self) -> None: ...


class _LinesOutlet:
    _file: BinaryIO

    def send(self, messages: list[Message]) -> None:
        self._file.write(b"".join(payload + b"\n" for _, payload in messages))
        self._file.flush()


class StdoutOutlet(_LinesOutlet):
    def __init__(self) -> None:
        self._file = sys.stdout.buffer

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass


class FileOutlet(_LinesOutlet):
    """Appends to a JSON Lines file: the one named, or else one in the folder named."""

    def __init__(self, path: str, purpose: str) -> None:
        if not path.endswith(".jsonl"):
            path = os.path.join(path, f"{purpose}.jsonl")
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        self._file = open(path, "ab")  # noqa: SIM115

    def flush(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()


def as_message(row: dict) -> Message:
    return row["conversation_id"], json.dumps(row, default=str).encode()


def send_alerts(alerts: pa.Table, outlet: Outlet) -> list[dict]:
    rows = alerts.to_pylist()
    outlet.send([as_message(row) for row in rows])
    return rows
