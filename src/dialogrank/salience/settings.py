"""What a user may set about ranks, windows and alerts. This module imports nothing heavy."""

import math
from dataclasses import dataclass

from dialogrank.errors import DialogrankError

SCORINGS = ("default", "paper", "printed")
MAX_HOPS_IN_WINDOW = 1000  # Each word is ranked once for every hop that it stays in the window.


@dataclass(frozen=True)
class SalienceSettings:
    """Survives `SalienceSettings(**json.loads(json.dumps(dataclasses.asdict(settings))))`."""

    window: float = 120.0  # Seconds.
    hop: float = 15.0  # Seconds between the window positions that are written.
    scoring: str = "default"  # "paper" gives the paper's examples; "printed" is its equation as printed.
    alpha: float | None = None  # The exponent of the rank in the denominator. None takes the scoring's own.
    threshold: float | None = None  # A static threshold for alerts, in position of the calibrated one.
    alert_rate: float = 0.02  # The share of ordinary conversations that alert, and that count as unusual.
    by_speaker: bool = False
    watch: tuple[str, ...] = ()  # Words or phrases that always alert. "customer:cancel" watches one role.
    mute: tuple[str, ...] = ()  # Terms that are never tags or alerts.
    aliases: tuple[tuple[str, ...], ...] = ()  # Each term, then the other spellings that count as it.

    def __post_init__(self) -> None:
        for name in ("window", "hop", "alpha", "threshold", "alert_rate"):
            value = getattr(self, name)
            if value is None and name in ("alpha", "threshold"):
                continue
            if not isinstance(value, int | float) or not math.isfinite(value):
                raise DialogrankError(f"{name} must be a finite number, not {value!r}")
            object.__setattr__(self, name, float(value))
        for name in ("watch", "mute"):
            terms = getattr(self, name)
            object.__setattr__(self, name, (terms,) if isinstance(terms, str) else tuple(terms))
            for term in getattr(self, name):
                if not isinstance(term, str) or not any(character.isalnum() for character in term):
                    raise DialogrankError(f"the {name} list holds {term!r}, which has no letter or digit")
        if any(isinstance(group, str) or len(group) < 2 for group in self.aliases):
            raise DialogrankError("each of the aliases must list a term and then its other spellings")
        object.__setattr__(self, "aliases", tuple(map(tuple, self.aliases)))
        if self.window <= 0 or self.hop <= 0:
            raise DialogrankError(f"window and hop must be above 0 seconds, not {self.window:g} and {self.hop:g}")
        if self.hop > self.window:
            raise DialogrankError(f"a hop of {self.hop:g} s would skip words with a window of {self.window:g} s")
        if self.hop < (shortest := max(self.window / MAX_HOPS_IN_WINDOW, 0.01)):
            raise DialogrankError(f"with a window of {self.window:g} s the hop must be at least {shortest:g} s")
        if self.scoring not in SCORINGS:
            raise DialogrankError(f"scoring must be one of {', '.join(SCORINGS)}, not {self.scoring!r}")
        if self.alpha is not None and not 0 <= self.alpha <= 10:
            raise DialogrankError(f"alpha must be from 0 to 10, not {self.alpha:g}")
        if self.threshold is not None and self.threshold < 0:
            raise DialogrankError(f"threshold must not be negative, but is {self.threshold:g}")
        if not 0 <= self.alert_rate < 1:
            raise DialogrankError(f"the alert rate is a share below 1, such as 0.02 or 2%, not {self.alert_rate:g}")
