"""Analyze an archive of transcripts: tags, alerts, topics, dialog acts and a report.

The tables replace any earlier ones in OUT, all at once and only when the job succeeds. With --append they are
added to instead.
"""

import argparse
import time

from dialogrank.cli.input_notes import input_notes, warn_of_older_masking
from dialogrank.cli.job_options import add_inputs, add_job_options, job_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="the folder for the results")
    parser.add_argument("--index", metavar="DIR", help="rank against this index (by default, one built in OUT/index)")
    about = "add to the tables in OUT, reading only new or changed files"
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--append", action="store_true", help=about)
    about = "replace OUT even if that throws away appended conversations which are not in INPUT"
    mode.add_argument("--replace", action="store_true", help=about)
    add_job_options(parser)


def run(arguments: argparse.Namespace) -> None:
    started = time.monotonic()
    from dialogrank.cli.progress import batch_progress
    from dialogrank.cli.summary import print_summary
    from dialogrank.pipelines.analyze import analyze
    from dialogrank.pipelines.runner import Runner
    from dialogrank.transforms.branches import WORD_COUNTERS

    settings, runner = job_settings(arguments), Runner(arguments.beam_flags)
    with batch_progress(*WORD_COUNTERS.values()):
        unchanged = analyze(
            arguments.inputs, arguments.output, arguments.index, settings, runner, arguments.append, arguments.replace
        )
    if unchanged:
        print(
            f"Nothing new: {arguments.output} stays as it is",
            *input_notes({"copied_files": unchanged.copies}),
            sep="\n",
        )
    elif not runner.detaches:
        print_summary(arguments.output, time.monotonic() - started)
    if arguments.append:
        warn_of_older_masking(arguments.output)
