"""The words of the conversations that are shown in full, with their dialog acts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.acts.schema import BASIC_ACTS
from dialogrank.arrays import ragged
from dialogrank.report.interruptions import interruptions
from dialogrank.report.rows import rows_of, tenths
from dialogrank.storage.output import Output

MAX_WORDS = 60_000  # Of one conversation, unless it was asked for by name.


def read_transcripts(output: Output, keys: pa.Table, asked: int, measures: pa.Table) -> tuple[pa.Table, ...]:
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
    openings = voices.indices.to_numpy().astype(np.int64) << 32 | said["word_index"].to_numpy()
    order = np.argsort(openings)
    turns = order[np.searchsorted(openings[order], voice.astype(np.int64) << 32 | word_index[shown], "right") - 1]
    acts = acts.append_column("turn_start", said["start"].take(turns))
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
