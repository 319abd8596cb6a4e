"""Rewrites an output folder's tables, reports, index copies and checkpoint without the conversations."""

import os
from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.ipc import Envelope
from dialogrank.pipelines.forget.eraser import Eraser
from dialogrank.pipelines.forget.index import IndexEraser
from dialogrank.pipelines.live.journal import CHECKPOINT, RECOVERY
from dialogrank.pipelines.output_folder import (
    INDEX_COPIES,
    REPORT,
    counts_less,
    files_in_use,
    replace_dropped,
    stage_report,
)
from dialogrank.storage import index_store as store
from dialogrank.storage.input_manifest import INPUT_MANIFEST, InputManifest
from dialogrank.storage.locations import is_draft
from dialogrank.storage.outlines import OUTLINES_FILE, output_outlines, write_outlines
from dialogrank.storage.output import RUN, read_run
from dialogrank.storage.publishing import WORK
from dialogrank.storage.removal import Dropped
from dialogrank.storage.table_files import table_files


@dataclass
class OutputEraser(Eraser):
    indexes: list[IndexEraser]

    def stage(self) -> Callable[[], None]:
        out, staged = self.change.folder, self.change.staged
        run, new, sources = read_run(out), [], set[str]()
        if (out / WORK / INPUT_MANIFEST).exists():
            input_manifest, sources = self.clean_manifest(InputManifest.read(out / WORK))
            input_manifest.write(staged / WORK)
            write_outlines(self.clean_outlines(output_outlines(out)), staged / WORK)
            new += [f"{WORK}/{INPUT_MANIFEST}", f"{WORK}/{OUTLINES_FILE}"]
            run["counts"]["files"] = files_in_use(input_manifest)
        else:
            self.clean_outlines(output_outlines(out, pa.array(self.names, pa.string())))
        stored = table_files(out)
        dropped = self.drop(stored, sources)
        tables, gone = replace_dropped(staged, stored, dropped, [])
        self.outcome.rows = sum(each.rows for each in dropped)
        new += [*tables, *self._stage_copies(), *self._stage_recovery(dropped)]
        if "counts" in run:
            run["counts"] = counts_less(run["counts"], dropped)
        if "inputs" in run:
            telling = set(map(os.path.basename, sources))
            run["inputs"] = [each for each in run["inputs"] if os.path.basename(each) not in telling]
        (staged / RUN).write_json(run)
        if (out / REPORT).exists():
            new.append(stage_report(staged))
        drafts = [file for file in out.files() if is_draft(file) and "/staging/" not in file]
        return lambda: self.change.commit([*new, RUN], remove=[RUN, REPORT, *drafts, *gone])

    def _stage_copies(self) -> list[str]:
        """A copy has no counts to subtract from, so it is taken again from the cleaned index.

        It keeps its name, by which the run and its open conversations know it. If its version is no longer kept,
        the one in service stands in.
        """
        successors = {digest: version for index in self.indexes for digest, version in index.successors.items()}
        stand_in, files = self.indexes[0].successors[self.indexes[0].in_service], []
        for name in (self.change.folder / INDEX_COPIES).entries():
            copy = f"{INDEX_COPIES}/{name}"
            source = successors.get(store.read_version(self.change.folder / copy).version, stand_in)
            written = store.write_version(store.read_version(source), self.change.staged / copy)
            files += [f"{copy}/{file}" for file in written]
        return files

    def _stage_recovery(self, dropped: list[Dropped]) -> list[str]:
        """A stream's checkpoint holds its counts and its open conversations, and its journal holds records."""
        folder = self.change.folder
        files = [f"{RECOVERY}/{file}" for file in (folder / RECOVERY).files() if file.endswith(".arrow")]
        for file in files:
            stored = Envelope.from_bytes((folder / file).read())
            if file == CHECKPOINT:
                stored.header["counts"] = counts_less(stored.header["counts"], dropped)
            tables = {name: self._without(table) for name, table in stored.tables.items()}
            (self.change.staged / file).write(Envelope(stored.header, tables).to_bytes())
        return files

    def _without(self, table: pa.Table) -> pa.Table:
        if "conversation_id" in table.column_names:
            named = table
        elif "key" in table.column_names:  # A stage's state, keyed by id and part.
            named = pa.table({"conversation_id": pc.replace_substring_regex(table["key"], r"/\d+$", "")})
        else:
            return table
        hits = self.removal.hits(named)
        self.note(named["conversation_id"].filter(hits).to_pylist())
        return table.filter(~hits)
