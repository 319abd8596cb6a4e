"""Extends each part by its released records: its words, and the running facts about it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.data.chunk import FACTS, Timing
from dialogrank.data.ipc import single_batch
from dialogrank.data.records import NO_REJECTS, TIMESTAMP
from dialogrank.sequencing.metadata import merge_metadata
from dialogrank.sequencing.rejects import reject_records
from dialogrank.sequencing.release import Release
from dialogrank.sequencing.voices import VOICE, Voices
from dialogrank.sequencing.words import Progress, split_words, time_words

OPEN_PARTS = pa.schema(
    {
        "conversation_id": pa.string(),
        "event": pa.float64(),  # When its latest record arrived.
        "at": pa.float64(),  # Where its latest record sorted.
        "clock": pa.float64(),
        "ahead": pa.float64(),
        "origin": pa.float64(),
        "voices": pa.list_(VOICE),
        **{fact.name: fact.type for fact in FACTS},
        "metadata": pa.string(),  # As JSON, until the part closes.
    }
)


def extend_parts(release: Release, before: pa.RecordBatch) -> tuple[pa.ListArray, pa.RecordBatch, pa.Table]:
    """Returns each part's new words, its `OPEN_PARTS` row, and rejects. `before` is its last row, null if it is new."""

    def running(name: str, initial: float) -> np.ndarray:
        return before[name].fill_null(initial).to_numpy(zero_copy_only=False, writable=True)

    records, part = single_batch(release.records), ragged.owners(release.offsets)
    event = _running_maximum(running("event", -np.inf), records["event"], release.offsets)
    at = _running_maximum(running("at", 0), records["at"], release.offsets)
    metadata = merge_metadata(before["metadata"], records["metadata"], part)
    started_at = pc.coalesce(before["started_at"], ragged.first_valid(records["started_at"], release.offsets))

    words = split_words(records["text"])
    has_words = np.diff(ragged.offsets_of(words)) > 0
    if not has_words.all():
        records, words, part = records.filter(has_words), words.filter(has_words), part[has_words]
    voices, voice = Voices.meet(before["voices"], records["speaker"], part)
    in_time = voices.admit(voice, records["at"].to_numpy(), records["seq"])
    rejects = NO_REJECTS
    if not in_time.all():
        reason = "too late: this speaker's later words were already analyzed (see --lateness)"
        rejects = reject_records(pa.table(records.filter(~in_time)), reason)
        records, words, part, voice = records.filter(in_time), words.filter(in_time), part[in_time], voice[in_time]

    records = records.set_column(records.schema.get_field_index("speaker"), "speaker", voices.speakers.take(voice))
    progress = Progress(
        running("clock", 0),
        running("end", 0),
        running("origin", np.nan),
        voices.words_said,
        running("at", 0),
        running("ahead", 0),
    )
    placed = time_words(records, words, part, voice, voice - voices.offsets[part], progress)
    offsets = ragged.offsets_of(words)[ragged.offsets_for(part, len(before))]
    estimated = ragged.offsets_from(placed.field("timing").to_numpy() == Timing.ESTIMATED)[offsets]
    first_dated = pa.array(np.round(progress.origin * 1e6), from_pandas=True).cast(pa.int64()).cast(TIMESTAMP)
    after = {
        "conversation_id": release.conversation_ids,
        "event": event,
        "at": at,
        "clock": progress.clock,
        "ahead": progress.ahead,
        "origin": progress.origin,
        "voices": voices.as_lists(),
        "word_count": running("word_count", 0) + np.diff(offsets),
        "speaker_count": voices.named_counts().astype(np.int32),
        "started_at": pc.coalesce(started_at, first_dated),
        "start": pc.coalesce(before["start"], ragged.first_valid(placed.field("start"), offsets)),
        "end": progress.end,
        "timed": running("timed", True) & (np.diff(estimated) == 0),
        "metadata": metadata,
    }
    return ragged.as_lists(offsets, placed), pa.record_batch(after, OPEN_PARTS), rejects


def _running_maximum(so_far: np.ndarray, values: pa.Array, offsets: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(np.diff(offsets))
    so_far[rows] = np.maximum(so_far[rows], np.maximum.reduceat(values.to_numpy(), offsets[rows]))
    return so_far
