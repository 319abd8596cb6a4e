"""The table given with `--metadata`: facts about conversations, by id."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from dialogrank.data.records import RECORDS
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.rejects import Unreadable
from dialogrank.formats.tables import conventions
from dialogrank.formats.tables.cells import Faults, RawRows, as_text, blank_as_null, mask_of, plain
from dialogrank.formats.tables.columns import Layout, layout_of, missing_column
from dialogrank.formats.tables.metadata import first_rows, gather_metadata
from dialogrank.formats.tables.times import as_timestamps, read_dates

FACTS = pa.schema([RECORDS.field(name) for name in ("conversation_id", "metadata", "started_at")])


def conversation_facts(groups: Iterable[RawRows], options: ReadOptions) -> pa.Table:
    """One row a conversation. Where its rows disagree in a column, the value is null, as in a transcript."""
    tables, positions = [], []
    for rows in groups:
        if rows.rejects:
            raise Unreadable(rows.rejects[0].reason, rows.rejects[0].position)
        flat = [name for name in rows.table.column_names if not pa.types.is_nested(rows.table[name].type)]
        tables.append(pa.table({name: blank_as_null(as_text(plain(rows.table[name]))) for name in flat}))
        positions.append(rows.positions)
    if not sum(map(len, positions)):
        return FACTS.empty_table()
    table = pa.concat_tables(tables, promote_options="default")
    layout = layout_of(table.column_names, options, ("conversation_id", "started_at"))
    if not (id_column := layout.fields.get("conversation_id", layout.bare_id)):
        raise Unreadable(missing_column(["conversation_id"], table.column_names))
    has_id = mask_of(plain(table[id_column]).is_valid())
    table, numbers = table.filter(has_id), np.concatenate(positions)[has_id]
    ids = plain(table[id_column]).dictionary_encode()
    owners, count = ids.indices.to_numpy(), len(ids.dictionary)
    started = np.full(count, np.nan)
    if date_column := layout.fields.get("started_at") or _start_column(table, options):
        faults = Faults()
        options = conventions.settle_options(table, Layout({"started_at": date_column}, {}), options)
        np.fmin.at(started, owners, read_dates(plain(table[date_column]), date_column, options, faults))
        if faults.reasons and "started_at" in layout.fields:
            row = min(faults.reasons)
            raise Unreadable(faults.reasons[row], int(numbers[row]))
        if faults.reasons:
            started[:], date_column = np.nan, None
    metadata = gather_metadata(table.drop_columns([id_column, *filter(None, [date_column])]), owners)
    first = first_rows(owners, count)
    objects = pa.nulls(count, pa.string()) if metadata is None else metadata.take(first)
    return pa.table([ids.dictionary, objects, as_timestamps(started)], schema=FACTS)


def _start_column(table: pa.Table, options: ReadOptions) -> str | None:
    """In a table of calls, a `start_time` or `timestamp` that holds dates is the call's start."""
    try:
        return layout_of(table.column_names, options, ("start",)).fields.get("start")
    except Unreadable:
        return None
