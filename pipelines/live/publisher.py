"""Publishes a stream's rows together with the checkpoint that accounts for them, so each appears exactly once."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import pyarrow as pa

from dialogrank.analyses.registry import TABLES
from dialogrank.analyses.stage import Rows
from dialogrank.data.chunk import part_names
from dialogrank.data.ipc import Envelope, concat_named
from dialogrank.pipelines.live.journal import CHECKPOINT, Journal, encode
from dialogrank.pipelines.output_folder import INDEX_COPIES, counts_less, replace_dropped
from dialogrank.storage.locations import Location
from dialogrank.storage.output import RUN
from dialogrank.storage.parquet import to_parquet
from dialogrank.storage.publishing import Change
from dialogrank.storage.removal import Removal, drop_rows, id_hashes
from dialogrank.storage.table_files import add_empty_tables, table_files

ROLL_BYTES = 64 << 20
_SOONEST_ROLL = 1.0
_EAGER_ROLLS = 30

RunRecord = Callable[[str, dict[str, int]], dict[str, Any]]  # From the index version and the counts.


class Publisher:
    def __init__(self, out: Location, journal: Journal, counts: dict[str, int], record: RunRecord, roll: float) -> None:
        self.counts = Counter(dict.fromkeys(["words", *TABLES], 0) | counts)
        self._out, self._journal, self._record, self._roll = out, journal, record, roll
        self._rows: list[Rows] = []
        self._bytes = 0
        self._withdrawn: list[str] = []
        self._rolled = time.monotonic()
        self._paid_until = self._rolled - _EAGER_ROLLS * roll
        self._writer = ThreadPoolExecutor(1)  # So that alerts do not wait for the disk.
        self._writing: Future[None] = self._writer.submit(lambda: None)

    def withdraw(self, parts: pa.Table | None) -> None:
        """The rows of these parts, published or not, go at the next commit."""
        self._withdrawn += part_names(parts).to_pylist() if parts else []

    def add(self, rows: Rows, counts: dict[str, int]) -> None:
        self.counts.update({name: len(table) for name, table in rows.items()}, **counts)
        if rows := {name: table for name, table in rows.items() if len(table)}:
            self._rows.append(rows)
            self._bytes += sum(table.nbytes for table in rows.values())

    def is_due(self, journalled_bytes: int) -> bool:
        """Files roll once a `roll` on average. A quiet stream saves up turns, and so shows its rows within a second."""
        if not self._writing.done():
            return False
        self._writing.result()
        now = time.monotonic()
        waited = now >= max(self._rolled + (_SOONEST_ROLL if self._rows else self._roll), self._paid_until + self._roll)
        return max(self._bytes, journalled_bytes) >= ROLL_BYTES or (waited and bool(self._rows or journalled_bytes))

    def commit(self, checkpoint: Envelope, indexes_in_use: set[str]) -> None:
        """Starts to publish all the rows added so far. Copies of other indexes than those in use are dropped."""
        self.wait()
        self._rolled = time.monotonic()
        self._paid_until = min(
            max(self._paid_until, self._rolled - _EAGER_ROLLS * self._roll) + self._roll, self._rolled
        )
        checkpoint = Envelope(checkpoint.header | {"counts": dict(self.counts)}, checkpoint.tables)
        unused = set((self._out / INDEX_COPIES).entries()) - indexes_in_use
        self._writing = self._writer.submit(self._write, self._rows, checkpoint, unused, self._withdrawn)
        if self._withdrawn:
            self.wait()
            self.counts = Counter(checkpoint.header["counts"])
        self._rows, self._bytes, self._withdrawn = [], 0, []

    def wait(self) -> None:
        self._writing.result()

    def close(self) -> None:
        self._writer.shutdown()

    def _write(self, rows: list[Rows], checkpoint: Envelope, unused_indexes: set[str], withdrawn: list[str]) -> None:
        header = checkpoint.header
        with Change.begin(self._out) as change:
            files = [] if (self._out / RUN).exists() else add_empty_tables(change.staged, [])
            for name, table in concat_named(rows).items():
                files.append(f"{name}/part-{change.name}.parquet")
                (change.staged / files[-1]).write(to_parquet(table))
            gone = [f"{INDEX_COPIES}/{name}" for name in unused_indexes]
            if withdrawn:
                files, rewritten, header["counts"] = self._without(withdrawn, change, files, header["counts"])
                gone += [RUN, *rewritten]
            (change.staged / CHECKPOINT).write(encode(checkpoint))
            (change.staged / RUN).write_json(self._record(header["index"], header["counts"]))
            change.commit([*files, CHECKPOINT, RUN], remove=gone)
        self._journal.trim(header["delivery"])

    def _without(
        self, parts: list[str], change: Change, new: list[str], counts: dict[str, int]
    ) -> tuple[list[str], list[str], dict[str, int]]:
        """The files to add and to remove, and the counts, once the rows of these parts are gone."""
        removal, stored = Removal(parts=id_hashes(parts)), table_files(self._out)
        sources = [*((self._out, file) for file in stored), *((change.staged, file) for file in new)]
        dropped = [each for folder, file in sources if (each := drop_rows(removal, folder, file, change.staged))]
        untouched = sorted(set(new).difference(each.file for each in dropped))
        added, gone = replace_dropped(change.staged, stored, dropped, untouched)
        return added, gone, counts_less(counts, dropped)
