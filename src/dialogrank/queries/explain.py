"""The words behind a conversation's scores."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.patterns import matches
from dialogrank.data.chunk import KEY, keyed_schema
from dialogrank.encoder import shipped_encoder
from dialogrank.queries.counts import counts_of, find, find_parts, run_settings
from dialogrank.queries.index import aliases_in_force
from dialogrank.salience.aliases import alias_texts
from dialogrank.salience.keys import order_within
from dialogrank.salience.ranks import Ranking
from dialogrank.salience.terms import is_content, is_phrase, term_keys
from dialogrank.salience.tokens import tokenize_texts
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
PASSAGES = keyed_schema(speaker=pa.string(), start=pa.float64(), quote=pa.string(), nearest_theme=pa.string())
RARE_SHARE, RARE_CONVERSATIONS = 0.01, 2  # A word is rare in up to this share of the conversations, or this many.
SHORTEST_WORD = 5  # Letters. A shorter one that is said once is too often a piece of another.
SHORTEST_PASSAGE = 6  # Words. A shorter one says little by itself.
LIKELY_PASSAGES, REFERENCE_PASSAGES = 6, 4000
REASON_WEIGHT = 1.5  # What the customer came for explains a conversation best.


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
    """The words that these conversations say and few others do, leaving out what looks like a slip or an id."""
    words = _subject_words(output, ids)
    words = words.filter(words["is_rare"])
    order, positions = order_within(find_parts(words, words), -words["weight"].to_numpy())
    words = words.take(order).append_column("rank", pa.array(positions))
    return words.select(RARE_TERMS.names).cast(RARE_TERMS).filter(positions <= limit)


def unusual_passages(output: Output, ids: Sequence[str]) -> pa.Table:
    """For each of these conversations, the utterance that is least like what others say, and its nearest theme."""
    is_asked = pc.field("conversation_id").isin(pa.array(ids, pa.string()))
    conversations = output.table("conversations", [*KEY.names, "nearest_theme", "reason"], is_asked)
    said = output.table("utterances", [*KEY.names, "speaker", "start", "text"], is_asked).combine_chunks()
    said = said.sort_by([(name, "ascending") for name in (*KEY.names, "start")])
    said = said.filter(find_parts(said, conversations) >= 0)
    words, parts, texts = _subject_words(output, ids), find_parts(said, conversations), said["text"].combine_chunks()

    # First by its words: an utterance has the weight of each of the conversation's subject words that it says.
    tokens = tokenize_texts(alias_texts(texts, aliases_in_force(output)))
    keys, sizes = words["key"].to_numpy(), np.diff(tokens.offsets)
    rows, numbers = np.divmod(np.unique(ragged.owners(tokens.offsets) << 32 | find(tokens.keys, keys) + 1), 1 << 32)
    entries = find(parts[rows] << 32 | numbers, find_parts(words, conversations) << 32 | find(keys, keys) + 1)
    scores = np.bincount(rows, np.append(words["weight"].to_numpy(), 0)[entries], len(said)) / np.sqrt(sizes + 10)
    scores = (scores + 1e-6) * np.minimum(sizes / SHORTEST_PASSAGE, 1) ** 2
    order, positions = order_within(parts, -scores)
    likely = order[positions <= LIKELY_PASSAGES]

    # Then by meaning, against what is said elsewhere.
    others = output.dataset("utterances").head(REFERENCE_PASSAGES, ["text"], ~is_asked, batch_readahead=0)["text"]
    cosines = shipped_encoder().encode(texts.take(likely)) @ shipped_encoder().encode(others).T
    reasons = conversations["reason"].take(parts[likely]).to_pylist()
    has_reason = [
        bool(reason) and reason in text for reason, text in zip(reasons, texts.take(likely).to_pylist(), strict=True)
    ]
    scores = scores[likely] * (1.05 - cosines.max(1, initial=0)) * np.where(has_reason, REASON_WEIGHT, 1)
    order, positions = order_within(parts[likely], -scores)
    best = likely[order[positions == 1]]
    return pa.table([*said.take(best).columns, conversations["nearest_theme"].take(parts[best])], schema=PASSAGES)


def _subject_words(output: Output, ids: Sequence[str]) -> pa.Table:
    """The `counts` rows that could be a conversation's subject, each with a `weight` and whether it `is_rare`."""
    index, counts = output.index(), counts_of(output, ids)
    terms, uses = counts["term"].combine_chunks(), counts["count"].to_numpy()
    keys = term_keys(terms)
    rows, (_, padded_spread, conversations) = index.vocabulary.find(keys), index.vocabulary.padded
    spread, padded = np.append(index.terms["conversations"].to_numpy(), 0)[rows], np.append(padded_spread, 0)[rows]
    # A slip is said once, and an id once or twice. Where the language is not English, only that tells them from words.
    is_lettered = matches(terms, r"^[\pL\pM'-]{2,}$")
    is_known = shipped_encoder().knows(terms) & ((uses >= 2) | (pc.utf8_length(terms).to_numpy() >= SHORTEST_WORD))
    is_word = is_lettered & (is_known | (uses >= 2) & (spread >= 2)) | (uses >= 3)
    is_word &= is_content(keys) & ~is_phrase(keys) & Ranking(index.vocabulary, run_settings(output)).is_ranked(keys)
    rarity = np.log((conversations + 2) / np.maximum(padded, 1))
    columns = {"key": keys, "conversations": spread, "weight": np.sqrt(np.minimum(uses, 9) - 0.6) * rarity**2}
    columns["is_rare"] = padded <= max(RARE_SHARE * conversations, RARE_CONVERSATIONS)
    return pa.table([*counts.columns, *columns.values()], [*counts.column_names, *columns]).filter(is_word)
