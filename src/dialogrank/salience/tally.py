"""How often each conversation has said each of its terms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from dialogrank.arrays import ragged
from dialogrank.salience.carried import join, list_of, pack
from dialogrank.salience.keys import number_keys, sum_by

TALLY = list_of(
    key=pa.uint64(),
    term=pa.string(),
    channel=pa.int32(),
    count=pa.int32(),
    first_number=pa.int32(),
    first_time=pa.float64(),
)


@dataclass(frozen=True)
class Stream:
    """The newly said terms of many conversations, in order. A phrase follows its last word."""

    offsets: np.ndarray
    keys: np.ndarray
    numbers: np.ndarray  # How many single-word terms the conversation had before this one.
    clock: np.ndarray
    channels: np.ndarray

    @cached_property
    def rows(self) -> np.ndarray:
        return ragged.owners(self.offsets)


@dataclass(frozen=True)
class Tally:
    """A slot for each distinct term of each conversation, in order of first use.

    A slot's distance from its row's first slot never changes, so that is how the state refers to a term.
    """

    offsets: np.ndarray
    slots: np.ndarray  # The slot of each entry of the stream.
    keys: np.ndarray
    channels: np.ndarray  # Who said it first.
    counts: np.ndarray
    earlier_counts: np.ndarray  # Before this stream.
    first_numbers: np.ndarray
    first_times: np.ndarray
    terms: pa.Array  # Nulls, unless the stream was counted with `spell`.

    @cached_property
    def rows(self) -> np.ndarray:
        return ragged.owners(self.offsets)

    def spell(self, slots: np.ndarray) -> pa.Array:
        return self.terms.take(slots)

    def state(self) -> pa.ListArray:
        return pack(
            TALLY,
            self.offsets,
            key=self.keys,
            term=self.terms,
            channel=self.channels,
            count=self.counts,
            first_number=self.first_numbers,
            first_time=self.first_times,
        )


def count_stream(
    stream: Stream,
    carried: pa.ListArray | None = None,
    spell: Callable[[np.ndarray], pa.Array] | None = None,
    by_speaker: bool = False,
) -> Tally:
    """Adds a stream to the tally that was carried. `spell` gives the text of entries of the stream."""
    joined = join(pa.nulls(len(stream.offsets) - 1, TALLY) if carried is None else carried, stream.offsets)
    keys, channels = joined.column("key", stream.keys), joined.column("channel", stream.channels)
    slots, firsts = number_keys(joined.offsets, keys + 4 * channels.astype(np.uint64) if by_speaker else keys)
    old_slots, new_slots = slots[joined.old], slots[joined.new] if len(joined.old) else slots
    earlier_counts = sum_by(old_slots, joined.earlier.field("count").to_numpy(), len(firsts))
    terms = pa.nulls(len(firsts))
    if spell:
        is_new = earlier_counts == 0
        terms = spell(np.searchsorted(joined.new, firsts[is_new]) if len(old_slots) else firsts)
        if len(old_slots):
            order = np.where(is_new, np.cumsum(is_new) + len(old_slots), np.cumsum(~is_new)) - 1
            terms = pa.concat_arrays([joined.earlier.field("term"), terms]).take(order)
    return Tally(
        offsets=np.searchsorted(firsts, joined.offsets),
        slots=new_slots,
        keys=keys[firsts],
        channels=channels[firsts],
        counts=earlier_counts + np.bincount(new_slots, minlength=len(firsts)),
        earlier_counts=earlier_counts,
        first_numbers=joined.column("first_number", stream.numbers)[firsts],
        first_times=joined.column("first_time", stream.clock)[firsts],
        terms=terms,
    )
