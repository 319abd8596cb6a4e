"""The files of one index version. Queries read the ranks from here, without loading the references."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dialogrank.errors import DialogrankError
from dialogrank.storage.versions import check_format

FORMAT = 1  # Covers the files, and the way that terms become keys.
ABOUT_FILE, TERMS_FILE, SAMPLE_FILE = "salience.json", "terms.parquet", "sample.parquet"


def learned_file(analysis: str, table: str) -> str:
    return f"learned/{analysis}/{table}.parquet"


@contextmanager
def reading(read: Callable[[str], bytes]) -> Iterator[dict[str, Any]]:
    """Gives the content of `ABOUT_FILE`. What goes wrong in the block is reported as damage to the index."""
    try:
        about = json.loads(read(ABOUT_FILE))
        check_format(about["format"], FORMAT, "the index")
        yield about
    except (ValueError, KeyError, TypeError) as error:
        raise DialogrankError(f"the index is damaged ({error}); build it again") from error


def read_learned(
    read: Callable[[str], bytes], analysis: str, names: Sequence[str] | None = None
) -> dict[str, pa.Table]:
    """What an analysis learned: all its tables, or those of `names` that it has."""
    with reading(read) as about:
        stored = about.get("learned", {}).get(analysis, [])
        return {name: read_table(read(learned_file(analysis, name))) for name in stored if not names or name in names}


def read_table(data: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(data)).read()


def table_bytes(table: pa.Table, **options: object) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **options)
    return sink.getvalue().to_pybytes()
