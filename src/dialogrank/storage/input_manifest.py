"""The input manifest: the files that a folder was made from, and the conversations that each held.

It tells which input is new, and which other files must be read again to have a conversation whole.
"""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dialogrank.errors import DialogrankError
from dialogrank.masking.pseudonyms import KEY_VARIABLE, PSEUDONYM, Pseudonyms, key_file
from dialogrank.storage.inputs import InputFile, digest_files, find_copies, is_copy
from dialogrank.storage.locations import Location, as_location

INPUT_MANIFEST = "sources.json"

Sighting = tuple[str, list[str]]  # The `source` of some records, and their conversations.


@dataclass(frozen=True)
class FileEntry:
    """A file that was read. Its key in the manifest is its name, which is the `source` of its records."""

    path: str  # Where it was last seen. Empty once it has been written over.
    size: int
    modified: float  # While this and the size hold, the file is not opened.
    digest: str  # Of its content. Empty if it could not be opened, so that it is tried again.
    dated: float  # Its time of change when it was read, which a touch or a copy does not move.
    conversations: list[str] = field(default_factory=list)

    def looks_like(self, file: InputFile) -> bool:
        return bool(self.digest) and (self.size, self.modified) == (file.size, file.modified)

    def seen_as(self, file: InputFile) -> "FileEntry":
        return replace(self, path=_path(file), size=file.size, modified=file.modified)

    def is_intact(self) -> bool:
        """The file can still be read as it was."""
        location = as_location(self.path)
        return bool(self.path) and location.exists() and location.fingerprint(self.size) == self.digest


class Listing(NamedTuple):
    manifest: "InputManifest"  # With the listed files entered. The conversations of those to read are not known yet.
    to_read: list[InputFile]
    copies: int  # Files that are left unread because they repeat another.


@dataclass(frozen=True)
class InputManifest:
    base: str = field(default_factory=os.getcwd)  # Files are named from here, wherever later runs start.
    sources: dict[str, FileEntry] = field(default_factory=dict)  # In the order of their revisions.
    barred: list[str] = field(default_factory=list)  # Digests of forgotten files; in format 1, of their paths too.
    key: str = ""  # Tells which key made the pseudonyms, if there are any.

    @classmethod
    def read(cls, folder: Location) -> "InputManifest":
        stored = (folder / INPUT_MANIFEST).read_json()
        sources = {name: FileEntry(**each) for name, each in stored["sources"].items()}
        return cls(stored["base"], sources, stored["barred"], stored.get("key", ""))

    def write(self, folder: Location) -> None:
        (folder / INPUT_MANIFEST).write(json.dumps(self, default=vars).encode())

    def cleared(self) -> "InputManifest":
        """For a run that starts afresh. What was forgotten stays so."""
        return InputManifest(barred=self.barred)

    def names(self) -> Iterator[str]:
        """Of its files and their conversations."""
        for name, entry in self.sources.items():
            yield name
            yield from entry.conversations

    def with_paths(self, change: Callable[[str], str]) -> "InputManifest":
        sources = {
            name: entry if (path := change(entry.path)) == entry.path else replace(entry, path=path)
            for name, entry in self.sources.items()
        }
        return replace(self, base=change(self.base), sources=sources)

    def renamed(self, rename: Callable[[str], str]) -> "InputManifest":
        sources = {
            rename(name): replace(entry, conversations=sorted(map(rename, entry.conversations)))
            for name, entry in self.sources.items()
        }
        return replace(self, sources=sources)

    def sealed(self, pseudonyms: Pseudonyms) -> "InputManifest":
        """As it is published: no path shows a phone number or an address."""
        sealed = self.with_paths(pseudonyms.seal)
        is_keyed = pseudonyms.key and (sealed != self or PSEUDONYM.search("\n".join(self.names())))
        return replace(sealed, key=_fingerprint(pseudonyms)) if is_keyed else sealed

    def unsealed(self, pseudonyms: Pseudonyms) -> "InputManifest":
        if self.key and self.key != _fingerprint(pseudonyms):
            raise DialogrankError(
                "the pseudonyms in this folder were made with another key, so adding to it would repeat conversations: "
                f"put that key in {KEY_VARIABLE} or {key_file()}, or start afresh from all the input"
            )
        return self.with_paths(pseudonyms.unseal)

    def enter(self, listed: Sequence[InputFile], again: bool = False, rename: Callable[[str], str] = str) -> Listing:
        """Finds the files to read: the new and the changed, or with `again` all that are listed.

        A file that is not listed stays as it is. One that was touched, moved or copied is not new.
        """
        at = {entry.path: name for name, entry in self.sources.items()}
        same, others, copies = self._recognise(listed, at)
        changed = {at[_path(file)]: file for file in listed if _path(file) in at and at[_path(file)] not in same}
        sources = {name: entry for name, entry in self.sources.items() if name not in changed}
        sources |= {name: sources[name].seen_as(file) for name, file in same.items()}
        grown = {name for name, file in changed.items() if _has_grown(self.sources[name], file)}
        for name in sorted(changed.keys() - grown):
            # Its conversations stay in the folder, though no file holds them any more.
            if (entry := self.sources[name]).conversations:
                sources[self._unused(f"{name} (written over)", sources)] = replace(entry, path="", digest="")

        to_read = dict(same) if again else {}
        for file, digest in sorted(others, key=lambda pair: pair[0].revision):
            name = at.get(_path(file), "")
            name = name if name in changed else self._unused(rename(self._name(file)), sources)
            held = self.sources[name].conversations if name in grown else []
            sources[name] = FileEntry(_path(file), file.size, file.modified, digest, file.modified, held)
            to_read[name] = file
        sources |= {name: replace(self.sources[name], path="") for name in grown - sources.keys()}
        revisions = {name: revision for revision, name in enumerate(sources)}
        files = [replace(file, name=name, revision=revisions[name]) for name, file in to_read.items()]
        return Listing(replace(self, sources=sources), files, copies)

    def _recognise(
        self, listed: Sequence[InputFile], at: dict[str, str]
    ) -> tuple[dict[str, InputFile], list[tuple[InputFile, str]], int]:
        """The known files, by name; the others, with their digests, less forgotten files; and the number of copies."""
        same, doubtful, strangers, others = {}, [], [], []
        for file in listed:
            if (name := at.get(_path(file))) and self.sources[name].looks_like(file):
                same[name] = file
            else:
                doubtful.append(file)
        barred, holders = set(self.barred), defaultdict(list)
        for name, entry in self.sources.items():
            holders[entry.digest].append(name)
        holders.pop("", None)
        for file, digest in zip(doubtful, digest_files(doubtful), strict=True):
            if (name := at.get(_path(file), "")) in holders[digest]:
                same[name] = file
            elif not (barred and {digest, path_digest(_path(file))} & barred):
                strangers.append((file, digest))

        known_copies = 0
        for file, digest in strangers:
            twins = {name: self.sources[name] for name in holders[digest]}
            if moved := [name for name, twin in twins.items() if name not in same and _was_moved(twin, file)]:
                same[moved[0]] = file
            elif any(
                not is_named_after(name, twin) or is_copy(twin.path, file.path, file.size)
                for name, twin in twins.items()
            ):
                known_copies += 1
            else:
                others.append((file, digest))
        copies = find_copies([file for file, _ in others], [digest for _, digest in others])
        return same, [pair for pair in others if pair[0].path not in copies], known_copies + len(copies)

    def _name(self, file: InputFile) -> str:
        return file.name if self.base == os.getcwd() else _shown(file.path.removeprefix(self.base + os.sep))

    def _unused(self, wanted: str, taken: Collection[str]) -> str:
        name, number = wanted, 1
        while name in taken or name in self.sources:
            number += 1
            name = f"{wanted} ({number})"
        return name

    def noting(self, sightings: Iterable[Sighting]) -> "InputManifest":
        """With the conversations that reading found in each file."""
        found: dict[str, set[str]] = defaultdict(set)
        for source, conversations in sightings:
            found[file_of(source, self.sources)].update(conversations)
        noted = {
            name: replace(self.sources[name], conversations=sorted(ids.union(self.sources[name].conversations)))
            for name, ids in found.items()
        }
        return replace(self, sources=self.sources | noted)

    def conversations(self, names: Iterable[str]) -> set[str]:
        """Of the files with these names."""
        return {each for name in names if name in self.sources for each in self.sources[name].conversations}

    def holding(self, conversations: set[str]) -> dict[str, FileEntry]:
        """The files that hold any of these."""
        return {
            name: entry for name, entry in self.sources.items() if not conversations.isdisjoint(entry.conversations)
        }

    def older_than(self, since: float) -> set[str]:
        """The conversations all of whose files are older."""
        old = {name for name, entry in self.sources.items() if entry.dated < since}
        return self.conversations(old) - self.conversations(self.sources.keys() - old)

    def without(self, forgotten: set[str]) -> "InputManifest":
        """A file that held nothing else leaves only its digest behind, since its name may say whose call it was."""
        sources, emptied = self._less(forgotten, self.holding(forgotten))
        return replace(self, sources=sources).barring(emptied)

    def barring(self, names: Collection[str]) -> "InputManifest":
        """Without these files, which later runs will not read."""
        barred = {self.sources[name].digest for name in names}.union(self.barred) - {""}
        sources = {name: entry for name, entry in self.sources.items() if name not in names}
        return replace(self, sources=sources, barred=sorted(barred))

    def settling(self, conversations: set[str]) -> "InputManifest":
        """Once files that exist hold these conversations whole, those that were written over no longer matter."""
        gone = {name: entry for name, entry in self.holding(conversations).items() if not entry.path}
        sources, emptied = self._less(conversations, gone)
        return replace(self, sources={name: entry for name, entry in sources.items() if name not in emptied})

    def _less(self, conversations: set[str], entries: dict[str, FileEntry]) -> tuple[dict[str, FileEntry], set[str]]:
        """All the entries, `entries` without the conversations; and the names of those that are left with none."""
        left = {
            name: replace(entry, conversations=[each for each in entry.conversations if each not in conversations])
            for name, entry in entries.items()
        }
        return self.sources | left, {name for name, entry in left.items() if not entry.conversations}

    def trimmed(self, counted: set[str], listed: Iterable[InputFile]) -> "InputManifest":
        """Without the files that are neither listed nor counted any more, so that an index that ages stays bounded."""
        needed, paths = self.holding(counted), set(map(_path, listed))
        sources = {name: each for name, each in self.sources.items() if name in needed or each.path in paths}
        return replace(self, sources=sources)

    def agrees_with(self, other: "InputManifest") -> bool:
        """Both were made from the same content, under the same names."""
        ours, theirs = ({name: entry.digest for name, entry in each.sources.items()} for each in (self, other))
        return ours == theirs


def file_of(source: str, names: Collection[str]) -> str:
    """The one of `names` that a record's `source` is, or is a sheet of ("calls.xlsx#May"). Empty if none."""
    while source and source not in names:
        source = source.rpartition("#")[0]
    return source


def is_named_after(name: str, entry: FileEntry) -> bool:
    """The transcript gives no id, so its conversation has the file's name."""
    return any(file_of(each, [name]) for each in entry.conversations[:1])


def path_digest(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()


def _fingerprint(pseudonyms: Pseudonyms) -> str:
    return pseudonyms.digest("\0fingerprint")[:8].hex()


def _has_grown(entry: FileEntry, file: InputFile) -> bool:
    return 0 < entry.size < file.size and as_location(file.path).begins_with(entry.size, entry.digest)


def _was_moved(entry: FileEntry, file: InputFile) -> bool:
    """For a file with the entry's content, at a path that is new to it."""
    return os.path.basename(entry.path) == os.path.basename(file.path) or not entry.is_intact()


def _path(file: InputFile) -> str:
    return file.real_path or file.path


def _shown(path: str) -> str:
    return os.fsencode(path).decode(errors="replace").replace(os.sep, "/")
