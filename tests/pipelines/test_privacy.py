"""Searches everything that a run wrote for what it was meant to mask."""

import json
import re

import pyarrow.parquet as pq
import pytest

from tests.processes import run, write_lines

SECRETS = ("4111", "7733", "seven three", "jo.synthetic", "0104477", "99887766")
ROWS = [
    {"speaker": "+15550104477", "text": "my card is 4111 7733 1111 1111 and the X5 cost $4,500 in 2019"},
    {"speaker": "agent", "text": "and the account?", "caller": "jo.synthetic@example.com"},
    {"speaker": "+15550104477", "text": "nine seven three two"},
    {"speaker": "+15550104477", "text": "eight six five one, or write to jo.synthetic@example.com"},
    {"speaker": "agent", "text": "account 99887766", "start": "soon"},
]


def everything_in(folder):
    found = []
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        if path.suffix == ".parquet":
            table = pq.read_table(path)
            found += [str(table[column.name].to_pylist()) for column in table.schema if "string" in str(column.type)]
        else:
            found.append(path.read_bytes().decode(errors="replace"))
    return "\n".join(found)


def leaks(text):
    """Short runs of digits also turn up by chance, inside hashes and scores."""
    return [secret for secret in SECRETS if re.search(rf"(?<![0-9a-f.]){secret}(?![0-9a-f])|555{secret}", text)]


@pytest.fixture
def source(tmp_path):
    return write_lines(tmp_path / "in/calls.jsonl", [{"conversation_id": "call"} | row for row in ROWS])


def test_analyze_writes_no_sensitive_number_or_address(command, source, tmp_path):
    _, *logs = command("analyze", source, "-o", tmp_path / "out")
    written = everything_in(tmp_path / "out")
    assert leaks(written + "".join(logs)) == []
    assert "X5 cost $4,500 in 2019" in written
    words = sum(len(row["text"].split()) for row in ROWS[:-1])
    assert json.loads((tmp_path / "out/run.json").read_text())["counts"]["words"] == words


def test_no_mask_keeps_them(command, source, tmp_path):
    command("analyze", source, "-o", tmp_path / "out", "--no-mask")
    assert leaks(everything_in(tmp_path / "out")) == list(SECRETS)


def test_a_stream_leaves_none(demo, source, tmp_path):
    finished = run("stream", source.parent, "--index", demo / "index", "-o", tmp_path / "out", "--until-idle", 0)
    written = everything_in(tmp_path / "out")
    assert leaks(written + finished.stdout + finished.stderr) == []
    assert "X5 cost $4,500 in 2019" in written
