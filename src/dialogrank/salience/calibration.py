"""Sets thresholds so that a chosen share of the reference conversations would cross them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dialogrank.salience.novelty import References, Views, take_views
from dialogrank.salience.ranks import DEFAULT, Ranking, rrd
from dialogrank.salience.settings import SalienceSettings
from dialogrank.salience.tally import Stream, Tally, count_stream
from dialogrank.salience.terms import is_phrase
from dialogrank.salience.window import Windows, advance_windows

MIN_REFERENCES = 10  # With fewer, nothing can be called unusual.
TERM_ALERT_SHARE = 0.1  # Of the alert rate. The rest goes to novelty, which finds more of the rare subjects.
EARLY_MARGIN = 0.5  # Taken off an open conversation's novelty, as it has several checkpoints at which to stray.
SAME_NOVELTY = 0.03  # Copies of one conversation differ by less, so a tie with the threshold does not cross it.
NEVER = 1e300  # A threshold that JSON can hold.


@dataclass(frozen=True)
class LengthScale:
    """The usual distance and its spread, as polynomials in the logarithm of a conversation's length."""

    centre: tuple[float, ...] = (0.0,)
    log_spread: tuple[float, ...] = (0.0,)
    shortest: float = 1.0
    longest: float = 1.0

    @classmethod
    def fit(cls, lengths: np.ndarray, distances: np.ndarray) -> "LengthScale":
        if len(lengths) < MIN_REFERENCES:
            return cls()
        # A lone long or short conversation would bend the curve to itself, and so look ordinary.
        edge = np.clip(2 / len(lengths), 0.005, 0.12)
        shortest, longest = np.quantile(np.maximum(lengths, 1), [edge, 1 - edge]).tolist()
        logs = np.log(np.clip(lengths, shortest, longest))
        degree = min(len(np.unique(logs.round(1))) - 1, 1 if len(logs) < 200 else 2)
        centre = np.polyfit(logs, distances, degree)
        misses = np.abs(distances - np.polyval(centre, logs))
        # The floor keeps a corpus of near copies from making much of nothing.
        log_spread = np.polyfit(logs, np.log(misses + max(misses.mean(), 0.005)), max(degree - 1, 0))
        log_spread[-1] += np.log(2 / 3)  # So that the unit is about one standard deviation.
        return cls(tuple(centre.tolist()), tuple(log_spread.tolist()), shortest, longest)

    def standardize(self, lengths: np.ndarray, distances: np.ndarray) -> np.ndarray:
        logs = np.log(np.clip(lengths, self.shortest, self.longest))
        scores = (distances - np.polyval(self.centre, logs)) / np.exp(np.polyval(self.log_spread, logs))
        return scores * np.minimum(lengths / self.shortest, 1) ** 2  # A scrap of talk is far from everything.


@dataclass(frozen=True)
class Calibration:
    whole: LengthScale = field(default_factory=LengthScale)
    partial: LengthScale | None = None  # None where too few references reach a checkpoint.
    isolated: LengthScale = field(default_factory=LengthScale)  # For the novelty of a whole conversation.
    unusual: float = NEVER  # On the novelty of a whole conversation.
    novelty_alert: float = NEVER
    term_alert: float = NEVER

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Calibration":
        scales: dict[str, Any] = {
            name: stored[name] and LengthScale(**stored[name]) for name in ("whole", "partial", "isolated")
        }
        return cls(**stored | scales)

    def alert_scores(self, views: Views, distances: np.ndarray) -> np.ndarray:
        """Distances in standard deviations above what is usual at that length."""
        partial = self.partial.standardize(views.lengths, distances) - EARLY_MARGIN if self.partial else 0.0
        return np.where(views.is_whole, self.whole.standardize(views.lengths, distances), partial)


def calibrate(
    stream: Stream, tally: Tally, references: References, ranking: Ranking, settings: SalienceSettings
) -> Calibration:
    """Plays the references as if each were new to the others."""
    count, rate = references.count, settings.alert_rate
    if count < MIN_REFERENCES:
        return Calibration()
    own = np.arange(count)
    views = take_views(stream, tally, np.diff(stream.offsets), np.ones(count, bool), checkpoints=True)
    (distances, isolation), is_whole = references.compare(views, tally, own), views.is_whole
    whole = LengthScale.fit(views.lengths[is_whole], distances[is_whole])
    has_enough = len(np.unique(views.rows[~is_whole])) >= MIN_REFERENCES
    partial = LengthScale.fit(views.lengths[~is_whole], distances[~is_whole]) if has_enough else None
    novelty = Calibration(whole, partial).alert_scores(views, distances)
    isolated = LengthScale.fit(views.lengths[is_whole], isolation[is_whole])
    unusual = _threshold(isolated.standardize(views.lengths[is_whole], isolation[is_whole]), rate) + SAME_NOVELTY

    ranked = count_stream(stream, by_speaker=True) if settings.by_speaker else tally
    windows = advance_windows(stream, ranked, ranking, settings)
    rows = stream.rows[windows.entries]
    if ranking.form != DEFAULT:
        universal = _ranks_without_own(ranking, tally)[tally.slots[windows.entries]]
        scores = rrd(universal, windows.events.ranks, ranking.form, ranking.alpha)
        return Calibration(whole, partial, isolated, unusual, NEVER, _threshold(_peaks(rows, scores, count), rate))
    scores = insistence(windows, stream, references, own) / allowance(stream.numbers[windows.entries])
    term_alert = max(_threshold(_peaks(rows, scores, count), rate * TERM_ALERT_SHARE), 1.0)
    novelty_alert = _threshold(_peaks(views.rows, novelty, count), rate * (1 - TERM_ALERT_SHARE)) + SAME_NOVELTY
    return Calibration(whole, partial, isolated, unusual, novelty_alert, term_alert)


def insistence(windows: Windows, stream: Stream, references: References, own: np.ndarray) -> np.ndarray:
    """For each new arrival: how often the window has its term, times how few other conversations do."""
    terms = references.find_terms(stream.keys[windows.entries])
    rarity = references.rarity(references.others_with(terms, own[stream.rows[windows.entries]]))
    return term_insistence(windows.events.counts[windows.new], rarity)


def term_insistence(counts: np.ndarray, rarity: np.ndarray) -> np.ndarray:
    """A single use counts for little, and so does any use of a term that a fifth of all conversations have."""
    return (counts - 0.8) * np.maximum(rarity - 1.5, 0.01)


def allowance(numbers: np.ndarray) -> np.ndarray:
    """The threshold rises as a conversation goes on, since a long one has more chances to cross it."""
    return (1 + numbers / 500) ** 0.15


def _ranks_without_own(ranking: Ranking, tally: Tally) -> np.ndarray:
    """The universal rank that each slot's term would have if the index had not counted its conversation."""
    vocabulary = ranking.vocabulary
    uses, rows = vocabulary.padded[0], vocabulary.find(tally.keys)
    left = np.append(uses, 0)[rows] - tally.counts
    # The term itself is among those with more uses than it has left, which makes the count a rank from 1.
    return np.maximum(np.searchsorted(-uses[~is_phrase(vocabulary.keys)], -left), 1)


def _peaks(rows: np.ndarray, scores: np.ndarray, row_count: int) -> np.ndarray:
    peaks = np.zeros(row_count)
    np.maximum.at(peaks, rows, scores)
    return peaks


def _threshold(scores: np.ndarray, rate: float) -> float:
    """The score that `rate` of such conversations exceed. Where too few would, the tail is taken as exponential."""
    if rate == 0:
        return NEVER
    seen = max(rate, min(5 / len(scores), 0.2))
    wider = min(4 * seen, (1 + seen) / 2)
    high, lower = np.quantile(scores, [1 - seen, 1 - wider])
    return float(high + (high - lower) * np.log(seen / rate) / np.log(wider / seen) + 1e-6)
