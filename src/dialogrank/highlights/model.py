"""Scores each sentence as a key point, a decision and an action, from its words and those around it in its chapter."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from dialogrank.arrays import ragged
from dialogrank.arrays.patterns import matches
from dialogrank.chapters.passages import Passages
from dialogrank.highlights import phrasing
from dialogrank.highlights.schema import KINDS
from dialogrank.salience.terms import is_content
from dialogrank.utterances.weights import Weights

MODEL_FILE = Path(__file__).with_name("data") / "highlights.npz"
UNIT = 1 / 256
FEWEST_WORDS = 4
_NEGLIGIBLE = 0.05
_PLAIN_DECISION, _PLAIN_ACTION = 0.3, 0.8  # A sentence this likely needs none of the usual words.
# Each is an input of the network, which learns how far to trust it.
_PATTERNS = (
    phrasing.DUE,
    phrasing.I_WILL,
    phrasing.PROMISES,
    phrasing.DECIDES,
    phrasing.RESOLVES,
    phrasing.SIGNPOSTS,
    phrasing.HEDGES,
)


@dataclass(frozen=True)
class HighlightModel:
    words: Weights  # A column for each of `KINDS`, then for the talk that surrounds a decision, and an action.
    layers: tuple[np.ndarray, ...]  # The weights and biases of a network with one hidden layer.

    def chances(self, chapters: Passages) -> np.ndarray:
        """A row for each sentence and a column for each of `KINDS`."""
        sums, rows = self.words.sums(chapters.sentences, chapters.features), candidates(chapters)
        chances = np.zeros((len(sums), len(KINDS)))
        chances[rows] = self.judge(evidence(chapters, sums * UNIT, rows))
        return plausible(chapters, chances)

    def judge(self, inputs: np.ndarray) -> np.ndarray:
        hidden, bias, output, output_bias = self.layers
        odds = np.maximum(inputs @ hidden + bias, 0) @ output + output_bias
        return (0.5 + np.tanh(odds / 2) / 2).round(3)


@cache
def highlight_model() -> HighlightModel:
    with np.load(MODEL_FILE) as stored:
        layers = tuple(stored[name] for name in ("hidden", "bias", "output", "output_bias"))
        return HighlightModel(Weights(stored["keys"], stored["weights"]), layers)


def candidates(chapters: Passages) -> np.ndarray:
    """The sentences that are long enough to say something, in chapters that are in English."""
    is_foreign = chapters.is_foreign(chapters.offsets[:-1], chapters.offsets[1:])
    return np.flatnonzero((chapters.sizes >= FEWEST_WORDS) & ~is_foreign[chapters.owners])


def plausible(chapters: Passages, chances: np.ndarray) -> np.ndarray:
    """The chances, less those that the form of a sentence rules out."""
    rows = np.flatnonzero((chances[:, 1:] >= _NEGLIGIBLE).any(1))
    is_question, is_kept = chapters.is_question[rows], np.zeros(chances.shape, bool)

    def has(pattern: str, step: int = 0) -> np.ndarray:
        return matches(chapters.lowered.take(np.maximum(rows + step, 0)), pattern)

    is_own = ~(has(phrasing.REPORTED) | (has(phrasing.REPORTED, -1) & ~chapters.opens_turn()[rows]))
    is_signpost = has(phrasing.SIGNPOSTS) & ~has(phrasing.DUE) & ~has(phrasing.PROMISES)
    is_kept[:, 0] = ~chapters.is_question & (term_counts(chapters) >= 3)
    is_kept[rows, 1] = is_own & ~is_question & (has(phrasing.RESOLVES) | (chances[rows, 1] >= _PLAIN_DECISION))
    is_kept[rows, 2] = (
        is_own & ~is_signpost & (~is_question | has(rf"{phrasing.WILL_YOU}|\bdo you (?:want|wanna|mind)"))
    )
    is_kept[rows, 2] &= has(phrasing.INTENDS) | (chances[rows, 2] >= _PLAIN_ACTION)
    return chances * is_kept


def term_counts(chapters: Passages) -> np.ndarray:
    return np.diff(ragged.offsets_from(is_content(chapters.tokens.keys))[chapters.tokens.offsets])


def evidence(chapters: Passages, sums: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The network's inputs for the sentences in `rows`. None says where in the conversation its chapter is."""
    owners, sizes, channels = chapters.owners[rows], chapters.sizes[rows], chapters.column("channel")
    odds = sums[rows] / np.sqrt(sizes + 4)[:, None]
    bounds, at = ragged.offsets_for(owners, len(chapters)), np.arange(len(rows))
    first, stop = bounds[owners], bounds[owners + 1]
    running = np.vstack(
        [np.zeros((1, sums.shape[1]), np.int64), np.cumsum(np.rint(np.clip(odds, -2, 6) / UNIT).astype(int), 0)]
    )

    def around(start: int, end: int) -> np.ndarray:
        """The mean odds of the candidates so far off."""
        low, high = np.clip(at + start, first, stop), np.clip(at + end, first, stop)
        return (running[high] - running[low]) * UNIT / (high - low + 0.5)[:, None]

    texts = chapters.lowered
    own_texts = texts.take(rows)
    found = [matches(own_texts, pattern) for pattern in _PATTERNS]
    agrees, opens_turn = matches(texts, phrasing.AGREES), chapters.opens_turn()
    is_agreed = chapters.shifted(agrees & opens_turn, 1) | chapters.shifted(agrees & opens_turn, 2)

    centrality, own = chapters.centrality[rows], chapters.energies[rows]
    seats = np.unique(chapters.owners << 32 | channels, return_inverse=True)[1]
    length = np.bincount(chapters.owners, chapters.sizes)[owners]
    share = np.bincount(seats, chapters.sizes)[seats[rows]] / length
    terms = term_counts(chapters)[rows]
    flags = [agrees, is_agreed, opens_turn, chapters.shifted(opens_turn, 1, True), chapters.is_question]
    flags += [chapters.shifted(chapters.is_question, -1), chapters.is_finished]
    # A caller's first full sentence on a subject is apt to say what the trouble is.
    is_full, is_first = (terms >= 2) & ~chapters.is_question[rows], np.zeros(len(chapters.sizes), bool)
    is_first[rows[is_full][np.unique(seats[rows[is_full]], return_index=True)[1]]] = True
    flags += [is_first, is_first & (chapters.shifted(np.ones(len(is_first)), -8) == 0)]
    spans = (-1, 0), (1, 2), (-4, 0), (1, 5), (-12, 0), (1, 13), (-40, 41)
    return np.column_stack(
        [
            odds / 2,
            *(around(*span) / 2 for span in spans),
            *found,
            *(flag[rows] for flag in flags),
            3 * centrality,
            np.log(own + 1e4) / 2 - 6,
            share,
            np.log(sizes) - 2.5,
            np.log1p(terms) - 1,
            terms / sizes,
        ]
    )
