"""The main job: transcripts to tables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import apache_beam as beam
import pyarrow.compute as pc

from dialogrank.index_store import current_version, seal_version
from dialogrank.output import Output
from dialogrank.pipelines.archive import Written, run_over_archive
from dialogrank.pipelines.output_folder import (
    INDEX_COPIES,
    RUN,
    add_empty_tables,
    claim_output,
    copy_index,
    run_record,
    share_model,
)
from dialogrank.pipelines.runner import Runner
from dialogrank.pipelines.settings import Settings
from dialogrank.places import Place
from dialogrank.publishing import WORK, Change
from dialogrank.report import write_report
from dialogrank.tables import TABLES
from dialogrank.transforms.branches import FindSalience, TagActs
from dialogrank.transforms.index import BuildIndex
from dialogrank.transforms.places import place
from dialogrank.transforms.read import list_inputs
from dialogrank.transforms.write import WriteTables


def analyze(inputs: Sequence[str], folder: str, index: str | None, settings: Settings, runner: Runner) -> None:
    """Replaces the folder's earlier output, all at once and only on success. With no `index`, builds one there."""
    out = place(folder)
    files = list_inputs(inputs, leave_out=list(filter(None, [folder, index, settings.metadata])))
    given = current_version(place(index)) if index else None
    with claim_output(out, "analyze"), Change.begin(out) as change:
        staged = change.staged
        model = share_model(settings.model, staged, runner)
        ranks = copy_index(given, staged) if given else None

        def process(chunks: beam.PCollection) -> Iterator[beam.PCollection]:
            if ranks:
                version = (staged / ranks).path
            else:
                version, receipts = chunks | BuildIndex((staged / "index").path, change.name, settings.salience)
                yield receipts | "InIndex" >> beam.MapTuple(lambda file, rows: (f"index/{file}", rows))
            yield chunks | TagActs(model) | "WriteActs" >> WriteTables(staged.path)
            yield chunks | FindSalience(version, settings.salience) | "WriteSalience" >> WriteTables(staged.path)

        record = partial(run_record, "analyze", replace(settings, model=model), runner.name, inputs=list(inputs))
        keep_index = index is not None and place(index) == out / "index"
        publish = partial(_publish, change, record, ranks, len(files), keep_index)
        run_over_archive(files, settings, runner, change, process, publish)


def _publish(
    change: Change, record: Callable[..., dict], ranks: str | None, inputs: int, keep_index: bool, written: Written
) -> None:
    staged = change.staged
    new = [file for file in written.files if not file.startswith("index/")]
    counts = {
        "files": inputs - written.skipped_inputs,
        "skipped_files": written.skipped_inputs,
        "words": _count_words(staged, new),
        **{name: written.rows[name] for name in TABLES},
    }
    new += add_empty_tables(staged, new)
    if not ranks:
        built = [file.removeprefix("index/") for file in written.files if file.startswith("index/")]
        new += [f"index/{file}" for file in seal_version(staged / "index", change.name, built)]
        ranks = copy_index(staged / "index/versions" / change.name, staged)
    new += [f"{ranks}/{file}" for file in (staged / ranks).files()]
    (staged / RUN).write_json(record(ranks, counts=counts))
    change.commit([*new, RUN], remove=[RUN, *_earlier_results(change.folder, keep_index, ranks)])
    write_report(Output(change.folder))


def _count_words(staged: Place, files: list[str]) -> int:
    tables = ((staged / file).read_table(columns=["word_count"]) for file in files if file.startswith("conversations/"))
    return sum(pc.sum(table["word_count"]).as_py() for table in tables)


def _earlier_results(out: Place, keep_index: bool, ranks: str) -> list[str]:
    results = [file for file in out.files() if not file.startswith((f"{WORK}/", "index/")) and file != RUN]
    replaced = [INDEX_COPIES] if keep_index else [INDEX_COPIES, "index/versions", "index/counts", "index/rejects"]
    entries = [f"{folder}/{name}" for folder in replaced for name in (out / folder).entries()]
    return results + [entry for entry in entries if entry != ranks] + ["index/current.json"] * (not keep_index)
