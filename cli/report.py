"""Write OUT/report.html again, from the tables as they are now.

It works on the output of `analyze`, and on that of a `stream` that is still running. With filters, the page holds
those conversations and no others.
"""

import argparse

from dialogrank.cli.query_options import add_slice_options, chosen_slice
from dialogrank.cli.terminal import plain


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_slice_options(parser, "only the conversations in which this role or speaker speaks")
    words = parser.add_mutually_exclusive_group()
    words.add_argument(
        "--conversation",
        action="append",
        default=[],
        metavar="ID",
        help="show this conversation in full, however large the output (may be repeated)",
    )
    words.add_argument("--no-transcripts", action="store_true", help="figures only: no transcripts, quotes or tags")
    parser.add_argument("-o", "--to", metavar="FILE", help="write this .html file, and leave OUT/report.html as it is")


def run(arguments: argparse.Namespace) -> None:
    from dialogrank.report import render_report
    from dialogrank.storage.locations import as_location
    from dialogrank.storage.output import Output

    if arguments.to and not arguments.to.lower().endswith((".html", ".htm")):
        arguments.parser.error(f"the page's name must end in .html, and {arguments.to!r} does not")
    output, chosen = Output(arguments.output), chosen_slice(arguments)
    page = render_report(output, arguments.conversation, chosen, arguments.role, not arguments.no_transcripts)
    target = as_location(arguments.to) if arguments.to else output.folder / "report.html"
    target.write(page.encode())
    print(plain(target))
