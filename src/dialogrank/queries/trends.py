"""What a slice of the conversations says more and less than the rest, or than an earlier index."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from dialogrank.errors import DialogrankError
from dialogrank.queries.counts import Counts, find, find_parts, read_counts, run_settings
from dialogrank.queries.phrases import with_current_phrases
from dialogrank.queries.slices import SLICE_COLUMNS, WEEK, Slice, latest_period, plausible_dates
from dialogrank.queries.spoken import count_spoken
from dialogrank.salience.movers import MOVERS, Usage, find_movers, index_usage, is_one_sided, with_index_terms
from dialogrank.salience.terms import is_content, is_phrase, matcher, term_keys
from dialogrank.salience.tokens import tokenize_texts
from dialogrank.storage.output import Output

if TYPE_CHECKING:
    from dialogrank.salience.index import Index

TRENDS = pa.schema(
    [
        *MOVERS,
        ("related", pa.list_(pa.string())),  # Terms that moved in the same conversations.
        ("examples", pa.list_(pa.string())),  # Ids of conversations that say the term.
    ]
)
HISTORY = pa.schema(
    {"term": pa.string(), "period": pa.date32(), "conversations": pa.int64(), "all_conversations": pa.int64()}
)
EXAMPLES, RELATED = 3, 4
SAME_SUBJECT = 0.6  # Two terms are one trend if this share of the conversations with either has both.
_CANDIDATES = 200  # Terms looked at each way.


@dataclass(frozen=True)
class Trends:
    table: pa.Table  # `TRENDS`: what rose or is new, best first, then what fell.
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
) -> Trends:
    """Compares a slice with the rest. By default the slice is the latest week; against an index, it is everything."""
    if limit < 1:
        raise DialogrankError(f"the number of results must be at least 1, not {limit}")
    if against and (acts or role):
        raise DialogrankError("an index does not know acts or roles, so --against cannot go with --acts or --role")
    conversations = output.table("conversations", SLICE_COLUMNS)
    if not len(conversations):
        raise DialogrankError(f"{output.folder} has no finished conversations yet")
    chosen = chosen or (Slice() if against else latest_period(conversations))
    inside, outside = chosen.sides(conversations)
    if not inside.any():
        raise DialogrankError(f"no conversation is in the slice ({chosen})")
    if not against and not outside.any():
        raise DialogrankError(f"the slice ({chosen}) leaves nothing to compare with; narrow it, or give --against")

    said = count_spoken(output, conversations, acts, role) if acts or role else _content_counts(output)
    rows = find_parts(said.parts, conversations)[said.rows]
    is_heard = (rows >= 0) & ~_is_muted(output, said.spellings)[said.terms]
    ours, theirs = (np.flatnonzero(is_heard & side[rows]) for side in (inside, outside & (against is None)))
    keys, spellings = said.keys, said.spellings
    if against:
        keys, spellings = with_index_terms(keys, spellings, against)
    usage, others = _usage(said, ours, len(keys), inside), _usage(said, theirs, len(keys), outside)
    if against:
        others = index_usage(against, keys)
        for side in (usage, others):
            side.spread[is_one_sided(keys, against, output.index()) | _is_muted(output, spellings)] = 0

    movers, terms = find_movers(spellings, usage, others, max(4 * limit, _CANDIDATES))
    rose, names = movers["score"].to_numpy() > 0, conversations["conversation_id"]
    tables = [
        _group(movers.filter(is_side), terms[is_side], said, entries, rows, names, limit)
        for is_side, entries in ((rose, ours), (~rose, theirs))
    ]
    return Trends(pa.concat_tables(tables), chosen, usage.conversations, others.conversations)


def term_history(output: Output, terms: Sequence[str], step: timedelta = WEEK) -> pa.Table:
    """How many conversations said each term in each period, the last of which ends with the newest conversation."""
    conversations = output.table("conversations", SLICE_COLUMNS[:3])
    conversations = conversations.filter(plausible_dates(conversations["started_at"]))
    if not len(conversations) or not terms:
        return HISTORY.empty_table()
    days, length = conversations["started_at"].to_numpy().astype("datetime64[D]"), max(step.days, 1)
    firsts, periods = np.unique(days.max() - (days.max() - days) // length * length - (length - 1), return_inverse=True)
    keys = term_keys(pa.array(terms, pa.string()))
    said = read_counts(output, matcher(pa.array(terms, pa.string())))
    said = with_current_phrases(output, said) if is_phrase(keys).any() else said
    rows, asked = find_parts(said.parts, conversations)[said.rows], find(said.keys, keys)[said.terms]
    cells = (asked * len(firsts) + periods[rows])[(rows >= 0) & (asked >= 0)]
    spread = np.bincount(cells, minlength=len(keys) * len(firsts)).reshape(len(keys), -1)[find(keys, keys)]
    repeated = [np.tile(column, len(keys)) for column in (firsts, np.bincount(periods))]
    return pa.table([np.repeat(terms, len(firsts)).tolist(), repeated[0], spread.ravel(), repeated[1]], schema=HISTORY)


def _content_counts(output: Output) -> Counts:
    return with_current_phrases(output, read_counts(output, lambda spellings: is_content(term_keys(spellings))))


def _is_muted(output: Output, spellings: pa.Array) -> np.ndarray:
    is_muted = np.zeros(len(spellings), bool)
    if mute := run_settings(output).mute:
        tokens = tokenize_texts(spellings)
        muted_words = np.flatnonzero(np.isin(tokens.keys, tokenize_texts(mute).keys))
        is_muted[np.searchsorted(tokens.offsets, muted_words, "right") - 1] = True
    return is_muted


def _usage(said: Counts, entries: np.ndarray, term_count: int, side: np.ndarray) -> Usage:
    terms = said.terms[entries]
    spread, uses = np.bincount(terms, minlength=term_count), np.bincount(terms, said.counts[entries], term_count)
    return Usage(spread, uses, int(side.sum()))


def _group(
    movers: pa.Table,
    terms: np.ndarray,
    said: Counts,
    entries: np.ndarray,
    rows: np.ndarray,
    names: pa.ChunkedArray,
    limit: int,
) -> pa.Table:
    """Folds terms that moved in the same conversations into the best of them, so one subject takes one row.

    Chance moves single words, and a subject moves several, so a row's score grows with the root of their number.
    """
    positions = find(said.terms[entries], terms)
    entries, positions = entries[positions >= 0], positions[positions >= 0]
    rows, counts, spellings = rows[entries], said.counts[entries], movers["term"].to_pylist()
    holders = np.zeros((len(terms), len(names) // 64 + 1), np.uint64)  # A bit for each conversation.
    np.bitwise_or.at(holders, (positions, rows // 64), np.uint64(1) << (rows % 64).astype(np.uint64))
    sizes = np.bincount(positions, minlength=len(terms))

    groups, is_free, scores = {}, np.ones(len(terms), bool), movers["score"].to_numpy().copy()
    for lead in range(len(terms)):
        if is_free[lead]:
            free = np.flatnonzero(is_free)
            both = np.bitwise_count(holders[free] & holders[lead]).sum(1)
            together = free[both > SAME_SUBJECT * (sizes[free] + sizes[lead] - both)].tolist()
            words = {word for member in (lead, *together) for word in spellings[member].split()}
            members = [other for other in free.tolist() if not words.isdisjoint(spellings[other].split())]
            is_free[members], groups[lead] = False, members
            # A phrase is one thing said, though it has two words.
            scores[lead] *= np.sqrt(max(len(words) - sum(" " in spellings[member] for member in together) / 2, 1))

    leads = sorted(groups, key=lambda lead: -abs(scores[lead]))[:limit]
    related, examples = [[spellings[other] for other in groups[lead][1 : RELATED + 1]] for lead in leads], []
    for lead in leads:
        candidates, is_member = rows[positions == lead], np.isin(positions, groups[lead], kind="table")
        strength = np.bincount(rows[is_member], np.sqrt(counts[is_member]), len(names))[candidates]
        examples.append(names.take(candidates[np.lexsort((candidates, -strength))[:EXAMPLES]]).to_pylist())
    movers = movers.set_column(MOVERS.get_field_index("score"), "score", [scores]).take(np.array(leads, np.int64))
    return pa.table([*movers.columns, related, examples], schema=TRENDS)
