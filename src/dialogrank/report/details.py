"""The data of the conversations that are shown in full."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.acts.schema import BASIC_ACTS
from dialogrank.analyses.registry import TABLES
from dialogrank.arrays import ragged
from dialogrank.report import explanations
from dialogrank.report.answers import highlights_of
from dialogrank.report.interruptions import interruptions
from dialogrank.report.listing import Listing
from dialogrank.report.rows import by_conversation, rows_of, tenths
from dialogrank.storage.output import Output

MAX_IN_FULL = 1200
MAX_PAIRS = 30_000_000  # Each conversation in full is compared with all others, to find similar ones.
MAX_WORDS = 60_000  # Of one conversation, unless it was asked for by name.
MAX_POINTS = 600  # On a timeline.
# Rough sizes in the page. They only save reading what could not fit.
_WORD_BYTES, _CONVERSATION_BYTES = 11, 4000


def choose_in_full(listing: Listing, listed: int, room: int) -> int:
    """How many of the first conversations may fit into `room` bytes."""
    most = min(MAX_IN_FULL, max(MAX_PAIRS // max(len(listing.conversations), 1), 50))
    words = listing.conversations["word_count"].to_numpy()[listing.asked : listed][:most]
    sizes = np.minimum(words, MAX_WORDS) * _WORD_BYTES + _CONVERSATION_BYTES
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
        utterances, acts, names, cuts = _transcripts(output, keys, listing.asked, speakers)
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


def _transcripts(output: Output, keys: pa.Table, asked: int, measures: pa.Table) -> tuple[pa.Table, ...]:
    """Utterances; each speaker's acts in order; the names that their numbers stand for; and interruptions."""
    whole = keys["conversation_id"].combine_chunks()[:asked]

    def early(rows: pa.Table) -> pa.ChunkedArray:
        return pc.or_(pc.less(rows["word_index"], MAX_WORDS), pc.is_in(rows["conversation_id"], whole))

    said = rows_of(
        output,
        "utterances",
        ["speaker", "role", "word_index", "word_count", "start", "end", "text", "sentiment"],
        keys,
        early,
    )
    said = said.take(np.lexsort([said["start"].to_numpy(), said["row"].to_numpy()]))
    rows, words = said["row"].to_numpy(), said["word_count"].to_numpy()
    before = np.cumsum(words) - words
    said = said.filter((rows < asked) | (before - before[np.searchsorted(rows, rows)] < MAX_WORDS))

    speakers = pc.unique(said["speaker"])

    def voices_of(table: pa.Table) -> pa.Array:
        speaker = pc.index_in(table["speaker"], speakers).fill_null(-1).to_numpy()
        return pa.array(table["row"].to_numpy().astype(np.int64) << 32 | speaker)

    # A voice is a speaker of one conversation. Each conversation numbers its own from 0, in order of first word.
    voices = voices_of(said).dictionary_encode()
    voice = voices.indices.to_numpy()
    firsts = np.unique(voice, return_index=True)[1]
    names = said.select(["row", "speaker", "role"]).take(firsts)
    owners = names["row"].to_numpy()
    numbers = np.arange(len(names)) - np.searchsorted(owners, owners)
    start = tenths(said["start"])
    utterances = said.select(["row", "word_index", "word_count", "text"])
    utterances = utterances.append_column("sentiment", pc.round(said["sentiment"], 2))
    for name, values in {"voice": numbers[voice], "start": start, "length": tenths(said["end"]) - start}.items():
        utterances = utterances.append_column(name, pa.array(values))

    shown_words = np.zeros(len(names) + 1, np.int64)  # The last stands for speakers who are not shown.
    np.maximum.at(shown_words, voice, pc.add(said["word_index"], said["word_count"]).to_numpy())
    acts = rows_of(
        output, "acts", ["speaker", "word_index", "word_count", "act", "basic_act", "start", "end"], keys, early
    )
    voice = pc.index_in(voices_of(acts), voices.dictionary).fill_null(-1).to_numpy()
    word_index = acts["word_index"].to_numpy()
    shown = np.flatnonzero(word_index < shown_words[voice])
    shown = shown[np.lexsort([word_index[shown], voice[shown]])]
    acts, voice = acts.take(shown), voice[shown]
    return utterances, _act_runs(acts, voice, owners), names, interruptions(acts, voice, owners, measures)


def _act_runs(acts: pa.Table, voice: np.ndarray, owners: np.ndarray) -> pa.Table:
    """A row for each voice, as text: its acts' word counts, and a digit for the basic act of each.

    A model with classes of its own also gives their names.
    """
    offsets = np.searchsorted(voice, np.arange(len(owners) + 1))

    def joined(values: pa.ChunkedArray, separator: str) -> pa.Array:
        strings = values.combine_chunks().cast(pa.string()).fill_null("-")
        return pc.binary_join(ragged.as_lists(offsets, strings), separator)

    runs = {
        "row": owners,
        "word_counts": joined(acts["word_count"], " "),
        "kinds": joined(pc.index_in(acts["basic_act"], pa.array(BASIC_ACTS)), ""),
    }
    if not acts["act"].equals(acts["basic_act"]):
        runs["classes"] = joined(acts["act"], "\t")
    return pa.table(runs)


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
