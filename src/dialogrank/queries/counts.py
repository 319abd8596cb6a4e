"""Reads an output folder's term counts as flat arrays, doing the work on text once for each distinct term."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dialogrank.arrays.threads import map_in_threads
from dialogrank.data.chunk import KEY
from dialogrank.errors import DialogrankError
from dialogrank.salience.schema import COUNTS
from dialogrank.salience.settings import SalienceSettings
from dialogrank.salience.terms import term_keys
from dialogrank.storage.locations import Location
from dialogrank.storage.output import Output

Found = TypeVar("Found")


@dataclass(frozen=True)
class Counts:
    """Entry `i` says that the conversation `rows[i]` said the term `terms[i]` so many times."""

    parts: pa.Table  # The conversations' `KEY`.
    rows: np.ndarray
    terms: np.ndarray
    counts: np.ndarray
    keys: np.ndarray  # Of each distinct term,
    spellings: pa.Array  # and its text.
    lengths: np.ndarray  # For each conversation, the uses of all its terms, also of those that were not read.


def read_counts(output: Output, is_wanted: Callable[[pa.Array], np.ndarray]) -> Counts:
    """The counts of all conversations, for the terms that `is_wanted` picks by their text."""

    def read(source: pq.ParquetFile) -> Counts:
        table = source.read(COUNTS.names, use_threads=False)
        names, terms = (table[name].combine_chunks() for name in ("conversation_id", "term"))
        counts, codes = table["count"].to_numpy(), terms.indices.to_numpy()
        # The counts of one conversation are written together.
        numbers, parts = names.indices.to_numpy(), table["part"].to_numpy()
        starts = np.flatnonzero((numbers[1:] != numbers[:-1]) | (parts[1:] != parts[:-1])) + 1
        starts = np.append(0, starts) if len(table) else starts
        wanted = is_wanted(terms.dictionary)
        kept = np.flatnonzero(wanted.take(codes))
        return Counts(
            parts=pa.table([names.dictionary.take(numbers[starts]), parts[starts]], schema=KEY),
            rows=np.repeat(np.arange(len(starts)), np.diff(np.searchsorted(kept, starts), append=len(kept))),
            terms=(np.cumsum(wanted) - 1)[codes[kept]],
            counts=counts[kept],
            keys=np.empty(0, np.uint64),
            spellings=terms.dictionary.filter(wanted),
            lengths=np.add.reduceat(counts, starts),
        )

    files = _read_each(output, read)
    numbers, keys, spellings = number_terms(pa.concat_arrays([file.spellings for file in files]))
    first_rows = np.cumsum([0, *(len(file.parts) for file in files)])
    first_terms = np.cumsum([0, *(len(file.spellings) for file in files)])
    return Counts(
        parts=pa.concat_tables([file.parts for file in files]).combine_chunks(),
        rows=np.concatenate([file.rows + first for file, first in zip(files, first_rows, strict=False)]),
        terms=np.concatenate([numbers[first:][file.terms] for file, first in zip(files, first_terms, strict=False)]),
        counts=np.concatenate([file.counts for file in files]),
        keys=keys,
        spellings=spellings,
        lengths=np.concatenate([file.lengths for file in files]),
    )


def counts_of(output: Output, ids: Sequence[str] | pa.Array) -> pa.Table:
    """The `counts` rows of some conversations."""
    wanted = pa.array(ids, pa.string())

    def read(source: pq.ParquetFile) -> pa.Table:
        names = source.read(["conversation_id"], use_threads=False)["conversation_id"].combine_chunks()
        is_wanted = pc.is_in(names.dictionary, wanted).to_numpy(zero_copy_only=False)
        if not is_wanted.any():
            return COUNTS.empty_table()
        rest = source.read(COUNTS.names[1:], use_threads=False)
        return (
            rest.add_column(0, "conversation_id", names)
            .take(np.flatnonzero(is_wanted.take(names.indices)))
            .cast(COUNTS)
        )

    return pa.concat_tables(_read_each(output, read)).combine_chunks()


def _read_each(output: Output, read: Callable[[pq.ParquetFile], Found]) -> list[Found]:
    """Reads the files of `counts` in parallel, with ids and terms left as the dictionaries they are stored as."""

    def open_and_read(file: Location) -> Found:
        with pq.ParquetFile(file.arrow_source(), read_dictionary=["conversation_id", "term"]) as source:
            return read(source)

    if not (files := output.files("counts")):
        raise DialogrankError(f"{output.folder} has no table 'counts'")
    return map_in_threads(open_and_read, files)


def number_terms(terms: pa.Array) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """A number for each term, singular and plural alike; and for each number its key and first spelling."""
    distinct = terms.dictionary_encode()
    keys, firsts, numbers = np.unique(term_keys(distinct.dictionary), return_index=True, return_inverse=True)
    return numbers[distinct.indices.to_numpy()], keys, distinct.dictionary.take(firsts)


def find(values: pa.Array | pa.ChunkedArray | np.ndarray, among: pa.Array | pa.ChunkedArray | np.ndarray) -> np.ndarray:
    """The position of each value in `among`, or -1."""
    among = among.combine_chunks() if isinstance(among, pa.ChunkedArray) else pa.array(among)
    return pc.index_in(values, among).fill_null(-1).to_numpy().astype(np.int64)


def find_parts(table: pa.Table, parts: pa.Table) -> np.ndarray:
    """For each row of `table`, the row of `parts` with its conversation and part, or -1."""
    ours, theirs = (
        find(rows["conversation_id"], parts["conversation_id"]) << 32 | rows["part"].to_numpy()
        for rows in (table, parts)
    )
    return find(ours, theirs)


def run_settings(output: Output) -> SalienceSettings:
    return output.settings.salience
