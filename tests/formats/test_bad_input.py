import gzip
import io
import json
import os
import random
import zipfile

import openpyxl
import pyarrow.json
import pytest

from dialogrank.data.records import RECORDS
from dialogrank.formats import limits
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import Piece, read
from tests.formats.files import FIXTURES, load, parquet_of, rejects, rows, workbook_of

ROUNDS = int(os.environ.get("DIALOGRANK_MUTATIONS", 40))
SPLICES = [b'"', b",", b"\n", b"\r", b":", b"\xff", b"\0", b"-", b"9" * 30, b"1e999", b"<", b"[", b"]", b"-->", b" "]
VALUES = [None, True, -1, 1e300, 10**400, float("nan"), "", "x", "1:2:3:4", [], [None], [[]], {}, {"text": {}}]


def originals():
    files = {path.name: path.read_bytes() for path in sorted(FIXTURES.iterdir())}
    table = [line.split(",") for line in files["turns.csv"].decode().splitlines()]
    return files | {
        "words.parquet": parquet_of(pyarrow.json.read_json(FIXTURES / "words.jsonl"), compression="none"),
        "turns.xlsx": workbook_of(calls=table),
        "turns.csv.gz": gzip.compress(files["turns.csv"], mtime=0),
    }


ORIGINALS = originals()


def damage(data, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        splice = rng.choice([*SPLICES, b"", rng.randbytes(1), data[rng.randrange(len(data) + 1) :][:40]])
        data = data[:at] + splice + data[at + rng.choice([0, len(splice), len(splice), 9, 60, len(data)]) :]
    return data


def reshape(value, rng):
    """The document with one of its parts, at any depth, replaced or left out."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = reshape(value[key], rng)
    return value


def damage_sheet(data, rng):
    sink = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(sink, "w") as new:
        for name in old.namelist():
            new.writestr(name, damage(old.read(name), rng) if "sheet1" in name else old.read(name))
    return sink.getvalue()


@pytest.mark.parametrize("name", ORIGINALS)
def test_a_mutated_file_gives_sound_records_or_a_reject(name):
    for seed in range(ROUNDS):
        rng, data = random.Random(seed), ORIGINALS[name]
        if seed % 4 and name.endswith(".json"):
            data = json.dumps(reshape(json.loads(data), rng))
        elif seed % 2 and name.endswith(".jsonl"):
            data = "\n".join(json.dumps(reshape(json.loads(line), rng)) for line in data.splitlines())
        else:
            data = (damage_sheet if seed % 2 and name.endswith(".xlsx") else damage)(data, rng)
        reading = load(name, data)
        reading.records.validate(full=True)
        assert reading.records.schema == RECORDS
        assert len(reading.records) or len(reading.rejects) or reading.skipped_files or "words." in name, seed
        assert not any(reason.startswith("unexpected") for reason in rejects(reading).values()), seed
        places = rows(reading, "source", "position")
        assert places == sorted(set(places)), seed
        for conversation, start, end, metadata in rows(reading, "conversation_id", "start", "end", "metadata"):
            assert conversation and isinstance(json.loads(metadata or "{}"), dict), seed
            assert start is None or 0 <= start <= (start if end is None else end) < 1e10, seed


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.wav", b"RIFF"),
        ("a.PNG", b"\x89PNG"),
        ("a.bin", bytes(range(256)) * 9),
        ("a.py", b"x = 1"),
        ("README.md", b"Hi"),
    ],
)
def test_what_is_plainly_no_transcript_is_skipped(name, data):
    reading = load(name, data)
    assert (reading.skipped_files, len(reading.records), len(reading.rejects)) == (1, 0, 0)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", b"speaker,text\n", "no rows"),
        ("a.csv", bytes(range(256)) * 9, "damaged"),
        ("a.parquet", b"not parquet", "damaged"),
        ("a.xlsx", b"PK\x03\x04 cut short", "damaged"),
        ("a.odt", b"PK", "save it as plain text"),
        ("a.json", b'{"segments": [\n{"text": ', "line 2"),
        ("a.json", b'{"name": "settings"}', "no text or word"),
        ("a.json", b"[" * 100_000, "recursion limit"),
        ("a.srt", b"just words", "no cues"),
        ("a.csv", b"text" + b",x" * 1500, "1,000 columns"),
        ("a.txt", b"x" * 20_000, "longer than 10,000"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_an_unreadable_file_is_one_reject_with_its_cause(name, data, cause):
    (reason,) = load(name, data).rejects["reason"].to_pylist()
    assert cause in reason


@pytest.mark.parametrize("name", ["a.json.gz", "a.csv.gz", "a.jsonl.gz", "a.txt.gz"])
def test_a_gzip_bomb_is_refused_near_its_start(name):
    bomb = gzip.compress(b"speaker,text\n") + gzip.compress(b"A,a\n" * 2_000_000) * 500
    reading = load(name, bomb)
    assert not len(reading.records)
    assert "unzips to over" in rejects(reading)[0]


def test_a_gzip_that_is_cut_short_keeps_what_came_before():
    rng = random.Random(0)
    data = gzip.compress(("speaker,text\n" + "".join(f"A,{rng.random()}\n" for _ in range(5000))).encode())
    reading = load("a.csv.gz", data[:-100])
    assert len(reading.records) > 4900
    assert "cut short" in rejects(reading)[len(reading.records) + 2]


def test_size_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 1 << 20)
    monkeypatch.setattr(limits, "MAX_ROW_BYTES", 1000)
    monkeypatch.setattr(limits, "BLOCK_BYTES", 1000)
    assert "over 1 MiB" in rejects(load("a.txt", "Ann: hello\n" * 100_000))[0]
    reading = load("a.csv", f"speaker,text\nA,{'x ' * 5000}\nB,next\n")
    assert rows(reading, "position", "text") == [(3, "next")]
    assert "the row is longer" in rejects(reading)[2]


def test_a_stray_cell_far_off_does_not_take_all_memory():
    workbook, sink = openpyxl.Workbook(), io.BytesIO()
    workbook.active["A1"], workbook.active["XFD1000000"] = "text", "stray"
    workbook.save(sink)
    assert "stray cell" in rejects(load("a.xlsx", sink.getvalue()))[0]


def test_a_missing_file_is_a_reject_but_a_failing_disk_is_an_error():
    def failing(error):
        def open_file(path):
            raise error

        return list(read(Piece("a.parquet", "a.parquet", 1), open_file, ReadOptions()))

    assert "cannot be opened" in rejects(failing(FileNotFoundError(2, "No such file"))[0])[0]
    for error in (OSError(5, "Input/output error"), OSError("the connection was reset")):
        with pytest.raises(OSError, match=str(error.args[-1])):
            failing(error)
