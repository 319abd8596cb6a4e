"""Scores a model by running the product's own stage over a labelled corpus, and calibrates it the same way."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.acts import metrics
from dialogrank.acts.lexicon import UNMARKED, marks_of
from dialogrank.acts.metrics import Acts
from dialogrank.acts.models import ActModel, log_odds
from dialogrank.acts.schema import BASIC_ACTS
from dialogrank.acts.stage import ActStage
from dialogrank.acts.training.corpus import Corpus, changes
from dialogrank.acts.training.mrda import FINE_ACTS
from dialogrank.acts.training.styles import CONDITIONS, Style, present
from dialogrank.analyses.stage import run_stage
from dialogrank.data.chunk import Chunk, Timing
from dialogrank.errors import DialogrankError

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


def found_acts(model: ActModel, corpus: Corpus, chunk: Chunk) -> tuple[Acts, np.ndarray]:
    """The model's acts for the chunk, in the order of the corpus's voices, and their confidences."""
    rows = run_stage(ActStage(model), chunk)[0]["acts"].combine_chunks()
    voice = corpus.voice_of(rows["conversation_id"].chunk(0), rows["speaker"].chunk(0))
    rows = rows.take(np.lexsort((rows["word_index"].to_numpy(), voice)))
    found = Acts(rows["word_count"].to_numpy(), rows["act"].fill_null("").to_numpy())
    return found, rows["confidence"].to_numpy()


def evaluate(model: ActModel, corpus: Corpus, style: Style) -> Outcome:
    shown, chunk = present(corpus, style)
    return Outcome(shown.acts, *found_acts(model, shown, chunk))


def relabel(model: ActModel, corpus: Corpus) -> Corpus:
    """The corpus with the model's acts, found with all punctuation in view, and cut at the corpus's own ends too."""
    words = corpus.words["word"]
    if corpus.column("timing").max() == Timing.ESTIMATED:
        # People who type leave the last stop out, where a transcriber would mean that the speaker broke off.
        unfinished = corpus.last & (marks_of(words) == UNMARKED)
        words = pc.if_else(unfinished, pc.binary_join_element_wise(words, ".", ""), words)
    found = evaluate(model, corpus.replace(word=words), Style(messages=1)).found
    act = np.empty(len(corpus), np.int64)
    act[corpus.by_voice] = np.repeat(np.arange(len(found.names)), found.word_counts)
    relabelled = corpus.replace(act_id=np.cumsum(corpus.first | changes(act)), act=pa.array(found.names).take(act))
    return relabelled.where(pc.not_equal(relabelled.words["act"], ""))


def in_common_classes(model: ActModel, corpus: Corpus) -> tuple[ActModel, Corpus]:
    """The two, naming acts alike: by MRDA's fine classes if both can, or else by the basic acts if need be."""
    header, labels = model.header, set(corpus.words["act"].unique().to_pylist())
    if set(header.classes) - set(BASIC_ACTS) and set(header.classes) <= set(FINE_ACTS) and labels <= set(BASIC_ACTS):
        if not corpus.fine_acts.null_count:
            return model, corpus.in_fine_classes()
        return replace(model, header=replace(header, classes=[FINE_ACTS[name] for name in header.classes])), corpus
    if not labels.intersection(header.classes):
        raise DialogrankError(
            f"{model.name} knows the acts {', '.join(header.classes)}, and the data has none of them "
            f"(it has {', '.join(sorted(labels)[:10])}): train a model on these labels first"
        )
    return model, corpus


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
