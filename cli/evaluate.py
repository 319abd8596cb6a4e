"""Score a dialog-act model against labelled conversations.

DATA is as for `dialogrank train`. An act is right only if its first word, its last word and its class all are.
"""

import argparse
import json
from typing import TYPE_CHECKING, Any

from dialogrank.acts import DEFAULT_MODEL
from dialogrank.cli.read_options import add_read_options, read_options
from dialogrank.cli.terminal import plain
from dialogrank.errors import DialogrankError

if TYPE_CHECKING:
    from dialogrank.acts.training.corpus import Corpus
    from dialogrank.data.chunk import Chunk


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", metavar="DATA", help="a labelled table, or the ICSI release")
    parser.add_argument("--model", metavar="NAME_OR_PATH", default=DEFAULT_MODEL, help="(%(default)s)")
    parser.add_argument("--split", metavar="NAME", help="the rows to score (`test`, where the data has splits)")
    about = "show the words as words, turns, timed-turns or captions, then -punctuated, then -no-speakers (as written)"
    parser.add_argument("--condition", metavar="NAME", help=about)
    errors = parser.add_mutually_exclusive_group()
    errors.add_argument("--recognised", nargs="+", metavar="INPUT", help="tag a recogniser's output for the same talk")
    errors.add_argument("--simulate-errors", type=float, metavar="RATE", help="corrupt this share of words, as 0.35")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_read_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from dialogrank.acts.models import load_model
    from dialogrank.acts.training.alignment import evaluate_recognised
    from dialogrank.acts.training.evaluation import evaluate, in_common_classes
    from dialogrank.acts.training.styles import style_named
    from dialogrank.acts.training.tables import read_corpus

    model, style = load_model(arguments.model), style_named(arguments.condition)
    corpus = read_corpus(arguments.data, read_options(arguments))
    if arguments.split or corpus.splits:
        corpus = corpus.split(arguments.split or "test")
    model, corpus = in_common_classes(model, corpus)
    if arguments.recognised or arguments.simulate_errors is not None:
        outcome, error_rate = evaluate_recognised(model, corpus, _heard(corpus, arguments))
        summary = outcome.summary() | {"WER" if arguments.recognised else "simulated WER": error_rate}
    else:
        summary = evaluate(model, corpus, style).summary()
    if arguments.json:
        print(json.dumps(summary))
    else:
        _print(summary)


def _heard(corpus: "Corpus", arguments: argparse.Namespace) -> "Chunk":
    from dialogrank.acts.training.noise import simulate_recogniser
    from dialogrank.acts.training.styles import style_named
    from dialogrank.api import read_transcripts
    from dialogrank.sequencing import sequence

    if not arguments.recognised:
        return simulate_recogniser(corpus, style_named(arguments.condition), arguments.simulate_errors)
    if arguments.condition:
        raise DialogrankError("--condition does not go with --recognised, whose words are taken as they are")
    reading = read_transcripts(arguments.recognised, read_options(arguments))
    for fault in reading.rejects.slice(0, 1).to_pylist():
        raise DialogrankError(f"{fault['source']}, record {fault['position']}: {fault['reason']}")
    return sequence(reading.records)


def _print(summary: dict[str, Any]) -> None:
    print("  ".join(f"{name} {value:.1f}" for name, value in summary.items() if not isinstance(value, dict)))
    for title, key in (("Act", "acts"), ("Confidence", "confidence")):
        rows = {plain(name): values for name, values in summary[key].items()}
        width = max(map(len, [title, *rows]))
        print(f"\n{title:{width}}" + "".join(f"{column:>12}" for column in next(iter(rows.values()), ())))
        for name, values in rows.items():
            cells = (f"{value:12,}" if column == "count" else f"{value:12.1f}" for column, value in values.items())
            print(f"{name:{width}}" + "".join(cells))
