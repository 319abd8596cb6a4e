import csv
import io
import json
import random
from datetime import UTC, datetime, time, timedelta

import openpyxl
import pyarrow as pa
import pytest

from dialogrank.errors import DialogrankError
from dialogrank.formats import limits
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import plan, read_labelled, read_metadata, read_table
from tests.formats.files import batches, load, parquet_of, rejects, rows, workbook_of

CORE = ("conversation_id", "speaker", "text", "start", "end")
CLEAN = [("007", "Zoë", 'Well, I said "no"', 0.5, 61.125), ("007", "Bo", "It’s fine", 1234.5, 1236)]
MORNING = datetime(2024, 3, 25, 9, 30, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        'conversation_id,speaker,text,start,end\n007,Zoë,"Well, I said ""no""",0.5,61.125\n'
        "007,Bo,It’s fine,1234.5,1236",
        'Call ID;SPEAKER;Message;Start (s);End (s)\r\n007;Zoë;Well, I said "no";0,5;61,125\r\n;;;;\r\n'
        "007;Bo;It’s fine;1.234,5;1.236\r\n",
        "Transcript\nExported,today\n\ncall_id, speaker, utterance, begin, end\n"
        '007, Zoë, "Well, I said ""no""", 0:00.5, '
        '1:01.125\n   \n007, Bo, It’s fine, "00:20:34,500", 0:20:36\n',
        'chatId\tsender\tbody\tstart_ms\tend_ms\t\n007\tZoe\u0308\tWell, I said "no"\t500\t61125\n'
        "chatId\tsender\tbody\tstart_ms\tend_ms\t\n007\tBo\tIt’s fine\0\t1234500\t1236000\t\n",
    ],
)
def test_tables_as_people_save_them(text):
    reading = load("a.csv", text)
    assert (rows(reading, *CORE), rejects(reading)) == (CLEAN, {})


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("cp1252", "Grüß Gott, it’s schön"), ("cp1251", "Привет, как дела у вас сегодня"), ("utf-8", "a \x1b ~{é~}")],
)
def test_encodings(encoding, text):
    reading = load("a.csv", f"speaker;text\nA;{text}\n".encode(encoding))
    assert rows(reading, "text") == [text.replace("\x1b", "")]


def test_a_row_that_does_not_decode_costs_only_itself():
    reading = load("a.csv", b"speaker,text\nA,one\nA,t\xffo\nA,three\n", encoding="utf-8")
    assert rows(reading, "text") == ["one", "three"]
    assert "--encoding" in rejects(reading)[3]


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-25T09:30:05Z",
        "2024-03-25 10:30:05+01:00",
        "2024-03-25 09:30:05",
        "25/03/2024 09:30:05",
        "3/25/2024 9:30:05 AM",
        "25.03.2024 09:30:05",
        "Mar 25 2024 5:30:05 AM EDT",
        "1711359005",
        "1711359005000",
    ],
)
def test_dates(written):
    reading = load("a.csv", f"text,timestamp,started_at\nhello,{written},{written}\n")
    assert rows(reading, "start", "wall_clock", "started_at") == [(MORNING.timestamp(), True, MORNING)]


def test_a_date_and_a_time_in_two_columns_and_spreadsheet_day_numbers():
    assert rows(load("a.csv", "Date,Time,Text\n25/03/2024,9:30:05,hi\n"), "start") == [MORNING.timestamp()]
    days = "timestamp,text\n45376.3958912037,hi\n45376.3959490741,ho\n"
    assert rows(load("a.csv", days), "start") == [MORNING.timestamp(), MORNING.timestamp() + 5]


@pytest.mark.parametrize(
    ("text", "flag", "option", "start"),
    [
        ("text,timestamp\nhi,01/02/1970", "--date-order", {"date_order": "dmy"}, 31 * 86400),
        ('text,start\nhi,"1,250"', "--decimal-mark", {"decimal_mark": ","}, 1.25),
        ("word,start,end\nhi,1500,1800", "--time-unit", {"time_unit": "ms"}, 1.5),
        ("text,start\nhi you,1500\nhi,4000\nso,9000", "--time-unit", {"time_unit": "ms"}, 1.5),
        ("message,utterance,start\nhi,ho,2", "--column", {"columns": {"text": "Utterance"}}, 2),
        ("said,start\nhi,2", "--column", {"columns": {"text": "said"}}, 2),
    ],
)
def test_what_is_ambiguous_names_the_flag_that_settles_it(text, flag, option, start):
    reading = load("a.csv", text)
    assert not len(reading.records)
    assert all(flag in reason for reason in rejects(reading).values())
    assert rows(load("a.csv", text, **option), "start")[0] == start


def test_bad_rows_are_rejected_with_their_line_and_the_rest_kept():
    lines = {
        2: ('c,A,"two\nlines",1,2', None),
        4: ("c,A,back,5,4", "end is before start"),
        5: ('c,A,"never closed,6,7', "quote is not closed"),
        6: ("c,A,fine,7,8", None),
        7: ("c,A,one, too many,8,9", "has 6 cells"),
        8: (",A,orphan,9,10", "no conversation id"),
        9: ("c,A,early,-1,2", "negative"),
        10: ("c,A,when,soon,2", "'soon' is not a time"),
        11: (f"c,A,{'x' * 10_001},1,2", "longer than 10,000"),
        12: ('c,A,"Yes" she said of the 5" disk,n/a,', None),
    }
    reading = load("a.csv", "\n".join([",".join(CORE), *(line for line, _ in lines.values())]))
    assert rows(reading, "position", "text") == [(2, "two\nlines"), (6, "fine"), (12, '"Yes" she said of the 5" disk')]
    assert rejects(reading).keys() == {number for number, (_, cause) in lines.items() if cause}
    assert all(lines[number][1] in reason for number, reason in rejects(reading).items())


def test_two_stray_quotes_do_not_swallow_the_rows_between():
    assert rows(load("a.csv", 'speaker,text\nA,"so\nB,hm\nA,done"\n'), "text") == ['"so', "hm", 'done"']


def test_a_bare_id_names_conversations_only_where_it_repeats_or_rows_are_whole_calls():
    assert rows(load("a.csv", "id,speaker,text\n1,A,a\n1,B,b\n2,A,c"), "conversation_id") == ["1", "1", "2"]
    assert rows(load("a.csv", "id,speaker,text\n1,A,a\n2,B,b"), "conversation_id") == ["a.csv"] * 2
    assert rows(load("a.csv", "id,transcript\n1,a\n2,b"), "conversation_id") == ["1", "2"]


def test_a_dialogue_in_one_cell_is_split_into_turns():
    reading = load("a.csv", 'call_id,queue,transcript\n9,cars,"Agent: Hello\nCustomer: Hi there"\n')
    assert rows(reading, "conversation_id", "role", "text") == [("9", "agent", "Hello"), ("9", "customer", "Hi there")]
    assert '{"queue":"cars"}' in rows(reading, "metadata")


def test_metadata_holds_what_is_constant_and_marks_what_varies():
    text = 'call_id,text,Queue Name,mood\n1,a,"say ""hi""",good\n2,b,,good\n1,c,,bad\n'
    found = [value and json.loads(value) for value in rows(load("a.csv", text), "metadata")]
    assert found == [{"queue_name": 'say "hi"', "mood": None}, {"mood": "good"}, None]


def test_workbooks():
    table = [[], [None, "Calls"], [None, "Call ID", "Speaker", "Text", "Start", "Call date"]]
    table += [
        [None, 7, "A", 42, time(0, 1, 1, 500_000), MORNING.replace(tzinfo=None)],
        [],
        [None, "007", "B", "hi", 62],
    ]
    reading = load("a.xlsx", workbook_of(notes=[["Message"], ["not data"]], data=table))
    assert rows(reading, "conversation_id", "text", "start", "started_at", "position") == [
        ("7", "42", 61.5, MORNING, 4),
        ("007", "hi", 62, None, 6),
    ]
    sheet = [["speaker", "text"], ["A", "hi"]]
    assert rows(load("a.xlsx", workbook_of(mon=sheet, tue=sheet)), "conversation_id") == ["a.xlsx#mon", "a.xlsx#tue"]


def test_arrow_types():
    table = pa.table(
        {
            "conversation_id": [7.0, 7.0, None],
            "speaker": pa.array([1, 2, 1]).dictionary_encode(),
            "text": pa.array(["a", None, "c"], pa.large_string()),
            "start": [timedelta(seconds=1.5)] * 3,
            "started_at": pa.array([MORNING] * 3, pa.timestamp("ns", "Europe/Paris")),
            "agent": [{"team": "red"}] * 3,
            "embedding": [[0.5]] * 3,
        }
    )
    for reading in (read_table(table, "a", ReadOptions()), load("a.parquet", parquet_of(table))):
        found = rows(reading, "conversation_id", "speaker", "start", "started_at", "metadata")
        assert found == [("7", "1", 1.5, MORNING, '{"agent.team":"red"}')]
        assert list(rejects(reading)) == [2, 3]


def test_a_list_of_rows_may_mix_types():
    turns = [{"speaker": 1, "text": "a", "start": 1}, {"speaker": "B", "text": 2, "start": "0:02.5"}]
    assert rows(read_table(turns, "x", ReadOptions()), *CORE[:4]) == [("x", "1", "a", 1), ("x", "B", "2", 2.5)]


@pytest.fixture
def small_limits(monkeypatch):
    sizes = {"PIECE_BYTES": 700, "BLOCK_BYTES": 150, "PIECE_WORDS": 400, "BATCH_ROWS": 30}
    for name, size in sizes.items():
        monkeypatch.setattr(limits, name, size)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("seed", range(3))
def test_pieces_and_batches_give_each_row_once_with_its_true_place(small_limits, suffix, seed):
    rng = random.Random(seed)
    texts = ["plain", "a, b", 'say "hi"', "two\nlines", "c,A,looks like\nc,A,a row\nc,A,and more\nend", "é"]
    turns = [{"conversation_id": f"c{n // 9}", "speaker": "A", "text": rng.choice(texts)} for n in range(200)]
    places = list(range(1, len(turns) + 1))
    if suffix == "csv":
        sink = io.StringIO()
        csv.writer(sink, lineterminator=rng.choice(["\n", "\r\n"])).writerows([turns[0], *map(dict.values, turns)])
        data = sink.getvalue().encode()
        places = [2 + sum(turn["text"].count("\n") + 1 for turn in turns[:n]) for n in range(len(turns))]
    elif suffix == "jsonl":
        data = "\n".join(map(json.dumps, turns)).encode()
    else:
        data = parquet_of(pa.Table.from_pylist(turns), row_group_size=45)
    name = f"a.{suffix}"
    assert len(plan(name, name, len(data), lambda path: io.BytesIO(data), ReadOptions())) > 1
    assert max(len(batch.records) for batch in batches(name, data)) <= 30
    reading = load(name, data)
    assert not rejects(reading)
    assert rows(reading, "position", "text") == [
        (place, turn["text"]) for place, turn in zip(places, turns, strict=True)
    ]


def test_batches_of_long_turns_are_bounded_in_bytes():
    data = parquet_of(pa.table({"conversation_id": ["c"] * 3000, "text": ["a few words " * 100] * 3000}))
    sizes = [sum(map(len, rows(batch, "text"))) for batch in batches("a.parquet", data)]
    assert len(sizes) > 1 and max(sizes) < 1.01 * limits.BATCH_TEXT_BYTES


def test_a_small_file_is_planned_without_being_opened():
    assert len(plan("a.csv", "a.csv", 1000, None, ReadOptions())) == 1


def test_metadata_files():
    def facts(text):
        return read_metadata("calls.csv", lambda path: io.BytesIO(text.encode()), ReadOptions()).to_pylist()

    assert facts("Calls\n\nCall ID;Agent;Start time\n007;Bo;25.03.2024 09:30:05\n008;;\n") == [
        {"conversation_id": "007", "metadata": '{"agent":"Bo"}', "started_at": MORNING},
        {"conversation_id": "008", "metadata": None, "started_at": None},
    ]
    with pytest.raises(DialogrankError, match=r"calls.csv, row 2: date '01/02/2024'.*--date-order"):
        facts("id,date\n1,01/02/2024\n")
    with pytest.raises(DialogrankError, match="--column conversation_id=NAME"):
        facts("agent,queue\nBo,cars\n")


def test_labels_stay_beside_their_records():
    data = b"conversation_id,word,start,Act\nc,a,1,statement\nc,b,-1,lost\nc,c,3,question\n"
    reading, labels = read_labelled("a.csv", lambda path: io.BytesIO(data), ReadOptions(), ["act", "act_id"])
    assert rows(reading, "text") == ["a", "c"]
    assert labels.to_pydict() == {"act": ["statement", "question"], "act_id": [None, None]}


@pytest.mark.parametrize("option", [{"columns": {"txt": "a"}}, {"time_unit": "min"}, {"encoding": "base64"}])
def test_options_are_checked(option):
    with pytest.raises(DialogrankError, match="unknown"):
        ReadOptions(**option)


def test_text_beyond_a_long_ascii_opening_is_utf8():
    assert rows(load("a.csv", "speaker,text\n" + "A,hello\n" * 40_000 + "B,café\n"), "text")[-1] == "café"


def test_merged_cells_name_every_row_that_they_cover():
    workbook = openpyxl.load_workbook(io.BytesIO(workbook_of(calls=[["call_id", "text"], ["c", "a"], [], [None, "b"]])))
    workbook.active.merge_cells("A2:A4")
    workbook.active.merge_cells("B2:B3")
    workbook.save(sink := io.BytesIO())
    assert rows(load("a.xlsx", sink.getvalue()), "conversation_id", "text") == [("c", "a"), ("c", "b")]


def test_small_row_groups_with_their_own_dictionaries():
    turns = [{"conversation_id": f"c{n // 3}", "speaker": "ABC"[n % 3], "text": f"t{n}"} for n in range(20)]
    reading = load("a.parquet", parquet_of(pa.Table.from_pylist(turns), row_group_size=4))
    assert reading.records.select(CORE[:3]).to_pylist() == turns


def test_a_start_time_that_all_turns_share_is_the_date_of_the_call():
    text = "call_id,text,start_time,end_time\n" + "c,hi,2024-03-25 09:30:05,2024-03-25 09:40:00\n" * 2
    assert rows(load("a.csv", text), "start", "started_at") == [(None, MORNING)] * 2


def test_a_chosen_column_that_is_absent_is_named_unless_a_usual_one_will_do():
    chosen = {"conversation_id": "Ref"}
    assert "conversation_id=Ref" in rejects(load("a.csv", "reference,text\n1,hi", columns=chosen))[0]
    assert rows(load("a.csv", "call_id,text\n1,hi", columns=chosen), "conversation_id") == ["1"]


def test_every_batch_reads_a_bare_id_as_the_first_did(small_limits):
    ids = ["first"] * 100 + [str(number) for number in range(100)]
    assert rows(load("a.csv", "id,speaker,text\n" + "".join(f"{id},A,hi\n" for id in ids)), "conversation_id") == ids
