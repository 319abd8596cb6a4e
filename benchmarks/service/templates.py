"""Draws synthetic sentences from the patterns in `templates.toml`."""

import random
import re
import tomllib
from pathlib import Path

PATTERNS = tomllib.loads(Path(__file__).with_name("templates.toml").read_text("utf-8"))
_LISTS = {name: lines for group in PATTERNS.values() for name, lines in group.items()}


def sentence(name: str, draw: random.Random) -> str:
    text = f"<{name}>"
    while found := re.search(r"<([^<>]+)>|\{([^{}]*)\}", text):
        options = _LISTS[found[1]] if found[1] else found[2].split("|")
        text = text[: found.start()] + draw.choice(options) + text[found.end() :]
    return text[0].upper() + text[1:]
