"""Turns an archive back into the messages that a live recogniser would have sent, each at its time."""

from collections.abc import Iterator
from math import inf
from typing import Any

import numpy as np
import pyarrow as pa

from dialogrank.arrays import ragged
from dialogrank.data.ipc import single_batch
from dialogrank.data.records import native_row
from dialogrank.sequencing.limit import rough_word_counts
from dialogrank.sequencing.parts import OPEN_PARTS
from dialogrank.sequencing.release import release_records
from dialogrank.sequencing.sequencer import arrivals
from dialogrank.sequencing.words import WORD_SECONDS

_BATCH_ROWS = 5_000


def schedule(records: pa.Table, stagger: float = 0.0) -> Iterator[tuple[float, dict[str, Any]]]:
    """Native rows with the second at which each falls due, in that order. A close follows each conversation.

    A record is due when it and all before it have been spoken. Conversations begin `stagger` seconds apart.
    """
    release = release_records(arrivals(records, inf), OPEN_PARTS.empty_table(), inf, inf)
    records, offsets = single_batch(release.records), release.offsets
    ends = np.fmax(records["end"].to_numpy(zero_copy_only=False), records["at"].to_numpy())
    untimed = records["start"].is_null().to_numpy(zero_copy_only=False)
    estimated = np.asarray(rough_word_counts(pa.table(records))) * WORD_SECONDS * untimed
    due, begins, conversations = np.empty(len(records)), 0.0, 0
    for first, last, is_first in zip(offsets[:-1], offsets[1:], release.is_first, strict=True):
        if is_first:
            begins, conversations = stagger * conversations, conversations + 1
        origin = records["at"][first].as_py() if records["wall_clock"][first].as_py() else 0
        due[first:last] = begins + np.maximum.accumulate(ends[first:last]) - origin + estimated[first:last].cumsum()
        begins = due[last - 1]

    is_last = np.diff(ragged.owners(offsets), append=-1) != 0
    order = np.argsort(due, kind="stable")
    for rows in np.array_split(order, range(_BATCH_ROWS, len(order), _BATCH_ROWS)):
        for row, record in zip(rows.tolist(), records.take(rows).to_pylist(), strict=True):
            if not record["ended"]:
                yield due[row], native_row(record) | {"seq": row}
            if is_last[row]:
                yield due[row], {"conversation_id": record["conversation_id"], "ended": True}
