"""Writes the shipped sentence encoder, by distilling all-MiniLM-L6-v2 into a table of vectors.

    python -m benchmarks.encoder.fit WORDNET_FOLDER [--shared ../shared] [--cache FOLDER]

It needs `pip install '.[distil]'`, and WordNet 3.0's `data.*` files (Debian's `wordnet-base`).
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import onnxruntime
import pyarrow as pa
import pyarrow.compute as pc
from huggingface_hub import hf_hub_download
from scipy import sparse
from tokenizers import Tokenizer

from benchmarks.encoder.texts import alike_groups, corpus_words, training_texts
from dialogrank import encoder
from dialogrank.encoder.pieces import CONTINUES, Pieces, split_texts

TEACHER = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS, ROWS = 256, 72_000
MIN_WORD_USES = 4  # A word that the teacher splits gets a piece of its own if it is said so often.
EPOCHS, BATCH, RATE, PAIR_RATE = 8, 1024, 0.05, 0.02
HELD_OUT = 5000
PULL = 1.0  # Of a group's mean on a text that is just one of its wordings.


def main(wordnet: Path, shared: Path, cache: Path) -> None:
    tokenizer = Tokenizer.from_file(hf_hub_download(TEACHER, "tokenizer.json"))
    names = choose_pieces(tokenizer, *corpus_words(shared, wordnet))
    clean, heard = zip(*training_texts(shared, wordnet, [name for name in names if name[0].isalpha()]), strict=True)
    print(f"{len(names):,} pieces; {len(clean):,} sentences of {sum(text.count(' ') + 1 for text in clean):,} words")
    if not (taught := cache / "teacher.npy").exists():
        cache.mkdir(parents=True, exist_ok=True)
        np.save(taught, teach(tokenizer, clean))
    targets = reduced(np.load(taught).astype(np.float32))
    draw_together(targets, clean)

    words, unpaired = split_texts(heard), Pieces(names, np.empty(0, np.int64))
    keys, uses = np.unique(unpaired.pair_keys(*unpaired.of_words(*words)), return_counts=True)
    pairs = np.sort(keys[1:][np.argsort(-uses[1:], kind="stable")[: ROWS - len(names)]])
    rows, offsets = Pieces(names, pairs).rows(*words)
    counts = sparse.csr_array((np.ones(len(rows), np.float32), rows, offsets), shape=(len(heard), ROWS))

    # Each word starts as the teacher reads it alone, and weighs less the commoner it is.
    table, alone = np.zeros((ROWS, DIMENSIONS), np.float32), {text: row for row, text in enumerate(clean)}
    whole = [row for row, name in enumerate(names) if name in alone]
    table[whole] = targets[[alone[names[row]] for row in whole]]
    table[whole] -= 0.7 * table[whole].mean(0)
    table *= (1e-3 / (1e-3 + np.bincount(rows, minlength=ROWS) / len(rows)))[:, None]
    descend(table, counts, targets, np.where(np.arange(ROWS) < len(names), RATE, PAIR_RATE).astype(np.float32))

    folder = Path(encoder.__file__).with_name("data")
    step = np.quantile(np.abs(table[: len(names)]), 0.9999) / 127
    np.save(folder / "vectors.npy", np.clip(np.rint(table / step), -127, 127).astype(np.int8))
    np.save(folder / "pairs.npy", pairs)
    (folder / "pieces.txt").write_text("\n".join(names) + "\n", "ascii")


def choose_pieces(tokenizer: Tokenizer, said: list[str], listed: list[str]) -> list[str]:
    lettered = {name for name in tokenizer.get_vocab() if name.isascii() and name.removeprefix(CONTINUES).isalpha()}
    common = {word for word, uses in Counter(said).items() if uses >= MIN_WORD_USES}
    return sorted(lettered | common | set(listed) | {f"{CONTINUES}'s"})


def teach(tokenizer: Tokenizer, texts: tuple[str, ...]) -> np.ndarray:
    """The teacher's vectors. Texts of one length go together, so nothing is padded."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(TEACHER, "onnx/model_quantized.onnx"), options)
    tokenizer.no_padding()
    tokens = [tokenizer.encode(text).ids for text in texts]
    lengths, vectors = np.array([len(ids) for ids in tokens]), np.zeros((len(texts), 384), np.float16)
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for batch in np.array_split(alike, 1 + len(alike) * length // 512):
            ids = np.array([tokens[row] for row in batch])
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors[batch] = session.run(None, inputs)[0].mean(1)
        print(f"taught {np.mean(lengths <= length):.0%}", end="\r", flush=True)
    return vectors


def reduced(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors in the directions that keep their cosines best, the most telling first."""
    vectors = encoder.unit(vectors)
    return encoder.unit(vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, : -DIMENSIONS - 1 : -1])


def draw_together(targets: np.ndarray, texts: tuple[str, ...]) -> None:
    """Moves the target of each text that has a wording of `alike.txt` towards the mean of that wording's group."""
    row_of, strings, pulls = {text: row for row, text in enumerate(texts)}, pa.array(texts), np.zeros_like(targets)
    lengths = pc.utf8_length(strings).to_numpy()
    for group in alike_groups():
        mean = encoder.unit(targets[[row_of[wording] for wording in group]].sum(0))
        for wording in group:
            rows = np.flatnonzero(pc.match_substring(strings, wording))
            pulls[rows] += PULL * np.sqrt(len(wording) / lengths[rows])[:, None] * mean
    targets[:] = encoder.unit(targets + pulls)


def descend(table: np.ndarray, counts: sparse.csr_array, targets: np.ndarray, rates: np.ndarray) -> None:
    """Raises the cosine of each sentence's sum of rows with its target, by Adagrad with one step size a row."""
    chance = np.random.default_rng(0)
    held_out, fitted = np.split(chance.permutation(len(targets)), [HELD_OUT])
    squares = np.full(len(table), 0.1, np.float32)
    for epoch in range(EPOCHS):
        for batch in np.array_split(chance.permutation(fitted), len(fitted) // BATCH):
            said = counts[batch]
            used, columns = np.unique(said.indices, return_inverse=True)
            said = sparse.csr_array((said.data, columns, said.indptr), shape=(len(batch), len(used)))
            sums = said @ table[used]
            lengths = np.linalg.norm(sums, axis=1, keepdims=True) + 0.05
            along = (sums * targets[batch]).sum(1, keepdims=True) / lengths**2
            slopes = said.T @ ((targets[batch] - along * sums) / lengths)
            squares[used] += np.einsum("ij,ij->i", slopes, slopes)
            table[used] += slopes * (rates[used] * 4 * (1 - epoch / EPOCHS) / np.sqrt(squares[used]))[:, None]
        cosine = (encoder.unit(counts[held_out] @ table) * targets[held_out]).sum(1).mean()
        print(f"epoch {epoch + 1}: cosine with the teacher on held-out sentences {cosine:.3f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wordnet", type=Path)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--cache", type=Path, default=Path("out/encoder"), help="keeps the teacher's vectors")
    main(**vars(parser.parse_args()))
