"""Reads only what is new, and takes out of stored tables what that replaces."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, astuple, dataclass, field, replace
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa

from dialogrank.data.chunk import Chunk
from dialogrank.data.ipc import Envelope
from dialogrank.data.records import Reading, with_revision
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import Piece, plan, read
from dialogrank.masking.pseudonyms import Pseudonyms
from dialogrank.sequencing.history import STORED, reconcile
from dialogrank.sequencing.privacy import rename_reading
from dialogrank.storage.impact import Impact, assess, hours_of, sightings, too_old
from dialogrank.storage.locations import Location, open_file
from dialogrank.storage.removal import drop_rows, id_hashes, is_among
from dialogrank.transforms.coders import EnvelopeCoder
from dialogrank.transforms.dataclass_transform import DataclassTransform
from dialogrank.transforms.share_out import ShareOut

_VERDICTS = "verdicts"


class _ImpactCoder(EnvelopeCoder):
    def encode(self, impact: Impact) -> bytes:  # type: ignore[override]
        header, tables = {}, {"stored": impact.stored}
        for name, value in vars(impact).items():
            if isinstance(value, np.ndarray):
                tables[name] = pa.table({"hash": value})
            elif name != "stored":
                header[name] = sorted(value) if isinstance(value, frozenset) else value
        return super().encode(Envelope(header, tables))

    def decode(self, data: bytes) -> Impact:  # type: ignore[override]
        envelope = super().decode(data)
        values: dict[str, Any] = envelope.header | {"stored": envelope.tables.pop("stored")}
        values |= {name: table["hash"].to_numpy() for name, table in envelope.tables.items()}
        values |= {name: frozenset(values[name]) for name in ("files", "read", "mended")}
        return Impact(**values)


beam.coders.registry.register_coder(Impact, _ImpactCoder)


@dataclass
class CompleteConversations(DataclassTransform):
    """Adds, from files that have not changed, the other records of each conversation that new input touches.

    Input: `Reading`, of the new and changed files. Output: a pair, of `Reading`s and of one `Impact`. `notes` is the
    folder with the `InputManifest`, the outlines and what is `Outdated`. One worker sees the ids, but no words.
    """

    notes: Location
    options: ReadOptions
    since: float | None
    pseudonyms: Pseudonyms = field(default_factory=Pseudonyms)

    def expand(self, readings: beam.PCollection) -> Any:
        seen = readings | "Sight" >> beam.FlatMap(sightings)
        hours = readings | "Hours" >> beam.FlatMap(hours_of)
        impacts = (
            readings.pipeline
            | "Once" >> beam.Impulse()
            | "Assess" >> beam.Map(_assess, beam.pvalue.AsIter(seen), beam.pvalue.AsIter(hours), self.notes, self.since)
        )
        pieces = partial(_plan_companions, options=self.options)
        read_piece = partial(_read_companion, options=self.options, pseudonyms=self.pseudonyms)
        others = impacts | "Companions" >> ShareOut(pieces, read_piece, Reading)
        return (readings, others) | "All" >> beam.Flatten(), impacts


def _assess(_: bytes, *arguments: Any) -> Impact:
    return assess(*arguments)


def _plan_companions(impact: Impact, options: ReadOptions) -> list[tuple]:
    return [
        (revision, astuple(piece))
        for path, name, size, revision in impact.companions
        for piece in plan(path, name, size, open_file, options)
    ]


def _read_companion(task: tuple, impact: Impact, options: ReadOptions, pseudonyms: Pseudonyms) -> Iterator[Reading]:
    revision, piece = task
    for reading in read(Piece(*piece), open_file, options):
        reading = rename_reading(reading, pseudonyms)
        tables = (
            each.filter(is_among(each["conversation_id"], impact.reread)) for each in (reading.records, reading.rejects)
        )
        yield with_revision(Reading(*tables), revision)


@dataclass
class Reconcile(DataclassTransform):
    """Sets whole conversations against the parts that are stored.

    Input: `Chunk`. Output: a triple, of the `Chunk`s that are new, of the one `Impact` with the replaced parts added,
    and of dicts with the other fields of `Reconciled`.
    """

    impacts: beam.PCollection

    def expand(self, chunks: beam.PCollection) -> Any:
        step = beam.FlatMap(_reconcile, beam.pvalue.AsSingleton(self.impacts))
        results = chunks | "Match" >> step.with_outputs(_VERDICTS, main="chunks")
        results.chunks.element_type, results.verdicts.element_type = Chunk, dict
        impacts = self.impacts | "Replaced" >> beam.Map(_with_replaced, beam.pvalue.AsIter(results.verdicts))
        return results.chunks, impacts, results.verdicts


def _reconcile(chunk: Chunk, impact: Impact) -> Iterator[Any]:
    verdict = vars(reconcile(chunk, impact.stored))
    if len(new := verdict.pop("chunk")):
        yield new
    yield beam.pvalue.TaggedOutput(_VERDICTS, verdict)


def _with_replaced(impact: Impact, verdicts: Iterable[dict]) -> Impact:
    replaced = id_hashes(name for verdict in verdicts for name in verdict["replaced"])
    return replace(impact, parts=np.concatenate([impact.parts, replaced]), stored=STORED.empty_table())


def recent(chunk: Chunk, impact: Impact, since: float) -> list[Chunk]:
    is_old = too_old(chunk.parts, impact.in_old_files, since)
    return [] if is_old.all() else [Chunk(chunk.parts.filter(~is_old)) if is_old.any() else chunk]


@dataclass
class DropRows(DataclassTransform):
    """Stages what is to remain of those `files` of `folder` that hold rows to remove.

    Input: one `Impact`. Output: the fields of a `Dropped`, for each such file.
    """

    folder: Location
    files: Sequence[str]
    staged: Location

    def expand(self, impacts: beam.PCollection) -> beam.PCollection:
        drop = partial(_drop, folder=self.folder, staged=self.staged)
        return impacts | ShareOut(partial(_candidates, files=self.files), drop, dict)


def _candidates(impact: Impact, files: Sequence[str]) -> list[str]:
    return [file for file in files if len(impact.parts) or file.startswith("rejects/")]


def _drop(file: str, impact: Impact, folder: Location, staged: Location) -> list[dict]:
    dropped = drop_rows(impact, folder, file, staged)
    return [asdict(dropped)] if dropped else []
