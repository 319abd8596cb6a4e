"""Runs an unbounded pipeline in this process, fed and read by ordinary code.

Beam's local runner has no working unbounded source but `TestStream`. All that depends on that is in this module.
"""

import itertools
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol
from unittest.mock import patch

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
from apache_beam.runners.direct.direct_runner import BundleBasedDirectRunner
from apache_beam.runners.direct.test_stream_impl import _TestStream
from apache_beam.testing.test_stream import ElementEvent, Event, TestStream, WatermarkEvent
from apache_beam.transforms.window import TimestampedValue
from apache_beam.utils.timestamp import Timestamp

from dialogrank.data.ipc import Envelope
from dialogrank.errors import DialogrankError
from dialogrank.transforms.live import Keyed

# The runner pickles each step's function, so the last one finds its queue by number.
_numbers = itertools.count()
_outputs: dict[int, queue.SimpleQueue] = {}


class Engine(Protocol):
    def send(self, element: Envelope) -> None:
        """Adds an element at the present watermark."""

    def advance(self, watermark: float) -> None: ...

    def receive(self, timeout: float) -> Envelope | None:
        """The next output, or None if none comes in time. Raises the pipeline's failure."""


@contextmanager
def local_engine(transform: beam.PTransform, options: PipelineOptions) -> Iterator[Engine]:
    """`transform` takes and gives `(lane, Envelope)`. The runner has one thread, so everything is in one lane."""
    engine = _TestStreamEngine()
    options.view_as(StandardOptions).streaming = True
    pipeline = beam.Pipeline(BundleBasedDirectRunner(), options)
    _ = (
        pipeline
        | TestStream(endpoint="unused")
        | "InOneLane" >> beam.Map(_in_one_lane)
        | transform
        | "HandBack" >> beam.Map(_hand_back, engine.number)
    )
    # Beam would fetch the events from the endpoint by gRPC, which a proxy setting or a pause of 30 s breaks.
    with patch.object(_TestStream, "events_from_rpc", return_value=iter(engine.events.get, None)):
        result = pipeline.run(test_runner_api=False)
    watcher = threading.Thread(target=engine.watch, args=(result,), daemon=True)
    watcher.start()
    try:
        yield engine
    finally:
        engine.events.put(None)
        watcher.join()
        del _outputs[engine.number]


class _TestStreamEngine:
    def __init__(self) -> None:
        self.number = next(_numbers)
        self.events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        self.outputs = _outputs[self.number] = queue.SimpleQueue()
        self.micros = 0

    def send(self, element: Envelope) -> None:
        self.events.put(ElementEvent([TimestampedValue(element, Timestamp(micros=self.micros))]))

    def advance(self, watermark: float) -> None:
        if watermark * 1e6 > self.micros:
            self.micros = int(watermark * 1e6)
            self.events.put(WatermarkEvent(Timestamp(micros=self.micros)))

    def receive(self, timeout: float) -> Envelope | None:
        try:
            output = self.outputs.get(timeout=max(timeout, 0))
        except queue.Empty:
            return None
        if isinstance(output, BaseException):
            raise output
        return output

    def watch(self, result: Any) -> None:
        """Any end that the caller still sees is a failure, even if the runner calls it DONE."""
        try:
            result.wait_until_finish()
            self.outputs.put(DialogrankError("the local runner stopped before the stream did"))
        except Exception as error:
            self.outputs.put(error)


def _in_one_lane(element: Envelope) -> Keyed:
    return 0, element


def _hand_back(output: Keyed, engine: int) -> None:
    _outputs[engine].put(output[1])
