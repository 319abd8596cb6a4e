"""Settings for the Kafka client, which `stream` and `replay` share."""

import argparse
import os
from pathlib import Path

from dialogrank.errors import DialogrankError


def add_kafka_options(parser: argparse.ArgumentParser) -> None:
    about = "a Kafka client setting, such as security.protocol=SASL_SSL, or a file of them, one a line; may be repeated"
    parser.add_argument("--kafka", action="append", default=[], metavar="NAME=VALUE|FILE", help=about)


def kafka_settings(arguments: argparse.Namespace) -> dict[str, str]:
    settings = {}
    for number, given in enumerate(arguments.kafka, 1):
        lines = Path(given).read_text(encoding="utf-8-sig").splitlines() if os.path.isfile(given) else [given]
        for line in lines:
            name, is_setting, value = line.strip().partition("=")
            if name and not name.startswith("#"):
                if not is_setting:  # It is not repeated, as it could be a password.
                    raise DialogrankError(f"--kafka number {number} is neither NAME=VALUE nor a file of such lines")
                settings[name.strip()] = value.strip()
    return settings
