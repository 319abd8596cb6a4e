"""What a user may set about themes. This module imports nothing heavy."""

import re
from dataclasses import dataclass
from typing import NamedTuple


class CustomTheme(NamedTuple):
    name: str
    replaces: tuple[str, ...] = ()  # The names or ids of found themes, which are renamed and merged.
    examples: tuple[str, ...] = ()  # Reasons that belong to it.


@dataclass(frozen=True)
class ThemeSettings:
    """An index remembers both, so None stands for what it was built with."""

    encoder: str | None = None  # A Sentence Transformers model, by name or folder, in place of the shipped one.
    custom: tuple[CustomTheme, ...] | None = None

    def __post_init__(self) -> None:
        if self.custom is not None:  # JSON gives lists.
            themes = (CustomTheme(name, tuple(replaces), tuple(examples)) for name, replaces, examples in self.custom)
            object.__setattr__(self, "custom", tuple(themes))


def slug(name: str) -> str:
    """The id of a theme that is first given this name."""
    return re.sub(r"[\s,()'/&]+", "-", name.lower()).strip("-")
