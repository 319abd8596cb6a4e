"""Erases conversations from an output folder and from every version of an index. It runs here, a file at a time."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import compress
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank import index_store as store
from dialogrank.branches import merge_rows
from dialogrank.errors import DialogrankError
from dialogrank.ipc import Envelope
from dialogrank.ledger import LEDGER, Ledger
from dialogrank.output import Output, read_run
from dialogrank.pipelines.live.journal import CHECKPOINT, RECOVERY
from dialogrank.pipelines.output_folder import (
    INDEX_COPIES,
    OWN_INDEX,
    RUN,
    claim_output,
    counts_less,
    files_in_use,
    replace_dropped,
    table_files,
)
from dialogrank.places import Place
from dialogrank.publishing import WORK, Change, claim
from dialogrank.removal import Dropped, Removal, add_forgotten, drop_rows, id_hashes, read_forgotten
from dialogrank.report import write_report
from dialogrank.salience.settings import SalienceSettings
from dialogrank.stage import Rows
from dialogrank.transforms.coders import NamedTables
from dialogrank.transforms.index import Draft, MergeTallies, Tally
from dialogrank.transforms.places import place


@dataclass
class Outcome:
    found: set[str] = field(default_factory=set)
    unknown: list[str] = field(default_factory=list)  # Neither found nor forgotten before.
    rows: int = 0  # Of the output's tables.
    versions: dict[str, int] = field(default_factory=dict)  # How many were rewritten, by index folder.


def forget(ids: Sequence[str], folder: str | None, indexes: Sequence[str] = ()) -> Outcome:
    """With an output `folder`, also cleans its own index and, unless `indexes` are given, those it was ranked against.

    Everything is staged before anything changes. If that is interrupted, running it again finishes the work.
    """
    outcome, out = Outcome(), place(folder) if folder else None
    with ExitStack() as stack:
        if out:
            if not (out / WORK).files():
                read_run(out)  # Which says that this is no output.
            stack.enter_context(claim_output(out, None))
        targets = _indexes(out, [place(index) for index in indexes])
        for target in targets:
            stack.enter_context(claim(target, store.is_index_file))
        ledgers = [*map(store.current_version, targets), *([out / WORK] if out else [])]
        names = _with_aliases(ids, [Ledger.read(each) for each in ledgers if (each / LEDGER).exists()])
        cleaned = [_IndexEraser(stack.enter_context(Change.begin(target)), names, outcome) for target in targets]
        erasers: list[_Eraser] = [*cleaned]
        if out:
            erasers.append(_OutputEraser(stack.enter_context(Change.begin(out)), names, outcome, cleaned))
        commits = [eraser.stage() for eraser in erasers]

        folders = [eraser.change.folder for eraser in erasers]
        known = outcome.found.union(compress(ids, np.isin(id_hashes(ids), read_forgotten(*folders))))
        outcome.unknown = [each for each in ids if each not in known]
        if known:
            for each in folders:
                add_forgotten(each, id_hashes(name for name in names if names[name] in known))
            for commit in commits:
                commit()
    return outcome


def _with_aliases(ids: Sequence[str], ledgers: list[Ledger]) -> dict[str, str]:
    """Each name to erase, with the id given for it. A transcript with no id has its path as seen from each run."""
    paths = {os.path.realpath(each): each for each in ids}
    paths |= {ledger.sources[each].path: each for ledger in ledgers for each in ids if each in ledger.sources}
    files = ((name, source) for ledger in ledgers for name, source in ledger.sources.items() if source.path in paths)
    return {name: paths[source.path] for name, source in files if name in source.conversations} | {i: i for i in ids}


def _indexes(out: Place | None, given: list[Place]) -> list[Place]:
    for index in given:
        store.current_version(index)
    if not out:
        return list(dict.fromkeys(given))
    origins = (out / INDEX_COPIES / name / store.ORIGIN for name in (out / INDEX_COPIES).entries())
    behind = given or [place(origin.read_json()) for origin in origins if origin.exists()]
    if not (found := [each for each in dict.fromkeys([*behind, out / OWN_INDEX]) if store.version_if_any(each)]):
        raise DialogrankError(
            f"{out} holds a copy of the ranks of {behind[0] if behind else 'an index'}, which is gone: "
            "say where that index is now, or name one to take its place, with --index"
        )
    return found


@dataclass
class _Eraser:
    change: Change
    names: dict[str, str]
    outcome: Outcome

    def stage(self) -> Callable[[], None]:
        """Stages the folder's new files, and returns what publishes them."""
        raise NotImplementedError

    @property
    def removal(self) -> Removal:
        return Removal(id_hashes(self.names), mentions=True)

    def note(self, found: Iterable[str]) -> None:
        self.outcome.found.update(self.names[name] for name in found if name in self.names)

    def clean_ledger(self, ledger: Ledger) -> tuple[Ledger, set[str]]:
        """Also gives the names of the files that held nothing but these conversations."""
        self.note(ledger.conversations(ledger.sources))
        cleaned = ledger.without(set(self.names))
        return cleaned, ledger.sources.keys() - cleaned.sources.keys()

    def drop(self, files: list[str], sources: set[str]) -> list[Dropped]:
        removal = replace(self.removal, files=frozenset(sources))
        dropped = [each for file in files if (each := drop_rows(removal, self.change.folder, file, self.change.staged))]
        self.note(name for each in dropped for name in each.conversations)
        return dropped


@dataclass
class _IndexEraser(_Eraser):
    successors: dict[str, Place] = field(default_factory=dict)  # Where each version, by its digest, is once cleaned.
    in_service: str = ""

    def stage(self) -> Callable[[], None]:
        folder, removal = self.change.folder, self.removal
        current, sources = store.current_version(folder), set[str]()
        new: list[str] = []
        retired: list[Place] = []
        # Versions share count files, and go on sharing what remains of them.
        subtract = cache(lambda file, shards: list(self._draft(current, shards).subtract(file, removal)))
        for version in store.all_versions(folder):
            manifest, ledger = store.read_manifest(version), Ledger.read(version)
            cleaned, emptied = self.clean_ledger(ledger)
            successor, sources = version, sources | emptied
            if cleaned != ledger:
                draft = self._draft(version, manifest["shards"], SalienceSettings(**manifest["salience"]))
                tallies = [tally for file in draft.affected(removal) for tally in subtract(file, draft.shards)]
                _write(draft, tallies, removal)
                successor = draft.version
                new += store.seal_version(successor, cleaned, manifest)
                retired.append(version)
            self.successors[manifest["version"]] = successor
            if version == current:
                self.in_service = manifest["version"]
                pointer = [store.put_in_service(successor)] if successor != version else []
        rejects = [f"rejects/{file}" for file in (folder / "rejects").files() if file.endswith(".parquet")]
        dropped = self.drop(rejects, sources)
        new += [each.remainder for each in dropped if each.remainder]
        self.outcome.versions[folder.path] = len(retired)

        def commit() -> None:
            self.change.commit([*dict.fromkeys(new), *pointer], remove=[each.file for each in dropped])
            store.sweep(folder, retired)

        return commit

    def _draft(self, base: Place, shards: int, settings: SalienceSettings | None = None) -> Draft:
        """Under a new name, so that a reader never mixes old files with new, and a stream takes it up."""
        name = f"{store.made_at(base)}-{uuid4().hex[:6]}"
        return Draft(self.change.staged / "versions" / name, settings or SalienceSettings(), shards, base)


def _write(draft: Draft, tallies: list[Tally], removal: Removal) -> None:
    """The steps of `BuildIndex`, in this process."""
    by_key: dict[int, list[Rows]] = defaultdict(list)
    for key, tables in [*tallies, *draft.blanks()]:
        by_key[key].append(tables)
    pruned = [draft.prune((key, MergeTallies().compact(NamedTables(merge_rows(each))))) for key, each in by_key.items()]
    draft.rank((0, [tables for _, tables in pruned]), removal)


@dataclass
class _OutputEraser(_Eraser):
    indexes: list[_IndexEraser]

    def stage(self) -> Callable[[], None]:
        out, staged = self.change.folder, self.change.staged
        run, new, sources = read_run(out), [], set[str]()
        if (out / WORK / LEDGER).exists():
            ledger, sources = self.clean_ledger(Ledger.read(out / WORK))
            ledger.write(staged / WORK)
            new.append(f"{WORK}/{LEDGER}")
            run["counts"]["files"] = files_in_use(ledger)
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
        reports = [file for file in out.files() if "/" not in file and file.endswith(".html")]
        drafts = [file for file in out.files() if file.endswith(".tmp") and "/staging/" not in file]

        def commit() -> None:
            self.change.commit([*new, RUN], remove=[*reports, *drafts, *gone])
            if reports:
                write_report(Output(out))

        return commit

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
