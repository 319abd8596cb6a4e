"""Sends JSON messages on: a stream's alerts, or the records of a replay."""

import json
import logging
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from dialogrank.errors import DialogrankError

Message = tuple[str, bytes]  # The conversation id, by which a broker keeps order, and one JSON object.

_PATIENCE_SECONDS = 10


class Unreachable(DialogrankError):
    """A broker did not answer, as opposed to refusing."""


class Sink(Protocol):
    def send(self, messages: list[Message]) -> None:
        """Starts to send, at once."""

    def flush(self) -> None:
        """Returns when all that was sent has arrived."""

    def close(self) -> None: ...


class StdoutSink:
    def send(self, messages: list[Message]) -> None:
        try:
            sys.stdout.buffer.write(_as_lines(messages))
            sys.stdout.buffer.flush()
        except OSError as error:
            with suppress(OSError):
                sys.stdout.close()  # Or Python would fail on the same bytes again as it exits.
            raise DialogrankError(f"cannot write to standard output: {error.strerror}") from error

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass


class FileSink:
    """Appends to a JSON Lines file. It is opened anew each time, so that it can be rotated."""

    def __init__(self, path: str) -> None:
        self._path = path
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "ab+") as file:
            file.seek(max(file.tell() - 1, 0))
            if file.read(1) not in (b"", b"\n"):  # A crash cut the last line short, which must not spoil the next.
                file.write(b"\n")

    def send(self, messages: list[Message]) -> None:
        try:
            with open(self._path, "ab") as file:
                file.write(_as_lines(messages))
        except OSError as error:
            raise OSError(error.errno, error.strerror, self._path) from error

    def flush(self) -> None:
        with open(self._path, "ab") as file:
            os.fsync(file.fileno())

    def close(self) -> None:
        pass


def as_message(row: dict) -> Message:
    return row["conversation_id"], json.dumps(row, default=str).encode()


def wait_for_broker(address: str, is_done: Callable[[], bool]) -> None:
    """Waits however long it takes, and says why. `is_done` should itself wait a moment."""
    complain_at = time.monotonic() + _PATIENCE_SECONDS
    while not is_done():
        if time.monotonic() > complain_at:
            logging.getLogger(__name__).warning("waiting for %s to take messages", address)
            complain_at += 6 * _PATIENCE_SECONDS


def _as_lines(messages: list[Message]) -> bytes:
    return b"".join(payload + b"\n" for _, payload in messages)
