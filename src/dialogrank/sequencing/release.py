"""Which waiting records may go on, in what order, and which parts end with them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.data.records import make_records, sent_seconds
from dialogrank.sequencing.occasions import number_occasions, part_spans


@dataclass(frozen=True)
class Release:
    """Records grouped into parts, a conversation's parts side by side and in order."""

    records: pa.Table  # With the column `at`: `start`, or that of the record before.
    offsets: np.ndarray
    conversation_ids: pa.Array
    is_first: np.ndarray  # The part continues whatever its conversation has open.
    closed: np.ndarray
    held: pa.Table


def release_records(waiting: pa.Table, open_parts: pa.Table, watermark: float, idle: float) -> Release:
    """Releases every record whose `event` the watermark has passed, with all those that come before it."""
    encoded = waiting["conversation_id"].combine_chunks().dictionary_encode()
    ids, conversation = encoded.dictionary, encoded.indices.to_numpy()
    known = pc.index_in(ids, open_parts["conversation_id"].combine_chunks())
    given, occasion = len(waiting), number_occasions(waiting, conversation, part_spans(open_parts.take(known)))
    if occasion.any():
        waiting, conversation, occasion = _closing_earlier_occasions(waiting, conversation, occasion)
    event, ended = waiting["event"].to_numpy(), waiting["ended"].to_numpy()

    is_added = np.arange(len(waiting)) >= given
    sources, positions = _alphabetical(waiting["source"]), waiting["position"].to_numpy()
    order = _order_by(conversation, occasion, is_added, _sent(waiting), sources, positions)
    conversation, ended = conversation[order], ended[order]
    opens = np.diff(conversation, prepend=-1) != 0
    opens[1:] |= ended[:-1]
    part, heads = np.cumsum(opens) - 1, np.flatnonzero(opens)
    is_first = np.diff(conversation[heads], prepend=-1) != 0

    resumed_at = open_parts["at"].take(known).fill_null(0).to_numpy()[conversation[heads]] * is_first
    seq = waiting["seq"].fill_null(np.iinfo(np.int64).max).to_numpy()[order]
    at = _fill_starts(waiting["start"].to_numpy()[order], part, seq, resumed_at)
    within_part = _order_by(part, ended, at, seq)
    order, at, ended = order[within_part], at[within_part], ended[within_part]

    bounds = ragged.offsets_for(conversation, len(ids))
    is_ripe = ragged.offsets_from(event[order] <= watermark)
    released = is_ripe[:-1] < is_ripe[bounds[1:]][conversation]
    latest = open_parts["event"].take(known).fill_null(-np.inf).to_numpy()
    latest = np.maximum(latest, np.maximum.reduceat(event[order], bounds[:-1]))
    closed = (latest + idle <= watermark)[conversation[heads]]
    closed[part[ended & released]] = True

    sizes = np.bincount(part[released], minlength=len(heads))
    has_news = sizes > 0
    silent = open_parts.filter(open_parts["event"].to_numpy() + idle <= watermark)["conversation_id"].combine_chunks()
    silent = silent.filter(pc.invert(pc.is_in(silent, ids)))
    return Release(
        records=_take(waiting, order[released]).append_column("at", pa.array(at[released])),
        offsets=ragged.offsets_from(np.pad(sizes[has_news], (0, len(silent)))),
        conversation_ids=pa.concat_arrays([ids.take(conversation[heads][has_news]), silent]),
        is_first=np.append(is_first[has_news], np.ones(len(silent), bool)),
        closed=np.append(closed[has_news], np.ones(len(silent), bool)),
        held=waiting.take(order[~released & ~is_added[order]]),
    )


def _closing_earlier_occasions(
    waiting: pa.Table, conversation: np.ndarray, occasion: np.ndarray
) -> tuple[pa.Table, np.ndarray, np.ndarray]:
    """Adds a close before each later occasion of an id, which comes due with that occasion's first record."""
    later = np.flatnonzero(occasion)
    later = later[np.argsort(waiting["event"].to_numpy()[later], kind="stable")]
    firsts = later[np.unique(conversation[later].astype(np.int64) << 32 | occasion[later], return_index=True)[1]]
    closes = make_closes(waiting["conversation_id"].take(firsts)).append_column("event", waiting["event"].take(firsts))
    joined = pa.concat_tables([waiting, closes])
    return joined, np.append(conversation, conversation[firsts]), np.append(occasion, occasion[firsts] - 1)


def make_closes(ids: pa.Array | pa.ChunkedArray, **columns: object) -> pa.Table:
    """Closes that no source sent."""
    positions = np.zeros(len(ids), np.int64)
    return make_records({"conversation_id": ids, "ended": True, "source": "", "position": positions, **columns})


def _sent(records: pa.Table) -> np.ndarray:
    sent = sent_seconds(records)
    return np.where(np.isnan(sent), records["event"].to_numpy(), sent)


def _alphabetical(strings: pa.ChunkedArray) -> np.ndarray:
    encoded = strings.combine_chunks().dictionary_encode()
    return pc.rank(encoded.dictionary).to_numpy()[encoded.indices.to_numpy()]


def _fill_starts(start: np.ndarray, part: np.ndarray, seq: np.ndarray, resumed_at: np.ndarray) -> np.ndarray:
    """A record with no start sorts just after the one before it."""
    if not np.isnan(start).any():
        return start
    order = _order_by(part, seq)
    timed = np.maximum.accumulate(np.where(np.isnan(start[order]), -1, np.arange(len(start))))
    at = np.empty_like(start)
    at[order] = np.where((timed >= 0) & (part[timed] == part), start[order][timed], resumed_at[part])
    return at


def _order_by(*keys: np.ndarray) -> np.ndarray:
    """A stable sort order, most significant key first. Most input is in order already, so that is tested first."""
    tied = np.ones(max(len(keys[0]) - 1, 0), bool)
    for key in keys:
        if (tied & (key[1:] < key[:-1])).any():
            return np.lexsort([key for key in reversed(keys) if key.min() != key.max()])
        tied &= key[1:] == key[:-1]
    return np.arange(len(keys[0]))


def _take(table: pa.Table, rows: np.ndarray) -> pa.Table:
    return table if np.array_equal(rows, np.arange(len(table))) else table.take(rows)
