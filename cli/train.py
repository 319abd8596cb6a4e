"""Fit a dialog-act model on labelled conversations.

DATA is a table of words with `act_id` and `act`, a table of one act a row with `text` and `act`, or the ICSI NXT
release. Where it has a `split` column, the model is fitted on `train` and its confidences are calibrated on `dev`.
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from dialogrank.cli.read_options import add_read_options, read_options
from dialogrank.cli.terminal import counted, plain, status_line
from dialogrank.errors import DialogrankError

if TYPE_CHECKING:
    from dialogrank.acts.models import ActModel
    from dialogrank.acts.training.recipes import Report, Task

_LINEAR = ("features", "algorithm", "iterations", "l2", "min_count", "max_features")
_NEURAL = ("base", "vectors")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", metavar="DATA", help="a labelled table, or the ICSI release")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FILE", help="the model file to write")
    parser.add_argument("--kind", choices=("linear", "neural"), help="linear, unless a neural option is given")
    parser.add_argument("--fine", action="store_true", help="learn the 17 classes of the MRDA `tag`, not `act`")
    parser.add_argument("--coding", choices=("E", "B", "EI", "BI", "BIE"), default="BIE", help="(%(default)s)")
    parser.add_argument("--passes", type=int, metavar="N", help="of gradient descent over the data")
    parser.add_argument(
        "--extra", action="append", metavar="TABLE", help="more talk, with the same labels, others or none"
    )
    parser.add_argument("--seed", type=int, default=0, help="(%(default)s)")

    linear = parser.add_argument_group("linear models")
    linear.add_argument("--features", choices=("extended", "paper"), help="(extended)")
    linear.add_argument("--condition", metavar="NAME", help="fit on one kind of transcript only, such as `words`")
    linear.add_argument("--teacher", metavar="NAME_OR_PATH", help="the model that labels the --extra tables")
    linear.add_argument("--algorithm", choices=("pa", "lbfgs"), help="CRFsuite's: passive-aggressive or L-BFGS (pa)")
    linear.add_argument("--iterations", type=positive, metavar="N", help="of the algorithm, at most")
    linear.add_argument("--l2", type=float, metavar="WEIGHT", help="the penalty on large weights")
    linear.add_argument("--min-count", type=positive, metavar="N", help="ignore features seen fewer times")
    linear.add_argument("--max-features", type=positive, metavar="N", help="keep those with the largest weights")

    neural = parser.add_argument_group("neural models, which need the train extra")
    neural.add_argument("--base", metavar="NAME_OR_PATH", help="fine-tune this model, such as `accurate`")
    neural.add_argument("--vectors", metavar="MODEL", help="a BERT-like model's folder or Hugging Face name")
    add_read_options(parser)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def run(arguments: argparse.Namespace) -> None:
    from dialogrank.acts.training.recipes import Task, split_for_training
    from dialogrank.acts.training.tables import read_corpus
    from dialogrank.storage.locations import Location

    _settle_kind(arguments)
    _check_output(arguments.output)
    corpus = read_corpus(arguments.data, read_options(arguments))
    train, dev = split_for_training(corpus.in_fine_classes() if arguments.fine else corpus)
    task = Task(arguments.output.stem, train, dev, arguments.coding, arguments.seed)
    progress = [0.0]
    with status_line(lambda: f"Fitting on {len(train):,} words: {progress[-1]:.0%}"):
        model = _fit(task, arguments, progress.append)
    Location(str(arguments.output)).write(model.to_bytes())
    print(f"Fitted {counted(len(model.header.classes), 'act')} on {counted(len(train), 'word')}:", end=" ")
    print(plain(", ".join(model.header.classes)))
    if not len(dev):
        print("Confidences are not calibrated: that takes a `dev` split, or ten conversations")
    print(f"Use it with: dialogrank analyze INPUT -o OUT --model {arguments.output}")


def _settle_kind(arguments: argparse.Namespace) -> None:
    given = {
        kind: [name for name in names if getattr(arguments, name) is not None]
        for kind, names in {"linear": (*_LINEAR, "condition", "teacher"), "neural": _NEURAL}.items()
    }
    arguments.kind = arguments.kind or ("neural" if given["neural"] else "linear")
    if misplaced := given["linear" if arguments.kind == "neural" else "neural"]:
        raise DialogrankError(f"--{misplaced[0].replace('_', '-')} does not apply to a {arguments.kind} model")
    if arguments.passes is not None and arguments.passes < (least := int(arguments.kind == "neural")):
        raise DialogrankError(f"--passes must be {least} or more for a {arguments.kind} model")
    if arguments.kind == "linear" and bool(arguments.extra) != bool(arguments.teacher):
        raise DialogrankError("for a linear model, --extra and --teacher go together; or pass --kind neural")
    if arguments.base and arguments.vectors:
        raise DialogrankError("--vectors does not go with --base, whose word vectors are kept")


def _check_output(path: Path) -> None:
    """Before the work, not after it. Only an earlier model is ever replaced."""
    from dialogrank.acts.models import load_model

    if path.exists():
        try:
            load_model(path)
        except DialogrankError as error:
            raise DialogrankError(f"{path} exists and is not a model, so it will not be replaced") from error
    path.parent.mkdir(parents=True, exist_ok=True)


def _fit(task: "Task", arguments: argparse.Namespace, report: "Report") -> "ActModel":
    from dialogrank.acts.models import load_model
    from dialogrank.acts.training.crfsuite import LinearSettings
    from dialogrank.acts.training.evaluation import relabel
    from dialogrank.acts.training.recipes import train_linear, train_neural
    from dialogrank.acts.training.styles import style_named
    from dialogrank.acts.training.tables import read_corpus

    extra = [read_corpus([path], read_options(arguments), labelled=False) for path in arguments.extra or ()]
    extra = [corpus.split("train") if corpus.splits else corpus for corpus in extra]
    if arguments.kind == "neural":
        base = load_model(arguments.base) if arguments.base else None
        return train_neural(task, extra, base, arguments.vectors, arguments.passes, report)
    if arguments.teacher:
        teacher = load_model(arguments.teacher)
        if unknown := set(teacher.header.classes).difference(task.train.acts.names):
            raise DialogrankError(f"the teacher's act {min(unknown)!r} is not among the labels of the data")
        extra = [relabel(teacher, corpus) for corpus in extra]
    chosen = {name: value for name in (*_LINEAR, "passes") if (value := getattr(arguments, name)) is not None}
    style = style_named(arguments.condition) if arguments.condition else None
    return train_linear(task, LinearSettings(**chosen), style, extra, report)
