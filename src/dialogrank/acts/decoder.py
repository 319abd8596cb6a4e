"""From label scores to acts, deciding each word within `LAG` seconds of the clock.

Decoding goes in rounds along one speaker's words. A round looks at the first undecided word and those that start
within `LAG` of it, and settles where acts end among all but the last few. An act is named only when it ends, so its
last word counts as much as its first, however long it is. Rounds depend on the words alone, never on the chunks.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dialogrank.acts.codings import Coding
from dialogrank.acts.cues import HORIZON, HORIZON_WORDS, Links
from dialogrank.acts.simd import (
    WIDTH,
    add,
    aligned,
    exp,
    filled,
    larger,
    largest,
    load,
    padded,
    panels,
    store,
    times,
    times_add,
    total,
)
from dialogrank.arrays.kernels import kernel

LOOK_AHEAD = 5.0
LAG = LOOK_AHEAD - HORIZON  # The last word of a round needs its own horizon.
LONGEST_ACT = 300  # In words of all speakers. An act that goes on is cut here, which bounds the state.
_UNSETTLED = 3  # The last words of a round, which wait for the next.

# How far a word has come.
NEW, SCORED, DECIDED, EMITTED = range(4)

# A thread's memory: the forward sums and Viterbi's maxima, each a padded row of labels, and then notes on its open act:
# its words, the words of all speakers, its class, the chances that its span and that its class are right so far, and
# whether the next word follows on from the last.
_NOTES = 6
_COUNT, _SPAN, _CLASS, _SURE, _NAMED, _JOINED = range(_NOTES)

# A round's work area. In each block, row `k` is for the round's `k`th word and row 0 for the word before it.
_ROUND = HORIZON_WORDS + 2
_BLOCKS: Any = np.arange(5) * _ROUND
_POTENTIAL, _ALPHA, _BETA, _DELTA, _ONES = _BLOCKS
_ROWS = _ONES + 1
_SUMS, _MAXIMA = np.False_, np.True_  # numba would compile a kernel anew for each plain constant that it is given.
_TINY = np.float32(1e-12)

Arrays = tuple[np.ndarray, ...]


class Decoded(NamedTuple):
    """Finished acts, and the labels behind them."""

    members: np.ndarray  # The rows of their words, act after act.
    word_counts: np.ndarray
    classes: np.ndarray
    probabilities: np.ndarray
    labels: np.ndarray  # For each word of the chunk that was decided now.


@dataclass(frozen=True)
class Decoder:
    """Takes the best path (Viterbi), or with `end_threshold` ends an act wherever an end is that likely."""

    coding: Coding
    transitions: np.ndarray  # The score of each label (row) being followed by each label (column).
    end_threshold: float = 0.0

    @property
    def width(self) -> int:
        return padded(len(self.coding))

    @property
    def memory_size(self) -> int:
        return 2 * self.width + _NOTES

    @cached_property
    def _tables(self) -> Arrays:
        coding = self.coding
        steps = np.pad(np.exp(np.maximum(self.transitions - self.transitions.max(), -25)), (0, len(coding) % 2))
        marked = coding.closes if coding.closes.any() else coding.opens
        sides = aligned(np.array([~marked, marked]))
        padding = 1e4 * (sides.sum(0) - 1)  # Keeps the cells past the last label from counting.
        return panels(steps), panels(steps.T), sides, padding, coding.opens, coding.closes, coding.classes

    def decode(
        self, scores: np.ndarray, progress: np.ndarray, links: Links, clock: np.ndarray, memory: np.ndarray
    ) -> Decoded:
        """Runs every round that the scored words allow, and updates `progress` and each thread's `memory`."""
        members, counts, classes, labels = np.empty((4, len(progress)), np.int32)
        probabilities = np.empty(len(progress), np.float32)
        acts, used = _decode(
            (scores, progress, links.previous, links.following, links.thread, clock),
            memory,
            self._tables,
            float(self.end_threshold),
            np.ones((_ROWS, self.width), np.float32),
            np.empty((2, _ROUND), np.int64),
            (members, counts, classes, probabilities, labels),
        )
        return Decoded(members[:used], counts[:acts], classes[:acts], probabilities[:acts], labels)


@kernel
def _step(work: np.ndarray, source: Any, steps: np.ndarray, best: np.bool_, weights: Any, out: Any) -> None:
    """`work[out] = (work[source] @ steps) * work[weights]`, scaled to a maximum of 1. With `best`, sums are maxima."""
    width, labels, row = work.shape[1], steps.shape[1], np.uint64(source)
    peak = filled(0.0)
    for panel in range(len(steps)):
        even = odd = filled(0.0)  # Two chains, so that neither waits for the last addition.
        for label in range(0, labels, 2):
            at = (panel * labels + label) * WIDTH
            a, b = load(steps, at), load(steps, at + WIDTH)
            x, y = work[row, np.uint64(label)], work[row, np.uint64(label + 1)]
            if best:
                even, odd = larger(even, times(a, x)), larger(odd, times(b, y))
            else:
                even, odd = times_add(a, x, even), times_add(b, y, odd)
        result = times(larger(even, odd) if best else add(even, odd), load(work, weights * width + panel * WIDTH))
        store(work, out * width + panel * WIDTH, result)
        peak = larger(peak, result)
    scale = np.float32(1) / largest(peak)
    for cell in range(out * width, (out + 1) * width, WIDTH):
        store(work, cell, larger(times(load(work, cell), scale), _TINY))


@kernel
def _look(
    work: np.ndarray, scores: np.ndarray, window: np.ndarray, size: int, backward: np.ndarray, padding: np.ndarray
) -> None:
    """The potentials of a round's words, and their backward sums."""
    width = work.shape[1]
    for k in range(size, 0, -1):
        peak = filled(-1e30)
        for cell in range(0, width, WIDTH):
            peak = larger(peak, add(load(scores, window[k] * width + cell), load(padding, cell)))
        shift = -largest(peak)
        for cell in range(0, width, WIDTH):
            potential = exp(add(add(load(scores, window[k] * width + cell), load(padding, cell)), shift))
            beta = load(work, (_BETA + k if k < size else _ONES) * width + cell)
            store(work, (_POTENTIAL + k) * width + cell, potential)
            store(work, (_BETA + k) * width + cell, beta)
            store(work, (_DELTA + k) * width + cell, times(potential, beta))
        if k > 1:
            _step(work, _DELTA + k, backward, _SUMS, _ONES, _BETA + k - 1)


@kernel
def _best_path(work: np.ndarray, forward: np.ndarray, size: int, labels: int, path: np.ndarray) -> None:
    """Viterbi's way back, from the last word of a round."""
    for k in range(size, 0, -1):
        top = np.float32(-1)
        for label in range(labels):
            value = work[_DELTA + k, label]
            if k < size:
                value *= forward[path[k + 1] // WIDTH, label, path[k + 1] % WIDTH]
            if value > top:
                top, path[k] = value, label


@kernel
def _decode(
    words: Arrays,
    memory: np.ndarray,
    tables: Arrays,
    end_threshold: float,
    work: np.ndarray,
    positions: np.ndarray,
    found: Arrays,
) -> tuple[int, int]:
    """Returns the number of acts found, and of their words."""
    scores, progress, previous, following, thread, clock = words
    forward, backward, sides, padding, opens, closes, classes = tables
    members, word_counts, act_classes, probabilities, labels = found
    window, path, width, viterbi = positions[0], positions[1], work.shape[1], end_threshold == 0
    acts = used = 0
    for first in range(len(progress)):
        if progress[first] != SCORED or (previous[first] >= 0 and progress[previous[first]] == SCORED):
            continue
        size: Any = np.int64(0)
        word = first
        while word >= 0 and word - first <= HORIZON_WORDS and clock[word] <= clock[first] + LAG:
            size += 1
            window[size], word = word, following[word]
        if progress[window[size]] == NEW:
            continue
        settled = size if word < 0 else max(1, size - _UNSETTLED)
        kept, note = thread[first] * memory.shape[1], memory[thread[first], 2 * width :]
        starts_afresh = note[_JOINED] == 0
        if starts_afresh:
            note[_SURE] = 1

        _look(work, scores, window, size, backward, padding)
        for cell in range(0, width, WIDTH):
            store(work, _ALPHA * width + cell, load(memory, kept + cell))
            store(work, _DELTA * width + cell, load(memory, kept + width + cell))
            store(work, (_ALPHA + 1) * width + cell, load(work, (_POTENTIAL + 1) * width + cell))
            store(work, (_DELTA + 1) * width + cell, load(work, (_POTENTIAL + 1) * width + cell))
        if viterbi:
            for k in range(1 + starts_afresh, size + 1):
                _step(work, _DELTA + k - 1, forward, _MAXIMA, _POTENTIAL + k, _DELTA + k)
            _best_path(work, forward, size, len(classes), path)

        for k in range(1, settled + 1):
            word, alpha, beta = window[k], _ALPHA + k, _BETA + k
            if k > starts_afresh:
                _step(work, alpha - 1, forward, _SUMS, _POTENTIAL + k, alpha)
            unmarked = marked = filled(0.0)
            for cell in range(0, width, WIDTH):
                belief = times(load(work, alpha * width + cell), load(work, beta * width + cell))
                unmarked = times_add(belief, load(sides, cell), unmarked)
                marked = times_add(belief, load(sides, width + cell), marked)
            without, within = total(unmarked), total(marked)

            note[_COUNT] += 1
            note[_SPAN] += following[word] - word
            ends = following[word] < 0 or note[_SPAN] >= LONGEST_ACT
            label = path[k] if viterbi else 0
            if viterbi:
                ends = ends or closes[label] or (k < size and opens[path[k + 1]])
            else:
                ends = ends or within > end_threshold * (within + without)
            is_marked = sides[1, label] > 0 if viterbi else ends
            mass = within if is_marked else without
            chance = mass / (within + without)
            note[_SURE] *= chance
            # Later words are judged given this decision, so an act's probability is a plain product.
            for cell in range(0, width, WIDTH):
                side = load(sides, is_marked * width + cell)
                store(work, alpha * width + cell, times(load(work, alpha * width + cell), side))
            if ends and not viterbi:
                for other in range(len(classes)):
                    if work[alpha, other] * work[beta, other] > work[alpha, label] * work[beta, label]:
                        label = other
            labels[word], progress[word] = label, DECIDED
            if classes[label] >= 0 and (ends or is_marked):
                named = np.float32(0)
                for other in range(len(classes)):
                    named += work[alpha, other] * work[beta, other] * np.float32(classes[other] == classes[label])
                note[_CLASS], note[_NAMED] = classes[label], named / mass
            if ends:
                word_counts[acts], act_classes[acts] = note[_COUNT], note[_CLASS]
                probabilities[acts] = note[_SURE] * note[_NAMED]
                acts, used = acts + 1, used + word_counts[acts]
                for back in range(1, word_counts[acts - 1] + 1):
                    members[used - back], progress[word] = word, EMITTED
                    word = previous[word]
                note[_COUNT] = note[_SPAN] = note[_CLASS] = note[_NAMED] = 0
                note[_SURE] = chance

        note[_JOINED] = following[window[settled]] >= 0
        for cell in range(0, width, WIDTH):
            store(memory, kept + cell, load(work, (_ALPHA + settled) * width + cell))
            store(memory, kept + width + cell, load(work, (_DELTA + settled) * width + cell))
    return acts, used
