"""The `topics` table, which has a row for each chapter."""

import pyarrow as pa

from dialogrank.data.chunk import keyed_schema

TOPICS = keyed_schema(start=pa.float64(), end=pa.float64(), terms=pa.list_(pa.string()), title=pa.string())
