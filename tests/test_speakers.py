from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from dialogrank.acts.models import load_model
from dialogrank.acts.schema import ACTS, BASIC_ACTS
from dialogrank.acts.stage import ActStage
from dialogrank.analyses.stage import run_stage
from dialogrank.speakers.schema import ACT_COLUMNS, SPEAKERS
from dialogrank.speakers.stage import SpeakerStage
from tests.helpers import assert_same_rows, chunk_of, random_rows, rows_in_pieces, tables_in


class ScriptedActs:
    """Makes each turn one act, of the kind the script gives it."""

    state_schema = pa.schema({"unused": pa.int8()})
    model = SimpleNamespace(header=SimpleNamespace(classes=BASIC_ACTS, basic_acts=BASIC_ACTS))

    def __init__(self, kinds):
        self.kinds = kinds

    def advance(self, chunk, carried):
        firsts = np.flatnonzero(chunk.column("opens_turn"))
        stops = np.append(firsts[1:], len(chunk.words))
        columns = {name: chunk.words.field(name).take(firsts) for name in ("speaker", "word_index", "start")}
        columns |= {"word_count": stops - firsts, "end": chunk.column("end")[stops - 1]}
        columns |= dict.fromkeys(("act", "basic_act", "text"), self.kinds) | {"confidence": [1.0] * len(firsts)}
        return {"acts": chunk.table(ACTS, chunk.owners[firsts], **columns)}, carried


def measure(*script):
    """Each line is a speaker, an act, its number of words, and perhaps its start and end."""
    rows = [
        {"speaker": speaker, "text": "word " * words} | dict(zip(("start", "end"), times, strict=False))
        for speaker, _, words, *times in script
    ]
    rows, _ = run_stage(SpeakerStage(ScriptedActs([line[1] for line in script])), chunk_of(rows))
    assert rows["speakers"].schema == SPEAKERS
    return [SimpleNamespace(**row) for row in rows["speakers"].to_pylist()]


def test_a_monologue_leaves_out_its_pauses_as_talk_time_does():
    (a,) = measure(("A", "statement", 10, 0, 4), ("A", "statement", 10, 7, 11))
    assert (a.longest_monologue, a.talk_time, a.longest_monologue_words) == pytest.approx((8, 8, 20))


def test_the_wait_before_a_meeting_is_no_ones_silence_but_a_hold_is():
    opening = [("A", "statement", 5, 0, 2), ("B", "statement", 5, 2, 4)]
    assert measure(*opening, ("C", "statement", 5, 4, 6), ("A", "statement", 5, 400, 402))[0].silence == 0
    assert measure(*opening, ("A", "statement", 5, 400, 402))[0].silence == pytest.approx(396)


def test_time_measures():
    a, b = measure(
        ("A", "statement", 10, 1, 5),
        ("B", "backchannel", 1, 3, 4),
        ("A", "statement", 10, 5.25, 9),
        ("B", "statement", 3, 12, 13),
        ("A", "statement", 4, 14, 14.5),
    )
    assert (a.talk_time, a.talk_share, a.words_per_minute) == pytest.approx((8.5, 8.5 / 10.5, 24 / 8.5 * 60))
    assert (a.longest_monologue, a.longest_monologue_words, a.turns, b.turns) == pytest.approx((8, 20, 2, 1))
    assert (a.silence, b.silence) == pytest.approx((0, 3))
    assert (a.word_share, b.backchannels, b.statements) == (24 / 28, 1, 1)
    assert dict(b.act_counts) == {"statement": 1, "backchannel": 1}


@pytest.mark.parametrize(
    ("first", "reply", "count"),
    [
        ("statement", [("B", "statement", 5, 3, 7)], 1),
        ("statement", [("B", "statement", 3, 1, 2), ("B", "question", 3, 2.1, 3)], 1),
        ("statement", [("B", "statement", 9, 3, 9), ("A", "statement", 3, 5.1, 6)], 1),
        ("statement", [("B", "backchannel", 1, 3, 4)], 0),
        ("statement", [("B", "statement", 1, 3, 4)], 0),
        ("statement", [("B", "statement", 5, 4.9, 7)], 0),
        ("disruption", [("B", "statement", 5, 3, 7)], 1),
        ("disruption", [("B", "statement", 5, 5, 7)], 0),  # As captions follow each other.
    ],
)
def test_interruptions(first, reply, count):
    a, b = measure(("A", first, 10, 0, 5), *reply)
    assert (b.interruptions_made, a.interruptions_suffered) == (count, count)
    assert (a.interruptions_made, b.interruptions_suffered) == (0, 0)


def test_response_time_runs_from_the_end_of_speech_or_from_when_a_message_was_sent():
    a, b = measure(("A", "question", 5, 0, 2), ("B", "statement", 5, 5, 7), ("A", "statement", 5, 8, 9))
    assert (a.response_time, b.response_time) == pytest.approx((1, 3))
    a, b = measure(("A", "question", 30, 0), ("B", "statement", 90, 40), ("A", "statement", 5, 50))
    assert (a.response_time, b.response_time, a.interruptions_made) == pytest.approx((10, 40, None))
    assert measure(("A", "question", 30), ("B", "statement", 9))[1].response_time is None


def test_what_cannot_be_known_is_null():
    [untimed] = measure((None, "statement", 5))
    needs_times = "talk_time talk_share words_per_minute longest_monologue silence interruptions_made"
    assert {getattr(untimed, name) for name in needs_times.split()} == {None}
    assert (untimed.speaker, untimed.word_count, untimed.statements) == (None, 5, 1)
    [foreign] = measure(("A", None, 5, 0, 2))
    assert (foreign.talk_time, foreign.questions) == (2, None)


@pytest.mark.parametrize("seed", range(6))
def test_rows_agree_with_the_acts_under_any_chunking(seed):
    stage, chunk = SpeakerStage(ActStage(load_model("fast"))), chunk_of(random_rows(seed, conversations=4))
    rows = tables_in(run_stage(stage, chunk)[0])
    assert_same_rows(rows_in_pieces(stage, chunk, seed), rows)
    for speaker in rows["speakers"].to_pylist():
        key = speaker["conversation_id"], speaker["speaker"]
        acts = [act for act in rows["acts"].to_pylist() if (act["conversation_id"], act["speaker"]) == key]
        assert speaker["word_count"] == sum(act["word_count"] for act in acts)
        for kind, column in zip(BASIC_ACTS, ACT_COLUMNS, strict=True):
            assert (speaker[column] or 0) == sum(act["basic_act"] == kind for act in acts)
