"""Fixed word vectors from a pretrained text model, so that words absent from the corpora still mean something."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dialogrank.acts.lexicon import FIRST_KNOWN_TOKEN, Lexicon
from dialogrank.errors import DialogrankError

_DIMENSIONS = 128


@dataclass(frozen=True)
class WordVectors:
    words: list[str]
    vectors: np.ndarray

    def for_tokens(self, vocabulary: Lexicon) -> np.ndarray:
        """A row for each token. "Driver's" borrows from "driver"; a word with no vector gets zeros."""
        rows = {word: row for row, word in enumerate(self.words)}
        table = np.zeros((len(vocabulary), self.vectors.shape[1]), np.float32)
        for token, form in enumerate(vocabulary.forms.to_pylist(), FIRST_KNOWN_TOKEN):
            if (row := rows.get(form.partition("'")[0].rpartition("-")[2])) is not None:
                table[token] = self.vectors[row]
        return table


def read_vectors(folder_or_name: str) -> WordVectors:
    """The whole-word input embeddings of an uncased BERT-like model, cut down to their principal components."""
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    def fetch(name: str) -> Path:
        folder = Path(folder_or_name)
        return folder / name if folder.is_dir() else Path(hf_hub_download(folder_or_name, name))

    pieces = fetch("vocab.txt").read_text(encoding="utf-8").split("\n")
    with safe_open(fetch("model.safetensors"), "numpy") as file:
        names = [name for name in file.keys() if name.endswith("word_embeddings.weight")]  # noqa: SIM118
        if not names:
            raise DialogrankError(f"{folder_or_name}: not a BERT-like model, as it has no word_embeddings")
        embeddings = file.get_tensor(names[0])
    rows = [row for row, piece in enumerate(pieces) if re.fullmatch("[a-z]+", piece)]
    centred = embeddings[rows] - embeddings[rows].mean(0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    reduced = centred @ axes[:, -_DIMENSIONS:]
    return WordVectors([pieces[row] for row in rows], 0.5 * reduced / reduced.std())
