"""The data of the conversations that are shown in full."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.analyses.registry import TABLES
from dialogrank.report import explanations, transcripts
from dialogrank.report.answers import highlights_of
from dialogrank.report.listing import Listing
from dialogrank.report.rows import by_conversation, rows_of, tenths
from dialogrank.storage.output import Output

MAX_IN_FULL = 1200
MAX_PAIRS = 30_000_000  # Each conversation in full is compared with all others, to find similar ones.
MAX_POINTS = 600  # On a timeline.
# Rough sizes in the page. They only save reading what could not fit.
_WORD_BYTES, _CONVERSATION_BYTES = 11, 4000


def choose_in_full(listing: Listing, listed: int, room: int) -> int:
    """How many of the first conversations may fit into `room` bytes."""
    most = min(MAX_IN_FULL, max(MAX_PAIRS // max(len(listing.conversations), 1), 50))
    words = listing.conversations["word_count"].to_numpy()[listing.asked : listed][:most]
    sizes = np.minimum(words, transcripts.MAX_WORDS) * _WORD_BYTES + _CONVERSATION_BYTES
    return listing.asked + int(np.searchsorted(np.cumsum(sizes), room))


def details(output: Output, listing: Listing, count: int) -> Iterator[dict[str, Any]]:
    """One for each of the listing's first `count` conversations."""
    if not count:
        return
    keys = listing.keys(count)
    shown = listing.conversations.slice(0, count)
    explained = shown["is_unusual"].fill_null(False).to_numpy() | (np.arange(count) < listing.asked)
    questions = ["start", "speaker", "text", "status"]
    measures = [name for name in TABLES["speakers"].names[2:] if name != "act_counts"]
    with ThreadPoolExecutor(1) as pool:
        similar = pool.submit(explanations.similar, output, keys, listing.conversations)
        ranks = pool.submit(explanations.plotted_ranks, output, keys)
        speakers = rows_of(output, "speakers", measures, keys)
        utterances, acts, names, cuts = transcripts.read_transcripts(output, keys, listing.asked, speakers)
        tables = {  # Each with the columns that put its rows in order.
            "utterances": (utterances, []),
            "acts": (acts, []),
            "names": (names, []),
            "saliency": (_saliency(output, keys), ["time"]),
            "topics": (rows_of(output, "topics", TABLES["topics"].names[2:], keys), ["start"]),
            "questions": (_shortened(rows_of(output, "questions", questions, keys)), ["start"]),
            "flags": (rows_of(output, "flags", ["rule", "time", "speaker", "quote", "missing"], keys), ["time"]),
            "highlights": (highlights_of(output, keys), ["start"]),
            "interruptions": (cuts, ["start"]),
            "about": (pa.table({"row": np.arange(count), "reason": shown["reason"]}), []),
            "alerts": (rows_of(output, "alerts", ["time", "speaker", "term", "kind"], keys), ["time"]),
            "tags": (rows_of(output, "terms", ["rank", "term"], keys), ["rank"]),
            "speakers": (speakers, []),
            "reasons": (explanations.reasons(output, keys, explained), ["rank"]),
            "odd": (explanations.odd_passages(output, keys, explained), []),
            "similar": (similar.result(), ["rank"]),
            "ranks": (ranks.result(), []),
        }
    sections = {name: by_conversation(table, count, order) for name, (table, order) in tables.items()}
    for values in zip(*sections.values(), strict=True):
        yield dict(zip(sections, values, strict=True))


def _shortened(questions: pa.Table) -> pa.Table:
    """The transcript has the whole of each, so its beginning will do for a list."""
    texts = pc.replace_substring_regex(questions["text"], r"^(.{140}\S{0,30}).+", r"\1 …")
    return questions.drop_columns("text").append_column("text", texts)


def _saliency(output: Output, keys: pa.Table) -> pa.Table:
    """The top term of each window, at its middle. A long conversation keeps the highest of each stretch."""
    edges = ["window_start", "window_end"]
    top = rows_of(output, "windows", [*edges, "rank", "term", "score"], keys, lambda rows: pc.equal(rows["rank"], 1))
    rows, time = top["row"].to_numpy(), (tenths(top["window_start"]) + tenths(top["window_end"])) // 2
    ends = np.zeros(len(keys), np.int64)
    np.maximum.at(ends, rows, time)
    stretch = rows.astype(np.int64) * (MAX_POINTS + 1) + time * MAX_POINTS // np.maximum(ends[rows], 1)
    order = np.lexsort([-top["score"].to_numpy(), stretch])
    kept = order[np.unique(stretch[order], return_index=True)[1]]
    return top.drop_columns([*edges, "rank"]).append_column("time", pa.array(time)).take(kept)
