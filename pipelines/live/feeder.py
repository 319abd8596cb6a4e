"""Turns what a source gives into journalled deliveries."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from dialogrank.data.ipc import Envelope
from dialogrank.data.records import TIMESTAMP, sent_seconds
from dialogrank.masking.pseudonyms import Pseudonyms
from dialogrank.pipelines.live.clock import StreamClock
from dialogrank.pipelines.live.indexes import IndexFollower
from dialogrank.pipelines.live.journal import Journal
from dialogrank.pipelines.sources.source import Polled, Positions, Source
from dialogrank.sequencing.privacy import rename_reading, replace_names
from dialogrank.sequencing.sequencer import arrivals
from dialogrank.storage.forgotten import Forgotten
from dialogrank.storage.removal import Removal, id_hashes

_LEAP = 1.0  # Seconds.
_FINISHED_FILE_GRACE = 2.0  # Seconds in which another file may still add to a finished file's conversation.


class Feeder:
    """A delivery's header holds its number, the frontier before and after it, and the positions that it moved."""

    def __init__(self, journal: Journal, checkpoint: dict[str, Any], indexes: IndexFollower, lateness: float) -> None:
        self.number: int = checkpoint.get("delivery", 0)
        self.frontier: float = checkpoint.get("clock", 0.0)
        self.positions: Positions = checkpoint.get("positions", {})
        self.journalled_bytes = 0  # Since the last checkpoint was asked for.
        self._journal, self.indexes, self._lateness = journal, indexes, lateness

    def replay(self) -> Iterator[Envelope]:
        """The deliveries that an interrupted run journalled after its last checkpoint."""
        for delivery in self._journal.after(self.number):
            self._note(delivery)
            yield delivery

    def start(self, source: Source, forgotten: Forgotten, pseudonyms: Pseudonyms) -> None:
        self._forgotten, self._pseudonyms = forgotten, pseudonyms
        self._source, self._clock = source, StreamClock(self.frontier, self._lateness, source.ordered)

    def take(self, polled: Polled) -> Envelope | None:
        """Journals a poll and only then acknowledges it. Gives no delivery if it had no news."""
        reading = self._forgotten.leave_out(polled.reading, self._pseudonyms) if self._forgotten else polled.reading
        reading, closes = rename_reading(reading, self._pseudonyms), replace_names(polled.closes, self._pseudonyms)
        if self._forgotten:
            in_use = id_hashes(reading.records["conversation_id"].unique().to_pylist())
            closes = Removal(np.setdiff1d(self._forgotten.ids, in_use)).apply(closes)
        polled = replace(polled, reading=reading, closes=closes)
        records = polled.reading.records
        sent = sent_seconds(records)
        stamped = arrivals(records, self._clock.stamp(sent, polled.backlog))
        delivery = None
        # A delivery crosses a leap of the clock in one step. Timers would take it a tenth of a second at a time.
        if polled.reading.size or polled.positions or self._clock.now - self.frontier > _LEAP:
            tables = {"arrivals": pa.concat_tables([stamped, self._closes(polled)]), "rejects": polled.reading.rejects}
            lag = max(time.time() - np.nan_to_num(sent).max(), 0) if polled.backlog and np.isfinite(sent).any() else 0
            delivery = self._journalled(
                tables, frontier=self._clock.now, moved=polled.positions, lag=lag, counted=polled.counts
            )
        self._source.acknowledge()
        self.frontier = self._clock.now
        return delivery

    def drain(self) -> Envelope:
        """Closes every conversation."""
        return self._journalled({}, frontier=math.inf, moved={})

    def checkpoint(self) -> Envelope:
        self.journalled_bytes = 0
        header = {"delivery": self.number, "frontier": self.frontier, "clock": self.frontier, "checkpoint": True}
        return Envelope(header | {"index": self.indexes.current(), "positions": dict(self.positions)})

    def _closes(self, polled: Polled) -> pa.Table:
        """A finished file's conversations have nothing to wait for: their closes come due soon, and sort last."""
        closes, now = polled.closes, self._clock.now
        last = pa.repeat(pa.scalar(round((max(now, time.time()) + _FINISHED_FILE_GRACE) * 1e6), TIMESTAMP), len(closes))
        closes = closes.set_column(closes.schema.get_field_index("sent_at"), "sent_at", last)
        return arrivals(closes, now - max(self._lateness - _FINISHED_FILE_GRACE, 0))

    def _journalled(self, tables: dict[str, pa.Table], **header: Any) -> Envelope:
        header |= {"delivery": self.number + 1, "since": self.frontier, "index": self.indexes.current()}
        delivery = Envelope(header, tables)
        self._journal.append(delivery)
        self._note(delivery)
        return delivery

    def _note(self, delivery: Envelope) -> None:
        header = delivery.header
        self.number = header["delivery"]
        self.frontier = header["frontier"] if math.isfinite(header["frontier"]) else header["since"]
        self.journalled_bytes += 1 + sum(table.nbytes for table in delivery.tables.values())
        for key, position in header["moved"].items():
            if position is None:
                self.positions.pop(key, None)
            else:
                self.positions[key] = position
