"""The two live branches, which follow the sequencer step by step."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import pyarrow as pa
import pyarrow.compute as pc
from apache_beam.coders import BytesCoder, VarIntCoder
from apache_beam.transforms.userstate import BagStateSpec, ReadModifyWriteStateSpec

from dialogrank.analyses.analysis import ACTS, SALIENCE
from dialogrank.analyses.stage import Rows, run_stage
from dialogrank.data.chunk import Chunk
from dialogrank.data.ipc import Envelope, Tables, concat_named, single_batch
from dialogrank.settings import Settings
from dialogrank.transforms.branches import load_branch
from dialogrank.transforms.counters import count
from dialogrank.transforms.live.memory import Keyed, Memory


@beam.typehints.with_input_types(Keyed)
@beam.typehints.with_output_types(Keyed)
class _BranchFn(beam.DoFn):
    """Takes a lane's steps by number, since runners do not keep their order."""

    EARLY = BagStateSpec("early", BytesCoder())
    DONE = ReadModifyWriteStateSpec("done", VarIntCoder())
    MEMORY = ReadModifyWriteStateSpec("memory", BytesCoder())
    memory: Memory

    def advance(self, chunk: Chunk, state: Tables, index: str) -> tuple[Rows, Tables]:
        raise NotImplementedError

    def process(
        self,
        element: Keyed,
        early: Any = beam.DoFn.StateParam(EARLY),
        done: Any = beam.DoFn.StateParam(DONE),
        memory: Any = beam.DoFn.StateParam(MEMORY),
    ) -> Iterator[Keyed]:
        lane, arrived = element
        steps = {step.header["step"]: step for step in (*map(Envelope.from_bytes, early.read()), arrived)}
        early.clear()
        number = done.read() or 0
        while step := steps.pop(number + 1, None):
            chunk = Chunk(single_batch(step.tables["parts"]))
            rows, state = self.advance(chunk, self.memory.recall(memory, step), step.header["index"])
            number += 1
            count("alerts", len(rows.get("alerts", ())))
            checkpoint = self.memory.remember(memory, step, state)
            yield lane, Envelope(step.header | {"branch": self.memory.branch}, rows | checkpoint)
        done.write(number)
        for later, step in steps.items():
            if later > number:
                early.add(step.to_bytes())


class ActsFn(_BranchFn):
    def __init__(self, settings: Settings, in_process: bool) -> None:
        self.settings, self.memory = settings, Memory(ACTS, in_process)

    def advance(self, chunk: Chunk, state: Tables, index: str) -> tuple[Rows, Tables]:
        return load_branch(ACTS, self.settings).advance(chunk, state)


class SalienceFn(_BranchFn):
    def __init__(self, indexes: str, settings: Settings, in_process: bool) -> None:
        self.indexes, self.settings, self.memory = indexes, settings, Memory(SALIENCE, in_process)

    def advance(self, chunk: Chunk, state: Tables, index: str) -> tuple[Rows, Tables]:
        indexes, pins = run_stage(_PinIndex(index), chunk, state.get("pins"))
        found, state = [], state | {"pins": pins}
        for version in indexes.unique().to_pylist():
            share = Chunk(chunk.parts.filter(pc.equal(indexes, version)))
            rows, state = load_branch(SALIENCE, self.settings, f"{self.indexes}/{version}").advance(share, state)
            found.append(rows)
        return concat_named(found), state


@dataclass(frozen=True)
class _PinIndex:
    """A conversation finishes on the index that it began with."""

    current: str
    state_schema = pa.schema({"index": pa.string()})

    def advance(self, chunk: Chunk, carried: pa.RecordBatch) -> tuple[pa.Array, pa.RecordBatch]:
        indexes = carried["index"].fill_null(self.current)
        return indexes, pa.record_batch([indexes], self.state_schema)
