"""Reads labelled data: tables of words with `act_id` and `act`, tables of one act a row, or the ICSI release."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from dialogrank.acts.training import nxt
from dialogrank.acts.training.corpus import LABELLED_WORDS, Corpus, changes, codes, voices
from dialogrank.arrays import ragged
from dialogrank.data.chunk import Timing
from dialogrank.data.ipc import single_batch
from dialogrank.errors import DialogrankError
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import read_labelled
from dialogrank.sequencing.words import split_words
from dialogrank.storage.locations import Location

_LABELS = ("act_id", "act", "tag", "split")


def read_corpus(paths: Sequence[str | Path], options: ReadOptions | None = None, labelled: bool = True) -> Corpus:
    """The files as one corpus. Without `labelled`, a table that has no acts is taken too."""
    tables = [_rows(Path(path), options or ReadOptions()) for path in paths]
    return corpus_from(pa.concat_tables(tables, promote_options="permissive"), labelled)


def _rows(path: Path, options: ReadOptions) -> pa.Table:
    if nxt.is_release(path):
        return nxt.read_release(path)
    reading, labels = read_labelled(str(path), lambda name: Location(name).open(), options, _LABELS)
    if len(reading.rejects):
        fault = reading.rejects.slice(0, 1).to_pylist()[0]
        raise DialogrankError(f"{path}, row {fault['position']}: {fault['reason']}")
    rows = reading.records
    for name in _LABELS:
        rows = rows.append_column(name, labels[name])
    return rows


def corpus_from(table: pa.Table, labelled: bool = True) -> Corpus:
    """From records that have the label columns beside them, or from a native table."""
    rows = single_batch(table)
    names = rows.column_names
    words = split_words(rows["text" if "text" in names else "word"].fill_null(""))
    offsets = ragged.offsets_of(words)
    row = ragged.owners(offsets)
    if not len(row):
        raise DialogrankError("the data has no words")

    def column(name: str, kind: pa.DataType) -> pa.Array:
        return rows[name].take(row).cast(kind) if name in names else pa.nulls(len(row), kind)

    def refuse(faulty: np.ndarray, problem: str) -> None:
        if len(faulty):
            at = rows.slice(row[faulty.min()], 1).to_pylist()[0]
            raise DialogrankError(
                f"{at.get('source', 'the table')}, row {at.get('position', row[faulty.min()] + 1)}: {problem}"
            )

    columns = {field.name: column(field.name, field.type) for field in LABELLED_WORDS if field.name != "act_id"}
    is_word = _flags(column("is_word", pa.bool_()).fill_null("text" not in names))
    given_id = column("act_id", pa.string())
    if labelled or columns["act"].null_count < len(row):
        refuse(np.flatnonzero(_flags(columns["act"].is_null())), "no `act`, and every word needs one")
        refuse(np.flatnonzero(is_word & _flags(given_id.is_null())), "no `act_id`, which says what words make one act")
    named_act = codes(voices(voices(columns["conversation_id"], columns["speaker"]), given_id))
    _, act = np.unique(np.where(_flags(given_id.is_null()), -1 - row, named_act), return_inverse=True)

    start, end = (columns[name].to_numpy(zero_copy_only=False) for name in ("start", "end"))
    conversation = codes(columns["conversation_id"])
    timed = (np.bincount(conversation, np.isnan(start + end)) == 0)[conversation]
    position, sizes = np.arange(len(row)) - offsets[row], np.diff(offsets)[row]
    each = np.nan_to_num(end - start) / sizes
    start, end = start + position * each, np.where(position + 1 == sizes, end, start + (position + 1) * each)
    timing = np.where(timed, np.where(is_word, Timing.WORD, Timing.SEGMENT), Timing.ESTIMATED).astype(np.int8)

    # Acts go by their start and then by their position in the file; a start alone is enough for that.
    time = np.where((np.bincount(conversation, np.isnan(start)) == 0)[conversation], start, 0)
    begins, first_row = np.full((2, act.max() + 1), np.inf)
    np.minimum.at(begins, act, time)
    np.minimum.at(first_row, act, row)
    order = np.lexsort((time, first_row[act], begins[act], conversation))
    refuse(
        order[changes(codes(columns["act"])[order]) & ~changes(act[order])], "its `act_id` already has another `act`"
    )
    columns |= {"word": words.flatten(), "start": start, "end": end, "timing": timing, "act_id": act}
    return Corpus(pa.record_batch(columns, schema=LABELLED_WORDS)).take(order)


def _flags(values: pa.BooleanArray) -> np.ndarray:
    return values.to_numpy(zero_copy_only=False)
