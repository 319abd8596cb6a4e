"""Erase conversations from an output folder and from every version of its index, for good.

Later runs into the same folders leave them out. The input files are not changed.
"""

import argparse

from dialogrank.cli.terminal import counted, plain
from dialogrank.errors import DialogrankError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="+", metavar="ID", help="a conversation_id, or the end of a transcript's path")
    parser.add_argument("-o", "--output", metavar="OUT", help="the output of `analyze`, or of a stopped `stream`")
    about = "an index folder, besides those that OUT was ranked against; may be repeated"
    parser.add_argument("--index", action="append", default=[], metavar="DIR", help=about)
    parser.epilog = "Beam's flags for a file system, such as --s3_endpoint_url, are passed on. Put them last."
    parser.set_defaults(beam_flags=[])


def run(arguments: argparse.Namespace) -> None:
    if not (arguments.output or arguments.index):
        arguments.parser.error("say where to forget: give -o OUT, --index DIR or both")
    from dialogrank.pipelines.forget import forget
    from dialogrank.pipelines.runner import Runner

    Runner(arguments.beam_flags)
    ids = list(dict.fromkeys(arguments.ids))
    outcome = forget(ids, arguments.output, arguments.index)
    lines = []
    if outcome.found:
        lines.append(f"Forgot {counted(len(outcome.found), 'conversation')}")
        lines += [f"  {counted(outcome.rows, 'row')} from {arguments.output}"] if arguments.output else []
        lines += [f"  {counted(count, 'version')} of {index}" for index, count in outcome.versions.items()]
    if before := len(ids) - len(outcome.found) - len(outcome.unknown):
        lines.append(f"{counted(before, 'conversation')} had been forgotten before")
    lines += [f"Not changed: {file}. If it is a saved report, it may still show them" for file in outcome.reports]
    lines += [
        f"Not found: the index {index}. If it was moved, run this again with --index" for index in outcome.lost_indexes
    ]
    for line in lines:
        print(plain(line))
    if outcome.unknown:
        raise DialogrankError(plain(f"found no conversation {', '.join(map(repr, outcome.unknown))}"))
