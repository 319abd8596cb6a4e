"""An index folder: immutable versions, the counts they were made from, and a pointer to the one in service.

current.json                  names the version in service
versions/NAME/manifest.json   the count files and totals behind this version
versions/NAME/...             the ranks and thresholds (`Index.to_files`)
counts/*.parquet              each conversation's term counts, shared between versions
rejects/*.parquet             the records that the latest run could not use
"""

import os
import re

from dialogrank.errors import DialogrankError
from dialogrank.places import Place, as_place
from dialogrank.salience.index import Index
from dialogrank.versions import INDEX_FOLDER_FORMAT, check_format

CURRENT = "current.json"
is_index_file = re.compile(r"current\.json|(versions|counts|rejects)/.+\.(json|parquet)").fullmatch


def load_index(folder: str | os.PathLike[str] | Place) -> Index:
    """The version in service of an index that `dialogrank index` or `analyze` wrote."""
    return read_version(current_version(as_place(folder)))


def current_version(folder: Place) -> Place:
    if not (folder / CURRENT).exists():
        raise DialogrankError(f"{folder} is not an index: build one with `dialogrank index INPUT -o {folder}`")
    pointer = (folder / CURRENT).read_json()
    check_format(pointer.get("format"), INDEX_FOLDER_FORMAT, folder)
    return folder / "versions" / pointer["version"]


def read_version(version: Place) -> Index:
    return Index.from_files(lambda name: (version / name).read())


def write_version(index: Index, version: Place) -> list[str]:
    """Returns the names of the files written."""
    files = index.to_files()
    for name, data in files.items():
        (version / name).write(data)
    return list(files)


def seal_version(folder: Place, name: str, files: list[str]) -> list[str]:
    """Completes a staged version that consists of `files`. Returns all its files, in the order to publish them."""
    manifest = f"versions/{name}/manifest.json"
    counts = [file for file in files if file.startswith("counts/")]
    (folder / manifest).write_json({"format": INDEX_FOLDER_FORMAT, "counts": counts})
    (folder / CURRENT).write_json({"format": INDEX_FOLDER_FORMAT, "version": name})
    return [*files, manifest, CURRENT]


def copy_version(version: Place, copies: Place) -> str:
    """Copies the files that ranking needs into a folder of `copies`, and returns its name: the index's digest."""
    files: dict[str, bytes] = {}
    index = Index.from_files(lambda name: files.setdefault(name, (version / name).read()))
    for name, data in files.items():
        (copies / index.version / name).write(data)
    return index.version
