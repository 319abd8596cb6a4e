"""Rewrites each version of an index without the conversations."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from uuid import uuid4

from dialogrank.analyses.branches import merge_rows
from dialogrank.analyses.stage import Rows
from dialogrank.pipelines.forget.eraser import Eraser
from dialogrank.salience.settings import SalienceSettings
from dialogrank.storage import index_store as store
from dialogrank.storage.input_manifest import InputManifest
from dialogrank.storage.locations import Location
from dialogrank.storage.removal import Removal
from dialogrank.transforms.coders import NamedTables
from dialogrank.transforms.index import Draft, MergeSubtotals, Subtotal


@dataclass
class IndexEraser(Eraser):
    successors: dict[str, Location] = field(default_factory=dict)  # Where each version, by its digest, is once cleaned.
    in_service: str = ""

    def stage(self) -> Callable[[], None]:
        folder, removal = self.change.folder, self.removal
        current, sources = store.current_version(folder), set[str]()
        new: list[str] = []
        retired: list[Location] = []
        # Versions share count files, and go on sharing what remains of them.
        subtract = cache(lambda file, shards: list(self._draft(current, shards).subtract(file, removal)))
        for version in store.all_versions(folder):
            manifest, input_manifest = store.read_manifest(version), InputManifest.read(version)
            cleaned, emptied = self.clean_manifest(input_manifest)
            successor, sources = version, sources | emptied
            if cleaned != input_manifest:
                draft = self._draft(version, manifest["shards"], SalienceSettings(**manifest["salience"]))
                subtotals = [subtotal for file in draft.affected(removal) for subtotal in subtract(file, draft.shards)]
                _write(draft, subtotals, removal)
                successor = draft.version
                new += store.seal_version(successor, cleaned, manifest)
                retired.append(version)
            self.successors[manifest["version"]] = successor
            if version == current:
                self.in_service = manifest["version"]
                pointer = [store.put_in_service(successor)] if successor != version else []
        rejects = [f"rejects/{file}" for file in (folder / "rejects").files() if file.endswith(".parquet")]
        dropped = self.drop(rejects, sources)
        new += [each.remainder for each in dropped if each.remainder]
        self.outcome.versions[folder.path] = len(retired)

        def commit() -> None:
            self.change.commit([*dict.fromkeys(new), *pointer], remove=[each.file for each in dropped])
            store.sweep(folder, retired)

        return commit

    def _draft(self, base: Location, shards: int, settings: SalienceSettings | None = None) -> Draft:
        """Under a new name, so that a reader never mixes old files with new, and a stream takes it up."""
        name = f"{store.made_at(base)}-{uuid4().hex[:6]}"
        return Draft(self.change.staged / "versions" / name, settings or SalienceSettings(), shards, base)


def _write(draft: Draft, subtotals: list[Subtotal], removal: Removal) -> None:
    """The steps of `BuildIndex`, in this process."""
    by_key: dict[int, list[Rows]] = defaultdict(list)
    for key, tables in [*subtotals, *draft.blanks()]:
        by_key[key].append(tables)
    pruned = [
        draft.prune((key, MergeSubtotals().compact(NamedTables(merge_rows(each))))) for key, each in by_key.items()
    ]
    draft.rank((0, [tables for _, tables in pruned]), removal)
