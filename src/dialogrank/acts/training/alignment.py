"""Scores acts on a recogniser's words, by aligning those with the reference words and carrying the labels across."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from dialogrank.acts.lexicon import bare_forms
from dialogrank.acts.models import ActModel
from dialogrank.acts.training.corpus import Corpus, codes
from dialogrank.acts.training.evaluation import Outcome, found_acts
from dialogrank.arrays.kernels import kernel
from dialogrank.data.chunk import Chunk
from dialogrank.errors import DialogrankError

_BAND = 400  # How far, in words, an alignment may stray from an even pace, beyond the difference in length.
_LARGEST_TABLE = 2_000_000_000
_MATCH, _DELETE, _INSERT = range(3)


def evaluate_recognised(model: ActModel, reference: Corpus, heard: Chunk) -> tuple[Outcome, float]:
    """How the model does on `heard`, and the word error rate in percent.

    A recognised word belongs to the act of the reference word that it is aligned with; an inserted one, to that of its
    nearer neighbour in time. A reference act that is left with no words counts as missed.
    """
    conversations, speakers = heard.parts["conversation_id"].take(heard.owners), heard.words.field("speaker")
    voice = reference.voice_of(conversations, speakers)
    if len(unknown := np.flatnonzero(voice < 0)):
        raise DialogrankError(
            f"the reference has no speaker {speakers[unknown[0]]} in conversation {conversations[unknown[0]]}: "
            "the recogniser's output must use the same conversation ids and speaker names"
        )
    order, rows = np.argsort(voice, kind="stable"), reference.by_voice
    words = pa.concat_arrays([reference.words["word"].take(rows), heard.words.field("word").take(order)])
    encoded = words.dictionary_encode()
    said, recognised = np.split(codes(bare_forms(encoded.dictionary))[encoded.indices.to_numpy()], [len(rows)])
    edges = [
        np.searchsorted(side, np.arange(reference.voice.max() + 2)) for side in (reference.voice[rows], voice[order])
    ]
    middles = (reference.column("start") + reference.column("end"))[rows] / 2
    heard_middles = (heard.column("start") + heard.column("end"))[order] / 2

    partner, errors = np.empty(len(order), np.int64), 0
    for first, stop, begin, end in zip(edges[0], edges[0][1:], edges[1], edges[1][1:], strict=False):
        before, after, count = align(said[first:stop], recognised[begin:end])
        before, after = first + np.maximum(before, 0), first + np.minimum(after, stop - first - 1)
        is_later = heard_middles[begin:end] > (middles[before] + middles[after]) / 2
        partner[begin:end], errors = np.where(is_later, after, before), errors + count
    acts = reference.acts
    counts = np.bincount(
        np.searchsorted(acts.stops, np.maximum.accumulate(partner), "right"), minlength=len(acts.names)
    )
    return Outcome(replace(acts, word_counts=counts), *found_acts(model, reference, heard)), 100 * errors / len(rows)


def align(said: np.ndarray, heard: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The alignment with the fewest errors, and their number.

    For each heard word it gives the said word before and the one after: the same one, unless the word was inserted.
    """
    band = min(_BAND + abs(len(said) - len(heard)), len(said) + 1)
    if (len(heard) + 1) * (2 * band + 1) > _LARGEST_TABLE:
        raise DialogrankError(f"cannot align {len(heard):,} words of one speaker with {len(said):,}: split them up")
    centres = np.linspace(0, len(said), len(heard) + 1).astype(np.int64)
    before, after = np.empty((2, len(heard)), np.int64)
    errors = _align(said, heard, centres - band, np.empty((len(heard) + 1, 2 * band + 1), np.int8), before, after)
    return before, after, errors


@kernel
def _align(
    said: np.ndarray, heard: np.ndarray, lows: np.ndarray, moves: np.ndarray, before: np.ndarray, after: np.ndarray
) -> int:
    """Levenshtein's table within a band: `moves[j, i - lows[j]]` led to `j` words heard and `i` said."""
    far = len(said) + len(heard) + 1
    costs = np.full((2, len(said) + 1), far)
    for j in range(len(heard) + 1):
        old, new = costs[1 - j % 2], costs[j % 2]
        low = max(lows[j], 0)
        for i in range(max(lows[max(j - 2, 0)], 0), low):
            new[i] = far
        for i in range(low, min(lows[j] + moves.shape[1], len(said) + 1)):
            cost, move = (old[i] + 1, _INSERT) if j else (i, _DELETE)
            if i and new[i - 1] + 1 < cost:
                cost, move = new[i - 1] + 1, _DELETE
            if i and j and old[i - 1] + (said[i - 1] != heard[j - 1]) <= cost:
                cost, move = old[i - 1] + (said[i - 1] != heard[j - 1]), _MATCH
            new[i], moves[j, i - lows[j]] = cost, move
    i, j = len(said), len(heard)
    while j:
        move = moves[j, i - lows[j]]
        if move != _DELETE:
            j -= 1
            before[j], after[j] = i - 1, i - (move == _MATCH)
        i -= move != _INSERT
    return costs[len(heard) % 2, len(said)]
