"""Jobs on Flink that the tests run on a small input, and `benchmarks.engines` on a large one."""

import time
from contextlib import closing

import pyarrow.parquet as pq

from dialogrank.api import read_transcripts
from dialogrank.pipelines.sources import open_sink
from dialogrank.pipelines.sources.sink import as_message
from dialogrank.sequencing.schedule import schedule
from tests.processes import run, wait_until

PATIENCE = 900


def messages_of(archive, stagger=0.0):
    """As a recogniser would send them, with the conversations interleaved."""
    return [as_message(row) for _, row in schedule(read_transcripts([str(archive)]).records, stagger)]


def send(topic, messages):
    with closing(open_sink(topic, {}, "test")) as sink:
        sink.send(messages)
        sink.flush()


class Stream:
    """`dialogrank stream` on Flink, and the things that can befall it."""

    def __init__(self, flink, s3, topic, out, *options):
        self.flink, self.s3, self.out = flink, s3, out
        self.arguments = ["stream", topic, "-o", out, *options, f"--expansion-service=127.0.0.1:{flink.expansion_port}"]
        self.arguments += [*flink.flags, "--no_wait_until_finish"]

    def launch(self, *flags):
        launched = run(*self.arguments, *flags)
        assert launched.returncode == 0, launched.stderr
        wait_until(self.flink.live_jobs, timeout=PATIENCE)
        (self.job,) = self.flink.live_jobs()
        self.wait(lambda: self.flink.checkpoints(self.job)["completed"])
        return launched

    def files(self, table):
        return [name for name in self.s3.names(f"{self.out}/{table}") if name != "part-empty.parquet"]

    def wait_for_rows(self):
        """Until the job has published something more."""
        before = len(self.files("acts"))
        self.wait(lambda: len(self.files("acts")) > before)

    def wait(self, condition):
        def is_met():
            assert self.flink.live_jobs() == [self.job], self.flink.failure(self.job)
            time.sleep(1)
            return condition()

        wait_until(is_met, timeout=PATIENCE)

    def kill_worker(self):
        self._recover_from(self.flink.workers.alive()[0].kill)

    def kill_task_manager(self):
        self._recover_from(self.flink.replace_task_manager)

    def _recover_from(self, failure):
        before = self.flink.checkpoints(self.job)["restored"]
        failure()
        self.wait(lambda: self.flink.checkpoints(self.job)["restored"] > before)

    def upgrade(self, *flags):
        """Stops the job with a savepoint, and submits it anew from there."""
        savepoint = self.flink.stop(self.job)
        wait_until(lambda: not self.flink.live_jobs())
        self.launch(f"--savepoint_path={savepoint}", *flags)

    def finish(self, conversations, folder):
        """Stops the job once both branches have published the last rows of that many conversations."""

        def closed(table):
            rows = pq.read_table(self.s3.download(f"{self.out}/{table}", folder / table))
            return len(rows["conversation_id"].unique())

        self.wait(lambda: min(closed("conversations"), closed("speakers")) >= conversations)
        self.flink.stop(self.job)
        wait_until(lambda: not self.flink.live_jobs())


def stream_through_failures(stream, topic, messages, *flags):
    """Sends the messages in shares. Each mishap strikes while a share is under way and earlier rows are published."""
    mishaps = [stream.kill_worker, stream.kill_task_manager, lambda: stream.upgrade(*flags)]
    size = len(messages) // (2 * len(mishaps) + 1) + 1
    shares = (messages[start : start + size] for start in range(0, len(messages), size))
    for mishap in mishaps:
        send(topic, next(shares))
        stream.wait_for_rows()
        send(topic, next(shares))
        time.sleep(3)
        mishap()
    send(topic, next(shares))
