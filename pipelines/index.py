"""The batch pass on its own: transcripts to a new version of an index."""

from collections.abc import Sequence
from dataclasses import dataclass

from dialogrank.index_store import is_index_file, read_version, seal_version
from dialogrank.pipelines.archive import Written, run_over_archive
from dialogrank.pipelines.runner import Runner
from dialogrank.pipelines.settings import Settings
from dialogrank.publishing import Change, claim
from dialogrank.salience.index import Index
from dialogrank.transforms.index import BuildIndex
from dialogrank.transforms.places import place
from dialogrank.transforms.read import list_inputs


@dataclass(frozen=True)
class Indexed:
    index: Index
    written: Written


def build_index(inputs: Sequence[str], folder: str, settings: Settings, runner: Runner) -> Indexed:
    target = place(folder)
    files = list_inputs(inputs, leave_out=[folder, *filter(None, [settings.metadata])])
    with claim(target, is_index_file), Change.begin(target) as change:
        build = BuildIndex(change.staged.path, change.name, settings.salience)
        written = run_over_archive(files, settings, runner, change.staged, lambda chunks: [(chunks | build).receipts])
        old_rejects = [file for file in target.files() if file.startswith("rejects/")]
        change.commit(seal_version(change.staged, change.name, written.files), remove=old_rejects)
    return Indexed(read_version(target / "versions" / change.name), written)
