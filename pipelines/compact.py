"""Merges the many small files of an output folder, while nothing writes to it."""

from collections.abc import Iterator

import pyarrow as pa

from dialogrank.analyses.registry import TABLES
from dialogrank.pipelines.output_folder import check_output, claim_output, finish_report
from dialogrank.storage.locations import Location, locate
from dialogrank.storage.output import RUN, Output
from dialogrank.storage.parquet import to_parquet
from dialogrank.storage.publishing import Change

_FILE_BYTES = 256 << 20  # Uncompressed.


def compact(folder: str) -> tuple[int, int]:
    """Returns the number of files before and after."""
    out = locate(folder)
    check_output(out)
    with claim_output(out, None), Change.begin(out) as change:
        output = Output(out)
        before = sum(len(output.files(name)) for name in TABLES)
        old: list[str] = []
        new: list[str] = []
        for name in TABLES:
            for group in _groups(output.files(name)):
                if len(group) > 1:
                    old += [file.path.removeprefix(f"{out}/") for file in group]
                    new.append(f"{name}/part-{change.name}-{len(new):05}.parquet")
                    (change.staged / new[-1]).write(to_parquet(pa.concat_tables(group.values())))
        (change.staged / RUN).write_json(
            output.run
        )  # It is absent while the tables are, so nobody takes them for whole.
        change.commit([*new, RUN], remove=[RUN, *old])
        finish_report(out)
    return before, before - len(old) + len(new)


def _groups(files: list[Location]) -> Iterator[dict[Location, pa.Table]]:
    group, size = {}, 0
    for file in files:
        group[file] = file.read_table()
        size += group[file].nbytes
        if size >= _FILE_BYTES:
            yield group
            group, size = {}, 0
    yield group
