"""Applies masking to everything that leaves the sequencer: words, speakers, metadata and rejects."""

import pyarrow as pa

from dialogrank import ragged
from dialogrank.chunk import PARTS, WORD, Chunk
from dialogrank.masking import MaskStage, mask_raw, mask_speakers, mask_text
from dialogrank.stage import run_stage


def mask_chunk(chunk: Chunk, state: pa.Table | None) -> tuple[Chunk, pa.Table]:
    chunk, state = run_stage(MaskStage(), chunk, state)
    return _mask_metadata(_mask_speakers(chunk)), state


def mask_rejects(rejects: pa.Table) -> pa.Table:
    for name, mask in (("reason", mask_text), ("raw", mask_raw)):
        rejects = rejects.set_column(rejects.schema.get_field_index(name), name, mask(rejects[name].combine_chunks()))
    return rejects


def _mask_speakers(chunk: Chunk) -> Chunk:
    speakers = chunk.words.field("speaker").dictionary_encode()
    masked = mask_speakers(speakers.dictionary)
    if masked.equals(speakers.dictionary):
        return chunk
    columns = chunk.words.flatten()
    columns[WORD.get_field_index("speaker")] = masked.take(speakers.indices)
    return chunk.with_words(ragged.as_lists(chunk.offsets, pa.StructArray.from_arrays(columns, fields=list(WORD))))


def _mask_metadata(chunk: Chunk) -> Chunk:
    maps = chunk.parts["metadata"]
    if not len(maps.items):
        return chunk
    values = maps.items.dictionary_encode()
    masked = pa.MapArray.from_arrays(maps.offsets, maps.keys, mask_text(values.dictionary).take(values.indices))
    return Chunk(chunk.parts.set_column(PARTS.get_field_index("metadata"), "metadata", masked))
