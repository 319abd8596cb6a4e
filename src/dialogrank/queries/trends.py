"""What a slice of the conversations is more and less about than the rest, or than an earlier index."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from dialogrank.errors import DialogrankError
from dialogrank.queries.counts import find, find_parts, read_counts
from dialogrank.queries.phrases import with_current_phrases
from dialogrank.queries.slices import SLICE_COLUMNS, THEME_LEVELS, WEEK, Slice, periods_of, plausible_dates
from dialogrank.queries.spoken import count_spoken
from dialogrank.queries.term_trends import EXAMPLES, TermTrends
from dialogrank.queries.theme_trends import ThemeChange, theme_changes
from dialogrank.queries.themes import comparable, themed_conversations
from dialogrank.salience.movers import MOVERS
from dialogrank.salience.terms import is_content, is_phrase, matcher, term_keys
from dialogrank.storage.output import Output

if TYPE_CHECKING:
    from dialogrank.salience.index import Index

TRENDS = pa.schema(
    [
        *MOVERS,  # A theme's name stands in `term`.
        ("related", pa.list_(pa.string())),  # Terms that moved in the same conversations.
        ("examples", pa.list_(pa.string())),  # Ids of conversations that have it.
        ("kind", pa.string()),  # "theme", "broad theme" or "term".
        ("p_value", pa.float64()),  # For this one taken alone.
    ]
)
HISTORY = pa.schema(
    {"term": pa.string(), "period": pa.date32(), "conversations": pa.int64(), "all_conversations": pa.int64()}
)


@dataclass(frozen=True)
class Trends:
    table: pa.Table  # `TRENDS`: what rose or is new, then what fell. In each, themes come before terms.
    chosen: Slice
    conversations: int
    other_conversations: int


def trends(
    output: Output,
    chosen: Slice | None = None,
    against: "Index | None" = None,
    acts: Sequence[str] = (),
    role: str | None = None,
    limit: int = 10,
    with_chance: bool = False,
) -> Trends:
    """Compares a slice with the rest. By default the slice is the latest week; against an index, it is everything.

    Only what chance would not explain is listed, unless `with_chance` asks for the terms that moved most in any case.
    """
    if limit < 1:
        raise DialogrankError(f"the number of results must be at least 1, not {limit}")
    if against and (acts or role):
        raise DialogrankError("an index does not know acts or roles, so --against cannot go with --acts or --role")
    conversations, chosen = themed_conversations(output), chosen or Slice()
    if not len(conversations):
        raise DialogrankError(f"{output.folder} has no finished conversations yet")
    chosen = chosen if against else chosen.or_latest(conversations)
    inside, outside = chosen.sides(conversations)
    if not inside.any():
        raise DialogrankError(f"no conversation is in the slice ({chosen})")
    if not against and not outside.any():
        raise DialogrankError(f"the slice ({chosen}) leaves nothing to compare with; narrow it, or give --against")

    if acts or role:
        said = count_spoken(output, conversations, acts, role)
    else:
        said = with_current_phrases(output, read_counts(output, lambda spellings: is_content(term_keys(spellings))))
    # A theme belongs to a whole conversation, and a slice of one theme differs in its theme by definition.
    is_by_theme = not chosen.has_period and any(each.split("=")[0].strip(" !") in THEME_LEVELS for each in chosen.where)
    has_themes = not (against or acts or role or is_by_theme or with_chance)
    changes = theme_changes(comparable(output, conversations), inside, outside) if has_themes else []
    terms, rows = TermTrends(output, said, conversations, inside, outside, against), []
    for rose in (True, False):
        echoes, own = terms.changes(rose, changes, limit, with_chance)
        listed = [
            _theme_row(change, conversations, inside, outside) | {"related": related}
            for change, related in zip(changes, echoes, strict=True)
            if change.rose == rose
        ]
        rows += [*listed, *own][:limit]
    others = against.conversation_count if against else int(outside.sum())
    return Trends(pa.Table.from_pylist(rows, TRENDS), chosen, int(inside.sum()), others)


def term_history(output: Output, terms: Sequence[str], step: timedelta = WEEK) -> pa.Table:
    """How many conversations said each term in each period, the last of which ends with the newest conversation."""
    conversations = output.table("conversations", SLICE_COLUMNS[:3])
    conversations = conversations.filter(plausible_dates(conversations["started_at"]))
    if not len(conversations) or not terms:
        return HISTORY.empty_table()
    firsts, periods = periods_of(conversations["started_at"], step)
    keys = term_keys(pa.array(terms, pa.string()))
    said = read_counts(output, matcher(pa.array(terms, pa.string())))
    said = with_current_phrases(output, said) if is_phrase(keys).any() else said
    rows, asked = find_parts(said.parts, conversations)[said.rows], find(said.keys, keys)[said.terms]
    cells = (asked * len(firsts) + periods[rows])[(rows >= 0) & (asked >= 0)]
    spread = np.bincount(cells, minlength=len(keys) * len(firsts)).reshape(len(keys), -1)[find(keys, keys)]
    repeated = [np.tile(column, len(keys)) for column in (firsts, np.bincount(periods))]
    return pa.table([np.repeat(terms, len(firsts)).tolist(), repeated[0], spread.ravel(), repeated[1]], schema=HISTORY)


def _theme_row(change: ThemeChange, conversations: pa.Table, inside: np.ndarray, outside: np.ndarray) -> dict[str, Any]:
    ours, others = change.members & inside, change.members & outside
    more, fewer = (inside, outside) if change.rose else (outside, inside)
    # The examples are typical of the specific theme that changed most.
    themes, candidates = find(conversations["theme"], conversations["theme"]), np.flatnonzero(change.members & more)
    shares = [np.bincount(themes[side & change.members], minlength=len(themes)) / side.sum() for side in (more, fewer)]
    fits = conversations["theme_fit"].fill_null(0).to_numpy()[candidates]
    best = candidates[np.lexsort((-fits, (shares[1] - shares[0])[themes[candidates]]))[:EXAMPLES]]
    return {
        "change": "fell" if not change.rose else "rose" if others.any() else "new",
        "term": change.name,
        "score": -np.log(max(change.p_value, 1e-300)) * (2 if change.rose else -2),
        "conversations": ours.sum(),
        "share": ours.sum() / inside.sum(),
        "other_conversations": others.sum(),
        "other_share": others.sum() / outside.sum(),
        "examples": conversations["conversation_id"].take(best).to_pylist(),
        "kind": change.kind,
        "p_value": change.p_value,
    }
