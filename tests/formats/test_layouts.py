"""Layouts that no module lists: the reader has to find their structure."""

import json
import random
import zipfile

import docx
import pytest

from dialogrank import ReadOptions, read_transcripts

SAID = [
    "The van will be there at 10:30, I think.",
    "Note: the side gate is locked.",
    "Then ring the bell",
    "Will do. Which floor is it?",
    "The third.",
    "Thanks!",
]
NAMES = ["Ann Lee", "Lee, Bo (Guest)", "Cy [Acme]", "dee_77", "+44 7700 ######", "李明", "Zoë O'Neil", "Speaker 2"]
SECONDS = [3, 10, 17, 65, 73, 80]
TIMES = [
    lambda at: f"{at // 60}:{at % 60:02}",
    lambda at: f"00:{at // 60:02}:{at % 60:02}.000",
    lambda at: f"3/28/2025 9:{at // 60:02}:{at % 60:02} PM",
    lambda at: f"28.03.25, 21:{at // 60:02}:{at % 60:02}",
    lambda at: f"28/3/2025, 9:{at // 60:02}:{at % 60:02} p. m.",
    lambda at: f"2025년 3월 28일 오후 9:{at // 60:02}:{at % 60:02}",
]
LAYOUTS = [
    *("[{time}] {name}: {text}", "{time} - {name}: {text}", "{time}\t{name}:\t{text}", "({time}) {name}:\n{text}"),
    *("{name} ({time}): {text}", "{name} [{time}]\n{text}", "{name}   {time}\n{text}", "{name}\t{time}\t{text}"),
    *("{time} | {name}\n  {text}", "{name}\n{time}\n{text}", "**{name}** ({time}): {text}", "{name} - {time}\n{text}"),
]


def read(path, content=None):
    if content is not None:
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    reading = read_transcripts(path)
    rows = reading.records.to_pylist()
    first = rows[0]["start"] if rows else None
    turns = [(row["speaker"], None if first is None else row["start"] - first, row["text"]) for row in rows]
    return turns, reading.rejects["reason"].to_pylist()


def conversation(seed):
    draw = random.Random(seed)
    people = draw.sample(NAMES, 3)
    return [(people[who], at, text) for who, at, text in zip([0, 1, 0, 2, 1, 2], SECONDS, SAID, strict=True)]


def from_first(turns):
    return [(name, at - turns[0][1], text) for name, at, text in turns]


def as_text(seed):
    draw = random.Random(seed + 1000)
    layout, time, gap = draw.choice(LAYOUTS), draw.choice(TIMES), draw.choice(["\n", "\n\n", "\r\n"])
    turns = [layout.format(name=name, time=time(at), text=text) for name, at, text in conversation(seed)]
    title, footer = draw.choice(["", "Delivery call"]), draw.choice(["", "Transcription ended after 00:01:24"])
    return gap.join([title, *turns, footer])


@pytest.mark.parametrize("seed", range(150))
def test_a_conversation_in_any_layout_comes_back(tmp_path, seed):
    assert read(tmp_path / "call.txt", as_text(seed)) == (from_first(conversation(seed)), [])


def test_prose_with_colons_and_times_stays_prose(tmp_path):
    lines = [
        "We met at 9:30 and left at 10:15.",
        "The plan: eat first.",
        "By 11:00, it rained",
        "We were back at 12:45",
    ]
    turns, rejects = read(tmp_path / "notes.txt", "\n".join(lines))
    assert (turns, rejects) == ([(None, None, line) for line in lines], [])


def test_a_layout_that_cannot_be_read_is_rejected_until_it_is_stated(tmp_path):
    turns, [reason] = read(tmp_path / "call.txt", "".join(f"<<{n}|0:0{n}|Ann>> hello there\n" for n in range(8)))
    assert not turns
    assert "--layout" in reason
    stated = read_transcripts(tmp_path / "call.txt", ReadOptions(layout="<<{any}|{time}|{name}>> {text}")).records
    assert stated.select(["speaker", "start", "text"]).to_pylist() == [
        {"speaker": "Ann", "start": n, "text": "hello there"} for n in range(8)
    ]


@pytest.mark.parametrize(
    "nest",
    [
        lambda turns: {
            "data": {"meeting": {"name": "Delivery", "lines": turns, "summary": [{"text": "A van comes."}]}}
        },
        lambda turns: {"parts": [{"author": {"name": turn.pop("speaker_name")}, "items": [turn]} for turn in turns]},
        lambda turns: {"count": 6, "entries": [{"said": turn.pop("text")} | turn for turn in turns]},
    ],
)
def test_turns_are_found_wherever_they_are_nested(tmp_path, nest):
    turns = [{"speaker_name": name, "start_ms": 1000 * at, "text": text} for name, at, text in conversation(0)]
    assert read(tmp_path / "call.json", nest(turns)) == (from_first(conversation(0)), [])


def test_word_files_and_archives(tmp_path):
    document, expected = docx.Document(), (from_first(conversation(1)), [])
    for line in as_text(1).splitlines():
        document.add_paragraph(line)
    document.save(tmp_path / "call.docx")
    assert read(tmp_path / "call.docx") == expected
    with zipfile.ZipFile(tmp_path / "calls.zip", "w") as archive:
        archive.write(tmp_path / "call.docx", "week/call.docx")
        archive.writestr("photo.jpg", b"\xff\xd8")
    assert read(tmp_path / "calls.zip") == expected


@pytest.mark.parametrize("name", ["bomb.zip", "bomb.docx"])
def test_a_bomb_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(20 << 20))
    turns, [reason] = read(tmp_path / name)
    assert not turns
    assert "times its size" in reason


def test_ttml(tmp_path):
    cues = '<p begin="1s" dur="2s">Ring<br/>the <span>bell</span></p><p begin="00:00:04:15" end="6000ms">Thanks!</p>'
    content = f'<tt xmlns="http://www.w3.org/ns/ttml"><body><div>{cues}</div></body></tt>'
    assert read(tmp_path / "call.ttml", content) == ([(None, 0, "Ring the bell"), (None, 3.5, "Thanks!")], [])


def test_highlighted_captions_count_each_sentence_once(tmp_path):
    shown = ["<u>ring</u> twice", "ring <u>twice</u>", "yes", "yes"]
    cues = "".join(f"{n + 1}\n00:00:0{n},000 --> 00:00:0{n + 1},000\n{text}\n\n" for n, text in enumerate(shown))
    assert [text for _, _, text in read(tmp_path / "call.srt", cues)[0]] == ["ring twice", "yes", "yes"]


def test_a_corrupt_byte_costs_only_its_row(tmp_path):
    (tmp_path / "calls.csv").write_bytes(b"speaker,text\n" + "a,un café très froid\n".encode() * 9 + b"a,caf\xff\n")
    turns, rejects = read(tmp_path / "calls.csv")
    assert ([text for _, _, text in turns], len(rejects)) == (["un café très froid"] * 9, 1)


def test_characters_that_are_listed_one_by_one_are_joined(tmp_path):
    words = [{"word": each, "start": at / 4, "end": (at + 1) / 4} for at, each in enumerate("锅炉坏了")]
    assert read(tmp_path / "call.json", {"segments": [{"words": words}]})[0] == [(None, 0, "锅炉坏了")]


def test_inspect_says_what_was_understood(tmp_path, command):
    (tmp_path / "call.txt").write_text(as_text(2), "utf-8")
    status, printed, _ = command("inspect", tmp_path / "call.txt")
    assert status == 0
    assert all(text in printed for text in ("plain-text", conversation(2)[0][0], SAID[0]))
