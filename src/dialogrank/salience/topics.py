"""Cuts conversations into topic passages, a bounded distance behind the newest word."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dialogrank.arrays import ragged
from dialogrank.salience import shifts
from dialogrank.salience.carried import join, list_of, numbers, pack
from dialogrank.salience.keys import number_keys, opens_run, sum_by
from dialogrank.salience.ranks import Ranking
from dialogrank.salience.schema import TOPICS
from dialogrank.salience.shifts import BLOCK, HORIZON, SPACING
from dialogrank.salience.speech import LATEST_CLOCK, Speech
from dialogrank.salience.tags import choose_tags
from dialogrank.salience.tally import Tally
from dialogrank.salience.terms import is_content, is_phrase

PASSAGE_TERMS = 5

_BLOCKS = list_of(
    number=pa.int32(),
    time=pa.float64(),
    pause=pa.int32(),
    turns=pa.int32(),
    cue_before=pa.int32(),
    cue_after=pa.int32(),
)
_TAIL = list_of(slot=pa.int32(), block=pa.int32())
_PASSAGE = list_of(slot=pa.int32(), count=pa.int32())
TOPIC_STATE = pa.schema(
    {
        "blocks": _BLOCKS,  # The latest blocks, as far back as a decision reads,
        "tail": _TAIL,  # and their content terms.
        "passage": _PASSAGE,  # The terms known to be in the open passage.
        "passage_start": pa.float64(),
        "spoken_until": pa.int64(),  # Milliseconds.
        "last_channel": pa.int32(),
    }
)


@dataclass(frozen=True)
class Blocks:
    offsets: np.ndarray
    columns: dict[str, np.ndarray]  # The fields of `_BLOCKS`. `time` is where the longest pause ends.

    def of(self, rows: np.ndarray, block_numbers: np.ndarray) -> np.ndarray:
        return self.offsets[rows] + block_numbers - self.columns["number"][self.offsets[rows]]


def advance_topics(
    speech: Speech, tally: Tally, ranking: Ranking, earlier_lengths: np.ndarray, carried: pa.RecordBatch
) -> tuple[pa.Table, dict[str, pa.Array]]:
    """The passages that are now certain, and the next state."""
    chunk, stream = speech.chunk, speech.stream
    was_decided = np.maximum(earlier_lengths // BLOCK - HORIZON, 0)
    decided = np.where(chunk.closed, speech.lengths // BLOCK + 1, np.maximum(speech.lengths // BLOCK - HORIZON, 0))
    is_long = speech.lengths > 2 * SPACING * BLOCK
    if chunk.closed.all() and not is_long.any():
        return _whole_passages(speech, tally, ranking, carried), {}
    blocks, state = gather_blocks(speech, tally, is_long | ~chunk.closed, carried)

    entries = np.flatnonzero(is_content(stream.keys))
    tail = join(carried["tail"], np.searchsorted(entries, stream.offsets))
    rows = ragged.owners(tail.offsets)
    local_slots = tail.column("slot", tally.slots[entries] - tally.offsets[stream.rows[entries]])
    slots, in_block = local_slots + tally.offsets[rows], tail.column("block", stream.numbers[entries] // BLOCK)

    cuts = _cuts(blocks, is_long & (decided > was_decided), rows, in_block, slots, tally)
    cut_rows, cut_numbers = np.searchsorted(blocks.offsets, cuts, "right") - 1, blocks.columns["number"][cuts]
    is_new = (was_decided[cut_rows] <= cut_numbers) & (cut_numbers < decided[cut_rows])
    cuts, cut_rows, cut_numbers = cuts[is_new], cut_rows[is_new], cut_numbers[is_new]

    # Each row has its open passage and then one more for each cut.
    passages = ragged.offsets_from(np.bincount(cut_rows, minlength=len(chunk)) + 1)
    owners, last = ragged.owners(passages), passages[1:] - 1
    starts = np.empty(len(owners))
    starts[passages[:-1]] = _passage_starts(speech, carried["passage_start"])
    starts[np.arange(len(cuts)) + cut_rows + 1] = blocks.columns["time"][cuts]
    ends, is_done = np.roll(starts, -1), np.ones(len(owners), bool)
    ends[last], is_done[last] = chunk.parts["end"].to_numpy(zero_copy_only=False), chunk.closed

    settled = np.flatnonzero((was_decided[rows] <= in_block) & (in_block < decided[rows]))
    position = np.searchsorted(cut_rows << 32 | cut_numbers, rows[settled] << 32 | in_block[settled], "right")
    held = join(carried["passage"], np.searchsorted(settled, tail.offsets))
    passage_of = passages[ragged.owners(held.offsets)]
    passage_of[held.new] = position + rows[settled]
    held_slots = held.column("slot", local_slots[settled])
    groups, firsts = number_keys(ragged.offsets_for(passage_of, len(owners)), held_slots.astype(np.uint64))
    counts = sum_by(groups, held.column("count", np.ones(len(settled), np.int64)), len(firsts))
    passage_of, held_slots = passage_of[firsts], held_slots[firsts]

    held_rows, kept = owners[passage_of], is_done[passage_of]
    said, numbered = (held_slots + tally.offsets[held_rows])[kept], (np.cumsum(is_done) - 1)[passage_of[kept]]
    terms = _passage_terms(ranking, tally, numbered, said, counts[kept], int(is_done.sum()))
    table = chunk.table(TOPICS, owners[is_done], start=starts[is_done], end=ends[is_done], terms=terms)

    keep_from = np.where(chunk.closed, decided, decided - HORIZON)
    is_recent = blocks.columns["number"] >= keep_from[ragged.owners(blocks.offsets)]
    return table, state | {
        "blocks": _keep(_BLOCKS, blocks.offsets, is_recent, **blocks.columns),
        "tail": _keep(_TAIL, tail.offsets, in_block >= keep_from[rows], slot=local_slots, block=in_block),
        "passage": _keep(
            _PASSAGE, ragged.offsets_for(held_rows, len(chunk)), ~is_done[passage_of], slot=held_slots, count=counts
        ),
        "passage_start": pa.array(starts[last], from_pandas=True),
    }


def _whole_passages(speech: Speech, tally: Tally, ranking: Ranking, carried: pa.RecordBatch) -> pa.Table:
    """The quick way for conversations that closed too short to have a shift."""
    chunk, starts = speech.chunk, _passage_starts(speech, carried["passage_start"])
    terms = _passage_terms(ranking, tally, tally.rows, np.arange(len(tally.keys)), tally.counts, len(chunk))
    return chunk.table(TOPICS, np.arange(len(chunk)), start=starts, end=chunk.parts["end"], terms=terms)


def _passage_terms(
    ranking: Ranking, tally: Tally, passages: np.ndarray, slots: np.ndarray, counts: np.ndarray, passage_count: int
) -> pa.ListArray:
    ranked = np.flatnonzero(ranking.is_ranked(tally.keys[slots]))
    tags = choose_tags(ranking, tally, passages[ranked], slots[ranked], counts[ranked], limit=PASSAGE_TERMS)
    chosen = ranked[tags.chosen]
    return ragged.as_lists(ragged.offsets_for(passages[chosen], passage_count), tally.spell(slots[chosen]))


def gather_blocks(
    speech: Speech, tally: Tally, is_wanted: np.ndarray, carried: pa.RecordBatch
) -> tuple[Blocks, dict[str, pa.Array]]:
    """Adds the new words of the wanted rows to their blocks. Also returns what the next words will need."""
    stream, model = speech.stream, shifts.shift_model()
    entries = np.flatnonzero(is_wanted[stream.rows] & ~is_phrase(stream.keys))
    offsets, rows, channels = np.searchsorted(entries, stream.offsets), stream.rows[entries], stream.channels[entries]
    has_words = np.diff(offsets) > 0
    first, last = offsets[:-1][has_words], offsets[1:][has_words] - 1
    spoken_until, last_channel = (numbers(carried[name]).copy() for name in ("spoken_until", "last_channel"))

    ends = (np.minimum(speech.chunk.column("end")[speech.words[entries]], LATEST_CLOCK) * 1000).astype(np.int64)
    ends[first] = np.maximum(ends[first], spoken_until[has_words])
    ends = np.maximum.accumulate(rows << 40 | ends) & (1 << 40) - 1
    silent_from, channel_before = np.roll(ends, 1), np.roll(channels, 1)
    silent_from[first], channel_before[first] = spoken_until[has_words], last_channel[has_words]
    spoken_until[has_words], last_channel[has_words] = ends[last], channels[last]

    cues = model.cue_weights.take(model.cues.find(tally.keys)[tally.slots[entries]], axis=0)
    joined = join(carried["blocks"], offsets)
    each = {
        "number": stream.numbers[entries] // BLOCK,
        "time": stream.clock[entries],
        "pause": np.clip((stream.clock[entries] * 1000).astype(np.int64) - silent_from, 0, 1 << 30),
        "turns": (channels != channel_before).astype(np.int64),
        "cue_before": cues[:, 0],
        "cue_after": cues[:, 1],
    }
    each = {name: joined.column(name, values) for name, values in each.items()}
    starts = np.flatnonzero(opens_run(ragged.owners(joined.offsets) << 32 | each["number"]))
    at = np.arange(joined.offsets[-1])
    longest = -np.maximum.reduceat((each["pause"] << 32) - at, starts) & (1 << 32) - 1
    columns = {name: each[name][longest] for name in ("number", "time", "pause")}
    columns |= {name: np.add.reduceat(each[name], starts) for name in ("turns", "cue_before", "cue_after")}
    state = {"spoken_until": pa.array(spoken_until), "last_channel": pa.array(last_channel)}
    return Blocks(np.searchsorted(starts, joined.offsets), columns), state


def _cuts(
    blocks: Blocks, is_due: np.ndarray, rows: np.ndarray, in_block: np.ndarray, slots: np.ndarray, tally: Tally
) -> np.ndarray:
    """The blocks of the due rows that score as shifts, some of them too near the tail's ends to be trusted."""
    due = ragged.ranges(blocks.offsets[:-1][is_due], blocks.offsets[1:][is_due])
    if not len(due):
        return due
    offsets = ragged.offsets_from(np.diff(blocks.offsets) * is_due)
    chosen = Blocks(offsets, {name: values[due] for name, values in blocks.columns.items()})
    words = np.flatnonzero(is_due[rows] & shifts.is_telling(tally.keys[slots]))
    pauses, turns, *cues = (chosen.columns[name] for name in ("pause", "turns", "cue_before", "cue_after"))
    measures = shifts.measure_blocks(offsets, chosen.of(rows[words], in_block[words]), slots[words], pauses, turns)
    return due[shifts.find_shifts(offsets, measures, np.array(cues), shifts.shift_model())]


def _passage_starts(speech: Speech, carried: pa.Array) -> np.ndarray:
    chunk = speech.chunk
    first_clock = np.where(np.diff(chunk.offsets) > 0, np.append(chunk.column("clock"), 0)[chunk.offsets[:-1]], np.nan)
    return np.fmin(numbers(carried, np.nan), first_clock)


def _keep(kind: pa.DataType, offsets: np.ndarray, keep: np.ndarray, **fields: np.ndarray) -> pa.ListArray:
    kept = np.flatnonzero(keep)
    return pack(kind, np.searchsorted(kept, offsets), **{name: values[kept] for name, values in fields.items()})
