"""Parses the command line and runs one command.

A command is a module of this package with `add_arguments(parser)` and `run(arguments)`, whose docstring is its help.
It imports anything heavy inside `run`, so that `--help` is instant.
"""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from dialogrank.errors import DialogrankError

COMMANDS = (
    "analyze",
    "inspect",
    "index",
    "stream",
    "replay",
    "compact",
    "themes",
    "search",
    "questions",
    "flags",
    "scorecard",
    "digest",
    "similar",
    "trends",
    "report",
    "forget",
    "remask",
    "train",
    "evaluate",
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dialogrank", description="Finds what conversations are about, which are unusual, and what speakers do."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"dialogrank.cli.{name}")
        about = module.__doc__ or ""
        command = commands.add_parser(name, help=about.partition("\n")[0], description=about, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(run=module.run, parser=command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments, unknown = build_parser().parse_known_args(argv)
    if "beam_flags" in arguments:
        arguments.beam_flags += unknown
    elif unknown:
        arguments.parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    logging.basicConfig(format="dialogrank: %(message)s")
    # On import, Beam warns of BigQuery libraries that are neither installed nor used.
    logging.getLogger().addFilter(lambda record: not record.getMessage().startswith("apitools not found"))
    try:
        arguments.run(arguments)
    except BrokenPipeError:  # The reader has seen enough, as `head` has.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (DialogrankError, OSError) as error:
        print(f"dialogrank: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("dialogrank: interrupted", file=sys.stderr)
        return 130
    return 0
