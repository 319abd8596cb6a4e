"""Scores each block of words as the place where the topic turns.

The evidence is how little the windows on either side share, pauses, turn-taking, and cue words such as "okay, next".
All sums are of integers, so a score is exactly the same however the words were chunked.
"""

import json
import math
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import pyarrow as pa

from dialogrank.arrays import ragged
from dialogrank.arrays.kernels import kernel
from dialogrank.salience.keys import KeyTable
from dialogrank.salience.terms import is_content, is_phrase, word_keys
from dialogrank.salience.vocabulary import background

BLOCK = 25  # Words. All else here counts blocks.
REACHES = (8, 16)  # The windows compared on each side.
BANDS = ((-9, -4), (-4, -1), (-1, 2), (2, 5), (5, 10))  # Evidence is summed over these distances from a block.
CUE_BANDS = ((-2, 0), (0, 2))
SPACING = 10  # A shift scores above all others this near, and is no nearer to either end.
HORIZON = SPACING + BANDS[-1][1] + REACHES[-1]  # How far on each side a decision reads.
EVERYDAY_WORDS = 150
UNIT = 64  # Measures are rounded to this many steps in 1.
# In those steps: windows share 40% of their words on both sides of a block, and a fifth as many across it.
STARK_FLANK, STARK_DIP = round(UNIT * math.log(0.4) / 2), round(UNIT * math.log(5) / 2)


@dataclass(frozen=True)
class ShiftModel:
    cues: KeyTable
    cue_weights: np.ndarray  # A row for each cue word and a last one of zeros; a column for each of `CUE_BANDS`.
    weights: np.ndarray
    threshold: int


@cache
def shift_model() -> ShiftModel:
    stored = json.loads((files(__package__) / "data/shifts.json").read_text("utf-8"))
    cue_weights = np.array([*stored["cues"].values(), [0] * len(CUE_BANDS)])
    cues = KeyTable(word_keys(pa.array(list(stored["cues"]), pa.string())))
    return ShiftModel(cues, cue_weights, np.array(stored["weights"]), stored["threshold"])


def is_telling(keys: np.ndarray) -> np.ndarray:
    """Content words, less those that people say whatever the topic."""
    return is_content(keys) & ~is_phrase(keys) & (_everyday_words().find(keys) < 0)


@cache
def _everyday_words() -> KeyTable:
    keys = background()[1]
    return KeyTable(keys[is_content(keys)][:EVERYDAY_WORDS])


def measure_blocks(
    offsets: np.ndarray, term_blocks: np.ndarray, slots: np.ndarray, pauses: np.ndarray, turns: np.ndarray
) -> np.ndarray:
    """A row for each measure and a column for each block. `slots` are the telling words, `term_blocks` their blocks."""
    starts, rows = ragged.offsets_for(term_blocks, offsets[-1]), ragged.owners(offsets)
    at, measures = np.arange(offsets[-1]), [np.log1p(np.minimum(pauses / 1000, 20)), np.sqrt(turns) / 2]
    held = np.zeros((slots.max(initial=0) + 1, 2), np.int64)
    for reach in REACHES:
        before = starts[at] - starts[np.maximum(at - reach, offsets[rows])]
        after = starts[np.minimum(at + reach, offsets[rows + 1])] - starts[at]
        shared = _shared_words(offsets, starts, slots, reach, held)
        measures.append(np.log((shared + 0.5) / (np.sqrt(before * after) + 3) + 0.02) / 2)
    return np.rint(UNIT * np.array(measures)).astype(np.int64)


def band_sums(series: np.ndarray, blocks: np.ndarray, bands: tuple[tuple[int, int], ...]) -> np.ndarray:
    """For each band and each row of `series`, its sum around each of `blocks`."""
    running = np.zeros((len(series), series.shape[1] + 1), np.int64)
    np.cumsum(series, axis=1, out=running[:, 1:])
    return np.array([running[:, blocks + stop] - running[:, blocks + start] for start, stop in bands])


def inner_blocks(offsets: np.ndarray) -> np.ndarray:
    """The blocks far enough from both ends to hold a shift."""
    starts = offsets[:-1] + SPACING
    return ragged.ranges(starts, np.maximum(offsets[1:] - SPACING, starts))


def find_shifts(offsets: np.ndarray, measures: np.ndarray, cues: np.ndarray, model: ShiftModel) -> np.ndarray:
    """The blocks in which the topic turns. `cues` holds each block's summed cue weights, a row for each band."""
    inner = inner_blocks(offsets)
    scores = np.full(offsets[-1], model.threshold)
    scores[inner] = np.einsum("bm,bmn->n", model.weights, band_sums(measures, inner, BANDS))
    scores[inner] += UNIT * np.einsum("bbn->n", band_sums(cues, inner, CUE_BANDS))
    # In the meetings that the weights were fitted on, people announce a shift. A stark change needs no announcing.
    overlap = measures[-len(REACHES)]
    flank = np.minimum(overlap[inner - REACHES[0]], overlap[inner + REACHES[0]])
    dips = np.where(flank >= STARK_FLANK, flank - overlap[inner] - STARK_DIP, 0)
    scores[inner] = np.maximum(scores[inner], model.threshold + dips * UNIT)
    high = np.flatnonzero(scores > model.threshold)
    return high[scores[high[:, None] + np.arange(-SPACING, SPACING + 1)].argmax(1) == SPACING]


@kernel
def _shared_words(
    offsets: np.ndarray, starts: np.ndarray, slots: np.ndarray, reach: int, held: np.ndarray
) -> np.ndarray:
    """For each block, the uses of words that the window before it and the window from it on have in common."""
    shared = np.zeros(len(starts) - 1, np.int64)
    for row in range(len(offsets) - 1):
        common = 0
        for at in range(offsets[row] - reach + 1, offsets[row + 1] + reach + 1):
            # A block enters the later window, leaves it for the earlier one, and leaves that.
            for move in range(4):
                block = at + reach - 1 if move == 0 else at - reach - 1 if move == 3 else at - 1
                side, change = move // 2, 1 - 2 * (move % 2)
                if offsets[row] <= block < offsets[row + 1]:
                    for entry in range(starts[block], starts[block + 1]):
                        slot = slots[entry]
                        common += change if held[slot, side] - move % 2 < held[slot, 1 - side] else 0
                        held[slot, side] += change
            if offsets[row] <= at < offsets[row + 1]:
                shared[at] = common
    return shared
