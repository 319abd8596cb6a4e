"""An index folder: immutable versions, the counts they were made from, and a pointer to the one in service.

current.json                         names the version in service
versions/NAME/manifest.json          what the version is, how it was read, and its count files
versions/NAME/conversations.parquet  the catalogue: each conversation's date and count file
versions/NAME/sources.json           the `InputManifest` of its input files
versions/NAME/outlines.parquet       an outline of each conversation, by which it is known when it comes again
versions/NAME/totals/SHARD.parquet   every term's total, unpruned
versions/NAME/...                    the ranks, the thresholds and all else that was learned (`Index.to_files`)
counts/*.parquet                     each conversation's term counts, shared between versions
rejects/*.parquet                    the records that could not be used
"""

import json
import os
import re
from typing import Any

import pyarrow as pa

from dialogrank.errors import DialogrankError
from dialogrank.salience.index import Index
from dialogrank.storage.locations import Location, as_location, is_draft
from dialogrank.storage.publishing import WORK
from dialogrank.storage.versions import INDEX_FOLDER_FORMAT, check_format

CURRENT, MANIFEST, CATALOGUE, ORIGIN = "current.json", "manifest.json", "conversations.parquet", "origin.json"
is_index_file = re.compile(r"current\.json|(versions|counts|rejects)/.+\.(json|parquet)").fullmatch


def load_index(folder: str | os.PathLike[str] | Location) -> Index:
    """The version in service of an index that `dialogrank index` or `analyze` wrote."""
    version = current_version(as_location(folder))
    try:
        return read_version(version)
    except FileNotFoundError:
        if current_version(as_location(folder)) == version:
            raise
        return load_index(folder)  # It was replaced and pruned just now.


def current_version(folder: Location) -> Location:
    if not (folder / CURRENT).exists():
        raise DialogrankError(f"{folder} is not an index: build one with `dialogrank index INPUT -o {folder}`")
    pointer = (folder / CURRENT).read_json()
    check_format(pointer.get("format"), INDEX_FOLDER_FORMAT, folder)
    return folder / "versions" / pointer["version"]


def version_if_any(folder: Location) -> Location | None:
    return current_version(folder) if (folder / CURRENT).exists() else None


def all_versions(folder: Location) -> list[Location]:
    """Newest first."""
    manifests = [file for file in (folder / "versions").files() if file.endswith(f"/{MANIFEST}")]
    return [folder / "versions" / file.partition("/")[0] for file in reversed(manifests)]


def name_of(version: Location) -> str:
    return version.path.rpartition("/")[2]


def made_at(version: Location) -> str:
    """The part of a version's name that stays when `forget` rewrites it."""
    return name_of(version).partition("-")[0]


def folder_of(version: Location) -> Location:
    return type(version)(version.path.rpartition("/versions/")[0])


def previous_version(version: Location) -> Location | None:
    """The one that this version took out of service, if it is still kept."""
    previous = read_manifest(version)["previous"]
    return next((each for each in all_versions(folder_of(version)) if made_at(each) == previous), None)


def read_manifest(version: Location) -> dict[str, Any]:
    manifest = (version / MANIFEST).read_json()
    check_format(manifest.get("format"), INDEX_FOLDER_FORMAT, version)
    if "read_with" in manifest:  # Format 1 kept the settings in two groups of its own.
        reading = manifest.pop("read_with")
        manifest["settings"] = {"mask": reading.pop("mask"), "reading": reading, "salience": manifest.pop("salience")}
    return manifest


def read_catalogue(version: Location) -> pa.Table:
    """A row for each conversation part: `conversation_id`, `part`, `started_at`, and the `file` with its counts."""
    return (version / CATALOGUE).read_table().replace_schema_metadata()


def read_version(version: Location) -> Index:
    return Index.from_files(lambda name: (version / name).read())


def write_version(index: Index, version: Location) -> list[str]:
    """Returns the names of the files written."""
    files = index.to_files()
    for name, data in files.items():
        (version / name).write(data)
    return list(files)


def seal_version(version: Location, facts: dict[str, Any]) -> list[str]:
    """Completes a staged version. Returns its staged files, relative to the index folder, in the order to publish.

    The manifest goes first, so that `sweep` never takes the files that follow it for strays.
    """
    manifest = facts | read_manifest(version)
    (version / MANIFEST).write_json(manifest)
    own = sorted((file for file in version.files() if not is_draft(file)), key=lambda file: file != MANIFEST)
    counts = set(manifest["counts"]).intersection(f"counts/{file}" for file in (folder_of(version) / "counts").files())
    return [*(f"versions/{name_of(version)}/{file}" for file in own), *sorted(counts)]


def put_in_service(version: Location) -> str:
    """Writes the pointer, and returns its name."""
    (folder_of(version) / CURRENT).write_json({"format": INDEX_FOLDER_FORMAT, "version": name_of(version)})
    return CURRENT


def prune(folder: Location, keep: int) -> None:
    """Keeps that many versions: the one in service, the one that it replaced, and then the newest."""
    current = current_version(folder)
    first = [current, *filter(None, [previous_version(current)])]
    sweep(folder, list(dict.fromkeys([*first, *all_versions(folder)]))[keep:])


def sweep(folder: Location, retired: list[Location]) -> None:
    """Removes versions, and then whatever no version needs, such as that which an interrupted sweep left."""
    for version in retired:
        (version / MANIFEST).remove()
    present = [f"{part}/{name}" for part in ("versions", "counts") for name in (folder / part).entries()]
    needed = {
        file for each in all_versions(folder) for file in (f"versions/{name_of(each)}", *read_manifest(each)["counts"])
    }
    for name in present:
        if name not in needed:
            (folder / name).remove()


def copy_version(version: Location, copies: Location) -> str:
    """Copies the files that ranking needs into a folder of `copies`, and returns its name: the index's digest."""
    files: dict[str, bytes] = {}
    index = Index.from_files(lambda name: files.setdefault(name, (version / name).read()))
    for name, data in files.items():
        (copies / index.version / name).write(data)
    # So that `forget` finds the counts behind the copy. An output's own index needs no address, and may move with it.
    if not version.path.startswith(copies.path.partition(WORK)[0]):
        (copies / index.version / ORIGIN).write(json.dumps(folder_of(version).path).encode())
    return index.version
