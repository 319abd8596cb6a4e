"""A made-up labelled corpus whose acts are easy to learn."""

import random

import pyarrow as pa

from dialogrank.acts.training.tables import corpus_from

THINGS = ["brakes", "invoice", "engine", "battery", "mirror", "radio"]
PHRASES = {
    "ask": ["What about the {}?", "Where is my {} now?", "Why?"],
    "tell": ["The {} is fine.", "We fixed your {} today.", "It works."],
    "nod": ["Mm-hmm.", "Yeah.", "Right."],
}


def act_rows(seed=0, conversations=12, acts=25):
    """One act a row."""
    rng, rows = random.Random(seed), []
    for number in range(conversations):
        clock = 0.0
        for _ in range(acts):
            act = rng.choice(list(PHRASES))
            text = rng.choice(PHRASES[act]).format(rng.choice(THINGS))
            end = round(clock + 0.25 * len(text.split()), 2)
            who = {"conversation_id": f"call-{number}", "speaker": rng.choice("AAB")}
            rows.append(who | {"text": text, "start": clock, "end": end, "act": act})
            clock = round(end + rng.choice([0, 0.2, 0.9, 4]), 2)
    return rows


def word_rows(seed=0, conversations=12, acts=25):
    """The same talk, one word a row."""
    return [
        {name: row[name] for name in ("conversation_id", "speaker", "act")}
        | {
            "word": word,
            "start": row["start"] + 0.25 * place,
            "end": row["start"] + 0.25 * place + 0.24,
            "act_id": act_id,
        }
        for act_id, row in enumerate(act_rows(seed, conversations, acts))
        for place, word in enumerate(row["text"].split())
    ]


def corpus_of(rows):
    return corpus_from(pa.Table.from_pylist(rows))
