"""Speech that is delivered twice counts once, and an id that is used again is another conversation."""

import random
from datetime import UTC, datetime, timedelta
from math import inf

import pyarrow as pa
import pytest

from dialogrank.data.ipc import pack, unpack
from dialogrank.data.records import Reading, with_revision
from dialogrank.sequencing import Sequencer
from dialogrank.sequencing.sequencer import arrivals
from tests.helpers import chunk_of, random_rows, records_of
from tests.test_sequencing import Feed, parts_of, said, turn

MONDAY = datetime(2026, 9, 7, 9, tzinfo=UTC)
TUESDAY = MONDAY + timedelta(days=1)


def a_call(seed, kind):
    """At least twelve turns, none of them very short."""
    rng, words = random.Random(seed), [f"w{n}" for n in range(40)] + ["the", "i", "you", "okay"] * 8
    rows, clock = [], 0
    for number in range(rng.randint(12, 40)):
        spoken, speaker = rng.choices(words, k=rng.randint(4, 12)), "AB"[number % 2]
        if kind == "words":
            rows += [
                {"speaker": speaker, "word": w, "start": clock + n, "end": clock + n + 1} for n, w in enumerate(spoken)
            ]
        else:
            rows.append(turn(" ".join(spoken), clock if kind == "timed" else None, speaker))
        clock += len(spoken)
    return rows


def as_files(*files):
    return [with_revision(Reading(records_of(rows, f"{n}.csv")), n).records for n, rows in enumerate(files)]


def in_batch(*files):
    step = Sequencer(mask=False).whole(pa.concat_tables(as_files(*files)))
    assert not len(step.rejects)
    return list(said(step.chunk).values())


def in_a_stream(*files, held=False):
    """Each file comes after the one before was analyzed, or while that is still `held`."""
    sequencer, state, chunks, withdrawn = Sequencer(mask=False), None, [], set()
    for number, records in enumerate([*as_files(*files), records_of([])]):
        watermark = inf if number == len(files) else -1 if held else number
        step = sequencer.advance(state, arrivals(records, number), watermark)
        state = unpack(pack(step.state))
        chunks.append(step.chunk)
        withdrawn.update(tuple(row.values()) for row in step.withdrawn.to_pylist())
        assert not len(step.rejects)
    return [text for key, text in said(*chunks).items() if key not in withdrawn]


def while_held(*files):
    return in_a_stream(*files, held=True)


def text_of(rows):
    return " ".join(row.get("word", row.get("text")) for row in rows)


def corrected(rows, rng):
    rows = [dict(row) for row in rows]
    for row in rng.sample(rows, 2):
        name = "word" if "word" in row else "text"
        row[name] = " ".join(["mended", *row[name].split()[1:]])
    return rows


@pytest.mark.parametrize("run", [in_batch, in_a_stream, while_held])
@pytest.mark.parametrize("kind", ["words", "timed", "untimed"])
@pytest.mark.parametrize("seed", range(4))
def test_each_word_of_copied_overlapping_and_corrected_files_counts_once(run, kind, seed):
    rng, rows = random.Random(seed), a_call(seed, kind)
    third, whole = len(rows) // 3, [text_of(rows)]
    assert run(rows, rows) == run(rows, rows, rows) == whole
    assert run(rows[:third], rows) == run(rows, rows[:third]) == run(rows, rows[third:]) == whole
    assert run(rows[: 2 * third], rows[third:]) == whole
    assert run(rows[:third], rows[third:]) == whole
    mended = corrected(rows, rng)
    assert run(rows, mended) == run(rows[:third], rows, mended) == [text_of(mended)]
    shortened = [*rows[:third], *rows[third + 1 :]]
    assert run(rows, shortened) == [text_of(shortened)]


@pytest.mark.parametrize("run", [in_batch, in_a_stream])
def test_people_who_repeat_themselves_across_files_are_not_copies(run):
    first = [turn("Can you hear me?"), turn("Yes.", speaker="B"), turn("I want a refund.")]
    second = [turn("I want a refund."), turn("Yes.", speaker="B"), turn("Can you hear me?")]
    assert run(first, second) == [text_of(first + second)]
    assert run([turn("yes")], [turn("yes and no")]) == ["yes yes and no"]


def test_the_same_words_at_another_time_are_not_a_copy():
    long = "please hold the line and your call will be answered shortly"
    assert in_batch([turn(long, 0)], [turn(long, 60)]) == [f"{long} {long}"]


def test_a_file_with_one_channel_or_one_turn_corrects_only_that():
    rows = a_call(1, "timed")
    theirs = corrected([row for row in rows if row["speaker"] == "B"], random.Random(1))
    merged = sorted([row for row in rows if row["speaker"] == "A"] + theirs, key=lambda row: row["start"])
    assert (
        in_batch(rows, theirs) == in_batch([row for row in rows if row["speaker"] == "A"], theirs) == [text_of(merged)]
    )
    before, after = [turn("my light is on", 0), turn("oh dear", 2, "B")], [turn("my lamp is on", 0)]
    assert in_batch(before, after) == ["my lamp is on oh dear"]


def test_a_timed_call_that_one_source_has_twice_counts_once():
    rows = a_call(2, "timed")
    assert list(said(chunk_of(rows + rows)).values()) == [text_of(rows)]
    for between in ([], [{"ended": True}]):
        feed = Feed(mask=False)(rows)(between)(rows, watermark=inf)
        assert list(said(*feed.chunks).values()) == [text_of(rows)] and not feed.rejects


@pytest.mark.parametrize("run", [in_batch, in_a_stream, while_held])
@pytest.mark.parametrize("kind", ["timed", "untimed"])
def test_an_id_on_another_day_is_another_conversation_even_with_the_same_words(run, kind):
    monday, tuesday = ([row | {"started_at": day} for row in a_call(3, kind)] for day in (MONDAY, TUESDAY))
    assert run(monday, tuesday) == run(monday + tuesday) == run(monday, monday + tuesday) == [text_of(monday)] * 2


def test_parts_of_one_id_go_by_date_and_have_their_own():
    rows = [turn("second", 0, started_at=TUESDAY), turn("first", 0, started_at=MONDAY), turn("too", 2)]
    found = parts_of(chunk_of(rows))
    assert [(part["started_at"], len(part["words"])) for part in found.values()] == [(MONDAY, 2), (TUESDAY, 1)]


def test_dated_messages_of_one_file_are_one_conversation_over_many_days():
    records = records_of([turn("asked", MONDAY.timestamp()), turn("answered", TUESDAY.timestamp())])
    records = records.set_column(records.schema.get_field_index("wall_clock"), "wall_clock", [[True, True]])
    assert said(Sequencer().finish(records)[0]) == {("call", 0): "asked answered"}


@pytest.mark.parametrize("closes", [[], [{"ended": True}]])
def test_seq_may_start_again_on_another_day(closes):
    days = [
        [row | {"sent_at": day} for row in (turn("hello", seq=0), turn(text, seq=1), *closes)]
        for day, text in ((MONDAY, "airbag"), (TUESDAY, "lawyer"))
    ]
    expected = {("call", 0): "hello airbag", ("call", 1): "hello lawyer"}
    assert said(chunk_of(days[0] + days[1])) == expected
    feed = Feed(idle=1800)
    for rows in (days[0], days[1], days[1]):
        feed(watermark=rows[0]["sent_at"].timestamp())(rows, rows[0]["sent_at"].timestamp())
    assert said(*feed(watermark=inf).chunks) == expected and not feed.rejects


@pytest.mark.parametrize("wrong", [0, 3])
def test_one_time_far_ahead_silences_nobody_and_does_not_stop_the_clock(wrong):
    feed, rows = Feed(), [turn(f"word{'abcdefgh'[n]}", 10 * n + 3600 * (n == wrong)) for n in range(8)]
    for row in rows:
        feed([row])
    (part,) = parts_of(*feed(watermark=inf).chunks).values()
    assert [word["start"] for word in part["words"]] == [row["start"] for row in rows] and not feed.rejects
    assert part["words"][-1]["clock"] - part["words"][-2]["clock"] == 10


@pytest.mark.parametrize("seed", range(3))
def test_different_conversations_under_one_id_are_never_taken_for_versions(seed):
    for other in range(20):
        first, second = (
            [row | {"seq": None} for row in random_rows(each, 1, kind="turns")] for each in (seed, 100 + other)
        )
        assert in_batch(first, second) == [text_of(first + second)]
