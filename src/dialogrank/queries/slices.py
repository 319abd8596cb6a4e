"""Says which conversations a question is about, and which they are compared with."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.records import TIMESTAMP
from dialogrank.errors import DialogrankError
from dialogrank.formats.cleaning import metadata_key

WEEK = timedelta(days=7)
_FAR_OFF = timedelta(days=90)
THEME_LEVELS = ["theme_id", "theme", "broad_theme"]
SLICE_COLUMNS = ["conversation_id", "part", "started_at", "timed", "is_unusual", "speaker_count", "metadata"]
SLICE_COLUMNS += THEME_LEVELS


@dataclass(frozen=True)
class Slice:
    """Conversations that meet every condition, such as `queue=billing,app` or `agent!=maria`, within a period."""

    where: Sequence[str] = ()
    since: datetime | None = None
    until: datetime | None = None  # Not included.
    against_previous: bool = False  # The rest is only the period of the same length just before.

    @property
    def has_period(self) -> bool:
        return bool(self.since or self.until)

    def sides(self, conversations: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        """The slice and the rest. With both conditions and a period, the rest is the same kind at other times."""
        matches = np.ones(len(conversations), bool)
        for condition in self.where:
            matches &= _meets(conversations, condition)
        if not self.has_period:
            return matches, ~matches
        started = _dates(conversations)
        is_inside, is_other = _within(started, self.since, self.until), _within(started, None, None)
        if self.against_previous:
            if not self.since:
                raise DialogrankError("a period needs a start, to be compared with the one before it")
            since, until = _in_utc(self.since), _in_utc(self.until or latest_period(conversations).until or self.since)
            is_other = _within(started, since - min(until - since, since - _in_utc(datetime.min)), since)
        return matches & is_inside, matches & is_other & ~is_inside

    def or_latest(self, conversations: pa.Table) -> "Slice":
        """This slice if it says what to compare; otherwise its conversations of the latest week."""
        if self.has_period or (self.where and not self.against_previous):
            return self
        return replace(latest_period(conversations), where=self.where, against_previous=self.against_previous)

    def __str__(self) -> str:
        limits = {"from": self.since, "before": self.until}
        period = [f"{word} {limit:%Y-%m-%d %H:%M}".removesuffix(" 00:00") for word, limit in limits.items() if limit]
        return " ".join([*self.where, *period]) or "all conversations"


def latest_period(conversations: pa.Table, length: timedelta = WEEK) -> Slice:
    """The whole days, in UTC, that end with the newest conversation whose date is plausible."""
    dates = _dates(conversations)
    newest = pc.max(dates.filter(plausible_dates(dates))).as_py()
    until = newest.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
    return Slice(since=until - length, until=until)


def plausible_dates(dates: pa.ChunkedArray) -> np.ndarray:
    """False for a missing date, and for a stray few far after all the others, as a mistyped year is."""
    seconds = dates.cast(pa.int64()).to_numpy() / 1e6
    ordered = np.sort(seconds[~np.isnan(seconds)])
    later = np.arange(len(ordered) - 1, 0, -1)  # How many come after each gap.
    is_stray = (later <= max(len(ordered) // 200, 1)) & (len(ordered) >= 5)
    is_future = (ordered[1:] > time.time() + WEEK.total_seconds()) & (2 * later <= len(ordered))
    is_wide = np.diff(ordered) > np.maximum(_FAR_OFF.total_seconds(), ordered[:-1] - ordered[:1])
    gaps = np.flatnonzero(is_wide & (is_stray | is_future))
    return seconds <= (ordered[gaps[0]] if len(gaps) else np.inf)


def _within(dates: pa.ChunkedArray, since: datetime | None, until: datetime | None) -> np.ndarray:
    is_inside = pc.is_valid(dates).to_numpy()
    for limit, test in ((since, pc.greater_equal), (until, pc.less)):
        if limit:
            is_inside = is_inside & test(dates, pa.scalar(_in_utc(limit), TIMESTAMP)).fill_null(False).to_numpy()
    return is_inside


def _in_utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def periods_of(dates: pa.ChunkedArray, step: timedelta) -> tuple[np.ndarray, np.ndarray]:
    """The first day of each period that has a date, and each date's period. The last ends with the newest date."""
    days, length = dates.to_numpy().astype("datetime64[D]"), max(step.days, 1)
    return np.unique(days.max() - (days.max() - days) // length * length - (length - 1), return_inverse=True)


def _dates(conversations: pa.Table) -> pa.ChunkedArray:
    if conversations["started_at"].null_count == len(conversations):
        raise DialogrankError(
            "the conversations have no dates (`started_at`), so choose a slice with --where or an index with --against"
        )
    return conversations["started_at"]


def _meets(conversations: pa.Table, condition: str) -> np.ndarray:
    name, equals, wanted = (piece.strip() for piece in condition.partition("="))
    if not equals or not name.removesuffix("!"):
        raise DialogrankError(f"a condition looks like queue=billing or queue!=billing, not {condition!r}")
    values = column_of(conversations, name.removesuffix("!").strip())
    lowered, whole = pc.utf8_lower(values), pc.utf8_lower(pa.array([wanted]))
    # A value may have a comma in it, as "Lee, Ann" does.
    choices = (
        whole
        if pc.is_in(whole, lowered).true_count
        else pc.utf8_trim_whitespace(pc.split_pattern(whole, ",")[0].values)
    )
    if absent := choices.filter(pc.invert(pc.is_in(choices, lowered))).to_pylist():
        known = ", ".join(sorted(pc.unique(values).drop_null()[:12].to_pylist()))
        raise DialogrankError(
            f"no conversation has {name.removesuffix('!')}={absent[0]}; among its values are: {known}"
        )
    matches = pc.is_in(lowered, choices).to_numpy(zero_copy_only=False)
    return ~matches if name.endswith("!") else matches


def column_of(conversations: pa.Table, name: str) -> pa.Array:
    metadata = conversations["metadata"].combine_chunks()
    carried = pc.unique(metadata.keys).to_pylist()
    own = [column for column in SLICE_COLUMNS if column not in ("metadata", "started_at")]
    if (key := metadata_key(name)) in carried:
        return pc.map_lookup(metadata, key, "first")
    if key in own:
        return conversations[key].combine_chunks().cast(pa.string())
    raise DialogrankError(f"the conversations have no column {name!r}; they have: {', '.join([*carried, *own])}")
