"""Scores a model by running the product's own stage over a labelled corpus, and calibrates it the same way."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dialogrank.acts import metrics
from dialogrank.acts.metrics import Acts
from dialogrank.acts.models import ActModel, log_odds
from dialogrank.acts.stage import ActStage
from dialogrank.acts.training.corpus import Corpus
from dialogrank.acts.training.styles import CONDITIONS, Style, present
from dialogrank.chunk import Chunk
from dialogrank.stage import run_stage

_CALIBRATED_ON = ("words", "words-punctuated", "turns", "turns-punctuated", "captions-punctuated")


@dataclass(frozen=True)
class Outcome:
    reference: Acts
    found: Acts
    confidences: np.ndarray

    @property
    def right(self) -> np.ndarray:
        return metrics.compare(self.reference, self.found)[1]

    def summary(self) -> dict[str, Any]:
        return metrics.scores(self.reference, self.found) | {
            "acts": metrics.scores_by_act(self.reference, self.found),
            "confidence": metrics.reliability(self.confidences, self.right),
        }


def tag(model: ActModel, corpus: Corpus, chunk: Chunk) -> Outcome:
    """The model's acts for a chunk that was made from `corpus`."""
    rows = run_stage(ActStage(model), chunk)[0]["acts"].combine_chunks()
    voice = corpus.voice_of(rows["conversation_id"].chunk(0), rows["speaker"].chunk(0))
    rows = rows.take(np.lexsort((rows["word_index"].to_numpy(), voice)))
    found = Acts(rows["word_count"].to_numpy(), rows["act"].fill_null("").to_numpy())
    return Outcome(corpus.acts, found, rows["confidence"].to_numpy())


def evaluate(model: ActModel, corpus: Corpus, style: Style) -> Outcome:
    return tag(model, *present(corpus, style))


def calibrate(model: ActModel, corpus: Corpus) -> ActModel:
    """Platt scaling: a logistic fit, over several kinds of transcript, from the CRF's log odds to being right."""
    raw = replace(model, header=replace(model.header, calibration=[1.0, 0.0]))
    outcomes = [evaluate(raw, corpus, CONDITIONS[name]) for name in _CALIBRATED_ON]
    confidences = np.concatenate([outcome.confidences for outcome in outcomes])
    named = ~np.isnan(confidences)
    inputs = np.column_stack([log_odds(confidences[named]), np.ones(named.sum())])
    right = np.concatenate([outcome.right for outcome in outcomes])[named]
    # Newton's method, leaning to "no change" so that a few acts, or all being right, cannot send it far.
    prior, fit = np.array([1.0, 0.0]), np.zeros(2)
    for _ in range(25):
        chance = 1 / (1 + np.exp(-inputs @ fit))
        curvature = (inputs.T * chance * (1 - chance)) @ inputs + np.eye(2)
        fit += np.linalg.solve(curvature, inputs.T @ (right - chance) + prior - fit)
    return replace(model, header=replace(model.header, calibration=fit.round(4).tolist()))
