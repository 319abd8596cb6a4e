"""Play an archive into a live source, as a recogniser would send it: for demonstrations and load tests.

The archive is read into memory. Its text is sent as it is, unmasked.
"""

import argparse
import sys
from contextlib import closing

from dialogrank.cli.kafka_options import add_kafka_options, kafka_settings
from dialogrank.cli.read_options import add_read_options, read_options
from dialogrank.cli.terminal import counted, plain
from dialogrank.errors import DialogrankError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a transcript file, folder or glob")
    about = "- for standard output (the default), a folder, kafka://host:port/topic or pubsub://project/topic"
    add("-o", "--to", default="-", metavar="TARGET", help=about)
    add("--speed", type=float, default=1.0, metavar="N", help="times real time (1); inf sends as fast as it can")
    add("--stagger", type=float, default=0.0, metavar="SECONDS", help="begin conversations this far apart (0)")
    add_kafka_options(parser)
    add_read_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from dialogrank.api import read_transcripts
    from dialogrank.data.records import describe_reject
    from dialogrank.pipelines.replay import play
    from dialogrank.pipelines.sources import open_sink
    from dialogrank.sequencing.privacy import mask_rejects
    from dialogrank.sequencing.schedule import schedule

    if not (arguments.speed > 0 and arguments.stagger >= 0):
        raise DialogrankError("--speed must be above 0, and --stagger 0 or more")
    if arguments.metadata:
        raise DialogrankError("give --metadata to `dialogrank stream`, which joins it")
    reading = read_transcripts(arguments.inputs, read_options(arguments))
    for reject in mask_rejects(reading.rejects).to_pylist():
        print(plain(f"not sent: {describe_reject(reject)}"), file=sys.stderr)
    if not len(reading.records):
        raise DialogrankError("no input could be read")
    with closing(open_sink(arguments.to, kafka_settings(arguments), "replay")) as sink:
        sent = play(schedule(reading.records, arguments.stagger), sink, arguments.speed)
    print(f"Sent {counted(sent, 'message')}", file=sys.stderr)
