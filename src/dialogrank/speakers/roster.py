"""The speakers of a chunk, and the acts that wait to be tallied."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.acts.schema import BASIC_ACTS
from dialogrank.arrays import ragged
from dialogrank.arrays.packed import pack_records, unpack_records, widened
from dialogrank.data.chunk import KEY, Chunk, speaker_names
from dialogrank.speakers.measures import FIGURES, UNKNOWN, tally_acts
from dialogrank.speakers.schema import ORDERED_ACT

_PLACE = {"channel": pa.int32(), "word_index": pa.int32()}
WAITING_WORD = pa.struct({**_PLACE, "timing": pa.int8(), "opens_turn": pa.bool_()})
WAITING_ACT = pa.struct(
    {**_PLACE, **{name: ORDERED_ACT[name].type for name in ("word_count", "start", "end", "kind", "text")}}
)


class Roster:
    """Every speaker of a chunk's parts, with their running figures. A seat is a row of it."""

    def __init__(self, chunk: Chunk, known: pa.ListArray) -> None:
        self.chunk = chunk
        kind = known.type.value_type
        firsts = np.flatnonzero(chunk.column("word_index") == 0)
        class_count = kind.field("classes").type.list_size
        newcomers = _speaker_rows(
            kind,
            [chunk.words.field(name).take(firsts) for name in ("speaker", "role")],
            np.zeros(len(firsts), FIGURES),
            np.zeros((len(firsts), class_count), np.int64),
        )
        everyone = ragged.append(known, ragged.as_lists(np.searchsorted(firsts, chunk.offsets), newcomers))
        self.speakers, self.offsets = everyone.flatten(), ragged.offsets_of(everyone)
        self.parts = ragged.owners(self.offsets)
        self.tallies = unpack_records(widened(self.speakers.field("tally"), FIGURES), FIGURES)
        self.classes = self.speakers.field("classes").flatten().to_numpy().reshape(-1, class_count).copy()
        self.tallies["heard_words"] += self._sum(self.offsets[chunk.owners] + chunk.column("channel"))

    def admit(self, acts: pa.Table, classes: Sequence[str]) -> pa.ListArray:
        """Counts newly decided acts by class, and returns them as `WAITING_ACT`, by part."""
        names = self.chunk.parts.select(KEY.names).take(self.parts).append_column("speaker", self.speakers.field(0))
        seats = pc.index_in(speaker_names(acts), speaker_names(names)).to_numpy().astype(np.int64)
        self.tallies["decided_words"] += self._sum(seats, acts["word_count"].to_numpy())
        own = pc.index_in(acts["act"], pa.array(classes)).fill_null(UNKNOWN).to_numpy()
        np.add.at(self.classes, (seats[own != UNKNOWN], own[own != UNKNOWN]), 1)

        parts = self.parts[seats]
        columns = [pa.array(seats - self.offsets[parts], pa.int32())]
        columns += [acts[name].combine_chunks() for name in ("word_index", "word_count", "start", "end")]
        columns.append(pc.index_in(acts["basic_act"], pa.array(BASIC_ACTS)).fill_null(UNKNOWN).combine_chunks())
        columns.append(acts["text"].combine_chunks())
        by_part = pa.StructArray.from_arrays(columns, fields=list(WAITING_ACT)).take(np.argsort(parts, kind="stable"))
        return ragged.as_lists(ragged.offsets_for(parts, len(self.chunk)), by_part)

    def tally(self, words: pa.ListArray, acts: pa.ListArray) -> tuple[pa.ListArray, pa.ListArray, pa.ListArray]:
        """Tallies the acts that begin before their part's first undecided word.

        Returns them as `ORDERED_ACT`, and then the words and acts that are left.
        """
        word_parts, word_seats, word_index = self._locate(words)
        act_parts, act_seats, act_index = self._locate(acts)
        stops = ragged.offsets_of(words)[1:]
        undecided = np.flatnonzero(word_index >= self.tallies["decided_words"][word_seats])
        ready_until = stops.copy()
        np.minimum.at(ready_until, word_parts[undecided], undecided)

        # A speaker's words here are their latest ones, so a word's index says where it falls among them.
        origins = (np.cumsum(self._sum(word_seats)) - self.tallies["heard_words"]).astype(np.int64)
        rows = np.empty(len(word_seats), np.int64)
        rows[origins[word_seats] + word_index] = np.arange(len(rows))
        first_words = rows[origins[act_seats] + act_index]
        is_ready = first_words < ready_until[act_parts]
        ready = np.flatnonzero(is_ready)
        ready = ready[np.argsort(first_words[ready], kind="stable")]

        flat, by_part = acts.flatten(), ragged.offsets_for(act_parts[ready], len(stops))
        taken, firsts = flat.take(ready), words.flatten().take(first_words[ready])
        columns = [taken.field(name).to_numpy() for name in ("kind", "word_count", "start", "end")]
        columns.append(firsts.field("timing").fill_null(0).to_numpy())
        columns.append(firsts.field("opens_turn").fill_null(False).to_numpy(zero_copy_only=False))
        tally_acts(self.tallies, self.offsets, by_part, act_seats[ready], *map(ragged.frozen, columns))
        who = {name: self.speakers.field(name).take(act_seats[ready]) for name in ("speaker", "role")}
        fields = [who[name] if name in who else taken.field(name) for name in ORDERED_ACT.names]
        return (
            ragged.as_lists(by_part, pa.StructArray.from_arrays(fields, fields=list(ORDERED_ACT))),
            ragged.slices(words.flatten(), ready_until, stops),
            ragged.select(flat, ragged.offsets_of(acts), ~is_ready),
        )

    def as_state(self) -> pa.ListArray:
        rows = _speaker_rows(self.speakers.type, self.speakers.flatten()[:2], self.tallies, self.classes)
        return ragged.as_lists(self.offsets, rows)

    def _locate(self, lists: pa.ListArray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The part, seat and word index of each word or act."""
        parts, flat = ragged.owners(ragged.offsets_of(lists)), lists.flatten()
        return parts, self.offsets[parts] + flat.field("channel").to_numpy(), flat.field("word_index").to_numpy()

    def _sum(self, seats: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(seats, weights, len(self.parts))


def _speaker_rows(kind: pa.StructType, names: list[pa.Array], tallies: np.ndarray, classes: np.ndarray) -> pa.Array:
    counts = pa.FixedSizeListArray.from_arrays(classes.ravel(), classes.shape[1])
    return pa.StructArray.from_arrays([*names, pack_records(tallies).cast(pa.binary()), counts], fields=list(kind))
