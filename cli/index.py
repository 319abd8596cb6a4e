"""Count a corpus and rank its words: the batch pass alone, as a scheduler runs it.

Each run publishes a new version all at once, and earlier versions are kept for --rollback.
"""

import argparse
import math
import time
from datetime import UTC, datetime

from dialogrank.cli.input_notes import warn_of_older_masking
from dialogrank.cli.job_options import add_job_options, job_settings
from dialogrank.errors import DialogrankError

_DAY = 86_400


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="a transcript file, folder, glob or URL")
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="the index folder")
    upkeep = parser.add_argument_group("keeping an index up to date")
    add = upkeep.add_mutually_exclusive_group().add_argument
    add("--update", action="store_true", help="add to the version in service, reading only new or changed files")
    add("--list", action="store_true", help="show the versions that are kept")
    add("--rollback", nargs="?", const="", metavar="VERSION", help="put the previous version, or this one, in service")
    add = upkeep.add_mutually_exclusive_group().add_argument
    add(
        "--since", type=date, metavar="DATE", help="leave out conversations that started before, as in 2026-01-31 (UTC)"
    )
    add("--keep-days", type=days, metavar="DAYS", help="leave out conversations that are older than this")
    about = "how many versions to keep, with the one in service (as last time, or 5)"
    upkeep.add_argument("--keep-versions", type=count, metavar="N", help=about)
    add_job_options(parser, with_model=False)


def date(text: str) -> float:
    try:
        given = datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give a date as 2026-01-31 or 2026-01-31T18:00+01:00, not {text!r}") from None
    return (given if given.tzinfo else given.replace(tzinfo=UTC)).timestamp()


def days(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def run(arguments: argparse.Namespace) -> None:
    started, folder = time.monotonic(), arguments.output
    builds = not arguments.list and arguments.rollback is None
    if builds and not (arguments.inputs or arguments.update):
        arguments.parser.error("the following arguments are required: INPUT")
    since = max(time.time() - arguments.keep_days * _DAY, 0) if arguments.keep_days else arguments.since
    if not builds and (arguments.inputs or since is not None or arguments.keep_versions):
        raise DialogrankError("--list and --rollback take no INPUT, --since, --keep-days or --keep-versions")

    from dialogrank.cli import index_summary as summary
    from dialogrank.cli.progress import batch_progress
    from dialogrank.pipelines.index import Upkeep, build_index, roll_back
    from dialogrank.pipelines.runner import Runner

    settings, runner = job_settings(arguments), Runner(arguments.beam_flags)
    if not builds:
        if not arguments.list:
            roll_back(folder, arguments.rollback)
        summary.print_versions(folder)
        return
    before = summary.index_if_any(folder)
    with batch_progress("words_counted"):
        unchanged = build_index(
            arguments.inputs, folder, settings, runner, Upkeep(arguments.update, since, arguments.keep_versions)
        )
    if unchanged:
        summary.print_unchanged(folder, unchanged.copies)
    elif not runner.detaches:
        summary.print_published(folder, before, time.monotonic() - started)
    if arguments.update and before:
        warn_of_older_masking(folder)
