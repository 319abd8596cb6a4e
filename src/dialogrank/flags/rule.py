"""What a rule can say. This module imports nothing heavy."""

from dataclasses import dataclass

UNANSWERED = "unanswered"  # `detects` takes it as well as the moods.


@dataclass(frozen=True)
class Rule:
    """It matches what meets any of `says`, `like` and `detects`."""

    name: str
    says: tuple[str, ...] = ()  # By words, in any inflection.
    like: tuple[str, ...] = ()  # By meaning.
    detects: str | None = None  # By a shipped model.
    threshold: float | None = None  # The least score for `like` or `detects`.
    role: str | None = None
    within: float | None = None  # Seconds from the start.
    last: float | None = None  # Seconds before the end.
    required: bool = False
    before: str | None = None  # It is required before the first match of the rule with this name.
    alert: bool = False
    weight: float = 1.0  # How much a flag says that a supervisor is needed.
    enabled: bool = True  # One that is not raises no flags, but another's `before` can name it.

    def __post_init__(self) -> None:
        for name in ("says", "like"):  # JSON gives lists.
            texts = getattr(self, name)
            object.__setattr__(self, name, (texts,) if isinstance(texts, str) else tuple(texts))

    @property
    def is_required(self) -> bool:
        return self.required or self.before is not None
