"""Finds the conversations most like a given one, a transcript or a phrase.

A conversation earns `log(1 + 10 u r)` for each term of the query, `u` being the term's universal rank and `r` its
rate there. By Zipf's law `10 u r` is about how many times more often than usual the conversation says it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.errors import DialogrankError
from dialogrank.queries.counts import Counts, counts_of, find, number_terms, read_counts
from dialogrank.queries.index import index_terms
from dialogrank.salience.terms import is_content, is_phrase, matcher
from dialogrank.salience.tokens import phrase_candidates, tokenize_texts
from dialogrank.storage.output import Output

SIMILAR = pa.schema(
    {
        "query": pa.int32(),  # Which of the queries asked.
        "rank": pa.int32(),
        "conversation_id": pa.string(),
        "part": pa.int32(),
        "score": pa.float64(),  # 1 for saying the query's terms as densely as it does, and 0 for as anyone does.
        "terms": pa.list_(pa.string()),  # The shared terms that count most.
    }
)
QUERY_TERMS = 24  # The most telling terms stand for a long query.
SHARED_TERMS = 6
FUNCTION_WORD_WEIGHT = 0.5
ZIPF = 10


@dataclass(frozen=True)
class Queries:
    """Query `rows[i]` says the term `spellings[i]` so many times. A term may be listed twice."""

    count: int
    rows: np.ndarray
    spellings: pa.Array
    counts: np.ndarray


def similar_to_conversations(output: Output, ids: Sequence[str], limit: int = 10) -> pa.Table:
    """`SIMILAR` rows for conversations of the output. A conversation is not its own match."""
    names = pa.array(ids, pa.string())
    counts = counts_of(output, names)
    pairs = _pairs(find(names, names), find(counts["conversation_id"], names))
    spellings = counts["term"].take(pairs[1]).combine_chunks()
    queries = Queries(len(names), pairs[0], spellings, counts["count"].to_numpy()[pairs[1]])
    return _search(output, queries, limit, names)


def similar_to_texts(output: Output, texts: Sequence[str], limit: int = 10) -> pa.Table:
    """`SIMILAR` rows for phrases or whole transcripts."""
    tokens = tokenize_texts(texts)
    words, ends = np.arange(len(tokens.keys)), phrase_candidates(tokens.keys, tokens.joined)[0]
    rows = ragged.owners(tokens.offsets)[np.concatenate([words, ends])]
    spellings = pa.concat_arrays([tokens.texts(words), tokens.pair_texts(ends)])
    return _search(output, Queries(len(texts), rows, spellings, np.ones(len(rows))), limit)


def _pairs(asked: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every query with every entry whose owner it asks for."""
    order = np.argsort(owners, kind="stable")
    starts, stops = (np.searchsorted(owners[order], asked, side) for side in ("left", "right"))
    return np.repeat(np.arange(len(asked)), stops - starts), order[ragged.ranges(starts, stops)]


def _search(output: Output, queries: Queries, limit: int, own: pa.Array | None = None) -> pa.Table:
    if limit < 1:
        raise DialogrankError(f"the number of results must be at least 1, not {limit}")
    terms, keys, spellings = number_terms(queries.spellings)
    ranks, spread, usual = _universal_ranks(output, keys)
    rows, terms, weights = _weigh(queries, terms, keys, ranks, spread - (own is not None))
    corpus = read_counts(output, matcher(spellings.take(terms)))
    postings = _Postings(corpus, find(corpus.keys, keys), ranks)

    # Function words help to choose between matches, but make one only for a query that has nothing else.
    telling = is_content(keys[terms])
    telling |= np.bincount(rows, telling)[rows] == 0
    names = pa.nulls(queries.count, pa.string()) if own is None else own
    asked, owners = find(names, names), find(corpus.parts["conversation_id"], names)
    offsets, found = np.searchsorted(rows, np.arange(queries.count + 1)), []
    for query in np.flatnonzero(np.diff(offsets)):
        entries = np.arange(offsets[query], offsets[query + 1])
        main, rest = entries[telling[entries]], entries[~telling[entries]]
        scores = postings.totals(terms[main], weights[main])
        matches = np.flatnonzero((scores > 0) & (owners != asked[query]))
        scores = scores[matches] + postings.totals(terms[rest], weights[rest])[matches]
        best = np.flatnonzero(scores >= np.partition(scores, -limit)[-limit]) if len(scores) > limit else slice(None)
        order = np.argsort(-scores[best], kind="stable")[:limit]
        # Saying each term just as often as anyone does earns log 2, which is no likeness at all.
        baseline = min(np.log(2) * weights[entries].sum(), 0.5)
        likeness = np.maximum(scores[best][order] - baseline, 0) / (1 - baseline)
        found.append((np.full(len(order), query), np.arange(len(order)) + 1, matches[best][order], likeness))
    if not found:
        return SIMILAR.empty_table()
    query_of, positions, matches, scores = map(np.concatenate, zip(*found, strict=True))

    entries = ragged.ranges(offsets[query_of], offsets[query_of + 1])
    hits = np.repeat(np.arange(len(matches)), np.diff(offsets)[query_of])
    gains = telling[entries] * weights[entries] * postings.earned(terms[entries], matches[hits])
    order = _best_within(hits, gains, SHARED_TERMS)
    labels = pc.coalesce(usual, spellings).take(terms[entries[order]])
    shared = ragged.as_lists(ragged.offsets_for(hits[order], len(matches)), labels)
    return pa.table([query_of, positions, *corpus.parts.take(matches).columns, scores, shared], schema=SIMILAR)


def _weigh(
    queries: Queries, terms: np.ndarray, keys: np.ndarray, ranks: np.ndarray, others: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The queries' most telling terms, with weights under which a query would score 1 itself."""
    pairs, entries = np.unique(queries.rows << 32 | terms, return_inverse=True)
    rows, terms, counts = pairs >> 32, pairs & 0xFFFFFFFF, np.bincount(entries, queries.counts)
    weights = (1 + np.log(counts)) * np.where(is_content(keys), 1, FUNCTION_WORD_WEIGHT)[terms]
    worth = weights * np.log1p(ZIPF * ranks[terms] * counts / np.bincount(rows, counts)[rows])
    # Terms that other conversations are known to have come first. Two words count as one only if they are a phrase.
    others = np.maximum(others[terms], 0)
    promise = worth * np.where(is_phrase(keys[terms]), others, others + 0.1) / (others + 2)
    kept = _best_within(rows, promise, QUERY_TERMS)
    # Among few conversations the kept terms are just those that another has, so its share of them says nothing.
    # The score is therefore a share of what the query's most telling terms are worth, whoever else has them.
    is_fair = ~is_phrase(keys[terms]) | (others > 0)
    telling = _best_within(rows, worth * is_fair, QUERY_TERMS)
    return rows[kept], terms[kept], weights[kept] / np.bincount(rows[telling], worth[telling])[rows[kept]]


def _best_within(groups: np.ndarray, values: np.ndarray, limit: int) -> np.ndarray:
    """The indices of each group's highest values above 0, group by group."""
    order = np.flatnonzero(values > 0)
    order = order[np.lexsort((-values[order], groups[order]))]
    return order[np.arange(len(order)) - np.searchsorted(groups[order], groups[order]) < limit]


def _universal_ranks(output: Output, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """Each term's rank among all terms, the conversations that have it, and its usual spelling or null."""
    terms = index_terms(output)
    asked = find(terms["key"], keys)
    rows = np.full(len(keys), len(terms))
    rows[asked[asked >= 0]] = np.flatnonzero(asked >= 0)
    usual = terms["term"].take(pa.array(rows, mask=rows == len(terms))).combine_chunks()
    return rows + 1, np.append(terms["conversations"].to_numpy(), 0)[rows], usual


class _Postings:
    """For each term of the queries, the conversations that say it and what it earns them."""

    def __init__(self, corpus: Counts, numbers: np.ndarray, ranks: np.ndarray) -> None:
        terms = numbers[corpus.terms]
        order = np.argsort(terms.astype(np.min_scalar_type(len(ranks))), kind="stable")
        self._count, self._starts = len(corpus.parts), ragged.offsets_for(terms, len(ranks))
        self._rows = corpus.rows[order]
        self._earned = np.log1p(ZIPF * ranks[terms] * corpus.counts / corpus.lengths[corpus.rows])[order]
        self._pairs = terms[order] << 32 | self._rows

    def totals(self, terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
        totals = np.zeros(self._count)
        for start, stop, weight in zip(
            self._starts[terms].tolist(), self._starts[terms + 1].tolist(), weights, strict=True
        ):
            np.add.at(totals, self._rows[start:stop], weight * self._earned[start:stop])
        return totals

    def earned(self, terms: np.ndarray, rows: np.ndarray) -> np.ndarray:
        at = np.searchsorted(self._pairs[:-1], terms << 32 | rows)
        return self._earned[at] * (self._pairs[at] == terms << 32 | rows)
