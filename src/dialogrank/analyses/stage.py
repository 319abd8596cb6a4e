"""Stages turn chunks into rows, and give the same rows however the words were cut into chunks.

A stage holds nothing itself. What it must remember of an open part is one Arrow row, handed back to it with that
part's next chunk. An archive and a live stream therefore run the same code, and a checkpoint is a table.
"""

from functools import cache
from typing import Any, Protocol, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.chunk import Chunk, part_names
from dialogrank.data.ipc import conform, single_batch, tidied

Rows = dict[str, pa.Table]  # Finished rows, by the name of their output table.
Output = TypeVar("Output", covariant=True)


class Stage(Protocol[Output]):
    @property
    def state_schema(self) -> pa.Schema:
        """What is remembered of one open part."""

    def advance(self, chunk: Chunk, carried: pa.RecordBatch) -> tuple[Output, pa.RecordBatch]:
        """Takes a chunk and one state row for each of its parts (all null for a new one); returns the next rows.

        The state returned for a closed part is dropped unread. After an upgrade, a part that was open has nulls in
        the columns that are new, and is new to a stage that is new, though its first words have gone by.
        """


def run_stage(
    stage: Stage[Output], chunk: Chunk, state: pa.Table | None = None, *inputs: Any
) -> tuple[Output, pa.Table]:
    """Advances `stage` by `chunk`. `state` is what the last call returned: a row for every part still open."""
    if state is None:
        state = _no_state(stage.state_schema)
        if chunk.closed.all():  # Whole conversations: there is nothing to look up or to keep.
            blank = [pa.nulls(len(chunk), column.type) for column in stage.state_schema]
            return stage.advance(chunk, pa.record_batch(blank, schema=stage.state_schema), *inputs)[0], state
    state, keys = conform(state, _no_state(stage.state_schema).schema), part_names(chunk.parts)
    carried, others = take_state(state, keys)
    output, carried = stage.advance(chunk, carried, *inputs)
    still_open = carried.add_column(0, "key", keys).filter(np.logical_not(chunk.closed))
    return output, pa.concat_tables([others, pa.table(still_open).cast(state.schema)])


@cache
def _no_state(schema: pa.Schema) -> pa.Table:
    return pa.schema([("key", pa.string()), *schema]).empty_table()


def take_state(state: pa.Table, keys: pa.Array) -> tuple[pa.RecordBatch, pa.Table]:
    """Splits state, keyed by its first column, into a row for each of `keys` (null if absent) and all other rows."""
    is_wanted = pc.is_in(state.column(0), keys)
    wanted, others = single_batch(state.filter(is_wanted)), state.filter(pc.invert(is_wanted))
    return wanted.remove_column(0).take(pc.index_in(keys, wanted.column(0))), tidied(others)
