"""Labelled words: what models are fitted on and scored against."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.acts.metrics import Acts
from dialogrank.acts.training.mrda import fine_act
from dialogrank.data.chunk import Chunk
from dialogrank.errors import DialogrankError

LABELLED_WORDS = pa.schema(
    {
        "conversation_id": pa.string(),
        "speaker": pa.string(),
        "word": pa.string(),
        "start": pa.float64(),
        "end": pa.float64(),
        "timing": pa.int8(),
        "last_phone_duration": pa.float32(),
        "act_id": pa.int64(),  # The same for the words of one act, and for no others.
        "act": pa.string(),
        "tag": pa.string(),  # The MRDA tag, where there is one.
        "split": pa.string(),
    }
)


def codes(values: pa.Array) -> np.ndarray:
    """Numbers the distinct values, null among them, in order of appearance."""
    return values.dictionary_encode(null_encoding="encode").indices.to_numpy().astype(np.int64)


def changes(values: np.ndarray) -> np.ndarray:
    """Whether each value starts a run."""
    return np.append(True, values[1:] != values[:-1])[: len(values)]


def voices(conversation_ids: pa.Array, speakers: pa.Array) -> pa.Array:
    """A name for each pair of conversation and speaker."""
    return pc.binary_join_element_wise(conversation_ids, speakers.fill_null(""), "\x1f")


@dataclass(frozen=True)
class Corpus:
    """`LABELLED_WORDS` by conversation, then act by act in the order in which acts begin."""

    words: pa.RecordBatch

    def __len__(self) -> int:
        return self.words.num_rows

    def column(self, name: str) -> np.ndarray:
        return self.words[name].to_numpy(zero_copy_only=False)

    def take(self, rows: np.ndarray) -> "Corpus":
        return Corpus(self.words.take(rows))

    def where(self, keep: np.ndarray | pa.Array) -> "Corpus":
        return Corpus(self.words.filter(keep))

    def split(self, name: str) -> "Corpus":
        if name not in self.splits:
            raise DialogrankError(f"no rows have the split {name!r}; the data has {', '.join(self.splits) or 'none'}")
        return self.where(pc.equal(self.words["split"], name))

    @property
    def splits(self) -> list[str]:
        return self.words["split"].unique().drop_null().to_pylist()

    def replace(self, **columns: pa.Array | np.ndarray) -> "Corpus":
        arrays = [columns.get(name, self.words[name]) for name in LABELLED_WORDS.names]
        return Corpus(pa.record_batch(arrays, schema=LABELLED_WORDS))

    @cached_property
    def conversation(self) -> np.ndarray:
        return codes(self.words["conversation_id"])

    @cached_property
    def _voices(self) -> pa.DictionaryArray:
        return voices(self.words["conversation_id"], self.words["speaker"]).dictionary_encode()

    @cached_property
    def voice(self) -> np.ndarray:
        """Numbers the pairs of conversation and speaker."""
        return self._voices.indices.to_numpy()

    @cached_property
    def by_voice(self) -> np.ndarray:
        """The rows, one voice after another."""
        return np.argsort(self.voice, kind="stable")

    @cached_property
    def first(self) -> np.ndarray:
        """Whether each word is the first of its act."""
        return changes(self.column("act_id"))

    @cached_property
    def last(self) -> np.ndarray:
        return np.roll(self.first, -1)

    @cached_property
    def fine_acts(self) -> pa.Array:
        """Each word's class among the 17; null where it has no MRDA tag."""
        tags = self.words["tag"].dictionary_encode()
        return pa.array(map(fine_act, tags.dictionary.to_pylist()), pa.string()).take(tags.indices)

    def in_fine_classes(self) -> "Corpus":
        if self.fine_acts.null_count:
            raise DialogrankError("the fine classes need an MRDA tag, such as `s^aa`, in the `tag` column of every row")
        return self.replace(act=self.fine_acts)

    @cached_property
    def acts(self) -> Acts:
        """The acts, over the words in the order of `by_voice`."""
        firsts = np.flatnonzero(self.first[self.by_voice])
        names = self.words["act"].take(self.by_voice[firsts]).to_numpy(zero_copy_only=False)
        return Acts(np.diff(firsts, append=len(self)), names)

    def voice_of(self, conversation_ids: pa.Array, speakers: pa.Array) -> np.ndarray:
        """The number of each voice, or -1 for one that is not here."""
        return pc.index_in(voices(conversation_ids, speakers), self._voices.dictionary).fill_null(-1).to_numpy()

    def rows_of(self, chunk: Chunk) -> np.ndarray:
        """The row of each word of a chunk that was made from this corpus."""
        voice = self.voice_of(chunk.parts["conversation_id"].take(chunk.owners), chunk.words.field("speaker"))
        return self.by_voice[np.searchsorted(self.voice[self.by_voice], voice) + chunk.column("word_index")]
