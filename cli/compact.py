"""Merge the small files that a stream wrote into a few large ones. Stop the stream first; it can resume afterwards."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", metavar="OUT", help="an output folder")


def run(arguments: argparse.Namespace) -> None:
    from dialogrank.pipelines.compact import compact

    before, after = compact(arguments.output)
    print(f"{before:,} files are now {after:,}")
