"""Runs of sentences, with what the models read of them. Each thing is worked out once, when it is first needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.acts.language import not_english
from dialogrank.arrays import ragged
from dialogrank.arrays.kernels import kernel
from dialogrank.arrays.patterns import matches
from dialogrank.encoder import shipped_encoder
from dialogrank.masking.kinds import Kind
from dialogrank.salience.tokens import Tokens, tokenize
from dialogrank.utterances.sentences import Sentences, ends_sentence
from dialogrank.utterances.weights import Features

_BYTES_PER_WORD = 8  # Scripts without spaces are measured by this.
_BY_PASSAGE = ("offsets", "owners", "totals", "centrality")


def sizes_of(sentences: pa.StructArray) -> np.ndarray:
    """The length of each sentence in words."""
    offsets = ragged.offsets_of(sentences.field("words"))
    written = ragged.utf8_of(sentences.field("words").flatten().field("word"))[0]
    return np.maximum(np.diff(offsets), np.diff(written[offsets]) // _BYTES_PER_WORD)


@dataclass(frozen=True)
class Passages:
    """Passage `i` has the sentences `offsets[i]` to `offsets[i + 1]`."""

    said: pa.StructArray  # Of `SENTENCE`.
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def cut(self, starts: np.ndarray, stops: np.ndarray) -> "Passages":
        """Other passages of the same sentences, in the same order."""
        offsets = ragged.offsets_from(stops - starts)
        if offsets[-1] < len(self.said):
            return Passages(self.said.take(ragged.ranges(starts, stops)), offsets)
        same = Passages(self.said, offsets)
        vars(same).update({name: value for name, value in vars(self).items() if name not in _BY_PASSAGE})
        return same

    def column(self, name: str) -> np.ndarray:
        return self.said.field(name).to_numpy(zero_copy_only=False)

    @cached_property
    def owners(self) -> np.ndarray:
        return ragged.owners(self.offsets)

    def shifted(self, values: np.ndarray, step: int, default: float = 0) -> np.ndarray:
        """For each sentence, the value of the one `step` further on in its passage."""
        moved, (starts, stops) = np.roll(values, -step, axis=0), (self.offsets[:-1], self.offsets[1:])
        edge = (np.maximum(stops - step, starts), stops) if step > 0 else (starts, np.minimum(starts - step, stops))
        moved[ragged.ranges(*edge)] = default
        return moved

    @cached_property
    def words(self) -> pa.StructArray:
        return self.said.field("words").flatten()

    @cached_property
    def sizes(self) -> np.ndarray:
        return sizes_of(self.said)

    @cached_property
    def sentences(self) -> Sentences:
        bounds = ragged.offsets_of(self.said.field("words"))
        return Sentences(self.words.field("word").dictionary_encode(), bounds, np.arange(len(bounds)))

    @cached_property
    def texts(self) -> pa.Array:
        return pc.binary_join(ragged.as_lists(self.sentences.word_offsets, self.words.field("word")), " ")

    @cached_property
    def lowered(self) -> pa.Array:
        return pc.replace_substring(pc.ascii_lower(self.texts), "’", "'")

    @cached_property
    def features(self) -> Features:
        return Features.of(self.sentences)

    @cached_property
    def vectors(self) -> np.ndarray:
        """Integers, which add up exactly to the vector of a run of sentences."""
        return shipped_encoder().sums(self.sentences.spellings, self.sentences.word_offsets)

    @cached_property
    def totals(self) -> np.ndarray:
        """The vector of each passage."""
        return _totals(self.vectors, self.offsets)

    @cached_property
    def energies(self) -> np.ndarray:
        """The squared length of each sentence's vector, which is small for small talk."""
        return _products(self.vectors, self.vectors, np.arange(len(self.vectors)))

    @cached_property
    def centrality(self) -> np.ndarray:
        """The cosine of each sentence with the rest of its passage."""
        totals, own = self.totals, self.energies
        shared = _products(self.vectors, totals, self.owners)
        rest = _products(totals, totals, np.arange(len(self)))[self.owners] - 2 * shared + own
        return (shared - own) / np.sqrt((own + 1.0) * (rest + 1.0))

    @cached_property
    def is_name(self) -> np.ndarray:
        return self.words.field("personal").to_numpy(zero_copy_only=False) == Kind.PERSON

    @cached_property
    def tokens(self) -> Tokens:
        """A row for each sentence."""
        nothing = np.zeros(len(self.words), bool)
        return tokenize(self.sentences.spellings, self.sentences.word_offsets, nothing, nothing, self.is_name)

    @cached_property
    def is_finished(self) -> np.ndarray:
        """Whether each sentence ends with a full stop or the like."""
        sentences = self.sentences
        return ends_sentence(sentences.spellings.dictionary)[sentences.codes[sentences.word_offsets[1:] - 1]]

    @cached_property
    def is_question(self) -> np.ndarray:
        sentences = self.sentences
        return matches(sentences.spellings.dictionary, "[?？]")[sentences.codes[sentences.word_offsets[1:] - 1]]

    def opens_turn(self) -> np.ndarray:
        return self.shifted(self.column("channel"), -1, -1) != self.column("channel")

    def is_continuation(self) -> np.ndarray:
        """Whether each sentence only goes on, in lower case, from one that a pause or its length cut short."""
        firsts = self.sentences.codes[self.sentences.word_offsets[:-1]]
        is_lower = pc.utf8_is_lower(self.sentences.spellings.dictionary).to_numpy(zero_copy_only=False)[firsts]
        return is_lower & ~self.opens_turn() & ~self.shifted(self.is_finished, -1, True)

    def is_foreign(self, firsts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Whether each range of sentences is in a language other than English."""
        sentences = self.sentences
        return not_english(sentences.forms, sentences.codes, *sentences.word_offsets[np.array([firsts, stops])])


@kernel
def _totals(vectors: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    totals = np.zeros((len(offsets) - 1, vectors.shape[1]), np.int32)
    for passage in range(len(totals)):
        for row in range(offsets[passage], offsets[passage + 1]):
            for column in range(vectors.shape[1]):
                totals[passage, column] += vectors[row, column]
    return totals


@kernel
def _products(vectors: np.ndarray, others: np.ndarray, partners: np.ndarray) -> np.ndarray:
    products = np.zeros(len(vectors), np.int64)
    for row in range(len(vectors)):
        total, other = np.int64(0), others[partners[row]]
        for column in range(vectors.shape[1]):
            total += np.int64(vectors[row, column]) * other[column]
        products[row] = total
    return products
