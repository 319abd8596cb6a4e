"""Finds the files that an INPUT names."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from dialogrank.errors import DialogrankError
from dialogrank.storage.locations import SMALL_BYTES, as_location, is_url
from dialogrank.storage.publishing import WORK

_THREADS = 16
_TELLING_BYTES = 200


@dataclass(frozen=True)
class InputFile:
    path: str
    name: str  # As users see it: the `source` of its records, and the id of a conversation that has none.
    size: int
    modified: float
    inode: int = 0
    real_path: str = ""  # With links followed.
    revision: int = 0  # Where two files hold the same speech, the higher is right.


def list_inputs(patterns: Iterable[str], leave_out: Sequence[str] = ()) -> list[InputFile]:
    """The files that paths, folders, globs and URLs name, each once. It is an error for a pattern to name none."""
    files: dict[str, InputFile] = {}
    for pattern in patterns:
        if not (found := (_find_remote if is_url(pattern) else find_files)(pattern, leave_out)):
            raise DialogrankError(f"no input files at {pattern}")
        files |= {file.real_path or file.path: file for file in found}
    by_age = sorted(files.values(), key=lambda file: (file.modified, file.path))
    revisions = {file.path: revision for revision, file in enumerate(by_age)}
    return [replace(file, revision=revisions[file.path]) for file in files.values()]


def digest_files(files: Sequence[InputFile]) -> list[str]:
    def digest(file: InputFile) -> str:
        return as_location(file.path).fingerprint(file.size)

    with ThreadPoolExecutor(_THREADS) as pool:
        slow = {file.path: pool.submit(digest, file) for file in files if file.size > SMALL_BYTES or is_url(file.path)}
        return [slow[file.path].result() if file.path in slow else digest(file) for file in files]


def is_copy(original: str, other: str, size: int) -> bool:
    """For two files with the same content. Two very short calls can be alike, so there the name has to say so."""
    first, second = (os.path.basename(path).partition(".")[0].lower() for path in sorted((original, other), key=len))
    return size >= _TELLING_BYTES or bool(
        re.fullmatch(rf"{re.escape(first)}\W*(\(\d+\)|copy\W*\d*\W*)|copy of {re.escape(first)}", second)
    )


def find_copies(files: Sequence[InputFile], digests: Sequence[str]) -> set[str]:
    """The paths of those that only repeat another. The shortest path is taken for the original."""
    originals: dict[str, InputFile] = {}
    copies = set()
    for file, digest in sorted(zip(files, digests, strict=True), key=lambda pair: (len(pair[0].path), pair[0].path)):
        original = originals.setdefault(digest, file)
        if digest and original is not file and is_copy(original.path, file.path, file.size):
            copies.add(file.path)
    return copies


def without_copies(files: Sequence[InputFile]) -> list[InputFile]:
    sizes = Counter(file.size for file in files)
    alike = [file for file in files if sizes[file.size] > 1]
    copies = find_copies(alike, digest_files(alike))
    return [file for file in files if file.path not in copies]


def _find_remote(pattern: str, leave_out: Sequence[str]) -> list[InputFile]:
    excluded, root = tuple(f"{path.rstrip('/')}/" for path in leave_out), as_location(pattern)
    return [
        InputFile(path, path, size, modified)
        for path, size, modified in root.matches() or (root / "**").matches()
        if not f"{path}/".startswith(excluded) and "/." not in path
    ]


def find_files(pattern: str, leave_out: Iterable[str] = ()) -> list[InputFile]:
    """A file, a folder or a glob. Folders are searched to any depth, less hidden files and dialogrank's own output."""
    excluded = {os.path.realpath(path) for path in leave_out}
    roots = [pattern] if os.path.exists(pattern) else glob.glob(os.path.expanduser(pattern), recursive=True)
    if roots != [pattern]:
        roots = [root for root in roots if not any(_is_own_folder(str(above)) for above in Path(root).parents)]
    here, found = os.getcwd() + os.sep, []
    for path, real_path in (
        file for root in sorted(map(os.path.abspath, roots)) for file in _walk(root, os.path.realpath(root), excluded)
    ):
        try:
            status = os.stat(path)
        except FileNotFoundError:  # Moved away since the listing.
            continue
        name = os.fsencode(path.removeprefix(here)).decode(errors="replace").replace(os.sep, "/")
        found.append(InputFile(path, name, status.st_size, status.st_mtime, status.st_ino, real_path))
    return found


def _walk(path: str, real: str, excluded: set[str], is_folder: bool | None = None) -> Iterator[tuple[str, str]]:
    if real in excluded:
        return
    excluded.add(real)  # Each file once, whatever links lead to it.
    if not (os.path.isdir(path) if is_folder is None else is_folder):
        yield path, real
    elif not _is_own_folder(path):
        for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
            if not entry.name.startswith((".", "~$")) and (entry.is_file() or entry.is_dir()):
                target = os.path.realpath(entry) if entry.is_symlink() else os.path.join(real, entry.name)
                yield from _walk(entry.path, target, excluded, entry.is_dir())


def _is_own_folder(path: str) -> bool:
    return os.path.isdir(os.path.join(path, WORK))
