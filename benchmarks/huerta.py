"""Repeats the experiments of Huerta (2008) on 258 of the ABCD chats, and scores tags under simulated word errors.

    python benchmarks/huerta.py [../shared]

Noise: each of a query's term counts, the zeros too, gains Gaussian noise with a standard deviation of N times the
query's highest count, and is floored at 0. The paper says only that the noise is proportional to N.
Sparse queries: a random share of the chat's words. A query is right if its own chat scores highest.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
from salience_corpora import as_chunk, chat_turns, salience_rows, texts_of

from dialogrank.arrays import ragged
from dialogrank.salience.ranks import PAPER, PRINTED, rrd
from dialogrank.salience.tokens import tokenize_texts

CHATS, REPEATS, ALPHA = 258, 5, 1.3
NOISE = (0, 0.05, 0.1, 0.2, 0.4)
SHARES = (0.01, 0.05, 0.1, 0.2, 0.4, 0.7)
SUBSTITUTED, DELETED, INSERTED = 0.15, 0.06, 0.03  # The paper's 24% of word errors, split as we chose.

Matcher = Callable[[np.ndarray], np.ndarray]  # Queries' counts -> a score for each query and chat.


def chat_counts(shared: Path) -> np.ndarray:
    """A row for each chat and a column for each word, in order of universal rank."""
    texts = texts_of(chat_turns(shared))[1]
    tokens = tokenize_texts([texts[row] for row in np.random.default_rng(0).choice(len(texts), CHATS, replace=False)])
    terms = np.unique(tokens.keys, return_inverse=True)[1]
    counts = np.zeros((CHATS, terms.max() + 1))
    np.add.at(counts, (ragged.owners(tokens.offsets), terms), 1)
    return counts[:, np.argsort(-counts.sum(0), kind="stable")]


def matchers(counts: np.ndarray) -> dict[str, Matcher]:
    universal, idf = np.arange(1.0, counts.shape[1] + 1), np.log(len(counts) / (counts > 0).sum(0))

    def ranks(rows: np.ndarray) -> np.ndarray:
        return np.argsort(np.argsort(-rows, kind="stable")) + 1.0

    def cosine(features: Callable[[np.ndarray], np.ndarray]) -> Matcher:
        chats = features(counts)
        chats = chats / np.linalg.norm(chats, axis=1, keepdims=True)
        return lambda queries: features(queries) @ chats.T

    def printed(rows: np.ndarray) -> np.ndarray:
        return rrd(universal, ranks(rows), PRINTED, ALPHA)

    return {
        "TF, cosine": cosine(lambda rows: rows),
        "TF-IDF, cosine": cosine(lambda rows: rows * idf),
        "log TF-IDF, cosine": cosine(lambda rows: np.log1p(rows) * idf),
        "RRD as printed, dot": lambda queries: printed(queries) @ printed(counts).T,
        "RRD as printed, cosine": cosine(printed),
        "RRD (u − s) / s^1.3, cosine": cosine(lambda rows: rrd(universal, ranks(rows), PAPER, ALPHA)),
        "RRD max(u − s, 0) / u, cosine": cosine(lambda rows: np.maximum(universal - ranks(rows), 0) / universal),
    }


def print_accuracy(heading: str, named: dict[str, Matcher], queries: dict[str, list[np.ndarray]]) -> None:
    print(f"\n| {heading} | {' | '.join(queries)} |\n{'|---' * (len(queries) + 1)}|")
    for name, match in named.items():
        right = [np.mean([match(each).argmax(1) == np.arange(CHATS) for each in draws]) for draws in queries.values()]
        print(f"| {name} | {' | '.join(f'{100 * share:.1f}' for share in right)} |")


def matching(shared: Path) -> None:
    counts, rng = chat_counts(shared), np.random.default_rng(1)
    named, highest = matchers(counts), counts.max(1, keepdims=True)
    print(f"{CHATS} chats, {int(counts.sum()):,} words, {counts.shape[1]:,} distinct")

    def noisy(level: float) -> np.ndarray:
        return np.maximum(counts + level * highest * rng.standard_normal(counts.shape), 0)

    def sparse(share: float) -> np.ndarray:
        whole = counts.astype(int)
        return np.array([rng.multivariate_hypergeometric(row, max(round(share * row.sum()), 1)) for row in whole])

    print_accuracy("Noise N", named, {f"{level:g}": [noisy(level) for _ in range(REPEATS)] for level in NOISE})
    print_accuracy("Words kept", named, {f"{share:.0%}": [sparse(share) for _ in range(REPEATS)] for share in SHARES})


def misheard(rows: list[dict], seed: int) -> list[dict]:
    """Wrong words are drawn from the corpus by frequency, as a recogniser's language model would favour them."""
    rng, field = np.random.default_rng(seed), "word" if "word" in rows[0] else "text"
    said = [row[field].split() for row in rows]
    pool = [word for words in said for word in words]
    chances, others = iter(rng.random(len(pool))), iter(rng.integers(len(pool), size=len(pool)))

    def hear(word: str) -> list[str]:
        fate = np.searchsorted(np.cumsum([SUBSTITUTED, DELETED, INSERTED]), next(chances))
        other = pool[next(others)]
        return [[other], [], [word, other], [word]][fate]

    texts = [" ".join(heard for word in words for heard in hear(word)) for words in said]
    kept = [{name: value for name, value in row.items() if name != field} for row in rows]
    return [row | {"text": text} for row, text in zip(kept, texts, strict=True) if text]


def word_errors(shared: Path) -> None:
    sys.path.append(str(shared))
    import judge

    def tags(rows: list[dict]) -> list[dict]:
        return salience_rows(as_chunk(pa.Table.from_pylist(rows)))["terms"].to_pylist()

    def best_five(terms: list[dict]) -> set[tuple[str, str]]:
        return {
            (row["conversation_id"], word) for row in terms if row["rank"] <= 5 for word in judge.stems(row["term"])
        }

    print("\n| Corpus | hit@5, clean | hit@5, 24% word errors | Top-five tag words kept |\n|---|---|---|---|")
    for corpus in ("abcd", "icsi"):
        rows, titles = judge.titled_passages(corpus)
        clean, noisy = tags(rows), tags(misheard(rows, 0))
        hits = [judge.score_tags(rows, titles, lambda *_, found=found: found)["hit@5"] for found in (clean, noisy)]
        kept = len(best_five(clean) & best_five(noisy)) / len(best_five(clean))
        print(f"| {corpus.upper()} | {hits[0]} | {hits[1]} | {kept:.0%} |")


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared")
    matching(folder)
    word_errors(folder)
