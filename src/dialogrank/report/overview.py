"""The data that speaks of the whole output: totals, alerts and trends."""

from pathlib import PurePath
from typing import Any

import numpy as np
import pyarrow.compute as pc

from dialogrank.report.explanations import latest_changes
from dialogrank.report.listing import Listing
from dialogrank.report.rows import plain, rows_of
from dialogrank.storage.output import Output

MAX_ALERTS = 1000
MAX_REJECTS = 20
MAX_QUOTE = 240  # Characters.


def overview(output: Output, listing: Listing, listed: int, with_words: bool) -> dict[str, Any]:
    table, rejects = listing.conversations, output.dataset("rejects")

    is_whole = with_words and not listing.scope  # Otherwise nothing may be quoted from what the page leaves out.

    return {
        "folder": str(output.folder),
        "name": PurePath(str(output.folder)).name,
        "totals": {"conversations": len(table), "rejects": 0 if listing.scope else rejects.count_rows()},
        "scope": listing.scope,
        "with_words": with_words,
        "asked": listing.asked,
        "alerts": _alerts(output, listing, listed * with_words),
        "rejects": rejects.head(MAX_REJECTS * is_whole, columns=["source", "position", "reason"]).to_pydict(),
        "trends": latest_changes(output, table) if is_whole else None,
    }


def _alerts(output: Output, listing: Listing, listed: int) -> dict[str, list[Any]]:
    """Those of the most notable conversations. A conversation shown in full has all its own."""
    counts = listing.conversations["alerts"].to_numpy()[:listed]
    enough = int(np.searchsorted(np.cumsum(counts), MAX_ALERTS)) + 1
    columns = ["time", "speaker", "term", "score", "threshold", "kind", "quote"]
    alerts = rows_of(output, "alerts", columns, listing.keys(min(enough, listed)))
    alerts = alerts.sort_by([("row", "ascending"), ("time", "ascending"), ("term", "ascending")]).slice(0, MAX_ALERTS)
    quotes = pc.utf8_slice_codeunits(alerts["quote"], 0, MAX_QUOTE)
    return {name: plain(alerts[name]) for name in alerts.column_names} | {"quote": plain(quotes)}
