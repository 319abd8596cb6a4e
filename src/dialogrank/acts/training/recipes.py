"""From labelled words to a calibrated model: what `dialogrank train` does."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from itertools import compress
from typing import Any

import numpy as np
import pyarrow.compute as pc

from dialogrank.acts.codings import Coding
from dialogrank.acts.lexicon import Lexicon
from dialogrank.acts.models import ActModel, Header
from dialogrank.acts.schema import BASIC_ACTS
from dialogrank.acts.training.corpus import Corpus
from dialogrank.acts.training.crfsuite import LinearSettings, fit_linear
from dialogrank.acts.training.evaluation import calibrate
from dialogrank.acts.training.examples import build_vocabulary, examples_of, in_any_style
from dialogrank.acts.training.mrda import FINE_ACTS
from dialogrank.acts.training.refit import refit
from dialogrank.acts.training.styles import Style
from dialogrank.errors import DialogrankError

MOST_CLASSES = 100
_END_THRESHOLD = 0.45  # Chosen on ICSI's development meetings.
_HELD_OUT = 10  # Without a `dev` split, every tenth conversation is kept for calibration.

Report = Callable[[float], None]  # Is told the share of the work that is done.


@dataclass(frozen=True)
class Task:
    """What every kind of model is told."""

    name: str
    train: Corpus
    dev: Corpus | None  # Only calibrates the confidences.
    coding: str = "BIE"
    seed: int = 0

    def header(self, kind: str, training: Mapping[str, Any]) -> Header:
        counts = pc.value_counts(self.train.words["act"]).to_pylist()
        classes = [count["values"] for count in sorted(counts, key=lambda count: -count["counts"])]
        if len(classes) > MOST_CLASSES:
            raise DialogrankError(f"the `act` column has {len(classes)} classes; a model takes up to {MOST_CLASSES}")
        basic_acts = [name if name in BASIC_ACTS else FINE_ACTS.get(name) for name in classes]
        phones = self.train.words["last_phone_duration"].null_count < len(self.train) / 2
        record = {"words": len(self.train), "seed": self.seed, **training}
        threshold = _END_THRESHOLD if self.coding in ("EI", "BIE") else 0.0
        return Header(self.name, kind, self.coding, classes, basic_acts, phones, threshold, training=record)

    def finish(self, header: Header, vocabulary: Lexicon, arrays: Mapping[str, np.ndarray]) -> ActModel:
        model = ActModel(header, vocabulary, arrays)
        return calibrate(model, self.dev) if self.dev else model


def split_for_training(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """The words to fit on and those to calibrate on: the `train` and `dev` splits where the corpus has them."""
    if not corpus.splits:
        held_out = corpus.conversation % _HELD_OUT == _HELD_OUT - 1
        return corpus.where(~held_out), corpus.where(held_out)
    return corpus.split("train"), corpus.where(pc.equal(corpus.words["split"], "dev"))


def train_linear(
    task: Task,
    settings: LinearSettings,
    style: Style | None = None,
    extra: Sequence[Corpus] = (),
    report: Report = lambda done: None,
) -> ActModel:
    """A linear CRF for one style of transcript, or by default for all. `extra` has the same classes as the task."""
    header = task.header("linear", asdict(settings) | {"style": style and asdict(style)})
    if settings.features == "paper" or (settings.algorithm == "pa" and not settings.passes):
        header = replace(header, end_threshold=0.0)  # The paper takes the best path, and a perceptron has no chances.
    corpora = [task.train, *extra]
    vocabulary, rng = build_vocabulary(corpora, 2), np.random.default_rng(task.seed)
    coding = Coding(task.coding, len(header.classes))

    def draw() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shown = [pair for part in corpora for pair in ([(part, style)] if style else in_any_style(part, rng))]
        examples = (examples_of(*pair, vocabulary, header.phones) for pair in shown)
        parts = [(part.cues, part.joined, part.labels(coding, header.classes)) for part in examples]
        cues, joined, labels = map(np.concatenate, zip(*parts, strict=True))
        return cues, joined, labels

    share = settings.iterations / (settings.iterations + settings.passes)
    arrays = fit_linear(*draw(), len(coding), settings, lambda done: report(share * done))
    if settings.passes:
        arrays = refit(
            arrays, len(vocabulary), coding, draw, settings.passes, rng, lambda done: report(share + (1 - share) * done)
        )
    return task.finish(header, vocabulary, arrays | {"weights": arrays["weights"].astype(np.float16)})


def train_neural(
    task: Task,
    extra: Sequence[Corpus] = (),
    base: ActModel | None = None,
    vectors: str | None = None,
    passes: int | None = None,
    report: Report = lambda done: None,
) -> ActModel:
    """A neural CRF, from nothing or from `base`. `vectors` names a pretrained text model to take word vectors from."""
    if not all(map(find_spec, ["torch", *(["huggingface_hub", "safetensors"] if vectors else [])])):
        raise DialogrankError("training a neural model needs the train extra: pip install '.[train]' in the clone")
    if base and base.header.kind != "neural":
        raise DialogrankError(f"only a neural model can be fine-tuned, and {base.name} is {base.header.kind}")
    from dialogrank.acts.training.descent import FINE_TUNING, Material, NeuralSettings, fit_neural
    from dialogrank.acts.training.network import Shape
    from dialogrank.acts.training.vectors import read_vectors

    settings = replace(FINE_TUNING, shape=Shape.of(base.arrays)) if base else NeuralSettings()
    settings = replace(settings, passes=passes or settings.passes)
    header = task.header("neural", asdict(settings) | {"base": base and base.version, "vectors": vectors})
    corpora = [task.train, *extra]
    if base:
        if set(header.classes) <= set(base.header.classes):
            header = replace(header, classes=base.header.classes, basic_acts=base.header.basic_acts)
        header = replace(header, phones=base.header.phones)
        vocabulary, fixed = base.vocabulary, base.arrays["embedding"]
        learnt_tokens = len(vocabulary)
    else:
        vocabulary = build_vocabulary(corpora, settings.least_count)
        learnt_tokens, fixed = len(vocabulary), np.zeros((len(vocabulary), 0))
        if vectors:
            pretrained = read_vectors(vectors)
            vocabulary = build_vocabulary(corpora, settings.least_count, pretrained.words)
            fixed = pretrained.for_tokens(vocabulary)

    is_taught = [set(corpus.words["act"].unique().to_pylist()) <= set(header.classes) for corpus in extra]
    others = [corpus for corpus, taught in zip(extra, is_taught, strict=True) if not taught]
    material = Material(task.train, others, vocabulary, header, list(compress(extra, is_taught)))
    arrays = fit_neural(material, fixed, learnt_tokens, settings, task.seed, report, base)
    return task.finish(header, vocabulary, arrays)
