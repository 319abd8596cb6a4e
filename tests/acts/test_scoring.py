import importlib.util

import numpy as np
import pyarrow.parquet as pq
import pytest

from dialogrank.acts import metrics
from dialogrank.acts.metrics import Acts
from dialogrank.acts.models import load_model
from dialogrank.acts.stage import ActStage
from dialogrank.acts.training.alignment import align, evaluate_recognised
from dialogrank.acts.training.evaluation import evaluate
from dialogrank.acts.training.noise import simulate_recogniser
from dialogrank.acts.training.styles import CONDITIONS, Style
from dialogrank.acts.training.tables import corpus_from
from dialogrank.analyses.stage import run_stage
from dialogrank.errors import DialogrankError
from tests.acts.synthetic import corpus_of, word_rows
from tests.helpers import chunk_of


def test_the_papers_figure_2():
    reference = Acts(np.array([2, 4, 3, 1]), np.array(list("SQDB")))
    found = Acts(np.array([1, 1, 3, 4, 1]), np.array(list("SSQSB")))
    scores = metrics.scores(reference, found)
    assert (round(scores["F"], 1), scores["recall"], scores["precision"]) == (22.2, 25, 20)
    assert (scores["Strict"], scores["DER"], scores["NIST-SU"], scores["DSER"]) == (90, 75, 75, 75)
    by_act = metrics.scores_by_act(reference, found)
    assert {name: scores["F"] for name, scores in by_act.items()} == {"S": 0, "Q": 0, "D": 0, "B": 100}


def test_a_wrong_name_spoils_the_act_but_not_the_segmentation():
    scores = metrics.scores(Acts(np.array([3, 1]), np.array(list("SB"))), Acts(np.array([3, 1]), np.array(list("QB"))))
    assert [scores[name] for name in ("F", "Strict", "DER", "NIST-SU", "DSER")] == [50, 75, 50, 0, 0]


def test_reliability_groups_acts_by_confidence():
    table = metrics.reliability(np.array([0.82, 0.88, 1.0, np.nan]), np.array([True, False, True, False]))
    assert table == {
        "0.8-0.9": {"count": 2, "confidence": pytest.approx(85), "right": 50},
        "0.9-1.0": {"count": 1, "confidence": 100, "right": 100},
    }


@pytest.mark.parametrize("condition", ["words", "turns-punctuated", "captions-punctuated"])
def test_scores_equal_the_independent_judges(shared, condition):
    spec = importlib.util.spec_from_file_location("judge", shared / "judge.py")
    spec.loader.exec_module(judge := importlib.util.module_from_spec(spec))
    table = pq.read_table(shared / "data/icsi-words.parquet", filters=[("conversation_id", "=", "Bed003")])
    model, words = load_model("fast"), table.to_pylist()
    acts = run_stage(ActStage(model), chunk_of(judge.present(words, condition)))[0]["acts"]
    theirs, ours = judge.score_acts(words, acts.to_pylist()), evaluate(model, corpus_from(table), CONDITIONS[condition])
    assert {name: ours.summary()[name] for name in theirs} == pytest.approx(theirs, abs=0.051)


def edit_distance(said, heard):
    row = list(range(len(said) + 1))
    for count, word in enumerate(heard, 1):
        before, row = row, [count]
        for at, other in enumerate(said):
            row.append(min(before[at] + (word != other), before[at + 1] + 1, row[at] + 1))
    return row[-1]


@pytest.mark.parametrize("sizes", [(1, 0), (1, 9), (9, 1), (30, 30), (25, 60), (900, 850)])
def test_alignment_has_the_fewest_errors(sizes):
    said, heard = (np.random.default_rng(size).integers(4, size=size) for size in sizes)
    before, after, errors = align(said, heard)
    assert errors == edit_distance(said.tolist(), heard.tolist())
    paired = before == after
    assert (np.diff(before[paired]) > 0).all()
    assert errors == (said[before[paired]] != heard[paired]).sum() + len(said) + len(heard) - 2 * paired.sum()


def test_perfect_recognition_scores_as_the_reference_does():
    corpus, model = corpus_of(word_rows()), load_model("fast")
    outcome, error_rate = evaluate_recognised(model, corpus, simulate_recogniser(corpus, Style(), 0))
    assert error_rate == 0
    assert outcome.summary() == evaluate(model, corpus, Style()).summary()


def test_simulated_errors_come_at_about_the_rate_asked():
    corpus = corpus_of(word_rows(conversations=40))
    _, error_rate = evaluate_recognised(load_model("fast"), corpus, simulate_recogniser(corpus, Style(), 0.35))
    assert 30 < error_rate < 37


def test_labels_follow_the_alignment_and_a_lost_act_is_missed():
    said = [("so", 0, 0), ("then", 0.3, 0), ("yeah", 2, 1), ("we", 4, 2), ("left", 4.3, 2)]
    corpus = corpus_of(
        [
            {"conversation_id": "call", "word": w, "start": t, "end": t + 0.2, "act_id": a, "act": "x"}
            for w, t, a in said
        ]
    )
    heard = [("So", 0), ("then,", 0.3), ("we", 4), ("left", 4.3), ("early.", 4.5)]
    chunk = chunk_of([{"word": word, "start": time, "end": time + 0.1} for word, time in heard])
    outcome, error_rate = evaluate_recognised(load_model("fast"), corpus, chunk)
    assert outcome.reference.word_counts.tolist() == [2, 0, 3]
    assert error_rate == 40
    with pytest.raises(DialogrankError, match="no speaker B"):
        evaluate_recognised(load_model("fast"), corpus, chunk_of([{"speaker": "B", "text": "so"}]))
