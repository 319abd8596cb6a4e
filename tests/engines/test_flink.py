import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pyarrow.compute as pc
import pytest

from dialogrank.acts import DEFAULT_MODEL
from dialogrank.acts.models import load_model
from dialogrank.storage.index_store import load_index
from dialogrank.storage.output import Output
from tests.engines.trials import PATIENCE, Stream, messages_of, send, stream_through_failures
from tests.helpers import assert_same_rows
from tests.integration.servers import SASL_PASSWORD, SASL_USER, Kafka
from tests.processes import EXAMPLES, run, tables_in, wait_until

FAST_CHECKPOINTS = "--checkpointing_interval=2000"


@pytest.fixture
def bucket(s3):
    """Has the examples in `calls/`."""
    bucket = s3.bucket()
    for file in EXAMPLES.iterdir():
        s3.upload(file, f"{bucket}/calls/{file.name}")
    return bucket


@pytest.fixture
def own_model(tmp_path):
    """A model file on the launcher's disk."""
    path = tmp_path / "launcher" / "model.npz"
    path.parent.mkdir()
    path.write_bytes(load_model(DEFAULT_MODEL).to_bytes())
    return path


def test_an_index_job_publishes_by_itself_once_its_launcher_has_left(flink, s3, bucket, demo, tmp_path):
    launched = run("index", f"{bucket}/calls", "-o", f"{bucket}/index", *flink.flags, "--no_wait_until_finish")
    assert launched.returncode == 0, launched.stderr
    assert "current.json" not in s3.names(f"{bucket}/index")
    wait_until(flink.live_jobs, timeout=PATIENCE)
    wait_until(lambda: not flink.live_jobs(), timeout=PATIENCE)
    assert load_index(s3.download(f"{bucket}/index", tmp_path)).version == load_index(demo / "index").version
    assert not s3.names(f"{bucket}/index/.dialogrank")


def test_analyze_gives_the_local_rows_though_a_worker_dies_after_writing(flink, s3, bucket, demo, own_model, tmp_path):
    flink.workers.before_start = lambda: own_model.unlink(missing_ok=True)
    with ThreadPoolExecutor(1) as background:
        arguments = ["analyze", f"{bucket}/calls", "-o", f"{bucket}/out", "--model", own_model, *flink.flags]
        launcher = background.submit(run, *arguments, timeout=PATIENCE)
        wait_until(lambda: launcher.done() or any("/acts/" in name for name in s3.names(bucket)), timeout=PATIENCE)
        assert not launcher.done(), launcher.result().stderr
        (job,) = flink.live_jobs()
        for worker in flink.workers.alive():
            worker.kill()
        assert launcher.result().returncode == 0, launcher.result().stderr
    assert flink.rest(f"jobs/{job}/exceptions")["exceptionHistory"]["entries"]
    assert_same_rows(tables_in(s3.download(f"{bucket}/out", tmp_path / "out")), tables_in(demo))


def test_a_stream_loses_and_repeats_nothing_through_kills_and_an_upgrade(flink, s3, demo, own_model, tmp_path):
    from confluent_kafka import Consumer, TopicPartition

    index, out = shutil.copytree(demo / "index", own_model.parent / "index"), f"{s3.bucket()}/live"
    away = own_model.parent.with_name("out-of-sight")
    messages, expected = messages_of(EXAMPLES, stagger=0.5), tables_in(demo)

    class StreamFromOwnDisk(Stream):
        def launch(self, *flags):
            if away.exists():
                away.rename(own_model.parent)
            launched = super().launch(*flags)
            own_model.parent.rename(away)
            assert SASL_PASSWORD not in launched.stdout + launched.stderr

    with Kafka(tmp_path) as kafka:
        (topic, _), (alerts, _) = kafka.channel(), kafka.channel(partitions=1)
        login = {"security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN", "ssl.ca.location": kafka.certificate}
        login |= {"sasl.username": SASL_USER, "sasl.password": SASL_PASSWORD}
        source, target = (address.replace(str(kafka.port), str(kafka.secure_port)) for address in (topic, alerts))
        options = ["--index", index, "--model", own_model, "--alerts", target, "--lanes=4", "--lateness=2", "--roll=2"]
        stream = StreamFromOwnDisk(flink, s3, source, out, *options, *(f"--kafka={n}={v}" for n, v in login.items()))
        stream.launch(FAST_CHECKPOINTS)
        send(topic, [("call", b"{not json")])
        stream_through_failures(stream, topic, messages, FAST_CHECKPOINTS)
        stream.finish(len(expected["conversations"]), tmp_path / "closed")
        with closing(Consumer({"bootstrap.servers": kafka.servers, "group.id": "test"})) as consumer:
            consumer.assign([TopicPartition(alerts.rpartition("/")[2], 0, 0)])
            sent = {json.loads(message.value())["alert_id"] for message in consumer.consume(1000, 5)}

    found = tables_in(s3.download(out, tmp_path / "out"))
    assert found.pop("rejects")["raw"].to_pylist() == ["{not json"]
    assert_same_rows(found, {name: table for name, table in expected.items() if name != "rejects"})
    assert sent == set(expected["alerts"]["alert_id"].to_pylist()) != set()
    assert Output(tmp_path / "out").index().version == load_index(demo / "index").version
    written = [*flink.folder.glob("**/*.log"), tmp_path / "out/run.json"]
    assert not [file for file in written if SASL_PASSWORD.encode() in file.read_bytes()]


@pytest.mark.parametrize("stamp", ["CreateTime", "LogAppendTime"])
def test_a_stream_gives_rows_though_a_partition_has_never_had_a_message(flink, s3, demo, stamp, tmp_path):
    messages = [message for message in messages_of(EXAMPLES) if message[0] == "call-017"]
    out = f"{s3.bucket()}/live"
    with Kafka(tmp_path) as kafka:
        topic, _ = kafka.channel(partitions=3, stamp=stamp)
        stream = Stream(flink, s3, topic, out, "--index", demo / "index", "--lanes=2", "--lateness=2", "--roll=2")
        stream.launch(FAST_CHECKPOINTS, f"--kafka-time={stamp}")
        send(topic, messages[:6])
        stream.wait_for_rows()
        send(topic, messages[6:])
        stream.finish(1, tmp_path / "closed")
    expected = {name: rows.filter(pc.field("conversation_id") == "call-017") for name, rows in tables_in(demo).items()}
    assert_same_rows(tables_in(s3.download(out, tmp_path / "out")), expected)
