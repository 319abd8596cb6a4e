"""Settings for reading, which settle what a file leaves ambiguous."""

import codecs
import re
from dataclasses import dataclass, field

from dialogrank.errors import DialogrankError

FIELDS = (
    "conversation_id",
    "speaker",
    "role",
    "word",
    "text",
    "start",
    "end",
    "duration",
    "last_phone_duration",
    "started_at",
    "seq",
    "sent_at",
    "ended",
    "partial",
)
UNITS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
DATE_ORDERS = ("dmy", "mdy")
DECIMAL_MARKS = (".", ",")
READ_AS = "read_as_"  # Among a run's counts, comes before the name of a format.


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is left unset is worked out from each file. `ReadOptions(**dataclasses.asdict(options))` round-trips."""

    columns: dict[str, str] = field(default_factory=dict)  # Field to column name; "" says that there is no such column.
    time_unit: str | None = None  # Of the numbers in a table's `start`, `end` and `duration`.
    date_order: str | None = None
    decimal_mark: str | None = None
    encoding: str | None = None
    layout: str | None = None  # Of the line that opens a turn in plain text, such as "{time} <{name}> {text}".

    def __post_init__(self) -> None:
        slots = re.findall(r"\{(\w+)\}", self.layout or "{name}")
        if "name" not in slots or len(set(slots)) < len(slots) or set(slots) - {"name", "time", "text", "any"}:
            raise DialogrankError("a layout has {name}, and perhaps {time}, {text} and {any}, each only once")
        for name, column in self.columns.items():
            _check_choice("field", name, FIELDS)
            if not isinstance(column, str):
                raise DialogrankError(f"the column for {name} must be given by name, not as {column!r}")
        _check_choice("time unit", self.time_unit, tuple(UNITS_PER_SECOND))
        _check_choice("date order", self.date_order, DATE_ORDERS)
        _check_choice("decimal mark", self.decimal_mark, DECIMAL_MARKS)
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except (LookupError, UnicodeError):
                raise DialogrankError(f"unknown text encoding {self.encoding!r}; try utf-8 or cp1252") from None


def _check_choice(what: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise DialogrankError(f"unknown {what} {value!r}; choose from {', '.join(map(repr, choices))}")
