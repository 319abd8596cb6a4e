"""Applies masking to everything that leaves the sequencer: words, speakers, metadata and rejects."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.analyses.stage import run_stage
from dialogrank.data.chunk import PARTS, Chunk
from dialogrank.masking import MaskStage, mask_raw, mask_text


def mask_chunk(chunk: Chunk, state: pa.Table | None) -> tuple[Chunk, pa.Table]:
    chunk, state = run_stage(MaskStage(), chunk, state)
    return _mask_metadata(_mask_speakers(chunk)), state


def mask_rejects(rejects: pa.Table) -> pa.Table:
    for name, mask in (("reason", mask_text), ("raw", mask_raw)):
        rejects = rejects.set_column(rejects.schema.get_field_index(name), name, mask(rejects[name].combine_chunks()))
    return rejects


def _mask_speakers(chunk: Chunk) -> Chunk:
    """A masked name gets its speaker's number, as two can look alike. A hash would let a guess be confirmed."""
    speakers = chunk.words.field("speaker")
    names = pc.unique(speakers)
    if (masked := mask_text(names)).equals(names):
        return chunk
    masked, numbers = masked.take(pc.index_in(speakers, names)), pa.array(chunk.column("channel") + 1).cast(pa.string())
    shown = pc.if_else(pc.equal(masked, speakers), speakers, pc.binary_join_element_wise(masked, numbers, " "))
    return replace(chunk, parts=chunk.with_field("speaker", shown).parts)


def _mask_metadata(chunk: Chunk) -> Chunk:
    maps = chunk.parts["metadata"]
    if not len(maps.items):
        return chunk
    masked = pa.MapArray.from_arrays(maps.offsets, maps.keys, mask_text(maps.items))
    return replace(chunk, parts=chunk.parts.set_column(PARTS.get_field_index("metadata"), "metadata", masked))
