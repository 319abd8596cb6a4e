"""Gathers each speaker's words into sentences, which come out in the order of their first words."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.kernels import kernel
from dialogrank.arrays.patterns import matches
from dialogrank.data.chunk import WORDS, Chunk, Timing
from dialogrank.salience.carried import numbers
from dialogrank.utterances.sentences import ends_sentence

SENTENCE = pa.struct(
    {
        "speaker": pa.string(),
        "role": pa.string(),
        "channel": pa.int32(),
        "start": pa.float64(),
        "end": pa.float64(),
        "clock": pa.float64(),
        "words": pa.list_(pa.struct({"word": pa.string(), "personal": pa.int8()})),
    }
)
SENTENCE_STATE = pa.schema({"waiting": WORDS, "waiting_numbers": pa.list_(pa.int64()), "word_count": pa.int64()})

_INTERRUPTION = 12  # More words than this from others end a sentence.
_PAUSE, _HANDOVER, _BREATH = 3.0, 1.0, 0.3  # Seconds of silence that end one; if others spoke; if it is long.
_LONG, _LONGEST = 30, 90  # Words. Only a sentence with no comma in it counts as long.
_ESTIMATED = int(Timing.ESTIMATED)


def advance_sentences(chunk: Chunk, carried: pa.RecordBatch) -> tuple[pa.ListArray, dict[str, pa.Array]]:
    """For each part, the sentences that are finished and follow no unfinished one. Then the next state."""
    before = numbers(carried["word_count"])
    count = before + np.diff(chunk.offsets)
    places = ragged.append(carried["waiting_numbers"], ragged.as_lists(chunk.offsets, ragged.ranges(before, count)))
    places, chunk = ragged.frozen(places.flatten().to_numpy()), chunk.after(carried["waiting"])
    written, codes = chunk.spellings.dictionary, chunk.spellings.indices.to_numpy()
    columns = [chunk.column(name) for name in ("channel", "start", "end", "timing", "opens_turn")]
    columns += [ends_sentence(written)[codes], matches(written, "[,;]$")[codes]]
    sentence_of, is_ready, offsets = _gather(chunk.offsets, chunk.closed, count, places, *columns)

    words, is_out = chunk.words, is_ready[sentence_of]
    rows = np.flatnonzero(is_out)
    rows = rows[np.argsort(sentence_of[rows], kind="stable")]
    bounds = ragged.offsets_from(np.bincount(sentence_of, minlength=len(is_ready))[is_ready])
    said = pa.StructArray.from_arrays([words.field("word"), words.field("personal")], ["word", "personal"])
    fields = {name: words.field(name).take(rows[bounds[:-1]]) for name in SENTENCE.names[:-1]}
    fields["end"] = pc.max_element_wise(fields["end"], words.field("end").take(rows[bounds[1:] - 1]))
    fields["words"] = ragged.as_lists(bounds, said.take(rows))
    sentences = pa.StructArray.from_arrays(list(fields.values()), fields=list(SENTENCE))
    waiting = np.flatnonzero(~is_out)
    kept = np.searchsorted(waiting, chunk.offsets)
    return ragged.as_lists(ragged.offsets_from(is_ready)[offsets], sentences), {
        "waiting": ragged.as_lists(kept, words.take(waiting)),
        "waiting_numbers": ragged.as_lists(kept, places[waiting]),
        "word_count": pa.array(count),
    }


@kernel
def _gather(
    offsets: np.ndarray,
    closed: np.ndarray,
    count: np.ndarray,
    place: np.ndarray,
    channel: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    timing: np.ndarray,
    opens_turn: np.ndarray,
    has_stop: np.ndarray,
    has_comma: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each word's sentence; whether each sentence is ready; and each part's offsets among the sentences."""
    sentence_of, last, size = np.empty((3, len(place)), np.int64)
    is_ready, is_punctuated = np.empty((2, len(place)), np.bool_)
    firsts, total = np.zeros(len(offsets), np.int64), 0
    for part in range(len(closed)):
        for word in range(offsets[part], offsets[part + 1]):
            earliest, previous = max(offsets[part], word - _INTERRUPTION - 1), word - 1
            while previous >= earliest and channel[previous] != channel[word]:
                previous -= 1
            joins = previous >= earliest and not has_stop[previous]
            if joins:
                sentence, silence = sentence_of[previous], start[word] - end[previous]
                between = place[word] - place[previous] - 1
                joins = between <= _INTERRUPTION and size[sentence] < _LONGEST
                joins = joins and not silence >= (_HANDOVER if between else _PAUSE)
                joins = joins and not (opens_turn[word] and timing[word] == _ESTIMATED)
                if size[sentence] >= _LONG and not is_punctuated[sentence]:
                    joins = joins and not (silence >= _BREATH or (opens_turn[word] and size[sentence] > 1.5 * _LONG))
            if not joins:
                sentence, total = total, total + 1
                size[sentence], is_punctuated[sentence] = 0, False
            sentence_of[word], last[sentence] = sentence, word
            size[sentence] += 1
            is_punctuated[sentence] |= has_comma[word]
        firsts[part + 1], ready = total, True
        for sentence in range(firsts[part], total):
            word = last[sentence]
            ready = ready and (closed[part] or has_stop[word] or count[part] - place[word] > _INTERRUPTION + 1)
            is_ready[sentence] = ready
    return sentence_of, is_ready[:total], firsts
