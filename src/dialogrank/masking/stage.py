"""Masks a stream of words, holding back those that the next few could turn into a number or an address."""

import re

import numpy as np
import pyarrow as pa

from dialogrank.arrays import ragged
from dialogrank.arrays.packed import pack_records, unpack_records
from dialogrank.data.chunk import WORDS, Chunk
from dialogrank.masking import lexicon
from dialogrank.masking.addresses import ADDRESS_MEMORY, mark_addresses
from dialogrank.masking.numbers import ADDRESS, DIGITS, NUMBER_MEMORY, RUN, SLOTS, mark_numbers
from dialogrank.masking.words import SPAN, Words

MEMORY = np.dtype([("seen", "<i8"), ("numbers", NUMBER_MEMORY), ("runs", RUN, SLOTS), ("address", ADDRESS_MEMORY)])


class MaskStage:
    """Gives back the same parts with private words replaced. Undecided words come out with a later chunk."""

    state_schema = pa.schema({"held": WORDS, "marks": pa.list_(pa.int8()), "memory": pa.binary(MEMORY.itemsize)})

    def advance(self, chunk: Chunk, carried: pa.RecordBatch) -> tuple[Chunk, pa.RecordBatch]:
        chunk = chunk.after(carried["held"])
        starts, stops = chunk.offsets[:-1], chunk.offsets[1:]
        new = starts + np.diff(ragged.offsets_of(carried["held"]))
        marks = np.zeros(len(chunk.words), np.int8)
        marks[ragged.ranges(starts, new)] = carried["marks"].flatten().to_numpy()
        memory = unpack_records(carried["memory"], MEMORY)

        columns = tuple(map(chunk.column, ("channel", "clock", "ends_turn")))
        decided = mark(chunk.spellings, columns, new, stops, chunk.closed, memory, marks)

        spellings = hide(chunk.spellings, marks)
        masked = chunk if spellings is chunk.spellings else chunk.with_field("word", spellings.dictionary_decode())
        if chunk.closed.all():
            return Chunk(masked.parts, spellings), carried
        waiting, waiting_offsets = ragged.ranges(decided, stops), ragged.offsets_from(stops - decided)
        state = [
            ragged.as_lists(waiting_offsets, chunk.words.take(waiting)),
            ragged.as_lists(waiting_offsets, marks[waiting]),
            pack_records(memory),
        ]
        chunk = masked.with_words(ragged.slices(masked.words, starts, decided))
        return chunk, pa.record_batch(state, schema=self.state_schema)


def mark(
    spellings: pa.DictionaryArray,
    columns: tuple[np.ndarray, ...],
    new: np.ndarray,
    stops: np.ndarray,
    closed: np.ndarray,
    memory: np.ndarray,
    marks: np.ndarray,
) -> np.ndarray:
    """Marks the words from `new` to `stops` of each part, and returns where its undecided words begin.

    `columns` are the words' channel, clock and `ends_turn`.
    """
    spans = np.rec.fromarrays([new - memory["seen"], new, stops, stops, closed], dtype=SPAN).view(SPAN, np.ndarray)
    words = Words(lexicon.look_up(spellings.dictionary), spellings.indices.to_numpy(), *columns)
    numbers, runs, address = (memory[name].copy() for name in ("numbers", "runs", "address"))
    mark_numbers(words, spans, numbers, runs, marks)
    mark_addresses(words, spans, address, marks)
    memory["seen"] += stops - new
    memory["numbers"], memory["runs"], memory["address"] = numbers, runs, address
    return spans["decided"]


def hide(words: pa.DictionaryArray, marks: np.ndarray) -> pa.DictionaryArray:
    """The words with the marked ones replaced. Punctuation around a word stays."""
    rows = np.flatnonzero((marks == DIGITS) | (marks == ADDRESS))
    if not len(rows):
        return words
    codes, known = words.indices.to_numpy(zero_copy_only=False, writable=True), words.dictionary
    hidden = [
        _hide_address(word) if mark == ADDRESS else _hide_digits(word)
        for word, mark in zip(known.take(codes[rows]).to_pylist(), marks[rows].tolist(), strict=True)
    ]
    added = pa.array(hidden, pa.string()).dictionary_encode()
    codes[rows] = len(known) + added.indices.to_numpy()
    is_said = np.bincount(codes, minlength=len(known) + len(added.dictionary)) > 0  # The rest are what was hidden.
    said = pa.concat_arrays([known, added.dictionary]).filter(is_said)
    return pa.DictionaryArray.from_arrays((np.cumsum(is_said, dtype=np.int32) - 1)[codes], said, safe=False)


def _hide_digits(word: str) -> str:
    hidden, count = re.subn(r"\d", "#", word)
    return hidden if count else re.sub(r"[^\W_]+", "#", word)


def _hide_address(word: str) -> str:
    core = word.strip(lexicon.PUNCTUATION)
    before, _, after = word.partition(core)
    return f"{before}[email]{after}"
