"""How well the talk holds together across the start of each sentence, in words, in meaning and in who speaks.

Sums are of integers, so a measure is exactly the same whatever is read with it.
"""

import numpy as np

from dialogrank.arrays import ragged
from dialogrank.arrays.kernels import kernel
from dialogrank.chapters.passages import Passages
from dialogrank.salience.keys import number_keys
from dialogrank.salience.terms import is_content

REACHES = (70, 200, 500)  # The windows that are compared on each side, in words, like the next four.
_FRESH, _REPEATED = 500, 200  # A term opens a run if it was not said for the first, and recurs within the second.
_BACKGROUND = 700  # Vectors are taken relative to the mean of this much on each side,
_USUAL = 600  # and measures relative to theirs over this much.
READS = _BACKGROUND + _USUAL  # How far on each side the measures of a sentence depend on.
_DIMENSIONS, _SEATS, _STEPS = 128, 32, 1024
_APART = 1 << 32


class Windows:
    """Sums over the sentences that start within some number of words of each sentence."""

    def __init__(self, passages: Passages) -> None:
        self.words = ragged.offsets_from(passages.sizes)
        self.places = self.words[:-1] + passages.owners * _APART
        self.here = np.arange(len(self.places))
        self._edges: dict[int, np.ndarray] = {0: self.here}

    def edge(self, distance: int) -> np.ndarray:
        if distance not in self._edges:
            self._edges[distance] = _edges(self.places, distance)
        return self._edges[distance]

    def total(self, running: np.ndarray, start: int, stop: int) -> np.ndarray:
        return running[self.edge(stop)] - running[self.edge(start)]


def measure_cohesion(passages: Passages, windows: Windows) -> list[np.ndarray]:
    """Each measure as its distance from what is usual nearby, then in standard deviations, then as it is."""
    seats = np.zeros((len(passages.sizes), _SEATS), np.int32)
    seats[windows.here, passages.column("channel") % _SEATS] = passages.sizes
    lefts, rights = (np.array([windows.edge(side * reach) for reach in (*REACHES, _BACKGROUND)]) for side in (-1, 1))
    meaning = _cosines(passages.vectors, min(_DIMENSIONS, passages.vectors.shape[1]), windows.words, lefts, rights, 1.0)
    speakers = _cosines(seats, _SEATS, windows.words, lefts, rights, 0.0)
    measures = np.rint(np.array([*meaning, *speakers, *_shared_terms(passages, windows)]) * _STEPS).astype(np.int64)
    relative = _relative(measures, passages.sizes, windows.edge(-_USUAL), windows.edge(_USUAL))
    return [*relative[0], *relative[1], *(measures / _STEPS)]


def newcomers(passages: Passages, windows: Windows) -> list[np.ndarray]:
    """Whether someone who was long silent takes the floor here; just after; and just before."""
    seats = number_keys(passages.offsets, passages.column("channel").astype(np.uint64))[0]
    before, after = _neighbours(seats, windows.here)
    places = windows.places
    is_back = (before < 0) | (places - places[before] > _FRESH)
    is_back &= (passages.sizes >= 8) | ((after >= 0) & (places[after] - places < 10))
    running = ragged.offsets_from(is_back)
    return [is_back * 1.0, *(1.0 * (windows.total(running, *span) > 0) for span in ((1, 40), (-70, 0)))]


def _shared_terms(passages: Passages, windows: Windows) -> list[np.ndarray]:
    """The terms that recur across each start, those that open a run after it, and those that end one before it."""
    tokens, count = passages.tokens, len(windows.places)
    is_term = is_content(tokens.keys)
    sentence, said = ragged.owners(tokens.offsets)[is_term], ragged.offsets_from(is_term)[tokens.offsets]
    before, after = _neighbours(number_keys(said[passages.offsets], tokens.keys[is_term])[0], sentence)
    places = windows.places
    since = np.where(before < 0, _APART, places[sentence] - places[before])
    until = np.where(after < 0, _APART, places[after] - places[sentence])
    measures = []
    for reach in REACHES:
        near = since <= reach
        crossing = np.bincount(before[near] + 1, minlength=count + 1) - np.bincount(sentence[near] + 1, None, count + 1)
        room = np.sqrt(windows.total(said, -reach, 0) * windows.total(said, 0, reach))
        measures.append(np.log((np.cumsum(crossing)[:-1] + 1) / (room + 10)) / 2 + 1)
    for is_edge, side in (((since > _FRESH) & (until <= _REPEATED), 1), ((until > _FRESH) & (since <= _REPEATED), -1)):
        running = ragged.offsets_for(sentence[is_edge], count)
        near, far = (windows.total(running, *sorted((0, way * REACHES[0]))) for way in (side, -side))
        measures.append((np.sqrt(near) - np.sqrt(far)) / 4)
    return measures


@kernel
def _edges(places: np.ndarray, distance: int) -> np.ndarray:
    found, at = np.empty(len(places), np.int64), 0
    for sentence in range(len(places)):
        while at < len(places) and places[at] < places[sentence] + distance:
            at += 1
        found[sentence] = at
    return found


@kernel
def _neighbours(terms: np.ndarray, sentence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sentences in which each use's term was last said and is next said, or -1."""
    before, after, latest = np.full((3, len(terms)), -1)
    for use in range(len(terms)):
        last, latest[terms[use]] = latest[terms[use]], use
        if last >= 0:
            before[use], after[last] = sentence[last], sentence[use]
    return before, after


@kernel
def _cosines(
    vectors: np.ndarray, width: int, words: np.ndarray, lefts: np.ndarray, rights: np.ndarray, centring: float
) -> np.ndarray:
    """The cosine of the windows on either side. The last window gives the mean that is first taken from the others."""
    running = np.zeros((len(vectors) + 1, width), np.int32)  # It may wrap around: its differences are still right.
    for row in range(len(vectors)):
        for column in range(width):
            running[row + 1, column] = running[row, column] + vectors[row, column]
    cosines, mean = np.empty((len(lefts) - 1, len(vectors))), np.empty(width, np.int32)
    for row in range(len(vectors)):
        first, stop, here = lefts[-1, row], rights[-1, row], running[row]
        for column in range(width):
            mean[column] = running[stop, column] - running[first, column]
        # Some words are added to the background so that a short conversation is not centred on itself alone.
        share = centring / (words[stop] - words[first] + 200)
        for reach in range(len(cosines)):
            first, stop = lefts[reach, row], rights[reach, row]
            left, right = running[first], running[stop]
            of_left = np.float32(share * (words[row] - words[first]))
            of_right = np.float32(share * (words[stop] - words[row]))
            both = lefts_own = rights_own = np.int64(0)
            for column in range(width):
                a = np.int64(np.int32(here[column] - left[column]) - np.int32(of_left * np.float32(mean[column])))
                b = np.int64(np.int32(right[column] - here[column]) - np.int32(of_right * np.float32(mean[column])))
                both, lefts_own, rights_own = both + a * b, lefts_own + a * a, rights_own + b * b
            cosines[reach, row] = both / np.sqrt((lefts_own + 1.0) * (rights_own + 1.0))
    return cosines


@kernel
def _relative(measures: np.ndarray, sizes: np.ndarray, lefts: np.ndarray, rights: np.ndarray) -> np.ndarray:
    relative, running = np.empty((2, *measures.shape)), np.zeros((len(sizes) + 1, 3), np.int64)
    for kind in range(len(measures)):
        for row in range(len(sizes)):
            value = measures[kind, row]
            running[row + 1, 0] = running[row, 0] + sizes[row]
            running[row + 1, 1] = running[row, 1] + sizes[row] * value
            running[row + 1, 2] = running[row, 2] + sizes[row] * value * value
        for row in range(len(sizes)):
            first, stop = lefts[row], rights[row]
            words = running[stop, 0] - running[first, 0]
            mean, square = (
                (running[stop, 1] - running[first, 1]) / words,
                (running[stop, 2] - running[first, 2]) / words,
            )
            distance = (measures[kind, row] - mean) / _STEPS
            relative[0, kind, row] = distance
            relative[1, kind, row] = distance / (np.sqrt(max(square - mean * mean, 0.0)) / _STEPS + 0.03) / 4
    return relative
