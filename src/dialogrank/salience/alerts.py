"""Alerts: a term that stands out in the window, a conversation that strays from all references, or a watched term."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays.hashing import hash_strings, mix_hashes
from dialogrank.data.chunk import Chunk
from dialogrank.salience.calibration import NEVER, allowance, insistence
from dialogrank.salience.carried import numbers
from dialogrank.salience.index import SalienceModel
from dialogrank.salience.keys import opens_run
from dialogrank.salience.novelty import Views
from dialogrank.salience.ranks import DEFAULT, term_score
from dialogrank.salience.sample import part_hashes
from dialogrank.salience.schema import ALERTS
from dialogrank.salience.settings import SalienceSettings
from dialogrank.salience.speech import Speech
from dialogrank.salience.tally import Tally
from dialogrank.salience.window import Windows

ALERT_STATE = pa.schema(
    {
        "has_alerted": pa.bool_(),
        "novelty_alert_time": pa.float64(),
        # The most insistent term so far, which a novelty alert would name and quote.
        "lead_score": pa.float64(),
        "lead_key": pa.uint64(),
        "lead_term": pa.string(),
        "lead_speaker": pa.string(),
        "lead_quote": pa.string(),
    }
)
_NO_LIMIT = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Alerter:
    model: SalienceModel
    settings: SalienceSettings

    @property
    def static_threshold(self) -> float | None:
        """The threshold on the window's top score, where that is what alerts."""
        if self.settings.threshold is None and self.model.ranking.form != DEFAULT:
            return self.model.calibration.term_alert
        return self.settings.threshold

    @property
    def watches_novelty(self) -> bool:
        return self.static_threshold is None and self.model.calibration.novelty_alert < NEVER

    def advance(
        self,
        speech: Speech,
        tally: Tally,
        windows: Windows,
        views: Views,
        novelty: np.ndarray,
        own: np.ndarray,
        now: np.ndarray,
        carried: pa.RecordBatch,
    ) -> tuple[pa.Table, np.ndarray, dict[str, pa.Array]]:
        """The alerts, whether each arrival's episode has had one, and the next state."""
        stream, events = speech.stream, windows.events
        scores, thresholds, crossed = self._score_arrivals(speech, tally, windows, own)
        has_alerted = np.zeros(len(windows.slots), bool)
        has_alerted[events.episodes[windows.alerted]] = True
        crossings = np.flatnonzero(crossed & ~has_alerted[events.episodes[windows.new]])
        episodes, firsts = np.unique(events.episodes[windows.new[crossings]], return_index=True)
        has_alerted[episodes], crossings = True, np.sort(crossings[firsts])

        state, tables = {name: carried[name] for name in ALERT_STATE.names}, []
        if self.watches_novelty:
            strayed, state = self._novelty_alerts(speech, tally, windows, scores, crossings, views, novelty, now, state)
            tables.append(strayed)
            entries = windows.entries[crossings]
            rows, named_at = stream.rows[entries], numbers(state["novelty_alert_time"], -np.inf)
            was_named = numbers(state["lead_key"])[rows] == stream.keys[entries]
            crossings = crossings[~was_named | (stream.clock[entries] >= named_at[rows] + self.settings.window)]
        entries = windows.entries[crossings]
        terms = tally.spell(tally.slots[entries])
        tables.append(word_alerts(speech, entries, "saliency", terms, scores[crossings], thresholds[crossings]))
        return pa.concat_tables(tables), has_alerted[events.episodes], state

    def _score_arrivals(
        self, speech: Speech, tally: Tally, windows: Windows, own: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        stream, events, ranking = speech.stream, windows.events, self.model.ranking
        if self.static_threshold is None:
            scores = insistence(windows, stream, self.model.references, own)
            thresholds = self.model.calibration.term_alert * allowance(stream.numbers[windows.entries])
            return scores, thresholds, scores > thresholds
        crossed, scores = events.crossed[windows.new], np.zeros(len(windows.new))
        at = windows.new[crossed]
        profiles = ranking.profiles(tally.keys[windows.slots[at]]).T
        scores[crossed] = term_score(profiles, events.ranks[at], events.counts[at], ranking.form, ranking.alpha)
        return scores, np.full(len(scores), self.static_threshold), crossed

    def _novelty_alerts(
        self,
        speech: Speech,
        tally: Tally,
        windows: Windows,
        scores: np.ndarray,
        crossings: np.ndarray,
        views: Views,
        novelty: np.ndarray,
        now: np.ndarray,
        state: dict[str, pa.Array],
    ) -> tuple[pa.Table, dict[str, pa.Array]]:
        """At most one for a conversation, and none after it has had another alert."""
        chunk, stream, threshold = speech.chunk, speech.stream, self.model.calibration.novelty_alert
        rows, spoken = stream.rows[windows.entries], stream.numbers[windows.entries]
        had_alerted, lead_scores = numbers(state["has_alerted"]), numbers(state["lead_score"])
        quiet_until, first_lead = np.where(had_alerted, -1, _NO_LIMIT), np.where(lead_scores > 0, -1, _NO_LIMIT)
        np.minimum.at(quiet_until, rows[crossings], spoken[crossings])
        np.minimum.at(first_lead, rows, spoken)
        in_time = (first_lead[views.rows] < views.lengths) & (views.lengths <= quiet_until[views.rows])
        strays = np.flatnonzero((novelty > threshold) & in_time)
        strays = strays[np.unique(views.rows[strays], return_index=True)[1]]
        strayed = views.rows[strays]

        limits = np.where(had_alerted | chunk.closed, 0, _NO_LIMIT)
        limits[strayed] = views.lengths[strays]
        better = np.flatnonzero((spoken < limits[rows]) & (scores > lead_scores[rows]))
        better = better[np.lexsort((-scores[better], rows[better]))]
        leads = better[opens_run(rows[better])]
        entries, is_led = windows.entries[leads], np.zeros(len(chunk), bool)
        is_led[rows[leads]] = True
        news = {
            "lead_score": pa.array(scores[leads]),
            "lead_key": pa.array(stream.keys[entries]),
            "lead_term": tally.spell(tally.slots[entries]),
            "lead_speaker": chunk.words.field("speaker").take(speech.words[entries]),
            "lead_quote": speech.quotes(speech.words[entries]),
        }
        state = state | {name: pc.replace_with_mask(state[name], pa.array(is_led), new) for name, new in news.items()}

        times, early = now[strayed], ~views.is_whole[strays]
        reached = np.searchsorted(stream.rows << 32 | stream.numbers, strayed[early] << 32 | limits[strayed[early]] - 1)
        times[early] = stream.clock[reached]
        named_at, has_alerted = numbers(state["novelty_alert_time"], -np.inf).copy(), quiet_until < _NO_LIMIT
        named_at[strayed], has_alerted[strayed] = times, True
        named = {name: state[f"lead_{name}"].take(strayed) for name in ("term", "speaker", "quote")}
        levels = {"score": novelty[strays], "threshold": np.full(len(strays), threshold)}
        table = alert_rows(speech.chunk, strayed, limits[strayed], "novelty", time=times, **named, **levels)
        return table, state | {"has_alerted": pa.array(has_alerted), "novelty_alert_time": pa.array(named_at)}


def word_alerts(
    speech: Speech,
    entries: np.ndarray,
    kind: str,
    terms: pa.Array,
    scores: np.ndarray | None = None,
    thresholds: np.ndarray | None = None,
) -> pa.Table:
    """The alerts that these entries of the stream raise as they arrive."""
    words, none = speech.words[entries], pa.nulls(len(entries), pa.float64())
    if not len(words):
        return ALERTS.empty_table()
    return alert_rows(
        speech.chunk,
        speech.stream.rows[entries],
        speech.stream.numbers[entries],
        kind,
        time=speech.chunk.column("start")[words],
        speaker=speech.chunk.words.field("speaker").take(words),
        term=terms,
        score=none if scores is None else scores,
        threshold=none if thresholds is None else thresholds,
        quote=speech.quotes(words),
    )


def alert_rows(chunk: Chunk, rows: np.ndarray, positions: np.ndarray, kind: str, **columns: pa.Array) -> pa.Table:
    """An alert's id comes from its conversation, its position there, its kind and its term."""
    kinds = pa.repeat(kind, len(rows))
    what = hash_strings(pc.binary_join_element_wise(kinds, columns["term"], " "))
    ids = mix_hashes(part_hashes(chunk.parts)[rows], positions.astype(np.uint64), what)
    names = pa.array([f"{number:016x}" for number in ids.tolist()], pa.string())
    return chunk.table(ALERTS, rows, alert_id=names, kind=kinds, **columns)
