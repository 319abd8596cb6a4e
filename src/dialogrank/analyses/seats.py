"""What a stage remembers of each speaker, for stages that read other stages' rows."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.data.chunk import KEY, part_names, speaker_names
from dialogrank.data.ipc import single_batch


def part_rows(rows: pa.Table, parts: pa.Table | pa.RecordBatch) -> np.ndarray:
    """For each of `rows`, the row of its part."""
    return pc.index_in(part_names(rows), part_names(parts)).to_numpy().astype(np.int64)


class Seats:
    """The speakers of some parts: those that are `known`, then those who are new in `said`. A seat is one's number.

    `known` has a list for each part, of structs whose first field is `speaker`.
    """

    def __init__(self, parts: pa.RecordBatch, known: pa.ListArray, said: pa.Table) -> None:
        self._part_count, self._known = len(parts), known.flatten()
        owners = ragged.owners(ragged.offsets_of(known))
        earlier = parts.select(KEY.names).take(owners).append_column("speaker", self._known.field("speaker"))
        everyone = pa.concat_batches([earlier, single_batch(said.select(earlier.column_names))])
        names = speaker_names(everyone).dictionary_encode()
        seats = names.indices.to_numpy().astype(np.int64)
        self._names, self._who = names.dictionary, everyone.take(np.unique(seats, return_index=True)[1])
        self.of_said, self.parts = seats[len(owners) :], part_rows(pa.table(self._who), parts)

    def __len__(self) -> int:
        return len(self.parts)

    def find(self, rows: pa.Table) -> pa.ChunkedArray:
        """The seat of each row's speaker, or null."""
        return pc.index_in(speaker_names(rows), self._names)

    def remembered(self, name: str) -> pa.Array:
        """A field of `known` for each seat. It is null for newcomers."""
        values = self._known.field(name)
        return pa.concat_arrays([values, pa.nulls(len(self) - len(values), values.type)])

    def numbers(self, name: str) -> np.ndarray:
        return self.remembered(name).fill_null(0).to_numpy().copy()

    @cached_property
    def order(self) -> np.ndarray:
        """The rows of `said`, speaker by speaker."""
        return np.argsort(self.of_said, kind="stable")

    def extended(self, name: str, values: pa.Array) -> pa.ListArray:
        """For each seat, its remembered list and then its `values`, of which there is one for each row of `said`."""
        news = ragged.as_lists(ragged.offsets_for(self.of_said, len(self)), values.take(self.order))
        return ragged.append(self.remembered(name), news)

    def as_state(self, **fields: pa.Array | np.ndarray) -> pa.ListArray:
        everyone = pa.StructArray.from_arrays([self._who["speaker"], *fields.values()], ["speaker", *fields])
        by_part = everyone.cast(self._known.type).take(np.argsort(self.parts, kind="stable"))
        return ragged.as_lists(ragged.offsets_for(self.parts, self._part_count), by_part)


def seats_of(**fields: pa.DataType) -> pa.ListType:
    """The type of `known`."""
    return pa.list_(pa.struct({"speaker": pa.string(), **fields}))
