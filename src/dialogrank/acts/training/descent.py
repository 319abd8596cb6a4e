"""Fits the neural CRF by gradient descent. Each pass shows every conversation anew, in a style drawn at random.

Beside the acts themselves, the encoder learns what else the data can teach it, through extra output layers that are
dropped afterwards: the fine MRDA classes, other corpora's own acts, and the punctuation that a style hides.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc
import torch
from torch import nn

from dialogrank.acts.codings import Coding
from dialogrank.acts.cues import WORD_CUES
from dialogrank.acts.lexicon import EXCLAMATION_MARK, UNKNOWN_TOKENS, Vocabulary, marks_of
from dialogrank.acts.training.corpus import Corpus
from dialogrank.acts.training.examples import examples_of, in_any_style
from dialogrank.acts.training.likelihood import batches, gradients
from dialogrank.acts.training.mrda import FINE_ACTS
from dialogrank.acts.training.network import Encoder, Shape

_LABEL, _JOINED, _OWN, _FINE, _MARK = range(5)  # The columns of the targets; -1 where there is none.


@dataclass(frozen=True)
class NeuralSettings:
    passes: int = 40
    learning_rate: float = 4e-3
    weight_decay: float = 0.05
    dropout: float = 0.15
    word_dropout: float = 0.03
    extra_share: float = 1.0  # Words from the extra corpora for each of the main one, at the start. It falls to none.
    extra_until: float = 0.8
    relabel_at: float = 0.5
    side_weight: float = 0.5
    muon: float = 0
    muon_decay: float = 0.05
    least_count: int = 8  # A rarer word gets no vector of its own.
    shape: Shape = field(default_factory=Shape)


FINE_TUNING = NeuralSettings(passes=8, learning_rate=1.5e-3)


@dataclass(frozen=True)
class Material:
    """What there is to learn from."""

    corpus: Corpus
    extra: Sequence[Corpus]
    vocabulary: Vocabulary
    coding: Coding
    classes: Sequence[str]
    phones: bool
    relabelled: bool = False  # The extra corpora now carry the main one's classes.

    def own_classes(self, corpus: Corpus) -> list[str]:
        return sorted(pc.unique(corpus.words["act"]).drop_null().to_pylist())

    @property
    def own_offsets(self) -> np.ndarray:
        """Where each extra corpus's labels start, in the output layer that they share."""
        return np.cumsum([0, *(len(Coding("BIE", len(self.own_classes(corpus)))) for corpus in self.extra)])

    def draw(self, extra_share: float, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Cues and targets for one pass."""
        chance = extra_share * len(self.corpus) / max(sum(map(len, self.extra)), 1)
        for number, corpus in enumerate([self.corpus, *self.extra], -1):
            if number >= 0:
                corpus = corpus.where((rng.random(corpus.conversation.max() + 1) < chance)[corpus.conversation])
            names = self.own_classes(self.extra[number]) if number >= 0 else []
            for part, style in in_any_style(corpus, rng) if len(corpus) else ():
                examples = examples_of(part, style, self.vocabulary, self.phones)
                targets = np.full((len(examples.cues), 5), -1, np.int16)
                targets[:, _JOINED] = examples.joined
                if number < 0 or self.relabelled:
                    targets[:, _LABEL] = examples.labels(self.coding, self.classes)
                elif names:
                    targets[:, _OWN] = self.own_offsets[number] + examples.labels(Coding("BIE", len(names)), names)
                targets[:, _FINE] = examples.classes(examples.corpus.fine_acts, list(FINE_ACTS))
                if not style.punctuation:
                    written = examples.corpus.words["word"].dictionary_encode()
                    targets[:, _MARK] = marks_of(written.dictionary)[written.indices.to_numpy()[examples.rows]]
                yield examples.cues.astype(np.uint16), targets


def fit_neural(
    material: Material,
    fixed: np.ndarray,
    learnt_tokens: int,
    settings: NeuralSettings,
    seed: int,
    report: Callable[[float], None],
    start: Callable[[Encoder], None] | None = None,
    teach=None,
) -> Mapping[str, np.ndarray]:
    """A neural model's arrays. `start` may set the encoder's first weights."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    rng = np.random.default_rng(seed)
    encoder = Encoder(settings.shape, fixed, learnt_tokens, len(material.coding), settings.dropout)
    encoder.transitions.data[torch.from_numpy(~material.coding.allowed)] = -12
    if start:
        start(encoder)
    sizes = {_OWN: max(material.own_offsets[-1], 1), _FINE: len(FINE_ACTS), _MARK: EXCLAMATION_MARK + 1}
    sides = {column: nn.Linear(settings.shape.top, size) for column, size in sizes.items()}
    weights = [w for module in (encoder, *sides.values()) for w in module.parameters() if w is not encoder.transitions]
    matrices = [
        w
        for part in (encoder.words, encoder.lstms, encoder.top)
        for w in part.parameters()
        if w.ndim == 2 and settings.muon
    ]
    momenta = [torch.zeros_like(matrix) for matrix in matrices]
    groups = [
        {"params": [w for w in weights if all(w is not matrix for matrix in matrices)]},
        {"params": [encoder.transitions], "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=settings.weight_decay, fused=True)

    for number in range(settings.passes):
        if teach and number == int(settings.relabel_at * settings.passes):
            material = teach(encoder.export())
        share = settings.extra_share * max(0, 1 - number / (settings.extra_until * settings.passes))
        cues, targets = map(np.concatenate, zip(*material.draw(share, rng), strict=True))
        steps = batches(len(cues), rng)
        for step, rows in enumerate(steps, 1):
            done = (number + step / len(steps)) / settings.passes
            for group in optimiser.param_groups:
                group["lr"] = settings.learning_rate * min(done / 0.02, (1 - done) / 0.8 + 0.005, 1)
            top = encoder(_forget_words(cues[rows], settings.word_dropout, rng))
            wanted = torch.from_numpy(targets[rows]).long()
            loss = _act_loss(encoder, top, wanted)
            for column, side in sides.items():
                known = (wanted[..., column].flatten() >= 0).nonzero()[:, 0]
                scores = side(top.flatten(0, 1).index_select(0, known))
                cost = nn.functional.cross_entropy(scores, wanted[..., column].flatten()[known], reduction="sum")
                loss = loss + settings.side_weight * cost
            optimiser.zero_grad()
            encoder.zero_grad()
            (loss / rows.size).backward()
            nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
            optimiser.step()
            for matrix, momentum in zip(matrices, momenta, strict=True):
                _muon_step(matrix, momentum, settings.muon * group["lr"] / settings.learning_rate, settings.muon_decay)
            report(done)
    return encoder.export()


def _forget_words(cues: np.ndarray, share: float, rng: np.random.Generator) -> torch.Tensor:
    cues = cues.astype(np.int32)
    tokens = cues[..., :WORD_CUES]
    forgotten = (rng.random(tokens.shape, np.float32) < share) & (tokens > 0)
    tokens[forgotten] = rng.integers(1, UNKNOWN_TOKENS + 1, forgotten.sum())
    return torch.from_numpy(cues)


def _act_loss(encoder: Encoder, top: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """Has the gradient of the CRF's loss on the main corpus's words. NumPy finds that far faster than autograd."""
    labelled = wanted[..., _LABEL] >= 0
    joined = (wanted[..., _JOINED] > 0) & labelled & labelled.roll(1, 0)
    scores = encoder.labels(top) * labelled[..., None]
    labels, transitions = wanted[..., _LABEL].clamp(min=0), encoder.transitions
    slopes = gradients(*(tensor.detach().numpy() for tensor in (scores, transitions, labels, joined)))
    return (scores * torch.from_numpy(slopes[0])).sum() + (transitions * torch.from_numpy(slopes[1])).sum()


@torch.no_grad()
def _muon_step(matrix: torch.Tensor, momentum: torch.Tensor, rate: float, decay: float) -> None:
    """Muon (Jordan et al. 2024): a step along the momentum, with its singular values evened out by Newton-Schulz."""
    step = matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.07), 0.93)
    tall = step.shape[0] > step.shape[1]
    step = (step.T if tall else step) / (step.norm() + 1e-9)
    for _ in range(4):
        gram = step @ step.T
        step = torch.addmm(step, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), step, beta=3.4445)
    matrix.mul_(1 - rate * decay).sub_(
        step.T if tall else step, alpha=rate * max(1, len(matrix) / matrix.shape[1]) ** 0.5
    )
