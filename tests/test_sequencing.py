import json
import random
from math import inf

import pyarrow as pa
import pytest

from dialogrank.data.chunk import Timing
from dialogrank.data.ipc import pack, unpack
from dialogrank.data.records import make_records
from dialogrank.sequencing import Sequencer, limit, sequence
from dialogrank.sequencing.sequencer import arrivals
from tests.helpers import chunk_of, random_rows, records_of


def parts_of(*chunks):
    """Each part's facts as it closed, with all its words."""
    parts = {}
    for part in (part for chunk in chunks for part in chunk.parts.to_pylist()):
        key = part["conversation_id"], part["part"]
        assert not parts.get(key, {}).get("closed"), "words came after a close"
        parts[key] = part | {"words": parts.get(key, {}).get("words", []) + part["words"]}
    return parts


def said(*chunks):
    return {key: " ".join(word["word"] for word in part["words"]) for key, part in parts_of(*chunks).items()}


class Feed:
    """A live sequencer whose state is serialised between steps, as a runner would."""

    def __init__(self, **settings):
        self.sequencer, self.state, self.chunks, self.rejects, self.count = Sequencer(**settings), None, [], [], 0

    def __call__(self, rows=(), event=0.0, watermark=0.0):
        rows = [{"position": self.count + number} | row for number, row in enumerate(rows)]
        self.count += len(rows)
        step = self.sequencer.advance(self.state, arrivals(records_of(rows), event), watermark)
        self.state = unpack(pack(step.state))
        self.chunks.append(step.chunk)
        self.rejects += step.rejects.to_pylist()
        return self


def turn(text, start=None, speaker="A", **more):
    return {"speaker": speaker, "text": text, "start": start, "end": None if start is None else start + 1} | more


@pytest.mark.parametrize("seed", range(8))
def test_order_and_word_numbers_follow_the_plain_definition(seed):
    rows = random_rows(seed)
    shuffled = random.Random(seed).sample(rows, len(rows))
    for (name, _), part in parts_of(chunk_of(shuffled)).items():
        own = sorted((r for r in rows if r["conversation_id"] == name), key=lambda r: (r.get("start", 0), r["seq"]))
        expected = [(r["speaker"], word) for r in own for word in r.get("word", r.get("text")).split()]
        assert [(word["speaker"], word["word"]) for word in part["words"]] == expected
        speakers = list(dict.fromkeys(speaker for speaker, _ in expected))
        for number, word in enumerate(part["words"]):
            before = part["words"][: number + 1]
            assert word["channel"] == speakers.index(word["speaker"])
            assert word["word_index"] == sum(other["speaker"] == word["speaker"] for other in before) - 1
            assert word["clock"] == max(other["start"] for other in before)
        assert (part["word_count"], part["speaker_count"]) == (len(expected), len(speakers))
        assert part["end"] == max(word["end"] for word in part["words"])
        assert part["timed"] == ("start" in own[0])


@pytest.mark.parametrize("seed", range(10))
def test_live_equals_batch_when_records_are_delayed_within_the_lateness_and_repeated(seed):
    rng, lateness = random.Random(seed), 20
    rows = random_rows(seed, turns=15)
    arriving = sorted(((row["seq"] + rng.uniform(0, lateness), row) for row in rows), key=lambda pair: pair[0])
    feed = Feed(mask=False)
    while arriving:
        size = rng.randint(1, 40)
        batch, arriving = arriving[:size], arriving[size:]
        again = [rng.choice(batch)[1]]
        feed([row for _, row in batch] + again, event=batch[-1][0], watermark=batch[-1][0] - lateness)
    feed(watermark=inf)
    assert parts_of(*feed.chunks) == parts_of(chunk_of(rows))
    assert not feed.rejects


def test_a_word_needs_a_letter_or_digit_and_keeps_loose_punctuation():
    words = chunk_of([turn(" - Tu  viens ? 5 € ... "), turn("?!")]).words.field("word").to_pylist()
    assert words == ["Tu", "viens ?", "5 € ..."]


def test_a_speaker_typed_in_several_ways_is_one_speaker():
    words = chunk_of([turn("hi", speaker=name) for name in ("Agent", "caller", "AGENT.", None)]).words
    assert words.field("speaker").to_pylist() == ["Agent", "caller", "Agent", None]
    assert words.field("word_index").to_pylist() == [0, 0, 1, 0]


def test_missing_times_are_estimated_and_flagged():
    (part,) = parts_of(chunk_of([turn("one two", 10), turn("three"), turn("four", 20)])).values()
    assert [(word["start"], word["timing"]) for word in part["words"]] == [
        (10, Timing.SEGMENT),
        (10.5, Timing.SEGMENT),
        (11.5, Timing.ESTIMATED),
        (20, Timing.SEGMENT),
    ]
    assert not part["timed"]


def test_wall_clock_times_count_from_the_first_record():
    columns = {"conversation_id": "c", "text": ["b", "a"], "start": [86460.0, 86400.0], "wall_clock": True}
    (part,) = parts_of(sequence(make_records(columns | {"source": "s", "position": [1, 2]}))).values()
    assert [word["start"] for word in part["words"]] == [0, 60]
    assert part["started_at"].isoformat() == "1970-01-02T00:00:00+00:00"


def test_people_may_repeat_themselves_but_an_identity_holds_one_record():
    rows = [turn("yes", 1), turn("yes", 1), turn("no", 2, seq=1), turn("no", 2, seq=1), turn("maybe", 2, seq=1)]
    chunk, rejects = Sequencer().finish(records_of(rows))
    assert said(chunk) == {("call", 0): "yes yes no"}
    (reject,) = rejects.to_pylist()
    assert (reject["position"], json.loads(reject["raw"])["text"]) == (4, "maybe")


def test_words_after_a_close_open_the_next_part():
    rows = [{"ended": True}, turn("one", 0), {"ended": True}, {"ended": True}, turn("two", 0), {"ended": True}]
    expected = {("call", 0): "one", ("call", 1): "two"}
    assert said(chunk_of(rows)) == expected
    feed = Feed()
    for row in rows:
        feed([row])
    assert said(*feed.chunks) == expected


def test_a_record_redelivered_after_the_close_changes_nothing():
    feed = Feed()([turn("one", 0, position=7), {"ended": True, "position": 8}])([turn("one", 0, position=7)])
    assert said(*feed(watermark=inf).chunks) == {("call", 0): "one"}
    assert not feed.rejects


def test_silence_closes_a_conversation_and_the_rest_is_its_next_part():
    feed = Feed(idle=100)([turn("before", 0)], event=0, watermark=0)(watermark=99)
    assert not parts_of(*feed.chunks)["call", 0]["closed"]
    feed(watermark=100)([turn("after", 500)], event=500, watermark=inf)
    assert said(*feed.chunks) == {("call", 0): "before", ("call", 1): "after"}


def test_a_late_record_is_rejected_only_if_its_own_speaker_has_moved_on():
    feed = Feed()([turn("now", 50)])([turn("earlier", 10), turn("overtaken", 10, speaker="B")], watermark=inf)
    assert said(*feed.chunks) == {("call", 0): "now overtaken"}
    (reject,) = feed.rejects
    assert "too late" in reject["reason"] and "earlier" in reject["raw"]


def test_metadata_is_what_all_records_agree_on_and_a_joined_table_wins():
    objects = [{"queue": "a", "mood": "x", "agent": "1"}, {"queue": "a", "mood": "y"}, {"mood": "x", "site": "n"}]
    columns = {"conversation_id": "c", "text": "hi", "metadata": [json.dumps(each) for each in objects]}
    joined = Sequencer().joined.from_pylist(
        [{"conversation_id": "c", "metadata": '{"agent": "2"}'}], Sequencer().joined.schema
    )
    chunk, _ = Sequencer(joined=joined).finish(make_records(columns | {"source": "s", "position": [1, 2, 3]}))
    assert dict(chunk.parts["metadata"][0].as_py()) == {"agent": "2", "queue": "a", "site": "n"}


def test_an_overlong_conversation_is_refused_whole_and_the_rest_kept(monkeypatch):
    monkeypatch.setattr(limit, "MAX_WORDS", 10)
    batches = [records_of([turn("a b c d", conversation_id="long"), turn("hi", conversation_id="short")])] * 5
    records, rejects = limit.gather_within_limit(batches)
    assert records["conversation_id"].to_pylist() == ["short"] * 5
    assert rejects.select(["conversation_id"]) == pa.table({"conversation_id": ["long"]})


def test_a_joined_table_may_know_a_file_by_the_end_of_its_path():
    queues = {"a": "stem", "b.txt": "name", "may/b.txt": "folder", "42": "number"}
    rows = [{"conversation_id": name, "metadata": json.dumps({"queue": queue})} for name, queue in queues.items()]
    expected = {"in/a.json.gz": "stem", "in/b.txt": "name", "in/may/b.txt": "folder", "team/42": None, "c.txt": None}
    records = records_of([{"conversation_id": name, "text": "hi"} for name in expected])
    chunk, _ = Sequencer(joined=pa.Table.from_pylist(rows, Sequencer().joined.schema)).finish(records)
    found = {part["conversation_id"]: dict(part["metadata"]).get("queue") for part in chunk.parts.to_pylist()}
    assert found == expected
