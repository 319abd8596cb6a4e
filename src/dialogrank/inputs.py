"""Finds the local files that an INPUT names."""

import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from dialogrank.publishing import WORK


@dataclass(frozen=True)
class InputFile:
    path: str
    name: str  # As users see it: the `source` of its records, and the id of a conversation that has none.
    size: int
    modified: float


def find_files(pattern: str, leave_out: Iterable[str] = ()) -> list[InputFile]:
    """A file, a folder or a glob. Folders are searched to any depth, less hidden files and dialogrank's own output."""
    excluded = {os.path.realpath(path) for path in leave_out}
    roots = [pattern] if os.path.exists(pattern) else glob.glob(os.path.expanduser(pattern), recursive=True)
    if roots != [pattern]:
        roots = [root for root in roots if not any(_is_own_folder(str(above)) for above in Path(root).parents)]
    here, found = os.getcwd() + os.sep, []
    for path in (path for root in sorted(roots) for path in _walk(os.path.abspath(root), excluded)):
        try:
            status = os.stat(path)
        except FileNotFoundError:  # A broken link, or moved away since the listing.
            continue
        name = os.fsencode(path.removeprefix(here)).decode(errors="replace").replace(os.sep, "/")
        found.append(InputFile(path, name, status.st_size, status.st_mtime))
    return found


def _walk(path: str, excluded: set[str]) -> Iterator[str]:
    real = os.path.realpath(path)
    if real in excluded:
        return
    excluded.add(real)  # Each file once, whatever links lead to it.
    if not os.path.isdir(path):
        yield path
    elif not _is_own_folder(path):
        for name in sorted(os.listdir(path)):
            if not name.startswith((".", "~$")):
                yield from _walk(os.path.join(path, name), excluded)


def _is_own_folder(path: str) -> bool:
    return os.path.isdir(os.path.join(path, WORK))
