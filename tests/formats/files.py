"""Reads bytes as a file of some name would be read."""

import io
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from dialogrank.data.records import Reading
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import plan, read

FIXTURES = Path(__file__).with_name("fixtures")


def batches(name, data, **options):
    data, settings = data.encode() if isinstance(data, str) else data, ReadOptions(**options)
    pieces = plan(name, name, len(data), lambda path: io.BytesIO(data), settings)
    return [reading for piece in pieces for reading in read(piece, lambda path: io.BytesIO(data), settings)]


def load(name, data, **options):
    parts = batches(name, data, **options)
    return Reading(
        pa.concat_tables(part.records for part in parts),
        pa.concat_tables(part.rejects for part in parts),
        sum(part.skipped_files for part in parts),
        parts[-1].whole,
    )


def rows(reading, *columns):
    """Tuples of some columns of the records; bare values if only one column is asked for."""
    values = [reading.records[column].to_pylist() for column in columns]
    return values[0] if len(columns) == 1 else list(zip(*values, strict=True))


def rejects(reading):
    return dict(zip(reading.rejects["position"].to_pylist(), reading.rejects["reason"].to_pylist(), strict=True))


def parquet_of(table, **settings):
    sink = io.BytesIO()
    pq.write_table(table, sink, **settings)
    return sink.getvalue()


def workbook_of(**sheets):
    workbook, sink = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for name, lines in sheets.items():
        sheet = workbook.create_sheet(name)
        for line in lines:
            sheet.append(line)
    workbook.save(sink)
    return sink.getvalue()
