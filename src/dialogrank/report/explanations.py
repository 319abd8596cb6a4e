"""What sets a conversation or a week apart, from `dialogrank.queries`, in the shapes that the page reads."""

from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.queries.counts import find, find_parts
from dialogrank.queries.explain import rank_lists, rare_terms, unusual_passages
from dialogrank.queries.similar import similar_to_conversations
from dialogrank.queries.slices import WEEK, latest_period, plausible_dates
from dialogrank.queries.trends import trends
from dialogrank.report.rows import plain, with_rows
from dialogrank.storage.output import Output

PLOTTED_TERMS = 120
SIMILAR, LEAST_SIMILAR = 5, 0.2
RISING, FALLING = 5, 2


def plotted_ranks(output: Output, keys: pa.Table) -> pa.Table:
    """Each conversation's highest terms, and an even spread of the others, with their positions in the sorted list."""
    ranks = with_rows(rank_lists(output, keys["conversation_id"].to_pylist()), keys)
    ranks = ranks.take(np.argsort(ranks["row"].to_numpy(), kind="stable"))
    rows = ranks["row"].to_numpy()
    positions = np.arange(len(rows)) - np.searchsorted(rows, rows)
    half = PLOTTED_TERMS // 2
    stride = -(-np.bincount(rows)[rows] // half)
    ranks = ranks.drop_columns("count").append_column("place", pa.array(positions + 1))
    return ranks.filter((positions < half) | (positions % stride == 0) | (np.bincount(rows)[rows] <= PLOTTED_TERMS))


def reasons(output: Output, keys: pa.Table, wanted: np.ndarray) -> pa.Table:
    """The words that set each conversation apart."""
    return with_rows(rare_terms(output, keys["conversation_id"].filter(wanted).to_pylist()), keys)


def odd_passages(output: Output, keys: pa.Table, wanted: np.ndarray) -> pa.Table:
    return with_rows(unusual_passages(output, keys["conversation_id"].filter(wanted).to_pylist()), keys)


def similar(output: Output, keys: pa.Table, among: pa.Table) -> pa.Table:
    """One team's page names no conversation of another, so only the matches `among` its own are kept."""
    names = pc.unique(keys["conversation_id"])
    matches = similar_to_conversations(output, names.to_pylist(), SIMILAR)
    matches = matches.filter((find_parts(matches, among) >= 0) & (matches["score"].to_numpy() >= LEAST_SIMILAR))
    # The parts of one conversation share its matches.
    askers = pa.table({"row": np.arange(len(keys)), "query": find(keys["conversation_id"], names).astype(np.int32)})
    positions = pa.table({"query": matches["query"], "position": np.arange(len(matches))})
    pairs = askers.join(positions, "query", join_type="inner", use_threads=False)
    return matches.drop_columns("query").take(pairs["position"]).append_column("row", pairs["row"])


def latest_changes(output: Output, conversations: pa.Table) -> dict[str, Any] | None:
    """The last week against the earlier ones, or the last day where there is less than a fortnight."""
    dates = conversations["started_at"]
    first, last = pc.min_max(dates.filter(plausible_dates(dates))).as_py().values()
    if first is None or first.date() == last.date():
        return None
    length = WEEK if last - first >= 2 * WEEK - timedelta(days=2) else timedelta(days=1)
    found = trends(output, latest_period(conversations, length), limit=RISING)
    score = found.table["score"].to_numpy()
    shown = [*np.flatnonzero(score > 0), *np.flatnonzero(score < 0)[:FALLING]]
    columns = ["term", "kind", "change", "share", "other_share", "conversations", "other_conversations", "related"]
    terms = found.table.select(columns).take(np.array(shown, np.int64))
    return {
        "period": "week" if length == WEEK else "day",
        "recent": found.conversations,
        "earlier": found.other_conversations,
        "terms": {name: plain(terms[name]) for name in terms.column_names},
    }
