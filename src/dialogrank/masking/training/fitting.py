"""Turns labelled talk into examples, with the code that reads a conversation in use, and fits the network to them."""

from typing import NamedTuple

import numpy as np

from dialogrank.arrays.kernels import kernel
from dialogrank.masking.kinds import Kind
from dialogrank.masking.tagger.context import CONTEXT
from dialogrank.masking.tagger.features import MAX_FEATURES, features_after, features_before
from dialogrank.masking.tagger.model import CLASSES, FEATURE_BITS, HIDDEN, Network, Vocabulary
from dialogrank.masking.tagger.reading import Talk, arrive, horizon_of, is_candidate, leave, take
from dialogrank.masking.tagger.repeats import recall
from dialogrank.masking.training.grammar import UNSURE
from dialogrank.masking.words import SPAN, Words, wide

_ROWS = 56_000  # Features that get weights: the most frequent.
_EPOCHS, _RATE, _DROPOUT = 6, 0.06, 0.25
_BLIND = 0.2  # The share of examples shown without the words after them, as in a word table.
_MISSED, _IMAGINED = 0.08, 0.004  # Wrong kinds put into the context, so that one mistake does not lead to more.
_LIMIT = 1.5  # Of a weight's size.


class Examples(NamedTuple):
    features: np.ndarray
    bounds: np.ndarray  # For each example: its first feature, its first feature of later words, and its end.
    labels: np.ndarray


def collect(words: Words, talk: Talk, offsets: np.ndarray, labels: np.ndarray, vocabulary: Vocabulary) -> Examples:
    spans = np.zeros(len(offsets) - 1, SPAN)
    spans["new"], spans["stop"], spans["closed"] = offsets[:-1], offsets[1:], True
    room = Examples(
        np.empty(len(labels) * MAX_FEATURES // 2, np.int32), np.empty((len(labels), 3), np.int64), labels.copy()
    )
    count = _collect(words, talk, spans, np.zeros(len(spans), CONTEXT), labels, vocabulary, room)
    return Examples(room.features[: room.bounds[count - 1, 2]], room.bounds[:count], room.labels[:count])


@kernel
def _collect(
    words: Words,
    talk: Talk,
    spans: np.ndarray,
    contexts: np.ndarray,
    labels: np.ndarray,
    vocabulary: Vocabulary,
    examples: Examples,
) -> int:
    np.random.seed(0)
    count = used = 0
    for part in range(len(spans)):
        span, context = spans[part], contexts[part]
        for word in range(span.new, span.stop):
            spelling, form = talk.spellings[words.spelling[word]], words.entries[words.spelling[word]].form
            if arrive(context, words, talk, word, vocabulary):
                kind, recalled = wide(labels[word]), recall(context.repeats, spelling.stem)
                horizon = horizon_of(context, words, talk.spellings, word, span)
                if (
                    kind != UNSURE
                    and not form
                    and (recalled or is_candidate(context, words, talk.spellings, word, horizon))
                ):
                    features = examples.features[used:]
                    before = features_before(context, spelling, recalled, features)
                    size = features_after(context, words, talk.spellings, word, horizon, vocabulary, features, before)
                    examples.bounds[count], examples.labels[count] = (used, used + before, used + size), kind
                    count, used = count + 1, used + size
                if kind == UNSURE:
                    kind = np.random.choice(np.array([0, Kind.REFERENCE.value, Kind.ACCOUNT.value])) * (
                        spelling.digits > 0
                    )
                elif np.random.random() < (_MISSED if kind else _IMAGINED * (not spelling.is_plain)):
                    kind = 0 if kind else np.random.randint(1, Kind.ADDRESS.value + 1)
                take(context, spelling, kind, recalled == kind, vocabulary)
            leave(context, words, word)
    return count


def fit(examples: Examples) -> tuple[np.ndarray, Network]:
    """The features that have weights, in the order of their rows, and the network."""
    counts = np.bincount(examples.features, minlength=1 << FEATURE_BITS)
    features = np.argsort(-counts, kind="stable")[: min(_ROWS, (counts >= 5).sum())].astype(np.uint32)
    rows = np.zeros(1 << FEATURE_BITS, np.uint16)
    rows[features] = np.arange(1, len(features) + 1)
    rng = np.random.default_rng(0)
    weights = np.zeros((len(features) + 1, HIDDEN), np.float32)
    weights[1:][counts[features] > 2000] = rng.normal(0, 0.03, ((counts[features] > 2000).sum(), HIDDEN))
    output = rng.normal(0, 0.15, (CLASSES, HIDDEN + 1)).astype(np.float32)
    squares = np.full(len(weights), 0.3, np.float32)
    for epoch in range(_EPOCHS):
        order = rng.permutation(len(examples.labels))
        loss = _descend(examples, rows, order, weights, squares, output, (1 - epoch / _EPOCHS) ** 2)
        print(f"epoch {epoch + 1}: loss {loss:.4f}")
    step = min(np.abs(weights).max(), _LIMIT) / 127
    output[:, :HIDDEN] *= step
    scale = float(np.abs(output[:, :HIDDEN]).max() / 4096)
    small = np.clip(np.round(weights / step), -127, 127).astype(np.int8)
    return features, Network(rows, small, np.round(output / scale).astype(np.int32), scale)


@kernel
def _descend(
    examples: Examples,
    rows: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray,
    squares: np.ndarray,
    output: np.ndarray,
    pace: float,
) -> float:
    """One pass of AdaGrad, with one running sum of squares for each row. Returns the mean cross-entropy."""
    np.random.seed(order[0])
    hidden, slope, scores = np.empty(HIDDEN, np.float32), np.empty(HIDDEN, np.float32), np.empty(CLASSES, np.float32)
    kept, loss, gain = np.empty(MAX_FEATURES, np.int64), 0.0, np.float32(1 / (1 - _DROPOUT))
    for example in order:
        start, middle, stop = examples.bounds[example]
        count = 0
        hidden[:] = slope[:] = 0
        for at in range(start, middle if np.random.random() < _BLIND else stop):
            row = rows[examples.features[at]]
            if row and np.random.random() >= _DROPOUT:
                kept[count], count = row, count + 1
                for unit in range(HIDDEN):
                    hidden[unit] += gain * weights[row, unit]
        for kind in range(CLASSES):
            score = output[kind, HIDDEN]
            for unit in range(HIDDEN):
                score += max(hidden[unit], np.float32(0)) * output[kind, unit]
            scores[kind] = score
        errors = np.exp(scores - scores.max())
        errors /= errors.sum()
        loss -= np.log(errors[examples.labels[example]] + 1e-9)
        errors[examples.labels[example]] -= 1
        if errors[examples.labels[example]] > -1e-3:
            continue
        for kind in range(CLASSES):
            change = np.float32(0.002 * pace * errors[kind])
            output[kind, HIDDEN] -= change
            for unit in range(HIDDEN):
                if hidden[unit] > 0:
                    slope[unit] += errors[kind] * output[kind, unit]
                    output[kind, unit] -= change * hidden[unit]
        square = (slope * slope).mean()
        for row in kept[:count]:
            squares[row] += square
            change = np.float32(_RATE * pace / np.sqrt(squares[row]))
            for unit in range(HIDDEN):
                weights[row, unit] -= change * slope[unit]
    return loss / len(order)
