"""A sketch is what themes look at in a conversation: its likely reasons for contact, and its commonest words."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.hashing import mix_hashes
from dialogrank.data.chunk import Chunk, part_names
from dialogrank.salience.carried import pack
from dialogrank.salience.keys import KeyTable, order_within
from dialogrank.salience.terms import is_phrase, term_keys
from dialogrank.salience.tokens import Tokens, tokenize_texts
from dialogrank.themes.openings import likely_reasons
from dialogrank.themes.schema import SKETCHES

MAX_TERMS = 400
REASON_BOOST = 0.7  # A word of the likeliest reason counts this much more.


def sketch(chunk: Chunk, rows: np.ndarray, openings: pa.ListArray, counts: pa.Table) -> pa.Table:
    """`SKETCHES` of the parts in `rows`, which the chunk closes. `counts` may cover other parts too."""
    speakers = chunk.parts["speaker_count"].take(rows).to_numpy()
    sentences, is_english = likely_reasons(openings.take(rows), speakers)

    owners = _owners(counts, part_names(chunk.parts).take(rows))
    terms, uses = counts["term"].combine_chunks().dictionary_encode(), counts["count"].to_numpy()
    keys = term_keys(terms.dictionary)
    is_word = ~is_phrase(keys) & (pc.binary_length(terms.dictionary).to_numpy() > 0)
    kept = np.flatnonzero((owners >= 0) & is_word[terms.indices.to_numpy()])
    order, places = order_within(owners[kept], -uses[kept])  # Ties go by first use, as the counts do.
    kept = kept[order[places <= MAX_TERMS]]
    offsets, kind = ragged.offsets_for(owners[kept], len(rows)), SKETCHES.field("terms").type
    said = pack(kind, offsets, term=terms.dictionary.take(terms.indices.take(kept)), count=uses[kept].astype(np.int32))
    return chunk.table(SKETCHES, rows, is_english=is_english, sentences=sentences, terms=said)


def _owners(counts: pa.Table, names: pa.Array) -> np.ndarray:
    """The position in `names` of each row's part, or -1. A part's rows stand together, so few are looked up."""
    ids, parts = counts["conversation_id"].combine_chunks(), counts["part"].to_numpy()
    opens = np.ones(len(counts), bool)
    opens[1:] = pc.not_equal(ids[1:], ids[:-1]).to_numpy(zero_copy_only=False) | (parts[1:] != parts[:-1])
    return pc.index_in(part_names(counts.filter(opens)), names).fill_null(-1).to_numpy()[np.cumsum(opens) - 1]


class Sketches:
    """A table of `SKETCHES` as flat arrays."""

    def __init__(self, table: pa.Table) -> None:
        self.count = len(table)
        self.is_english = table["is_english"].to_numpy()
        terms, sentences = (table[name].combine_chunks() for name in ("terms", "sentences"))
        self.term_rows, self.sentence_rows = (ragged.owners(ragged.offsets_of(each)) for each in (terms, sentences))
        self.terms = terms.flatten().field("term").dictionary_encode()
        self.keys = term_keys(self.terms.dictionary)[self.terms.indices.to_numpy()]
        self.uses = terms.flatten().field("count").to_numpy()
        self.sentences = sentences.flatten().field("text")
        self.weights = sentences.flatten().field("weight").to_numpy()

    @cached_property
    def tokens(self) -> Tokens:
        """Of the sentences."""
        return tokenize_texts(self.sentences)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.bincount(self.term_rows, self.uses, self.count)

    @cached_property
    def fullness(self) -> float:
        """From 0 where the conversations are one-line requests to 1 where they are whole chats or longer."""
        return float(np.interp(np.median(np.bincount(self.term_rows, minlength=self.count)), [25, 70], [0, 1]))

    @cached_property
    def best_weights(self) -> np.ndarray:
        best = np.zeros(self.count, np.float32)
        np.maximum.at(best, self.sentence_rows, self.weights)
        return best

    @cached_property
    def token_terms(self) -> np.ndarray:
        """Each token's position in `terms`. It is -1 for what its conversation did not count, such as a name."""
        own = KeyTable(mix_hashes(self.keys, self.term_rows.astype(np.uint64)))
        rows = self.sentence_rows[ragged.owners(self.tokens.offsets)]
        return own.find(mix_hashes(self.tokens.keys, rows.astype(np.uint64)))

    @cached_property
    def emphasis(self) -> np.ndarray:
        """How much each of `terms` counts in its conversation."""
        sentences = ragged.owners(self.tokens.offsets)
        rows = self.sentence_rows[sentences]
        boosts = np.zeros(len(self.keys) + 1)
        np.maximum.at(boosts, self.token_terms, np.sqrt(self.weights[sentences] / self.best_weights[rows]))
        return np.sqrt(self.uses) * (1 + REASON_BOOST * boosts[:-1])
