"""Reads only what is new, and takes out of stored tables what that replaces."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, astuple, dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.chunk import Chunk
from dialogrank.data.ipc import Envelope
from dialogrank.data.records import TIMESTAMP, Reading
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.reading import Piece, plan, read
from dialogrank.sequencing.rejects import reject_records
from dialogrank.storage.input_manifest import InputManifest, Sighting
from dialogrank.storage.locations import Location, locate, open_file
from dialogrank.storage.removal import Removal, drop_rows, id_hashes, is_among
from dialogrank.transforms.coders import EnvelopeCoder
from dialogrank.transforms.dataclass_transform import DataclassTransform

_OUTDATED = "outdated.json"


@dataclass(frozen=True)
class Outdated:
    """What is known to be out of date before any file is read."""

    files: list[str]  # The names of those that changed or are new.
    conversations: list[str]  # To read again, such as those that the files held before.
    aged: list[str]

    def write(self, folder: Location) -> None:
        (folder / _OUTDATED).write(json.dumps(vars(self)).encode())


@dataclass(frozen=True)
class Impact(Removal):
    """What the new input means for what is stored: the rows to remove, and what to read in their place."""

    replaces: bool = False  # Some of the conversations to remove may be stored.
    touched: np.ndarray = field(default_factory=lambda: id_hashes([]))  # The conversations to read whole.
    in_old_files: np.ndarray = field(default_factory=lambda: id_hashes([]))  # Those of them whose files are too old.
    companions: list[tuple[str, str, int]] = field(default_factory=list)  # Unchanged files that hold some of them.
    stranded: dict[str, list[str]] = field(default_factory=dict)  # Those that cannot be, by the file that is gone.


class _ImpactCoder(EnvelopeCoder):
    def encode(self, impact: Impact) -> bytes:  # type: ignore[override]
        arrays = {name: value for name, value in vars(impact).items() if isinstance(value, np.ndarray)}
        header = {name: value for name, value in vars(impact).items() if name not in arrays}
        tables = {name: pa.table({"hash": array}) for name, array in arrays.items()}
        return super().encode(Envelope(header | {"files": sorted(impact.files)}, tables))

    def decode(self, data: bytes) -> Impact:  # type: ignore[override]
        envelope = super().decode(data)
        arrays = {name: table["hash"].to_numpy() for name, table in envelope.tables.items()}
        files = frozenset(envelope.header.pop("files"))
        return Impact(files=files, **envelope.header, **arrays)


beam.coders.registry.register_coder(Impact, _ImpactCoder)


@dataclass
class ShareOut(DataclassTransform):
    """Spreads over the workers the tasks that one element calls for. A `Reshuffle` would take far longer to set up.

    Input: one element. Output: all that `work(task, element)` gives, for each of `tasks(element)`.
    """

    tasks: Callable[[Any], Iterable]
    work: Callable[[Any, Any], Iterable]
    output_type: Any

    def expand(self, single: beam.PCollection) -> beam.PCollection:
        work = beam.FlatMap(_work, self.work, beam.pvalue.AsSingleton(single)).with_output_types(self.output_type)
        return single | "List" >> beam.FlatMap(_numbered, self.tasks) | "Spread" >> beam.GroupByKey() | "Work" >> work


def _numbered(element: Any, tasks: Callable) -> Iterable[tuple[int, Any]]:
    return enumerate(tasks(element))


def _work(numbered: tuple[int, Iterable], work: Callable, element: Any) -> Iterable:
    (task,) = numbered[1]
    return work(task, element)


def sightings(reading: Reading) -> list[Sighting]:
    found = []
    for table in (reading.records, reading.rejects):
        sources = table["source"].unique().to_pylist() if len(table) else []
        for source in sources:
            ids = table["conversation_id"]
            ids = ids.filter(pc.equal(table["source"], source)) if len(sources) > 1 else ids
            found.append((source, ids.unique().drop_null().to_pylist()))
    return found


def leave_out(reading: Reading, forgotten: np.ndarray) -> Reading:
    removal = Removal(forgotten, mentions=True)
    return Reading(removal.apply(reading.records), removal.apply(reading.rejects), reading.skipped_files)


@dataclass
class CompleteConversations(DataclassTransform):
    """Adds, from files that have not changed, the other records of each conversation that new input touches.

    Input: `Reading`, of the new and changed files. Output: a pair, of `Reading`s and of one `Impact`. `notes` is the
    folder with the `InputManifest` and what is `Outdated`. One worker sees the conversations' ids, but no words.
    """

    notes: Location
    options: ReadOptions
    since: float | None

    def expand(self, readings: beam.PCollection) -> Any:
        seen = readings | "Sight" >> beam.FlatMap(sightings)
        impacts = (
            readings.pipeline
            | "Once" >> beam.Impulse()
            | "Assess" >> beam.Map(_assess, beam.pvalue.AsIter(seen), self.notes, self.since)
        )
        impact = beam.pvalue.AsSingleton(impacts)
        pieces, read_piece = (
            partial(_plan_companions, options=self.options),
            partial(_read_companion, options=self.options),
        )
        others = impacts | "Companions" >> ShareOut(pieces, read_piece, Reading)
        news = readings | "RejectStranded" >> beam.Map(_reject_stranded, impact)
        return (news, others) | "All" >> beam.Flatten(), impacts


def _assess(_: bytes, seen: Iterable[Sighting], notes: Location, since: float | None) -> Impact:
    outdated = Outdated(**(notes / _OUTDATED).read_json())
    input_manifest = InputManifest.read(notes).noting(seen)
    changed = frozenset(outdated.files)
    touched = input_manifest.conversations(changed).union(outdated.conversations)
    others = {name: source for name, source in input_manifest.holding(touched).items() if name not in changed}
    stranded = {
        name: sorted(touched.intersection(source.conversations))
        for name, source in others.items()
        if not locate(source.path).exists()
    }
    touched = touched.difference(*stranded.values())
    return Impact(
        conversations=id_hashes(touched.union(outdated.aged)),
        files=changed,
        replaces=bool(others or outdated.conversations or outdated.aged),
        touched=id_hashes(touched),
        in_old_files=id_hashes(touched & input_manifest.older_than(since) if since is not None else []),
        companions=[(each.path, name, each.size) for name, each in others.items() if name not in stranded],
        stranded=stranded,
    )


def _plan_companions(impact: Impact, options: ReadOptions) -> list[tuple]:
    return [astuple(piece) for file in impact.companions for piece in plan(*file, open_file, options)]


def _read_companion(piece: tuple, impact: Impact, options: ReadOptions) -> Iterator[Reading]:
    for reading in read(Piece(*piece), open_file, options):
        yield Reading(*(_of(table, impact.touched) for table in (reading.records, reading.rejects)))


def _of(table: pa.Table, conversations: np.ndarray) -> pa.Table:
    return table.filter(is_among(table["conversation_id"], conversations))


def _reject_stranded(reading: Reading, impact: Impact) -> Reading:
    records, rejects = reading.records, [reading.rejects]
    for name, ids in impact.stranded.items():
        hits = is_among(records["conversation_id"], id_hashes(ids))
        reason = f"the rest of this conversation was in {name}, which is gone; it stays as it was"
        records, rejects = records.filter(~hits), [*rejects, reject_records(records.filter(hits), reason)]
    return Reading(records, pa.concat_tables(rejects), reading.skipped_files)


def too_old(parts: pa.Table, in_old_files: np.ndarray, since: float) -> pa.Array:
    """The ids of the conversations that started before `since`. Those with no `started_at` go by their files."""
    latest = parts.group_by("conversation_id", use_threads=False).aggregate([("started_at", "max")])
    ids, cutoff = latest["conversation_id"].combine_chunks(), pa.scalar(datetime.fromtimestamp(since, UTC), TIMESTAMP)
    return ids.filter(pc.coalesce(pc.less(latest["started_at_max"], cutoff), pa.array(is_among(ids, in_old_files))))


def recent(chunk: Chunk, impact: Impact, since: float) -> list[Chunk]:
    old = too_old(pa.table(chunk.parts.select(["conversation_id", "started_at"])), impact.in_old_files, since)
    parts = chunk.parts.filter(pc.invert(pc.is_in(chunk.parts["conversation_id"], old))) if len(old) else chunk.parts
    return [Chunk(parts)] if len(parts) else []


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
    return [file for file in files if impact.replaces or file.startswith("rejects/")]


def _drop(file: str, impact: Impact, folder: Location, staged: Location) -> list[dict]:
    dropped = drop_rows(impact, folder, file, staged)
    return [asdict(dropped)] if dropped else []
