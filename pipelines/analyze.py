"""The main job: transcripts to tables."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import apache_beam as beam
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.analyses.analysis import Scope
from dialogrank.analyses.binding import refuse_changes
from dialogrank.analyses.registry import TABLES
from dialogrank.errors import DialogrankError
from dialogrank.pipelines.archive import Written, index_receipt, run_over_archive
from dialogrank.pipelines.index import Upkeep, build_index, check_updatable, draft_version, version_facts
from dialogrank.pipelines.output_folder import (
    INDEX_COPIES,
    OWN_INDEX,
    REPORT,
    claim_output,
    copy_index,
    counts_less,
    details_of,
    files_in_use,
    finish_report,
    remember_indexes,
    replace_dropped,
    run_record,
    share_model,
    stage_report,
)
from dialogrank.pipelines.read_plan import ReadPlan
from dialogrank.pipelines.runner import Runner
from dialogrank.settings import Settings
from dialogrank.storage import index_store as store
from dialogrank.storage.forgotten import Forgotten
from dialogrank.storage.index_draft import Draft
from dialogrank.storage.input_manifest import INPUT_MANIFEST, InputManifest
from dialogrank.storage.inputs import list_inputs
from dialogrank.storage.locations import Location, is_draft, is_url, locate
from dialogrank.storage.outlines import output_outlines
from dialogrank.storage.output import RUN, Output
from dialogrank.storage.publishing import WORK, Change, claim
from dialogrank.storage.table_files import table_files
from dialogrank.transforms.branches import FindSalience, TagActs
from dialogrank.transforms.index import BuildIndex
from dialogrank.transforms.write import WriteTables


def analyze(
    inputs: Sequence[str],
    folder: str,
    index: str | None,
    settings: Settings,
    runner: Runner,
    append: bool = False,
    discard: bool = False,
    like: dict[str, Any] | None = None,
) -> ReadPlan | None:
    """Replaces the folder's earlier output, or adds to it, all at once and only on success.

    With no `index`, builds or updates one in the folder. Appended conversations that the input lacks are thrown away
    only with `discard`. If there is nothing new to append, it returns what it found. `like` is the record of a run
    that this one repeats, whose account of the input it keeps.
    """
    out = locate(folder)
    own, leave_out = out / OWN_INDEX, list(filter(None, [folder, index, settings.metadata]))
    listed = list_inputs(inputs, leave_out)
    if index:
        store.current_version(locate(index))
    with claim_output(out, "analyze", append) as earlier, Change.begin(out) as change, ExitStack() as stack:
        staged, kept = change.staged, earlier if append else None
        manifest = InputManifest.read(out / WORK) if (out / WORK / INPUT_MANIFEST).exists() else InputManifest()
        if kept:
            _check_appendable(out, kept, index, settings)
        plan = ReadPlan.of(listed, manifest, Forgotten.read(out, own), settings.mask, adds=bool(kept))
        if kept and not plan.has_news:
            plan.follow_moves(out / WORK)
            finish_report(out)
            return plan
        was_appended = bool(earlier) and not discard and _was_appended(out, manifest)
        if kept:
            plan = replace(plan, outlines=output_outlines(out))
        elif was_appended:
            plan = replace(plan, outlines=_not_listed(out, manifest, plan))
        remember_indexes(out, index)
        if kept and not index and not _in_step(own, manifest):
            index = own.path
            if not runner.detaches:
                build_index(inputs, own.path, settings, runner, Upkeep(update=True))
        keep_index = bool(kept) or (index is not None and locate(index) == own)
        if not index or (not keep_index and store.version_if_any(own)):
            stack.enter_context(claim(own, store.is_index_file))
        if not index and plan.forgotten:
            plan.forgotten.add_to(own)

        shared = share_model(settings, staged, runner)
        base = store.current_version(own) if kept and not index else None
        if base:
            check_updatable(base, settings)
        given = copy_index(store.current_version(locate(index)), staged) if index else None
        draft = draft_version(staged / OWN_INDEX, change.name, settings, plan, base)

        process = partial(analyze_chunks, staged, given, draft, shared)
        details = details_of(like or {"inputs": inputs, "appended": append or was_appended}, settings.mask, kept)
        record = partial(run_record, "analyze", shared, runner.name, **details)
        stored, counts = (table_files(out), kept["counts"]) if kept else ([], {})
        publish = Publish(change, record, given, draft, version_facts(settings, base, base), stored, counts, keep_index)
        run_over_archive(plan, stored, settings, runner, change, process, publish)
    return None


def analyze_chunks(
    staged: Location,
    given: str | None,
    draft: Draft,
    settings: Settings,
    chunks: beam.PCollection,
    removals: beam.PCollection | None,
) -> Iterator[beam.PCollection]:
    """Ranks against the `given` copy of an index, or else builds the `draft`. Gives the receipts."""
    version = (staged / given).path if given else chunks | BuildIndex(draft, removals)
    if not given:
        yield index_receipt(version)
    yield chunks | TagActs(settings=settings) | "WriteActs" >> WriteTables(staged.path)
    yield chunks | FindSalience(version, settings) | "WriteSalience" >> WriteTables(staged.path)


def _check_appendable(out: Location, earlier: dict[str, Any], index: str | None, settings: Settings) -> None:
    remedy = "analyze all the input without --append"
    if not (out / WORK / INPUT_MANIFEST).exists():
        raise DialogrankError(f"{out} has lost {WORK}/{INPUT_MANIFEST}, so appending would repeat rows: {remedy}")
    refuse_changes(earlier, settings, Scope.OUTPUT, f"the output in {out} was made", remedy)
    origin = out / earlier["index"] / store.ORIGIN
    if not index and origin.exists():
        raise DialogrankError(f"the output in {out} was ranked against {origin.read_json()}: give it as --index")


def _was_appended(out: Location, manifest: InputManifest) -> bool:
    output = Output(out)
    if "appended" in output.run:
        return output.run["appended"]
    # Format 1 does not say. An append shows as a second index version, or as files that its last run did not list.
    roots = tuple(
        os.path.realpath(os.path.join(manifest.base, re.split(r"[*?\[]", each)[0])) for each in output.run["inputs"]
    )
    unlisted = any(not (is_url(entry.path) or entry.path.startswith(roots)) for entry in manifest.sources.values())
    return unlisted or len(output.table("conversations", ["index_version"])[0].unique()) > 1


def _not_listed(out: Location, stored: InputManifest, plan: ReadPlan) -> pa.Table:
    """The outlines of the stored conversations that came, if only in part, from files that this run will not read."""
    digests = {entry.digest for entry in plan.manifest.sources.values()} - {""}
    ids = stored.conversations(name for name, entry in stored.sources.items() if entry.digest not in digests)
    return output_outlines(out, pa.array(ids, pa.string()))


def _in_step(index: Location, input_manifest: InputManifest) -> bool:
    """The folder's own index counts just what its tables hold, unless it was updated, aged or rolled back by itself."""
    version = store.current_version(index)
    return store.read_manifest(version)["since"] is None and InputManifest.read(version).agrees_with(input_manifest)


@dataclass(frozen=True)
class Publish:
    change: Change
    record: Callable[..., dict]
    given: str | None  # The copy of the index, unless `draft` builds one.
    draft: Draft
    index_facts: dict[str, Any]
    stored: list[str]  # The table files to add to,
    counts: dict[str, int]  # and their counts.
    keep_index: bool
    stage_checkpoint: Callable[[dict], list[str]] | None = None  # For a stream's folder. It takes the run's record.

    def __call__(self, written: Written) -> None:
        out, staged, version = self.change.folder, self.change.staged, self.draft.version
        if lost := written.missing:
            raise DialogrankError(
                f"{out} has been appended to, and this input lacks {len(lost):,} of its conversations, such as "
                f"{min(lost)!r}: add to it with --append, or throw them away with --replace"
            )
        new, gone = replace_dropped(staged, self.stored, written.dropped, written.files)
        ranks = self.given or copy_index(version, staged)
        if not self.given:
            written.write_history(version)
            built = [*store.seal_version(version, self.index_facts), store.put_in_service(version)]
            new += [f"{OWN_INDEX}/{file}" for file in built]
        if not self.stage_checkpoint:  # A stream has its checkpoint instead.
            new += [f"{WORK}/{file}" for file in written.write_history(staged / WORK)]
        if not self.stage_checkpoint or (out / REPORT).exists():
            new.append(stage_report(staged))
        (staged / RUN).write_json(record := self.record(ranks, counts=self._counts(written)))
        new += self.stage_checkpoint(record) if self.stage_checkpoint else []
        new += [*(f"{ranks}/{file}" for file in (staged / ranks).files()), RUN]
        self.change.commit(new, remove=[RUN, *gone, *self._superseded(ranks)])
        if self.draft.base:
            store.prune(out / OWN_INDEX, self.index_facts["keep_versions"])
        finish_report(out)

    def _counts(self, written: Written) -> dict[str, int]:
        conversations = (self.change.staged / file for file in written.files if file.startswith("conversations/"))
        words = sum(pc.sum(file.read_table(columns=["word_count"])[0]).as_py() for file in conversations)
        counts = Counter(counts_less(self.counts, written.dropped))
        counts.update(written.rows, words=words)
        inputs = {"files": files_in_use(written.manifest), **written.counts}
        return inputs | {name: counts[name] for name in ("words", *TABLES)}

    def _superseded(self, ranks: str) -> list[str]:
        out, kept = self.change.folder, {RUN, *self.stored}
        results = [file for file in (*table_files(out), REPORT) if file not in kept]
        results += [
            file for file in out.files() if is_draft(file) and not file.startswith((f"{WORK}/", f"{OWN_INDEX}/"))
        ]
        copies = [f"{INDEX_COPIES}/{name}" for name in (out / INDEX_COPIES).entries()]
        results += [f"{copy}/{store.ORIGIN}" if copy == ranks else copy for copy in copies]
        if self.keep_index:
            return results
        parts = [f"{OWN_INDEX}/{part}" for part in ("versions", "counts", "rejects")]
        return [
            *results,
            f"{OWN_INDEX}/{store.CURRENT}",
            *(f"{part}/{name}" for part in parts for name in (out / part).entries()),
        ]
