"""Reads labelled tables: words with `act_id` and `act`, or one act a row with `text` and `act`."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv, json

from dialogrank import ragged
from dialogrank.acts.training.corpus import LABELLED_WORDS, Corpus, changes, codes, voices
from dialogrank.chunk import Timing
from dialogrank.errors import DialogrankError
from dialogrank.sequencing.words import split_words

_TEXTS = ("conversation_id", "speaker", "word", "text", "act_id", "act", "tag", "split")
_SECONDS = ("start", "end", "last_phone_duration")


def read_table(path: Path) -> pa.Table:
    try:
        if path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
            return json.read_json(path)
        if path.suffix.lower() in (".csv", ".tsv"):
            with path.open("rb") as file:
                header = file.readline()
            parsing = csv.ParseOptions(
                max(",;\t", key=lambda mark: header.count(mark.encode())), newlines_in_values=True
            )
            names = csv.open_csv(path, parse_options=parsing).schema.names
            as_text = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
            return csv.read_csv(path, parse_options=parsing, convert_options=as_text)
        return pq.read_table(path)
    except pa.ArrowInvalid as error:
        raise DialogrankError(f"{path}: not a Parquet, CSV or JSON Lines table: {error}") from error


def corpus_from(table: pa.Table, source: str = "the table", labelled: bool = True) -> Corpus:
    """Without `labelled`, a table with no `act` column is taken too, and its acts are null."""
    given = _columns(table, source)
    by_word = "word" in given
    needed = ["conversation_id", "word" if by_word else "text"] + (["act", "act_id"][: 1 + by_word] if labelled else [])
    if missing := [name for name in needed if name not in given]:
        raise DialogrankError(
            f"{source}: no column {', '.join(missing)}. A labelled table has conversation_id and act, "
            f"with either word and act_id or text; this one has {', '.join(table.column_names)}"
        )
    words = split_words(given["word" if by_word else "text"].fill_null(""))
    offsets = ragged.offsets_of(words)
    row, sizes = ragged.owners(offsets), np.diff(offsets)
    if not len(row):
        raise DialogrankError(f"{source}: there are no words in it")
    for name in needed:
        if len(empty := np.flatnonzero(given[name].is_null().to_numpy(zero_copy_only=False) & (sizes > 0))):
            raise DialogrankError(f"{source}: row {empty[0] + 1} has no {name}")

    def column(name: str, kind: pa.DataType) -> pa.Array:
        return given[name].take(row) if name in given else pa.nulls(len(row), kind)

    columns = {field.name: column(field.name, field.type) for field in LABELLED_WORDS} | {"word": words.flatten()}
    start, end = (columns[name].to_numpy(zero_copy_only=False) for name in ("start", "end"))
    if by_word and "act_id" in given:
        act_id = codes(voices(voices(columns["conversation_id"], columns["speaker"]), columns["act_id"]))
    else:
        act_id = row
    conversation = codes(columns["conversation_id"])
    if timed := not np.isnan(start + end).any():
        place, each = np.arange(len(row)) - offsets[row], (end - start) / sizes[row]
        start, end = start + place * each, np.where(place + 1 == sizes[row], end, start + (place + 1) * each)
    timing = (Timing.WORD if by_word else Timing.SEGMENT) if timed else Timing.ESTIMATED
    columns |= {"start": start, "end": end, "act_id": act_id, "timing": np.full(len(row), timing, np.int8)}

    _, first_rows, act = np.unique(act_id, return_index=True, return_inverse=True)
    begins = np.full(len(first_rows), np.inf)
    np.minimum.at(begins, act, start if timed else 0)
    corpus = Corpus(pa.record_batch(columns, schema=LABELLED_WORDS))
    order = np.lexsort((start if timed else row, act, begins[act], conversation))
    if len(mixed := np.flatnonzero(changes(codes(columns["act"])[order]) & ~changes(act[order]))):
        raise DialogrankError(f"{source}: row {row[order[mixed[0]]] + 1} has another act than the rest of its act_id")
    return corpus.take(order)


def _columns(table: pa.Table, source: str) -> dict[str, pa.Array]:
    """The columns that matter, whatever their letter case, with blank cells as null."""
    columns = {}
    for written, values in zip(table.column_names, table.columns, strict=True):
        name = written.strip().lower().replace(" ", "_")
        try:
            if name in _TEXTS or (name in _SECONDS and pa.types.is_string(values.type)):
                values = pc.utf8_trim_whitespace(values.cast(pa.string()))
                values = pc.if_else(pc.equal(values, ""), None, values)
            if name in _SECONDS:
                values = values.cast(LABELLED_WORDS.field(name).type, safe=False)
        except pa.ArrowException as error:
            raise DialogrankError(f"{source}: column {written}: {error}") from error
        if name in _TEXTS + _SECONDS:
            columns[name] = values.combine_chunks()
    return columns
