"""Chunks: the next words of many conversations, in their final order. The sequencer makes them; stages read them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.data.records import TIMESTAMP

CHUNK_WORDS = 250_000  # Enough to hide the fixed cost of a call, and little enough to stay small in memory.


class Timing(IntEnum):
    """Where a word's times come from."""

    WORD = 0  # The transcript timed this word.
    SEGMENT = 1  # It timed the turn or caption, whose words share that time evenly.
    ESTIMATED = 2  # It gave no end, or no times: a steady speaking pace is assumed.


WORD = pa.struct(
    {
        "word": pa.string(),  # As written. Punctuation that stood alone after it is kept with it: "quoi ?".
        "speaker": pa.string(),
        "role": pa.string(),
        "channel": pa.int32(),  # The speaker's number in this part, from 0, in order of first word.
        "word_index": pa.int32(),  # Counts the speaker's words in this part from 0.
        "start": pa.float64(),
        "end": pa.float64(),
        "clock": pa.float64(),  # The latest `start` so far. A turn's words stay together, so `start` can fall back.
        "timing": pa.int8(),
        "opens_turn": pa.bool_(),  # The first word of a turn or caption record. False throughout a word table.
        "ends_turn": pa.bool_(),  # The last word of one.
        "last_phone_duration": pa.float32(),
        "personal": pa.int8(),  # The `masking.Kind` that it was masked as, PERSON for a name that stays, or 0.
    }
)
WORDS = pa.list_(WORD)

KEY = pa.schema({"conversation_id": pa.string(), "part": pa.int32()})

# What is known of a whole part. To be read only in the chunk that closes it.
FACTS = pa.schema(
    {
        "word_count": pa.int64(),
        "speaker_count": pa.int32(),
        "started_at": TIMESTAMP,
        "start": pa.float64(),
        "end": pa.float64(),
        "timed": pa.bool_(),
        "metadata": pa.map_(pa.string(), pa.string()),
    }
)

PARTS = pa.schema([*KEY, ("closed", pa.bool_()), *FACTS, ("words", WORDS)])


def keyed_schema(**columns: pa.DataType) -> pa.Schema:
    """An output table's schema: `conversation_id`, `part`, then `columns`."""
    return pa.schema([*KEY, *columns.items()])


def part_names(parts: pa.Table | pa.RecordBatch) -> pa.Array | pa.ChunkedArray:
    """One string for each row's `KEY`."""
    return pc.binary_join_element_wise(parts["conversation_id"], parts["part"].cast(pa.string()), "/")


def speaker_names(rows: pa.Table | pa.RecordBatch) -> pa.Array | pa.ChunkedArray:
    """One string for each row's `KEY` and speaker."""
    columns = (rows[name].cast(pa.string()) for name in (*KEY.names, "speaker"))
    return pc.binary_join_element_wise(*columns, "\0", null_handling="skip")


@dataclass(frozen=True)
class Chunk:
    """One row of `PARTS` for each conversation part that has news.

    A row may hold no words, as when a part only closes. Every part has at least one word by the time it closes.
    """

    parts: pa.RecordBatch
    known_spellings: pa.DictionaryArray | None = field(default=None, compare=False)  # Saves encoding them again.

    def __len__(self) -> int:
        return self.parts.num_rows

    @cached_property
    def closed(self) -> np.ndarray:
        return self.parts["closed"].to_numpy(zero_copy_only=False)

    @cached_property
    def offsets(self) -> np.ndarray:
        """Part `i` has words `offsets[i]` to `offsets[i + 1]`."""
        return ragged.offsets_of(self.parts["words"])

    @cached_property
    def owners(self) -> np.ndarray:
        """The row of each word's part."""
        return ragged.owners(self.offsets)

    @cached_property
    def words(self) -> pa.StructArray:
        return self.parts["words"].flatten()

    @cached_property
    def spellings(self) -> pa.DictionaryArray:
        """The words, dictionary-encoded, so that work on text is done once for each distinct spelling."""
        return self.words.field("word").dictionary_encode() if self.known_spellings is None else self.known_spellings

    def column(self, name: str) -> np.ndarray:
        """A numeric field of `WORD`, read-only. Null reads as NaN."""
        return ragged.frozen(self.words.field(name).to_numpy(zero_copy_only=False))

    def with_words(self, words: pa.ListArray) -> "Chunk":
        return Chunk(self.parts.set_column(PARTS.get_field_index("words"), "words", words))

    def with_field(self, name: str, values: pa.Array) -> "Chunk":
        """This chunk with one field of `WORD` replaced."""
        fields = self.words.flatten()
        fields[WORD.get_field_index(name)] = values
        return self.with_words(ragged.as_lists(self.offsets, pa.StructArray.from_arrays(fields, fields=list(WORD))))

    def after(self, earlier: pa.ListArray) -> "Chunk":
        """This chunk with words carried over from before, one list a part, put in front."""
        return self.with_words(ragged.append(earlier, self.parts["words"])) if ragged.offsets_of(earlier)[-1] else self

    def cut(self, starts: np.ndarray, stops: np.ndarray, rows: np.ndarray, is_last: np.ndarray) -> "Chunk":
        """The parts in `rows`, each with only the words from its start to its stop. Only a last cut closes a part."""
        parts = self.parts.select(PARTS.names[:-1]).take(rows)
        parts = parts.set_column(PARTS.get_field_index("closed"), "closed", pa.array(self.closed[rows] & is_last))
        return Chunk(parts.append_column("words", ragged.slices(self.words, starts, stops)))

    def split(self, max_words: int) -> Iterator["Chunk"]:
        """The same words as chunks of bounded size. A part is cut only if it is too long by itself."""
        if len(self.words) <= max_words:
            yield self
            return
        row = 0
        while row < len(self):
            start, stop = self.offsets[row : row + 2]
            if stop - start <= max_words:
                fitting = int(np.searchsorted(self.offsets, start + max_words, "right")) - 1
                yield Chunk(self.parts[row:fitting])
                row = fitting
                continue
            for first in np.arange(start, stop, max_words)[:, None]:
                last = np.minimum(first + max_words, stop)
                yield self.cut(first, last, np.array([row]), last == stop)
            row += 1

    def texts(self, word_rows: np.ndarray, offsets: np.ndarray) -> pa.StringArray:
        """The text of each group of words, the groups being `word_rows` cut at `offsets`."""
        return pc.binary_join(ragged.as_lists(offsets, self.words.field("word").take(word_rows)), " ")

    def table(self, schema: pa.Schema, part_rows: np.ndarray, **columns: pa.Array | np.ndarray) -> pa.Table:
        """Rows of an output table, each keyed by the part in `part_rows`."""
        keys = self.parts.select(KEY.names).take(part_rows)
        return pa.table(dict(zip(KEY.names, keys.columns, strict=True)) | columns, schema=schema)
