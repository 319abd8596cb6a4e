"""Searches everything that a run wrote for what it was meant to mask."""

import json
import re
import shutil

import pyarrow.parquet as pq
import pytest

import dialogrank
from tests.golden.folders import restore
from tests.helpers import assert_same_rows
from tests.processes import run, tables_in, write_lines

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


NAMES = ("2125550187", "kim.lee", "Tolliver", "Ngozi")
CALL = """WEBVTT

00:00.000 --> 00:03.000
<v Agent>This is Bartholomew, may I have your name?

00:03.000 --> 00:06.000
<v Caller>Ngozi Tolliver

00:06.000 --> 00:09.000
<v Agent>Thanks Ngozi, order # 12 is the gearbox, on card 4111 1111 1111 1111. Bartholomew will call.
"""
RECORDING = "in-2125550187-204.vtt"


def mail(text, start):
    return {"conversation_id": "kim.lee@example.org", "speaker": "A", "text": text, "start": start}


@pytest.fixture
def recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "in/+12125550187.jsonl", [mail("the clutch slips", 0)])
    (tmp_path / "in" / RECORDING).write_text(CALL)
    return tmp_path / "in"


def named_in(folder):
    written = everything_in(folder).lower()
    return [name for name in NAMES if name.lower() in written]


def words_in(folder):
    return sorted(pq.read_table(folder / "conversations")["word_count"].to_pylist())


def test_ids_and_file_names_are_masked_and_commands_take_the_originals(command, recordings, tmp_path):
    out = tmp_path / "out"
    printed = command("analyze", *recordings.iterdir(), "-o", out)[1]
    assert "4 card, 3 name" in printed and named_in(out) == []
    tables = tables_in(out)
    assert "Bartholomew" in str(tables["utterances"]) and "bartholomew" not in str(tables["counts"].to_pylist())

    write_lines(recordings / "more.jsonl", [mail("and now it smokes", 5)])
    assert command("analyze", recordings / "more.jsonl", "-o", out, "--append")[0] == 0
    assert words_in(out) == [7, 26] and named_in(out) == []
    assert command("similar", out, RECORDING)[0] == 0

    assert "Forgot 2" in command("forget", "kim.lee@example.org", RECORDING, "-o", out)[1]
    write_lines(recordings / "last.jsonl", [mail("hello again", 9), {"conversation_id": "other", "text": "hi"}])
    assert command("analyze", recordings, "-o", out, "--append")[0] == 0
    assert words_in(out) == [1] and named_in(out) == []


def test_a_folder_is_not_added_to_under_another_key(command, recordings, monkeypatch):
    command("analyze", "in", "-o", "out")
    monkeypatch.setenv("DIALOGRANK_KEY", "the key of somebody else")
    assert "another key" in command("analyze", "in", "-o", "out", "--append")[2]


def test_a_stream_masks_ids_and_file_names_and_resumes(command, demo, recordings, tmp_path):
    for _ in range(2):
        assert command("stream", "in", "--index", demo / "index", "-o", "out", "--until-idle", 0.2)[0] == 0
        assert words_in(tmp_path / "out") == [3, 26] and named_in(tmp_path / "out") == []


def as_if_older(folder):
    """An output that was made with --no-mask stands for one whose rules missed all this."""
    for file in [folder / "run.json", *folder.glob("index/versions/*/manifest.json")]:
        record = json.loads(file.read_text())
        record["settings"]["mask"] = True
        del record["masking"]
        file.write_text(json.dumps(record))


@pytest.mark.parametrize("input_is_gone", [False, True])
def test_an_older_folder_is_appended_to_and_masked_again(command, recordings, tmp_path, input_is_gone):
    out = tmp_path / "out"
    command("analyze", "in", "-o", "out", "--no-mask")
    as_if_older(out)
    write_lines(recordings / "more.jsonl", [mail("and now it smokes", 5)])
    assert "dialogrank remask out" in command("analyze", "in", "-o", "out", "--append")[2]
    assert words_in(out) == [7, 26] and named_in(out) == list(NAMES)

    fresh = dialogrank.analyze("in")
    if input_is_gone:
        recordings.rename(tmp_path / "away")
    for _ in range(2):
        assert command("remask", "out")[0] == 0
        assert named_in(out) == [] and (out / "report.html").exists()
        for name in ("utterances", "terms"):
            assert_same_rows(tables_in(out)[name], fresh[name])

    if input_is_gone:
        (tmp_path / "away").rename(recordings)
    _, printed, warned = command("analyze", "in", "-o", "out", "--append")
    assert "Nothing new" in printed and "remask" not in warned


def test_a_stream_and_its_index_are_masked_again(command, recordings, tmp_path):
    stream = ["stream", "in", "--index", "index", "-o", "out", "--until-idle", 0.2, "--lateness", 0]
    command("index", "in", "-o", "index", "--no-mask")
    command(*stream, "--no-mask")
    assert command("remask", "out")[0] == 0
    assert named_in(tmp_path / "out") == named_in(tmp_path / "index") == []

    write_lines(recordings / "more.jsonl", [mail("and now it smokes", 5)])
    assert command(*stream)[0] == 0
    assert words_in(tmp_path / "out") == [3, 4, 26]
    assert sorted(tables_in(tmp_path / "out")["conversations"]["part"].to_pylist()) == [0, 0, 1]


def test_what_release_0_1_0_stored_is_masked_again(command, tmp_path, monkeypatch):
    monkeypatch.chdir(restore("v1", tmp_path))
    before = words_in(tmp_path / "output")
    assert "open conversations" in command("remask", "stream")[2]
    assert "remask index" in command("index", "calls", "-o", "index", "--update")[2]
    assert command("remask", "index")[0] == 0
    assert "remask" not in command("index", "calls", "-o", "index", "--update")[2]
    assert dialogrank.load_index("index").conversation_count == 15

    shutil.rmtree("calls")
    assert "gone" in command("remask", "index")[2]
    assert command("remask", "output")[0] == 0
    assert words_in(tmp_path / "output") == before


def test_no_name_is_a_theme_and_masking_again_cleans_what_themes_keep(command, tmp_path):
    troubles = ["my boiler is leaking water", "I was billed twice this month", "the parcel never arrived"]
    rows = [
        {"conversation_id": f"chat-{number}", "speaker": speaker, "text": text}
        for number in range(90)
        for speaker, text in (
            ("agent", f"Hello, this is {('Bartholomew', 'Philippa', 'Leopold')[number % 3]}. How can I help?"),
            (
                "customer",
                f"{('Bartholomew', 'Philippa', 'Leopold')[number % 3]} {troubles[number % 3]} on day {number}",
            ),
            ("customer", "my name is Ngozi Tolliver and I need this fixed"),
        )
    ]
    source, out = write_lines(tmp_path / "in.jsonl", rows), tmp_path / "out"
    command("analyze", source, "-o", out, "--no-mask")
    source.unlink()
    assert command("remask", out)[0] == 0
    themes = " ".join(set(tables_in(out)["conversations"]["theme"].drop_null().to_pylist())).lower()
    assert "parcel" in themes and not re.search("bartholomew|philippa|leopold", themes)
    assert named_in(out) == []
