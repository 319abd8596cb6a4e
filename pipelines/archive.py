"""What the `index` and `analyze` graphs share: reading an archive, and learning which files the job wrote."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.chunk import Chunk, part_names
from dialogrank.data.lanes import MAX_LANES
from dialogrank.data.records import Reading, describe_reject
from dialogrank.errors import DialogrankError
from dialogrank.formats.options import READ_AS
from dialogrank.formats.rejects import EMPTY_FILE, EMPTY_TABLE
from dialogrank.masking.pseudonyms import Pseudonyms
from dialogrank.pipelines.read_plan import ReadPlan
from dialogrank.pipelines.runner import Runner
from dialogrank.sequencing import Sequencer
from dialogrank.sequencing.history import OUTLINES, as_stored, outline_parts
from dialogrank.sequencing.privacy import rename_reading
from dialogrank.settings import Settings
from dialogrank.storage.forgotten import Forgotten
from dialogrank.storage.impact import Impact, Outdated, sightings
from dialogrank.storage.input_manifest import INPUT_MANIFEST, InputManifest, file_of
from dialogrank.storage.locations import Location
from dialogrank.storage.outlines import OUTLINES_FILE, read_outlines, write_outlines
from dialogrank.storage.parquet import write_part
from dialogrank.storage.publishing import Change
from dialogrank.storage.removal import Dropped, id_hashes
from dialogrank.transforms.read import ReadTranscripts
from dialogrank.transforms.sequence import Sequence as SequenceRecords
from dialogrank.transforms.updates import CompleteConversations, DropRows, Reconcile, recent
from dialogrank.transforms.write import WriteTables

_PARALLEL_BYTES = 200_000
_LANE_BYTES = 2 << 20  # Of compressed Parquet, some hundreds of thousands of words.
_MIN_LANES = 64
_RECEIPTS = "receipts.json"
_OUTLINES = "outlines"

# Besides a `Receipt` for each file, the steps report these, each as a pair of its kind and a JSON value.
_RECORDS, _SEEN, _FORGOTTEN, _COUNTS, _VERDICTS = "records", "seen", "forgotten", "counts", "verdicts"
_DROPPED, _INDEX = "dropped", "index"

Process = Callable[[beam.PCollection, beam.PCollection | None], Iterable[beam.PCollection]]


@dataclass(frozen=True)
class Written:
    """The outcome of a finished job. Files are relative to the staging folder."""

    files: list[str]
    rows: Counter[str]  # By the folder that holds them.
    counts: Counter[str]  # Of what this job met in its input, such as `skipped_files` and `copied_conversations`.
    manifest: InputManifest
    outlines: pa.Table
    dropped: list[Dropped]
    missing: list[str]  # The parts that the input of a job which replaces a folder had to hold, and did not.

    def write_history(self, folder: Location) -> list[str]:
        """Writes what later jobs need to know of the input, and returns the names of the files."""
        self.manifest.write(folder)
        write_outlines(self.outlines, folder)
        return [INPUT_MANIFEST, OUTLINES_FILE]


def run_over_archive(
    plan: ReadPlan,
    stored: Sequence[str],
    settings: Settings,
    runner: Runner,
    change: Change,
    process: Process,
    publish: Callable[[Written], None],
    instead: Callable[[beam.Pipeline], tuple[beam.PCollection, ...]] | None = None,
) -> None:
    """Runs `process`, which takes whole conversations as chunks and gives collections of receipts. Adds `rejects/`.

    Where the job adds to earlier ones, `process` also gets the one `Removal` of what is replaced, which is applied here
    to the table files in `stored`. `publish` is called once all is written. It may run on a worker, so it uses only
    locations and plain values. `instead` gives chunks, rejects and counts in the place of the files'.
    """
    size, staged = sum(file.size for file in plan.files), change.staged
    plan.manifest.write(staged)
    write_outlines(plan.outlines, staged)
    if plan.is_partial:
        plan.outdated().write(staged)

    def build(pipeline: beam.Pipeline) -> beam.PCollection:
        readings, impacts, receipts = pipeline | ReadTranscripts(plan.files, settings.reading), None, []
        if plan.forgotten:
            receipts.append(
                readings | "NoteForgotten" >> beam.FlatMap(_forgotten_sources, plan.forgotten, plan.pseudonyms)
            )
            readings = readings | "LeaveOutForgotten" >> beam.Map(plan.forgotten.leave_out, plan.pseudonyms)
        readings = readings | "Rename" >> beam.Map(rename_reading, plan.pseudonyms)
        receipts.append(readings | "Note" >> beam.FlatMap(_notes))
        if plan.is_partial:
            readings, impacts = readings | CompleteConversations(staged, settings.reading, plan.since, plan.pseudonyms)
            if plan.forgotten:
                readings = readings | "LeaveOutForgottenCompanions" >> beam.Map(
                    plan.forgotten.leave_out, plan.pseudonyms
                )
        sequencer = Sequencer.of(settings, kept=plan.pseudonyms.kept)
        chunks, rejects, counts = (
            instead(pipeline) if instead else readings | SequenceRecords(sequencer, lanes_for(plan), with_counts=True)
        )
        receipts.append(counts | "Counts" >> _labelled(_COUNTS))
        if plan.since is not None:
            chunks = chunks | "LeaveOutOld" >> beam.FlatMap(recent, beam.pvalue.AsSingleton(impacts), plan.since)
        if plan.adds:
            chunks, impacts, verdicts = chunks | Reconcile(impacts)
            receipts.append(verdicts | "Verdicts" >> _labelled(_VERDICTS))
        elif len(plan.outlines):
            required = pipeline | "Start" >> beam.Impulse() | "Required" >> beam.Map(_required, staged)
            receipts.append((chunks | Reconcile(required))[2] | "Verdicts" >> _labelled(_VERDICTS))
        if stored:
            receipts.append(impacts | DropRows(change.folder, stored, staged) | "Dropped" >> _labelled(_DROPPED))
        receipts.append(chunks | "Outline" >> beam.Map(_write_outlines, staged))
        receipts += [rejects | "WriteRejects" >> WriteTables(staged.path), *process(chunks, impacts)]
        for collection in receipts:
            collection.element_type = beam.typehints.KV[str, Any]
        return (
            receipts
            | "Receipts" >> beam.Flatten()
            | "Together" >> beam.GroupBy(lambda _: 0)
            | "Record" >> beam.Map(_record, staged / _RECEIPTS)
        )

    counts = Counter(skipped_files=plan.skipped, copied_files=plan.copies)
    conclude = partial(
        _conclude, staged, _Expected(plan.adds, plan.is_partial, plan.passed_over, counts, plan.pseudonyms), publish
    )
    runner.run_batch(build, size > _PARALLEL_BYTES, change, conclude)


@dataclass(frozen=True)
class _Expected:
    """What concluding needs of the `ReadPlan`, which is too large to send to a worker."""

    adds: bool
    is_partial: bool
    passed_over: int
    counts: Counter[str]
    pseudonyms: Pseudonyms


def lanes_for(plan: ReadPlan) -> int:
    return min(max(sum(file.size for file in plan.files) // _LANE_BYTES, _MIN_LANES), MAX_LANES)


def index_receipt(versions: beam.PCollection) -> beam.PCollection:
    """Makes the job's end wait for `BuildIndex`, whose manifest lists its own files."""
    return versions | "IndexReceipt" >> _labelled(_INDEX)


def _labelled(kind: str) -> beam.PTransform:
    return beam.Map(lambda value: (kind, value))


def _notes(reading: Reading) -> Iterator[tuple[str, Any]]:
    if len(reading.records):
        yield _RECORDS, len(reading.records)
    if reading.format:
        yield _COUNTS, {READ_AS + reading.format: 1}
    if reading.skipped_files:
        yield _COUNTS, {"skipped_files": reading.skipped_files}
    yield from ((_SEEN, each) for each in sightings(reading))


def _forgotten_sources(reading: Reading, forgotten: Forgotten, pseudonyms: Pseudonyms) -> Iterator[tuple[str, Any]]:
    for source, ids in sightings(reading):
        if np.isin(id_hashes([*ids, *pseudonyms.changes(pa.array(ids, pa.string()))[1]]), forgotten.ids).any():
            yield _FORGOTTEN, source


def _required(_: bytes, staged: Location) -> Impact:
    outlines = read_outlines(staged)
    yes = np.ones(len(outlines), bool)
    return Impact(stored=as_stored(outlines, is_edited=yes, has_one_file=yes))


def _write_outlines(chunk: Chunk, staged: Location) -> tuple[str, str]:
    return _OUTLINES, write_part(outline_parts(chunk), staged, _OUTLINES)


def _record(receipts: tuple[int, Iterable[tuple[str, Any]]], file: Location) -> None:
    file.write(json.dumps(list(receipts[1])).encode())


def _conclude(staged: Location, expected: _Expected, publish: Callable[[Written], None]) -> None:
    receipts: dict[str, list] = defaultdict(list)
    for kind, value in (staged / _RECEIPTS).read_json() if (staged / _RECEIPTS).exists() else []:
        receipts[kind].append(value)
    files, rows = sorted(kind for kind in receipts if "/" in kind), Counter[str]()
    for file in files:
        rows[file.rpartition("/")[0]] += receipts[file][0]
    counts = Counter(expected.counts)
    for each in receipts[_COUNTS]:
        counts.update(each)

    manifest = InputManifest.read(staged).noting(receipts[_SEEN])
    # A file that holds only forgotten conversations may be named after one.
    suspects = {file_of(source, manifest.sources) for source in receipts[_FORGOTTEN]}
    manifest = manifest.barring({name for name in suspects if not manifest.sources[name].conversations})

    before = read_outlines(staged)
    replaced, unchanged = (
        [name for each in receipts[_VERDICTS] for name in each[kind]] for kind in ("replaced", "unchanged")
    )
    unmatched = _other_parts(before, [*replaced, *unchanged])
    outlines = [(staged / file).read_table().cast(OUTLINES) for file in receipts[_OUTLINES]]
    if expected.adds:
        counts["copied_conversations"] += sum(each["copies"] for each in receipts[_VERDICTS])
        matched = {name.rpartition("/")[0] for name in (*replaced, *unchanged)}
        manifest = manifest.settling(matched.difference(unmatched["conversation_id"].unique().to_pylist()))
        outlines.insert(0, _other_parts(before, [*replaced, *Outdated.read(staged).aged]))
    written = Written(
        files,
        rows,
        counts,
        manifest.sealed(expected.pseudonyms),
        pa.concat_tables([OUTLINES.empty_table(), *outlines]),
        [Dropped(**each) for each in receipts[_DROPPED]],
        [] if expected.adds else unmatched["conversation_id"].to_pylist(),
    )
    all_rejected = rows["rejects"] and not (receipts[_RECORDS] or expected.passed_over)
    if all_rejected and expected.adds:  # The export of a night with no calls is no failure.
        reasons = ((staged / file).read_table(columns=["reason"])[0] for file in files if file.startswith("rejects/"))
        all_rejected = any(set(each.to_pylist()) - {EMPTY_FILE, EMPTY_TABLE} for each in reasons)
    if all_rejected or not (expected.is_partial or receipts[_INDEX] or rows.keys() - {"rejects"}):
        raise DialogrankError(f"no input could be read: {why_nothing(written, staged)}")
    publish(written)


def _other_parts(parts: pa.Table, names: list[str]) -> pa.Table:
    return parts.filter(pc.invert(pc.is_in(part_names(parts), pa.array(names, pa.string())))) if names else parts


def why_nothing(written: Written, staged: Location) -> str:
    if not written.files:
        if written.manifest.barred:
            return "the files hold no words, other than those of forgotten conversations"
        return "the files are not transcripts" if written.counts["skipped_files"] else "the files hold no words"
    first = (staged / written.files[0]).read_table().slice(0, 1).to_pylist()[0]
    more = written.rows["rejects"] - 1
    return describe_reject(first) + (f" (and {more:,} more)" if more else "")
