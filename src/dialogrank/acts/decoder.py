"""From label scores to acts, deciding each word within `LAG` seconds of the clock.

Decoding goes in rounds along one speaker's words. A round looks at the first undecided word and those that start
within `LAG` of it, and settles where acts end among all but the last few. An act is named only when it ends, so its
last word counts as much as its first, however long it is. Rounds depend on the words alone, never on the chunks.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dialogrank.acts.codings import Coding
from dialogrank.acts.cues import HORIZON, HORIZON_WORDS, Links
from dialogrank.acts.lanes import (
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
from dialogrank.kernels import kernel

LOOK_AHEAD = 5.0
LAG = LOOK_AHEAD - HORIZON  # The last word of a round needs its own horizon.
LONGEST_ACT = 300  # In words of all speakers. An act that goes on is cut here, which bounds the state.
_UNSETTLED = 3  # The last words of a round, which wait for the next.

# How far a word has come.
NEW, SCORED, DECIDED, EMITTED = range(4)

# A thread's memory: the forward sums and Viterbi's maxima, each a padded row of labels, then these, of its open act.
_COUNT, _SPAN, _CLASS, _SURE, _JOINED = range(5)
_TINY = np.float32(1e-12)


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
        return 2 * self.width + 5

    @cached_property
    def _tables(self) -> tuple[np.ndarray, ...]:
        coding = self.coding
        steps = np.exp(np.maximum(self.transitions - self.transitions.max(), -25))
        marked = coding.closes if coding.closes.any() else coding.opens
        sides = aligned(np.array([~marked, marked]))
        return panels(steps), panels(steps.T), sides, coding.opens, coding.closes, coding.classes

    def decode(
        self, scores: np.ndarray, progress: np.ndarray, links: Links, clock: np.ndarray, memory: np.ndarray
    ) -> Decoded:
        """Runs every round that the scored words allow, and updates `progress` and each thread's `memory`."""
        members, counts, classes, labels = np.empty((4, len(progress)), np.int32)
        found = Decoded(members, counts, classes, np.empty(len(progress), np.float32), labels)
        scratch = np.empty((5, HORIZON_WORDS + 2, self.width), np.float32)
        words = (scores, progress, links.previous, links.following, links.thread, clock)
        window = np.empty((2, HORIZON_WORDS + 2), np.int64)
        acts, used = _decode(*words, memory, *self._tables, self.end_threshold, *scratch, *window, *found)
        return Decoded(members[:used], counts[:acts], classes[:acts], found.probabilities[:acts], labels)


@kernel
def _step(
    source: np.ndarray, row: int, steps: np.ndarray, best: bool, weights: np.ndarray, at: int, out: np.ndarray, to: int
) -> None:
    """`out[to] = (source[row] @ steps) * weights[at]`, scaled to a maximum of 1. With `best`, sums are maxima."""
    width, labels = out.shape[1], steps.shape[1]
    peak = filled(0.0)
    for panel in range(len(steps)):
        even = odd = filled(0.0)  # Two chains, so that each need not wait for the last addition.
        for label in range(np.uint64(0), np.uint64(labels), np.uint64(2)):
            other = np.uint64(min(np.int64(label) + 1, labels - 1))
            a, b = (
                load(steps, (panel * labels + np.int64(label)) * WIDTH),
                load(steps, (panel * labels + np.int64(other)) * WIDTH),
            )
            x, y = source[np.uint64(row), label], source[np.uint64(row), other] * np.float32(other != label)
            if best:
                even, odd = larger(even, times(a, x)), larger(odd, times(b, y))
            else:
                even, odd = times_add(a, x, even), times_add(b, y, odd)
        result = times(larger(even, odd) if best else add(even, odd), load(weights, at * width + panel * WIDTH))
        store(out, to * width + panel * WIDTH, result)
        peak = larger(peak, result)
    scale = np.float32(1) / largest(peak)
    for lane in range(to * width, (to + 1) * width, WIDTH):
        store(out, lane, larger(times(load(out, lane), scale), _TINY))


@kernel
def _decode(
    scores: np.ndarray,
    progress: np.ndarray,
    previous: np.ndarray,
    following: np.ndarray,
    thread: np.ndarray,
    clock: np.ndarray,
    memory: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
    sides: np.ndarray,
    opens: np.ndarray,
    closes: np.ndarray,
    classes: np.ndarray,
    end_threshold: float,
    potential: np.ndarray,
    alpha: np.ndarray,
    beta: np.ndarray,
    delta: np.ndarray,
    spare: np.ndarray,
    window: np.ndarray,
    path: np.ndarray,
    members: np.ndarray,
    word_counts: np.ndarray,
    act_classes: np.ndarray,
    probabilities: np.ndarray,
    labels: np.ndarray,
) -> tuple[int, int]:
    """In the scratch arrays, row 0 is what came before the round and row `k` is its `k`th word."""
    label_count, width = len(classes), scores.shape[1]
    notes = 2 * width
    viterbi = end_threshold == 0
    acts = used = 0
    for first in range(len(progress)):
        if progress[first] != SCORED or (previous[first] >= 0 and progress[previous[first]] == SCORED):
            continue
        size, word = 0, first
        while word >= 0 and word - first <= HORIZON_WORDS and clock[word] <= clock[first] + LAG:
            size += 1
            window[size] = word
            word = following[word]
        if progress[window[size]] == NEW:
            continue
        settled = size if word < 0 else max(1, size - _UNSETTLED)
        own = thread[first]
        joined = memory[own, notes + _JOINED] > 0

        for k in range(1, size + 1):
            peak = filled(-1e30)
            for lane in range(0, width, WIDTH):
                real = add(load(sides, lane), load(sides, width + lane))
                score = times_add(add(real, -1.0), 1e4, load(scores, window[k] * width + lane))
                store(potential, k * width + lane, score)
                peak = larger(peak, score)
            shift = -largest(peak)
            for lane in range(k * width, (k + 1) * width, WIDTH):
                store(potential, lane, exp(add(load(potential, lane), shift)))
        for lane in range(0, width, WIDTH):
            store(alpha, lane, load(memory, own * memory.shape[1] + lane))
            store(delta, lane, load(memory, own * memory.shape[1] + width + lane))
            store(spare, lane, 1.0)
            store(beta, size * width + lane, 1.0)
            store(alpha, width + lane, load(potential, width + lane))
            store(delta, width + lane, load(potential, width + lane))
        for k in range(size, 1, -1):
            for lane in range(0, width, WIDTH):
                store(spare, width + lane, times(load(beta, k * width + lane), load(potential, k * width + lane)))
            _step(spare, np.int64(1), backward, np.bool_(False), spare, np.int64(0), beta, k - 1)

        if viterbi:
            for k in range(1 if joined else 2, size + 1):
                _step(delta, k - 1, forward, viterbi, potential, k, delta, k)
            for k in range(size, 0, -1):
                top = np.float32(-1)
                for label in range(label_count):
                    value = delta[k, label]
                    if k < size:
                        value *= forward[path[k + 1] // WIDTH, label, path[k + 1] % WIDTH]
                    if value > top:
                        top, path[k] = value, label

        for k in range(1, settled + 1):
            word = window[k]
            if joined or k > 1:
                _step(alpha, k - 1, forward, np.bool_(False), potential, k, alpha, k)
            unmarked = marked = filled(0.0)
            for lane in range(0, width, WIDTH):
                belief = times(load(alpha, k * width + lane), load(beta, k * width + lane))
                unmarked = times_add(belief, load(sides, lane), unmarked)
                marked = times_add(belief, load(sides, width + lane), marked)
            without, within = total(unmarked), total(marked)
            span = memory[own, notes + _SPAN] + following[word] - word
            must_end = following[word] < 0 or span >= LONGEST_ACT
            if viterbi:
                side = np.int64(sides[1, path[k]])
                ends = must_end or closes[path[k]] or (k < size and opens[path[k + 1]])
            else:
                ends = must_end or within > end_threshold * (within + without)
                side = np.int64(ends)
            mass = within if side else without
            # Later words are judged given this decision, so the act's probability is a plain product.
            for lane in range(0, width, WIDTH):
                store(alpha, k * width + lane, times(load(alpha, k * width + lane), load(sides, side * width + lane)))
            label = path[k] if viterbi else 0
            if ends and not viterbi:
                for other in range(label_count):
                    if alpha[k, other] * beta[k, other] > alpha[k, label] * beta[k, label]:
                        label = other
            labels[word], progress[word] = label, DECIDED
            count = np.int64(memory[own, notes + _COUNT]) + 1
            chance = mass / (within + without)
            sure = chance * (memory[own, notes + _SURE] if joined or k > 1 else np.float32(1))
            act = classes[label]
            if act < 0:
                act = np.int64(memory[own, notes + _CLASS]) if count > 1 else 0
            if ends:
                if classes[label] >= 0:
                    named = np.float32(0)
                    for other in range(label_count):
                        named += alpha[k, other] * beta[k, other] * np.float32(classes[other] == act)
                    sure *= named / mass
                word_counts[acts], act_classes[acts], probabilities[acts] = count, act, sure
                acts += 1
                used += count
                for back in range(1, count + 1):
                    members[used - back], progress[word] = word, EMITTED
                    word = previous[word]
                count, span, sure = 0, 0, chance
            memory[own, notes + _COUNT], memory[own, notes + _SPAN] = count, span
            memory[own, notes + _CLASS], memory[own, notes + _SURE] = act, sure
        memory[own, notes + _JOINED] = following[window[settled]] >= 0
        for lane in range(0, width, WIDTH):
            store(memory, own * memory.shape[1] + lane, load(alpha, settled * width + lane))
            if viterbi:
                store(memory, own * memory.shape[1] + width + lane, load(delta, settled * width + lane))
    return acts, used
