"""Factories and comparisons that tests share."""

import random

import numpy as np
import pyarrow as pa
import pytest

from dialogrank.analyses.stage import run_stage
from dialogrank.data.records import make_records
from dialogrank.sequencing import sequence

COMMON = "yeah so the i you we it is a to and that okay um uh right well do what can know think mm-hmm no but"
TOPICAL = """brake brakes engine tyre warranty invoice refund battery dealer service oil filter recall airbag airbags
window mirror payment loan lease radio camera sensor wiper paint door seat belt key tow garage mileage fuel clutch"""


def records_of(rows, source="test"):
    """Records from native word or turn rows."""
    columns = {
        name: [row.get(name) for row in rows]
        for name in ("speaker", "role", "start", "end", "last_phone_duration", "seq", "started_at", "sent_at")
    }
    return make_records(
        columns
        | {
            "conversation_id": [row.get("conversation_id", "call") for row in rows],
            "text": [row.get("word", row.get("text")) for row in rows],
            "is_word": ["word" in row for row in rows],
            "ended": [row.get("ended", False) for row in rows],
            "source": source,
            "position": [row.get("position", number) for number, row in enumerate(rows)],
        }
    )


def chunk_of(rows):
    """Whole, closed conversations from native word or turn rows."""
    return sequence(records_of(rows))


def random_rows(seed, conversations=3, turns=30, kind=None):
    """Synthetic talk with pauses and overlaps. `kind` is "words", "timed-turns" or "turns"; by default, any."""
    rng = random.Random(seed)
    rows = []
    for number in range(conversations):
        shape = kind or rng.choice(["words", "timed-turns", "turns"])
        vocabulary = COMMON.split() * 2 + rng.sample(TOPICAL.split(), 8) * 3 + [f"model{seed}x{number}"]
        clock, spoken = 0.0, []
        for _ in range(rng.randint(1, turns)):
            who = {"conversation_id": f"call-{number}", "speaker": rng.choice("AABBC")}
            words = rng.choices(vocabulary, k=rng.choice([1, 1, 2, 5, 9, 14, 40]))
            words[-1] += rng.choice(["", ".", "?", ",", "-"])
            clock = max(clock + rng.choice([-0.7, 0.05, 0.3, 1.2, 6.0, 40.0]) * rng.random(), 0.0)
            edges = (clock + np.cumsum([0] + [rng.uniform(0.1, 0.5) for _ in words])).round(3).tolist()
            clock = edges[-1]
            if shape == "words":
                spoken += [
                    who | {"word": w, "start": a, "end": b} for w, a, b in zip(words, edges, edges[1:], strict=False)
                ]
            else:
                times = {"start": edges[0], "end": edges[-1]} if shape == "timed-turns" else {}
                spoken.append(who | {"text": " ".join(words)} | times)
        spoken.sort(key=lambda row: row.get("start", 0))
        rows += [row | {"seq": seq} for seq, row in enumerate(spoken)]
    return rows


def random_cuts(chunk, seed):
    """The chunk's words as many small chunks, with empty rows, and some closes that come alone."""
    rng = np.random.default_rng(seed)
    at, stops, is_open = chunk.offsets[:-1].copy(), chunk.offsets[1:], np.ones(len(chunk), bool)
    while is_open.any():
        rows = np.flatnonzero(is_open & (rng.random(len(chunk)) < 0.7))
        until = np.minimum(at[rows] + rng.choice([0, 1, 2, 7, 30, 200], len(rows)), stops[rows])
        is_last = (until == stops[rows]) & (rng.random(len(rows)) < 0.5)
        yield chunk.cut(at[rows], until, rows, is_last)
        at[rows], is_open[rows] = until, ~is_last


def tables_in(rows):
    """A stage's rows, less what it makes only for the stages that follow."""
    return {name: table for name, table in rows.items() if isinstance(table, pa.Table)}


def rows_in_pieces(stage, chunk, seed):
    """What a stage gives for `random_cuts` of the chunk, by table."""
    state, outputs = None, []
    for piece in random_cuts(chunk, seed):
        rows, state = run_stage(stage, piece, state)
        outputs.append(tables_in(rows))
    return {name: pa.concat_tables([rows[name] for rows in outputs]) for name in outputs[0]}


def assert_same_rows(found, expected):
    """Two tables, or two dicts of tables, hold the same rows in any order, floats within 1e-4."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for name in expected:
            assert_same_rows(found[name], expected[name])
        return
    assert found.schema.names == expected.schema.names
    assert len(found) == len(expected)
    flat = [column for column in expected.schema if not pa.types.is_nested(column.type)]
    keys = [(column.name, "ascending") for column in sorted(flat, key=lambda c: c.name in ("score", "confidence"))]
    found, expected = found.sort_by(keys), expected.sort_by(keys)
    for column in expected.schema:
        ours, theirs = found[column.name], expected[column.name]
        if not ours.equals(theirs):
            values = theirs.to_pylist()
            wanted = (
                pytest.approx(values, rel=1e-4, abs=1e-4, nan_ok=True) if pa.types.is_floating(column.type) else values
            )
            assert ours.to_pylist() == wanted, column.name
