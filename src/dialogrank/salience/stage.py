"""The salience stage: counts, tags, windows, alerts and novelty, as the words come."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from dialogrank.analyses.stage import Rows
from dialogrank.arrays import ragged
from dialogrank.data.chunk import FACTS, WORDS, Chunk
from dialogrank.salience.alerts import ALERT_STATE, Alerter, word_alerts
from dialogrank.salience.aliases import alias_chunk, alias_watched
from dialogrank.salience.carried import numbers
from dialogrank.salience.index import Index
from dialogrank.salience.novelty import take_views
from dialogrank.salience.sample import part_hashes
from dialogrank.salience.schema import CONVERSATIONS, COUNTS, TERMS, WINDOWS
from dialogrank.salience.settings import SalienceSettings
from dialogrank.salience.speech import LATEST_CLOCK, RECENT, read_speech
from dialogrank.salience.tags import choose_tags
from dialogrank.salience.tally import TALLY, Tally, count_stream
from dialogrank.salience.watch import HEARD, WatchList
from dialogrank.salience.window import FIFO, WindowTerms, advance_windows

STATE = pa.schema(
    [
        ("length", pa.int64()),
        ("clock", pa.float64()),
        ("recent", RECENT),
        ("tally", TALLY),
        ("speaker_tally", TALLY),  # Like `speakers`, null unless each speaker is ranked alone.
        ("speakers", pa.list_(pa.string())),
        ("fifo", FIFO),
        ("heard", HEARD),
        ("held", WORDS),  # Words that may be the start of an alias.
        *ALERT_STATE,
    ]
)


class SalienceStage:
    state_schema = STATE

    def __init__(self, index: Index, settings: SalienceSettings | None = None) -> None:
        settings = settings or SalienceSettings()
        self.index, self.settings = index, replace(settings, aliases=settings.aliases or index.settings.aliases)
        self._model = index.salience_model(self.settings)
        self._ranking = self._model.ranking
        self._alerter = Alerter(self._model, self.settings)
        watched = tuple(alias_watched(term, self.settings.aliases) for term in self.settings.watch)
        self._watch_list = WatchList(watched) if watched else None

    def advance(self, chunk: Chunk, carried: pa.RecordBatch) -> tuple[Rows, pa.RecordBatch]:
        settings, vocabulary, references = self.settings, self.index.vocabulary, self._model.references
        chunk, held = alias_chunk(chunk.after(carried["held"]), settings.aliases)
        earlier_lengths, before = numbers(carried["length"]), numbers(carried["clock"])
        speech = read_speech(chunk, lambda keys: vocabulary.find(keys) >= 0, carried["recent"], earlier_lengths)
        stream, now = speech.stream, _latest_clock(chunk, before)

        def spell(entries: np.ndarray) -> pa.Array:
            return vocabulary.spell(stream.keys[entries], lambda unseen: speech.spell(entries[unseen]))

        tally = ranked = count_stream(stream, carried["tally"], spell)
        speakers, heard = carried["speakers"], carried["heard"]
        if settings.by_speaker:
            ranked = count_stream(stream, carried["speaker_tally"], spell, by_speaker=True)
            speakers = ragged.append(speakers, _new_speakers(chunk))

        ticks = (before / settings.hop).astype(np.int64) + 1, (now / settings.hop).astype(np.int64) + chunk.closed
        threshold = np.inf if self._alerter.static_threshold is None else self._alerter.static_threshold
        windows = advance_windows(stream, ranked, self._ranking, settings, threshold, carried["fifo"], ticks)

        own = references.find_own(part_hashes(chunk.parts))
        views = take_views(stream, tally, speech.lengths, chunk.closed, self._alerter.watches_novelty)
        calibration, (distances, isolation) = self._model.calibration, references.compare(views, tally, own)
        scores = calibration.alert_scores(views, distances)
        novelty = calibration.isolated.standardize(views.lengths, isolation)
        alerts, alerted, alert_state = self._alerter.advance(speech, ranked, windows, views, scores, own, now, carried)
        if self._watch_list:
            entries, watched, heard = self._watch_list.advance(speech, heard, now, settings.window)
            watch_alerts = word_alerts(speech, entries, "watch", self._watch_list.terms.take(watched))
            alerts = pa.concat_tables([alerts, watch_alerts])

        tags, saliency = self._tags(chunk, ranked, speakers)
        rows = {
            "conversations": self._conversations(chunk, saliency, novelty[views.is_whole]),
            "counts": _counts(chunk, tally),
            "terms": tags,
            "windows": self._windows(chunk, ranked, speakers, windows.positions),
            "alerts": alerts,
        }
        if chunk.closed.all():
            return rows, carried
        state = {
            "length": speech.lengths,
            "clock": now,
            "recent": speech.recent(),
            "tally": tally.state(),
            "speaker_tally": ranked.state() if settings.by_speaker else carried["speaker_tally"],
            "speakers": speakers,
            "fifo": windows.state(ranked, now, settings.window, alerted),
            "heard": heard,
            "held": pa.nulls(len(chunk), WORDS) if held is None else held,
        }
        return rows, pa.record_batch(state | alert_state, schema=STATE)

    def _tags(self, chunk: Chunk, tally: Tally, speakers: pa.ListArray) -> tuple[pa.Table, np.ndarray]:
        """The closed conversations' tags, and each one's top RRD."""
        slots = np.flatnonzero(chunk.closed[tally.rows] & self._ranking.is_ranked(tally.keys))
        rows = tally.rows[slots]
        segments = rows << 32 | tally.channels[slots] if self.settings.by_speaker else rows
        tags = choose_tags(self._ranking, tally, segments, slots, tally.counts[slots], tally.first_numbers[slots])
        saliency, chosen = np.zeros(len(chunk)), slots[tags.chosen]
        np.maximum.at(saliency, rows, self._ranking.paper_rrd(tags.universal_ranks, tags.segment_ranks))
        table = chunk.table(
            TERMS,
            tally.rows[chosen],
            rank=tags.ranks,
            term=tally.spell(chosen),
            score=tags.scores[tags.chosen],
            count=tags.counts,
            universal_rank=tags.universal_ranks[tags.chosen],
            segment_rank=tags.segment_ranks[tags.chosen],
            first_time=tally.first_times[chosen],
            speaker=self._speakers(tally, chosen, speakers),
        )
        return table, saliency[chunk.closed]

    def _windows(self, chunk: Chunk, tally: Tally, speakers: pa.ListArray, positions: WindowTerms) -> pa.Table:
        ends = positions.ticks * self.settings.hop
        return chunk.table(
            WINDOWS,
            tally.rows[positions.slots],
            window_start=np.maximum(ends - self.settings.window, 0),
            window_end=ends,
            rank=positions.ranks,
            term=tally.spell(positions.slots),
            score=positions.scores,
            speaker=self._speakers(tally, positions.slots, speakers),
        )

    def _conversations(self, chunk: Chunk, saliency: np.ndarray, novelty: np.ndarray) -> pa.Table:
        rows = np.flatnonzero(chunk.closed)
        facts = chunk.parts.select(FACTS.names).take(rows)
        return chunk.table(
            CONVERSATIONS,
            rows,
            **dict(zip(FACTS.names, facts.columns, strict=True)),
            saliency=saliency,
            novelty=novelty,
            is_unusual=novelty > self._model.calibration.unusual,
            index_version=pa.repeat(self.index.version, len(rows)),
        )

    def _speakers(self, tally: Tally, slots: np.ndarray, speakers: pa.ListArray) -> pa.Array:
        if not self.settings.by_speaker:
            return pa.nulls(len(slots), pa.string())
        return speakers.flatten().take(ragged.offsets_of(speakers)[tally.rows[slots]] + tally.channels[slots])


def _counts(chunk: Chunk, tally: Tally) -> pa.Table:
    is_final = chunk.closed[tally.rows]
    return chunk.table(COUNTS, tally.rows[is_final], term=tally.terms.filter(is_final), count=tally.counts[is_final])


def _latest_clock(chunk: Chunk, before: np.ndarray) -> np.ndarray:
    now, has_words = before.copy(), np.diff(chunk.offsets) > 0
    now[has_words] = np.minimum(chunk.column("clock")[chunk.offsets[1:][has_words] - 1], LATEST_CLOCK)
    return now


def _new_speakers(chunk: Chunk) -> pa.ListArray:
    """Channels are numbered in order of first word, so these extend each row's list of names."""
    return ragged.select(chunk.words.field("speaker"), chunk.offsets, chunk.column("word_index") == 0)
