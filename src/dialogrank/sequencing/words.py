"""Splits records into words and gives each word its times."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.kernels import kernel
from dialogrank.arrays.patterns import matches
from dialogrank.data.chunk import WORD, Timing

WORD_SECONDS = 0.4  # 150 words a minute.
TURN_GAP_SECONDS = 0.5
FAR_BEHIND = 600.0  # Seconds. Speech this far behind the clock shows that a wrong time has set the clock ahead.
_IS_ASCII_ALNUM = np.array([bytes([byte]).isalnum() for byte in range(256)])


def split_words(text: pa.Array) -> pa.ListArray:
    """Each text's words: whitespace-separated pieces with a letter or digit. Other pieces stay with the word before."""
    data = ragged.utf8_of(text)[1]
    if len(data) and not text.null_count and data.min() > ord(" ") and data.max() < 0x80:  # As in a table of words.
        pieces = ragged.as_lists(np.arange(len(text) + 1), text)
    else:
        pieces = pc.utf8_split_whitespace(text)
    offsets, flat = ragged.offsets_of(pieces), pieces.flatten()
    is_word = _has_letter_or_digit(flat)
    if is_word.all():
        return pieces
    words_before = ragged.offsets_from(is_word)
    follows_word = words_before[1:] > words_before[offsets[:-1]][ragged.owners(offsets)]
    kept = follows_word & (pc.binary_length(flat).to_numpy() > 0)
    groups = np.append(np.flatnonzero(is_word[kept]), kept.sum())
    return ragged.as_lists(words_before[offsets], pc.binary_join(ragged.as_lists(groups, flat.filter(kept)), " "))


def _has_letter_or_digit(pieces: pa.Array) -> np.ndarray:
    """The first byte tells for most."""
    bounds, data = ragged.utf8_of(pieces)
    found = _IS_ASCII_ALNUM[np.append(data, np.uint8(0))[bounds[:-1]]] & (np.diff(bounds) > 0)
    if not found.all():
        others = pieces.filter(~found).dictionary_encode()
        found[~found] = matches(others.dictionary, r"[\pL\pN]")[others.indices.to_numpy()]
    return found


@dataclass(frozen=True)
class Progress:
    """How far each part, and each of its speakers, has come. `time_words` moves it on."""

    clock: np.ndarray
    end: np.ndarray
    origin: np.ndarray  # The wall-clock second at which the part began, or NaN.
    words_said: np.ndarray  # By voice: a speaker within a part.
    latest: np.ndarray  # Where its latest record sorted, before these.
    ahead: np.ndarray  # By how much its clock is ahead of its speech.


def time_words(
    records: pa.RecordBatch, words: pa.ListArray, part: np.ndarray, voice: np.ndarray, channel: np.ndarray, at: Progress
) -> pa.StructArray:
    """`WORD` rows for records in their final order. `part`, `voice` and `channel` have one value a record."""
    start, end, is_word, wall_clock = (
        records[name].to_numpy(zero_copy_only=False, writable=True)
        for name in ("start", "end", "is_word", "wall_clock")
    )
    offsets = ragged.offsets_of(words)
    sizes, record = np.diff(offsets), ragged.owners(offsets)
    is_behind = start < at.latest[part] - FAR_BEHIND
    times, word_index = _spread(
        offsets,
        part,
        voice,
        start,
        end,
        is_word,
        wall_clock,
        at.clock,
        at.end,
        at.origin,
        at.words_said,
        is_behind,
        at.ahead,
    )
    timing = np.where(np.isnan(start + end), Timing.ESTIMATED, np.where(is_word, Timing.WORD, Timing.SEGMENT))
    opens_turn, ends_turn = np.zeros((2, len(record)), bool)
    opens_turn[offsets[:-1][~is_word]] = ends_turn[offsets[1:][~is_word] - 1] = True
    inherited = records.select(["speaker", "role", "last_phone_duration"])
    if (sizes != 1).any():
        inherited = inherited.take(record)
    columns = dict(zip(inherited.column_names, inherited.columns, strict=True)) | {
        "word": words.flatten(),
        "channel": channel.astype(np.int32)[record],
        "word_index": word_index,
        "start": times[0],
        "end": times[1],
        "clock": times[2],
        "timing": timing.astype(np.int8)[record],
        "opens_turn": opens_turn,
        "ends_turn": ends_turn,
        "personal": np.zeros(len(record), np.int8),
    }
    return pa.record_batch(columns, pa.schema(WORD)).to_struct_array()


@kernel
def _spread(
    offsets: np.ndarray,
    part: np.ndarray,
    voice: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    is_word: np.ndarray,
    wall_clock: np.ndarray,
    clock: np.ndarray,
    last_end: np.ndarray,
    origin: np.ndarray,
    words_said: np.ndarray,
    is_behind: np.ndarray,
    ahead: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    times = np.empty((3, offsets[-1]))
    word_index = np.empty(offsets[-1], np.int32)
    for record in range(len(part)):
        row, first, count = part[record], offsets[record], offsets[record + 1] - offsets[record]
        start, end = starts[record], ends[record]
        if np.isnan(start):
            start = last_end[row] + (0.0 if is_word[record] or last_end[row] == 0 else TURN_GAP_SECONDS)
            end = np.nan
        elif wall_clock[record]:
            if np.isnan(origin[row]):
                origin[row] = start
            start, end = max(start - origin[row], 0.0), end - origin[row]
        end = start + WORD_SECONDS * count if np.isnan(end) else max(end, start)
        last_end[row] = max(last_end[row], end)
        # The clock never goes back. It runs on from where it is, or windows and acts would stand still.
        if is_behind[record] and start + ahead[row] < clock[row] - FAR_BEHIND:
            ahead[row] = clock[row] - start
        lead = ahead[row] if start < clock[row] - FAR_BEHIND else 0.0
        for n in range(count):
            times[0, first + n] = start + (end - start) * n / count
            times[1, first + n] = end if n + 1 == count else start + (end - start) * (n + 1) / count
            clock[row] = max(clock[row], times[0, first + n] + lead)
            times[2, first + n] = clock[row]
            word_index[first + n] = words_said[voice[record]]
            words_said[voice[record]] += 1
    return times, word_index
