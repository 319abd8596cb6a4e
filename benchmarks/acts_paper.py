"""Rebuilds Tables 1 and 2 of Zimmermann (2009) on ICSI's test meetings, and prints them beside the paper's.

By default each of the seven models gets a quick fit. `--lbfgs` fits them as CRF++ would,
which takes hours.
"""

import argparse
from pathlib import Path

from dialogrank.acts.codings import CODINGS
from dialogrank.acts.training.alignment import evaluate_recognised
from dialogrank.acts.training.crfsuite import LinearSettings
from dialogrank.acts.training.evaluation import evaluate
from dialogrank.acts.training.noise import simulate_recogniser
from dialogrank.acts.training.recipes import Task, train_linear
from dialogrank.acts.training.styles import CONDITIONS
from dialogrank.acts.training.tables import read_corpus

MEASURES = ("F", "Strict", "DER", "NIST-SU")
WORD_ERROR_RATE = 0.35
PRINTED = {  # By words, number of classes and coding.
    ("reference", 5, "E"): (52.3, 61.9, 52.0, 32.2),
    ("reference", 5, "B"): (50.1, 63.7, 54.7, 32.5),
    ("reference", 5, "EI"): (52.6, 61.6, 51.6, 32.4),
    ("reference", 5, "BI"): (52.4, 61.3, 52.0, 32.0),
    ("reference", 5, "BIE"): (53.8, 60.0, 50.4, 31.1),
    ("reference", 17, "E"): (45.3, 66.7, 55.3, 32.2),
    ("reference", 17, "BIE"): (46.9, 64.7, 53.7, 31.5),
    ("errors", 5, "E"): (43.7, 70.3, 60.9, 40.5),
    ("errors", 5, "BIE"): (44.5, 69.9, 59.9, 40.6),
    ("errors", 17, "E"): (37.9, 73.7, 63.4, 40.7),
    ("errors", 17, "BIE"): (39.2, 72.4, 62.0, 39.6),
}


def print_table(title: str, keys: list[tuple[str, int, str]], measured: dict) -> None:
    print(f"\n{title}\n\n| Words | Classes | Coding | {' | '.join(MEASURES)} |\n" + "|---" * 7 + "|")
    for key in keys:
        cells = [f"{measured[key][name]:.1f} ({theirs})" for name, theirs in zip(MEASURES, PRINTED[key], strict=True)]
        print(f"| {' | '.join([*map(str, key), *cells])} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("--lbfgs", action="store_true", help="300 iterations of L-BFGS, and no refitting")
    arguments = parser.parse_args()
    basic, style = read_corpus([arguments.shared / "data/icsi-words.parquet"]), CONDITIONS["words"]
    algorithm, iterations, passes = ("lbfgs", 300, 0) if arguments.lbfgs else ("pa", 2, 5)

    measured = {}
    for _, classes, coding in (key for key in PRINTED if key[0] == "reference"):
        corpus = basic if classes == 5 else basic.in_fine_classes()
        min_count = 15 if (classes, coding) == (17, "BIE") else 2  # As in the paper's footnote.
        settings = LinearSettings(
            "paper", algorithm, iterations, min_count=min_count, max_features=10**6, passes=passes
        )
        train, test = corpus.split("train"), corpus.split("test")
        model = train_linear(Task("paper", train, None, coding), settings, style)
        summary = measured["reference", classes, coding] = evaluate(model, test, style).summary()
        by_act = ", ".join(f"{name} {scores['F']:.1f}" for name, scores in summary["acts"].items())
        print(f"{classes} classes, {coding}: F {summary['F']:.1f}; {by_act}", flush=True)
        if ("errors", classes, coding) in PRINTED:
            outcome, rate = evaluate_recognised(model, test, simulate_recogniser(test, style, WORD_ERROR_RATE))
            measured["errors", classes, coding] = outcome.summary()

    print_table("Table 1. The paper's figures are in brackets.", [("reference", 5, name) for name in CODINGS], measured)
    title = f"Table 2. Our word errors are simulated ({rate:.1f}%); the paper's are a recogniser's (35.4%)."
    print_table(title, [key for key in PRINTED if key[2] in ("E", "BIE")], measured)


if __name__ == "__main__":
    main()
