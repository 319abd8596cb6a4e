"""What `analyze` and `stream` share in writing an output folder."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import apache_beam as beam

from dialogrank.analyses.tables import TABLES
from dialogrank.errors import DialogrankError
from dialogrank.pipelines.runner import Runner
from dialogrank.pipelines.settings import Settings
from dialogrank.storage.index_store import copy_version, is_index_file
from dialogrank.storage.input_manifest import InputManifest
from dialogrank.storage.locations import Location
from dialogrank.storage.output import read_run
from dialogrank.storage.parquet import to_parquet
from dialogrank.storage.publishing import WORK, claim
from dialogrank.storage.removal import Dropped
from dialogrank.storage.versions import OUTPUT_FORMAT
from dialogrank.transforms.branches import load_act_model

RUN = "run.json"
OWN_INDEX = "index"
INDEX_COPIES = f"{WORK}/indexes"

_is_result = re.compile(rf"({'|'.join(TABLES)})/part-[^/]+\.parquet|run\.json|report[^/]*\.html").fullmatch


@contextmanager
def claim_output(folder: Location, command: str | None) -> Iterator[dict[str, Any] | None]:
    """Holds the folder for `command` (None is any), and gives the record of its earlier run there, if any."""
    is_ours = (folder / RUN).exists() or bool((folder / WORK).files())

    def is_own(name: str) -> bool:
        return _is_in_index(name) or (is_ours and bool(_is_result(name)))

    with claim(folder, is_own):
        earlier = read_run(folder) if (folder / RUN).exists() else None
        if earlier and command and earlier["command"] != command:
            raise DialogrankError(
                f"{folder} holds the output of `dialogrank {earlier['command']}`: choose another folder"
            )
        yield earlier


def _is_in_index(name: str) -> bool:
    folder, _, within = name.partition("/")
    return folder == OWN_INDEX and (bool(is_index_file(within)) or within.startswith(f"{WORK}/"))


def copy_index(version: Location, folder: Location) -> str:
    """Keeps the ranks with the results, where every worker can read them and no later reindexing prunes them."""
    return f"{INDEX_COPIES}/{copy_version(version, folder / INDEX_COPIES)}"


def share_model(model: str, folder: Location, runner: Runner) -> str:
    """Checks the model, and returns a name or path by which workers can load it."""
    load_act_model(model)
    if runner.is_local or not Location(model).exists():
        return model
    copy = folder / WORK / "model"
    copy.write(Location(model).read())
    return copy.path


def table_files(folder: Location) -> list[str]:
    return [f"{name}/{file}" for name in TABLES for file in (folder / name).files() if file.endswith(".parquet")]


def replace_dropped(
    staged: Location, stored: list[str], dropped: list[Dropped], new: list[str]
) -> tuple[list[str], list[str]]:
    """The table files to add and to remove. A table that loses all its files gets an empty one."""
    gone, new = [each.file for each in dropped], [*new, *(each.remainder for each in dropped if each.remainder)]
    return new + add_empty_tables(staged, [*new, *set(stored).difference(gone)]), gone


def counts_less(counts: dict[str, int], dropped: list[Dropped]) -> dict[str, int]:
    """The counts of `run.json` once rows are dropped."""
    left = Counter(counts)
    for each in dropped:
        left.subtract({each.file.partition("/")[0]: each.rows, "words": each.words})
    return dict(left)


def files_in_use(input_manifest: InputManifest) -> int:
    return sum(bool(source.conversations) for source in input_manifest.sources.values())


def add_empty_tables(folder: Location, files: list[str]) -> list[str]:
    """A table with no rows is still a table: writes a file with just the schema where `files` has none."""
    filled = {file.partition("/")[0] for file in files}
    empty = {f"{name}/part-empty.parquet": schema for name, schema in TABLES.items() if name not in filled}
    for file, schema in empty.items():
        (folder / file).write(to_parquet(schema.empty_table()))
    return list(empty)


def run_record(command: str, settings: Settings, runner: str, index: str, **details: Any) -> dict[str, Any]:
    """The content of `run.json`. Beam's flags can hold credentials, so of them only the runner is recorded."""
    return {
        "format": OUTPUT_FORMAT,
        "command": command,
        "written_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {
            "dialogrank": version("dialogrank"),
            "apache-beam": beam.__version__,
            "index": index.rpartition("/")[2],
            "model": load_act_model(settings.model).version,
        },
        "runner": runner,
        "settings": settings.as_json(),
        "index": index,
        **details,
    }
