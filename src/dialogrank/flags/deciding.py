"""Turns a rule's matches into flags, by when they came and by what is missing."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dialogrank.flags.matching import NO_MATCHES, Said
from dialogrank.flags.rule import Rule
from dialogrank.salience.keys import opens_run, order_within

Held = dict[str, pa.Table]  # The matches that a rule must remember, by what they are for.
_BEST_FIRST = [("row", "ascending"), ("score", "descending")]


@dataclass(frozen=True)
class Clock:
    """The times of each part."""

    start: np.ndarray
    settled: np.ndarray  # Every utterance that starts before this has been read. For a closed part it is the end.
    closed: np.ndarray
    crowded: np.ndarray  # When so many had spoken that it must be a meeting. NaN until then.


def decide(
    rule: Rule, found: dict[str, pa.Table], said: Said | None, held: Held, clock: Clock
) -> tuple[pa.Table, Held]:
    """The flags that are now certain, and what to hold for the next time. `found` has every rule's new matches."""
    matches = _in_time(rule, pa.concat_tables([held.get("matches", NO_MATCHES), found[rule.name]]), clock)
    if not rule.is_required:
        is_due = clock.closed[_rows(matches)] | (rule.last is None)
        return matches.filter(is_due), {"matches": matches.filter(~is_due)}

    news = found[rule.before] if rule.before else _in_its_place(rule, said, clock)
    instead = pa.concat_tables([held.get("instead", NO_MATCHES), news])
    instead, matches = _one_each(rule, instead, _BEST_FIRST[: 1 if rule.before else 2]), _one_each(rule, matches)
    deadline, said_at = np.full(len(clock.closed), np.inf), np.full(len(clock.closed), np.nan)
    if rule.before:
        deadline[_rows(instead)] = _times(instead)
    elif rule.within is not None:
        deadline = clock.start + rule.within
    said_at[_rows(matches)] = _times(matches)
    is_missing = (clock.closed | (clock.settled > deadline)) & ~(said_at <= deadline)
    flags = instead.filter(is_missing[_rows(instead)])
    # A match from before all time keeps the flag from being raised again.
    matches = pa.concat_tables([matches, _with(flags, "time", -np.inf)])
    return _with(flags, "score", 1.0), {"matches": matches, "instead": instead}


def _in_time(rule: Rule, matches: pa.Table, clock: Clock) -> pa.Table:
    if rule.within is not None:
        return matches.filter(_times(matches) <= clock.start[_rows(matches)] + rule.within)
    if rule.last is not None:
        return matches.filter(_times(matches) >= clock.settled[_rows(matches)] - rule.last)
    return matches


def _in_its_place(rule: Rule, said: Said | None, clock: Clock) -> pa.Table:
    """For each part, the sentence to quote if nothing matches: the role's first, or its last for a `last` rule."""
    if not said:
        return NO_MATCHES
    texts, starts = np.arange(len(said.table)), said.table["start"].to_numpy()
    in_time = starts <= clock.start[said.rows] + (np.inf if rule.within is None else rule.within)
    fitness = in_time * (1.0 + said.is_by(rule.role, texts))
    sentences = said.sentences.offsets[:-1] if rule.last is None else said.sentences.offsets[1:] - 1
    times = said.times(sentences) * (1 if rule.last is None else -1)
    order, ranks = order_within(3 * said.rows + fitness, times)
    firsts = order[ranks == 1]
    is_best = times[order] == times[firsts].repeat(np.diff(np.flatnonzero(np.append(ranks == 1, True))))
    return said.matches(sentences[order[is_best]], fitness[order[is_best]])


def _one_each(rule: Rule, matches: pa.Table, first: list[tuple[str, str]] = _BEST_FIRST[:1]) -> pa.Table:
    """Each part's earliest, or its latest for a `last` rule, among those that sort `first`."""
    by_time = ("time", "ascending" if rule.last is None else "descending")
    ordered = matches.sort_by([*first, by_time, ("speaker", "ascending"), ("quote", "ascending")])
    return ordered.filter(opens_run(_rows(ordered)))


def _with(matches: pa.Table, name: str, value: float) -> pa.Table:
    return matches.set_column(matches.column_names.index(name), name, pa.repeat(value, len(matches)))


def _rows(matches: pa.Table) -> np.ndarray:
    return matches["row"].to_numpy()


def _times(matches: pa.Table) -> np.ndarray:
    return matches["time"].to_numpy()
