"""Makes careful human transcripts look like a recogniser's, so that a model does not lean on what only people write."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.acts import lexicon
from dialogrank.acts.training.corpus import Corpus
from dialogrank.acts.training.styles import Style, present
from dialogrank.arrays.patterns import matches
from dialogrank.data.chunk import Chunk
from dialogrank.errors import DialogrankError

# How word errors divide, much as for conversational recognisers.
_SUBSTITUTED, _DELETED, _INSERTED = 0.57, 0.29, 0.14
_MARK_TEXTS = pa.array(["", "", ",", "-", ".", "?", "!"])  # By `lexicon`'s marks.


def word_errors(corpus: Corpus, rate: float, rng: np.random.Generator) -> Corpus:
    """Substitutes, deletes and inserts words independently, `rate` times in all for each word of the corpus.

    Wrong words are drawn by frequency. An inserted word takes the first half of its neighbour's time, and its act.
    """
    kind = np.searchsorted(np.cumsum([_SUBSTITUTED, _DELETED, _INSERTED]) * rate, rng.random(len(corpus)))
    rows = np.repeat(np.arange(len(corpus)), np.array([1, 0, 2, 1])[kind])
    inserted = np.append(rows[1:] == rows[:-1], False)
    heard = corpus.take(rows)
    start, end = heard.column("start"), heard.column("end")
    middle = (start + end) / 2
    bodies, endings = _split_ending(heard.words["word"])
    wrong = pc.utf8_lower(bodies.take(rng.integers(len(rows), size=len(rows))))
    words = pc.if_else(kind[rows] == 0, pc.binary_join_element_wise(wrong, endings, ""), heard.words["word"])
    return heard.replace(
        word=pc.if_else(inserted, wrong, words),
        start=np.where(np.roll(inserted, 1), middle, start),
        end=np.where(inserted, middle, end),
    )


def simulate_recogniser(corpus: Corpus, style: Style, rate: float) -> Chunk:
    """The corpus with `word_errors`, the same ones every time."""
    if not 0 <= rate <= 1:
        raise DialogrankError(f"a word error rate lies between 0 and 1, such as 0.35, and {rate:g} does not")
    heard = word_errors(corpus, rate, np.random.default_rng(0))
    return present(heard if len(heard) else corpus, style)[1]


def as_recognised(corpus: Corpus, rng: np.random.Generator, typed: bool = False) -> Corpus:
    """The corpus as one made-up recogniser or typist writes it, whose habits are drawn at random."""
    corpus = _repunctuate(_tidy(corpus, rng), rng, typed)
    return _retime(word_errors(corpus, rng.uniform(0, 0.12), rng), rng) if len(corpus) else corpus


def _split_ending(words: pa.Array) -> tuple[pa.Array, pa.Array]:
    bodies = pc.utf8_rtrim(words, ".,?!-")
    return bodies, pc.replace_substring_regex(words, r"^.*[^.,?!-]", "")


def _tidy(corpus: Corpus, rng: np.random.Generator) -> Corpus:
    """Drops cut-off words, and perhaps fillers and stutters."""
    words = corpus.words["word"]
    forms = lexicon.bare_forms(words)
    chance = rng.choice([0.5, 1]) * (lexicon.marks_of(words) == lexicon.CUT_OFF)
    if rng.random() < 0.5:
        repeated = pc.equal(forms[:-1], forms[1:]).to_numpy(zero_copy_only=False)
        chance += 0.9 * (matches(forms, "^(uh|um|eh)$") | (np.append(repeated, False) & ~corpus.last))
    return corpus.where(rng.random(len(corpus)) >= chance)


def _repunctuate(corpus: Corpus, rng: np.random.Generator, typed: bool) -> Corpus:
    """Recognisers end nearly every turn with a stop, place commas their own way, and miss or invent some marks."""
    if not len(corpus):
        return corpus
    words, count = corpus.words["word"], len(corpus)
    marks, slip = lexicon.marks_of(words), rng.uniform(0.03, 0.25)
    had_stop = marks >= lexicon.PERIOD

    def sometimes(chance: float) -> np.ndarray:
        return rng.random(count) < chance

    order = corpus.by_voice
    following, preceding = np.empty((2, count), np.int64)
    following[order], preceding[order] = np.roll(order, -1), np.roll(order, 1)
    start, end = corpus.column("start"), corpus.column("end")
    pause = np.nan_to_num(start[following] - end)
    ends_turn = corpus.last & ((following != np.arange(count) + 1) | (pause > 1))

    marks[marks == lexicon.CUT_OFF] = lexicon.UNMARKED
    marks[(marks == lexicon.COMMA) & sometimes(rng.uniform(0, 0.7))] = lexicon.UNMARKED
    is_filler = matches(words, "^(uh|um)$")
    wants_comma = is_filler | is_filler[following] | (pause > 0.25) | corpus.last
    marks[(marks == lexicon.UNMARKED) & wants_comma & sometimes(rng.uniform(0, 0.9))] = lexicon.COMMA
    marks[had_stop & ~ends_turn & sometimes(slip)] = rng.choice([lexicon.COMMA, lexicon.UNMARKED])
    # ICSI's transcribers also put a question mark for a rising tone. A recogniser goes more by the words.
    is_statement = pc.equal(corpus.words["act"], "statement").fill_null(False).to_numpy(zero_copy_only=False)
    marks[(marks == lexicon.QUESTION_MARK) & (sometimes(slip) | (is_statement & sometimes(0.8)))] = lexicon.PERIOD
    stops = (ends_turn & sometimes(rng.uniform(0.4, 1))) | ((corpus.last | (pause > 0.5)) & sometimes(slip))
    marks[(marks < lexicon.PERIOD) & stops] = lexicon.PERIOD
    marks[ends_turn & sometimes(typed * rng.uniform(0.3, 0.9))] = lexicon.UNMARKED  # Typists often leave it out.

    bodies, _ = _split_ending(words)
    is_name = ~corpus.first & ~had_stop[preceding] & sometimes(0.8)
    bodies = pc.if_else(is_name, bodies, pc.utf8_lower(bodies))
    bodies = pc.if_else(marks[preceding] >= lexicon.PERIOD, pc.utf8_capitalize(bodies), bodies)
    return corpus.replace(word=pc.binary_join_element_wise(bodies, _MARK_TEXTS.take(marks), ""))


def _retime(corpus: Corpus, rng: np.random.Generator) -> Corpus:
    """Recognisers round times to their frames, and some let a word run on through the pause after it."""
    start, end, order = corpus.column("start"), corpus.column("end").copy(), corpus.by_voice
    pause = np.roll(start[order], -1) - end[order]
    end[order] += np.where((pause > 0) & (pause < rng.choice([0, 0, 0.2, 0.6])), pause, 0)
    scale = rng.choice([0.01, 0.02, 0.08, 0.1]), rng.uniform(0.9, 1.2)
    start, end = (np.round(times * scale[1] / scale[0]) * scale[0] for times in (start, end))
    return corpus.replace(start=start, end=end)
