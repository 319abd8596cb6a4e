"""Rows of a table as records: the one place that says what a row means."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.records import Reading, make_records
from dialogrank.formats import limits
from dialogrank.formats.cleaning import LONG_WORD, has_long_word, role_of, without_html
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.pace import LOOKS_LIKE_MILLISECONDS, Pace
from dialogrank.formats.rejects import Reject, Unreadable, reject_table
from dialogrank.formats.tables import cells, conventions
from dialogrank.formats.tables.broken_rows import owner_of
from dialogrank.formats.tables.cells import Faults, Labels, RawRows, as_text, blank_as_null, mask_of
from dialogrank.formats.tables.columns import Layout, layout_of, missing_column, plain_name
from dialogrank.formats.tables.day_times import Midnights, may_be_times_of_day
from dialogrank.formats.tables.metadata import gather_metadata
from dialogrank.formats.tables.times import as_timestamps, read_dates, read_times
from dialogrank.formats.time_of_day import DAY, HOURS_AND_MINUTES

CONTENT = ("text", "word")  # A transcript has one of these columns.

_NO_CONTENT = "the row has no word or text; if it is under another name, pass --column text=NAME"
_ROUNDED_NUMBER = r"^\d[.,]\d{1,5}E\+\d\d$"
_ROUNDED_ID = "a spreadsheet has rounded the conversation id, so calls may share it; export it again with ids as text"


@dataclass
class Converter:
    """Converts one table, a stretch at a time, and remembers how it writes its numbers and dates."""

    source: str
    options: ReadOptions
    independent_rows: bool = False  # As in JSON Lines: each row has its own keys, and no other row bears on it.
    keep: Sequence[str] = ()  # Columns to put after the records' own, as text.

    def __post_init__(self) -> None:
        # The first rows settle what the columns are, so that a short last batch cannot read them another way.
        self._settled: dict[tuple[str, ...], Layout] = {}
        self._midnights = Midnights()

    def convert(self, rows: RawRows) -> Reading:
        """Raises Unreadable if the columns will not do, unless each row came with keys of its own."""
        if not len(rows.positions):
            return Reading(rejects=self._rejects(rows, {}, None))
        table = rows.table
        try:
            layout = self._layout(table, has_header=not rows.raw)
        except Unreadable as error:
            if not rows.raw:
                raise
            return Reading(rejects=self._rejects(rows, dict.fromkeys(range(len(rows.positions)), str(error)), None))
        if rows.sections:
            sources = pc.binary_join_element_wise(self.source, pa.array(rows.sections, pa.string()), "#")
        else:
            sources = pa.repeat(self.source, len(table))
        batch = _Batch(table, layout, self.options, self.independent_rows, self._midnights)
        columns, used = batch.fields(sources)
        columns |= {"source": sources, "position": rows.positions}
        records, owners = make_records(columns), batch.owners
        extras = table.drop_columns(list({*batch.layout.fields.values()}))
        for name in self.keep:
            records = records.append_column(f"kept {name}", _kept(table, name))
        if not used.all():
            records, extras, owners = records.filter(used), extras.filter(used), owners[used]
        if (metadata := gather_metadata(extras, owners)) is not None:
            records = records.set_column(records.schema.get_field_index("metadata"), "metadata", metadata)
        return Reading(records, self._rejects(rows, batch.faults.reasons, batch.ids))

    def _rejects(self, rows: RawRows, reasons: dict[int, str], ids: pa.StringArray | None) -> pa.Table:
        rejects = [
            Reject(
                int(rows.positions[row]),
                reason,
                raw,
                None if ids is None else ids[row].as_py(),
                rows.sections[row] if rows.sections else None,
            )
            for (row, reason), raw in zip(reasons.items(), _raw_rows(rows, list(reasons)), strict=True)
        ]
        known = set(ids.unique().to_pylist()) if ids is not None and rows.rejects else set()
        broken = [
            each._replace(
                conversation_id=each.conversation_id or owner_of(each.raw, rows.table.column_names, known, self.options)
            )
            for each in rows.rejects
        ]
        return reject_table(self.source, broken + rejects)

    def _layout(self, table: pa.Table, has_header: bool) -> Layout:
        layout = layout_of(table.column_names, self.options)
        if not {*CONTENT, "ended", "partial"} & set(layout.fields):
            missing = missing_column(CONTENT, table.column_names)
            raise Unreadable(
                _NO_CONTENT if self.independent_rows else missing if has_header else f"the row has {missing}"
            )
        for field, name in self.options.columns.items():
            if has_header and name and field not in (*layout.fields, *CONTENT):
                raise Unreadable(f"--column {field}={name} matches none of {', '.join(table.column_names[:20])}")
        for field, name in layout.fields.items():
            if pa.types.is_nested(table[name].type):
                raise Unreadable(f"the {field} column {name!r} holds lists or objects, not single values")
        if not self.independent_rows:
            if (names := tuple(table.column_names)) not in self._settled:
                self._settled[names] = conventions.settle_layout(table, layout, self.options)
            layout = self._settled[names]
            self.options = conventions.settle_options(table, layout, self.options)
        if layout.bare_id and {"speaker", "role"} & set(layout.fields):
            raise Unreadable(
                f"{layout.bare_id!r} may number the conversations or the rows; pass --column "
                f"conversation_id={layout.bare_id}, or --column conversation_id= if all rows are one conversation"
            )
        if layout.bare_id and not {"start", "word"} & set(layout.fields):  # One whole transcript a row.
            return replace(layout, fields=layout.fields | {"conversation_id": layout.bare_id})
        return layout


def _raw_rows(rows: RawRows, numbers: list[int]) -> list[Any]:
    if rows.raw or not numbers:
        return [rows.raw(number) for number in numbers if rows.raw]
    taken = rows.table.take(numbers)
    columns = {
        name: (column.cast(pa.string()) if pa.types.is_temporal(column.type) else column)
        for name, column in zip(taken.column_names, taken.columns, strict=True)
        if not pa.types.is_nested(column.type)
    }
    return pa.table(columns).to_pylist()


def _first_given(columns: list[pa.Array]) -> pa.Array | None:
    return pc.coalesce(*columns) if len(columns) > 1 else next(iter(columns), None)


def _kept(table: pa.Table, name: str) -> pa.StringArray:
    column = next((column for column in table.column_names if plain_name(column) == plain_name(name)), None)
    return blank_as_null(as_text(cells.plain(table[column]))) if column else pa.nulls(table.num_rows, pa.string())


class _Batch:
    """Reads each field of some rows, noting the rows at fault."""

    def __init__(
        self, table: pa.Table, layout: Layout, options: ReadOptions, independent_rows: bool, midnights: Midnights
    ) -> None:
        self.table, self.layout, self.options, self.independent_rows = table, layout, options, independent_rows
        self.faults, self.midnights = Faults(), midnights

    def fields(self, sources: pa.StringArray) -> tuple[dict[str, Any], np.ndarray]:
        """The columns of the records, and which rows are to be records."""
        self.ids, self.owners = self._ids(sources)
        ended = self._flags("ended")
        texts, is_word = self._texts()
        has_text = mask_of(pc.greater(pc.binary_length(texts), 0))
        self.faults.add(~ended & mask_of(texts.is_null()), _NO_CONTENT)
        self.faults.add(mask_of(self.ids.is_null()) & (has_text | ended), "the row has no conversation id")
        columns = {"conversation_id": self.ids, "text": blank_as_null(texts), "is_word": is_word, "ended": ended}
        columns |= self._speakers() | self._dates()
        columns |= self._times(texts)
        if (seq := self._column("seq")) is not None:
            columns["seq"] = cells.as_integers(seq, "seq", self.faults)
        # An empty cell holds no words to lose, and an interim result will come again.
        ignored = self._flags("partial") | (~has_text & ~ended & mask_of(texts.is_valid()))
        self.faults.reasons = {row: reason for row, reason in self.faults.reasons.items() if not ignored[row]}
        used = ~ignored
        used[list(self.faults.reasons)] = False
        return columns, used

    def _column(self, field: str) -> pa.Array | None:
        name = self.layout.fields.get(field)
        return None if name is None else cells.plain(self.table[name])

    def _flags(self, field: str) -> np.ndarray:
        column = self._column(field)
        return np.zeros(len(self.table), bool) if column is None else cells.as_flags(column, field, self.faults)

    def _labels(self, field: str) -> Labels | None:
        if field not in self.layout.fields:
            return None
        labels = Labels.of(self.table[self.layout.fields[field]])
        too_long = mask_of(pc.greater(pc.utf8_length(labels.values), limits.MAX_LABEL_LENGTH))
        if not too_long.any():
            return labels
        self.faults.add(too_long[labels.codes], f"{field} is longer than {limits.MAX_LABEL_LENGTH:,} characters")
        return replace(labels, values=pc.if_else(too_long, "", labels.values))

    def _ids(self, sources: pa.StringArray) -> tuple[pa.StringArray, np.ndarray]:
        """Each row's conversation, by name and by number."""
        ids = self._labels("conversation_id")
        if ids is None:
            ids = Labels.of(pa.chunked_array([sources]))
            return sources, ids.codes
        if (rounded := mask_of(pc.match_substring_regex(ids.values, _ROUNDED_NUMBER))).any():
            self.faults.add(rounded[ids.codes], _ROUNDED_ID)
        if self.independent_rows and self.table[self.layout.fields["conversation_id"]].null_count:
            named = pc.coalesce(ids.spread(ids.values), sources)
            return blank_as_null(named), Labels.of(pa.chunked_array([named])).codes
        return ids.spread(blank_as_null(ids.values)), ids.codes

    def _texts(self) -> tuple[pa.StringArray, np.ndarray]:
        names = map(self.layout.fields.get, ("word", "text"))
        words, turns = (None if name is None else as_text(cells.in_one_piece(self.table[name])) for name in names)
        turns = None if turns is None else without_html(turns)
        if words is None:
            texts = pa.nulls(len(self.table), pa.string()) if turns is None else turns
            is_word = np.zeros(len(texts), bool)
        else:
            is_word = mask_of(pc.greater(pc.binary_length(words), 0))
            texts = words if turns is None else pc.if_else(is_word, words, pc.coalesce(turns, words))
        long = mask_of(pc.greater(pc.binary_length(texts), limits.MAX_WORD_LENGTH)).copy()
        long[long] = [has_long_word(texts[row].as_py()) for row in np.flatnonzero(long)]
        self.faults.add(long, LONG_WORD)
        return texts, is_word

    def _speakers(self) -> dict[str, Any]:
        """The role stands in for a missing speaker, and a speaker such as "Agent" for a missing role."""
        speakers, roles = [], []
        for field in ("speaker", "role"):
            if (labels := self._labels(field)) is not None:
                speakers.append(labels.spread(blank_as_null(labels.values)))
                named = [role_of(**{field: value}) for value in labels.values.to_pylist()]
                roles += [labels.spread(pa.array(named, pa.string()))] if any(named) else []
        return {"speaker": _first_given(speakers), "role": _first_given(roles[::-1])}

    def _dates(self) -> dict[str, Any]:
        return {
            field: as_timestamps(read_dates(column, field, self.options, self.faults))
            for field in ("started_at", "sent_at")
            if (column := self._column(field)) is not None and not (field == "started_at" and self.layout.has_day)
        }

    def _seconds(self, field: str) -> tuple[np.ndarray, np.ndarray]:
        if (column := self._column(field)) is None:
            return np.full(len(self.table), np.nan), np.zeros(len(self.table), bool)
        if field != "duration" and self.layout.has_day:
            clock, day = (
                as_text(column),
                pc.replace_substring_regex(as_text(self._column("started_at")), "[T ]00:00.*", ""),
            )
            is_clock = pc.match_substring_regex(clock, r"^\d\d?:\d\d(:[\d.]+)?( ?[AaPp][Mm])?$")
            column = pc.coalesce(pc.if_else(is_clock, pc.binary_join_element_wise(day, clock, " "), None), clock)
        elif field != "duration" and self.layout.has_hours:
            column = pc.replace_substring_regex(as_text(column), HOURS_AND_MINUTES, r"\1:00")
        unit = self.layout.units.get(field) or self.options.time_unit
        return read_times(column, field, unit, self.options, self.faults)

    def _times(self, texts: pa.StringArray) -> dict[str, Any]:
        columns: dict[str, Any] = {}
        if (phones := self._column("last_phone_duration")) is not None:
            seconds, _ = read_times(phones, "last_phone_duration", self.options.time_unit, self.options, self.faults)
            columns["last_phone_duration"] = pa.array(np.clip(seconds, 0, 1e9), pa.float32(), from_pandas=True)
        if "start" not in self.layout.fields:
            return columns
        start, wall_clock = self._seconds("start")
        if "duration" in self.layout.fields:
            with np.errstate(invalid="ignore", over="ignore"):
                end = np.round(start + self._seconds("duration")[0], 6)
        else:
            end, end_on_wall_clock = self._seconds("end")
            end[np.isnan(start)] = np.nan
            self.faults.add((end_on_wall_clock != wall_clock) & ~np.isnan(end), "only one of start and end is a date")
        if not (self.independent_rows or wall_clock.any()) and may_be_times_of_day(self.table, self.layout.fields):
            end += DAY * (start - end > DAY / 2)
            later = DAY * self.midnights.days(start, self.ids, self.owners)
            start, end = start + later, end + later
        self.faults.add(end < start, "end is before start")
        if not (self.options.time_unit or "start" in self.layout.units):
            self._check_unit(np.where(wall_clock | np.isinf(start), np.nan, start), end, texts)
        times = {"start": pa.array(start, from_pandas=True), "end": pa.array(end, from_pandas=True)}
        return columns | times | {"wall_clock": wall_clock}

    def _check_unit(self, start: np.ndarray, end: np.ndarray, texts: pa.StringArray) -> None:
        pace = Pace(start, end, texts)
        suspect = pace.too_slow_rows() if self.independent_rows else ~np.isnan(start) & pace.too_slow_table(self.owners)
        if suspect.any():  # A clock such as 0:01:00 is in no doubt.
            suspect &= ~mask_of(pc.match_substring_regex(as_text(self._column("start")), "[:a-zA-Z]"))
            self.faults.add(suspect, LOOKS_LIKE_MILLISECONDS)
