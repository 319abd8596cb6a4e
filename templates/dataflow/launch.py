"""What a Flex Template runs: turns its `--name=value` parameters into a dialogrank command."""

import argparse
import shlex
import sys
from collections.abc import Sequence

from dialogrank.cli.main import main


def command_line(parameters: Sequence[str]) -> list[str]:
    """A template has neither positional arguments nor switches, so `input` and `options` carry those."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--command", choices=["index", "analyze", "stream"], required=True)
    parser.add_argument("--input", type=str.split, required=True)
    parser.add_argument("--options", type=shlex.split, default=[])
    own, others = parser.parse_known_args(parameters)
    return [own.command, *own.input, *own.options, *others, "--sdk_location=container"]


if __name__ == "__main__":
    sys.exit(main(command_line(sys.argv[1:])))
