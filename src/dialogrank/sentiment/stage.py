"""The stage that reads each utterance's mood, in the light of what its speaker has said before."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from dialogrank.acts.language import not_english
from dialogrank.acts.lexicon import bare_forms
from dialogrank.analyses.seats import Seats, seats_of
from dialogrank.arrays.kernels import kernel
from dialogrank.data.chunk import Chunk
from dialogrank.sentiment.model import HEADS, MoodModel, chance, mood_model
from dialogrank.utterances.sentences import Sentences

_UPSET, _NEGATIVE, _POSITIVE, _AGENT = map(HEADS.index, ("upset", "negative", "positive", "agent"))
_CARRY_OVER = 2.0  # What being upset a moment ago adds to the log odds of being upset now.
_FADING = 0.9  # The share of that which is left after each utterance.
_UPSET_SHARE = 0.65  # Of how negative an utterance is. The rest is plain negativity, such as worry.
_LANGUAGE_MEMORY = 3  # Utterances. "OK" or a name between foreign sentences is foreign too.
SURELY_AGENT = 2.0  # Log odds, added up over a speaker's utterances.


@dataclass(frozen=True)
class Moods:
    """What was read in some utterances."""

    sentences: Sentences
    sentence_odds: np.ndarray  # By the model's `HEADS`, like the next.
    odds: np.ndarray
    is_foreign: np.ndarray
    agent_odds: np.ndarray  # Of the speaker, from all that they have said so far.

    @property
    def sentiment(self) -> pa.Array:
        upset, negative, positive = (chance(self.odds[:, head]) for head in (_UPSET, _NEGATIVE, _POSITIVE))
        against = _UPSET_SHARE * upset + (1 - _UPSET_SHARE) * negative
        return pa.array(((1 - against) ** 2 * positive - against).round(3) + 0.0, mask=self.is_foreign)


@dataclass(frozen=True)
class SentimentStage:
    """Gives `utterances.sentiment`, and `moods` for the stages that follow."""

    model: MoodModel = field(default_factory=mood_model)
    state_schema = pa.schema({"speakers": seats_of(upset=pa.float64(), agent=pa.float64(), foreign=pa.int64())})

    def advance(self, chunk: Chunk, carried: pa.RecordBatch, rows: dict[str, Any]) -> tuple[dict, pa.RecordBatch]:
        if not len(rows["utterances"]):
            return {}, carried
        moods, speakers = self.read(Seats(chunk.parts, carried["speakers"], rows["utterances"]), rows["utterances"])
        made = {"utterances": pa.table({"sentiment": moods.sentiment}), "moods": moods}
        return made, pa.record_batch([speakers], schema=self.state_schema)

    def read(self, seats: Seats, utterances: pa.Table) -> tuple[Moods, pa.ListArray]:
        """Each speaker's utterances must be in the order in which they were said."""
        sentences = Sentences.of(utterances["text"])
        reading, bounds = self.model.read(sentences), sentences.text_offsets
        is_foreign = not_english(bare_forms(sentences.spellings.dictionary), sentences.codes, bounds[:-1], bounds[1:])
        running = {name: seats.numbers(name) for name in ("upset", "agent", "foreign")}
        agent_odds = _follow(seats.of_said, reading.texts, is_foreign, np.diff(bounds), *running.values())
        return Moods(sentences, reading.sentences, reading.texts, is_foreign, agent_odds), seats.as_state(**running)


@kernel
def _follow(
    seats: np.ndarray,
    odds: np.ndarray,
    is_foreign: np.ndarray,
    word_counts: np.ndarray,
    upset: np.ndarray,
    agent: np.ndarray,
    foreign: np.ndarray,
) -> np.ndarray:
    """Amends `odds` and `is_foreign` by each speaker's running figures, which are the last three."""
    agent_odds = np.empty(len(seats))
    for row in range(len(seats)):
        seat, own = seats[row], odds[row, _UPSET]
        if is_foreign[row]:
            foreign[seat] = _LANGUAGE_MEMORY
        elif foreign[seat] > 0:
            is_foreign[row] = True
            foreign[seat] -= word_counts[row] > 3
        else:
            odds[row, _UPSET] += _CARRY_OVER * upset[seat]
            upset[seat] = max(_FADING * upset[seat], 1 / (1 + np.exp(-own)))
            agent[seat] += min(max(odds[row, _AGENT], -3.0), 3.0)
        agent_odds[row] = agent[seat]
    return agent_odds
