"""The loop of a local stream: poll, journal, deliver, collect, publish."""

import threading
import time
from collections import deque
from dataclasses import dataclass, field

from dialogrank.data.ipc import Envelope, Tables, concat_named
from dialogrank.pipelines.live.engine import Engine
from dialogrank.pipelines.live.feeder import Feeder
from dialogrank.pipelines.live.publisher import Publisher
from dialogrank.pipelines.sources.sink import Sink, as_message
from dialogrank.pipelines.sources.source import Source
from dialogrank.transforms.live import BRANCHES, STATE, WITHDRAWN
from dialogrank.transforms.live.sequence import HALT

_TICK = 0.1  # Seconds between polls, unless there is a backlog or the pipeline is busy.


@dataclass
class Status:
    """What a running stream shows of itself."""

    words: int = 0
    open_conversations: int = 0
    lag: float = 0.0
    waiting_for: str = ""
    recent_alerts: deque[dict] = field(default_factory=lambda: deque(maxlen=3))


class StreamLoop:
    def __init__(self, engine: Engine, feeder: Feeder, publisher: Publisher, alerts: Sink, status: Status) -> None:
        self._engine, self._feeder, self._publisher = engine, feeder, publisher
        self._alerts, self._status = alerts, status
        self._results: dict[int, list[Envelope]] = {}
        self._steps_done = 0
        self._in_flight = 0
        self._checkpoint_asked = False

    def recover(self, state: Tables) -> None:
        """Brings the pipeline to where the journal ends, and publishes what that gives."""
        self._deliver(Envelope({"frontier": 0.0, "index": ""}, state))
        for delivery in self._feeder.replay():
            self._deliver(delivery)
            self._collect(while_in_flight=1)
        self._checkpoint_now()

    def run(self, source: Source, until_idle: float, stop: threading.Event) -> None:
        """Returns when the source ends or is idle, with every conversation closed; or, once `stop` is set, with the
        open ones in the checkpoint."""
        active, stopping = time.monotonic(), False
        while True:
            started = time.monotonic()
            if stop.is_set() and not stopping:
                stopping = True
                source.stop()
            idle = started - active >= until_idle and not stopping
            polled = source.poll(final=idle)
            if delivery := self._feeder.take(polled):
                self._deliver(delivery)
            self._engine.advance(self._feeder.frontier)
            self._status.waiting_for = polled.waiting_for
            if not polled.backlog:
                self._status.lag = 0
            if polled.reading.size or polled.backlog or polled.changing:
                active = time.monotonic()
            elif idle:
                break
            if polled.ended or (stopping and not polled.would_be_lost):
                break
            if not self._checkpoint_asked and self._publisher.is_due(self._feeder.journalled_bytes):
                self._ask_for_checkpoint()
            # Backpressure. In a backlog the next poll is read while the pipeline works; live, it grows meanwhile.
            hurry = polled.backlog and bool(delivery)
            self._collect(while_in_flight=int(hurry), until=0 if hurry else started + _TICK)
        # Ctrl-C also ends the program that feeds a pipe, and that end of input must not close anything.
        if not stop.wait(_TICK if polled.ended else 0):
            self._deliver(self._feeder.drain())
        self._checkpoint_now()
        self._engine.send(Envelope(HALT))

    def _deliver(self, delivery: Envelope) -> None:
        # Replaying the watermark that came before a delivery also replays the closes that timers made then.
        self._engine.advance(delivery.header.get("since", 0))
        self._engine.send(delivery)
        self._in_flight += 1

    def _ask_for_checkpoint(self) -> None:
        self._checkpoint_asked = True
        self._deliver(self._feeder.checkpoint())

    def _checkpoint_now(self) -> None:
        self._ask_for_checkpoint()
        self._collect(while_in_flight=0)
        self._publisher.wait()

    def _collect(self, while_in_flight: int, until: float = 0) -> None:
        """Takes results until no more than that many deliveries are unfinished, and the time `until` has come."""
        while True:
            busy = self._in_flight > while_in_flight
            result = self._engine.receive(1.0 if busy else until - time.monotonic())
            if result is not None:
                self._take(result)
            elif not busy:
                return

    def _take(self, result: Envelope) -> None:
        if alerts := result.tables.get("alerts"):
            rows = alerts.to_pylist()
            self._alerts.send(list(map(as_message, rows)))
            self._status.recent_alerts.extend(rows)
        self._results.setdefault(result.header["step"], []).append(result)
        while len(self._results.get(self._steps_done + 1, ())) == len(BRANCHES):
            self._steps_done += 1
            results = self._results.pop(self._steps_done)
            self._finish_step(results[0].header, concat_named([each.tables for each in results]))

    def _finish_step(self, header: dict, tables: Tables) -> None:
        state = {name: tables.pop(name) for name in list(tables) if name.startswith(STATE)}
        self._publisher.withdraw(tables.pop(WITHDRAWN, None))
        self._publisher.add(tables, {"words": header["words"], **header["counted"]})
        self._status.words += header["words"]
        self._status.open_conversations = header["open"]
        if "frontier" in header:
            self._in_flight -= 1
        if not header.get("checkpoint"):
            self._status.lag = header.get("lag", 0)
            return
        self._alerts.flush()  # Past the checkpoint, a restart would not raise them again.
        pinned = set(state[f"{STATE}salience/pins"]["index"].unique().to_pylist())
        self._publisher.commit(Envelope(header, state), pinned | self._feeder.indexes.since(header["index"]))
        self._checkpoint_asked = False
