import errno
import json
import os
import random
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest

import dialogrank
from dialogrank.pipelines.live.loop import Status
from dialogrank.pipelines.live.settings import LiveSettings
from dialogrank.pipelines.runner import Runner
from dialogrank.pipelines.sources.sink import Unreachable
from dialogrank.pipelines.stream import stream
from dialogrank.settings import Settings
from dialogrank.storage.locations import Location
from tests.helpers import assert_same_rows, random_rows
from tests.processes import EXAMPLES, count_in, kill_and_resume, run, running, tables_in, wait_until, write_lines


@pytest.fixture
def index(demo):
    return demo / "index"


@pytest.fixture
def watched(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@contextmanager
def streaming(watched, out, index, **live):
    """A stream in a thread of this process, which is suspended when the block ends, and then closed."""
    stop, status = threading.Event(), Status()
    live = LiveSettings(**{"alerts": str(out.parent / "alerts.jsonl"), "roll": 1} | live)
    with ThreadPoolExecutor() as pool:
        job = pool.submit(stream, str(watched), str(out), str(index), Settings(), live, Runner(), stop, status)
        try:
            wait_until(lambda: job.done() or (out / "run.json").exists())
            yield status
        finally:
            stop.set()
            job.result()
    stream(str(watched), str(out), str(index), Settings(), replace(live, until_idle=0), Runner())


def batch(source, index):
    return dialogrank.analyze(source, dialogrank.load_index(index))


def said(out):
    rows = sorted(tables_in(out)["utterances"].to_pylist(), key=lambda row: (row["part"], row["start"]))
    return [(row["part"], row["text"]) for row in rows]


def turn(text, start, **more):
    return {"conversation_id": "call", "speaker": "A", "text": text, "start": start, "end": start + 1} | more


ENDED = {"conversation_id": "call", "ended": True}


@pytest.mark.parametrize("seed", range(2))
def test_stream_equals_batch_under_random_chunking_and_reordering(watched, out, index, seed):
    rng, rows = random.Random(seed), random_rows(seed, conversations=6)
    arriving = sorted(rows, key=lambda row: row["seq"] + rng.uniform(0, 4))
    with streaming(watched, out, index, lateness=3) as status:
        while arriving:
            size = rng.randint(10, 80)
            write_lines(watched / f"{rng.randrange(3)}.jsonl", arriving[:size], "a")
            arriving = arriving[size:]
            time.sleep(rng.uniform(0, 0.1))
        wait_until(lambda: status.words > 0)
    assert_same_rows(tables_in(out), batch(rows, index))


def test_a_replay_through_standard_input_gives_the_batch_rows_and_prints_the_alerts(demo, out, index):
    messages = run("replay", EXAMPLES, "--speed", "inf").stdout
    finished = run("stream", "-", "--index", index, "-o", out, input=messages)
    assert finished.returncode == 0, finished.stderr
    expected = tables_in(demo)
    assert_same_rows(tables_in(out), expected)
    printed = [json.loads(line)["alert_id"] for line in finished.stdout.splitlines()]
    assert sorted(printed) == sorted(expected["alerts"]["alert_id"].to_pylist())


def test_rows_appear_while_it_runs_a_second_process_is_refused_and_ctrl_c_suspends(watched, out, index):
    write_lines(watched / "a.jsonl", [turn("first call", 0), ENDED, turn("still talking", 0, conversation_id="open")])
    arguments = ["stream", watched, "--index", index, "-o", out, "--lateness", 0]
    with running(*arguments, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: count_in(out, "conversations") == 1, process)
        second = run(*arguments)
        assert second.returncode == 1 and "another dialogrank process" in second.stderr
        process.send_signal(signal.SIGINT)
        said_at_the_end = process.stderr.read()
        assert process.wait(120) == 0
    assert "1 conversation open" in said_at_the_end and "--until-idle 0" in said_at_the_end
    assert count_in(out, "conversations") == 1 and run(*arguments, "--until-idle", 0).returncode == 0
    assert sorted(tables_in(out)["conversations"]["conversation_id"].to_pylist()) == ["call", "open"]


@pytest.mark.parametrize("gently", [False, True])
def test_kills_at_random_moments_lose_and_repeat_nothing(demo, watched, out, index, gently):
    arguments = [watched, "--index", index, "-o", out, "--lateness", 1]
    with running(
        "replay", EXAMPLES, "--to", watched, "--speed", 20, "--stagger", 4, stderr=subprocess.DEVNULL
    ) as replay:
        kill_and_resume(arguments, kills=3, seed=1, longest=2, gently=gently)
        assert replay.wait(120) == 0
    assert run("stream", *arguments, "--until-idle", 0).returncode == 0
    assert_same_rows(tables_in(out), tables_in(demo))


def test_a_long_hold_closes_a_part_and_loses_nothing_and_a_late_record_is_rejected(watched, out, index):
    with streaming(watched, out, index, lateness=0, idle=3) as status:
        write_lines(watched / "a.jsonl", [turn("please hold", 0)])
        wait_until(lambda: count_in(out, "conversations") == 1)
        write_lines(watched / "a.jsonl", [turn("thanks for", 900), turn("waiting", 910)], "a")
        wait_until(lambda: status.words == 5)
        write_lines(watched / "a.jsonl", [turn("long ago", 905)], "a")
        wait_until(lambda: count_in(out, "rejects") == 1)
    assert said(out) == [(0, "please hold"), (1, "thanks for"), (1, "waiting")]
    assert "too late" in tables_in(out)["rejects"]["reason"][0].as_py()


def test_files_that_are_still_being_written_are_read_once_and_whole(watched, out, index):
    contents = {
        "a.jsonl": "".join(json.dumps(turn(f"line number {n}", n)) + "\n" for n in range(4)),
        "b.csv": "conversation_id,speaker,text\n" + "".join(f"chat,A,row number {n} here\n" for n in range(4)),
        "c.json": json.dumps({"segments": [{"start": 0, "end": 2, "text": "a whole recording"}]}),
    }
    with streaming(watched, out, index):
        for half in (lambda text: text[: len(text) * 2 // 3]), (lambda text: text[len(text) * 2 // 3 :]):
            for name, text in contents.items():
                with open(watched / name, "a") as file:
                    file.write(half(text))
            time.sleep(2)
        wait_until(lambda: count_in(out, "conversations") == 1)  # A finished recording closes by itself.
    assert_same_rows(tables_in(out), batch(watched, index))


def test_resuming_reads_only_what_is_new_through_rotation_and_compaction(command, watched, out, index):
    def drain():
        with streaming(watched, out, index, until_idle=0):
            wait_until(lambda: count_in(out, "conversations") == expected)

    write_lines(watched / "talk.jsonl", [turn("one", 0)])
    expected = 1
    drain()
    (watched / "talk.jsonl").rename(watched / "talk.1.jsonl")
    write_lines(watched / "talk.jsonl", [turn("two", 5)])
    expected = 2
    drain()
    assert command("compact", out)[0] == 0
    assert len(list((out / "utterances").iterdir())) == 1
    write_lines(watched / "talk.jsonl", [turn("three", 9)], "a")
    expected = 3
    drain()
    assert said(out) == [(0, "one"), (1, "two"), (2, "three")]


def test_a_forgotten_conversation_stays_out_of_a_resumed_stream(command, watched, out, index):
    arguments = str(watched), str(out), str(index), Settings(), LiveSettings(until_idle=0), Runner()
    write_lines(watched / "a.jsonl", [turn("private", 0, conversation_id="gone")])
    stream(*arguments)
    assert command("forget", "gone", "-o", out)[0] == 0
    write_lines(watched / "a.jsonl", [turn("more", 5, conversation_id="gone"), turn("public", 0)], "a")
    stream(*arguments)
    assert said(out) == [(0, "public")]


def test_a_new_index_serves_new_conversations_while_open_ones_keep_theirs(command, watched, out, tmp_path):
    index, versions = tmp_path / "index", []

    def publish(seed):
        command("index", write_lines(tmp_path / "corpus.jsonl", random_rows(seed)), "-o", index)
        versions.append(dialogrank.load_index(index).version)

    publish(1)
    with streaming(watched, out, index, lateness=0) as status:
        write_lines(watched / "a.jsonl", [turn("before.", 0)])
        wait_until(lambda: status.words == 1)
        publish(2)
        time.sleep(1.5)  # The stream looks once a second.
        write_lines(watched / "a.jsonl", [turn("after.", 5), turn("hello.", 0, conversation_id="new")], "a")
        wait_until(lambda: status.words == 3)
    rows = tables_in(out)["conversations"].to_pylist()
    assert {row["conversation_id"]: row["index_version"] for row in rows} == dict(
        zip(["call", "new"], versions, strict=True)
    )


@pytest.mark.parametrize("failing", ["journal", "utterances"])
def test_a_full_disk_ends_the_job_with_its_cause_and_resuming_mends_it(watched, out, index, monkeypatch, failing):
    write = Location.write

    def fail(place, data):
        if f"/{failing}/" in place.path and "empty" not in place.path:
            raise OSError(errno.ENOSPC, "No space left on device", place.path)
        write(place, data)

    write_lines(watched / "a.jsonl", [turn("kept", 0)])
    arguments = str(watched), str(out), str(index), Settings(), LiveSettings(until_idle=0), Runner()
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space left"):
        patch.setattr(Location, "write", fail)
        stream(*arguments)
    stream(*arguments)
    assert said(out) == [(0, "kept")]


def test_the_output_of_analyze_is_not_resumed(demo, watched, index):
    refused = run("stream", watched, "--index", index, "-o", demo)
    assert refused.returncode == 1 and "dialogrank analyze" in refused.stderr


def test_a_proxy_in_the_environment_is_not_used(out, index):
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
        environment["http_proxy"] = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        run("stream", "-", "--index", index, "-o", out, input=json.dumps(turn("hello", 0)), env=environment, check=True)
    assert said(out) == [(0, "hello")]


def test_a_file_on_standard_input_is_not_read_twice(out, index, tmp_path):
    files = [write_lines(tmp_path / f"{word}.jsonl", [turn(word, 0)]) for word in ("one", "two")]
    for file in (files[0], files[0], files[1]):
        with open(file) as lines:
            run("stream", "-", "--index", index, "-o", out, stdin=lines, check=True)
    assert said(out) == [(0, "one"), (1, "two")]


def test_standard_input_that_fails_is_not_taken_for_its_end(out, index):
    with open(os.devnull, "w") as unreadable:
        finished = run("stream", "-", "--index", index, "-o", out, stdin=unreadable)
    assert finished.returncode == 1 and "cannot read standard input" in finished.stderr


def test_an_alert_that_meets_a_closed_pipe_ends_the_job_and_comes_on_resuming(watched, out, index):
    write_lines(watched / "a.jsonl", [turn("the zeppelin is late.", 0)])
    arguments = ["stream", watched, "--index", index, "-o", out, "--watch", "zeppelin", "--until-idle", 0]
    with running(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read().endswith(b"cannot write to standard output: Broken pipe\n")
        assert process.wait(120) == 1
    assert json.loads(run(*arguments).stdout)["term"] == "zeppelin"


def test_a_file_of_alerts_is_mended_and_never_read_as_input(watched, out, index):
    write_lines(watched / "a.jsonl", [turn("the zeppelin is late.", 0)])
    (watched / "alerts.jsonl").write_text('{"cut short by a cra')
    arguments = ["stream", watched, "--index", index, "-o", out, "--watch", "zeppelin", "--until-idle", 0, "--alerts"]
    assert "must be outside" in run(*arguments, out / "alerts.jsonl").stderr
    run(*arguments, watched / "alerts.jsonl", check=True)
    assert json.loads((watched / "alerts.jsonl").read_text().splitlines()[1])["term"] == "zeppelin"
    assert count_in(out, "rejects") == 0


def test_recordings_that_are_named_after_their_files_do_not_collide(command, watched, out, index):
    for name in ("monday", "tuesday"):
        (watched / f"{name}.txt").write_text(f"Ann: It is {name} today.\nBob: So it is, {name}.\n")
    stream(str(watched), str(out), str(index), Settings(), LiveSettings(until_idle=0), Runner())
    assert_same_rows(tables_in(out), batch(watched, index))


def test_a_redeploy_keeps_calls_whole_with_their_masking_and_alerts(watched, out, index):
    before = [turn("What is your PIN?", 0), turn("I want to speak to a", 2, speaker="B", conversation_id="other")]
    after = [turn("4821", 3, speaker="B"), turn("manager now", 4, speaker="B", conversation_id="other")]
    arguments = ["stream", watched, "--index", index, "-o", out, "--watch", "speak to a manager", "--lateness", 0]
    write_lines(watched / "before.jsonl", before)
    with running(*arguments) as process:
        wait_until(lambda: count_in(out, "words") > 0, process)
        process.terminate()
        assert process.wait(120) == 0
    write_lines(watched / "after.jsonl", after)
    alerts = map(json.loads, run(*arguments, "--until-idle", 0).stdout.splitlines())
    assert [alert["term"] for alert in alerts if alert["kind"] == "watch"] == ["speak to a manager"]
    settings = dialogrank.SalienceSettings(watch=("speak to a manager",))
    assert_same_rows(
        tables_in(out), dialogrank.analyze(before + after, dialogrank.load_index(index), settings=settings)
    )


@pytest.mark.parametrize("writer_ends", [False, True])
def test_what_a_pipe_has_accepted_is_read_before_suspending_and_nothing_is_closed(out, index, writer_ends):
    lines = [json.dumps(turn(f"line {'x' * (n % 7)}y here", 2 * n)).encode() + b"\n" for n in range(4000)]
    arguments = ["stream", "-", "--index", index, "-o", out, "--skip", "acts"]
    with running(*arguments, stdin=subprocess.PIPE) as process:
        wait_until(lambda: (out / "run.json").exists(), process)
        process.send_signal(signal.SIGSTOP)
        process.stdin.write(b"".join(lines[:500]))
        process.stdin.flush()
        process.terminate()
        if writer_ends:
            process.stdin.close()
        process.send_signal(signal.SIGCONT)
        assert process.wait(120) == 0
    assert count_in(out, "conversations") == 0
    run(*arguments, input=b"".join(lines[500:]).decode(), check=True)
    assert tables_in(out)["conversations"]["word_count"].to_pylist() == [12_000]


def test_alerts_wait_on_disk_while_their_topic_is_out_of_reach(watched, out, index, monkeypatch, caplog):
    received, is_up = [], False

    def connect(*_):
        if not is_up:
            time.sleep(0.05)
            raise Unreachable("cannot reach the topic")
        return SimpleNamespace(send=received.extend, flush=lambda: None, close=lambda: None)

    monkeypatch.setattr("dialogrank.pipelines.stream.open_sink", connect)
    settings = Settings(salience=dialogrank.SalienceSettings(watch=("zeppelin",)))
    live = LiveSettings(until_idle=0, alerts="kafka://broker.example:9092/alerts")
    write_lines(watched / "a.jsonl", [turn("the zeppelin is late.", 0)])
    stream(str(watched), str(out), str(index), settings, live, Runner())
    assert count_in(out, "alerts") == 1 and not received and "next start sends them" in caplog.text
    is_up = True
    for _ in range(2):
        stream(str(watched), str(out), str(index), settings, live, Runner())
    assert [(key, json.loads(message)["term"]) for key, message in received] == [("call", "zeppelin")]
