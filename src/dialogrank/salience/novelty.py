"""How unlike the reference conversations a conversation is."""

from dataclasses import dataclass

import numpy as np

from dialogrank.arrays import ragged
from dialogrank.arrays.kernels import kernel
from dialogrank.arrays.threads import map_in_threads
from dialogrank.salience.keys import KeyTable, number_keys
from dialogrank.salience.tally import Stream, Tally
from dialogrank.salience.terms import is_content, is_phrase

NEIGHBOURS = 10
CIRCLE = 3  # Times as many make up a conversation's circle.
CHECKPOINTS = np.array([100, 250, 600, 1500])  # Lengths at which an open conversation is compared.
COUNT_POWER = 0.35
REPEAT_POWER, MAX_REPEATS = 0.5, 4  # Subjects are repeated where they come up; passing words are not.
LATE_WEIGHT = 0.5  # A term first said at the end has this weight, and one said at the start has 1 more.
FUNCTION_WORD_WEIGHT = 0.8
LOCAL_SCALING = 0.3  # How far a loose cluster of references excuses the distance to it.
# An odd call on a common subject still lies inside that subject's circle. A rare subject falls between circles: its
# neighbours do not share its circle, and few references would have it in theirs. In spreads of the distance:
UNSHARED_WEIGHT, UNWANTED_WEIGHT = 4.5, 0.6
DENSE_SHARE = 0.12  # A term in more of the references is stored as a full row, which is quicker to add.
_VIEWS_A_THREAD = 1000


@dataclass(frozen=True)
class Views:
    """Conversations as they stood at a checkpoint or at their close, each a run of slots with counts."""

    rows: np.ndarray
    lengths: np.ndarray
    is_whole: np.ndarray
    offsets: np.ndarray
    slots: np.ndarray
    counts: np.ndarray


def take_views(stream: Stream, tally: Tally, lengths: np.ndarray, closed: np.ndarray, checkpoints: bool) -> Views:
    """The view at each checkpoint that the stream passed, then of each closed conversation."""
    at = np.flatnonzero(stream.numbers < CHECKPOINTS[-1]) if checkpoints else np.empty(0, np.int64)
    at = at[np.isin(stream.numbers[at] + 1, CHECKPOINTS, kind="table") & ~is_phrase(stream.keys[at])]
    early, whole = stream.rows[at], np.flatnonzero(closed)
    rows = np.concatenate([early, whole])
    # Slots are in order of first use, so a view's slots are the first of its row.
    used = np.searchsorted(tally.rows << 32 | tally.first_numbers, early << 32 | stream.numbers[at], "right")
    starts, stops = tally.offsets[rows], np.concatenate([used, tally.offsets[whole + 1]])
    offsets, slots = ragged.offsets_from(stops - starts), ragged.ranges(starts, stops)
    said = tally.slots[ragged.ranges(stream.offsets[early], at + 1)]
    said += np.repeat((offsets[:-1] - starts)[: len(at)], at + 1 - stream.offsets[early])
    split = offsets[len(at)]
    counts = tally.counts[slots]
    counts[:split] = tally.earlier_counts[slots[:split]] + np.bincount(said, minlength=split)
    view_lengths = np.concatenate([stream.numbers[at] + 1, lengths[whole]])
    return Views(rows, view_lengths, np.arange(len(rows)) >= len(at), offsets, slots, counts)


class References:
    """The sample's conversations as weighted term vectors, stored by term."""

    def __init__(self, stream: Stream, tally: Tally, names: np.ndarray, muted: np.ndarray) -> None:
        self.count, self._names, self._muted = len(names), KeyTable(names), muted
        terms, firsts = number_keys(np.array([0, len(tally.keys)]), tally.keys)
        self._terms = KeyTable(tally.keys[firsts])
        self._spread = np.append(np.bincount(terms), 0)
        if self.count < 2:
            return
        self._uses = np.append(np.bincount(terms, tally.counts), 0).astype(np.float32)
        own = np.arange(self.count)
        views = take_views(stream, tally, np.diff(stream.offsets), np.ones(self.count, bool), checkpoints=False)
        weights = self._weights(views, tally, terms, own)

        is_dense = self._spread[:-1] > DENSE_SHARE * self.count
        self._starts = ragged.offsets_from(np.where(is_dense, self.count, self._spread[:-1]))
        self._holders, self._values = np.zeros(self._starts[-1], np.int32), np.zeros(self._starts[-1], np.float32)
        sparse = np.flatnonzero(~is_dense[terms])
        positions = self._starts[terms] + tally.rows
        positions[sparse[np.argsort(terms[sparse], kind="stable")]] = ragged.ranges(
            self._starts[:-1][~is_dense], self._starts[1:][~is_dense]
        )
        self._holders[positions], self._values[positions] = tally.rows, weights

        self._nearest_count = min(max(self.count // 10, 1), NEIGHBOURS)
        self._radii = np.zeros(self.count, np.float32)
        self._circles = np.zeros((self.count, min(CIRCLE * self._nearest_count, self.count - 1)), np.int64)
        self._circles, cosines, _, _ = self._neighbours(views.offsets, terms, weights, own)
        self._radii = cosines[:, -1].astype(np.float32)
        self._closeness = cosines[:, : self._nearest_count].mean(1)
        self._distance_spread = self._distances(self._circles, cosines).std()

    def find_own(self, names: np.ndarray) -> np.ndarray:
        """Which reference each conversation is itself, or -1."""
        return self._names.find(names)

    def find_terms(self, keys: np.ndarray) -> np.ndarray:
        return self._terms.find(keys)

    def others_with(self, terms: np.ndarray, own: np.ndarray) -> np.ndarray:
        """How many references, other than the conversation itself, have each term."""
        return np.maximum(self._spread[terms] - (own >= 0), 0)

    def rarity(self, others: np.ndarray) -> np.ndarray:
        return np.log((self.count + 2) / (others + 1))

    def compare(self, views: Views, tally: Tally, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each view's distance from its nearest references, and the same with its isolation added.

        Distance alone best finds a subject that no reference has; with isolation, one that a few have.
        """
        if self.count < 2:
            return np.zeros(len(views.rows)), np.zeros(len(views.rows))
        terms, own = self.find_terms(tally.keys[views.slots]), own[views.rows]
        weights = self._weights(views, tally, terms, own)
        circles, cosines, shared, wanted = self._neighbours(views.offsets, terms, weights, own)
        isolation = UNSHARED_WEIGHT * (1 - shared) - UNWANTED_WEIGHT * np.log1p(wanted)
        distances = self._distances(circles, cosines)
        return distances, distances + self._distance_spread * isolation

    def _distances(self, circles: np.ndarray, cosines: np.ndarray) -> np.ndarray:
        usual = np.maximum(self._closeness[circles[:, : self._nearest_count]].mean(1), 0.01)
        return 1 - cosines[:, : self._nearest_count].mean(1) / usual**LOCAL_SCALING

    def _weights(self, views: Views, tally: Tally, terms: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Unit vectors. Each view is weighted as if it were one of the references, whether or not it is."""
        keys, owners = tally.keys[views.slots], ragged.owners(views.offsets)
        is_new = (own < 0)[owners]
        spread = np.maximum(self._spread[terms] + is_new, 1).astype(np.float32)
        counts = views.counts.astype(np.float32)
        repeats = np.minimum((self._uses[terms] + is_new * counts + 3) / (spread + 3), MAX_REPEATS)
        # A term that hardly any other conversation has is more often a name or a slip than a subject.
        weights = self.rarity(spread - 1) * spread / (spread + min(2.5, self.count / 200))
        weights *= counts**COUNT_POWER * repeats**REPEAT_POWER
        weights *= 1 + LATE_WEIGHT - tally.first_numbers[views.slots] / views.lengths[owners]
        weights *= np.where(is_content(keys), ~is_phrase(keys), FUNCTION_WORD_WEIGHT)
        weights[np.isin(keys, self._muted)] = 0
        norms = np.sqrt(np.bincount(owners, weights**2, len(views.rows)))
        return weights / np.maximum(norms, 1e-9).astype(np.float32)[owners]

    def _neighbours(
        self, offsets: np.ndarray, terms: np.ndarray, weights: np.ndarray, own: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each view's circle and cosines, the part of it that its nearest share, and how many circles it is in."""
        shape = len(own), self._circles.shape[1]
        found = circles, cosines, shared, wanted = np.zeros(shape, np.int64), np.zeros(shape), *np.zeros((2, len(own)))
        known = self._starts, self._holders, self._values, self._circles, self._radii, self._nearest_count

        def search(first: int) -> None:
            rows, sums = slice(first, first + _VIEWS_A_THREAD), np.zeros(self.count, np.float32)
            _nearest(offsets[first:], terms, weights, own[rows], *known, sums, *(each[rows] for each in found))

        map_in_threads(search, range(0, len(own), _VIEWS_A_THREAD))
        return circles, cosines, shared / (self._nearest_count * shape[1]), wanted


@kernel
def _nearest(
    offsets: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
    own: np.ndarray,
    starts: np.ndarray,
    holders: np.ndarray,
    values: np.ndarray,
    circles: np.ndarray,
    radii: np.ndarray,
    nearest_count: int,
    sums: np.ndarray,
    nearest: np.ndarray,
    cosines: np.ndarray,
    shared: np.ndarray,
    wanted: np.ndarray,
) -> None:
    last = nearest.shape[1] - 1
    for row in range(len(own)):
        for entry in range(offsets[row], offsets[row + 1]):
            if terms[entry] < 0:
                continue
            start, stop, weight = starts[terms[entry]], starts[terms[entry] + 1], weights[entry]
            stored = values[start:stop]
            if len(stored) == len(sums):
                for reference in range(len(sums)):
                    sums[reference] += weight * stored[reference]
            else:
                for at in range(len(stored)):
                    sums[np.uint32(holders[start + at])] += weight * stored[at]
        if own[row] >= 0:
            sums[own[row]] = 0
        least, inside = 0.0, 0
        for reference in range(len(sums)):
            inside += sums[reference] > radii[reference]
        for reference in range(len(sums)):
            if sums[reference] > least:
                to = last
                while to > 0 and cosines[row, to - 1] < sums[reference]:
                    cosines[row, to], nearest[row, to] = cosines[row, to - 1], nearest[row, to - 1]
                    to -= 1
                cosines[row, to], nearest[row, to] = sums[reference], reference
                least = cosines[row, last]
        wanted[row] = inside
        for position in range(nearest_count):
            for member in circles[nearest[row, position]]:
                shared[row] += sums[member] >= least and sums[member] > 0
        for reference in range(len(sums)):
            sums[reference] = 0
