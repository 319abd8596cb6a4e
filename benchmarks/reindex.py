"""Times an update that adds 1% to an index of 7 million words, against a rebuild.

Imports are left out. The rest of start-up, building and launching the graph, is the time to index a single row.

python -m benchmarks.reindex [SHARED]
"""

import argparse
import gc
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks import shapes
from dialogrank import load_index
from dialogrank.pipelines.index import Upkeep, build_index
from dialogrank.pipelines.runner import Runner
from dialogrank.settings import Settings

WORDS = 7_000_000
FILES = 20
RUNS = 5
SHAPES: dict[str, Callable[[Path], Iterable[pa.Table]]] = {
    "meetings": lambda shared: shapes.icsi(shared, 10),
    "chats": lambda shared: shapes.chats(shared, 5),
}


def write_archive(rows: pa.Table, folder: Path) -> tuple[Path, Path]:
    """Files with `WORDS` words in all, and tonight's with 1% more. A conversation may straddle two of them."""
    words = (
        len(rows)
        if "word" in rows.column_names
        else pc.sum(pc.count_substring_regex(rows["text"], r"\S*\w\S*")).as_py()
    )
    each = round(len(rows) * WORDS / words / FILES)
    (folder / "archive").mkdir()
    for number in range(FILES):
        shapes.write([rows.slice(number * each, each)], folder / f"archive/{number:02}.parquet")
    tonight = rows.slice(FILES * each // 2, FILES * each // 100)
    renamed = tonight.set_column(0, "conversation_id", pc.binary_join_element_wise(tonight[0], "tonight", "-"))
    return folder / "archive", shapes.write([renamed], folder / "tonight.parquet")


def timed(inputs: list[Path], index: Path, update: bool = False) -> tuple[float, float]:
    """Wall and CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    build_index(list(map(str, inputs)), str(index), Settings(), Runner(), Upkeep(update))
    return time.perf_counter() - wall, time.process_time() - cpu


def measure(name: str, rows: pa.Table, folder: Path) -> None:
    archive, tonight = write_archive(rows, folder)
    timed([archive], folder / "base")
    before = load_index(folder / "base").word_count
    gc.freeze()  # The command, too, keeps the collector from walking what Beam and numba have imported.
    row, runs = shapes.write([rows[:1]], folder / "row.parquet"), []
    for run in range(RUNS):
        update = timed([archive, tonight], shutil.copytree(folder / "base", folder / f"updated-{run}"), update=True)
        runs.append([update, timed([archive, tonight], folder / f"rebuilt-{run}"), timed([row], folder / f"row-{run}")])
    updated, rebuilt = load_index(folder / "updated-0"), load_index(folder / "rebuilt-0")
    print(f"{name}: {before:,} words + {updated.word_count - before:,}; same ranks: {updated.terms == rebuilt.terms}")
    for clock, (ours, whole, start) in zip(("wall", "CPU"), np.median(runs, axis=0).T, strict=True):
        shares = f"{ours / whole:.0%}, and {(ours - start) / (whole - start):.0%} start-up aside"
        print(f"  {clock:<4}  update {ours:.2f} s, rebuild {whole:.2f} s, start-up {start:.2f} s: {shares}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    arguments = parser.parse_args()
    for name, shape in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            measure(name, pa.concat_tables(shape(arguments.shared)), Path(folder))


if __name__ == "__main__":
    main()
