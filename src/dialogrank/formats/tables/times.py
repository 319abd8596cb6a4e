"""A table's time and date columns as seconds. Arrow reads the common spellings, and Python the rest."""

import unicodedata
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.records import TIMESTAMP
from dialogrank.formats import clocks
from dialogrank.formats.limits import MAX_SECONDS
from dialogrank.formats.options import UNITS_PER_SECOND, ReadOptions
from dialogrank.formats.tables.cells import Faults, as_text, mask_of

SERIAL_DAYS = "days"  # The unit of a spreadsheet's dates.
SERIAL_RANGE = (25_569, 73_050)  # 1970 to 2100.

_EPOCH_RANGE = (3e8, 7e9)  # 1979 to 2191: narrow enough that a number's size gives its unit.
_DATE_RANGE = (-2.3e9, 7.3e9)
_MISSING = frozenset(("", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n"))
_DATE_AND_CLOCK = r"^(?P<day>.{6,40}?[T ]\d\d?):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?(?P<zone>.*)$"


@dataclass
class _Parsed:
    """Each row is a bare number, an offset, a date, or missing, and is NaN in the other arrays."""

    numbers: np.ndarray
    offsets: np.ndarray
    dates: np.ndarray


def read_times(
    column: pa.Array, name: str, unit: str | None, options: ReadOptions, faults: Faults
) -> tuple[np.ndarray, np.ndarray]:
    """Seconds, NaN where missing, and which of them count from 1970."""
    if column.type == pa.float64() and not unit and not column.null_count:
        seconds = column.to_numpy(zero_copy_only=False, writable=True)
        if seconds.min(initial=0) >= 0 and seconds.max(initial=0) <= MAX_SECONDS:  # Nearly every table.
            return seconds, np.zeros(len(seconds), bool)
    parsed = _parse(column, name, options, faults)
    if unit == SERIAL_DAYS:
        seconds = _from_serial(parsed.numbers)
    else:
        seconds = parsed.numbers / UNITS_PER_SECOND[unit] if unit else _from_epoch(parsed.numbers)
    wall_clock = (seconds >= _EPOCH_RANGE[0]) | ~np.isnan(parsed.dates)
    seconds = np.fmax(np.fmax(seconds, parsed.offsets), parsed.dates)
    faults.add(seconds < 0, f"{name} is negative")
    faults.add(
        seconds > np.where(wall_clock, _EPOCH_RANGE[1], MAX_SECONDS),
        f"{name} is too large for seconds or a date; if it is in another unit, pass --time-unit",
    )
    return seconds, wall_clock


def read_dates(column: pa.Array, name: str, options: ReadOptions, faults: Faults) -> np.ndarray:
    """Seconds since 1970, NaN where missing."""
    parsed = _parse(column, name, options, faults)
    numbers = parsed.numbers
    serial = (numbers >= SERIAL_RANGE[0]) & (numbers < SERIAL_RANGE[1])
    seconds = np.where(serial, _from_serial(numbers), _from_epoch(numbers))
    for number in np.unique(numbers[(numbers >= 19_700_101) & (numbers < 21_000_000)]):
        with suppress(ValueError):
            seconds[numbers == number] = clocks.parse_date(f"{number:.0f}")
    seconds = np.fmax(seconds, parsed.dates)
    wrong = ~np.isnan(parsed.offsets) | (seconds < _DATE_RANGE[0]) | (seconds > _DATE_RANGE[1])
    faults.add(wrong, f"{name} is not a date; write it like 2024-01-31T09:30:00Z")
    return np.where(wrong, np.nan, seconds)


def as_timestamps(seconds: np.ndarray) -> pa.TimestampArray:
    missing = np.isnan(seconds)
    return pa.array(np.rint(np.where(missing, 0, seconds) * 1e6).astype(np.int64), TIMESTAMP, mask=missing)


def _from_serial(days: np.ndarray) -> np.ndarray:
    return np.round((np.clip(days, 0, 1e9) - SERIAL_RANGE[0]) * 86_400, 3)


def _from_epoch(numbers: np.ndarray) -> np.ndarray:
    """Brings a count of milli-, micro- or nanoseconds since 1970 to seconds, and leaves other numbers alone."""
    if not (numbers > _EPOCH_RANGE[1]).any():
        return numbers
    for scale in UNITS_PER_SECOND.values():
        fits = (numbers >= _EPOCH_RANGE[0] * scale) & (numbers <= _EPOCH_RANGE[1] * scale)
        numbers = np.where(fits, numbers / scale, numbers)
    return numbers


def _parse(column: pa.Array, name: str, options: ReadOptions, faults: Faults) -> _Parsed:
    parsed = _Parsed(*np.full((3, len(column)), np.nan))
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        parsed.numbers = _floats(column)
    elif pa.types.is_date(kind):
        parsed.dates = _ticks_as_seconds(column.cast(pa.timestamp("s"), safe=False))
    elif pa.types.is_timestamp(kind):
        parsed.dates = _ticks_as_seconds(column)
    elif pa.types.is_duration(kind) or pa.types.is_time(kind):
        parsed.offsets = _ticks_as_seconds(column)
    else:
        _parse_text(as_text(column), parsed, name, options, faults)
    return parsed


def _floats(column: pa.Array) -> np.ndarray:
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _ticks_as_seconds(column: pa.Array) -> np.ndarray:
    ticks = column.view(pa.int64() if column.type.bit_width == 64 else pa.int32())
    return _floats(ticks) / UNITS_PER_SECOND[column.type.unit]


def _parse_text(texts: pa.StringArray, parsed: _Parsed, name: str, options: ReadOptions, faults: Faults) -> None:
    left = np.flatnonzero(mask_of(pc.greater(pc.binary_length(texts), 0)))
    for read, into in ((_numbers, parsed.numbers), (_iso_dates, parsed.dates), (_clocks, parsed.offsets),
                       (_dates_with_clocks, parsed.dates)):  # fmt: skip
        if len(left):
            into[left] = read(texts if len(left) == len(texts) else texts.take(left), options)
            left = left[np.isnan(into[left])]
    if not len(left):
        return
    distinct = texts.take(left).dictionary_encode()
    values, reasons = np.full((3, len(distinct.dictionary)), np.nan), {}
    for index, text in enumerate(distinct.dictionary.to_pylist()):
        try:
            values[:, index] = _parse_one(unicodedata.normalize("NFKC", text[:100]), options)
        except ValueError as error:
            reasons[index] = f"{name} {text[:100]!r} {error}"
    codes = np.full(len(texts), -1)
    codes[left] = distinct.indices.to_numpy()
    parsed.numbers[left], parsed.offsets[left], parsed.dates[left] = values[:, codes[left]]
    faults.add(np.isin(codes, list(reasons)), lambda row: reasons[codes[row]])


def _parse_one(text: str, options: ReadOptions) -> tuple[float, float, float]:
    if text.lower() in _MISSING:
        return np.nan, np.nan, np.nan
    if (number := clocks.parse_number(text, options.decimal_mark)) is not None:
        return number, np.nan, np.nan
    if (offset := clocks.parse_offset(text)) is not None:
        return np.nan, offset, np.nan
    return np.nan, np.nan, clocks.parse_date(text, options.date_order)


def _numbers(texts: pa.StringArray, options: ReadOptions) -> np.ndarray:
    if options.decimal_mark == ",":
        simple = pc.match_substring_regex(texts, r"^\d+(,\d+)?$")
        return _floats(pc.if_else(simple, pc.replace_substring(texts, ",", "."), None))
    with suppress(pa.ArrowInvalid):
        _floats(texts[:16])  # A failed cast is slow, so a few values try it first.
        return _floats(texts)
    return _floats(pc.if_else(pc.match_substring_regex(texts, r"^\d+(\.\d+)?$"), texts, None))


def _iso_dates(texts: pa.StringArray, options: ReadOptions) -> np.ndarray:
    for kind in (TIMESTAMP, pa.timestamp("us")):
        with suppress(pa.ArrowInvalid):
            texts[:16].cast(kind)
            return _ticks_as_seconds(texts.cast(kind))
    return np.full(len(texts), np.nan)


def _clocks(texts: pa.StringArray, options: ReadOptions) -> np.ndarray:
    hours, minutes, seconds = map(_clock_part, pc.extract_regex(texts, f"^{clocks.CLOCK}$").flatten())
    return hours * 3600 + minutes * 60 + seconds


def _dates_with_clocks(texts: pa.StringArray, options: ReadOptions) -> np.ndarray:
    """The date parser is slow, so it sees each distinct hour once, and the minutes and seconds are added after."""
    day, minutes, seconds, zone = pc.extract_regex(texts, _DATE_AND_CLOCK).flatten()
    hours = pc.binary_join_element_wise(day, zone, ":00:00").fill_null("").dictionary_encode()
    starts = np.full(len(hours.dictionary), np.nan)
    for index, hour in enumerate(hours.dictionary.to_pylist()):
        with suppress(ValueError):
            starts[index] = clocks.parse_date(hour[:100], options.date_order)
    micros = np.rint((_clock_part(minutes) * 60 + _clock_part(seconds)) * 1e6)
    return (starts[hours.indices.to_numpy()] * 1e6 + micros) / 1e6


def _clock_part(digits: pa.StringArray) -> np.ndarray:
    return _floats(pc.utf8_lpad(pc.replace_substring(digits, ",", "."), 1, "0"))
