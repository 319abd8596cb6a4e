"""Finds what each rule matches in some utterances and questions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.analyses.seats import Seats, part_rows
from dialogrank.arrays import ragged
from dialogrank.flags.meaning import LIKE, Examples, likeness
from dialogrank.flags.phrases import Transcript, phrase_pattern
from dialogrank.flags.rule import UNANSWERED, Rule
from dialogrank.salience.keys import opens_run, order_within
from dialogrank.sentiment.model import HEADS, chance
from dialogrank.sentiment.stage import Moods
from dialogrank.speakers.roles import sides_of, stated_side
from dialogrank.utterances.sentences import Sentences

# Something that was said in the part `row`.
MATCH = pa.schema(
    {"row": pa.int64(), "time": pa.float64(), "speaker": pa.string(), "quote": pa.string(), "score": pa.float64()}
)
NO_MATCHES = MATCH.empty_table()
DETECTED = 0.5  # The chance that `detects` asks for unless the rule has a `threshold`.
_LEAD_LETTERS = 80  # As much of an utterance as a phrase that goes on in the next could need.


@dataclass(frozen=True)
class Said:
    """Utterances, or questions, with what the mood model read in them."""

    table: pa.Table
    parts: pa.RecordBatch
    sentences: Sentences
    inferred: pa.Array  # The side that each row's speaker seems to be on.

    @cached_property
    def rows(self) -> np.ndarray:
        return part_rows(self.table, self.parts)

    @cached_property
    def owners(self) -> np.ndarray:
        return ragged.owners(self.sentences.offsets)

    def is_by(self, role: str | None, texts: np.ndarray, lenient: bool = False) -> np.ndarray:
        """Whether each text's speaker has that role or name. If `lenient`, so does anyone whose side is not stated."""
        if not role or not len(texts):
            return np.ones(len(texts), bool)
        who, side = self.table.select(["role", "speaker"]).take(texts), pa.scalar(stated_side(role), pa.string())
        sides = pc.coalesce(sides_of(who), side if lenient else self.inferred.take(texts))
        tests = [pc.equal(sides, side), *(pc.equal(pc.utf8_lower(column), role) for column in who.columns)]
        return np.any([test.fill_null(False).to_numpy(zero_copy_only=False) for test in tests], axis=0)

    def times(self, sentences: np.ndarray) -> np.ndarray:
        """The words of an utterance are taken to share its time evenly."""
        texts, bounds = self.owners[sentences], self.sentences.text_offsets
        starts, ends = (self.table[name].to_numpy()[texts] for name in ("start", "end"))
        share = (self.sentences.word_offsets[sentences] - bounds[texts]) / (bounds[texts + 1] - bounds[texts])
        return starts + ((ends - starts) * share).round(3)

    def matches(self, sentences: np.ndarray, scores: np.ndarray) -> pa.Table:
        if not len(sentences):
            return NO_MATCHES
        texts = self.owners[sentences]
        who, quotes = self.table["speaker"].take(texts), self.sentences.quotes(sentences)
        return pa.table([self.rows[texts], self.times(sentences), who, quotes, scores.round(3)], schema=MATCH)


class Matcher:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._patterns = {rule.name: phrase_pattern(rule.says) for rule in rules if rule.says}
        self._examples = {rule.name: (Examples(rule.like), _least(rule, LIKE)) for rule in rules if rule.like}

    def in_utterances(self, said: Said, moods: Moods, known: pa.ListArray) -> tuple[dict[str, pa.Table], pa.ListArray]:
        """Each rule's matches, one at most in an utterance; and the next `known`, which has each speaker's `lead`."""
        sentences, found = said.sentences, {}
        if self._patterns:
            transcript = Transcript(sentences)
            leads, known = _leads(Seats(said.parts, known, said.table), transcript)
        if self._examples:
            alike = dict(zip(self._examples, likeness(sentences, list(self._examples.values())), strict=True))
        for rule in self._rules:
            scores = alike[rule.name] if rule.like else np.zeros(len(sentences))
            if rule.detects in HEADS:
                column = HEADS.index(rule.detects)
                chances = chance(moods.odds[:, column])
                texts = np.flatnonzero(chances >= _least(rule, DETECTED))
                inside = ragged.ranges(sentences.offsets[texts], sentences.offsets[texts + 1])
                best = _best_of_each(said, inside, moods.sentence_odds[inside, column])
                scores[best] = np.maximum(scores[best], chances[texts])
            scores[moods.is_foreign[said.owners]] = 0
            if rule.says:
                scores[transcript.find(self._patterns[rule.name], leads)] = 1
            hits = _best_of_each(said, np.flatnonzero(scores), scores[scores != 0])
            hits = hits[said.is_by(rule.role, said.owners[hits], rule.is_required)]
            found[rule.name] = said.matches(hits, scores[hits])
        return found, known

    def in_questions(self, left: pa.Table, parts: pa.RecordBatch) -> dict[str, pa.Table]:
        """`left` is from `open_questions`."""
        rules, found = [rule for rule in self._rules if rule.detects == UNANSWERED], dict[str, pa.Table]()
        if not rules or not len(left):
            return found
        said = Said(left, parts, Sentences.of(left["text"]), left["side"].combine_chunks())
        scores = left["confidence"].to_numpy().astype(np.float64).round(2)
        matches = pa.table([said.rows, left["start"], left["speaker"], left["text"], scores], schema=MATCH)
        for rule in rules:
            is_theirs = said.is_by(rule.role, np.arange(len(left)))
            found[rule.name] = matches.filter(is_theirs & (scores >= _least(rule, DETECTED)))
        return found


def _least(rule: Rule, default: float) -> float:
    return default if rule.threshold is None else rule.threshold


def _best_of_each(said: Said, sentences: np.ndarray, scores: np.ndarray) -> np.ndarray:
    order, ranks = order_within(said.owners[sentences], -scores)
    return sentences[order[ranks == 1]]


def _leads(seats: Seats, transcript: Transcript) -> tuple[pa.Array, pa.ListArray]:
    """The end of each speaker's utterance before, since captions are cut in mid-phrase; and the next state."""
    order, count = seats.order, len(seats.of_said)
    tails = pc.replace_substring_regex(pc.utf8_slice_codeunits(transcript.texts, -_LEAD_LETTERS), r"^[^ ]+", "")
    ends = pa.concat_arrays([tails, seats.remembered("lead").fill_null("")])
    before, latest = np.empty(count, np.int64), count + np.arange(len(seats))
    before[order] = np.where(opens_run(seats.of_said[order]), count + seats.of_said[order], np.roll(order, 1))
    latest[seats.of_said] = np.arange(count)  # The last of each seat's stays.
    return ends.take(before), seats.as_state(lead=ends.take(latest))
