"""The speakers of each part: their channel numbers, and how far each has spoken."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.kernels import kernel

VOICE = pa.struct(
    {
        "speaker": pa.string(),
        "words": pa.int64(),
        "at": pa.float64(),
        "seq": pa.int64(),
        "leap_from": pa.float64(),
        "leap_to": pa.float64(),
    }
)
LEAP = 60.0  # Seconds. A speaker whose times leap further may have been on hold, or have had one wrong time.


@dataclass(frozen=True)
class Voices:
    """One voice for each speaker of each part, a part's voices in order of first word."""

    offsets: np.ndarray
    speakers: pa.Array
    words_said: np.ndarray
    at: np.ndarray  # With `seq`, the position of the voice's latest record.
    seq: np.ndarray
    leap_from: np.ndarray  # The ends of its latest leap.
    leap_to: np.ndarray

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
            return np.append(
                earlier.field(field).to_numpy(zero_copy_only=False), np.full(len(order) - len(earlier), new)
            )[order]

        voices = cls(
            ragged.offsets_for(owner, len(known)),
            names.take(first[order]).dictionary_decode(),
            carried("words", 0),
            carried("at", -np.inf),
            carried("seq", 0),
            carried("leap_from", np.nan),
            carried("leap_to", np.nan),
        )
        return voices, np.argsort(order)[pair[len(earlier) :]]

    def admit(self, voice: np.ndarray, at: np.ndarray, seq: pa.Array) -> np.ndarray:
        """Which records, given in order, come after all that their own speaker said before. Notes the latest.

        So does one that falls within the speaker's latest leap, or else one wrong time would silence them.
        """
        numbered, number = seq.is_valid().to_numpy(zero_copy_only=False), seq.fill_null(0).to_numpy()
        records = (ragged.frozen(column.view()) for column in (voice, at, numbered, number))
        return _admit(self.at, self.seq, self.leap_from, self.leap_to, *records)

    def named_counts(self) -> np.ndarray:
        return np.diff(ragged.offsets_from(self.speakers.is_valid().to_numpy(zero_copy_only=False))[self.offsets])

    def as_lists(self) -> pa.ListArray:
        voices = pa.StructArray.from_arrays(
            [self.speakers, self.words_said, self.at, self.seq, self.leap_from, self.leap_to], fields=list(VOICE)
        )
        return ragged.as_lists(self.offsets, voices)


@kernel
def _admit(
    latest: np.ndarray,
    latest_seq: np.ndarray,
    leap_from: np.ndarray,
    leap_to: np.ndarray,
    voice: np.ndarray,
    at: np.ndarray,
    numbered: np.ndarray,
    seq: np.ndarray,
) -> np.ndarray:
    in_time = np.empty(len(voice), np.bool_)
    for record, own in enumerate(voice):
        now, before = at[record], latest[own]
        follows = now > before or (now == before and not (numbered[record] and seq[record] < latest_seq[own]))
        in_time[record] = follows or (now < before and leap_from[own] <= now < leap_to[own])
        if in_time[record]:
            if now - max(before, 0.0) > LEAP:
                leap_from[own], leap_to[own] = before, now
            latest[own], latest_seq[own] = now, seq[record]
    return in_time
