"""The main job: transcripts to tables."""

from collections.abc import Iterator, Sequence

import apache_beam as beam
import pyarrow.compute as pc

from dialogrank.index_store import load_index, read_version, seal_version
from dialogrank.output import Output
from dialogrank.pipelines.archive import run_over_archive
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
from dialogrank.tables import TABLES
from dialogrank.transforms.branches import FindSalience, TagActs
from dialogrank.transforms.index import BuildIndex
from dialogrank.transforms.places import place
from dialogrank.transforms.read import list_inputs
from dialogrank.transforms.write import WriteTables


def analyze(inputs: Sequence[str], folder: str, index: str | None, settings: Settings, runner: Runner) -> Output:
    """Replaces the folder's earlier output, all at once and only on success. With no `index`, builds one there."""
    out = place(folder)
    files = list_inputs(inputs, leave_out=list(filter(None, [folder, index, settings.metadata])))
    given = load_index(place(index)) if index else None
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

        written = run_over_archive(files, settings, runner, staged, process)
        new = [file for file in written.files if not file.startswith("index/")]
        counts = {
            "files": len(files) - written.skipped_inputs,
            "skipped_files": written.skipped_inputs,
            "words": _count_words(staged, new),
            **{name: written.rows[name] for name in TABLES},
        }
        new += add_empty_tables(staged, new)
        if not ranks:
            built = [file.removeprefix("index/") for file in written.files if file.startswith("index/")]
            new += [f"index/{file}" for file in seal_version(staged / "index", change.name, built)]
            ranks = copy_index(read_version(staged / "index/versions" / change.name), staged)
        new += [f"{ranks}/{file}" for file in (staged / ranks).files()]
        (staged / RUN).write_json(run_record("analyze", settings, runner, ranks, inputs=list(inputs), counts=counts))
        keep_index = bool(index) and place(index or "") == out / "index"
        change.commit([*new, RUN], remove=[RUN, *_earlier_results(out, keep_index)])
    return Output(out)


def _count_words(staged: Place, files: list[str]) -> int:
    tables = ((staged / file).read_table(columns=["word_count"]) for file in files if file.startswith("conversations/"))
    return sum(pc.sum(table["word_count"]).as_py() for table in tables)


def _earlier_results(out: Place, keep_index: bool) -> list[str]:
    kept = (f"{WORK}/", "index/")
    results = [file for file in out.files() if not file.startswith(kept) and file != RUN]
    return results + [
        f"{folder}/{file}"
        for folder in [INDEX_COPIES] + ["index"] * (not keep_index)
        for file in (out / folder).files()
    ]
