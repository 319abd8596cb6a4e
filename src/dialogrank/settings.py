"""What the user chose, as every interface takes it and as folders record it. This module imports nothing heavy."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from typing import Any, TypeVar

from dialogrank.acts import DEFAULT_MODEL
from dialogrank.chapters import TOPIC_LENGTH, checked_topic_length
from dialogrank.flags.rule import Rule
from dialogrank.formats.options import ReadOptions
from dialogrank.masking.kinds import Mask, simplest
from dialogrank.salience.settings import SalienceSettings
from dialogrank.themes.settings import ThemeSettings

Group = TypeVar("Group")

# A folder that is older than a setting reads as having its default. Where the default is not what older releases did,
# the field says what they did: `field(default=..., metadata={BEFORE: ...})`.
BEFORE = "before"


@dataclass(frozen=True)
class Settings:
    reading: ReadOptions = field(default_factory=ReadOptions)
    salience: SalienceSettings = field(default_factory=SalienceSettings)
    model: str = DEFAULT_MODEL
    mask: Mask = True  # Kept as True, False, or the names of the kinds.
    metadata: str | None = None  # The path of a table to join by conversation id.
    skip: tuple[str, ...] = ()  # The names of analyses to leave out.
    themes: ThemeSettings = field(default_factory=ThemeSettings)
    rules: tuple[Rule, ...] = ()  # Beside the built-in ones. `read_rules` reads a file of them.
    topic_length: float = TOPIC_LENGTH  # Minutes. Less gives finer chapters, and more gives coarser ones.

    def __post_init__(self) -> None:
        object.__setattr__(self, "topic_length", checked_topic_length(self.topic_length))
        object.__setattr__(self, "mask", simplest(self.mask))
        rules = (Rule(**rule) if isinstance(rule, Mapping) else rule for rule in self.rules)
        object.__setattr__(self, "rules", tuple(rules))
        names = self.skip.split(",") if isinstance(self.skip, str) else self.skip
        object.__setattr__(self, "skip", tuple(sorted({name.strip().lower() for name in names} - {""})))

    @classmethod
    def of(cls, given: "Settings | SalienceSettings | None", **overrides: Any) -> "Settings":
        """What the API and the transforms take as `settings`, with those of their other arguments that are given."""
        settings = given if isinstance(given, Settings) else cls(salience=given or SalienceSettings())
        return replace(settings, **{name: value for name, value in overrides.items() if value is not None})

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Settings":
        return restore(cls, stored)

    def as_json(self) -> dict[str, Any]:
        return json.loads(json.dumps(asdict(self)))


def restore(group: type[Group], stored: Mapping[str, Any]) -> Group:
    """A dataclass of settings from the JSON that this or an earlier release stored."""
    values = {}
    for setting in fields(group):  # type: ignore[arg-type]
        if isinstance(setting.type, type) and is_dataclass(setting.type):
            values[setting.name] = restore(setting.type, stored.get(setting.name, {}))
        elif setting.name in stored or BEFORE in setting.metadata:
            values[setting.name] = stored.get(setting.name, setting.metadata.get(BEFORE))
    return group(**values)
