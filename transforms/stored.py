"""Reads an output's stored words, and masks them again."""

from collections.abc import Iterator
from functools import partial

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.analyses.stage import run_stage
from dialogrank.data.chunk import Chunk
from dialogrank.masking.pseudonyms import Pseudonyms
from dialogrank.masking.stage import MaskStage
from dialogrank.sequencing.privacy import mask_rejects, masked_counts
from dialogrank.sequencing.stored import restore_chunk
from dialogrank.storage.locations import Location
from dialogrank.storage.output import Output
from dialogrank.transforms.coders import NamedTables
from dialogrank.transforms.share_out import ShareOut

_BATCH_WORDS = 2_000_000  # Each batch reads through the tables once.


def read_stored(pipeline: beam.Pipeline, out: Location, stage: MaskStage) -> tuple[beam.PCollection, ...]:
    """Chunks, rejects and counts, as sequencing gives them."""
    start = pipeline | "Stored" >> beam.Impulse()
    chunks = start | "Words" >> ShareOut(partial(_batches, out=out), partial(_masked, out=out, stage=stage), Chunk)
    rejects = start | "Rejects" >> beam.FlatMap(_rejects, out, stage.pseudonyms).with_output_types(NamedTables)
    return chunks, rejects, chunks | "Masked" >> beam.Map(masked_counts).with_output_types(dict)


def _batches(_: bytes, out: Location) -> list[list[str]]:
    sizes = Output(out).table("conversations", ["conversation_id", "word_count"])
    sizes = sizes.group_by("conversation_id").aggregate([("word_count", "sum")]).sort_by("conversation_id")
    batch = np.cumsum(sizes["word_count_sum"].to_numpy()) // _BATCH_WORDS
    return [sizes["conversation_id"].filter(batch == number).to_pylist() for number in np.unique(batch)]


def _masked(ids: list[str], _: bytes, out: Location, stage: MaskStage) -> Iterator[Chunk]:
    output, wanted = Output(out), pc.field("conversation_id").isin(ids)
    chunk = restore_chunk(output.table("conversations", None, wanted), output.table("utterances", None, wanted))
    yield run_stage(stage, chunk)[0]


def _rejects(_: bytes, out: Location, pseudonyms: Pseudonyms) -> Iterator[NamedTables]:
    for batch in Output(out).dataset("rejects").to_batches():
        if len(batch):
            yield NamedTables(rejects=mask_rejects(pa.table(batch), pseudonyms))
