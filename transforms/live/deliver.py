"""Where a live job on a cluster begins: a broker's messages become deliveries."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import apache_beam as beam
import numpy as np
from apache_beam.transforms.window import GlobalWindows
from apache_beam.utils.windowed_value import WindowedValue

from dialogrank.data.ipc import Envelope, Tables, concat_named
from dialogrank.data.lanes import split_by_hash
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import message_positions, read_messages
from dialogrank.masking.pseudonyms import Pseudonyms
from dialogrank.sequencing.sequencer import arrivals
from dialogrank.storage.forgotten import Forgotten
from dialogrank.transforms.counters import count, gauge
from dialogrank.transforms.dataclass_transform import DataclassTransform
from dialogrank.transforms.live import Keyed

BrokerRecord = tuple[str, int, bytes]  # A partition or subscription, the position in it, and one JSON row.

_PARSE_BYTES = 4 << 20


@dataclass
class Deliver(DataclassTransform):
    """Parses messages a bundle at a time, and deals the records out to lanes.

    Input: `BrokerRecord`, timestamped by the broker. Output: the deliveries that `AnalyzeLive` takes.
    `lanes` must stay the same for as long as the job's state is kept. `index` names the version in service.
    """

    options: ReadOptions
    lanes: int
    index: Callable[[], str]
    forgotten: Forgotten = field(default_factory=Forgotten)
    pseudonyms: Pseudonyms = field(default_factory=Pseudonyms)  # Under which conversations may have been forgotten.

    def expand(self, messages: beam.PCollection) -> beam.PCollection:
        return messages | "Parse" >> beam.ParDo(
            _DeliverFn(self.options, self.lanes, self.index, self.forgotten, self.pseudonyms)
        )


@beam.typehints.with_input_types(BrokerRecord)
@beam.typehints.with_output_types(Keyed)
class _DeliverFn(beam.DoFn):
    def __init__(
        self, options: ReadOptions, lanes: int, index: Callable[[], str], forgotten: Forgotten, pseudonyms: Pseudonyms
    ) -> None:
        self.options, self.lanes, self.index, self.forgotten = options, lanes, index, forgotten
        self.pseudonyms = pseudonyms

    def start_bundle(self) -> None:
        self._waiting: dict[tuple[str, int], tuple[bytes, int]] = {}
        self._bytes = 0

    def process(self, message: BrokerRecord, timestamp: Any = beam.DoFn.TimestampParam) -> Iterator[WindowedValue]:
        source, position, payload = message
        self._waiting[source, position] = payload, timestamp.micros
        self._bytes += len(source) + len(payload)
        if self._bytes >= _PARSE_BYTES:
            yield from self.finish_bundle()

    def finish_bundle(self) -> Iterator[WindowedValue]:
        waiting = self._waiting
        self.start_bundle()
        if not waiting:
            return
        parsed = []
        for source, keys in groupby(sorted(waiting), key=lambda key: key[0]):
            positions = [position for _, position in keys]
            payloads, micros = zip(*(waiting[source, position] for position in positions), strict=True)
            parsed.append(self._parse(source, np.array(positions), payloads, np.array(micros) / 1e6))
        earliest = min(min(micros for _, micros in waiting.values()) / 1e6, time.time())
        count("messages_read", len(waiting))
        gauge("source_lag_ms", round(1000 * (time.time() - earliest)))
        tables, header = concat_named(parsed), {"index": self.index()}
        for name, column in (("arrivals", "conversation_id"), ("rejects", "source")):
            for lane, share in split_by_hash(tables[name], column, self.lanes):
                yield GlobalWindows.windowed_value((lane, Envelope(header, {name: share})), earliest)

    def _parse(self, source: str, positions: np.ndarray, payloads: tuple[bytes, ...], stamps: np.ndarray) -> Tables:
        """Records wait by the broker's timestamps, which the watermark follows. One from the future does not wait."""
        reading = read_messages(payloads, source, positions, self.options, stamps)
        if self.forgotten:
            reading = self.forgotten.leave_out(reading, self.pseudonyms)
        events = stamps[np.searchsorted(positions, message_positions(reading.records, source))]
        return {"arrivals": arrivals(reading.records, np.minimum(events, time.time())), "rejects": reading.rejects}
