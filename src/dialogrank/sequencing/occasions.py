"""Tells apart conversations that share an id. An *occasion* is one use of an id: on another day, it is another."""

import time

import numpy as np
import pyarrow as pa

from dialogrank.arrays import ragged
from dialogrank.data.records import seconds_of, sent_seconds

ANOTHER_DAY = 6 * 3600.0  # Seconds. Longer than any hold, and than most mistakes of time zone.
_DAY = 86_400.0

Span = tuple[float, float]  # From and to, in seconds since 1970. NaN where undated.


def credible(dates: np.ndarray) -> np.ndarray:
    """A date in the future is a mistake, and says nothing of when people spoke."""
    return np.where(dates <= time.time() + _DAY, dates, np.nan)


def are_days_apart(first: Span, second: Span) -> bool:
    return first[0] - second[1] >= ANOTHER_DAY or second[0] - first[1] >= ANOTHER_DAY


def spoken_at(records: pa.Table) -> np.ndarray:
    """When each record says that it, or its conversation, was spoken."""
    starts = records["start"].to_numpy()
    return credible(np.where(records["wall_clock"].to_numpy(), starts, seconds_of(records["started_at"])))


def span_of(dates: np.ndarray) -> Span:
    return float(np.fmin.reduce(dates, initial=np.nan)), float(np.fmax.reduce(dates, initial=np.nan))


def part_spans(parts: pa.Table | pa.RecordBatch) -> np.ndarray:
    """The `Span` of each row, from its `started_at` and `end`."""
    started = credible(seconds_of(parts["started_at"]))
    return np.column_stack([started, started + parts["end"].to_numpy(zero_copy_only=False)])


def number_occasions(records: pa.Table, conversation: np.ndarray, under_way: np.ndarray | None = None) -> np.ndarray:
    """Each record's occasion, from 0 by date. `conversation` numbers the records' ids from 0.

    `under_way` has, for each id, the `Span` of its open part, which is then occasion 0.
    """
    occasion = np.zeros(len(records), np.int64)
    is_undated = all(records[name].null_count == len(records) for name in ("started_at", "sent_at"))
    if is_undated and not records["wall_clock"].to_numpy().any():
        return occasion
    count, is_speech = int(conversation.max()) + 1, ~records["ended"].to_numpy()
    dates = np.where(is_speech, spoken_at(records), np.nan)
    is_dated = np.bincount(conversation, ~np.isnan(dates), count) > 0
    dates = np.where(is_dated[conversation] | ~is_speech, dates, credible(sent_seconds(records)))
    # One message's time may be wrong, so only a file or a `started_at` is set against a part that is open.
    is_firm = ~np.isnan(dates) & ~(records["wall_clock"].to_numpy() & records["revision"].is_null().to_numpy())
    has_open = is_dated & (np.bincount(conversation, is_firm, count) > 0)
    spans = np.full((count, 2), np.nan) if under_way is None else np.where(has_open[:, None], under_way, np.nan)

    first, last = spans[:, 0].copy(), spans[:, 1].copy()
    np.fmin.at(first, conversation, dates)
    np.fmax.at(last, conversation, dates)
    if len(doubtful := np.flatnonzero(last - first >= ANOTHER_DAY)):
        order, offsets = np.argsort(conversation, kind="stable"), ragged.offsets_for(conversation, count)
        columns = records.select(["source", "position", "started_at", "wall_clock"]).combine_chunks()
        for each in doubtful:
            rows = order[offsets[each] : offsets[each + 1]]
            occasion[rows] = _occasions(columns.take(rows), dates[rows], spans[each], bool(is_dated[each]))
    return occasion


def _occasions(records: pa.Table, dates: np.ndarray, under_way: np.ndarray, is_dated: bool) -> np.ndarray:
    """Of one id. If not `is_dated`, `dates` are the times of sending."""
    source = records["source"].combine_chunks().dictionary_encode().indices.to_numpy()
    # One file's dated messages are one conversation however long its silences, as a support ticket's are.
    started = np.nan_to_num(seconds_of(records["started_at"]))
    thread = np.unique(source + 1j * started, return_inverse=True)[1]
    is_thread, until = records["wall_clock"].to_numpy(), np.full(thread.max() + 1, np.nan)
    np.fmax.at(until, thread[is_thread], dates[is_thread])
    starts = np.append(dates, under_way[0])
    ends = np.append(np.where(is_thread, until[thread], dates), under_way[1])

    order = np.argsort(starts)[: np.count_nonzero(~np.isnan(starts))]
    found = np.full(len(starts), -1)
    found[order] = np.cumsum(np.append(0, starts[order][1:] - np.maximum.accumulate(ends[order])[:-1]) >= ANOTHER_DAY)
    if not is_dated:  # A lone message with an odd time of sending is a wrong clock, not a conversation.
        found[order[np.bincount(found[order])[found[order]] == 1]] = -1
    if found[-1] > 0:
        found = np.where(found == found[-1], 0, np.where((found >= 0) & (found < found[-1]), found + 1, found))
    return _filled(found[:-1], source, records["position"].to_numpy())


def _filled(found: np.ndarray, source: np.ndarray, position: np.ndarray) -> np.ndarray:
    """A record with no date goes with the one before it in its source, or else the one after, or else the latest."""
    order = np.lexsort((position, position < 0, source))  # A finished file's closes have negative positions.
    values, sources, at = found[order], source[order], np.arange(len(order))
    before = np.maximum.accumulate(np.where(values >= 0, at, 0))
    after = np.minimum.accumulate(np.where(values >= 0, at, at[-1])[::-1])[::-1]
    filled = np.full(len(order), max(found.max(), 0))
    for neighbour in (after, before):
        known = (sources[neighbour] == sources) & (values[neighbour] >= 0)
        filled[order[known]] = values[neighbour[known]]
    return filled
