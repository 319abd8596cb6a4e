"""The batch pass on its own: transcripts to a new version of an index."""

from collections.abc import Sequence

import apache_beam as beam

from dialogrank.index_store import is_index_file, seal_version
from dialogrank.pipelines.archive import Written, run_over_archive
from dialogrank.pipelines.runner import Runner
from dialogrank.pipelines.settings import Settings
from dialogrank.publishing import Change, claim
from dialogrank.transforms.index import BuildIndex
from dialogrank.transforms.places import place
from dialogrank.transforms.read import list_inputs


def build_index(inputs: Sequence[str], folder: str, settings: Settings, runner: Runner) -> None:
    target = place(folder)
    files = list_inputs(inputs, leave_out=[folder, *filter(None, [settings.metadata])])
    with claim(target, is_index_file), Change.begin(target) as change:

        def process(chunks: beam.PCollection) -> list[beam.PCollection]:
            _, receipts = chunks | BuildIndex(change.staged.path, change.name, settings.salience)
            return [receipts]

        def publish(written: Written) -> None:
            old_rejects = [file for file in target.files() if file.startswith("rejects/")]
            change.commit(seal_version(change.staged, change.name, written.files), remove=old_rejects)

        run_over_archive(files, settings, runner, change, process, publish)
