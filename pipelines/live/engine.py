"""Runs an unbounded pipeline in this process, fed and read by ordinary code."""

import itertools
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from dialogrank.data.ipc import Envelope
from dialogrank.errors import DialogrankError
from dialogrank.transforms.beam_internals import element_event, run_unbounded, watermark_event
from dialogrank.transforms.live import Keyed

# The runner pickles each step's function, so the last one finds its queue by number.
_numbers = itertools.count()
_outputs: dict[int, queue.Queue] = {}


class Engine(Protocol):
    def send(self, element: Envelope) -> None:
        """Adds an element at the present watermark."""

    def advance(self, watermark: float) -> None: ...

    def receive(self, timeout: float) -> Envelope | None:
        """The next output, or None if none comes in time. Raises the pipeline's failure."""


@contextmanager
def local_engine(transform: beam.PTransform, options: PipelineOptions) -> Iterator[Engine]:
    """`transform` takes and gives `(lane, Envelope)`. The runner has one thread, so everything is in one lane."""
    engine = _QueueEngine()
    graph = "InOneLane" >> beam.Map(_in_one_lane) | transform | "HandBack" >> beam.Map(_hand_back, engine.number)
    result = run_unbounded(iter(engine.events.get, None), graph, options)
    watcher = threading.Thread(target=engine.watch, args=(result,), daemon=True)
    watcher.start()
    try:
        yield engine
    finally:
        engine.events.put(None)
        watcher.join()
        del _outputs[engine.number]


class _QueueEngine:
    def __init__(self) -> None:
        self.number = next(_numbers)
        self.events: queue.Queue[object] = queue.Queue()
        # Not `SimpleQueue`: in Python 3.11 its `get` can wait for ever if a signal comes as the timeout ends.
        self.outputs = _outputs[self.number] = queue.Queue()
        self.micros = 0

    def send(self, element: Envelope) -> None:
        self.events.put(element_event(element, self.micros))

    def advance(self, watermark: float) -> None:
        if watermark * 1e6 > self.micros:
            self.micros = int(watermark * 1e6)
            self.events.put(watermark_event(self.micros))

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
