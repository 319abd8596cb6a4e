"""Write OUT/report.html again, from the tables as they are now.

It works on the output of `analyze`, and on that of a `stream` that is still running.
"""

import argparse

from dialogrank.cli.terminal import plain


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", metavar="OUT", help="the output folder")
    parser.add_argument(
        "--conversation",
        action="append",
        default=[],
        metavar="ID",
        help="show this conversation in full, however large the output (may be repeated)",
    )


def run(arguments: argparse.Namespace) -> None:
    from dialogrank.report import write_report
    from dialogrank.storage.output import Output

    print(plain(write_report(Output(arguments.output), arguments.conversation)))
