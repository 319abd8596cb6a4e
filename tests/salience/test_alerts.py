import numpy as np
import pyarrow.parquet as pq
import pytest

from dialogrank.analyses.corpus import index_chunks
from dialogrank.analyses.stage import run_stage
from dialogrank.errors import DialogrankError
from dialogrank.salience import sample
from dialogrank.salience.settings import SCORINGS, SalienceSettings
from dialogrank.salience.stage import SalienceStage
from tests.helpers import chunk_of
from tests.salience.talk import analyze, call, column, routine_calls, timed


def test_a_call_on_a_new_subject_is_unusual_and_alerts_with_a_quote():
    tables = analyze(routine_calls(80) + call("crash", "accident"))
    strangest = max(tables["conversations"], key=lambda row: row["novelty"])
    assert (strangest["conversation_id"], strangest["is_unusual"]) == ("crash", True)
    alerts = [row for row in tables["alerts"] if row["conversation_id"] == "crash"]
    assert alerts
    assert all(row["quote"].endswith(row["term"]) and row["score"] > row["threshold"] for row in alerts)


@pytest.mark.parametrize("settings", [{}, {"window": 20, "by_speaker": True}])
def test_ordinary_calls_alert_at_about_the_rate_asked(index, settings):
    tables = analyze(routine_calls(400, "other"), index, alert_rate=0.1, **settings)
    assert 0.03 < len(set(column(tables["alerts"], "conversation_id"))) / 400 < 0.16
    assert 0.05 < np.mean(column(tables["conversations"], "is_unusual")) < 0.16


@pytest.mark.parametrize("scoring", SCORINGS)
def test_real_chats_that_the_index_never_saw_alert_at_about_the_rate_asked(shared, scoring):
    turns = pq.read_table(
        shared / "data/abcd-turns.parquet", columns=["conversation_id", "speaker", "text"]
    ).to_pylist()
    halves = [[turn for turn in turns if int(turn["conversation_id"]) % 2 == half] for half in range(2)]
    tables = analyze(halves[0], index_chunks([chunk_of(halves[1])]), scoring=scoring, alert_rate=0.05)
    assert 0.02 < len(set(column(tables["alerts"], "conversation_id"))) / len(tables["conversations"]) < 0.09


def test_an_archive_of_copies_is_not_unusual(monkeypatch):
    monkeypatch.setattr(sample, "MAX_CONVERSATIONS", 200)
    rows = [
        row | {"conversation_id": f"{row['conversation_id']}/{copy}"} for copy in range(60) for row in routine_calls(8)
    ]
    tables = analyze(rows)
    assert not any(column(tables["conversations"], "is_unusual"))
    assert not tables["alerts"]


def test_a_rate_of_zero_silences_everything(index):
    tables = analyze(call("crash", "accident"), index, alert_rate=0)
    assert not tables["alerts"]
    assert not tables["conversations"][0]["is_unusual"]


def test_a_conversation_is_not_its_own_neighbour():
    rows = routine_calls(60) + call("crash", "accident")
    index = index_chunks([chunk_of(rows)])
    renamed = [row | {"conversation_id": "copy"} for row in call("crash", "accident")]
    own, copy = (analyze(said, index)["conversations"][0]["novelty"] for said in (call("crash", "accident"), renamed))
    assert own > copy


def test_a_hang_up_is_not_unusual_for_being_short(index):
    tables = analyze(timed((0, "Hello? Wrong number, bye.")), index)
    assert not tables["conversations"][0]["is_unusual"]
    assert not tables["alerts"]


def test_a_term_alerts_once_in_each_episode(index):
    rows = timed(*((start, "airbag, airbag, airbag, airbag") for start in (0, 50, 100, 500, 550)))
    for settings in ({}, {"threshold": 1.0}):
        alerts = analyze(rows, index, **settings)["alerts"]
        assert [int(time // 50) for time in column(alerts, "time", kind="saliency")] == [0, 10]
        assert len(set(column(alerts, "alert_id"))) == len(alerts)


def test_an_alert_comes_with_the_word_that_causes_it(index):
    stage = SalienceStage(index, SalienceSettings(watch=("my lawyer",)))
    chunk, state, heard = chunk_of(timed((0, "so airbag airbag airbag airbag airbag my lawyer said"))), None, []
    for at in range(len(chunk.words)):
        piece = chunk.cut(np.array([at]), np.array([at + 1]), np.array([0]), np.array([False]))
        rows, state = run_stage(stage, piece, state)
        heard += [(row["kind"], len(row["quote"].split()) - 1 == at) for row in rows["alerts"].to_pylist()]
    assert heard == [("saliency", True), ("watch", True)]


def test_a_static_threshold_is_on_the_windows_score(index):
    rows = timed((0, "the invoice, the invoice"))
    top = analyze(rows, index)["windows"][0]["score"]
    assert column(analyze(rows, index, threshold=top * 0.9999)["alerts"], "score") == pytest.approx([top])
    assert not analyze(rows, index, threshold=top * 1.0001)["alerts"]


def test_a_watch_list_hears_phrases_plurals_and_roles(index):
    rows = timed(
        (0, "You can cancel, or speak to a", "A", "agent"),
        (2, "Mm-hmm", "B", "customer"),
        (4, "manager.", "A", "agent"),
        (6, "Refunds! I will cancel. A refund, and cancel.", "B", "customer"),
        (400, "My refund?", "B", "customer"),
    )
    alerts = analyze(rows, index, watch=("refund", "Customer:cancel", "speak to a manager"), threshold=1e9)["alerts"]
    assert [(row["speaker"], row["term"], row["kind"]) for row in alerts] == [
        (speaker, term, "watch")
        for speaker, term in (("A", "speak to a manager"), ("B", "refund"), ("B", "cancel"), ("B", "refund"))
    ]


def test_a_term_that_could_never_be_heard_is_refused(index):
    with pytest.raises(DialogrankError, match="cannot watch 'canc-'"):
        SalienceStage(index, SalienceSettings(watch=("canc-",)))
