"""The speakers of each part: their channel numbers, and how far each has spoken."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged

VOICE = pa.struct({"speaker": pa.string(), "words": pa.int64(), "at": pa.float64(), "seq": pa.int64()})


@dataclass(frozen=True)
class Voices:
    """One voice for each speaker of each part, a part's voices in order of first word."""

    offsets: np.ndarray
    speakers: pa.Array
    words_said: np.ndarray
    at: np.ndarray  # With `seq`, the position of the voice's latest record.
    seq: np.ndarray

    @classmethod
    def meet(cls, known: pa.ListArray, speakers: pa.Array, part: np.ndarray) -> tuple["Voices", np.ndarray]:
        """Adds the records' speakers to those `known` for each part. Also returns each record's voice."""
        earlier = known.flatten()
        names = pa.concat_arrays([earlier.field("speaker"), speakers]).dictionary_encode(null_encoding="encode")
        # People type "Agent", "AGENT" and "Agent." for one speaker, who keeps the first spelling.
        folded = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(names.dictionary, "NFKC")), ".")
        name = folded.dictionary_encode(null_encoding="encode").indices.to_numpy()[names.indices.to_numpy()]
        parts = np.concatenate([ragged.owners(ragged.offsets_of(known)), part])
        pair = pa.array(parts * len(folded) + name).dictionary_encode().indices.to_numpy()
        first = np.flatnonzero(np.diff(np.maximum.accumulate(pair), prepend=-1))
        owner = parts[first]
        order = np.argsort(owner, kind="stable")

        def carried(field: str, new: float) -> np.ndarray:
            return np.append(earlier.field(field).to_numpy(), np.full(len(order) - len(earlier), new))[order]

        voices = cls(
            ragged.offsets_for(owner, len(known)),
            names.take(first[order]).dictionary_decode(),
            carried("words", 0),
            carried("at", -np.inf),
            carried("seq", 0),
        )
        return voices, np.argsort(order)[pair[len(earlier) :]]

    def admit(self, voice: np.ndarray, at: np.ndarray, seq: pa.Array) -> np.ndarray:
        """Which records, given in order, come after all that their own speaker said before. Notes the latest."""
        numbered, number = seq.is_valid().to_numpy(zero_copy_only=False), seq.fill_null(0).to_numpy()
        in_time = (at > self.at[voice]) | ((at == self.at[voice]) & ~(numbered & (number < self.seq[voice])))
        self.at[voice[in_time]] = at[in_time]
        self.seq[voice[in_time]] = number[in_time]
        return in_time

    def named_counts(self) -> np.ndarray:
        return np.diff(ragged.offsets_from(self.speakers.is_valid().to_numpy(zero_copy_only=False))[self.offsets])

    def as_lists(self) -> pa.ListArray:
        voices = pa.StructArray.from_arrays([self.speakers, self.words_said, self.at, self.seq], fields=list(VOICE))
        return ragged.as_lists(self.offsets, voices)
