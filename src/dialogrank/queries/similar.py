"""Finds the conversations most like a given one, a transcript or a phrase.

A conversation earns `log(1 + 10 u r)` for each term of the query, `u` being the term's universal rank and `r` its
rate there. By Zipf's law `10 u r` is about how many times more often than usual the conversation says it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank import ragged
from dialogrank.errors import DialogrankError
from dialogrank.output import Output
from dialogrank.queries.counts import Counts, counts_of, find, number_terms, read_counts
from dialogrank.salience import index_files
from dialogrank.salience.terms import is_content, is_phrase, term_keys
from dialogrank.salience.tokens import phrase_candidates, tokenize_texts

SIMILAR = pa.schema(
    {
        "query": pa.int32(),  # Which of the queries asked.
        "rank": pa.int32(),
        "conversation_id": pa.string(),
        "part": pa.int32(),
        "score": pa.float64(),  # 1 for a conversation that says the query's terms as densely as the query does.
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
    pairs, entries = np.unique(queries.rows * len(keys) + terms, return_inverse=True)
    (rows, terms), counts = np.divmod(pairs, max(len(keys), 1)), np.bincount(entries, queries.counts)
    ranks, spread, usual = _universal_ranks(output, keys)
    weights = (1 + np.log(counts)) * np.where(is_content(keys), 1, FUNCTION_WORD_WEIGHT)[terms]
    worth = weights * np.log1p(ZIPF * ranks[terms] * counts / np.bincount(rows, counts)[rows])

    # Terms that other conversations are known to have come first. A pair of words counts only if it is a phrase.
    others = np.maximum(spread[terms] - (own is not None), 0)
    order = np.lexsort((-worth * (others + 0.1) / (others + 2), rows))
    order = order[~is_phrase(keys[terms[order]]) | (spread[terms[order]] > 0)]
    order = order[np.arange(len(order)) - np.searchsorted(rows[order], rows[order]) < QUERY_TERMS]
    rows, terms, weights, worth = rows[order], terms[order], weights[order], worth[order]

    wanted = np.unique(keys[terms])
    corpus = read_counts(output, lambda said: find(term_keys(said), wanted) >= 0)
    postings = _Postings(corpus, find(corpus.keys, keys), ranks)
    names = pa.nulls(queries.count, pa.string()) if own is None else own
    asked, owners = find(names, names), find(corpus.parts["conversation_id"], names)
    found, offsets = [], np.searchsorted(rows, np.arange(queries.count + 1))
    for query in np.flatnonzero(np.diff(offsets)):
        span = slice(offsets[query], offsets[query + 1])
        skipped = owners == asked[query]
        best, scores, shared = postings.best(terms[span], weights[span] / worth[span].sum(), keys, limit, skipped)
        found += [(query, rank, *hit) for rank, hit in enumerate(zip(best, scores, shared, strict=True), 1)]
    if not found:
        return SIMILAR.empty_table()
    query, rank, best, scores, shared = zip(*found, strict=True)
    labels = pc.coalesce(usual, spellings).take(np.concatenate(shared))
    lists = ragged.as_lists(ragged.offsets_from(np.array([len(terms) for terms in shared])), labels)
    return pa.table([query, rank, *corpus.parts.take(np.array(best)).columns, scores, lists], schema=SIMILAR)


def _universal_ranks(output: Output, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """Each term's rank among all terms, the conversations that have it, and its usual spelling or null."""
    version = output.folder / output.run["index"]
    with index_files.reading(lambda name: (version / name).read()):
        terms = index_files.read_table((version / index_files.TERMS_FILE).read())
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

    def best(
        self, terms: np.ndarray, weights: np.ndarray, keys: np.ndarray, limit: int, skipped: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """The best conversations for one query, their scores, and the terms that each shares."""
        spans = [slice(self._starts[term], self._starts[term + 1]) for term in terms]
        # Function words help to choose between matches, but do not make one.
        telling = is_content(keys[terms]) if is_content(keys[terms]).any() else np.ones(len(terms), bool)
        scores = np.zeros(self._count)
        for term in np.flatnonzero(telling):
            np.add.at(scores, self._rows[spans[term]], weights[term] * self._earned[spans[term]])
        matches = np.flatnonzero((scores > 0) & ~skipped)
        for term in np.flatnonzero(~telling):
            np.add.at(scores, self._rows[spans[term]], weights[term] * self._earned[spans[term]])
        if len(matches) > limit:
            matches = matches[scores[matches] >= np.partition(scores[matches], -limit)[-limit]]
        best = matches[np.argsort(-scores[matches], kind="stable")[:limit]]

        gains = np.zeros((len(best), len(terms)))
        for term in np.flatnonzero(telling & (self._starts[terms] < self._starts[terms + 1])):
            rows = self._rows[spans[term]]
            at = np.searchsorted(rows[:-1], best)
            gains[:, term] = (rows[at] == best) * weights[term] * self._earned[spans[term]][at]
        order = np.argsort(-gains, kind="stable")[:, :SHARED_TERMS]
        return best, scores[best], [terms[top[gain[top] > 0]] for gain, top in zip(gains, order, strict=True)]
