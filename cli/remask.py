"""Mask an output or an index again, by this release's rules.

The tables, the report and the index behind them are all replaced, and that index's earlier versions are deleted.
The input is read again if it is all still there. Otherwise an output is analyzed anew from the words that it stores.
"""

import argparse
import time

from dialogrank.cli.job_options import add_mask_option, add_runner_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="an output folder or an index")
    add_mask_option(parser)
    add_runner_option(parser)


def run(arguments: argparse.Namespace) -> None:
    started = time.monotonic()
    from dialogrank.cli.progress import batch_progress
    from dialogrank.cli.summary import print_summary
    from dialogrank.pipelines.remask import remask
    from dialogrank.pipelines.runner import Runner
    from dialogrank.storage.locations import locate
    from dialogrank.storage.output import RUN
    from dialogrank.transforms.branches import WORD_COUNTERS

    runner = Runner(arguments.beam_flags)
    with batch_progress(*WORD_COUNTERS.values()):
        remask(arguments.folder, arguments.mask and ",".join(arguments.mask), runner)
    if not (locate(arguments.folder) / RUN).exists():
        print(f"The index in {arguments.folder} is masked again, and its earlier versions are gone")
    elif not runner.detaches:
        print_summary(arguments.folder, time.monotonic() - started)
