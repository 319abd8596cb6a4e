"""Shows labelled words as one kind of transcript would: the conditions that a model is trained for and scored in."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.acts.training.corpus import Corpus, changes
from dialogrank.data.chunk import Chunk, Timing
from dialogrank.data.records import make_records
from dialogrank.errors import DialogrankError
from dialogrank.sequencing import sequence

LAYOUTS = ("words", "timed-turns", "captions", "turns")
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # Its multiples spread evenly, so no random numbers are needed.


@dataclass(frozen=True)
class Style:
    layout: str = "words"
    punctuation: bool = True
    case: bool = True
    speakers: bool = True
    messages: float = 0.0  # The share of acts that open a new row though the speaker goes on, as in a chat.
    caption_words: int = 14  # A caption ends at this length or at this pause, wherever the sentence stands.
    caption_pause: float = 1.0

    def within(self, corpus: Corpus) -> "Style":
        """The nearest style that the corpus has the times for."""
        timing = corpus.column("timing").max()
        if timing == Timing.WORD or self.layout == "turns":
            return self
        return replace(self, layout="timed-turns" if timing == Timing.SEGMENT else "turns")


CONDITIONS = {
    layout + suffix: Style(layout, punctuation=bool(suffix), case=bool(suffix))
    for layout in LAYOUTS
    for suffix in ("", "-punctuated")
}
CONDITIONS |= {f"{name}-no-speakers": replace(style, speakers=False) for name, style in CONDITIONS.items()}


def style_named(condition: str | None) -> Style:
    """One of `CONDITIONS`, or by default the words as they were written."""
    if condition and condition not in CONDITIONS:
        raise DialogrankError(f"no condition {condition!r}; there are {', '.join(CONDITIONS)}")
    return CONDITIONS[condition] if condition else Style()


def present(corpus: Corpus, style: Style) -> tuple[Corpus, Chunk]:
    """The words that such a transcript shows, with their labels, and the chunk that the product makes of them."""
    style = style.within(corpus)
    corpus = _in_order(corpus, style)
    changes_speaker = changes(corpus.voice)
    corpus = corpus if style.speakers else corpus.replace(speaker=pa.nulls(len(corpus), pa.string()))
    start, end, voice = corpus.column("start"), corpus.column("end"), corpus.voice
    rows = np.arange(len(corpus))
    if style.layout == "words":
        opens = np.ones(len(rows), bool)
    elif style.layout == "captions":
        rows = corpus.by_voice
        after_pause = changes(voice[rows]) | (start[rows] - np.roll(end[rows], 1) > style.caption_pause)
        since_pause = np.arange(len(rows)) - np.flatnonzero(after_pause)[np.cumsum(after_pause) - 1]
        opens = since_pause % style.caption_words == 0
    else:
        opens = changes_speaker | (corpus.first & (corpus.column("act_id") * _GOLDEN_RATIO % 1 < style.messages))
    firsts, lasts = rows[opens], rows[np.roll(opens, -1)]
    offsets = np.append(np.flatnonzero(opens), len(rows)).astype(np.int32)
    columns = {
        "conversation_id": corpus.words["conversation_id"].take(firsts),
        "speaker": corpus.words["speaker"].take(firsts),
        "text": pc.binary_join(pa.ListArray.from_arrays(offsets, _spelled(corpus, style).take(rows)), " "),
        "is_word": style.layout == "words",
        "source": "corpus",
        "position": np.arange(len(firsts)),
    }
    if style.layout != "turns":
        columns |= {"start": start[firsts], "end": np.maximum(end[lasts], start[firsts])}
    if style.layout == "words":
        columns["last_phone_duration"] = corpus.words["last_phone_duration"]
    return corpus, sequence(make_records(columns))


def _spelled(corpus: Corpus, style: Style) -> pa.Array:
    words = corpus.words["word"].dictionary_encode()
    spellings = words.dictionary if style.case else pc.utf8_lower(words.dictionary)
    spellings = spellings if style.punctuation else pc.replace_substring_regex(spellings, "[.,?!]", "")
    return spellings.take(words.indices)


def _in_order(corpus: Corpus, style: Style) -> Corpus:
    """The corpus with times that keep each channel's words in their order."""
    if style.layout == "turns":
        return corpus
    corpus = corpus if style.speakers else _without_overlaps(corpus)
    start = corpus.column("start").copy()
    start[corpus.by_voice] = _running_maximum(start[corpus.by_voice], corpus.voice[corpus.by_voice])
    return corpus.replace(start=start)


def _running_maximum(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Within each group. `groups` must rise."""
    distinct, ranks = np.unique(values, return_inverse=True)
    return distinct[np.maximum.accumulate(ranks + groups.astype(np.int64) * len(distinct)) % len(distinct)]


def _without_overlaps(corpus: Corpus) -> Corpus:
    """Drops the acts that begin under another, as a recogniser that hears a single channel mostly does."""
    start, firsts = corpus.column("start"), np.flatnonzero(corpus.first)
    spoken_until = np.roll(_running_maximum(start, corpus.conversation), 1)
    is_clear = changes(corpus.conversation) | (start >= spoken_until)
    return corpus.where(is_clear[firsts][np.cumsum(corpus.first) - 1])
