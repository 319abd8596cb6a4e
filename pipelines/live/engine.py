"""Runs an unbounded pipeline in this process, fed and read by ordinary code.

Beam's local runner has no working unbounded source but `TestStream` fed through a loopback service, as Interactive Beam
uses it. All that depends on that is in this module.
"""

import itertools
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners.direct.direct_runner import BundleBasedDirectRunner
from apache_beam.testing.test_stream import TestStream
from apache_beam.testing.test_stream_service import TestStreamServiceController

from dialogrank.errors import DialogrankError
from dialogrank.ipc import Envelope
from dialogrank.transforms.live import Keyed

_KEEP_ALIVE_SECONDS = 5  # The runner gives up after 30 s without an event.
_Event: Any = beam_runner_api_pb2.TestStreamPayload.Event
_CODER = beam.coders.VarIntCoder()

# Elements stay in memory and only their numbers cross the socket, which would end the job at a 4 MB event.
_tickets = itertools.count()
_elements: dict[int, Envelope] = {}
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
    service = TestStreamServiceController(engine)
    service.start()
    options.view_as(StandardOptions).streaming = True
    pipeline = beam.Pipeline(BundleBasedDirectRunner(), options)
    _ = (
        pipeline
        | TestStream(coder=_CODER, endpoint=service.endpoint)
        | "Fetch" >> beam.Map(_fetch)
        | transform
        | "HandBack" >> beam.Map(_hand_back, engine.number)
    )
    watcher = threading.Thread(target=engine.watch, args=(pipeline.run(test_runner_api=False),), daemon=True)
    watcher.start()
    try:
        yield engine
    finally:
        engine.events.put(None)
        watcher.join()
        service.stop()
        del _outputs[engine.number]


class _TestStreamEngine:
    def __init__(self) -> None:
        self.number = next(_tickets)
        self.events: queue.SimpleQueue[_Event | None] = queue.SimpleQueue()
        self.outputs = _outputs[self.number] = queue.SimpleQueue()
        self.micros = 0
        self.taken = threading.Lock()

    def send(self, element: Envelope) -> None:
        ticket = next(_tickets)
        _elements[ticket] = element
        stamped = {"encoded_element": _CODER.encode(ticket), "timestamp": self.micros}
        self.events.put(_Event(element_event={"elements": [stamped]}))

    def advance(self, watermark: float) -> None:
        if watermark * 1e6 > self.micros:
            self.micros = int(watermark * 1e6)
            self.events.put(_Event(watermark_event={"new_watermark": self.micros}))

    def receive(self, timeout: float) -> Envelope | None:
        try:
            output = self.outputs.get(timeout=max(timeout, 0))
        except queue.Empty:
            return None
        if isinstance(output, BaseException):
            raise output
        return output

    def watch(self, result: Any) -> None:
        """The runner ends as DONE when its feed breaks, so any end that the caller still sees is a failure."""
        try:
            result.wait_until_finish()
            self.outputs.put(DialogrankError("the local runner stopped before the stream did"))
        except Exception as error:
            self.outputs.put(error)

    def read_multiple(self, _: object) -> Iterator[_Event]:
        """Called by the service for each client. Only the first, the runner, is served."""
        if not self.taken.acquire(blocking=False):
            return
        while True:
            try:
                event = self.events.get(timeout=_KEEP_ALIVE_SECONDS)
            except queue.Empty:
                event = _Event(processing_time_event={"advance_duration": 1})
            if event is None:
                return
            yield event


def _fetch(ticket: int) -> Keyed:
    return 0, _elements.pop(ticket)


def _hand_back(output: Keyed, engine: int) -> None:
    _outputs[engine].put(output[1])
