import json
import random
from collections import defaultdict
from datetime import UTC, datetime
from itertools import pairwise

import pyarrow as pa
import pytest

from dialogrank.data.records import Reading
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import message_positions, read_messages
from tests.formats.files import load, rejects, rows


def messages(*payloads, **settings):
    lines = [payload if isinstance(payload, bytes) else json.dumps(payload).encode() for payload in payloads]
    return read_messages(lines, "topic", range(1, len(lines) + 1), ReadOptions(), **settings)


def test_words_turns_closes_and_interim_results_mix():
    reading = messages(
        {"conversation_id": 7, "speaker": "A", "word": "hi", "start": 1, "end": 1.5, "seq": 4},
        {"conversation_id": "007", "speaker": "B", "text": "hello the", "partial": True, "start": -1},
        {"call_id": "007", "role": "Caller", "message": "hello there"},
        b"",
        {"conversation_id": 7, "ended": True},
        {"text": "no id"},
    )
    assert not rejects(reading)
    assert rows(reading, "position", "conversation_id", "role", "text", "is_word", "seq", "ended") == [
        (1, "7", None, "hi", True, 4, False),
        (3, "007", "customer", "hello there", False, None, False),
        (5, "7", None, None, False, None, True),
        (6, "topic", None, "no id", False, None, False),
    ]


def test_the_source_time_stands_in_for_a_missing_sent_at():
    chat = {"id": "c", "messages": [{"role": "user", "content": "a"}, {"role": "bot", "content": "b"}]}
    reading = messages(
        {"text": "a", "sent_at": "2024-01-01T00:00:00Z"}, b"{", {"text": "b"}, chat, sent_at=[1, 2, 3, 4]
    )
    assert [time.timestamp() for time in rows(reading, "sent_at")] == [
        datetime(2024, 1, 1, tzinfo=UTC).timestamp(),
        3,
        4,
        4,
    ]


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b'{"text": "a"', "not valid JSON"),
        (b'{"text": "\xff"}', "not valid JSON"),
        (b'{"text": "\\udc00"}', "not valid JSON"),
        (b'{"text": "a"}{"text": "b"}', "not valid JSON"),
        (b'{"a":' * 5000 + b"1" + b"}" * 5000, "recursion limit"),
        (b"[1]", "not a JSON object"),
        ({"speaker": "A"}, "no word or text"),
        ({"text": ["a"]}, "not a single value"),
        ({"text": "a", "seq": 1.5}, "not a whole number"),
        ({"text": "a", "start": True}, "not a time"),
        ({"text": "a", "ended": "maybe"}, "neither true nor false"),
        ({"text": "a", "speaker": "A", "id": "c"}, "--column conversation_id=id"),
    ],
    ids=lambda value: str(value)[:20],
)
@pytest.mark.parametrize("others", [1, 200])
def test_a_bad_message_costs_only_itself(payload, cause, others):
    good = [{"text": "fine", "speaker": "A"}] * others
    reading = messages(*good, payload, *good)
    assert len(reading.records) == 2 * others
    assert list(rejects(reading)) == [others + 1] and cause in rejects(reading)[others + 1]


def random_line(rng, oddness):
    row = {
        "conversation_id": f"c{rng.randrange(5)}",
        "speaker": rng.choice("AB"),
        "queue": "cars",
        "seq": rng.randrange(99),
    }
    row |= {rng.choice(["word", "text"]): "hi", "start": rng.randrange(99) / 4, "end": 25}
    row = rng.choices([row, {"conversation_id": "c1", "ended": True}, row | {"partial": True}], [8, 1, 1])[0]
    if rng.random() < oddness:
        odd = {
            "conversation_id": [None, "", 7, 7.0, 2**70],
            "start": ["0:01", "1,250", None, -1, "01/02/2024", "25/02/2024", float("nan"), 1711359005000],
            "message": ["other", None],
            "timestamp": ["2024-03-25T09:30:05Z"],
            "started_at": ["2024-03-25", "2024-03-25T09:30:05.25+01:00", 1711359005],
            "queue": ["vans", None, 1.5, {"name": "x"}],
            "role": ["Agent"],
            "duration": [2],
            "id": [3],
        }
        row = row | {key: rng.choice(odd[key]) for key in rng.sample(sorted(odd), 2)}
    return json.dumps(row).encode()


def meaning(reading):
    """The records and rejects, with each conversation's metadata merged as the sequencer merges it."""
    merged = defaultdict(dict)
    for conversation, metadata in rows(reading, "conversation_id", "metadata"):
        for key, value in json.loads(metadata or "{}").items():
            merged[conversation][key] = value if merged[conversation].get(key, value) == value else None
    return reading.records.drop_columns("metadata").to_pylist(), reading.rejects.to_pylist(), merged


@pytest.mark.parametrize("oddness", [0, 0.005, 0.3])
@pytest.mark.parametrize("seed", range(4))
def test_lines_read_the_same_however_they_are_batched(seed, oddness):
    rng = random.Random(seed)
    lines = [random_line(rng, oddness) for _ in range(400)]
    cuts = [0, *sorted(rng.sample(range(1, 200), 25)), len(lines)]
    parts = [read_messages(lines[a:b], "a.jsonl", range(a + 1, b + 1), ReadOptions()) for a, b in pairwise(cuts)]
    live = Reading(pa.concat_tables(part.records for part in parts), pa.concat_tables(part.rejects for part in parts))
    assert meaning(live) == meaning(load("a.jsonl", b"\n".join(lines)))


def test_the_turns_of_a_message_can_be_traced_to_it():
    reading = messages({"text": "a"}, {"queue": "cars", "turns": [{"text": "b"}, {"start": 1}, 7, {"text": "c"}]})
    assert rows(reading, "position", "text") == [(1, "a"), (1, "b"), (4, "c")]
    assert len(set(rows(reading, "conversation_id"))) == 2
    assert message_positions(reading.records, "topic").tolist() == [1, 2, 2]
    assert message_positions(reading.rejects, "topic").tolist() == [2, 2]
