import json
import random
import signal
import time
from contextlib import closing

import pytest

import dialogrank
from dialogrank.pipelines.sources import open_sink
from dialogrank.pipelines.sources.sink import as_message
from tests.helpers import assert_same_rows, random_rows
from tests.integration.servers import SASL_PASSWORD, SASL_USER, Kafka, PubSub
from tests.processes import EXAMPLES, count_in, kill_and_resume, run, running, tables_in, wait_until, write_lines


def serve(kind, tmp_path_factory):
    if reason := kind.missing():
        pytest.skip(reason)
    with kind(tmp_path_factory.mktemp(kind.__name__)) as server:
        yield server


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    yield from serve(Kafka, tmp_path_factory)


@pytest.fixture(scope="module")
def pubsub(tmp_path_factory):
    yield from serve(PubSub, tmp_path_factory)


@pytest.fixture(params=["kafka", "pubsub"])
def broker(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def options(demo, tmp_path):
    return ["--index", demo / "index", "-o", tmp_path / "out"]


def send(address, messages):
    with closing(open_sink(address, {}, "test")) as sink:
        sink.send(messages)
        sink.flush()


def test_kills_at_random_moments_lose_and_repeat_nothing(broker, demo, options, tmp_path):
    to, source = broker.channel()
    with running("replay", EXAMPLES, "--to", to, "--speed", 20, "--stagger", 4) as replay:
        kill_and_resume([source, *options], kills=3, seed=2, longest=2)
        assert replay.wait(120) == 0
    finished = run("stream", source, *options, "--until-idle", 2)
    assert finished.returncode == 0, finished.stderr
    assert_same_rows(tables_in(tmp_path / "out"), tables_in(demo))


def test_redeploys_at_random_moments_give_the_batch_rows(kafka, demo, options, tmp_path):
    to, source = kafka.channel()
    with running("replay", EXAMPLES, "--to", to, "--speed", 20, "--stagger", 4) as replay:
        kill_and_resume([source, *options], kills=3, seed=3, longest=2, gently=True)
        assert replay.wait(120) == 0
    run("stream", source, *options, "--until-idle", 2, check=True)
    assert_same_rows(tables_in(tmp_path / "out"), tables_in(demo))


def test_an_alerts_topic_that_goes_away_does_not_hold_the_stream_up(kafka, options, tmp_path):
    alerts, _ = kafka.channel(partitions=1)
    (tmp_path / "in").mkdir()
    arguments = ["stream", tmp_path / "in", *options, "--lateness", 0, "--watch", "zeppelin", "--alerts", alerts]
    with running(*arguments) as process:
        wait_until(lambda: count_in(tmp_path / "out", "words") >= 0, process)
        kafka.stop()
        try:
            for number in (1, 2):
                call = {"conversation_id": f"call-{number}"}
                write_lines(tmp_path / "in/a.jsonl", [call | {"text": "a zeppelin."}, call | {"ended": True}], "a")
                wait_until(lambda number=number: count_in(tmp_path / "out", "conversations") == number, process)
        finally:
            process.kill()
            kafka.start()
    run(*arguments, "--until-idle", 3, check=True)
    assert [alert["conversation_id"] for alert in received(kafka, alerts, 2)] == ["call-1", "call-2"]


def received(kafka, topic, count):
    from confluent_kafka import Consumer, TopicPartition

    with closing(Consumer({"bootstrap.servers": kafka.servers, "group.id": "test"})) as consumer:
        consumer.assign([TopicPartition(topic.rpartition("/")[2], 0, 0)])
        return [json.loads(message.value()) for message in consumer.consume(count, 30)]


def test_alerts_go_to_a_topic(kafka, demo, options):
    (source, _), (alerts, _) = kafka.channel(), kafka.channel(partitions=1)
    run("replay", EXAMPLES, "--to", source, "--speed", "inf", check=True)
    run("stream", source, *options, "--until-idle", 0, "--alerts", alerts, check=True)
    expected = tables_in(demo)["alerts"]["alert_id"].to_pylist()
    assert sorted(alert["alert_id"] for alert in received(kafka, alerts, len(expected))) == sorted(expected)


def test_a_backlog_of_hours_with_channels_on_different_partitions_gives_the_batch_rows(kafka, demo, options, tmp_path):
    rng, (topic, _) = random.Random(0), kafka.channel(partitions=4)
    rows = random_rows(5, conversations=300, turns=60, kind="words")
    for row in rows:
        began = 1.7e9 + 60 * int(row["conversation_id"].split("-")[1])
        row["sent_at"] = round(began + row["start"] + {"A": 0, "B": 4, "C": 7}[row["speaker"]] + rng.random(), 3)
    rows.sort(key=lambda row: (row["speaker"], row["sent_at"]))
    assert len(rows) > 80_000
    wrong_clock = {"conversation_id": "odd", "speaker": "A", "word": "hello", "start": 0, "end": 1, "sent_at": 4e9}
    rows.insert(100, wrong_clock)
    send(topic, [(key, as_message(row)[1]) for row in rows for key in [{"A": "a", "B": "b", "C": "d"}[row["speaker"]]]])
    run("stream", topic, *options, "--until-idle", 0, check=True)
    assert_same_rows(tables_in(tmp_path / "out"), dialogrank.analyze(rows, dialogrank.load_index(demo / "index")))


def test_a_broker_that_goes_away_is_waited_for(kafka, options, tmp_path):
    topic, _ = kafka.channel()
    words = [{"conversation_id": "call", "word": word, "start": n, "end": n + 1} for n, word in enumerate(["a", "b"])]
    send(topic, [as_message(words[0])])
    with running("stream", topic, *options, "--lateness", 0, "--idle", 600) as process:
        wait_until(lambda: count_in(tmp_path / "out", "words") >= 0, process)
        kafka.stop()
        time.sleep(3)
        kafka.start()
        send(topic, [as_message(words[1]), as_message({"conversation_id": "call", "ended": True})])
        wait_until(lambda: count_in(tmp_path / "out", "conversations") == 1, process)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert tables_in(tmp_path / "out")["utterances"]["text"].to_pylist() == ["a b"]


@pytest.mark.parametrize(("password", "status"), [(SASL_PASSWORD, 0), ("synthetic-but-wrong", 1)])
def test_tls_and_sasl_pass_through_and_the_password_is_never_written(kafka, options, tmp_path, password, status):
    topic, _ = kafka.channel()
    send(topic, [as_message({"conversation_id": "call", "text": "hello there"})])
    settings = tmp_path / "client.properties"
    settings.write_text(f"security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nssl.ca.location={kafka.certificate}\n")
    secure = topic.replace(str(kafka.port), str(kafka.secure_port))
    login = ["--kafka", settings, "--kafka", f"sasl.username={SASL_USER}", "--kafka", f"sasl.password={password}"]
    finished = run("stream", secure, *options, *login, "--until-idle", 0)
    assert finished.returncode == status, finished.stderr
    assert count_in(tmp_path / "out", "words") == 2 if status == 0 else "uthentication" in finished.stderr
    written = b"".join(path.read_bytes() for path in tmp_path.glob("out/**/*") if path.is_file())
    assert password.encode() not in written + finished.stdout.encode() + finished.stderr.encode()


def test_a_missing_topic_or_subscription_ends_the_job_with_the_cause(broker, options):
    finished = run("stream", broker.channel()[1] + "-absent", *options, "--until-idle", 5)
    assert finished.returncode == 1 and "-absent" in finished.stderr and "Traceback" not in finished.stderr


def test_a_missing_topic_for_alerts_is_noticed_before_the_first_alert(pubsub, options):
    finished = run("stream", "-", *options, "--alerts", "pubsub://synthetic/absent", input="")
    assert finished.returncode == 1 and "absent" in finished.stderr and "Traceback" not in finished.stderr


def test_a_named_group_starts_a_new_output_but_never_skips_deleted_messages(kafka, options, tmp_path):
    from confluent_kafka import TopicPartition
    from confluent_kafka.admin import AdminClient

    topic, _ = kafka.channel(partitions=1)
    arguments = ["stream", topic, *options, "--until-idle", 0, "--kafka", "group.id=centre"]
    send(topic, [as_message({"conversation_id": "call", "text": "hello there"})])
    run(*arguments, check=True)
    assert count_in(tmp_path / "out", "words") == 2
    send(topic, [as_message({"conversation_id": "call", "text": text}) for text in ("deleted unread", "kept")])
    admin = AdminClient({"bootstrap.servers": kafka.servers})
    for deletion in admin.delete_records([TopicPartition(topic.rpartition("/")[2], 0, 2)]).values():
        deletion.result(60)
    assert "no longer has the messages" in run(*arguments).stderr
    run(*arguments, "--kafka", "auto.offset.reset=earliest", check=True)
    assert count_in(tmp_path / "out", "words") == 3


def test_a_restart_waits_out_a_longer_acknowledgement_deadline(pubsub, options, tmp_path):
    from google.cloud import pubsub_v1

    to, source = pubsub.channel(ack_deadline_seconds=35)
    run("stream", source, *options, "--until-idle", 0, check=True)
    words = [{"conversation_id": "call", "word": word, "start": n, "end": n + 1} for n, word in enumerate(["a", "b"])]
    send(to, [as_message(words[0])])
    with pubsub_v1.SubscriberClient() as crashed:
        path = crashed.subscription_path("synthetic", source.rpartition("/")[2])
        wait_until(lambda: crashed.pull(subscription=path, max_messages=1).received_messages)
    send(to, [as_message(words[1])])
    run("stream", source, *options, "--until-idle", 0, check=True)
    assert tables_in(tmp_path / "out")["utterances"]["text"].to_pylist() == ["a b"]
