"""Turns an output's stored utterances back into chunks, to mask them by today's rules."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.chunk import PARTS, Chunk, Timing, part_names
from dialogrank.data.ipc import single_batch
from dialogrank.data.records import make_records
from dialogrank.sequencing.sequencer import sequence
from dialogrank.sequencing.words import split_words

# "####" has no letter or digit, so it would be taken for punctuation. A letter that no transcript has stands in.
_STAND_IN = "\U00013000"
_FACTS = ("conversation_id", "part", "started_at", "timed", "metadata")


def restore_chunk(conversations: pa.Table, utterances: pa.Table) -> Chunk:
    """The words of these whole parts. An utterance's time is shared evenly among its words, as a turn's is."""
    utterances = utterances.sort_by([("start", "ascending"), ("word_index", "ascending")]).combine_chunks()
    columns = {name: utterances[name] for name in ("speaker", "role", "start", "end")} | {
        "conversation_id": part_names(utterances),
        "text": _as_words(utterances["text"].combine_chunks(), utterances["word_count"].to_numpy()),
        "source": "utterances",
        "position": np.arange(len(utterances)),
    }
    chunk = sequence(make_records(columns))
    rows = pc.index_in(chunk.parts["conversation_id"], part_names(conversations).combine_chunks())
    facts = single_batch(conversations.select(_FACTS).take(rows))
    chunk = Chunk(pa.record_batch([(facts if name in _FACTS else chunk.parts)[name] for name in PARTS.names], PARTS))
    is_timed = facts["timed"].to_numpy(zero_copy_only=False)[chunk.owners]
    chunk = chunk.with_field("timing", pa.array(np.where(is_timed, Timing.SEGMENT, Timing.ESTIMATED), pa.int8()))
    return chunk.with_field("word", pc.replace_substring(chunk.words.field("word"), _STAND_IN, "#"))


def _as_words(texts: pa.Array, counts: np.ndarray) -> pa.Array:
    """A lone "#" may be a masked word or punctuation, as in "order #". Each text's number of words tells."""
    marked = pc.replace_substring(texts, "#", _STAND_IN)
    surplus = split_words(marked).value_lengths().to_numpy() - counts
    rows = np.flatnonzero(surplus > 0)
    mended = [
        f"{text} ".replace(f" {_STAND_IN} ", " # ", extra).strip()
        for text, extra in zip(marked.take(rows).to_pylist(), surplus[rows].tolist(), strict=True)
    ]
    return pc.replace_with_mask(marked, pa.array(surplus > 0), pa.array(mended, pa.string()))
