"""What the `index` and `analyze` graphs share: reading an archive, and learning which files the job wrote."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import apache_beam as beam
import pyarrow as pa

from dialogrank.data.lanes import MAX_LANES
from dialogrank.data.records import Reading, describe_reject
from dialogrank.errors import DialogrankError
from dialogrank.pipelines.read_plan import ReadPlan
from dialogrank.pipelines.runner import Runner
from dialogrank.sequencing import Sequencer
from dialogrank.settings import Settings
from dialogrank.storage.input_manifest import InputManifest
from dialogrank.storage.locations import Location
from dialogrank.storage.publishing import Change
from dialogrank.storage.removal import Dropped, is_among
from dialogrank.transforms.read import ReadTranscripts
from dialogrank.transforms.sequence import Sequence as SequenceRecords
from dialogrank.transforms.updates import CompleteConversations, DropRows, leave_out, recent, sightings
from dialogrank.transforms.write import WriteTables

_PARALLEL_BYTES = 200_000
_LANE_BYTES = 2 << 20  # Of compressed Parquet, some hundreds of thousands of words.
_MIN_LANES = 64
_RECEIPTS = "receipts.json"

# Besides a `Receipt` for each file, the steps report these, each as a pair of its kind and a JSON value.
_RECORDS, _SKIPPED, _SEEN, _DROPPED, _INDEX = "records", "skipped", "seen", "dropped", "index"

Process = Callable[[beam.PCollection, beam.PCollection | None], Iterable[beam.PCollection]]


@dataclass(frozen=True)
class Written:
    """The outcome of a finished job. Files are relative to the staging folder."""

    files: list[str]
    rows: Counter[str]  # By the folder that holds them.
    skipped_inputs: int
    input_manifest: InputManifest
    dropped: list[Dropped]


def run_over_archive(
    read_plan: ReadPlan,
    stored: Sequence[str],
    settings: Settings,
    runner: Runner,
    change: Change,
    process: Process,
    publish: Callable[[Written], None],
) -> None:
    """Runs `process`, which takes whole conversations as chunks and gives collections of receipts. Adds `rejects/`.

    Where the job adds to earlier ones, `process` also gets the one `Removal` of what is replaced, which is applied here
    to the table files in `stored`. `publish` is called once all is written. It may run on a worker, so it uses only
    locations and plain values.
    """
    size, staged = sum(file.size for file in read_plan.files), change.staged
    read_plan.input_manifest.write(staged)
    if read_plan.is_partial:
        read_plan.outdated().write(staged)

    def build(pipeline: beam.Pipeline) -> beam.PCollection:
        readings, impacts = pipeline | ReadTranscripts(read_plan.files, settings.reading), None
        receipts = [readings | "Note" >> beam.FlatMap(_notes)]
        if len(read_plan.forgotten):
            readings = readings | "LeaveOutForgotten" >> beam.Map(leave_out, read_plan.forgotten)
        if read_plan.is_partial:
            readings, impacts = readings | CompleteConversations(staged, settings.reading, read_plan.since)
        chunks, rejects = readings | SequenceRecords(Sequencer.of(settings), lanes_for(read_plan))
        if read_plan.since is not None:
            chunks = chunks | "LeaveOutOld" >> beam.FlatMap(recent, beam.pvalue.AsSingleton(impacts), read_plan.since)
        if stored:
            dropped = impacts | DropRows(change.folder, stored, staged)
            receipts.append(dropped | "Dropped" >> beam.Map(lambda each: (_DROPPED, each)))
        receipts += [rejects | "WriteRejects" >> WriteTables(staged.path), *process(chunks, impacts)]
        for collection in receipts:
            collection.element_type = beam.typehints.KV[str, Any]
        return (
            receipts
            | "Receipts" >> beam.Flatten()
            | "Together" >> beam.GroupBy(lambda _: 0)
            | "Record" >> beam.Map(_record, staged / _RECEIPTS)
        )

    brief = replace(
        read_plan, earlier=InputManifest(), input_manifest=InputManifest(), files=[], aged=[], recalled=[]
    )  # It may travel to a worker.
    conclude = partial(_conclude, staged, brief, publish)
    runner.run_batch(build, size > _PARALLEL_BYTES, change, conclude)


def lanes_for(read_plan: ReadPlan) -> int:
    return min(max(sum(file.size for file in read_plan.files) // _LANE_BYTES, _MIN_LANES), MAX_LANES)


def index_receipt(versions: beam.PCollection) -> beam.PCollection:
    """Makes the job's end wait for `BuildIndex`, whose manifest lists its own files."""
    return versions | "IndexReceipt" >> beam.Map(lambda path: (_INDEX, path))


def _notes(reading: Reading) -> list[tuple[str, Any]]:
    counts = (_RECORDS, len(reading.records)), (_SKIPPED, reading.skipped_files)
    return [*(count for count in counts if count[1]), *((_SEEN, each) for each in sightings(reading))]


def _record(receipts: tuple[int, Iterable[tuple[str, Any]]], file: Location) -> None:
    file.write(json.dumps(list(receipts[1])).encode())


def _conclude(staged: Location, read_plan: ReadPlan, publish: Callable[[Written], None]) -> None:
    receipts: dict[str, list] = defaultdict(list)
    for kind, value in (staged / _RECEIPTS).read_json() if (staged / _RECEIPTS).exists() else []:
        receipts[kind].append(value)
    files, rows = sorted(kind for kind in receipts if "/" in kind), Counter[str]()
    for file in files:
        rows[file.rpartition("/")[0]] += receipts[file][0]
    input_manifest = InputManifest.read(staged).noting(receipts[_SEEN])
    if len(read_plan.forgotten):
        ids = pa.array(list({each for _, seen in receipts[_SEEN] for each in seen}), pa.string())
        input_manifest = input_manifest.without(set(ids.filter(is_among(ids, read_plan.forgotten)).to_pylist()))
    dropped = [Dropped(**each) for each in receipts[_DROPPED]]
    written = Written(files, rows, read_plan.skipped + sum(receipts[_SKIPPED]), input_manifest, dropped)
    all_rejected = rows["rejects"] and not (receipts[_RECORDS] or read_plan.passed_over)
    if all_rejected or not (read_plan.is_partial or receipts[_INDEX] or rows.keys() - {"rejects"}):
        raise DialogrankError(f"no input could be read: {why_nothing(written, staged)}")
    publish(written)


def why_nothing(written: Written, staged: Location) -> str:
    if not written.files:
        if written.input_manifest.barred:
            return "the files hold no words, other than those of forgotten conversations"
        return "the files are not transcripts" if written.skipped_inputs else "the files hold no words"
    first = (staged / written.files[0]).read_table().slice(0, 1).to_pylist()[0]
    more = written.rows["rejects"] - 1
    return describe_reject(first) + (f" (and {more:,} more)" if more else "")
