"""What a user may set about a stream. This module imports nothing heavy."""

import math
from dataclasses import dataclass, field

from dialogrank.errors import DialogrankError


@dataclass(frozen=True)
class LiveSettings:
    """Times are in seconds."""

    lateness: float = 10.0  # How long a record waits for others that belong before it.
    idle: float = 1800.0  # The silence that closes a conversation. Longer than a caller will hold.
    roll: float = 60.0  # The mean time between a busy stream's files.
    until_idle: float = math.inf  # Stop when the source has had nothing for this long.
    alerts: str = "-"
    kafka: dict[str, str] = field(default_factory=dict, repr=False)  # The client's settings, which can be secret.

    def __post_init__(self) -> None:
        if not 0 <= self.lateness < math.inf or not self.until_idle >= 0:
            raise DialogrankError("--lateness and --until-idle must be 0 seconds or more")
        if not (0 < self.idle < math.inf and 0 < self.roll < math.inf):
            raise DialogrankError("--idle and --roll must be above 0 seconds")

    def as_json(self) -> dict[str, float | str]:
        return {"lateness": self.lateness, "idle": self.idle, "roll": self.roll, "alerts": self.alerts}
