"""The cluster stream's launcher and transforms, without a cluster. `tests/engines` runs them on one."""

import json
import shutil
import time

import apache_beam as beam
import pyarrow.parquet as pq
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.direct.direct_runner import BundleBasedDirectRunner
from apache_beam.testing import test_stream
from apache_beam.transforms.window import TimestampedValue

from dialogrank.formats.options import ReadOptions
from dialogrank.pipelines.cluster import stream as cluster_stream
from dialogrank.pipelines.cluster.brokers import Brokers, java_settings
from dialogrank.pipelines.runner import Runner
from dialogrank.sequencing import Sequencer
from dialogrank.storage.index_store import load_index
from dialogrank.storage.output import Output
from dialogrank.transforms.live import AnalyzeLive
from dialogrank.transforms.live.deliver import Deliver
from dialogrank.transforms.live.write import WRITTEN, WriteLive
from tests.processes import write_lines

TOPIC = "kafka://broker.example:9092/talk"


@pytest.fixture
def launch(command, demo, monkeypatch, tmp_path):
    """Prepares the folder and builds the graph, with no connector in it, and submits nothing."""
    monkeypatch.setattr(Brokers, "read", lambda _, pipeline, __: pipeline | beam.Create([("test", 0, b"")]))
    monkeypatch.setattr(Runner, "submit", lambda *_: None)
    common = ["-o", tmp_path / "out", "--index", demo / "index", "--runner=FlinkRunner", "--no_wait_until_finish"]
    return lambda source, *options: command("stream", source, *common, *options)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-"], "SOURCE must be kafka://"),
        (["pubsub://synthetic/talk"], "only on Dataflow"),
        ([TOPIC, "--alerts", "alerts.jsonl"], "--alerts must be kafka://"),
        ([TOPIC, "--until-idle", 5], "stop the job there"),
        ([TOPIC, "--lanes", 0], "--lanes must be"),
        ([TOPIC, "--by-speakers"], "unrecognized arguments: --by-speakers"),
    ],
)
def test_what_a_cluster_cannot_do_is_refused_before_anything_is_written(launch, tmp_path, arguments, cause):
    status, _, errors = launch(*arguments)
    assert status == 1 and cause in errors
    assert not (tmp_path / "out").exists()


def test_a_folder_with_rows_is_only_resumed_and_only_as_it_was(launch, tmp_path):
    assert launch(TOPIC, "--kafka", "sasl.password=synthetic-secret")[0] == 0
    assert "synthetic-secret" not in (tmp_path / "out/run.json").read_text()
    assert launch(TOPIC, "--lanes", 8)[0] == 0  # Nothing has been written yet.
    write_lines(tmp_path / "out" / WRITTEN / "batch", [{}])

    assert "--savepoint_path" in launch(TOPIC, "--lanes", 8)[2]
    assert "ran with lanes 8, not 16" in launch(TOPIC, "--savepoint_path=saved")[2]
    assert "ran with window" in launch(TOPIC, "--lanes", 8, "--window", 60, "--savepoint_path=saved")[2]
    assert launch(TOPIC, "--lanes", 8, "--savepoint_path=saved")[0] == 0


def test_a_login_in_librdkafka_s_names_is_given_in_java_s():
    settings = {"sasl.mechanisms": "SCRAM-SHA-512", "sasl.username": "me", "sasl.password": 'a"b\\c', "group.id": "g"}
    login = r'org.apache.kafka.common.security.scram.ScramLoginModule required username="me" password="a\"b\\c";'
    assert java_settings("host:1", settings) == {
        "bootstrap.servers": "host:1",
        "group.id": "g",
        "sasl.mechanism": "SCRAM-SHA-512",
        "sasl.jaas.config": login,
    }


def test_workers_take_up_a_new_index_if_they_can_see_it(command, demo, monkeypatch, tmp_path):
    monkeypatch.setattr(cluster_stream, "INDEX_CHECK_SECONDS", 0.01)
    index, out = tmp_path / "index", tmp_path / "out"
    in_service = cluster_stream.IndexInService(str(index), str(out), "as-launched")
    assert in_service() == "as-launched"
    shutil.copytree(demo / "index", index)
    time.sleep(0.02)
    assert in_service() == load_index(demo / "index").version

    other = write_lines(tmp_path / "other.jsonl", [{"conversation_id": "call", "text": "quite other words"}])
    assert command("index", other, "-o", index)[0] == 0
    time.sleep(1)
    assert in_service() == load_index(index).version != load_index(demo / "index").version
    assert (out / ".dialogrank/indexes" / in_service()).is_dir()


def test_timers_order_a_conversation_and_a_sender_s_slow_clock_does_not_split_one(demo, tmp_path):
    began, said = time.time() - 600, test_stream.TestStream()
    script = [  # When the broker has it, the timestamp that it bears, the conversation, and the word's place in it.
        (0, 0, "punctual", 1),
        (1, 1, "punctual", 0),
        (10, -9000, "slow", 0),
        (20, -8990, "slow", 1),
        (30, 30, "punctual", 2),
    ]
    for position, (arrives, stamp, conversation, at) in enumerate(script):
        row = {"conversation_id": conversation, "word": ["one", "two", "three"][at], "start": at, "end": at + 0.9}
        message = TimestampedValue(("test", position, json.dumps(row).encode()), began + stamp)
        said = said.advance_watermark_to(began + arrives).add_elements([message])
    indexes, _, version = Output(demo).run["index"].rpartition("/")
    pipeline = beam.Pipeline(BundleBasedDirectRunner(), PipelineOptions(["--streaming"]))
    _ = (
        pipeline
        | said.advance_watermark_to(began + 5000).advance_processing_time(began + 5000).advance_watermark_to_infinity()
        | Deliver(ReadOptions(), 1, lambda: version)
        | AnalyzeLive(str(demo / indexes), Sequencer(mask=False, idle=100), lateness=5, pace=1)
        | WriteLive(str(tmp_path), durable_shuffle=True)
    )
    pipeline.run(test_runner_api=False).wait_until_finish()
    utterances = pq.read_table(tmp_path / "utterances", columns=["conversation_id", "part", "text"]).to_pylist()
    assert sorted(tuple(row.values()) for row in utterances) == [
        ("punctual", 0, "one two three"),
        ("slow", 0, "one two"),
    ]
