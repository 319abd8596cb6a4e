"""The kinds of personal data, and the choice among them."""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any

from dialogrank.errors import DialogrankError

VERSION = 2  # Of the rules and the tagger. Raise it when stored words should be masked again.


class Kind(IntEnum):
    """What a word is part of. The values are stored in checkpoints and in the tagger's weights."""

    ORDINARY = 0
    NAME = 1  # A customer's.
    ADDRESS = 2
    EMAIL = 3
    PHONE = 4
    CARD = 5  # With its security code and expiry date.
    ACCOUNT = 6  # Also member, policy, passport and social-security numbers.
    SECRET = 7  # A password, a PIN or the answer to a security question.
    USERNAME = 8
    BIRTH = 9
    PERSON = 10  # The name of anyone but the customer.
    REFERENCE = 11  # A number that identifies nobody, such as a ticket's or a price.
    NUMBER = 12  # A long number that nothing explains. Only the rules find these.


EVERY_NAME = "every-name"
DEFAULT_KINDS = tuple(Kind(value).name.lower() for value in range(Kind.NAME, Kind.BIRTH + 1))
KINDS = (*DEFAULT_KINDS, EVERY_NAME)

Mask = bool | str | Iterable[str]  # True for the default kinds, False for none, or the names of some.


def choose_kinds(mask: Mask) -> tuple[str, ...]:
    """The names of the kinds that `mask` asks for, in the order of `KINDS`. "default" stands for the default ones."""
    if isinstance(mask, bool):
        return DEFAULT_KINDS if mask else ()
    names = {name.strip().lower().replace("_", "-") for name in (mask.split(",") if isinstance(mask, str) else mask)}
    if unknown := sorted(names - {*KINDS, "default"}):
        raise DialogrankError(f"there is no kind {unknown[0]!r} to mask: choose among default, {', '.join(KINDS)}")
    names |= {*DEFAULT_KINDS} if "default" in names else set()
    names |= {"name"} if EVERY_NAME in names else set()
    return tuple(name for name in KINDS if name in names)


def simplest(mask: Mask) -> bool | tuple[str, ...]:
    """As settings record it: True for the default kinds, False for none."""
    kinds = choose_kinds(mask)
    return kinds == DEFAULT_KINDS or kinds or False


def masking_version(record: Mapping[str, Any] | None) -> int:
    """The oldest rules by which a folder's rows were masked, from its `run.json` or its manifest, if it has one."""
    return record.get("masking", 1) if record else VERSION


def hidden_kinds(mask: Mask) -> frozenset[Kind]:
    """The kinds of word that are replaced. An unexplained number could be a card, a phone or an account."""
    kinds = {Kind.PERSON if name == EVERY_NAME else Kind[name.upper()] for name in choose_kinds(mask)}
    return frozenset(kinds | {Kind.NUMBER} if kinds & {Kind.CARD, Kind.PHONE, Kind.ACCOUNT} else kinds)
