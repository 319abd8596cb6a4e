"""Runs the command as users do, and reads what it wrote."""

import json
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pyarrow.parquet as pq

from dialogrank.analyses.registry import TABLES

COMMAND = [sys.executable, "-m", "dialogrank.cli"]
EXAMPLES = Path(__file__).resolve().parents[1] / "examples" / "calls"


def run(*arguments, **options):
    options = {"capture_output": True, "text": True, "timeout": 600} | options
    return subprocess.run([*COMMAND, *map(str, arguments)], **options)


@contextmanager
def running(*arguments, **options):
    """A command in the background, which is killed if it outlives the block."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL} | options
    with subprocess.Popen([*COMMAND, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, process=None, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert process is None or process.poll() is None, f"the process ended with status {process.returncode}"
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


def write_lines(path, rows, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, mode) as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def tables_in(out):
    return {name: pq.read_table(Path(out, name)) for name in TABLES}


def count_in(out, name):
    """A count from `run.json`, or -1 before there is one."""
    record = Path(out, "run.json")
    return json.loads(record.read_text())["counts"][name] if record.exists() else -1


def kill_and_resume(arguments, kills, seed, longest, gently=False):
    """Kills a stream at random moments, most after it has begun to work. `gently` is by SIGTERM."""
    rng, out = random.Random(seed), Path(arguments[arguments.index("-o") + 1])

    def last_commit():
        return (out / "run.json").stat().st_mtime_ns if (out / "run.json").exists() else 0

    for _ in range(kills):
        before = last_commit()
        with running("stream", *arguments, "--roll", 1) as process:
            if rng.random() < 0.8:
                wait_until(lambda before=before: last_commit() != before, process)
            time.sleep(rng.uniform(0, longest))
            assert process.poll() is None
            if gently:
                process.terminate()
                assert process.wait(120) in (0, -signal.SIGTERM)  # The second, if it had not started yet.
        if (out / "run.json").exists():
            tables_in(out)  # No half-written file is visible.
