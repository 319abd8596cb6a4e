"""The ICSI meetings on a real Flink cluster, and what a word costs there. Each trial stops by itself.

python -m tests.engines.isolated python -m benchmarks.engines [batch stream load] [--model NAME] [--shared DIR]
"""

import argparse
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.shapes import meetings
from dialogrank.pipelines.replay import play
from dialogrank.pipelines.sources import open_sink
from dialogrank.pipelines.sources.sink import as_message
from dialogrank.storage.index_store import load_index
from tests.engines.cluster import S3, Flink
from tests.engines.isolated import is_isolated
from tests.engines.trials import Stream, messages_of, send, stream_through_failures
from tests.helpers import assert_same_rows
from tests.integration.servers import Kafka
from tests.processes import count_in, run, tables_in

WORDS_A_SECOND = 2.5
WORDS_A_MESSAGE = 10
CALLS_A_LANE = 250


@dataclass
class Trials:
    flink: Flink
    s3: S3
    kafka: Kafka
    shared: Path
    work: Path
    model: str

    @cached_property
    def archive(self) -> Path:
        pq.write_table(meetings(self.shared, "icsi"), self.work / "icsi.parquet")
        return self.work / "icsi.parquet"

    @cached_property
    def local(self) -> Path:
        self.command("analyze", self.archive, "-o", self.work / "local", "--model", self.model)
        return self.work / "local"

    def command(self, *arguments: object) -> None:
        finished = run(*arguments, timeout=3600)
        assert finished.returncode == 0, finished.stderr

    def compare(self, out: str, name: str) -> str:
        found = tables_in(self.s3.download(out, self.work / name))
        assert_same_rows(found, tables_in(self.local))
        rows, words = sum(map(len, found.values())), count_in(self.local, "words")
        return f"all {len(found)} tables equal the local run's ({rows:,} rows from {words:,} words)"

    def batch(self) -> str:
        bucket = self.s3.bucket()
        archive = self.s3.upload(self.archive, f"{bucket}/icsi.parquet")
        self.command("index", archive, "-o", f"{bucket}/index", *self.flink.flags)
        index = self.s3.download(f"{bucket}/index", self.work / "index")
        assert load_index(index).version == load_index(self.local / "index").version
        options = ["--index", f"{bucket}/index", "--model", self.model]
        self.command("analyze", archive, "-o", f"{bucket}/out", *options, *self.flink.flags)
        return f"the same index, and {self.compare(f'{bucket}/out', 'batch')}"

    def stream(self) -> str:
        """One word a message, with a worker and a task manager killed and the job upgraded on the way."""
        topic, stream = self.launch("--lanes=4", "--roll=10")
        stream_through_failures(stream, topic, messages_of(self.archive))
        stream.finish(count_in(self.local, "conversations"), self.work / "closed")
        return self.compare(stream.out, "stream")

    def load(self, lanes: int = 4, history: int = 120, warm_up: int = 60, seconds: int = 60) -> str:
        """Calls that are some minutes old go on in real time. The cost is the CPU time of those last `seconds`."""
        topic, stream = self.launch(f"--lanes={lanes}", "--idle=45")
        talk = list(self.talk(lanes * CALLS_A_LANE, history + warm_up + seconds))
        send(topic, [as_message(row) for due, row in talk if due < history])
        with closing(open_sink(topic, {}, "load")) as sink:
            play([(due, row) for due, row in talk if history <= due < history + warm_up], sink, speed=1)
            before = self.cpu_seconds()
            words = play([(due, row) for due, row in talk if due >= history + warm_up], sink, 1) * WORDS_A_MESSAGE
        spent, checkpoint = self.cpu_seconds() - before, self.flink.rest(f"jobs/{stream.job}/checkpoints")["latest"]
        stream.finish(lanes * CALLS_A_LANE, self.work / "load")  # The idle timers close them.
        counted = pq.read_table(self.work / "load/conversations")["word_count"]
        assert sum(counted.to_pylist()) == len(talk) * WORDS_A_MESSAGE
        costs = ", ".join(f"{name} {1e6 * cost / words:.0f} µs" for name, cost in spent.items())
        state = checkpoint["completed"]["state_size"] / (lanes * CALLS_A_LANE)
        return f"{lanes * CALLS_A_LANE:,} calls: CPU a word: {costs}; checkpoint {state / 1000:.0f} kB a call"

    def talk(self, calls: int, seconds: int) -> Iterator[tuple[float, dict]]:
        words = [word for word in pq.read_table(self.archive)["word"].to_pylist() if word.isalpha()]
        length = WORDS_A_MESSAGE / WORDS_A_SECOND
        turns = int(seconds / length)
        for turn in range(turns):
            for call in range(calls):
                first = (call * turns + turn) * WORDS_A_MESSAGE % (len(words) - WORDS_A_MESSAGE)
                row = {"conversation_id": f"call-{call}", "speaker": "AB"[turn % 2], "seq": turn}
                row |= {"text": " ".join(words[first : first + WORDS_A_MESSAGE])}
                yield (turn + call / calls) * length, row | {"start": turn * length, "end": (turn + 1) * length}

    def launch(self, *options: str) -> tuple[str, Stream]:
        topic, _ = self.kafka.channel()
        options = ("--index", str(self.local / "index"), "--model", self.model, *options)
        stream = Stream(self.flink, self.s3, topic, f"{self.s3.bucket()}/live", *options)
        stream.launch()
        return topic, stream

    def cpu_seconds(self) -> Counter[str]:
        def used(process_id: int) -> float:
            fields = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()
            return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

        return Counter(
            python=sum(used(worker.pid) for worker in self.flink.workers.alive()),
            flink=sum(used(manager.process.pid) for manager in self.flink.task_managers),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", default=["batch", "stream", "load"])
    parser.add_argument("--model", default="fast")
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    arguments = parser.parse_args()
    if not is_isolated():
        parser.error("run this under `python -m tests.engines.isolated`")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        with S3(work / "s3") as s3, Flink(work) as flink, Kafka(work) as kafka:
            trials = Trials(flink, s3, kafka, arguments.shared, work, arguments.model)
            for name in arguments.trials:
                print(f"{name}: {getattr(trials, name)()}", flush=True)


if __name__ == "__main__":
    main()
