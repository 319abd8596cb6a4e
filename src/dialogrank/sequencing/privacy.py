"""Masks what `MaskStage` does not see: the ids and file names of records, and rejects. Counts what was masked."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from dialogrank.data.chunk import Chunk
from dialogrank.data.records import Reading
from dialogrank.masking.kinds import Kind
from dialogrank.masking.pseudonyms import Pseudonyms
from dialogrank.masking.text import mask_raw, mask_strings


def replace_names(
    table: pa.Table, pseudonyms: Pseudonyms, columns: tuple[str, ...] = ("conversation_id", "source")
) -> pa.Table:
    for position, name in enumerate(table.column_names if len(table) else []):
        if name in columns and table[name].type == pa.string():
            table = table.set_column(position, name, pseudonyms.replace_all(table[name].combine_chunks()))
    return table


def rename_reading(reading: Reading, pseudonyms: Pseudonyms) -> Reading:
    """For jobs that keep ids and file names elsewhere too, such as in a manifest or a checkpoint."""
    records, rejects = (replace_names(table, pseudonyms) for table in (reading.records, reading.rejects))
    return replace(reading, records=records, rejects=rejects)


def mask_rejects(rejects: pa.Table, pseudonyms: Pseudonyms | None = None) -> pa.Table:
    pseudonyms = pseudonyms or Pseudonyms.of()
    rejects = replace_names(rejects, pseudonyms, ("conversation_id", "source", "reason"))
    reason, raw = (rejects[name].combine_chunks() for name in ("reason", "raw"))
    masked = {"reason": mask_strings(reason, pseudonyms.kinds, by_form=True), "raw": mask_raw(raw, pseudonyms.kinds)}
    return pa.table({name: masked.get(name, rejects[name]) for name in rejects.column_names}, schema=rejects.schema)


def masked_counts(chunk: Chunk) -> dict[str, int]:
    """The words of each kind, as a run's counts name them."""
    kinds = chunk.words.field("personal").fill_null(0).to_numpy()
    counts = np.bincount(kinds[kinds > 0], minlength=len(Kind)).tolist()
    return {f"masked_{kind.name.lower()}": counts[kind] for kind in Kind if kind != Kind.PERSON and counts[kind]}
