"""Plays an archive into a live source, for demonstrations and load tests."""

import time
from collections.abc import Iterable
from typing import Any

from dialogrank.pipelines.sources.sink import Message, Sink, as_message

_BATCH_MESSAGES = 2_000
_SHORTEST_SLEEP = 0.02


def play(schedule: Iterable[tuple[float, dict[str, Any]]], sink: Sink, speed: float) -> int:
    """Sends each row when it falls due, on a clock that runs `speed` times as fast as real time. Returns how many."""
    batch: list[Message] = []
    started, sent = None, 0
    for due, row in schedule:
        started = started or time.monotonic() - due / speed
        wait = started + due / speed - time.monotonic()
        if wait > _SHORTEST_SLEEP or len(batch) == _BATCH_MESSAGES:
            sink.send(batch)
            batch = []
            time.sleep(max(started + due / speed - time.monotonic(), 0))
        # The time of sending orders a close after its words, on brokers that keep no order themselves.
        batch.append(as_message(row | {"sent_at": round(time.time(), 6)}))
        sent += 1
    sink.send(batch)
    sink.flush()
    return sent
