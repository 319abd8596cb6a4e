"""Turns a corpus into the cues that models learn from, through the same code that the product runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.acts.codings import Coding
from dialogrank.acts.cues import describe, hear, link
from dialogrank.acts.lexicon import FIRST_KNOWN_TOKEN, Lexicon, bare_forms
from dialogrank.acts.training.corpus import Corpus
from dialogrank.acts.training.noise import as_recognised
from dialogrank.acts.training.styles import Style, present
from dialogrank.data.chunk import Timing

_LARGEST_VOCABULARY = 50_000
_DURATION_PRIOR = 3  # A word's usual duration leans on its length as if that had been heard so many times.

# The share of training that each kind of transcript gets. Those without punctuation are harder, and get more.
_MIX = {
    Style("words", False, False): 31,
    Style("words"): 11,
    Style("turns", False, False): 20,
    Style("turns"): 7,
    Style("turns", False, False, messages=0.6): 2,
    Style("turns", messages=0.6): 2,
    Style("captions"): 8,
    Style("captions", False, False): 3,
    Style("timed-turns"): 2,
    Style("timed-turns", messages=0.6): 2,
    Style("timed-turns", False, False, messages=0.3): 2,
    Style("words", speakers=False): 2,
    Style("words", False, False, speakers=False): 2,
    Style("captions", speakers=False): 2,
    Style("captions", False, False, speakers=False): 1,
    Style("turns", speakers=False): 2,
    Style("turns", False, False, speakers=False): 1,
}
_NOISY_SHARE = {True: 0.35, False: 0.12}  # By whether the style has punctuation.
_STYLES_A_PASS = 60


@dataclass(frozen=True)
class Examples:
    """One row for each word, thread after thread."""

    cues: np.ndarray
    joined: np.ndarray  # Whether the word is within the horizon of the row before, so that an act may span the two.
    corpus: Corpus  # The words as shown, with their labels.
    rows: np.ndarray  # Each example's word in `corpus`.

    def classes(self, acts: pa.Array, names: Sequence[str]) -> np.ndarray:
        """The position of each word's act among `names`, or -1. `acts` has a value for each word of `corpus`."""
        return pc.index_in(acts, pa.array(names, pa.string())).fill_null(-1).to_numpy()[self.rows]

    def labels(self, coding: Coding, names: Sequence[str]) -> np.ndarray:
        """Acts are cut where the decoder must cut them, at a pause longer than the horizon."""
        first = self.corpus.first[self.rows] | ~self.joined
        return coding.encode(self.classes(self.corpus.words["act"], names), first, np.roll(first, -1))


def examples_of(corpus: Corpus, style: Style, vocabulary: Lexicon, phones: bool) -> Examples:
    shown, chunk = present(corpus, style)
    links = link(chunk)
    order = np.argsort(links.thread, kind="stable")
    cues = describe(hear(chunk, bare_forms(chunk.spellings.dictionary), vocabulary, phones), links, order)
    return Examples(cues, np.roll(links.following[order] >= 0, 1), shown, shown.rows_of(chunk)[order])


def in_any_style(corpus: Corpus, rng: np.random.Generator) -> Iterator[tuple[Corpus, Style]]:
    """Every conversation once, each in a style drawn at random, and some as a recogniser would write them."""
    count = corpus.conversation.max() + 1
    groups = min(count, _STYLES_A_PASS)
    group = (rng.permutation(count) % groups)[corpus.conversation]
    shares = np.cumsum(list(_MIX.values())) / sum(_MIX.values())
    for number, drawn in enumerate(np.searchsorted(shares, (np.arange(groups) + rng.random()) / groups)):
        style, part = list(_MIX)[drawn], corpus.where(group == number)
        if part.column("timing").max() == Timing.ESTIMATED and rng.random() < 0.6:
            style = Style("turns", messages=0.8)  # Most likely a chat, so mostly shown as one.
        elif rng.random() < _NOISY_SHARE[style.punctuation]:
            part = as_recognised(part, rng, typed=style.layout == "turns" and rng.random() < 0.5)
            case = style.case if rng.random() < 0.85 else not style.case
            style = replace(style, case=case, caption_words=rng.integers(5, 25), caption_pause=rng.uniform(0.4, 1.5))
        if len(part):
            yield part, style


def build_vocabulary(corpora: Sequence[Corpus], least_count: int, more: Sequence[str] = ()) -> Lexicon:
    """The forms said `least_count` times or more, most frequent first, then those of `more`."""
    words = pa.concat_arrays([corpus.words["word"] for corpus in corpora]).dictionary_encode()
    said = bare_forms(words.dictionary).take(words.indices)
    counted = pa.table(pc.value_counts(said).flatten(), ["form", "count"]).sort_by([("count", "descending")])
    frequent = counted.filter(pc.field("count") >= min(least_count, counted["count"][0].as_py()))["form"].to_pylist()
    forms = pa.array(list(dict.fromkeys([*frequent, *more]))[:_LARGEST_VOCABULARY], pa.string())

    lengths = np.append(np.full(FIRST_KNOWN_TOKEN, 8), pc.utf8_length(forms))
    expected = np.log(0.1 + 0.05 * lengths)
    seconds = np.concatenate([corpus.column("end") - corpus.column("start") for corpus in corpora])
    timed = (np.concatenate([corpus.column("timing") for corpus in corpora]) == Timing.WORD) & (seconds > 0.02)
    tokens = Lexicon(forms, expected).tokens(said)[timed]
    sums, counts = (np.bincount(tokens, weights, len(expected)) for weights in (np.log(seconds[timed]), None))
    return Lexicon(forms, np.exp((sums + _DURATION_PRIOR * expected) / (counts + _DURATION_PRIOR)).astype(np.float32))
