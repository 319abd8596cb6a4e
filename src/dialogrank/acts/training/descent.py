"""Fits the neural CRF by gradient descent. Each pass shows every conversation anew, in a style drawn at random.

Beside the acts themselves, the encoder learns what else the data can teach it, through extra output layers that are
dropped afterwards: the fine MRDA classes, other corpora's own acts, and the punctuation that a style hides.
Halfway, the model labels the extra corpora in its own classes, with their punctuation in view, and from then on it
learns those labels without that help. The extra corpora's share falls from as many words as the main one has to none.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc
import torch
from torch import nn

from dialogrank.acts.codings import Coding
from dialogrank.acts.cues import WORD_CUES
from dialogrank.acts.lexicon import EXCLAMATION_MARK, UNKNOWN_TOKENS, Lexicon, marks_of
from dialogrank.acts.models import ActModel, Header
from dialogrank.acts.training.corpus import Corpus
from dialogrank.acts.training.evaluation import relabel
from dialogrank.acts.training.examples import examples_of, in_any_style
from dialogrank.acts.training.likelihood import batches, gradients
from dialogrank.acts.training.mrda import FINE_ACTS
from dialogrank.acts.training.network import Encoder, Shape

_LABEL, _JOINED, _OWN, _FINE, _MARK = range(5)  # The columns of the targets; -1 where there is none.


@dataclass(frozen=True)
class NeuralSettings:
    passes: int = 26
    learning_rate: float = 4e-3  # AdamW's, for vectors, tables and output layers.
    matrix_rate: float = 0.01  # Muon's, for the hidden layers.
    weight_decay: float = 0.1
    dropout: float = 0.2
    word_dropout: float = 0.05
    side_weight: float = 0.5
    least_count: int = 8  # A rarer word gets no vector of its own.
    shape: Shape = field(default_factory=Shape)


FINE_TUNING = NeuralSettings(passes=6, learning_rate=2e-3, matrix_rate=0.005)


@dataclass(frozen=True)
class Material:
    """What there is to learn from."""

    corpus: Corpus
    extra: Sequence[Corpus]
    vocabulary: Lexicon
    header: Header
    taught: Sequence[Corpus] = ()  # More talk that is labelled in the main one's classes. Every pass shows all of it.
    relabelled: bool = False  # The extra corpora now carry the main one's classes.

    @property
    def coding(self) -> Coding:
        return Coding(self.header.coding, len(self.header.classes))

    def labelled_by(self, encoder: Encoder) -> "Material":
        model = ActModel(self.header, self.vocabulary, encoder.export())
        return replace(self, extra=[relabel(model, corpus) for corpus in self.extra], relabelled=True)

    def own_classes(self, corpus: Corpus) -> list[str]:
        return sorted(pc.unique(corpus.words["act"]).drop_null().to_pylist())

    @property
    def own_offsets(self) -> np.ndarray:
        """Where each extra corpus's labels start, in the output layer that they share."""
        return np.cumsum([0, *(len(Coding("BIE", len(self.own_classes(corpus)))) for corpus in self.extra)])

    def draw(self, extra_share: float, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Cues and targets for one pass."""
        chance = extra_share * len(self.corpus) / max(sum(map(len, self.extra)), 1)
        for number, corpus in enumerate([*self.taught, self.corpus, *self.extra], -1 - len(self.taught)):
            if number >= 0 and len(corpus):
                corpus = corpus.where((rng.random(corpus.conversation.max() + 1) < chance)[corpus.conversation])
            names = self.own_classes(self.extra[number]) if number >= 0 else []
            for part, style in in_any_style(corpus, rng) if len(corpus) else ():
                examples = examples_of(part, style, self.vocabulary, self.header.phones)
                targets = np.full((len(examples.cues), 5), -1, np.int16)
                targets[:, _JOINED] = examples.joined
                if number < 0 or self.relabelled:
                    targets[:, _LABEL] = examples.labels(self.coding, self.header.classes)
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
    base: ActModel | None = None,
) -> dict[str, np.ndarray]:
    """A neural model's arrays. With `base`, whose embedding `fixed` must be, it starts from that model's weights."""
    torch.manual_seed(seed)
    rng, header = np.random.default_rng(seed), material.header
    encoder = Encoder(settings.shape, fixed, learnt_tokens, len(material.coding), settings.dropout)
    encoder.transitions.data[torch.from_numpy(~material.coding.allowed)] = -12
    if base:
        encoder.start_from(base.arrays, (header.coding, header.classes) == (base.header.coding, base.header.classes))
    sizes = {_OWN: max(material.own_offsets[-1], 1), _FINE: len(FINE_ACTS), _MARK: EXCLAMATION_MARK + 1}
    sides = {column: nn.Linear(settings.shape.top, size) for column, size in sizes.items()}
    optimiser = _Optimiser(encoder, list(sides.values()), settings)

    torch.set_flush_denormal(True)
    for number in range(settings.passes):
        if material.extra and number == (settings.passes + 1) // 2:
            material = material.labelled_by(encoder)
        cues, targets = map(np.concatenate, zip(*material.draw(1 - number / settings.passes, rng), strict=True))
        steps = batches(len(cues), rng)
        for step, rows in enumerate(steps, 1):
            top = encoder(_forget_words(cues[rows], settings.word_dropout, rng))
            wanted = torch.from_numpy(targets[rows]).long()
            side_loss = sum(_side_loss(side, top, wanted[..., column]) for column, side in sides.items())
            loss = (_act_loss(encoder, top, wanted) + settings.side_weight * side_loss) / rows.size
            done = (number + step / len(steps)) / settings.passes
            optimiser.step(loss, pace=min(done / 0.02, 1, (1 - done) / 0.8 + 0.005))
            report(done)
    torch.set_flush_denormal(False)
    return encoder.export()


class _Optimiser:
    """Muon (Jordan et al. 2024) for the hidden layers' matrices, and AdamW for all else.

    PyTorch's own Muon works in bfloat16, which most processors only emulate.
    """

    def __init__(self, encoder: Encoder, sides: list[nn.Module], settings: NeuralSettings) -> None:
        self._settings, self._all = settings, nn.ModuleList([encoder, *sides])
        hidden = nn.ModuleList([encoder.words, encoder.lstms, encoder.top])
        self._momenta = {weight: torch.zeros_like(weight) for weight in hidden.parameters() if weight.ndim == 2}
        others = [w for w in self._all.parameters() if w not in self._momenta and w is not encoder.transitions]
        groups = [{"params": others}, {"params": [encoder.transitions], "weight_decay": 0}]
        self._adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=settings.weight_decay, fused=True)

    def step(self, loss: torch.Tensor, pace: float) -> None:
        self._all.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._all.parameters(), 1.0, foreach=True)
        for group in self._adam.param_groups:
            group["lr"] = pace * self._settings.learning_rate
        self._adam.step()
        rate = pace * self._settings.matrix_rate
        for matrix, momentum in self._momenta.items():
            direction = _evened_out(matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.07), 0.93))
            matrix.data.mul_(1 - rate * self._settings.weight_decay)
            matrix.data.sub_(direction, alpha=rate * max(1, len(matrix) / matrix.shape[1]) ** 0.5)


def _evened_out(matrix: torch.Tensor) -> torch.Tensor:
    """The matrix with its singular values brought near 1, by Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return _evened_out(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


def _side_loss(layer: nn.Module, top: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    known = (wanted.flatten() >= 0).nonzero()[:, 0]
    scores = layer(top.flatten(0, 1).index_select(0, known))
    return nn.functional.cross_entropy(scores, wanted.flatten()[known], reduction="sum")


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
