"""The sliding window: words arrive at one end of a time-stamped FIFO and depart at the other.

Only the terms inside the window are kept in order, so the cost of an event does not depend on the vocabulary.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dialogrank.arrays import ragged
from dialogrank.arrays.kernels import kernel
from dialogrank.salience.carried import join, list_of, pack
from dialogrank.salience.keys import opens_run, writable
from dialogrank.salience.ranks import Ranking, term_score
from dialogrank.salience.settings import SalienceSettings
from dialogrank.salience.tally import Stream, Tally
from dialogrank.salience.terms import is_phrase

FIFO = list_of(slot=pa.int32(), clock=pa.float64(), alerted=pa.bool_())
TOP_TERMS = 5
CAPACITY = 20_000  # Terms in one window. Beyond that the oldest departs early.

# A term's sort key is one integer: minus its count, then its universal rank, then its slot.
_SLOT_BITS, _RANK_BITS = 26, 22
_ONE_USE, _SLOT_MASK = 1 << (_SLOT_BITS + _RANK_BITS), (1 << _SLOT_BITS) - 1


@dataclass(frozen=True)
class Events:
    """For each arrival, how its term then stood in the window."""

    counts: np.ndarray
    ranks: np.ndarray
    episodes: np.ndarray  # The arrival since which the term has never left the window.
    crossed: np.ndarray  # It was the top term, and scored above the threshold.


@dataclass(frozen=True)
class WindowTerms:
    """The top terms of each finished window position."""

    ticks: np.ndarray  # The position ends at this many hops.
    ranks: np.ndarray
    slots: np.ndarray
    scores: np.ndarray


def slide(
    offsets: np.ndarray,
    slots: np.ndarray,
    clock: np.ndarray,
    profiles: np.ndarray,
    ticks: tuple[np.ndarray, np.ndarray],
    window: float,
    hop: float,
    form: int,
    alpha: float,
    threshold: float = np.inf,
    top: int = TOP_TERMS,
) -> tuple[Events, WindowTerms]:
    """Slides a window over each row of arrivals. `ticks` are each row's first and last position to report.

    At an arrival the window is `(clock - window, clock]`, and at a position it is `[end - window, end)`.
    """
    lengths = np.diff(offsets)
    room = top * int(np.minimum(np.maximum(ticks[1] - ticks[0] + 1, 0), lengths * (int(window / hop) + 2)).sum())
    events, found, scores = np.zeros((4, len(slots)), np.int64), np.empty((room + 1, 3), np.int64), np.empty(room + 1)
    sort_keys = profiles[:, 0].astype(np.int64) << _SLOT_BITS | np.arange(len(profiles))
    offsets, slots, clock, profiles = map(writable, (offsets, slots, clock, profiles))
    first, last = ticks
    count = _slide(
        offsets,
        slots,
        clock,
        first,
        last,
        profiles,
        sort_keys,
        window,
        hop,
        form,
        alpha,
        threshold,
        top,
        events,
        found,
        scores,
    )
    positions = WindowTerms(found[:count, 0], found[:count, 1], found[:count, 2], scores[:count])
    return Events(events[0], events[1], events[2], events[3] > 0), positions


@dataclass(frozen=True)
class Windows:
    """The windows of a chunk's conversations. Arrivals are in the order said, the carried ones included."""

    offsets: np.ndarray
    slots: np.ndarray
    clock: np.ndarray
    alerted: np.ndarray  # The arrival's episode raised an alert in an earlier chunk.
    new: np.ndarray  # The arrivals that came with this chunk,
    entries: np.ndarray  # and their indices in the stream.
    events: Events
    positions: WindowTerms

    def state(self, tally: Tally, now: np.ndarray, window: float, alerted: np.ndarray) -> pa.ListArray:
        rows = ragged.owners(self.offsets)
        kept = np.flatnonzero(self.clock > now[rows] - window)
        slots = self.slots[kept] - tally.offsets[rows[kept]]
        offsets = np.searchsorted(kept, self.offsets)
        return pack(FIFO, offsets, slot=slots, clock=self.clock[kept], alerted=alerted[kept])


def advance_windows(
    stream: Stream,
    tally: Tally,
    ranking: Ranking,
    settings: SalienceSettings,
    threshold: float = np.inf,
    carried: pa.ListArray | None = None,
    ticks: tuple[np.ndarray, np.ndarray] | None = None,
) -> Windows:
    """Feeds the stream's ranked words to a window for each conversation, or for each of its speakers."""
    row_count = len(stream.offsets) - 1
    is_ranked = ranking.is_ranked(tally.keys) & ~is_phrase(tally.keys)
    entries = np.flatnonzero(is_ranked[tally.slots])
    joined = join(pa.nulls(row_count, FIFO) if carried is None else carried, np.searchsorted(entries, stream.offsets))
    rows = ragged.owners(joined.offsets)
    slots = joined.column("slot", tally.slots[entries] - tally.offsets[rows[joined.new]]) + tally.offsets[rows]
    clock = joined.column("clock", stream.clock[entries])

    segments = rows << 32 | tally.channels[slots] if settings.by_speaker else rows
    order = np.argsort(segments, kind="stable")
    starts = np.flatnonzero(opens_run(segments[order]))
    first, last = ticks or (np.ones(row_count, np.int64), np.zeros(row_count, np.int64))
    ranked, owners = np.flatnonzero(is_ranked), rows[order[starts]]
    events, positions = slide(
        np.append(starts, len(order)),
        (np.cumsum(is_ranked) - 1)[slots[order]],
        clock[order],
        ranking.profiles(tally.keys[ranked]),
        (first[owners], last[owners]),
        *(settings.window, settings.hop, ranking.form, ranking.alpha, threshold),
    )
    if settings.by_speaker:
        back = np.argsort(order)
        events = Events(events.counts[back], events.ranks[back], order[events.episodes[back]], events.crossed[back])
    positions = WindowTerms(positions.ticks, positions.ranks, ranked[positions.slots], positions.scores)
    alerted = joined.column("alerted", np.zeros(len(entries), bool))
    return Windows(joined.offsets, slots, clock, alerted, joined.new, entries, events, positions)


@kernel
def _move(ordered: np.ndarray, size: int, old: int, new: int) -> int:
    """Changes the value `old` to `new` in a sorted array, and returns where it comes to stand."""
    at, span = 0, size
    while span > 1:
        half = span >> 1
        at += half if ordered[at + half] <= old else 0
        span -= half
    while at > 0 and ordered[at - 1] > new:
        ordered[at] = ordered[at - 1]
        at -= 1
    while at + 1 < size and ordered[at + 1] < new:
        ordered[at] = ordered[at + 1]
        at += 1
    ordered[at] = new
    return at


@kernel
def _score(ordered: np.ndarray, at: int, profiles: np.ndarray, form: int, alpha: float) -> float:
    return term_score(profiles[ordered[at] & _SLOT_MASK], at + 1.0, -(ordered[at] // _ONE_USE), form, alpha)


@kernel
def _is_top(ordered: np.ndarray, at: int, profiles: np.ndarray, form: int, alpha: float, threshold: float) -> bool:
    own = _score(ordered, at, profiles, form, alpha)
    if own <= threshold:
        return False
    for rival in range(len(ordered)):  # noqa: SIM110
        if _score(ordered, rival, profiles, form, alpha) > own:
            return False
    return True


@kernel
def _list_best(
    ordered: np.ndarray, profiles: np.ndarray, form: int, alpha: float, found: np.ndarray, scores: np.ndarray
) -> int:
    """Fills `scores` with the window's highest, and the last column of `found` with their slots. Returns how many."""
    listed = 0
    for at in range(len(ordered)):
        score = _score(ordered, at, profiles, form, alpha)
        if listed < len(scores) or score > scores[-1]:
            listed = min(listed + 1, len(scores))
            to = listed - 1
            while to > 0 and scores[to - 1] < score:
                scores[to], found[to, 2] = scores[to - 1], found[to - 1, 2]
                to -= 1
            scores[to], found[to, 2] = score, ordered[at] & _SLOT_MASK
    return listed


@kernel
def _slide(
    offsets: np.ndarray,
    slots: np.ndarray,
    clock: np.ndarray,
    first_ticks: np.ndarray,
    last_ticks: np.ndarray,
    profiles: np.ndarray,
    sort_keys: np.ndarray,
    window: float,
    hop: float,
    form: int,
    alpha: float,
    threshold: float,
    top: int,
    events: np.ndarray,
    found: np.ndarray,
    scores: np.ndarray,
) -> int:
    ordered, episodes = np.empty(CAPACITY + 1, np.int64), np.empty(len(sort_keys), np.int64)
    written = 0
    for row in range(len(offsets) - 1):
        oldest, entry, stop, tick = offsets[row], offsets[row], offsets[row + 1], first_ticks[row]
        size = entry - oldest  # Not a literal 0, for which `_move` would compile a second time.
        while oldest < stop:
            # Each turn of the loop is one event: a window position, an arrival, or the emptying at the end.
            next_tick = np.int64(clock[entry] / hop) if entry < stop else last_ticks[row]
            is_position = size > 0 and tick <= next_tick and tick <= last_ticks[row]
            now = tick * hop if is_position else clock[entry] if entry < stop else np.inf
            while oldest < entry and (
                clock[oldest] < now - window
                or (not is_position and (clock[oldest] == now - window or entry - oldest == CAPACITY))
            ):
                slot = slots[oldest]
                _move(ordered, size, sort_keys[slot], sort_keys[slot] + _ONE_USE)
                sort_keys[slot] += _ONE_USE
                size -= 1 if sort_keys[slot] >= 0 else 0
                oldest += 1
            if is_position:
                listed = _list_best(ordered[:size], profiles, form, alpha, found[written:], scores[written:][:top])
                for rank in range(listed):
                    found[written + rank, 0], found[written + rank, 1] = tick, rank + 1
                written, tick = written + listed, tick + 1
            elif entry < stop:
                slot = slots[entry]
                if sort_keys[slot] >= 0:
                    ordered[size], episodes[slot] = sort_keys[slot], entry
                    size += 1
                at = _move(ordered, size, sort_keys[slot], sort_keys[slot] - _ONE_USE)
                sort_keys[slot] -= _ONE_USE
                events[0, entry], events[1, entry] = -(sort_keys[slot] // _ONE_USE), at + 1
                events[2, entry] = episodes[slot]
                if threshold < np.inf:
                    events[3, entry] = _is_top(ordered[:size], at, profiles, form, alpha, threshold)
                entry, tick = entry + 1, max(tick, next_tick + 1)
    return written
