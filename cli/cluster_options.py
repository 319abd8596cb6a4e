"""The options of a stream on Flink or Dataflow, and its launch."""

import argparse
import sys
from typing import TYPE_CHECKING

from dialogrank.pipelines.cluster.settings import KAFKA_TIMES, ClusterSettings
from dialogrank.pipelines.live.settings import LiveSettings

if TYPE_CHECKING:
    from dialogrank.pipelines.runner import Runner
    from dialogrank.settings import Settings


def add_cluster_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("on Flink or Dataflow").add_argument
    about = "the shares into which conversations are dealt; fixed for the life of a job (%(default)s)"
    add("--lanes", type=int, default=ClusterSettings.lanes, metavar="N", help=about)
    about = "the Kafka topic's message.timestamp.type (%(default)s)"
    add("--kafka-time", choices=KAFKA_TIMES, default=ClusterSettings.kafka_time, help=about)
    add("--expansion-service", metavar="HOST:PORT", help="serves Beam's Kafka connector (by default, it is downloaded)")


def launch(arguments: argparse.Namespace, settings: "Settings", live: LiveSettings, runner: "Runner") -> None:
    from dialogrank.pipelines.cluster.stream import stream_on_cluster

    cluster = ClusterSettings(arguments.lanes, arguments.kafka_time, arguments.expansion_service)
    job = stream_on_cluster(arguments.source, arguments.output, arguments.index, settings, live, cluster, runner)
    print(f"Submitted to {runner.name}. Ending this command does not stop the job.", file=sys.stderr)
    if not runner.is_dataflow:
        print("Stop it with `flink cancel -s FOLDER`, never with `flink stop`, which can lose words.", file=sys.stderr)
    if not runner.detaches:
        runner.wait(job)
