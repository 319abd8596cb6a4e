"""Counting and ranking a corpus, as pure functions of tables that can be split, merged and subtracted in any order."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.data.chunk import Chunk
from dialogrank.salience.index import Index
from dialogrank.salience.sample import merge_samples
from dialogrank.salience.schema import COUNTS
from dialogrank.salience.settings import SalienceSettings
from dialogrank.salience.speech import read_speech
from dialogrank.salience.tally import count_stream
from dialogrank.salience.vocabulary import build_vocabulary

TOTALS = pa.schema({"term": pa.string(), "count": pa.int64(), "conversations": pa.int64()})
WHOLE = ""  # The term under which all of a conversation's words are counted, so that totals know the corpus's size.
MAX_VOCABULARY = 1 << 20
MAX_PHRASE_CANDIDATES = 1 << 18


def count_terms(chunk: Chunk) -> pa.Table:
    """The words and candidate phrases of whole conversations, each under the form in which it was first said."""
    speech = read_speech(chunk)
    tally = count_stream(speech.stream, spell=speech.spell)
    wholes = chunk.table(COUNTS, np.arange(len(chunk)), term=pa.repeat(WHOLE, len(chunk)), count=np.diff(chunk.offsets))
    return pa.concat_tables(
        [wholes, chunk.table(COUNTS, ragged.owners(tally.offsets), term=tally.terms, count=tally.counts)]
    )


def total_counts(counts: pa.Table) -> pa.Table:
    totals = counts.group_by("term", use_threads=False).aggregate([("count", "sum"), ("count", "count")])
    return pa.table([totals["term"], totals["count_sum"], totals["count_count"]], schema=TOTALS)


def sum_totals(tables: Iterable[pa.Table]) -> pa.Table:
    """Adds totals up. Negated ones subtract, and a term that comes to nothing is dropped."""
    rows = pa.concat_tables([TOTALS.empty_table(), *(table.cast(TOTALS) for table in tables)])
    sums = rows.group_by("term", use_threads=False).aggregate([("count", "sum"), ("conversations", "sum")])
    totals = pa.table([sums["term"], sums["count_sum"], sums["conversations_sum"]], schema=TOTALS)
    return totals.filter((totals["count"].to_numpy() != 0) | (totals["conversations"].to_numpy() != 0))


def prune_totals(totals: pa.Table) -> pa.Table:
    """The terms of a finished shard that could be in the vocabulary. `build_index` prunes once more, across shards."""
    is_pair, counts = pc.match_substring(totals["term"], " ").to_numpy(), totals["count"].to_numpy()
    is_whole = pc.equal(totals["term"], WHOLE).to_numpy()
    kinds = [
        (totals.filter(is_whole), 1),
        (totals.filter(~is_whole & ~is_pair & (counts > 0)), MAX_VOCABULARY),
        (totals.filter(is_pair & (counts > 1)), MAX_PHRASE_CANDIDATES),
    ]
    commonest = [("count", "descending"), ("term", "ascending")]
    return pa.concat_tables(
        terms.take(pc.select_k_unstable(terms, limit, commonest)) if len(terms) > limit else terms
        for terms, limit in kinds
    )


def build_index(totals: pa.Table, sample: pa.Table, settings: SalienceSettings) -> Index:
    """Ranks the corpus's terms, and keeps its sample. Thresholds are calibrated when first used or stored."""
    is_whole = pc.equal(totals["term"], WHOLE)
    whole = totals.filter(is_whole)
    conversations, words = (int(whole[name].to_numpy().sum()) for name in ("conversations", "count"))
    vocabulary = build_vocabulary(prune_totals(totals.filter(pc.invert(is_whole))), conversations, words)
    return Index(vocabulary, merge_samples([sample]), settings)
