"""Writes the shipped background: how often everyday words are spoken.

    python benchmarks/fit_background.py [../shared]

A word's rate is the geometric mean of its rates in three corpora, so that none of their own subjects looks common.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from dialogrank import salience
from dialogrank.salience.terms import is_content
from dialogrank.salience.tokens import tokenize_texts

WORDS = 2500
HEADER = """\
# Uses per million words, written by benchmarks/fit_background.py from the training meetings of the ICSI Meeting Corpus
# (Janin et al. 2003) and the AMI Meeting Corpus (Carletta et al. 2005), both CC BY 4.0,
# and from ABCD (Chen et al. 2021), MIT.
"""


def main(shared: Path) -> None:
    train = [("split", "=", "train")]
    texts = [pq.read_table(shared / f"data/{name}-words.parquet", filters=train)["word"] for name in ("icsi", "ami")]
    texts.append(pq.read_table(shared / "data/abcd-turns.parquet")["text"])
    corpora = [tokenize_texts(text.combine_chunks()) for text in texts]
    counts = [Counter(tokens.keys.tolist()) for tokens in corpora]
    forms: Counter[tuple[int, str]] = Counter()
    for tokens in corpora:
        forms.update(zip(tokens.keys.tolist(), tokens.lexicon.take(tokens.forms).to_pylist(), strict=True))
    usual = {key: form for (key, form), _ in reversed(forms.most_common())}
    keys = [key for key in usual if sum(key in corpus for corpus in counts) >= 2]
    rates = np.array(
        [[1e6 * corpus[key] / total + 3 for key in keys] for corpus in counts if (total := corpus.total())]
    )
    rates = np.exp(np.log(rates).mean(0))
    content = is_content(np.array(keys, np.uint64))
    ranked = sorted((-round(rate, 1), usual[key]) for key, rate in zip(keys, rates.tolist(), strict=True))
    print(f"{len(keys)} words, {content.sum()} of them content words")
    lines = "".join(f"{word}\t{-rate}\n" for rate, word in ranked[:WORDS])
    (Path(salience.__file__).parent / "data/background.tsv").write_text(HEADER + lines, "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared"))
