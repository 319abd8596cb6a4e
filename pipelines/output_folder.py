"""What `analyze` and `stream` share in writing an output folder."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import apache_beam as beam

from dialogrank.analyses.registry import TABLES, model_versions
from dialogrank.errors import DialogrankError
from dialogrank.masking.kinds import Mask, masking_version
from dialogrank.masking.pseudonyms import Pseudonyms
from dialogrank.pipelines.runner import Runner
from dialogrank.report import write_report
from dialogrank.settings import Settings
from dialogrank.storage.index_store import ORIGIN, copy_version, is_index_file
from dialogrank.storage.input_manifest import InputManifest
from dialogrank.storage.locations import Location, locate
from dialogrank.storage.output import RUN, Output, read_run
from dialogrank.storage.publishing import MARK, WORK, claim
from dialogrank.storage.removal import Dropped
from dialogrank.storage.table_files import add_empty_tables, is_table_file, schema_digest, upgrade_tables
from dialogrank.storage.versions import OUTPUT_FORMAT

OWN_INDEX = "index"
INDEX_COPIES = f"{WORK}/indexes"

REPORT = "report.html"
_REPORT_DUE = f"{WORK}/report-due"
_INDEXES_USED = f"{WORK}/indexes-used.json"


@contextmanager
def claim_output(folder: Location, command: str | None, keeps_rows: bool = True) -> Iterator[dict[str, Any] | None]:
    """Holds the folder for `command` (None is any), and gives the record of its earlier run there, if any.

    Unless its rows are about to be replaced, a folder of an earlier release is upgraded first.
    """
    is_ours = (folder / RUN).exists() or bool((folder / WORK).files())

    def may_be_there(name: str) -> bool:
        """Users may keep files of their own in an output, but not in a table or the index. They are left alone."""
        top = name.partition("/")[0]
        if top == OWN_INDEX and top != name:
            return _is_in_index(name)
        return is_ours and (top not in TABLES or bool(is_table_file(name)) or not name.endswith(".parquet"))

    with claim(folder, may_be_there):
        earlier = read_run(folder) if (folder / RUN).exists() else None
        if earlier and command and earlier["command"] != command:
            raise DialogrankError(
                f"{folder} holds the output of `dialogrank {earlier['command']}`: choose another folder"
            )
        yield upgrade_tables(folder, earlier) if earlier and keeps_rows else earlier


def check_output(folder: Location) -> None:
    """Comes before a claim, which would write to any folder. An interrupted output passes, as a claim mends it."""
    if not (folder / WORK).files():
        read_run(folder)


def _is_in_index(name: str) -> bool:
    folder, _, within = name.partition("/")
    return folder == OWN_INDEX and (bool(is_index_file(within)) or within.startswith(f"{WORK}/"))


def stage_report(staged: Location) -> str:
    """A mark to commit with changed tables, so that the report is written even if this run is cut off."""
    (staged / _REPORT_DUE).write(MARK)
    return _REPORT_DUE


def finish_report(folder: Location) -> None:
    if (folder / _REPORT_DUE).exists() or (read_run(folder)["command"] == "analyze" and not (folder / REPORT).exists()):
        write_report(Output(folder))
        (folder / _REPORT_DUE).remove()


def indexes_used(folder: Location) -> list[str]:
    """Every index outside the folder that its conversations were ever ranked against. `forget` cleans them all."""
    origins = (folder / INDEX_COPIES / name / ORIGIN for name in (folder / INDEX_COPIES).entries())
    earlier = (folder / _INDEXES_USED).read_json() if (folder / _INDEXES_USED).exists() else []
    return list(dict.fromkeys([*(origin.read_json() for origin in origins if origin.exists()), *earlier]))


def remember_indexes(folder: Location, index: str | None) -> None:
    given = [locate(index).path] if index and locate(index) != folder / OWN_INDEX else []
    if used := list(dict.fromkeys([*indexes_used(folder), *given])):
        (folder / _INDEXES_USED).write_json(used)


def copy_index(version: Location, folder: Location) -> str:
    """Keeps the ranks with the results, where every worker can read them and no later reindexing prunes them."""
    return f"{INDEX_COPIES}/{copy_version(version, folder / INDEX_COPIES)}"


def share_model(settings: Settings, folder: Location, runner: Runner) -> Settings:
    """Checks the models, and returns settings by which workers can load them."""
    model_versions(settings)
    if runner.is_local or not Location(settings.model).exists():
        return settings
    copy = folder / WORK / "model"
    copy.write(Location(settings.model).read())
    return replace(settings, model=copy.path)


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


def files_in_use(manifest: InputManifest) -> int:
    return sum(bool(entry.conversations) for entry in manifest.sources.values())


def details_of(run: Mapping[str, Any], mask: Mask, kept: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """What `run.json` says of the input, with pseudonyms, and of masking. `kept` is the record of rows that stay."""
    rename = Pseudonyms.of(mask).replace
    details = {name: run[name] for name in ("inputs", "appended", "source", "stream") if name in run}
    details |= {"inputs": [*map(rename, run["inputs"])]} if "inputs" in run else {"source": rename(run["source"])}
    return details | {"masking": masking_version(kept)}


def run_record(command: str, settings: Settings, runner: str, index: str, **details: Any) -> dict[str, Any]:
    """The content of `run.json`. Beam's flags can hold credentials, so of them only the runner is recorded."""
    return {
        "format": OUTPUT_FORMAT,
        "schema": schema_digest(),
        "command": command,
        "written_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {
            "dialogrank": version("dialogrank"),
            "apache-beam": beam.__version__,
            "index": index.rpartition("/")[2],
            **model_versions(settings),
        },
        "runner": runner,
        "settings": settings.as_json(),
        "index": index,
        **details,
    }
