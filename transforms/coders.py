"""Beam coders for the elements that pass between dialogrank's transforms. They write Arrow IPC, never pickle."""

import pyarrow as pa
from apache_beam import coders

from dialogrank.data.chunk import Chunk
from dialogrank.data.ipc import Envelope, Tables, single_batch
from dialogrank.data.records import Reading
from dialogrank.transforms.spill import fetch, store


class NamedTables(dict[str, pa.Table]):
    """Arrow tables by name, such as finished rows by output table. A class of its own, so as to have a coder."""


class _ArrowCoder(coders.Coder):
    def estimate_size(self, value: object) -> int:
        """Beam would otherwise encode elements just to measure them."""
        return 1 << 20


class ChunkCoder(_ArrowCoder):
    def encode(self, chunk: Chunk) -> bytes:
        return store({"parts": pa.table(chunk.parts), "spellings": pa.table({"word": chunk.spellings})})

    def decode(self, data: bytes) -> Chunk:
        tables = fetch(data)
        return Chunk(single_batch(tables["parts"]), single_batch(tables["spellings"])["word"])


class EnvelopeCoder(_ArrowCoder):
    def encode(self, envelope: Envelope) -> bytes:
        return store(envelope.to_tables())

    def decode(self, data: bytes) -> Envelope:
        return Envelope.from_tables(fetch(data))


class ReadingCoder(_ArrowCoder):
    def encode(self, reading: Reading) -> bytes:
        header = {"skipped_files": reading.skipped_files, "whole": reading.whole, "format": reading.format}
        return EnvelopeCoder().encode(Envelope(header, {"records": reading.records, "rejects": reading.rejects}))

    def decode(self, data: bytes) -> Reading:
        envelope = EnvelopeCoder().decode(data)
        return Reading(**envelope.tables, **envelope.header)


class NamedTablesCoder(_ArrowCoder):
    def encode(self, tables: Tables) -> bytes:
        return store(tables)

    def decode(self, data: bytes) -> NamedTables:
        return NamedTables(fetch(data))


coders.registry.register_coder(Chunk, ChunkCoder)
coders.registry.register_coder(Reading, ReadingCoder)
coders.registry.register_coder(NamedTables, NamedTablesCoder)
coders.registry.register_coder(Envelope, EnvelopeCoder)
