"""Formats that hold one recording."""

from typing import Any

SUFFIXES = ()


def text_format(opening: str, suffix: str) -> Any:
    return None


def read_text(*arguments: Any) -> Any:
    raise NotImplementedError


def read_json(*arguments: Any) -> Any:
    return None
