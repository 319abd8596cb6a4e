"""The outlines that an output, and each version of an index, keeps of its conversations, beside its input manifest."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.data.chunk import KEY, part_names
from dialogrank.data.ipc import conform
from dialogrank.salience.indexing import WHOLE
from dialogrank.sequencing.history import OUTLINES
from dialogrank.sequencing.occasions import part_spans
from dialogrank.sequencing.outlines import sample_runs, word_hashes
from dialogrank.sequencing.words import split_words
from dialogrank.storage.index_store import folder_of, read_manifest
from dialogrank.storage.locations import Location
from dialogrank.storage.output import Output
from dialogrank.storage.parquet import to_parquet
from dialogrank.storage.publishing import WORK

OUTLINES_FILE = "outlines.parquet"
_PARTS_AT_ONCE = 20_000


def read_outlines(folder: Location) -> pa.Table:
    return (folder / OUTLINES_FILE).read_table().cast(OUTLINES)


def write_outlines(outlines: pa.Table, folder: Location) -> None:
    (folder / OUTLINES_FILE).write(to_parquet(outlines))


def index_outlines(version: Location) -> pa.Table:
    """Format 1 kept none, and its counts give only each part's date and length."""
    if (version / OUTLINES_FILE).exists():
        return read_outlines(version)
    found = [OUTLINES.empty_table()]
    for file in read_manifest(version)["counts"]:
        parts = (folder_of(version) / file).read_table().filter(pc.field("term") == WHOLE)
        found.append(_dated(parts.append_column("end", pa.repeat(0.0, len(parts))), parts["count"]))
    return pa.concat_tables(found)


def output_outlines(out: Location, among: pa.Array | None = None) -> pa.Table:
    """Of all conversations, or of those named. A stream keeps none, nor did format 1, so there the tables serve."""
    wanted = None if among is None else pc.field("conversation_id").isin(among)
    if (out / WORK / OUTLINES_FILE).exists():
        outlines = read_outlines(out / WORK)
        return outlines if wanted is None else outlines.filter(wanted)
    output = Output(out)
    parts = output.table("conversations", [*KEY.names, "started_at", "end", "word_count"], wanted)
    found = [OUTLINES.empty_table()]
    for first in range(0, len(parts), _PARTS_AT_ONCE):
        some = parts.slice(first, _PARTS_AT_ONCE).combine_chunks()
        outlines = _dated(some, some["word_count"])
        found.append(outlines.set_column(OUTLINES.get_field_index("samples"), "samples", _samples(output, some)))
    return pa.concat_tables(found)


def _dated(parts: pa.Table, words: pa.ChunkedArray) -> pa.Table:
    first, last = part_spans(parts).T
    return conform(pa.table([*parts.select(KEY.names).columns, first, last, words], OUTLINES.names[:5]), OUTLINES)


def _samples(output: Output, parts: pa.Table) -> pa.Array:
    wanted = pc.field("conversation_id").isin(parts["conversation_id"].unique())
    said = output.table("utterances", [*KEY.names, "start", "text"], wanted)
    rows = pc.index_in(part_names(said), part_names(parts).combine_chunks()).fill_null(-1).to_numpy()
    order = np.lexsort((said["start"].to_numpy(), rows))[np.count_nonzero(rows < 0) :]
    words = split_words(said["text"].take(order).combine_chunks())
    offsets = ragged.offsets_of(words)[ragged.offsets_for(rows[order], len(parts))]
    is_whole = np.diff(offsets) == parts["word_count"].to_numpy()
    samples = sample_runs(word_hashes(words.flatten().dictionary_encode()), np.unique(offsets))
    return samples.take(pa.array(np.cumsum(np.diff(offsets) > 0) - 1, mask=~is_whole))
