"""The neural encoder as PyTorch trains it. `neural.NeuralScorer` runs the same sums on its exported arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from dialogrank.acts.cues import CUE_VALUES, WORD_CUES, Cue
from dialogrank.acts.neural import CUE_ROWS

_NOISE_POOL = 1 << 22


@dataclass(frozen=True)
class Shape:
    """The layers' widths are multiples of `simd.WIDTH`."""

    word_widths: Sequence[int] = (64, 48, 48, 32, 24, 24, 16, 24, 16, 16, 24, 8)  # By word cue.
    first: int = 240
    lstms: Sequence[int] = (96,)
    top: int = 120

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray]) -> "Shape":
        lstms = [len(arrays[name]) for name in sorted(arrays) if name.endswith(".recurrent")]
        return cls(arrays["word_widths"].tolist(), len(arrays["words.bias"]), lstms, len(arrays["top.bias"]))


class Encoder(nn.Module):
    """A token's vector is a learnt map of its fixed one, plus a vector of its own for the first `learnt_tokens`."""

    def __init__(self, shape: Shape, fixed: np.ndarray, learnt_tokens: int, label_count: int, dropout: float) -> None:
        super().__init__()
        self.shape, self.fixed = shape, torch.tensor(fixed, dtype=torch.float32)
        width = max(shape.word_widths)
        self.own = nn.Parameter(0.1 * torch.randn(learnt_tokens, width))
        self.mapping = nn.Parameter(0.5 * torch.randn(fixed.shape[1], width) / max(fixed.shape[1], 1) ** 0.5)
        self.words = nn.Linear(sum(shape.word_widths), shape.first)
        self.cue_values = nn.Parameter(0.03 * torch.randn(len(CUE_ROWS), CUE_VALUES, shape.first))
        self.cue_base = torch.zeros(len(CUE_ROWS) * CUE_VALUES, shape.first)
        sizes = [shape.first, *shape.lstms]
        self.lstms = nn.ModuleList(nn.LSTM(*pair) for pair in pairwise(sizes))
        self.top = nn.Linear(sum(sizes), shape.top)
        self.labels = nn.Linear(shape.top, label_count)
        self.transitions = nn.Parameter(torch.zeros(label_count, label_count))

        # Neighbouring bins of a measured cue learn together.
        distance = (torch.arange(CUE_VALUES) - torch.arange(CUE_VALUES)[:, None]).abs()
        blur = torch.where(distance > 2, 0, 0.6 * 0.55**distance)
        blur[0], blur[:, 0], blur[0, 0] = 0, 0, 1
        self._blur = torch.stack([blur if cue >= Cue.PAUSE else torch.eye(CUE_VALUES) for cue in list(Cue)[WORD_CUES:]])
        # Drawing fresh dropout masks would take a fifth of a step on a processor; a window into a pool takes none.
        self._masks = (torch.rand(_NOISE_POOL) >= dropout) / (1 - dropout)

    def vectors(self, tokens: Tensor) -> Tensor:
        known = tokens < len(self.own)
        return self.fixed[tokens] @ self.mapping + self.own.index_select(0, tokens * known) * known[:, None]

    def cue_table(self) -> Tensor:
        return self.cue_base + (self._blur @ self.cue_values).flatten(0, 1)

    def forward(self, cues: Tensor) -> Tensor:
        """From cues by (time, sequence) to the top layer."""
        flat = cues.flatten(0, 1)
        tokens, which = map(torch.from_numpy, np.unique(flat[:, :WORD_CUES].numpy(), return_inverse=True))
        vectors = self.vectors(tokens.long())
        widths = [(cue, width) for cue, width in enumerate(self.shape.word_widths) if width]
        words = torch.cat([nn.functional.embedding(which[:, cue], vectors[:, :width]) for cue, width in widths], 1)
        picks = flat[:, WORD_CUES:] + torch.from_numpy(CUE_ROWS)
        seen = self.words(self._drop(words)) + nn.functional.embedding_bag(picks, self.cue_table(), mode="sum")
        layers = [self._drop(seen.relu()).unflatten(0, cues.shape[:2])]
        for lstm in self.lstms:
            layers.append(self._drop(lstm(layers[-1])[0]))
        return self.top(torch.cat(layers, 2)).relu()

    def _dense_layers(self) -> dict[str, nn.Linear]:
        return {"words": self.words, "top": self.top, "labels": self.labels}

    def _drop(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        at = int(torch.randint(_NOISE_POOL - values.numel(), ()))
        return values * self._masks[at : at + values.numel()].view(values.shape)

    @torch.no_grad()
    def export(self) -> dict[str, np.ndarray]:
        tensors = {"embedding": self.vectors(torch.arange(len(self.fixed))), "cue_table": self.cue_table()}
        for name, layer in self._dense_layers().items():
            tensors |= {f"{name}.weight": layer.weight.T, f"{name}.bias": layer.bias}
        for number, lstm in enumerate(self.lstms):
            tensors[f"lstm{number}.weight"], tensors[f"lstm{number}.recurrent"] = (
                lstm.weight_ih_l0.T,
                lstm.weight_hh_l0.T,
            )
            tensors[f"lstm{number}.bias"] = lstm.bias_ih_l0 + lstm.bias_hh_l0
        arrays = {name: np.ascontiguousarray(tensor.numpy(), np.float16) for name, tensor in tensors.items()}
        return arrays | {
            "word_widths": np.array(self.shape.word_widths),
            "transitions": self.transitions.numpy().copy(),
        }

    @torch.no_grad()
    def start_from(self, arrays: Mapping[str, np.ndarray], with_labels: bool) -> None:
        """Takes up an exported model, whose embedding must be this one's fixed vectors."""
        saved = {name: torch.tensor(array, dtype=torch.float32) for name, array in arrays.items()}
        self.own.zero_()
        self.mapping.copy_(torch.eye(len(self.mapping)))
        self.cue_values.zero_()
        self.cue_base = saved["cue_table"]
        for name, layer in self._dense_layers().items():
            if with_labels or layer is not self.labels:
                layer.load_state_dict({"weight": saved[f"{name}.weight"].T, "bias": saved[f"{name}.bias"]})
        for number, lstm in enumerate(self.lstms):
            lstm.weight_ih_l0.copy_(saved[f"lstm{number}.weight"].T)
            lstm.weight_hh_l0.copy_(saved[f"lstm{number}.recurrent"].T)
            lstm.bias_ih_l0.copy_(saved[f"lstm{number}.bias"])
            lstm.bias_hh_l0.zero_()
        if with_labels:
            self.transitions.copy_(saved["transitions"])
