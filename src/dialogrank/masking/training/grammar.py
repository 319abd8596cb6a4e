"""Expands the patterns in `data/` into labelled talk.

Under `[rule]`, each line is one way to say it. In a line, `(a|b|)` is a choice, `<rule>` is another rule, `{value}` is
made by `values.py`, `@` is filled in by the caller, and `A:` or `C:` begins a turn of the agent or the customer.
A labelled word carries its kind as one private-use character, so that text can be joined and cut freely.
"""

import random
import re
from collections.abc import Callable
from functools import cache
from importlib.resources import files

UNSURE = 15  # The label of a word that may be masked or not, which teaches nothing.
_FIRST_LABEL = 0xE000
_LABEL = re.compile("[\ue000-\ue00f]")
_CHOICE = re.compile(r"\(([^()]*)\)")


def label(text: str, kind: int) -> str:
    return " ".join(word + chr(_FIRST_LABEL + kind) for word in text.split())


def unlabel(word: str) -> tuple[str, int]:
    found = _LABEL.search(word)
    return (_LABEL.sub("", word), ord(found[0]) - _FIRST_LABEL) if found else (word, 0)


@cache
def read_sections(*names: str) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {}
    for name in names:
        for line in (files(__package__) / "data" / name).read_text("utf-8").splitlines():
            if line.startswith("["):
                lines = sections[line.strip("[]")] = []
            elif line and not line.startswith("#"):
                lines.append(line)
    return sections


def rules() -> dict[str, list[str]]:
    return read_sections("requests.txt", "talk.txt")


def expand(pattern: str, rng: random.Random, value: Callable[[str], str]) -> str:
    """One way to say `pattern`. `value` makes the values, and whatever is not a rule."""
    count = 1
    while count:
        pattern, count = _CHOICE.subn(lambda choice: rng.choice(choice[1].split("|")), pattern)

    def fill(slot: re.Match[str]) -> str:
        return expand(rng.choice(rules()[slot[1]]), rng, value) if slot[1] in rules() else value(slot[1] or slot[2])

    return re.sub(r"<([\w.]+)>|\{(\w+)\}", fill, pattern)
