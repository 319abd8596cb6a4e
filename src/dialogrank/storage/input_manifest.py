"""Which files a folder was made from, and which conversations each of them held. It tells what input is new."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from dialogrank.storage.inputs import InputFile
from dialogrank.storage.locations import Location

INPUT_MANIFEST = "sources.json"

Sighting = tuple[str, list[str]]  # The `source` of some records, and their conversations.
Digests = Callable[[Sequence[InputFile]], list[str]]


@dataclass(frozen=True)
class FileEntry:
    """A file that was read. Under its name in the manifest, which is the `source` of its records."""

    path: str  # Where it was last seen.
    size: int
    modified: float  # While this and the size hold, the file is not opened.
    digest: str  # Of its content. Empty if it could not be opened, so that it is tried again.
    dated: float  # Its time of change when it was read, which a touch or a copy does not move.
    conversations: list[str] = field(default_factory=list)

    def looks_like(self, file: InputFile) -> bool:
        return bool(self.digest) and (self.size, self.modified) == (file.size, file.modified)

    def seen_as(self, file: InputFile) -> "FileEntry":
        return FileEntry(_path(file), file.size, file.modified, self.digest, self.dated, self.conversations)


@dataclass(frozen=True)
class InputManifest:
    base: str = field(default_factory=os.getcwd)  # Files are named from here, wherever later runs start.
    sources: dict[str, FileEntry] = field(default_factory=dict)
    barred: list[str] = field(default_factory=list)  # Digests of the content, or the path, of forgotten files.

    @classmethod
    def read(cls, folder: Location) -> "InputManifest":
        stored = (folder / INPUT_MANIFEST).read_json()
        return cls(
            stored["base"], {name: FileEntry(**each) for name, each in stored["sources"].items()}, stored["barred"]
        )

    def write(self, folder: Location) -> None:
        (folder / INPUT_MANIFEST).write(json.dumps(self, default=vars).encode())

    def cleared(self) -> "InputManifest":
        """For a run that starts afresh. What was forgotten stays so."""
        return InputManifest(barred=self.barred)

    def take_in(
        self, listed: Sequence[InputFile], digests: Digests, again: bool = False
    ) -> tuple["InputManifest", list[InputFile]]:
        """The manifest with `listed` entered, and those of them to read: the new and the changed, or all `again`.

        A file that is not listed stays as it is. One that was touched, moved or copied is not new.
        """
        at = {source.path: name for name, source in self.sources.items()}
        same, others = self._recognise(listed, at, digests)
        overwritten = {at[path] for path in map(_path, listed) if path in at} - same.keys()
        sources = {name: source for name, source in self.sources.items() if name not in overwritten}
        sources |= {name: sources[name].seen_as(file) for name, file in same.items()}
        fresh = [replace(file, name=name) for name, file in same.items()] if again else []
        for file, digest in others:
            name = at.get(_path(file), "")
            name = name if name in overwritten else self._name(file, sources)
            sources[name] = FileEntry(_path(file), file.size, file.modified, digest, file.modified)
            fresh.append(replace(file, name=name))
        return replace(self, sources=sources), fresh

    def _recognise(
        self, listed: Sequence[InputFile], at: dict[str, str], digests: Digests
    ) -> tuple[dict[str, InputFile], list[tuple[InputFile, str]]]:
        """The files that are known, by name; and the others with their digests, less copies and forgotten files."""
        same, doubtful, strangers, others = {}, [], [], []
        for file in listed:
            if (name := at.get(_path(file))) and self.sources[name].looks_like(file):
                same[name] = file
            else:
                doubtful.append(file)
        barred, holders = set(self.barred), defaultdict(list)
        for name, source in self.sources.items():
            holders[source.digest].append(name)
        holders.pop("", None)
        for file, digest in zip(doubtful, digests(doubtful), strict=True):
            if (name := at.get(_path(file), "")) in holders[digest]:
                same[name] = file
            elif not (barred and {digest, _digest(_path(file))} & barred):
                strangers.append((file, digest))
        for file, digest in strangers:
            twins = {name: self.sources[name] for name in holders[digest]}
            if moved := [name for name, twin in twins.items() if name not in same and _became(name, twin, file)]:
                same[moved[0]] = file
            elif all(_names_its_conversation(name, twin) for name, twin in twins.items()):
                others.append((file, digest))
        return same, others

    def _name(self, file: InputFile, taken: Collection[str]) -> str:
        name = first = file.name if self.base == os.getcwd() else _shown(file.path.removeprefix(self.base + os.sep))
        number = 1
        while name in taken or name in self.sources:
            number += 1
            name = f"{first} ({number})"
        return name

    def noting(self, sightings: Iterable[Sighting]) -> "InputManifest":
        """With the conversations that reading found in each file."""
        found: dict[str, set[str]] = defaultdict(set)
        for source, conversations in sightings:
            found[file_of(source, self.sources)].update(conversations)
        noted = {name: replace(self.sources[name], conversations=sorted(ids)) for name, ids in found.items()}
        return replace(self, sources=self.sources | noted)

    def conversations(self, names: Iterable[str]) -> set[str]:
        """Of the files with these names."""
        return {each for name in names if name in self.sources for each in self.sources[name].conversations}

    def holding(self, conversations: set[str]) -> dict[str, FileEntry]:
        return {
            name: source for name, source in self.sources.items() if not conversations.isdisjoint(source.conversations)
        }

    def older_than(self, since: float) -> set[str]:
        """The conversations all of whose files are older."""
        old = {name for name, source in self.sources.items() if source.dated < since}
        return self.conversations(old) - self.conversations(self.sources.keys() - old)

    def without(self, forgotten: set[str]) -> "InputManifest":
        """A file that held nothing else leaves only digests behind, since its name may say whose call it was."""
        sources, barred = dict(self.sources), set(self.barred)
        for name, source in self.holding(forgotten).items():
            if others := [each for each in source.conversations if each not in forgotten]:
                sources[name] = replace(source, conversations=others)
                continue
            del sources[name]
            barred.add(source.digest)
            if _names_its_conversation(name, source):
                barred.add(_digest(source.path))
        return InputManifest(self.base, sources, sorted(barred - {""}))

    def trimmed(self, counted: set[str], listed: Iterable[InputFile]) -> "InputManifest":
        """Without the files that are neither listed nor counted any more, so that an index that ages stays bounded."""
        needed, paths = self.holding(counted), set(map(_path, listed))
        sources = {name: each for name, each in self.sources.items() if name in needed or each.path in paths}
        return replace(self, sources=sources)

    def agrees_with(self, other: "InputManifest") -> bool:
        """Both were made from the same content, under the same names."""
        ours, theirs = ({name: each.digest for name, each in manifest.sources.items()} for manifest in (self, other))
        return ours == theirs


def file_of(source: str, names: Collection[str]) -> str:
    """The one of `names` that a record's `source` is, or is a sheet of ("calls.xlsx#May"). Empty if none."""
    while source and source not in names:
        source = source.rpartition("#")[0]
    return source


def _names_its_conversation(name: str, source: FileEntry) -> bool:
    """The transcript gives no id, so the same words in another file are another conversation."""
    return any(file_of(each, [name]) for each in source.conversations[:1])


def _became(name: str, source: FileEntry, file: InputFile) -> bool:
    """Whether `file`, which has the same content, is `source` in a new place."""
    same_name = os.path.basename(source.path) == os.path.basename(file.path)
    return same_name or not _names_its_conversation(name, source) or not os.path.exists(source.path)


def _path(file: InputFile) -> str:
    return file.real_path or file.path


def _shown(path: str) -> str:
    return os.fsencode(path).decode(errors="replace").replace(os.sep, "/")


def _digest(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()
