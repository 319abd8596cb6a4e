"""What erasing from an index and from an output folder have in common."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from dialogrank.storage.input_manifest import InputManifest
from dialogrank.storage.publishing import Change
from dialogrank.storage.removal import Dropped, Removal, comes_from, drop_rows, has_field, id_hashes, no_hashes


@dataclass
class Outcome:
    found: set[str] = field(default_factory=set)  # By the names that were given,
    ids: set[str] = field(default_factory=set)  # and by their ids.
    outlines: list[pa.Table] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # Neither found nor forgotten before.
    rows: int = 0  # Of the output's tables.
    versions: dict[str, int] = field(default_factory=dict)  # How many were rewritten, by index folder.
    reports: list[str] = field(default_factory=list)  # Pages in the output that may still show them.
    lost_indexes: list[str] = field(default_factory=list)  # The output was ranked against these, and they are gone.


@dataclass
class Eraser:
    change: Change
    names: dict[str, str]
    outcome: Outcome
    holders: set[str] = field(default_factory=set, init=False)  # The names of the input files that held them.

    def stage(self) -> Callable[[], None]:
        """Stages the folder's new files, and returns what publishes them."""
        raise NotImplementedError

    @property
    def removal(self) -> Removal:
        return Removal(id_hashes(self.names), mentions=True)

    def note(self, found: Iterable[str]) -> None:
        ids = self.names.keys() & set(found)
        self.outcome.ids.update(ids)
        self.outcome.found.update(self.names[name] for name in ids)

    def clean_manifest(self, manifest: InputManifest) -> tuple[InputManifest, set[str]]:
        """Also gives the names of the files that held nothing but these conversations."""
        self.note(manifest.conversations(manifest.sources))
        cleaned = manifest.without(set(self.names))
        self.holders.update(manifest.holding(set(self.names)))
        return cleaned, manifest.sources.keys() - cleaned.sources.keys()

    def clean_outlines(self, outlines: pa.Table) -> pa.Table:
        hits = self.removal.hits(outlines)
        self.outcome.outlines.append(outlines.filter(hits))
        return outlines.filter(~hits)

    def drop(self, files: list[str], emptied: set[str]) -> list[Dropped]:
        masked = id_hashes(re.sub(r"\d", "#", name) for name in self.names if re.search(r"\d", name))
        removal = _Erasure(
            self.removal.conversations, frozenset(emptied), True, masked=masked, holders=frozenset(self.holders)
        )
        dropped = [each for file in files if (each := drop_rows(removal, self.change.folder, file, self.change.staged))]
        self.note(name for each in dropped for name in each.conversations)
        return dropped


@dataclass(frozen=True)
class _Erasure(Removal):
    """A broken line whose owner is not known may have had its id masked. If that could be one of these, it goes."""

    masked: np.ndarray = field(default_factory=no_hashes)
    holders: frozenset[str] = frozenset()  # The files that held the conversations. A stream does not know them.

    def reject_hits(self, rejects: pa.Table) -> np.ndarray:
        may_be_theirs = has_field(rejects, self.masked) & (comes_from(rejects, self.holders) | (not self.holders))
        return super().reject_hits(rejects) | may_be_theirs
