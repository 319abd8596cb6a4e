"""What the `index` and `analyze` graphs share: reading an archive, and learning which files the job wrote."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import apache_beam as beam

from dialogrank.errors import DialogrankError
from dialogrank.inputs import InputFile
from dialogrank.pipelines.runner import Runner
from dialogrank.pipelines.settings import Settings
from dialogrank.places import Place
from dialogrank.publishing import Change
from dialogrank.records import Reading, describe_reject
from dialogrank.transforms.places import place
from dialogrank.transforms.read import ReadTranscripts
from dialogrank.transforms.sequence import MAX_LANES
from dialogrank.transforms.sequence import Sequence as SequenceRecords
from dialogrank.transforms.write import Receipt, WriteTables

_PARALLEL_BYTES = 200_000
_LANE_BYTES = 2 << 20  # Of compressed Parquet, some hundreds of thousands of words.
_MIN_LANES = 64
_SKIPPED = "skipped"
_RECEIPTS = "receipts.json"


@dataclass(frozen=True)
class Written:
    """The files of a finished job, relative to the staging folder."""

    files: list[str]
    rows: Counter[str]  # By the folder that holds them.
    skipped_inputs: int


def run_over_archive(
    inputs: Sequence[InputFile],
    settings: Settings,
    runner: Runner,
    change: Change,
    process: Callable[[beam.PCollection], Iterable[beam.PCollection]],
    publish: Callable[[Written], None],
) -> None:
    """Runs `process`, which takes whole conversations as chunks and gives collections of receipts. Adds `rejects/`.

    `publish` is called once all is written. It may run on a worker, so it uses only places and plain values.
    """
    size, staged = sum(file.size for file in inputs), change.staged
    lanes = min(max(size // _LANE_BYTES, _MIN_LANES), MAX_LANES)

    def build(pipeline: beam.Pipeline) -> beam.PCollection:
        readings = pipeline | ReadTranscripts(inputs, settings.reading)
        chunks, rejects = readings | SequenceRecords(settings.sequencer(), lanes)
        receipts = [
            readings | "CountSkipped" >> beam.FlatMap(_skipped),
            rejects | "WriteRejects" >> WriteTables(staged.path),
            *process(chunks),
        ]
        return (
            receipts
            | "Receipts" >> beam.Flatten()
            | "Together" >> beam.GroupBy(lambda _: 0)
            | "Record" >> beam.Map(_record, (staged / _RECEIPTS).path)
        )

    runner.run_batch(build, size > _PARALLEL_BYTES, change, lambda: publish(_read_receipts(staged)))


def _read_receipts(staged: Place) -> Written:
    receipts = (staged / _RECEIPTS).read_json() if (staged / _RECEIPTS).exists() else []
    rows: Counter[str] = Counter()
    for file, count in receipts:
        rows[file.rpartition("/")[0] or file] += count
    written = Written(sorted(file for file, _ in receipts if file != _SKIPPED), rows, rows.pop(_SKIPPED, 0))
    if all(file.startswith("rejects/") for file in written.files):
        raise DialogrankError(f"no input could be read: {_why_nothing(written, staged)}")
    return written


def _skipped(reading: Reading) -> list[Receipt]:
    return [(_SKIPPED, reading.skipped_files)] if reading.skipped_files else []


def _record(receipts: tuple[int, Iterable[Receipt]], path: str) -> None:
    place(path).write_json(list(receipts[1]))


def _why_nothing(written: Written, staged: Place) -> str:
    if not written.files:
        return "the files are not transcripts" if written.skipped_inputs else "the files hold no words"
    first = (staged / written.files[0]).read_table().slice(0, 1).to_pylist()[0]
    more = written.rows["rejects"] - 1
    return describe_reject(first) + (f" (and {more:,} more)" if more else "")
