"""Synthetic help-line calls on a few routine subjects, and a way to analyze them."""

import random

from dialogrank.analyses.corpus import index_chunks
from dialogrank.analyses.stage import run_stage
from dialogrank.salience.settings import SalienceSettings
from dialogrank.salience.stage import SalienceStage
from tests.helpers import COMMON, chunk_of

SUBJECTS = {
    "billing": "invoice payment balance statement fee autopay bank charge",
    "service": "oil filter tyre rotation appointment dealer mileage shuttle",
    "app": "password login phone screen bluetooth pairing update reset",
    "accident": "airbag crash deploy ambulance injury collision police hospital",
}
GREETING = "Thank you for calling Norvale Motors, how may I help?"


def say(subject, rng, words=12):
    return " ".join(
        rng.choice(SUBJECTS[subject].split() if rng.random() < 0.3 else COMMON.split()) for _ in range(words)
    )


def call(name, subject, turns=12, seed=0):
    rng = random.Random(f"{name}{seed}")
    texts = [GREETING, *(say(subject, rng) for _ in range(turns))]
    roles = ["agent", "customer"]
    return [
        {"conversation_id": name, "speaker": "AB"[turn % 2], "role": roles[turn % 2], "text": text}
        for turn, text in enumerate(texts)
    ]


def routine_calls(count, prefix="call"):
    subjects = list(SUBJECTS)[:3]
    return [row for n in range(count) for row in call(f"{prefix}-{n}", subjects[n % 3], turns=6 + n % 17)]


def timed(*turns, name="call"):
    """Rows from (start, text) or (start, text, speaker, role). A turn lasts a second."""
    columns = ("start", "text", "speaker", "role")
    return [
        {"conversation_id": name, "speaker": "A", "end": turn[0] + 1} | dict(zip(columns, turn, strict=False))
        for turn in turns
    ]


def analyze(rows, index=None, **settings):
    chunk, settings = chunk_of(rows), SalienceSettings(**settings)
    tables, _ = run_stage(SalienceStage(index or index_chunks([chunk], settings), settings), chunk)
    return {name: table.to_pylist() for name, table in tables.items()}


def column(rows, name, **where):
    return [row[name] for row in rows if all(row[key] == value for key, value in where.items())]
