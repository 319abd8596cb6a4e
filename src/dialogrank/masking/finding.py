"""Finds the kind of each word: first the tagger reads it, then the rules for long numbers."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dialogrank.arrays import ragged
from dialogrank.data.chunk import Chunk
from dialogrank.masking import lexicon
from dialogrank.masking.kinds import Kind
from dialogrank.masking.numbers import ADDRESS, DIGITS, NUMBER_MEMORY, RUN, SLOTS, mark_numbers
from dialogrank.masking.speakers import NAME_PARTS, Speakers, name_parts
from dialogrank.masking.tagger.context import CONTEXT
from dialogrank.masking.tagger.model import Vocabulary, load_model
from dialogrank.masking.tagger.reading import Talk, tag_words
from dialogrank.masking.tagger.spellings import describe
from dialogrank.masking.words import SPAN, Words

MEMORY = np.dtype([("seen", "<i8"), ("numbers", NUMBER_MEMORY), ("runs", RUN, SLOTS)])


@dataclass
class Progress:
    """How far the tagger and the rules have read each part, and what they found. `find_kinds` moves it on."""

    kinds: np.ndarray  # The tagger's, for each word.
    marks: np.ndarray  # The rules'.
    tagged: np.ndarray  # For each part, where they end.
    marked: np.ndarray
    memory: np.ndarray  # The rules', for each part.
    slots: np.ndarray  # See `tag_words`.
    contexts: np.ndarray

    @classmethod
    def at(cls, offsets: np.ndarray) -> "Progress":
        """Before the first word of each part."""
        (kinds, marks), count = np.zeros((2, offsets[-1]), np.int8), len(offsets) - 1
        tagged, marked, memory = offsets[:-1].copy(), offsets[:-1].copy(), np.zeros(count, MEMORY)
        return cls(kinds, marks, tagged, marked, memory, np.ones(count, np.int64), np.zeros(2, CONTEXT))

    def lists(self) -> list[tuple[str, np.ndarray, np.ndarray]]:
        return [("kinds", self.kinds, self.tagged), ("marks", self.marks, self.marked)]


def read_words(chunk: Chunk, speakers: Speakers, vocabulary: Vocabulary) -> tuple[Words, Talk]:
    columns = tuple(map(chunk.column, ("channel", "clock", "opens_turn", "ends_turn")))
    return prepare(chunk.spellings, columns, speakers, vocabulary)


def prepare(
    spellings: pa.DictionaryArray, columns: tuple[np.ndarray, ...], speakers: Speakers, vocabulary: Vocabulary
) -> tuple[Words, Talk]:
    """`columns` are the last four of `Words`."""
    names = [name_parts(label)[:NAME_PARTS] for label, _ in speakers.pairs]
    texts = pa.concat_arrays([spellings.dictionary, pa.array([part for name in names for part in name], pa.string())])
    entries = lexicon.look_up(texts)
    described = describe(texts, entries, vocabulary)
    stems = np.zeros((len(names), NAME_PARTS), np.uint32)
    is_named = np.arange(NAME_PARTS) < np.array([len(name) for name in names], np.int64)[:, None]
    stems[is_named] = described["stem"][len(spellings.dictionary) :]
    words = Words(entries, ragged.frozen(spellings.indices.to_numpy()), *columns)
    return words, Talk(described, speakers.rows, speakers.parties, stems)


def find_kinds(
    words: Words, talk: Talk, stops: np.ndarray, closed: np.ndarray, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Reads each part up to its stop. Returns each word's kind, and where each part's undecided words begin."""
    memory, kinds, marks = progress.memory, progress.kinds, progress.marks
    spans = np.zeros(len(stops), SPAN)
    spans["new"], spans["stop"], spans["decided"], spans["closed"] = progress.tagged, stops, stops, closed
    tag_words(words, talk, spans, progress.slots, progress.contexts, *load_model(), kinds)
    progress.tagged = spans["decided"].copy()

    # The rules are ahead of the tagger only in a stream that an older release began.
    spans["origin"], spans["new"] = progress.marked - memory["seen"], progress.marked
    spans["stop"] = progress.marked = np.maximum(progress.tagged, progress.marked)
    numbers, runs = memory["numbers"].copy(), memory["runs"].copy()
    mark_numbers(words, spans, numbers, runs, kinds, marks)
    memory["seen"], memory["numbers"], memory["runs"] = spans["stop"] - spans["origin"], numbers, runs

    found = np.where(kinds == Kind.REFERENCE, np.int8(0), kinds)
    found[(marks == DIGITS) & ((found == Kind.ORDINARY) | (found == Kind.PERSON))] = Kind.NUMBER
    found[marks == ADDRESS] = Kind.EMAIL
    return found, spans["decided"]
