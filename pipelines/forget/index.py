"""Rewrites each version of an index without the conversations."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from uuid import uuid4

from dialogrank.pipelines.forget.eraser import Eraser
from dialogrank.settings import Settings
from dialogrank.storage import index_store as store
from dialogrank.storage.index_draft import Draft
from dialogrank.storage.input_manifest import InputManifest
from dialogrank.storage.locations import Location
from dialogrank.storage.outlines import index_outlines, write_outlines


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
                draft = self._draft(version, manifest["shards"], Settings.from_json(manifest["settings"]))
                subtotals = [subtotal for file in draft.affected(removal) for subtotal in subtract(file, draft.shards)]
                draft.write(subtotals, removal)
                successor = draft.version
                cleaned.write(successor)
                write_outlines(self.clean_outlines(index_outlines(version)), successor)
                new += store.seal_version(successor, manifest)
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

    def _draft(self, base: Location, shards: int, settings: Settings | None = None) -> Draft:
        """Under a new name, so that a reader never mixes old files with new, and a stream takes it up."""
        name = f"{store.made_at(base)}-{uuid4().hex[:6]}"
        return Draft(self.change.staged / "versions" / name, settings or Settings(), shards, base)
