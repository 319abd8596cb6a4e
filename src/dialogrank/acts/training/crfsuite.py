"""Fits a linear CRF with CRFsuite, and exports its weights for `LinearScorer`."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pycrfsuite

from dialogrank.acts.cues import Cue
from dialogrank.acts.linear import TEMPLATE_CUES, feature_keys

# Words to trigrams over five words, pauses and durations to bigrams, and their pairs with words.
_PAPER = """
    WORD_BACK_2, WORD_BACK_1, WORD, WORD_1, WORD_2,
    WORD_BACK_2 WORD_BACK_1, WORD_BACK_1 WORD, WORD WORD_1, WORD_1 WORD_2,
    WORD_BACK_2 WORD_BACK_1 WORD, WORD_BACK_1 WORD WORD_1, WORD WORD_1 WORD_2,
    PAUSE_BACK_2, PAUSE_BACK_1, PAUSE, PAUSE_1, PAUSE_BACK_2 PAUSE_BACK_1, PAUSE_BACK_1 PAUSE, PAUSE PAUSE_1,
    DURATION_BACK_1, DURATION, DURATION_1, DURATION_BACK_1 DURATION, DURATION DURATION_1,
    WORD PAUSE, PAUSE_BACK_1 WORD, PAUSE WORD_1, WORD DURATION"""

# Adds punctuation, case, repeats and the other speakers, and drops what did not pay for its time.
_EXTENDED = """
    WORD_BACK_1, WORD, WORD_1, WORD_2,
    WORD_BACK_2 WORD_BACK_1, WORD_BACK_1 WORD, WORD WORD_1, WORD_1 WORD_2,
    WORD PAUSE, PAUSE_BACK_1 WORD, PAUSE WORD_1, WORD STRETCH, WORD OWN_LATELY,
    PAUSE_BACK_1 PAUSE, PAUSE PAUSE_1, STRETCH PAUSE, DURATION STRETCH_1,
    STYLE MARK CASE_1, MARK_BACK_1 CASE MARK_AHEAD, MARK PAUSE, WORD MARK STYLE,
    PAUSE OTHERS_AFTER, PAUSE_BACK_1 OTHERS_BEFORE, SINCE_OTHER UNTIL_OTHER, OWN_AHEAD OTHERS_AHEAD,
    OTHER_GOES_ON OTHER_RUN OWN_RUN, OWN_SHARE OWN_AHEAD, REPEATS RESTART ECHO,
    OTHER_LAST OWN_RUN, MARK_OTHER_LAST OWN_RUN CASE_OTHER_NEXT, OTHER_NEXT OTHERS_AFTER"""

FEATURE_SETS = {"extended": _EXTENDED, "paper": _PAPER}


@dataclass(frozen=True)
class LinearSettings:
    features: str = "extended"
    algorithm: str = "pa"  # Averaged passive-aggressive. Or "lbfgs", which needs some 300 iterations.
    iterations: int = 4
    l2: float = 0.5  # For "lbfgs".
    min_count: int = 3
    max_features: int = 60_000  # Those with the largest weights are kept.
    passes: int = 12  # Of `refit`, which follows CRFsuite.


def templates_of(feature_set: str) -> np.ndarray:
    """Rows of `TEMPLATE_CUES` cue numbers. A shorter template repeats its last cue."""
    groups = [[Cue[name] for name in group.split()] for group in FEATURE_SETS[feature_set].split(",")]
    return np.array([group + group[-1:] * (TEMPLATE_CUES - len(group)) for group in groups], np.int64)


def fit_linear(
    cues: np.ndarray,
    joined: np.ndarray,
    labels: np.ndarray,
    label_count: int,
    settings: LinearSettings,
    report: Callable[[float], None] = lambda done: None,
    keep_as: Path | None = None,
) -> dict[str, np.ndarray]:
    """A linear model's arrays. `keep_as` also saves CRFsuite's own model, whose attributes are the keys in hex."""
    templates = templates_of(settings.features)
    parameters = {"max_iterations": settings.iterations, "feature.possible_transitions": True}
    trainer = _Trainer(settings.algorithm, parameters, verbose=False)
    trainer.on_progress = lambda iteration: report(iteration / settings.iterations)
    if settings.algorithm == "lbfgs":
        trainer.set("c2", settings.l2)
    _feed(trainer, feature_keys(templates, cues), joined, labels, settings.min_count)
    with tempfile.TemporaryDirectory() as folder:
        path = str(keep_as or Path(folder, "model"))
        trainer.train(path)
        with pycrfsuite.Tagger().open(path) as tagger:
            fitted = tagger.info()

    keys, rows = np.unique([int(name, 16) for name, _ in fitted.state_features], return_inverse=True)
    weights = np.zeros((len(keys), label_count), np.float32)
    weights[rows, [int(label) for _, label in fitted.state_features]] = list(fitted.state_features.values())
    kept = np.argsort(-np.linalg.norm(weights, axis=1), kind="stable")[: settings.max_features]
    # CRFsuite knows only the labels that it saw. The others must never win.
    unseen = ~np.isin(np.arange(label_count), labels)
    transitions = np.where(unseen | unseen[:, None], -30, 0).astype(np.float32)
    for (before, after), weight in fitted.transitions.items():
        transitions[int(before), int(after)] = weight
    return {
        "templates": templates,
        "keys": keys[kept].astype(np.int64),
        "weights": weights[kept],
        "transitions": transitions,
    }


class _Trainer(pycrfsuite.Trainer):
    on_progress: Callable[[int], None]

    def message(self, message: str) -> None:
        if self.logparser.feed(message) == "iteration":
            self.on_progress(len(self.logparser.iterations))


def _feed(trainer: _Trainer, keys: np.ndarray, joined: np.ndarray, labels: np.ndarray, min_count: int) -> None:
    """Hands CRFsuite each stretch of joined words, with the features that are frequent enough."""
    names = np.empty(keys.shape, object)
    for template, column in enumerate(keys.T):
        distinct, which, counts = np.unique(column, return_inverse=True, return_counts=True)
        frequent, spelled = counts >= min_count, np.full(len(distinct), None)
        spelled[frequent] = [b"%x" % key for key in distinct[frequent].tolist()]
        names[:, template] = spelled[which]
    for first, stop in pairwise([*np.flatnonzero(~joined).tolist(), len(joined)]):
        features = [list(filter(None, word)) for word in names[first:stop].tolist()]
        trainer.append(features, list(map(str, labels[first:stop].tolist())))
