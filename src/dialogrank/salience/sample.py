"""The reference conversations: a bounded sample of the corpus, as term keys and times. It holds no text."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.hashing import hash_strings
from dialogrank.data.chunk import KEY, Chunk, part_names
from dialogrank.salience.carried import list_of, pack
from dialogrank.salience.speech import LATEST_CLOCK
from dialogrank.salience.tally import Stream
from dialogrank.salience.tokens import tokenize_chunk

_TERMS = list_of(key=pa.uint64(), clock=pa.float32(), channel=pa.int32())
SAMPLE = pa.schema([*KEY, ("words", pa.int32()), ("terms", _TERMS)])

MAX_CONVERSATIONS = 2000
MAX_WORDS = 1_500_000
MAX_WORDS_EACH = 16_000  # Of a longer conversation, the start is kept.


def sample_conversations(chunk: Chunk) -> pa.Table:
    """A row for each whole conversation of the chunk that could be in the corpus's sample."""
    words = np.minimum(np.diff(chunk.offsets), MAX_WORDS_EACH)
    rows = _lowest(pa.table(chunk.parts.select(KEY.names)), words)
    tokens = tokenize_chunk(chunk)
    starts, stops = tokens.offsets[rows], np.searchsorted(tokens.words, chunk.offsets[rows] + words[rows])
    stops = np.minimum(stops, starts + MAX_WORDS_EACH)  # Text without spaces has many terms to a word.
    kept = ragged.ranges(starts, stops)
    clock, channel = (chunk.column(name)[tokens.words[kept]] for name in ("clock", "channel"))
    clock = np.minimum(clock, LATEST_CLOCK).astype(np.float32)
    terms = pack(_TERMS, ragged.offsets_from(stops - starts), key=tokens.keys[kept], clock=clock, channel=channel)
    return chunk.table(SAMPLE, rows, words=words[rows], terms=terms)


def merge_samples(tables: Iterable[pa.Table]) -> pa.Table:
    """The sample of all the conversations. It does not depend on how they were split or ordered."""
    sample = pa.concat_tables([SAMPLE.empty_table(), *(table.cast(SAMPLE) for table in tables)])
    sizes = np.maximum(sample["words"].to_numpy(), pc.list_value_length(sample["terms"]).to_numpy())
    # `take` would first join all the pieces, and then copy term by term.
    return pa.concat_tables([sample[:0], *(sample.slice(row, 1) for row in _lowest(sample, sizes))]).combine_chunks()


def sample_stream(sample: pa.Table) -> Stream:
    lists = sample["terms"].combine_chunks()
    offsets, terms = ragged.offsets_of(lists), lists.flatten()
    keys, clock, channels = (terms.field(name).to_numpy() for name in ("key", "clock", "channel"))
    numbers = np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))
    return Stream(offsets, keys, numbers, clock.astype(np.float64), channels)


def part_hashes(parts: pa.Table | pa.RecordBatch) -> np.ndarray:
    """What identifies each conversation part."""
    names = part_names(parts)
    return hash_strings(names.combine_chunks() if isinstance(names, pa.ChunkedArray) else names)


def _lowest(parts: pa.Table, sizes: np.ndarray) -> np.ndarray:
    """The rows with the lowest hashes, up to and with the one that fills the sample."""
    rows = np.unique(part_hashes(parts), return_index=True)[1][:MAX_CONVERSATIONS]
    return rows[np.cumsum(sizes[rows]) - sizes[rows] < MAX_WORDS]
