"""A chunk's words as a stream of terms, read with the few words before them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.data.chunk import Chunk
from dialogrank.salience.carried import Joined, join, list_of, pack
from dialogrank.salience.tally import Stream
from dialogrank.salience.terms import is_phrase
from dialogrank.salience.tokens import Tokens, names_in, phrase_candidates, tokenize, tokenize_chunk

RECENT_WORDS = 20  # Kept for quotes, and for phrases that straddle two chunks.
RECENT = list_of(word=pa.string(), channel=pa.int32(), is_name=pa.int8())
LATEST_CLOCK = 1e9  # Seconds. Beyond it, window positions and milliseconds would outgrow their integers.


@dataclass(frozen=True)
class Speech:
    chunk: Chunk
    stream: Stream
    lengths: np.ndarray  # Each conversation's single-word terms so far.
    words: np.ndarray  # For each entry of the stream, its word in the chunk
    entries: np.ndarray  # and its position in `tokens`.
    # The rest cover the recent words too.
    tokens: Tokens
    joined: Joined
    written: pa.Array
    channels: np.ndarray
    is_name: np.ndarray

    def spell(self, entries: np.ndarray) -> pa.Array:
        """Entries of the stream as they were said."""
        positions, phrases = self.entries[entries], is_phrase(self.stream.keys[entries])
        texts = self.tokens.texts(positions)
        if not phrases.any():
            return texts
        return pc.replace_with_mask(texts, pa.array(phrases), self.tokens.pair_texts(positions[phrases]))

    def quotes(self, words: np.ndarray) -> pa.Array:
        """What the speaker of each of these words had just said, up to and with it."""
        last = self.joined.new[words]
        first = np.maximum(last - RECENT_WORDS, self.joined.offsets[self.chunk.owners[words]])
        span, offsets = ragged.ranges(first, last + 1), ragged.offsets_from(last + 1 - first)
        own = self.channels[span] == np.repeat(self.channels[last], np.diff(offsets))
        return pc.binary_join(ragged.select(self.written.take(span), offsets, own), " ")

    def recent(self) -> pa.ListArray:
        offsets = self.joined.offsets
        first = np.maximum(offsets[1:] - RECENT_WORDS, offsets[:-1])
        kept = ragged.ranges(first, offsets[1:])
        fields = {"word": self.written.take(kept), "channel": self.channels[kept], "is_name": self.is_name[kept]}
        return pack(RECENT, ragged.offsets_from(offsets[1:] - first), **fields)


def read_speech(
    chunk: Chunk,
    is_known: Callable[[np.ndarray], np.ndarray] | None = None,
    recent: pa.ListArray | None = None,
    lengths: np.ndarray | None = None,
) -> Speech:
    """The chunk's terms. `is_known` picks the phrases among the candidates' keys; without it, all are kept."""
    joined = join(pa.nulls(len(chunk), RECENT) if recent is None else recent, chunk.offsets)
    channels = joined.column("channel", chunk.column("channel"))
    is_name = (joined.column("is_name", names_in(chunk).astype(np.float32)) == 1).view(np.int8)  # Null in older state.
    written, opens_turn = chunk.words.field("word"), chunk.column("opens_turn")
    if len(joined.old):
        word_of = np.full(joined.offsets[-1], -1)
        word_of[joined.new] = np.arange(len(written))
        source = word_of + len(joined.old)
        source[joined.old] = np.arange(len(joined.old))
        written = pa.concat_arrays([joined.earlier.field("word"), written]).take(source)
        opens_turn = np.append(opens_turn, False)[word_of]
        tokens = tokenize(written.dictionary_encode(), joined.offsets, channels, opens_turn, is_name.view(bool))
    else:
        word_of, tokens = joined.new, tokenize_chunk(chunk)

    copies = (word_of[tokens.words] >= 0).astype(np.int64)
    singles = ragged.offsets_from(copies)[tokens.offsets]
    ends, phrases = phrase_candidates(tokens.keys, tokens.joined & (copies > 0))
    if is_known:
        known = is_known(phrases)
        ends, phrases = ends[known], phrases[known]
    copies[ends] = 2
    entries, bounds = np.repeat(np.arange(len(copies)), copies), ragged.offsets_from(copies)
    keys, words, offsets = tokens.keys[entries], word_of[tokens.words[entries]], bounds[tokens.offsets]
    keys[bounds[ends] + 1] = phrases
    lengths = np.diff(singles) + (0 if lengths is None else lengths)
    numbers = entries + np.repeat(lengths - tokens.offsets[1:], np.diff(offsets))
    clock = np.minimum(chunk.column("clock")[words], LATEST_CLOCK)
    stream = Stream(offsets, keys, numbers, clock, chunk.column("channel")[words])
    return Speech(chunk, stream, lengths, words, entries, tokens, joined, written, channels, is_name)
