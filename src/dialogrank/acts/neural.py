"""Label scores from a small network: a layer over the cues, LSTMs along the speaker's words, and a layer on top.

The LSTMs only run forward, so each word is scored once and for all; what lies ahead reaches them through the cues.
"""

from collections.abc import Mapping
from itertools import count, takewhile
from typing import Any

import numpy as np

from dialogrank.acts.cues import CUE_COUNT, CUE_VALUES, WORD_CUES
from dialogrank.acts.simd import (
    WIDTH,
    add_rows,
    aligned,
    load,
    panels,
    sigmoid,
    store,
    tanh,
    times,
    times_add,
)
from dialogrank.arrays.kernels import kernel

_BLOCK = 192  # Words taken through all layers together, so that their activations stay in cache.
CUE_ROWS = CUE_VALUES * np.arange(CUE_COUNT - WORD_CUES, dtype=np.int32)  # Where each cue's rows start in its table.


class NeuralScorer:
    """`training.network.Encoder`, run without its framework."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        def dense(name: str) -> tuple[np.ndarray, np.ndarray]:
            return panels(arrays[f"{name}.weight"]), aligned(arrays[f"{name}.bias"])

        self._embedding, self._widths = arrays["embedding"].astype(np.float32), arrays["word_widths"]
        self._cue_table = aligned(arrays["cue_table"])
        self._words, self._top, self._labels = dense("words"), dense("top"), dense("labels")
        names = takewhile(lambda name: f"{name}.weight" in arrays, (f"lstm{layer}" for layer in count()))
        self._lstms = [(dense(name), panels(arrays[f"{name}.recurrent"])) for name in names]
        self.memory_size = sum(2 * recurrent.shape[1] for _, recurrent in self._lstms)

    def order(self, rows: np.ndarray, thread: np.ndarray) -> np.ndarray:
        """Every thread's first word, then every thread's second, and so on: neighbours can then share an LSTM step."""
        rows = rows[np.argsort(thread[rows], kind="stable")]
        threads = thread[rows]
        return rows[np.argsort(np.arange(len(rows)) - np.searchsorted(threads, threads), kind="stable")]

    def score(self, cues: np.ndarray, threads: np.ndarray, memory: np.ndarray) -> np.ndarray:
        blocks = (slice(at, at + _BLOCK) for at in range(0, len(cues), _BLOCK))
        return np.concatenate([self._score_block(cues[block], threads[block], memory) for block in blocks])

    def _score_block(self, cues: np.ndarray, threads: np.ndarray, memory: np.ndarray) -> np.ndarray:
        seen = _dense(_embed(self._embedding, self._widths, cues), *self._words)
        add_rows(self._cue_table, cues[:, WORD_CUES:] + CUE_ROWS, seen)
        layers, column = [np.maximum(seen, 0, out=seen)], 0
        for inputs, recurrent in self._lstms:
            layers.append(_recur(_dense(layers[-1], *inputs), recurrent, threads, memory, column))
            column += 2 * recurrent.shape[1]
        top = _dense(np.hstack(layers), *self._top)
        return _dense(np.maximum(top, 0, out=top), *self._labels)


def _dense(inputs: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    out = np.empty((len(inputs), len(bias)), np.float32)
    out[:] = bias
    _multiply_add(inputs, weights, out, 0, len(out))
    return out


@kernel
def _embed(embedding: np.ndarray, widths: np.ndarray, cues: np.ndarray) -> np.ndarray:
    """Each word cue's vector, cut to that cue's width, side by side."""
    size = 0
    for width in widths:
        size += width
    out = np.empty((len(cues), size), np.float32)
    for row in range(len(cues)):
        column = np.uint64(0)
        for cue in range(len(widths)):
            token = np.uint64(cues[row, cue])
            for at in range(np.uint64(widths[cue])):
                out[row, column + at] = embedding[token, at]
            column += np.uint64(widths[cue])
    return out


@kernel
def _multiply_add(inputs: np.ndarray, weights: np.ndarray, out: np.ndarray, first: Any, stop: int) -> None:
    """`out += inputs @ weights` for some rows. Every sum runs in the same order, whichever rows go together."""
    depth, width = weights.shape[1], out.shape[1]
    fours = stop - (stop - first) % 4
    for panel in range(len(weights)):
        for row in range(first, fours, 4):
            at, top = row * width + panel * WIDTH, np.uint64(row)
            a, b, c, d = load(out, at), load(out, at + width), load(out, at + 2 * width), load(out, at + 3 * width)
            for k in range(np.uint64(depth)):
                weight = load(weights, (panel * depth + np.int64(k)) * WIDTH)
                a = times_add(weight, inputs[top, k], a)
                b = times_add(weight, inputs[top + np.uint64(1), k], b)
                c = times_add(weight, inputs[top + np.uint64(2), k], c)
                d = times_add(weight, inputs[top + np.uint64(3), k], d)
            store(out, at, a)
            store(out, at + width, b)
            store(out, at + 2 * width, c)
            store(out, at + 3 * width, d)
        for row in range(fours, stop):
            a = load(out, row * width + panel * WIDTH)
            for k in range(np.uint64(depth)):
                a = times_add(load(weights, (panel * depth + np.int64(k)) * WIDTH), inputs[np.uint64(row), k], a)
            store(out, row * width + panel * WIDTH, a)


@kernel
def _recur(gates: np.ndarray, weights: np.ndarray, threads: np.ndarray, memory: np.ndarray, column: int) -> np.ndarray:
    """One LSTM layer. `gates` holds the inputs' share; a thread's output and cell are in `memory` from `column`."""
    size = weights.shape[1]
    out = np.empty((len(threads), size), np.float32)
    first = 0
    while first < len(threads):
        stop = first + 1
        while stop < len(threads) and threads[stop] > threads[stop - 1]:
            stop += 1
        for row in range(first, stop):
            for unit in range(0, size, WIDTH):
                store(out, row * size + unit, load(memory, threads[row] * memory.shape[1] + column + unit))
        _multiply_add(out, weights, gates, np.int64(first), stop)
        for row in range(first, stop):
            for unit in range(0, size, WIDTH):
                gate, kept = 4 * row * size + unit, threads[row] * memory.shape[1] + column + unit
                fresh = times(sigmoid(load(gates, gate)), tanh(load(gates, gate + 2 * size)))
                cell = times_add(sigmoid(load(gates, gate + size)), load(memory, kept + size), fresh)
                output = times(sigmoid(load(gates, gate + 3 * size)), tanh(cell))
                store(memory, kept + size, cell)
                store(memory, kept, output)
                store(out, row * size + unit, output)
        first = stop
    return out
