"""Every fixture is the same synthetic exchange, as some tool would write it."""

import gzip
import json
from datetime import UTC, datetime

import pytest

from dialogrank.sequencing import sequence
from tests.formats.files import FIXTURES, load, rejects, rows

WORDS = ["My", "airbag", "failed.", "Since", "2019", "then?"]
STARTS = [1.0, 1.25, 2.0, 3.0, 3.25, 4.0]
NOBODY = (None, None)
# The two speakers, and what the file gives times for.
EXPECTED = {
    "whisper.json": (NOBODY, "turns"),
    "whisper-segment-list.json": (NOBODY, "words"),
    "whisper-timestamped.json": (NOBODY, "words"),
    "whisperx.json": (("SPEAKER_00", "SPEAKER_01"), "words"),
    "whisper-chunks.json": (NOBODY, "turns"),
    "whisper-cpp.json": (("0", "1"), "turns"),
    "whisper-cpp-tokens.json": (NOBODY, "words"),
    "whisper.tsv": (NOBODY, "turns"),
    "openai-words.json": (NOBODY, "words"),
    "openai-diarized.json": (("A", "B"), "turns"),
    "openai-text.json": (NOBODY, None),
    "amazon-speakers.json": (("spk_0", "spk_1"), "words"),
    "amazon-channels.json": (("ch_0", "ch_1"), "words"),
    "call-analytics.json": (("CUSTOMER", "AGENT"), "words"),
    "contact-lens.json": (("p0", "p1"), "turns"),
    "connect-chat.json": (("p0", "p1"), None),
    "deepgram.json": (("0", "1"), "words"),
    "deepgram-channels.json": (("channel 0", "channel 1"), "words"),
    "assemblyai.json": (("A", "B"), "words"),
    "google-v1.json": (("1", "2"), "words"),
    "google-v1-channels.json": (("channel 1", "channel 2"), "words"),
    "google-v2.json": (("0", "1"), "words"),
    "azure.json": (("1", "2"), "words"),
    "azure-channels.json": (("channel 0", "channel 1"), "turns"),
    "azure-fast.json": (("1", "2"), "words"),
    "revai.json": (("0", "1"), "words"),
    "messages.json": (("customer", "agent"), None),
    "zoom.vtt": (("ann lee", "Bo (Support)"), "turns"),
    "teams.vtt": (("Lee, Ann", "Bo"), "turns"),
    "youtube.vtt": (NOBODY, "words"),
    "call.srt": (("Ann", "Bo"), "turns"),
    "call.ctm": (("A", "B"), "words"),
    "call.stm": (("Ann", "Bo"), "turns"),
    "names.txt": (("Ann", "Bo"), None),
    "bold.md": (("Ann", "Bo"), None),
    "otter.txt": (("Ann Lee", "Speaker 2"), None),
    "prose.txt": (NOBODY, None),
    "turns.csv": (("Customer", "Agent"), "turns"),
    "words.jsonl": (("A", "B"), "words"),
}
SAVINGS = {
    "as is": lambda data: data,
    "gzip": gzip.compress,
    "windows": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
    "utf-16": lambda data: data.decode().encode("utf-16"),
}


def fixture(name):
    return load(name, (FIXTURES / name).read_bytes())


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", sorted(path.name for path in FIXTURES.iterdir()))
def test_each_format_gives_the_same_exchange(name, saving):
    reading = load(name + ".gz" * (saving == "gzip"), SAVINGS[saving]((FIXTURES / name).read_bytes()))
    (first, second), timed = EXPECTED[name]
    assert not rejects(reading)
    assert rows(reading, "position") == sorted(set(rows(reading, "position")))
    words = sequence(reading.records).words.to_pylist()
    assert [word["word"] for word in words] == WORDS
    assert [word["speaker"] for word in words] == [first] * 3 + [second] * 3
    if timed:
        assert (words[0]["start"], words[2]["end"], words[3]["start"], words[5]["end"]) == (1, 2.5, 3, 4.5)
    if timed == "words":
        assert [word["start"] for word in words] == STARTS


@pytest.mark.parametrize("name", ["call-analytics.json", "contact-lens.json", "connect-chat.json", "turns.csv"])
def test_roles_are_kept(name):
    assert list(dict.fromkeys(rows(fixture(name), "role"))) == ["customer", "agent"]


@pytest.mark.parametrize("name", ["zoom.vtt", "call.srt", "call.ctm", "deepgram.json", "turns.csv"])
def test_content_decides_where_the_name_does_not(name):
    assert rows(load("saved.txt", (FIXTURES / name).read_bytes()), "text") == rows(fixture(name), "text")


def test_a_recording_is_whole_and_named_after_its_path():
    reading = load("monday/transcript.vtt", (FIXTURES / "zoom.vtt").read_bytes())
    assert set(rows(reading, "conversation_id")) == {"monday/transcript.vtt"}
    assert reading.whole and fixture("call.ctm").whole and fixture("whisper.tsv").whole
    assert not fixture("turns.csv").whole


def test_dates_and_titles_are_kept():
    reading = fixture("bold.md")
    assert rows(reading, "started_at")[0] == datetime(2024, 3, 4, tzinfo=UTC)
    assert json.loads(rows(reading, "metadata")[0])["title"] == "Help line"
    chat = sequence(fixture("connect-chat.json").records).parts
    assert chat["started_at"][0].as_py() == datetime(2024, 3, 4, 9, 30, tzinfo=UTC)


def test_a_bad_item_costs_only_itself():
    document = json.loads((FIXTURES / "deepgram.json").read_text())
    document["results"]["channels"][0]["alternatives"][0]["words"][1]["start"] = "soon"
    reading = load("a.json", json.dumps(document))
    assert rows(reading, "text") == WORDS[:1] + WORDS[2:]
    assert rejects(reading) == {2: "'soon' is not a time"}


def test_a_bad_cue_costs_only_itself():
    text = "1\n00:00:01,000 --> 00:00:02,000\none\n\n2\n00:00:02,000 --> soon\ntwo\n\n"
    text += "3\n00:00:03,000 --> 00:00:04,000\n42\n"
    reading = load("a.srt", text)
    assert rows(reading, "text") == ["one", "42"]
    assert list(rejects(reading)) == [6]


def captions(*texts):
    cues = (f"00:{number:02}.000 --> 00:{number + 1:02}.000\n{text}" for number, text in enumerate(texts))
    return load("a.vtt", "WEBVTT\n\n" + "\n\n".join(cues))


def test_captions_that_scroll_count_once_but_people_may_repeat_themselves():
    assert rows(captions("a b", "a b\nc d", "c d\ne f", "e f\ng"), "text") == ["a b", "c d", "e f", "g"]
    assert rows(captions("No.", "No.", "No.", "Stop."), "text") == ["No.", "No.", "No.", "Stop."]
    assert rows(captions("go<00:00.500> on", "go on\ngo<00:01.500> on"), "text") == ["go", "on", "go", "on"]


def test_a_colon_in_speech_names_no_speaker():
    texts = ["Note: it rained", "and my point is this: we left", "at 10:30", "so", "there", "it", "is"]
    assert rows(captions(*texts), "speaker", "text") == [(None, text) for text in texts]


def test_two_speakers_share_a_cue():
    expected = [("Ann", "Ready now then?", 0, 0.75), ("Bo", "Yes.", 0.75, 1)]
    for cue in ("<v Ann>Ready now then?</v>\n<v Bo>Yes.</v>", "- Ann: Ready now then?\n- Bo: Yes."):
        assert rows(captions(cue), "speaker", "text", "start", "end") == expected


@pytest.mark.parametrize(
    "layout",
    [
        "[0:{time}] {name}: {text}",
        "00:00:{time} {name}: {text}",
        "{name} (00:{time}): {text}",
        "{name} (00:{time}):\n{text}\n",
        "**{name}** [00:{time}]: {text}",
        "{name}: [00:00:{time}] {text}",
        "{name}  0:{time}\n{text}\n",
        "[{name}] 00:00:{time}\n{text}\n",
        "0:{time}\n{name}: {text}",
        "00:00:{time} - {name}:\n{text}",
    ],
)
def test_timed_text_layouts(layout):
    turns = [("Ann Lee", "See you at 10:30", "05"), ("Speaker 2", "The thing is: I cannot", "09")]
    reading = load("a.txt", "\n".join(layout.format(name=name, text=text, time=time) for name, text, time in turns))
    assert rows(reading, "speaker", "text", "start", "end") == [(*turns[0][:2], 5, 9), (*turns[1][:2], 9, None)]


def test_chat_logs_with_dates_and_handles():
    reading = load("a.txt", "[04/03/2024, 09:30:00] ann_l: hi\n[25/03/2024, 09:31:00] bo: 10:30\n")
    days = [datetime.fromtimestamp(start, UTC).date().isoformat() for start in rows(reading, "start")]
    assert days == ["2024-03-04", "2024-03-25"]
    assert rows(reading, "speaker", "text", "wall_clock") == [("ann_l", "hi", True), ("bo", "10:30", True)]


def test_speech_above_the_first_name_is_kept():
    reading = load("a.txt", "Thanks for calling.\nAnn: Hello\nBo: Hi\nNote: bring keys")
    assert rows(reading, "speaker", "text") == [
        (None, "Thanks for calling."),
        ("Ann", "Hello"),
        ("Bo", "Hi Note: bring keys"),
    ]


def test_notes_are_dropped_and_redaction_marks_kept():
    words = [{"word": word, "start": 1.0, "end": 1.0} for word in ("[door", "slams]", "I'm", "[PII]", "(laughs)")]
    assert rows(load("a.json", json.dumps({"words": words})), "text") == ["I'm", "[PII]"]


def test_segments_in_milliseconds_are_not_taken_for_seconds():
    text = json.dumps({"segments": [{"start": at, "end": at + 900, "text": "hello there"} for at in (0, 1000)]})
    assert "--time-unit ms" in rejects(load("a.json", text))[0]
    assert rows(load("a.json", text, time_unit="ms"), "start", "end") == [(0, 0.9), (1, 1.9)]


def test_segments_under_other_names_are_read_as_a_table():
    text = json.dumps({"segments": [{"speaker": "Ann", "startTime": 1.5, "endTime": 2, "body": "hello"}]})
    assert rows(load("a.json", text), "speaker", "text", "start", "end") == [("Ann", "hello", 1.5, 2)]


def test_google_without_word_times_and_with_a_time_of_zero_left_out():
    results = [
        {"alternatives": [{"transcript": text}], "resultEndTime": end} for text, end in (("a", "2s"), ("b", "5s"))
    ]
    assert rows(load("a.json", json.dumps({"results": results})), "text", "start", "end") == [("a", 0, 2), ("b", 2, 5)]
    results = [{"alternatives": [{"words": [{"word": "a", "endOffset": "0.5s"}]}]}]
    assert rows(load("a.json", json.dumps({"results": results})), "start", "end") == [(0, 0.5)]


def test_a_failed_job_says_why():
    failed = {"status": "error", "error": "no audio", "audio_url": "a.wav", "words": None}
    assert "no audio" in rejects(load("a.json", json.dumps(failed)))[0]


@pytest.mark.parametrize(
    ("text", "speakers"),
    [
        ("ann: hi\nbo: hey\nmore\nand more\nann: ok", ["ann", "bo", "ann"]),
        ("09:30:01 From Ann to Everyone:\n\thi\n09:30:09 From Bo Lee to Ann:\n\they", ["Ann", "Bo Lee"]),
        ("Speaker 0    00:00:01    hi\nSpeaker 1    00:00:05    hey", ["Speaker 0", "Speaker 1"]),
        ("张三：你好\n李四：你好吗", ["张三", "李四"]),
        ("Hello, text, message\nis not a table", [None, None]),
    ],
)
def test_other_ways_to_name_speakers(text, speakers):
    assert rows(load("a.txt", text), "speaker") == speakers


def test_a_chat_that_runs_past_midnight_stays_in_order():
    assert rows(load("a.txt", "[23:59:50] Ann: a\n[00:00:05] Bo: b"), "start") == [86_390, 86_405]
