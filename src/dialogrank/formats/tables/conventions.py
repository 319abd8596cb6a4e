"""What a table's rows, taken together, show of how it was written.

Live messages and JSON Lines get none of this: each row must read the same whichever rows it arrives with.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.formats import clocks
from dialogrank.formats.cleaning import bytes_of
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.tables.cells import Faults, as_integers, as_text, plain
from dialogrank.formats.tables.columns import DAYS_OF_TURNS, Layout, plain_name
from dialogrank.formats.tables.day_times import has_hours_and_minutes, has_times_of_day
from dialogrank.formats.tables.times import SERIAL_DAYS, SERIAL_RANGE, read_dates

_TIMES = ("start", "end", "duration")


def settle_options(table: pa.Table, layout: Layout, options: ReadOptions) -> ReadOptions:
    """Fills in the decimal mark and the date order where some value proves them."""

    def texts(fields: tuple[str, ...], wanted: Callable[[pa.StringArray], bool]) -> pa.ChunkedArray:
        columns = (plain(table[layout.fields[field]]) for field in fields if field in layout.fields)
        strings = (column.cast(pa.string()) for column in columns if _is_text(column))
        return pa.chunked_array([as_text(column) for column in strings if wanted(column)], pa.string())

    if not options.decimal_mark and len(texts(_TIMES, lambda column: ord(",") in bytes_of(column))):
        times = texts(_TIMES, lambda column: True)
        marks = [mark for mark in ".," if pc.any(pc.match_substring_regex(times, _proof_of(mark))).as_py()]
        options = replace(options, decimal_mark=marks[0] if len(marks) == 1 else None)
    if not options.date_order:
        dates = texts(("start", "end", "started_at", "sent_at"), _may_have_dates)
        if len(dates):
            dates = dates.filter(pc.match_substring_regex(dates, clocks.NUMERIC_DATE))
            days = pc.utf8_slice_codeunits(dates, 0, 10).unique().to_pylist()
            options = replace(options, date_order=clocks.date_order_of(days))
    return options


def _may_have_dates(column: pa.StringArray) -> bool:
    """Dates with points need no proof, as they put the day first."""
    data = bytes_of(column)
    return ord("/") in data or ord("-") in data


def _is_text(column: pa.Array) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def _proof_of(mark: str) -> str:
    """Matches a number in which the mark cannot be setting thousands apart."""
    return rf"^((0|\d{{4,}}|\d+([^\d:{mark}]\d{{3}})+)[{mark}]\d+|\d+[{mark}](\d\d?|\d{{4,}}))$"


def settle_layout(table: pa.Table, layout: Layout, options: ReadOptions) -> Layout:
    """Decides the columns whose names alone do not say what they are."""
    fields, units = dict(layout.fields), dict(layout.units)
    if layout.bare_id and _repeats(table, [layout.bare_id]):
        fields["conversation_id"] = layout.bare_id
    if layout.turn_number and _numbers_turns(table, layout.turn_number, fields):
        fields["seq"] = layout.turn_number
    if "start" in fields and _holds_serial_dates(table, fields["start"]):
        units = {"start": SERIAL_DAYS, "end": SERIAL_DAYS} | units
    if "start" not in options.columns and _is_start_of_call(table, fields, options):
        fields["started_at"] = fields.pop("start")
        fields.pop("end", None)
    elif not {"start", "started_at"} & set(options.columns) and _is_time_of_turn(table, fields, options):
        fields["start"] = fields.pop("started_at")
    is_row_number = "speaker" in fields or "role" in fields
    bare_id = None if is_row_number or "conversation_id" in fields else layout.bare_id
    has_day = layout.has_day or (_has_days(fields) and has_times_of_day(table, fields))
    return Layout(fields, units, bare_id, has_hours=has_hours_and_minutes(table, fields), has_day=has_day)


def _repeats(table: pa.Table, names: list[str]) -> bool:
    keys = pa.table({name: as_text(plain(table[name])) for name in names})
    keys = keys.filter(pc.greater(pc.binary_length(keys[names[0]]), 0))
    return keys.group_by(names, use_threads=False).aggregate([]).num_rows < keys.num_rows


def _numbers_turns(table: pa.Table, column: str, fields: dict[str, str]) -> bool:
    faults = Faults()
    as_integers(plain(table[column]), column, faults)
    keys = [column, *(fields[field] for field in ("conversation_id", "speaker") if field in fields)]
    return not faults.reasons and not _repeats(table, keys)


def _is_start_of_call(table: pa.Table, fields: dict[str, str], options: ReadOptions) -> bool:
    """A `start_time` that is one date on all of a conversation's turns is the start of the call, not of the turn."""
    if fields.get("start", "start") == "start" or "conversation_id" not in fields or "started_at" in fields:
        return False
    top = table[:1000]
    ids, starts = (as_text(plain(top[fields[field]])).to_pylist() for field in ("conversation_id", "start"))
    if len(set(zip(ids, starts, strict=True))) > len(set(ids)) or 2 * len(set(ids)) > len(ids):
        return False
    return not np.isnan(_dates_in(top[fields["start"]], options)).any()


def _is_time_of_turn(table: pa.Table, fields: dict[str, str], options: ReadOptions) -> bool:
    """A lone `date` whose time of day changes within a conversation is the time of the turn, not of the call."""
    if "start" in fields or not {"speaker", "role"} & set(fields) or not _has_days(fields):
        return False
    top = table[:1000]
    dates = _dates_in(top[fields["started_at"]], options)
    ids = as_text(plain(top[fields["conversation_id"]])).to_pylist() if "conversation_id" in fields else [""] * len(top)
    times = {(name, date % 86_400) for name, date in zip(ids, dates, strict=True) if not np.isnan(date)}
    return len(times) > len(set(ids))


def _has_days(fields: dict[str, str]) -> bool:
    return plain_name(fields.get("started_at", "")) in DAYS_OF_TURNS


def _dates_in(column: pa.ChunkedArray, options: ReadOptions) -> np.ndarray:
    return read_dates(plain(column), "date", replace(options, date_order=options.date_order or "dmy"), Faults())


def _holds_serial_dates(table: pa.Table, name: str) -> bool:
    """Numbers such as 45355.39583 are days if rows follow each other too fast for them to be seconds."""
    if not any(word in plain_name(name) for word in ("time", "date", "created", "sent")):
        return False
    try:
        days = pc.replace_substring(as_text(plain(table[name][:1000])), ",", ".")
        days = days.filter(pc.not_equal(days, "")).cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return False
    if len(days) < 2 or not ((days >= SERIAL_RANGE[0]) & (days < SERIAL_RANGE[1])).all():
        return False
    gaps = np.diff(np.unique(days))
    return bool(len(gaps) and np.quantile(gaps, 0.25, method="lower") < 0.01)
