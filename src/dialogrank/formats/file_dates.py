"""The date that a recording's file or folder is named after."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import PurePosixPath

import pyarrow as pa

from dialogrank.data.records import TIMESTAMP, Reading
from dialogrank.formats.files import Piece

# Year first, since other orders are ambiguous. The marks must match, so that an id seldom passes for a date.
_DATED = re.compile(
    r"(?<!\d)(?<![0-9a-f]{4})((?:19|20)\d\d)([-_. ]?)([01]\d)\2([0-3]\d)"
    r"(?:(?:[-_T ]|[ _]at[ _])?([0-2]\d|\d(?=[.:]))([-_.:h]?)([0-5]\d)(?:(?:\6|m)([0-5]\d))?(?: ?(?i:(pm)))?)?"
    r"(?!\d)(?![0-9a-f]{4})"
)


def dated_by_path(reading: Reading, piece: Piece) -> Reading:
    """Dates a whole recording that gives no date itself."""
    records = reading.records
    if records["started_at"].null_count < len(records) or records["wall_clock"].to_numpy().any():
        return reading
    if not (reading.whole and len(records)) or (date := date_in_path(piece.path, piece.name)) is None:
        return reading
    at, dates = records.schema.get_field_index("started_at"), pa.repeat(pa.scalar(date, TIMESTAMP), len(records))
    return replace(reading, records=records.set_column(at, records.field(at), dates))


def date_in_path(path: str, name: str) -> datetime | None:
    """In UTC, from the file's name, or else the nearest folder. Of folders that `name` leaves out, only one counts."""
    levels = max(len(PurePosixPath(name).parts), 2)
    for piece in PurePosixPath(path.replace("\\", "/")).parts[::-1][:levels]:
        for found in _DATED.finditer(piece):
            year, month, day, hour, minute, second = (int(found[group] or 0) for group in (1, 3, 4, 5, 7, 8))
            for time in ((hour + 12 * bool(found[9] and hour < 12), minute, second), (0, 0, 0)):
                with suppress(ValueError):
                    return datetime(year, month, day, *time, tzinfo=UTC)
    return None
