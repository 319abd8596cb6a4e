"""The terms behind a conversation's scores."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dialogrank.data.chunk import keyed_schema
from dialogrank.queries.counts import counts_of, find_parts, run_settings
from dialogrank.salience.calibration import term_insistence
from dialogrank.salience.keys import order_within
from dialogrank.salience.ranks import Ranking
from dialogrank.salience.terms import is_content, is_phrase, term_keys
from dialogrank.storage.output import Output

RANK_LISTS = keyed_schema(
    term=pa.string(), count=pa.int64(), universal_rank=pa.int64(), segment_rank=pa.int64(), rrd=pa.float64()
)
RARE_TERMS = keyed_schema(
    rank=pa.int32(),
    term=pa.string(),
    count=pa.int64(),
    conversations=pa.int64(),  # In the index, which may have counted this one too.
)


def rank_lists(output: Output, ids: Sequence[str]) -> pa.Table:
    """Every ranked term of these conversations, with both its ranks and the paper's RRD, highest first."""
    ranking, counts = Ranking(output.index().vocabulary, run_settings(output)), counts_of(output, ids)
    keys = term_keys(counts["term"].combine_chunks())
    is_ranked = ranking.is_ranked(keys)
    counts, keys = counts.filter(is_ranked), keys[is_ranked]
    segments = find_parts(counts, counts)
    universal, segment, _ = ranking.score(segments, keys, counts["count"].to_numpy())
    rrd = ranking.paper_rrd(universal, segment)
    return pa.table([*counts.columns, universal, segment, rrd], schema=RANK_LISTS).take(order_within(segments, -rrd)[0])


def rare_terms(output: Output, ids: Sequence[str], limit: int = 5) -> pa.Table:
    """What makes these conversations unusual: the words that they say often and few others say at all."""
    index, counts = output.index(), counts_of(output, ids)
    keys = term_keys(counts["term"].combine_chunks())
    is_word = is_content(keys) & ~is_phrase(keys) & Ranking(index.vocabulary, run_settings(output)).is_ranked(keys)
    counts, rows = counts.filter(is_word), index.vocabulary.find(keys[is_word])
    _, padded_spread, conversations = index.vocabulary.padded
    rarity = np.log((conversations + 2) / np.maximum(np.append(padded_spread, 0)[rows], 1))
    order, positions = order_within(find_parts(counts, counts), -term_insistence(counts["count"].to_numpy(), rarity))
    spread = np.append(index.terms["conversations"].to_numpy(), 0)[rows]
    names, parts, terms, uses = counts.take(order).columns
    return pa.table([names, parts, positions, terms, uses, spread[order]], schema=RARE_TERMS).filter(positions <= limit)
