"""Masks a stream of words, holding back those that the next few could show to be personal."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.packed import pack_records, unpack_records
from dialogrank.arrays.patterns import matches
from dialogrank.data.chunk import PARTS, WORDS, Chunk
from dialogrank.masking.finding import MEMORY, Progress, find_kinds, read_words
from dialogrank.masking.hiding import hide
from dialogrank.masking.kinds import Kind
from dialogrank.masking.labels import mask_speakers
from dialogrank.masking.metadata import mask_metadata
from dialogrank.masking.pseudonyms import Pseudonyms
from dialogrank.masking.speakers import read_speakers
from dialogrank.masking.tagger.context import CONTEXT
from dialogrank.masking.tagger.model import load_model

_CODES = pa.list_(pa.int8())


@dataclass(frozen=True)
class MaskStage:
    """Gives back the same parts with what is personal replaced. Undecided words come out with a later chunk."""

    pseudonyms: Pseudonyms = field(default_factory=Pseudonyms.of)  # They also say which kinds are masked.
    watched: tuple[str, ...] = ()  # A watch list. Its words are not kept waiting, and stay terms though they be names.

    state_schema = pa.schema(
        {
            "held": WORDS,
            "marks": _CODES,  # Of the held words that the rules for numbers have read,
            "kinds": _CODES,  # and of those that the tagger has.
            "numbers": pa.binary(MEMORY.itemsize),
            "context": pa.binary(CONTEXT.itemsize),
            "agent_first": pa.bool_(),
            # Not null for a part that release 0.1.0 began, which kept `numbers` at the start of this. Such a part
            # keeps its id, by which the later stages know it.
            "memory": pa.binary(),
        }
    )

    def advance(self, chunk: Chunk, carried: pa.RecordBatch) -> tuple[Chunk, pa.RecordBatch]:
        chunk, progress = _resume(chunk, carried)
        starts, stops = chunk.offsets[:-1], chunk.offsets[1:]
        speakers, agent_first = read_speakers(chunk, carried["agent_first"])
        words, talk = read_words(chunk, speakers, load_model()[0])
        is_watched, ends_term = self._find_watched(chunk.spellings.dictionary)
        talk.spellings["is_watched"][: len(ends_term)] = ends_term
        kinds, decided = find_kinds(words, talk, stops, chunk.closed, progress)

        masked, spellings = self._hide_words(chunk, kinds, is_watched)
        masked = self._hide_facts(mask_speakers(masked, speakers, self.pseudonyms), carried["memory"].is_valid())
        if chunk.closed.all():
            return replace(masked, known_spellings=spellings), carried
        state = {
            name: ragged.slices(pa.array(values), decided, np.maximum(ends, decided))
            for name, values, ends in progress.lists()
        } | {
            "held": ragged.slices(chunk.words, decided, stops),
            "numbers": pack_records(progress.memory),
            "context": pack_records(progress.contexts[progress.slots]),
            "agent_first": agent_first,
            "memory": pc.binary_slice(carried["memory"], 0, 0),
        }
        return masked.with_words(ragged.slices(masked.words, starts, decided)), pa.record_batch(
            state, self.state_schema
        )

    def _find_watched(self, spellings: pa.Array) -> np.ndarray:
        """Which spellings are a word of a watched term, and which are the last of one; with a plural's ending too."""
        terms = [re.findall(r"\w+", term.rpartition(":")[2]) for term in self.watched]
        if not any(terms):
            return np.zeros((2, len(spellings)), bool)
        groups = [word for term in terms for word in term], [word for term in terms for word in term[-1:]]
        return np.array([matches(spellings, rf"(?i)^\PL*({'|'.join(words)})('?e?s)?\PL*$") for words in groups])

    def _hide_words(self, chunk: Chunk, kinds: np.ndarray, is_watched: np.ndarray) -> tuple[Chunk, pa.DictionaryArray]:
        hidden = kinds * np.array([kind in self.pseudonyms.kinds for kind in Kind])[kinds]
        spellings = hide(chunk.spellings, hidden)
        names = np.flatnonzero((kinds == Kind.NAME) | (kinds == Kind.PERSON))
        hidden[names] = np.where(hidden[names], Kind.NAME, Kind.PERSON)
        hidden[names[is_watched[chunk.spellings.indices.to_numpy()[names]] & (hidden[names] == Kind.PERSON)]] = (
            Kind.ORDINARY
        )
        masked = chunk if spellings is chunk.spellings else chunk.with_field("word", spellings.dictionary_decode())
        return masked.with_field("personal", pa.array(hidden)), spellings

    def _hide_facts(self, chunk: Chunk, keeps_id: pa.Array) -> Chunk:
        ids = chunk.parts["conversation_id"]
        facts = {
            "conversation_id": pc.if_else(keeps_id, ids, self.pseudonyms.replace_all(ids)),
            "metadata": mask_metadata(chunk.parts["metadata"], self.pseudonyms),
        }
        return Chunk(pa.record_batch([facts.get(name, chunk.parts[name]) for name in PARTS.names], PARTS))


def _resume(chunk: Chunk, carried: pa.RecordBatch) -> tuple[Chunk, Progress]:
    """The chunk with the held words in front, and how far they have been read."""
    chunk = chunk.after(carried["held"])
    progress = Progress.at(chunk.offsets)
    for name, values, ends in progress.lists():
        ends += np.diff(ragged.offsets_of(carried[name]))
        values[ragged.ranges(chunk.offsets[:-1], ends)] = carried[name].flatten().to_numpy()
    numbers = carried["numbers"]
    if carried["memory"].null_count < len(carried):
        older = pc.binary_slice(pc.if_else(numbers.is_null(), carried["memory"], None), 0, MEMORY.itemsize)
        numbers = pc.coalesce(numbers, older.cast(numbers.type))
    progress.memory = unpack_records(numbers, MEMORY)
    # A context is large, so only the parts that span chunks have one of their own.
    lasting = ~chunk.closed | carried["context"].is_valid().to_numpy(zero_copy_only=False)
    progress.slots[lasting] = np.arange(lasting.sum()) + len(progress.contexts)
    progress.contexts = np.zeros(len(progress.contexts) + lasting.sum(), CONTEXT)
    progress.contexts[progress.slots[lasting]] = unpack_records(carried["context"].filter(lasting), CONTEXT)
    return chunk, progress
