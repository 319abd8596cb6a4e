"""A local stream under kills, at full load, in a backlog and over a long run. Each trial stops by itself.

python -m benchmarks.stream [kills-folder kills-kafka kills-pubsub load backlog soak] [--shared DIR]
"""

import argparse
import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from tests.helpers import assert_same_rows
from tests.integration.servers import Kafka, PubSub
from tests.processes import count_in, kill_and_resume, run, running, tables_in, wait_until

LATENESS = 10
# Watched words, so that the moment of each alert's cause is known. Masking may hold a message's last word longest.
MARKERS = {"zeppelin": "any word", "quagmire": "a message's last word"}
ANYWHERE, LAST = MARKERS


def kills(broker: type | None, count: int, chats: Path, work: Path, gently: bool = False) -> str:
    run("analyze", chats, "-o", work / "batch", "--index", work / "index", "--model", "fast", check=True)
    with ExitStack() as stack:
        to = source = work / "in"
        source.mkdir()
        if broker:
            to, source = stack.enter_context(broker(work)).channel()
        arguments = [source, "--index", work / "index", "-o", work / "out", "--model", "fast"]
        # Paced to last about as long as the kills do.
        with running("replay", chats, "--to", to, "--speed", 10, "--stagger", count / 25) as replay:
            kill_and_resume(arguments, count, seed=0, longest=4, gently=gently)
            replay.wait()
        run("stream", *arguments, "--until-idle", 2, check=True)
    assert_same_rows(tables_in(work / "out"), tables_in(work / "batch"))
    stops = "SIGTERMs" if gently else "kills"
    return f"{count} {stops}: all tables equal the batch result ({count_in(work / 'out', 'words'):,} words)"


def load(chats: Path, work: Path, calls: int = 5_000, seconds: int = 200) -> str:
    messages = sorted(message for message in _calls(chats, calls, seconds) if message[0] < seconds)
    sent: dict[tuple[str, str], float] = {}
    alerted: dict[tuple[str, str], float] = {}
    arguments = ["-", "--index", work / "index", "-o", work / "out", "--lateness", LATENESS]
    arguments += [f"--watch={marker}" for marker in MARKERS]
    with running("stream", *arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def listen() -> None:
            for alert in map(json.loads, process.stdout):
                alerted.setdefault((alert["conversation_id"], alert["term"]), time.monotonic())

        threading.Thread(target=listen, daemon=True).start()
        wait_until(lambda: count_in(work / "out", "words") == 0, process)
        started = time.monotonic()
        for due, line, marks in messages:
            if (early := started + due - time.monotonic()) > 0.01:
                process.stdin.flush()
                time.sleep(early)
            process.stdin.write(line)
            sent |= dict.fromkeys(marks, started + due)
        process.stdin.flush()
        time.sleep(LATENESS + 3)
        memory = _resident_mb(process)
        process.stdin.close()
        process.wait()
    found = [f"{calls:,} calls, {count_in(work / 'out', 'words') / (seconds - 5):,.0f} words/s for {seconds} s"]
    for marker, where in MARKERS.items():
        delays = np.array([alerted[mark] - at - LATENESS for mark, at in sent.items() if mark[1] == marker])
        median, p99 = np.percentile(delays, [50, 99])
        found.append(
            f"{len(delays):,} alerts on {where}, lateness aside: median {median:.2f} s, p99 {p99:.2f} s, "
            f"{np.mean(delays >= 1):.1%} took 1 s or more"
        )
    return "; ".join([*found, f"{memory} MB"])


def _calls(chats: Path, calls: int, seconds: int) -> Iterator[tuple[float, bytes, list[tuple[str, str]]]]:
    """When each message is due, its line, and its marks. A call says 2.5 words a second, an utterance a message."""
    rng, texts = np.random.default_rng(0), pq.read_table(chats)["text"].to_pylist()
    for call in range(calls):
        clock, turn, name = rng.uniform(0, 10), int(rng.integers(len(texts))), f"call-{call}"
        unsaid = set(MARKERS)
        while clock < seconds:
            words = texts[turn % len(texts)].split()
            if ANYWHERE in unsaid and (place := rng.integers(300)) < len(words):
                words[place] = ANYWHERE
            elif LAST in unsaid and rng.random() < 0.02:
                words.append(LAST)
            said, end = unsaid.intersection(words), clock + max(len(words), 1) / 2.5
            row = {"conversation_id": name, "speaker": "AB"[turn % 2], "text": " ".join(words)}
            yield end, json.dumps(row | {"start": clock, "end": end}).encode() + b"\n", [(name, word) for word in said]
            clock, turn, unsaid = end, turn + 1, unsaid - said


def backlog(chats: Path, work: Path, conversations: int = 30_000) -> str:
    (work / "in").mkdir()
    with open(work / "in/backlog.jsonl", "wb") as file:
        file.writelines(_chat_messages(chats, conversations))
    arguments = ["--index", work / "index", "--model", "fast", "--until-idle", 0]
    with Kafka(work) as kafka:
        topic, _ = kafka.channel(partitions=4)
        run("replay", work / "in", "--to", topic, "--speed", "inf", "--stagger", 1, check=True)
        rates = []
        for name, source in (("folder", work / "in"), ("Kafka", topic)):
            started = time.monotonic()
            run("stream", source, "-o", work / name, *arguments, check=True)
            rates.append(f"{name} {count_in(work / name, 'words') / (time.monotonic() - started):,.0f} words/s")
    return f"{count_in(work / name, 'words'):,} words, whole process: {', '.join(rates)}"


def soak(chats: Path, work: Path, conversations: int = 100_000) -> str:
    """Every hundredth chat has a watched word, whose alert tells how far the analysis has come."""
    source, memory = work / "chats.jsonl", []
    with open(source, "wb") as file:
        for number, lines in enumerate(_chat_messages(chats, conversations)):
            file.write(lines if number % 100 else lines.replace(b'"text": "', f'"text": "{ANYWHERE} '.encode(), 1))
    arguments = ["-", "--index", work / "index", "-o", work / "out", "--watch", ANYWHERE]
    with open(source, "rb") as file, running("stream", *arguments, stdin=file, stdout=subprocess.PIPE) as process:
        with ThreadPoolExecutor(1) as listener:
            heard = listener.submit(lambda: [time.monotonic() for line in process.stdout if b'"watch"' in line])
            while not wait([heard], 0.1).done:
                memory.append((time.monotonic(), _resident_mb(process)))
        process.wait()
    assert count_in(work / "out", "conversations") == conversations
    # A step analyzes some thousands of chats, so a tenth's ends are interpolated between those of steps.
    alerted, (sampled, megabytes) = np.array(heard.result()), np.transpose(memory)
    steps = np.flatnonzero(np.diff(alerted, append=np.inf) > 0.1)
    edges = np.interp(np.linspace(0, len(alerted), 11), [0, *steps + 1], [sampled[0], *alerted[steps]])
    tenths = (
        f"{conversations / 10 / (end - start):,.0f} ({megabytes[(start <= sampled) & (sampled < end)].mean():.0f})"
        for start, end in pairwise(edges)
    )
    return f"conversations/s and mean MB by tenth: {', '.join(tenths)}"


def _chat_messages(chats: Path, count: int) -> Iterator[bytes]:
    """The lines of each of `count` conversations: the chats again and again, under new names."""
    turns: dict[str, list[str]] = {}
    for row in pq.read_table(chats).to_pylist():
        turns.setdefault(row.pop("conversation_id"), []).append(json.dumps(row)[1:])
    scripts = list(turns.values())
    for number in range(count):
        lines = [*scripts[number % len(scripts)], '"ended": true}']
        yield "".join(f'{{"conversation_id": "chat-{number}", {line}\n' for line in lines).encode()


def _resident_mb(process: subprocess.Popen) -> int:
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 >> 20


TRIALS: dict[str, Callable[[Path, Path], str]] = {
    "kills-folder": partial(kills, None, 20),
    "kills-kafka": partial(kills, Kafka, 20),
    "redeploys-folder": partial(kills, None, 20, gently=True),
    "redeploys-kafka": partial(kills, Kafka, 20, gently=True),
    "kills-pubsub": partial(kills, PubSub, 5),
    "load": load,
    "backlog": backlog,
    "soak": soak,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", default=list(TRIALS))
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    arguments = parser.parse_args()
    for name in arguments.trials:
        with tempfile.TemporaryDirectory() as folder:
            work, columns = Path(folder), ["conversation_id", "speaker", "text"]
            chats = work / "chats.parquet"
            pq.write_table(pq.read_table(arguments.shared / "data/abcd-turns.parquet", columns=columns), chats)
            run("index", chats, "-o", work / "index", check=True)
            print(f"{name}: {TRIALS[name](chats, work)}", flush=True)


if __name__ == "__main__":
    main()
