"""Publishes a stream's rows together with the checkpoint that accounts for them, so each appears exactly once."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from dialogrank.analyses.registry import TABLES
from dialogrank.analyses.stage import Rows
from dialogrank.data.ipc import Envelope, concat_named
from dialogrank.pipelines.live.journal import CHECKPOINT, Journal, encode
from dialogrank.pipelines.output_folder import INDEX_COPIES
from dialogrank.storage.locations import Location
from dialogrank.storage.output import RUN
from dialogrank.storage.parquet import to_parquet
from dialogrank.storage.publishing import Change
from dialogrank.storage.table_files import add_empty_tables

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
        self._rolled = time.monotonic()
        self._paid_until = self._rolled - _EAGER_ROLLS * roll
        self._writer = ThreadPoolExecutor(1)  # So that alerts do not wait for the disk.
        self._writing: Future[None] = self._writer.submit(lambda: None)

    def add(self, rows: Rows, words: int = 0) -> None:
        self.counts.update({name: len(table) for name, table in rows.items()}, words=words)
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
        self._writing = self._writer.submit(self._write, self._rows, checkpoint, unused)
        self._rows, self._bytes = [], 0

    def wait(self) -> None:
        self._writing.result()

    def close(self) -> None:
        self._writer.shutdown()

    def _write(self, rows: list[Rows], checkpoint: Envelope, unused_indexes: set[str]) -> None:
        header = checkpoint.header
        with Change.begin(self._out) as change:
            files = [] if (self._out / RUN).exists() else add_empty_tables(change.staged, [])
            for name, table in concat_named(rows).items():
                files.append(f"{name}/part-{change.name}.parquet")
                (change.staged / files[-1]).write(to_parquet(table))
            (change.staged / CHECKPOINT).write(encode(checkpoint))
            (change.staged / RUN).write_json(self._record(header["index"], header["counts"]))
            change.commit([*files, CHECKPOINT, RUN], remove=[f"{INDEX_COPIES}/{name}" for name in unused_indexes])
        self._journal.trim(header["delivery"])
