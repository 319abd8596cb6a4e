"""Which terms rose and fell between two bodies of conversations."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.salience.terms import is_content, is_phrase

if TYPE_CHECKING:
    from dialogrank.salience.index import Index

MOVERS = pa.schema(
    {
        "change": pa.string(),  # "new", "rose" or "fell".
        "term": pa.string(),
        "score": pa.float64(),  # Negative for a term that fell.
        "conversations": pa.int64(),
        "share": pa.float64(),
        "rank": pa.int64(),  # By the conversations that have the term. Null where none does.
        "other_conversations": pa.int64(),
        "other_share": pa.float64(),
        "other_rank": pa.int64(),
    }
)
MIN_CONVERSATIONS = 2  # One conversation is no trend.
MAX_EMPHASIS = 3


@dataclass(frozen=True)
class Usage:
    """For each term, the conversations that have it and its uses; and how many conversations there are."""

    spread: np.ndarray
    uses: np.ndarray
    conversations: int


def find_movers(
    terms: pa.Array, ours: Usage, others: Usage, limit: int, is_eligible: np.ndarray | bool = True
) -> tuple[pa.Table, np.ndarray]:
    """The terms that rose most, then those that fell most; and their positions in `terms`.

    The score is the log-likelihood ratio G² of the two shares, times their relative change, so that a rare term that
    triples beats a common one that drifts; and times the square root of how often a conversation says the term.
    """
    sides = ours, others
    share, other_share = (side.spread / max(side.conversations, 1) for side in sides)
    pooled = (ours.spread + others.spread) / max(ours.conversations + others.conversations, 1)
    g2 = 2 * sum(
        _surprise(side.spread, side.conversations * pooled)
        + _surprise(side.conversations - side.spread, side.conversations * (1 - pooled))
        for side in sides
    )
    rose = share > other_share
    spread, uses = np.where(rose, ours.spread, others.spread), np.where(rose, ours.uses, others.uses)
    emphasis = np.sqrt(np.minimum(uses / np.maximum(spread, 1), MAX_EMPHASIS))
    change = (share - other_share) / np.maximum(np.maximum(share, other_share), 1e-12)
    scores = np.where((spread >= MIN_CONVERSATIONS) & is_eligible, g2 * change * emphasis, 0)

    moved = np.flatnonzero(scores)
    by_score = pa.table({"score": np.abs(scores[moved]), "term": terms.take(moved)})
    moved = moved[pc.sort_indices(by_score, [("score", "descending"), ("term", "ascending")]).to_numpy()]
    chosen = np.concatenate([moved[rose[moved]][:limit], moved[~rose[moved]][:limit]])
    kinds = np.where(rose[chosen], np.where(others.spread[chosen] == 0, "new", "rose"), "fell")
    columns = [kinds.tolist(), terms.take(chosen), scores[chosen]]
    for side, shares in zip(sides, (share, other_share), strict=True):
        ranks = np.searchsorted(np.sort(-side.spread), -side.spread[chosen]) + 1
        columns += [side.spread[chosen], shares[chosen], pa.array(ranks, mask=side.spread[chosen] == 0)]
    return pa.table(columns, schema=MOVERS), chosen


def rank_movers(old: "Index", new: "Index", limit: int = 10) -> pa.Table:
    """What moved most from one version of an index to another, as `MOVERS`. The `other_` columns are the old one's."""
    keys, terms = with_index_terms(np.empty(0, np.uint64), pa.array([], pa.string()), new)
    keys, terms = with_index_terms(keys, terms, old)
    comparable = ~is_one_sided(keys, old, new)
    keys, terms = keys[comparable], terms.filter(comparable)
    return find_movers(terms, index_usage(new, keys), index_usage(old, keys), limit)[0]


def is_one_sided(keys: np.ndarray, first: "Index", second: "Index") -> np.ndarray:
    """The phrases that only one of two indexes learned. The other does not say how often they occur."""
    return is_phrase(keys) & ((first.vocabulary.find(keys) < 0) | (second.vocabulary.find(keys) < 0))


def with_index_terms(keys: np.ndarray, terms: pa.Array, index: "Index") -> tuple[np.ndarray, pa.Array]:
    """Some terms, followed by the index's other content terms."""
    is_added = is_content(index.vocabulary.keys)
    known = index.vocabulary.find(keys)
    is_added[known[known >= 0]] = False
    added = index.terms["term"].filter(is_added).combine_chunks()
    return np.concatenate([keys, index.vocabulary.keys[is_added]]), pa.concat_arrays([terms, added])


def index_usage(index: "Index", keys: np.ndarray) -> Usage:
    rows = index.vocabulary.find(keys)
    spread, uses = (np.append(index.terms[name].to_numpy(), 0)[rows] for name in ("conversations", "count"))
    return Usage(spread, uses, index.conversation_count)


def _surprise(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return observed * np.log(np.maximum(observed, 1e-12) / np.maximum(expected, 1e-12))
