"""The synthetic service talk in this folder. A language model wrote and labelled all of it.

`moods.tsv` has single turns, with a sentiment from -2 to 2 and their moods. `calls.tsv` has whole calls and chats, one
dialog act a row; a question's `answers` is the row of its call, from 1, that answers it, or `open` or `rhetorical`.
"""

import csv
import re
from pathlib import Path

SHARED = Path(__file__).resolve().parents[3] / "shared"
_SPLITS = ("train", "train", "train", "train", "dev", "test")


def _rows(name: str) -> list[dict]:
    with Path(__file__).with_name(name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def moods() -> list[dict]:
    return [row | {"split": _SPLITS[number % 6]} for number, row in enumerate(_rows("moods.tsv"))]


def calls() -> list[dict]:
    rows = _rows("calls.tsv")
    splits = {call: _SPLITS[number % 6] for number, call in enumerate(dict.fromkeys(row["call"] for row in rows))}
    return [row | {"split": splits[row["call"]]} for row in rows]


def as_spoken(text: str) -> str:
    """As a recogniser with no punctuation writes it."""
    return " ".join(re.sub(r"[.,?!;:…\"]+(?=\s|$)|[-—–]+$", "", text.lower()).split()) or text
