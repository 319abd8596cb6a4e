"""Reads a file of rules, and lays it over the built-in ones."""

import difflib
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from dialogrank.errors import DialogrankError
from dialogrank.flags.rule import UNANSWERED, Rule
from dialogrank.formats.toml_file import TomlFile
from dialogrank.sentiment.schema import MOODS

MAX_RULES = 200
MAX_TEXTS = 200  # Phrases or examples in one rule.
MAX_PHRASE_WORDS = 12  # A longer notice is seldom said word for word.
_DETECTORS = (*MOODS, UNANSWERED)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(re.search(r"[^\W_]", value))


def _are_texts(value: Any) -> bool:
    return _is_text(value) or (isinstance(value, list) and len(value) <= MAX_TEXTS and all(map(_is_text, value)))


def _is_amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < math.inf


_TEXTS = (_are_texts, f'up to {MAX_TEXTS} texts in quotes, such as ["one", "another"]')
_SWITCH = (lambda value: isinstance(value, bool), "true or false, with no quotes")
_SECONDS = (_is_amount, "a number of seconds, with no quotes")
_KEYS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "says": _TEXTS,
    "like": _TEXTS,
    "detects": (_DETECTORS.__contains__, f"one of {', '.join(_DETECTORS)}"),
    "threshold": (lambda value: _is_amount(value) and value <= 1, "a number from 0 to 1"),
    "role": (lambda value: isinstance(value, str), 'a role or a name in quotes, such as "agent"'),
    "within": _SECONDS,
    "last": _SECONDS,
    "required": _SWITCH,
    "before": (_are_texts, "the name of another rule, or phrases in a list"),
    "alert": _SWITCH,
    "weight": (_is_amount, "a number, 0 or more"),
    "enabled": _SWITCH,
}


def read_rules(path: str | os.PathLike[str]) -> tuple[Rule, ...]:
    """The rules of a file. One that has a built-in rule's name takes the keys that it does not give from that."""
    rules = _read(TomlFile.read(path), _builtin())
    if not rules:
        raise DialogrankError(f"{path}: it has no rules; start each with its name in brackets, as in [refund-promise]")
    return rules


def rules_in_force(own: Sequence[Rule] = ()) -> tuple[Rule, ...]:
    return tuple({rule.name: rule for rule in (*_builtin(), *own)}.values())


@cache
def _builtin() -> tuple[Rule, ...]:
    return _read(TomlFile.read(Path(__file__).with_name("data") / "builtin.toml"), ())


def _read(file: TomlFile, builtin: Sequence[Rule]) -> tuple[Rule, ...]:
    if len(file.tables) > MAX_RULES:
        raise DialogrankError(f"{file.path}: it has more than {MAX_RULES} rules")
    known, rules = {rule.name: rule for rule in builtin}, dict[str, Rule]()
    headings = {name.strip().lower(): name for name in file.tables}
    for heading, table in file.tables.items():
        name = heading.strip().lower()
        if not isinstance(table, dict) or not _is_text(name):
            raise DialogrankError(f"{file.place(heading)} is not a rule; start each with its name in single brackets")
        if headings[name] != heading:
            raise DialogrankError(f"{file.place(headings[name])} is the name of an earlier rule")
        values = dict(_checked(file, heading, table))
        if isinstance(later := values.get("before"), str) and later.strip().lower() in headings | known:
            values["before"] = later.strip().lower()
        elif isinstance(later, str):
            hint = f'to give a phrase, write ["{later}"]'
            raise DialogrankError(f"{file.place(heading, 'before')} is to come before a rule that is not there; {hint}")
        elif later is not None:
            values["before"] = f"after {name}"
            rules[values["before"]] = Rule(values["before"], says=later, enabled=False)
        rules[name] = replace(known.get(name, Rule(name)), **values)
    for name, rule in rules.items():
        if fault := _fault(rule, known | rules):
            raise DialogrankError(f"{file.place(headings.get(name) or headings[name.removeprefix('after ')])} {fault}")
    return tuple(rules.values())


def _checked(file: TomlFile, heading: str, table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for written, value in table.items():
        key = written.lower()
        if key not in _KEYS:
            near = difflib.get_close_matches(key, _KEYS, 1)
            hint = f"did you mean `{near[0]}`?" if near else f"a rule can have: {', '.join(_KEYS)}"
            raise DialogrankError(f"{file.place(heading, written)} has the unknown key `{written}`; {hint}")
        value = value.strip().lower() if key in ("role", "detects") and isinstance(value, str) else value
        if not _KEYS[key][0](value):
            raise DialogrankError(f"{file.place(heading, written)}: `{key}` must be {_KEYS[key][1]}")
        yield key, value


def _fault(rule: Rule, rules: dict[str, Rule]) -> str | None:
    if not (rule.says or rule.like or rule.detects):
        return "has nothing to match; give it `says`, `like` or `detects`"
    if any(len(phrase.split()) > MAX_PHRASE_WORDS for phrase in rule.says):
        return f"has a phrase of more than {MAX_PHRASE_WORDS} words; shorten it, or put it under `like`"
    if sum(limit is not None for limit in (rule.within, rule.last, rule.before)) > 1:
        return "can have only one of `within`, `last` and `before`"
    if rule.before == rule.name:
        return "cannot come before itself"
    if rule.is_required and UNANSWERED in (rule.detects, rules[rule.before or rule.name].detects):
        return "cannot require anything of unanswered questions"
    return None
