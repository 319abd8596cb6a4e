"""Trains the tagger and writes it into the package. It needs the `train` extra."""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dialogrank.data.chunk import Chunk
from dialogrank.data.records import make_records
from dialogrank.masking import tagger
from dialogrank.masking.finding import read_words
from dialogrank.masking.speakers import read_speakers
from dialogrank.masking.tagger.model import save_model
from dialogrank.masking.training.conversations import make_conversation
from dialogrank.masking.training.corpora import Corpora, read_corpora
from dialogrank.masking.training.fitting import collect, fit
from dialogrank.masking.training.people import Country, read_countries
from dialogrank.masking.training.vocabulary import build_vocabulary
from dialogrank.sequencing import sequence


def make_talk(count: int, seed: int, countries: Sequence[Country], corpora: Corpora) -> tuple[Chunk, np.ndarray]:
    """Synthetic conversations, and the label of each word."""
    rng, rows, labels = random.Random(seed), [], []
    for number in range(count):
        said, kinds = make_conversation(rng, countries, corpora)
        rows += [(f"{number:07}", row["speaker"], row.get("text") or row["word"], "word" in row) for row in said]
        labels += kinds
    columns = dict(zip(("conversation_id", "speaker", "text", "is_word"), zip(*rows, strict=True), strict=True))
    chunk = sequence(make_records(columns | {"source": "synthetic", "position": np.arange(len(rows))}))
    assert len(chunk.words) == len(labels) and chunk.parts["conversation_id"].equals(
        chunk.parts["conversation_id"].sort()
    )
    return chunk, np.array(labels, np.int8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder with ICSI, AMI, GoEmotions and MultiDoGO as Parquet")
    parser.add_argument("--conversations", type=int, default=30_000)
    parser.add_argument("-o", "--output", type=Path, default=Path(tagger.__file__).with_name("data") / "tagger.npz")
    args = parser.parse_args()
    countries, corpora = read_countries(), read_corpora(args.corpora)
    vocabulary = build_vocabulary(countries, corpora.lower_case)
    chunk, labels = make_talk(args.conversations, 0, countries, corpora)
    examples = collect(*read_words(chunk, read_speakers(chunk)[0], vocabulary), chunk.offsets, labels, vocabulary)
    print(f"{len(labels):,} words give {len(examples.labels):,} examples")
    save_model(args.output, vocabulary, *fit(examples))


if __name__ == "__main__":
    main()
