"""The live sequencer: timers decide when a lane's records go on."""

import json
import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.coders import BytesCoder, StrUtf8Coder
from apache_beam.transforms.userstate import BagStateSpec, ReadModifyWriteStateSpec, TimerSpec, on_timer

from dialogrank.data.ipc import Envelope, Tables, concat_named, conform
from dialogrank.data.records import NO_REJECTS
from dialogrank.sequencing.sequencer import ARRIVALS, Sequencer, arrivals
from dialogrank.storage.versions import CHECKPOINT_FORMAT, check_format
from dialogrank.transforms.counters import count, gauge
from dialogrank.transforms.live.memory import STATE, WITHDRAWN, Keyed, Memory

# Timers fall on a grid, so that one firing serves many records.
_RELEASE_GRID = 0.1
_CLOSES_IN_IDLE = 20
_CATCH_UP_RECORDS = 100_000
_WATERMARK_PATIENCE = 30.0  # Seconds.
# The header of a suspended stream's last delivery. The end of the input fires every timer, which would otherwise
# analyze all that is held, step by step, for nothing.
HALT = {"halt": True}


@beam.typehints.with_input_types(Keyed)
@beam.typehints.with_output_types(Keyed)
class SequenceFn(beam.DoFn):
    """Holds deliveries until the watermark has passed them by the lateness, and emits numbered chunks.

    Beam's Kafka source has no watermark until every partition has had a message. A lane that has waited long for its
    first one goes by the wall clock until it comes.
    """

    WAITING = BagStateSpec("waiting", BytesCoder())
    MEMORY = ReadModifyWriteStateSpec("memory", BytesCoder())
    AGENDA = ReadModifyWriteStateSpec("agenda", StrUtf8Coder())  # Apart from the memory, which is large.
    TIMER = TimerSpec("sequence", beam.TimeDomain.WATERMARK)
    STAND_IN = TimerSpec("stand_in", beam.TimeDomain.REAL_TIME)

    def __init__(self, sequencer: Sequencer, lateness: float, pace: float | None, in_process: bool) -> None:
        self.memory = Memory("sequencer", in_process)
        self.sequencer, self.lateness, self.pace = sequencer, lateness, pace
        self.grid = pace or _RELEASE_GRID

    def process(
        self,
        element: Keyed,
        timestamp: Any = beam.DoFn.TimestampParam,
        waiting: Any = beam.DoFn.StateParam(WAITING),
        memory: Any = beam.DoFn.StateParam(MEMORY),
        agenda: Any = beam.DoFn.StateParam(AGENDA),
        timer: Any = beam.DoFn.TimerParam(TIMER),
        stand_in: Any = beam.DoFn.TimerParam(STAND_IN),
    ) -> Iterator[Keyed]:
        lane, delivery = element
        plan = _Agenda.load(agenda)
        plan.index = delivery.header.get("index", plan.index)
        if delivery.header == HALT:
            plan.due = math.inf
        elif "frontier" in delivery.header:
            yield lane, self._step(delivery, delivery.header["frontier"], plan, waiting, memory)
        else:
            waiting.add(_not_before(delivery, plan.frontier).to_bytes())
            plan.due = min(plan.due, _on_grid(max(float(timestamp), plan.frontier) + self.lateness, self.grid))
            if self.pace and not plan.watermark:
                plan.watermark = "awaited"
                stand_in.set(time.time() + self.lateness + _WATERMARK_PATIENCE)
        plan.save(agenda, timer)

    @on_timer(TIMER)
    def wake(
        self,
        lane: Any = beam.DoFn.KeyParam,
        timestamp: Any = beam.DoFn.TimestampParam,
        waiting: Any = beam.DoFn.StateParam(WAITING),
        memory: Any = beam.DoFn.StateParam(MEMORY),
        agenda: Any = beam.DoFn.StateParam(AGENDA),
        timer: Any = beam.DoFn.TimerParam(TIMER),
    ) -> Iterator[Keyed]:
        plan = _Agenda.load(agenda)
        plan.timer, plan.watermark = math.inf, "running"
        # Runners round timers to the millisecond.
        if plan.due <= float(timestamp) + 0.001:
            yield lane, self._step(Envelope(), max(float(timestamp), plan.due), plan, waiting, memory)
        plan.save(agenda, timer)

    @on_timer(STAND_IN)
    def go_by_wall_clock(
        self,
        lane: Any = beam.DoFn.KeyParam,
        waiting: Any = beam.DoFn.StateParam(WAITING),
        memory: Any = beam.DoFn.StateParam(MEMORY),
        agenda: Any = beam.DoFn.StateParam(AGENDA),
        timer: Any = beam.DoFn.TimerParam(TIMER),
        stand_in: Any = beam.DoFn.TimerParam(STAND_IN),
    ) -> Iterator[Keyed]:
        plan, now = _Agenda.load(agenda), time.time()
        if plan.watermark == "running":
            return
        if plan.due <= now:
            # A backlog counts as just read, or its conversations would close as idle before their next records.
            backlog = [_not_before(Envelope.from_bytes(data), now - self.lateness) for data in waiting.read()]
            waiting.clear()
            arrived = Envelope(tables=concat_named([_tables(delivery) for delivery in backlog]))
            yield lane, self._step(arrived, now, plan, waiting, memory)
            plan.save(agenda, timer)
        stand_in.set(now + self.grid)

    def _step(self, delivery: Envelope, frontier: float, plan: "_Agenda", waiting: Any, memory: Any) -> Envelope:
        nothing = {"arrivals": ARRIVALS.empty_table(), "rejects": NO_REJECTS}
        arrived = concat_named(
            [nothing, *(_tables(Envelope.from_bytes(data)) for data in waiting.read()), _tables(delivery)]
        )
        waiting.clear()
        state = self.memory.recall(memory, delivery)
        step = self.sequencer.advance(state, arrived["arrivals"], frontier - self.lateness + 1e-6)
        release = _on_grid(self.sequencer.next_release(step.state), self.grid)
        close = _on_grid(self.sequencer.next_close(step.state), self.sequencer.idle / _CLOSES_IN_IDLE)
        plan.due = max(min(release, close), self._catch_up(step.state)) + self.lateness
        plan.step, plan.frontier = plan.step + 1, frontier if self.pace else 0.0

        rejects = pa.concat_tables([self.sequencer.clean_rejects(arrived["rejects"]), step.rejects])
        count("words_ordered", len(step.chunk.words))
        count("records_rejected", len(rejects))
        for name, amount in step.counts.items():
            count(name, amount)
        gauge("open_conversations", len(step.state["open"]))
        gauge("lag_ms", round(1000 * delivery.header.get("lag", 0)))
        header = delivery.header | {"step": plan.step, "index": plan.index}
        header |= {"words": len(step.chunk.words), "open": self.sequencer.count_open(step.state)}
        header["counted"] = dict(step.counts + Counter(delivery.header.get("counted", {})))
        tables = {"parts": pa.table(step.chunk.parts), "rejects": rejects}
        if len(step.withdrawn):
            tables[WITHDRAWN] = step.withdrawn
        resumed = {name: table for name, table in delivery.tables.items() if name.startswith(STATE)}
        return Envelope(header, tables | resumed | self.memory.remember(memory, delivery, step.state))

    def _catch_up(self, state: Tables) -> float:
        """A timer knows only its own time, not the watermark's. So that a backlog does not go by at the live pace, the
        next step takes all the records that the wall clock says are overdue, up to a limit."""
        if not self.pace or not len(state["held"]):
            return -math.inf
        latest = np.sort(state["held"]["event"].to_numpy())[:_CATCH_UP_RECORDS][-1]
        return min(float(latest), time.time() - self.lateness)


def _tables(delivery: Envelope) -> Tables:
    """A delivery that an earlier release saved may lack columns."""
    return {name: conform(table, ARRIVALS) if name == "arrivals" else table for name, table in delivery.tables.items()}


def _not_before(delivery: Envelope, frontier: float) -> Envelope:
    """A sender whose clock is far behind must not have its conversations closed as idle."""
    if "arrivals" not in delivery.tables:
        return delivery
    arrived = delivery.tables["arrivals"]
    events = np.maximum(arrived["event"].to_numpy(), frontier)
    return Envelope(delivery.header, delivery.tables | {"arrivals": arrivals(arrived.drop_columns("event"), events)})


@dataclass
class _Agenda:
    step: int = 0
    index: str = ""
    due: float = math.inf  # When there is next something to release or close.
    timer: float = math.inf
    frontier: float = 0.0  # As of the latest step.
    watermark: str = ""  # Then "awaited", and "running" once it has fired a timer.

    @classmethod
    def load(cls, agenda: Any) -> "_Agenda":
        stored = json.loads(agenda.read() or "{}")
        check_format(stored.pop("format", CHECKPOINT_FORMAT), CHECKPOINT_FORMAT, "the job's saved state")
        return cls(**stored)

    def save(self, agenda: Any, timer: Any) -> None:
        # Not every runner can move a pending timer later. One that fires early finds nothing due, and is set again.
        if self.due < self.timer:
            self.timer = self.due
            timer.set(self.due)
        agenda.write(json.dumps(vars(self) | {"format": CHECKPOINT_FORMAT}))


def _on_grid(moment: float, spacing: float) -> float:
    return math.ceil(moment / spacing) * spacing if math.isfinite(moment) else moment
