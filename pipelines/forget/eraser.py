"""What erasing from an index and from an output folder have in common."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from dialogrank.storage.input_manifest import InputManifest
from dialogrank.storage.publishing import Change
from dialogrank.storage.removal import Dropped, Removal, drop_rows, id_hashes


@dataclass
class Outcome:
    found: set[str] = field(default_factory=set)
    unknown: list[str] = field(default_factory=list)  # Neither found nor forgotten before.
    rows: int = 0  # Of the output's tables.
    versions: dict[str, int] = field(default_factory=dict)  # How many were rewritten, by index folder.


@dataclass
class Eraser:
    change: Change
    names: dict[str, str]
    outcome: Outcome

    def stage(self) -> Callable[[], None]:
        """Stages the folder's new files, and returns what publishes them."""
        raise NotImplementedError

    @property
    def removal(self) -> Removal:
        return Removal(id_hashes(self.names), mentions=True)

    def note(self, found: Iterable[str]) -> None:
        self.outcome.found.update(self.names[name] for name in found if name in self.names)

    def clean_manifest(self, input_manifest: InputManifest) -> tuple[InputManifest, set[str]]:
        """Also gives the names of the files that held nothing but these conversations."""
        self.note(input_manifest.conversations(input_manifest.sources))
        cleaned = input_manifest.without(set(self.names))
        return cleaned, input_manifest.sources.keys() - cleaned.sources.keys()

    def drop(self, files: list[str], sources: set[str]) -> list[Dropped]:
        removal = replace(self.removal, files=frozenset(sources))
        dropped = [each for file in files if (each := drop_rows(removal, self.change.folder, file, self.change.staged))]
        self.note(name for each in dropped for name in each.conversations)
        return dropped
