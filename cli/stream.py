"""Analyze conversations while they happen.

Alerts go to standard output as JSON lines, and tables appear in OUT as it runs. Ctrl-C or SIGTERM suspends it. After
that, or after a crash, the same command carries on with nothing lost or repeated. The end of the input, or
--until-idle, closes the open conversations.
"""

import argparse
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from dialogrank.cli.cluster_options import add_cluster_options, launch
from dialogrank.cli.input_notes import warn_of_older_masking
from dialogrank.cli.job_options import add_job_options, job_settings
from dialogrank.cli.kafka_options import add_kafka_options, kafka_settings
from dialogrank.cli.terminal import counted, plain, status_line
from dialogrank.pipelines.live.settings import LiveSettings

if TYPE_CHECKING:
    from dialogrank.pipelines.live.loop import Status

_SECONDS = {
    "lateness": "how long a record waits for others that belong before it (%(default)g)",
    "idle": "the silence that closes a conversation (%(default)g)",
    "roll": "the mean time between a busy stream's files (%(default)g)",
    "until_idle": "stop when the source has had nothing for this long",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "a folder, - for standard input, kafka://host:port/topic or pubsub://project/subscription"
    parser.add_argument("source", metavar="SOURCE", help=about)
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="the folder for the results")
    parser.add_argument(
        "--index", required=True, metavar="DIR", help="the index; new versions are taken up as they come"
    )
    for name, about in _SECONDS.items():
        flag = f"--{name.replace('_', '-')}"
        parser.add_argument(flag, type=float, default=getattr(LiveSettings, name), metavar="SECONDS", help=about)
    about = "where alerts go: - (the default), a .jsonl file, kafka://host:port/topic or pubsub://project/topic"
    parser.add_argument("--alerts", default=LiveSettings.alerts, metavar="TARGET", help=about)
    add_kafka_options(parser)
    add_cluster_options(parser)
    add_job_options(parser)


def run(arguments: argparse.Namespace) -> None:
    started, stop = time.monotonic(), _stop_on_signal()
    from dialogrank.cli.summary import print_summary
    from dialogrank.pipelines.live.loop import Status
    from dialogrank.pipelines.runner import Runner
    from dialogrank.pipelines.stream import stream

    seconds = {name: getattr(arguments, name) for name in _SECONDS}
    live = LiveSettings(**seconds, alerts=arguments.alerts, kafka=kafka_settings(arguments))
    settings, runner, status = job_settings(arguments), Runner(arguments.beam_flags), Status()
    if not runner.is_local:
        for number, handler in ((signal.SIGINT, signal.default_int_handler), (signal.SIGTERM, signal.SIG_DFL)):
            signal.signal(number, handler)  # There is nothing here to suspend.
        launch(arguments, settings, live, runner)
        return
    with status_line(_describer(status)):
        stream(arguments.source, arguments.output, arguments.index, settings, live, runner, stop, status)
    print_summary(arguments.output, time.monotonic() - started, file=sys.stderr)
    warn_of_older_masking(arguments.output)
    if status.open_conversations:
        print(
            f"\nSuspended with {counted(status.open_conversations, 'conversation')} open. The same command carries on. "
            "To close what is open, add --until-idle 0.",
            file=sys.stderr,
        )


def _stop_on_signal() -> threading.Event:
    """The first signal suspends the stream. A second ends the process at once, which the journal makes safe."""
    stop = threading.Event()

    def suspend(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, suspend)
    return stop


def _describer(status: "Status") -> Callable[[], str]:
    samples = deque([(time.monotonic(), 0)])

    def describe() -> str:
        samples.append((time.monotonic(), status.words))
        while len(samples) > 2 and samples[-1][0] - samples[1][0] >= 5:
            samples.popleft()
        rate = (samples[-1][1] - samples[0][1]) / (samples[-1][0] - samples[0][0])
        lines = [f"{rate:,.0f} words/s, {status.open_conversations:,} open conversations, lag {status.lag:,.1f} s"]
        if status.waiting_for:
            lines.append(f"  waiting for {status.waiting_for}")
        lines += [f"  {alert['conversation_id']}: {alert['term']}" for alert in list(status.recent_alerts)]
        return "\n".join(map(plain, lines))

    return describe
