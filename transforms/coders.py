"""Beam coders for the elements that pass between dialogrank's transforms. They write Arrow IPC, never pickle."""

import pyarrow as pa
from apache_beam import coders

from dialogrank.chunk import Chunk
from dialogrank.ipc import Envelope, Tables, from_bytes, pack, single_batch, to_bytes, unpack
from dialogrank.records import Reading
from dialogrank.transforms.spill import fetch, store


class NamedTables(dict[str, pa.Table]):
    """Arrow tables by name, such as finished rows by output table. A class of its own, so as to have a coder."""


class _ArrowCoder(coders.Coder):
    def estimate_size(self, value: object) -> int:
        """Beam would otherwise encode elements just to measure them."""
        return 1 << 20


class ChunkCoder(_ArrowCoder):
    def encode(self, chunk: Chunk) -> bytes:
        return store(to_bytes(chunk.parts))

    def decode(self, data: bytes) -> Chunk:
        return Chunk(single_batch(from_bytes(fetch(data))))


class EnvelopeCoder(_ArrowCoder):
    def encode(self, envelope: Envelope) -> bytes:
        return store(envelope.to_bytes())

    def decode(self, data: bytes) -> Envelope:
        return Envelope.from_bytes(fetch(data))


class ReadingCoder(_ArrowCoder):
    def encode(self, reading: Reading) -> bytes:
        header = {"skipped_files": reading.skipped_files, "whole": reading.whole}
        return EnvelopeCoder().encode(Envelope(header, {"records": reading.records, "rejects": reading.rejects}))

    def decode(self, data: bytes) -> Reading:
        envelope = EnvelopeCoder().decode(data)
        return Reading(**envelope.tables, **envelope.header)


class NamedTablesCoder(_ArrowCoder):
    def encode(self, tables: Tables) -> bytes:
        return store(pack(tables))

    def decode(self, data: bytes) -> NamedTables:
        return NamedTables(unpack(fetch(data)))


coders.registry.register_coder(Chunk, ChunkCoder)
coders.registry.register_coder(Reading, ReadingCoder)
coders.registry.register_coder(NamedTables, NamedTablesCoder)
coders.registry.register_coder(Envelope, EnvelopeCoder)
