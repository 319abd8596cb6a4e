"""Masks a stored output or index again, by today's rules."""

import os
from contextlib import AbstractContextManager, ExitStack, chdir, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from dialogrank.errors import DialogrankError
from dialogrank.masking.kinds import VERSION, Mask, hidden_kinds, masking_version
from dialogrank.masking.pseudonyms import Pseudonyms
from dialogrank.masking.stage import MaskStage
from dialogrank.pipelines.analyze import Publish, analyze, analyze_chunks
from dialogrank.pipelines.archive import run_over_archive
from dialogrank.pipelines.index import Upkeep, build_index, draft_version, version_facts
from dialogrank.pipelines.live.renaming import check_drained, stage_checkpoint
from dialogrank.pipelines.output_folder import (
    OWN_INDEX,
    check_output,
    claim_output,
    copy_index,
    details_of,
    run_record,
    share_model,
)
from dialogrank.pipelines.read_plan import ReadPlan
from dialogrank.pipelines.runner import Runner
from dialogrank.settings import Settings
from dialogrank.storage import index_store as store
from dialogrank.storage.forgotten import Forgotten
from dialogrank.storage.input_manifest import INPUT_MANIFEST, InputManifest
from dialogrank.storage.locations import Location, locate
from dialogrank.storage.publishing import WORK, Change, claim
from dialogrank.transforms.stored import read_stored


def remask(folder: str, mask: Mask | None, runner: Runner) -> None:
    """An output is analyzed again from its input if that is all there, and otherwise from its stored words.

    The index that it was ranked against comes first. With no `mask`, the kinds stay as they were.
    """
    out = locate(folder)
    if store.version_if_any(out):
        _remask_index(out, mask, runner)
        return
    check_output(out)
    with claim_output(out, None) as run:
        assert run is not None
        settings, manifest = _settings(run, mask), _manifest(out / WORK)
        check_drained(out)
        origin = out / run["index"] / store.ORIGIN
        index = locate(origin.read_json()) if origin.exists() else None
        if index and _is_outdated(index, settings):
            _remask_index(index, settings.mask, runner)
        with _where_it_ran(manifest):
            has_metadata = not settings.metadata or locate(settings.metadata).exists()
            if not (manifest.sources and has_metadata and not _missing(manifest)):
                _from_stored_words(out, run, manifest, index, settings, runner)
                return
    with _where_it_ran(manifest):
        paths = [entry.path for entry in manifest.sources.values() if entry.is_intact()]
        analyze(paths, out.path, index.path if index else None, settings, runner, discard=True, like=run)


def _settings(record: dict[str, Any], mask: Mask | None) -> Settings:
    settings = Settings.from_json(record["settings"])
    return replace(settings, mask=mask or settings.mask or True)


def _manifest(folder: Location) -> InputManifest:
    manifest = InputManifest.read(folder) if (folder / INPUT_MANIFEST).exists() else InputManifest()
    return manifest.unsealed(Pseudonyms.of())


def _where_it_ran(manifest: InputManifest) -> AbstractContextManager:
    """So that files, and the conversations named after them, keep their names."""
    return chdir(manifest.base) if os.path.isdir(manifest.base) else nullcontext()


def _missing(manifest: InputManifest) -> list[str]:
    return [name for name, entry in manifest.sources.items() if entry.conversations and not entry.is_intact()]


def _is_outdated(index: Location, settings: Settings) -> bool:
    record = store.read_manifest(store.current_version(index))
    masked = hidden_kinds(Settings.from_json(record["settings"]).mask)
    return masking_version(record) < VERSION or not masked >= hidden_kinds(settings.mask)


def _remask_index(index: Location, mask: Mask | None, runner: Runner) -> None:
    """An index keeps only counts of words, in which nothing can be found. So it is built again."""
    version = store.current_version(index)
    record, manifest = store.read_manifest(version), _manifest(version)
    if missing := _missing(manifest):
        raise DialogrankError(
            f"the index in {index} is masked again from its input, but {len(missing):,} of those files are gone or "
            f"changed, such as {missing[0]}: build it anew with `dialogrank index --keep-versions 1`, and try again"
        )
    with _where_it_ran(manifest):
        paths = [entry.path for entry in manifest.sources.values() if entry.is_intact()]
        build_index(paths, index.path, _settings(record, mask), runner, Upkeep(since=record["since"]))
    with claim(index, store.is_index_file):
        store.prune(index, 1)


def _from_stored_words(
    out: Location,
    run: dict[str, Any],
    manifest: InputManifest,
    index: Location | None,
    settings: Settings,
    runner: Runner,
) -> None:
    pseudonyms, own = Pseudonyms.of(settings.mask), out / OWN_INDEX
    with Change.begin(out) as change, ExitStack() as stack:
        staged, manifest = change.staged, manifest.renamed(pseudonyms.replace)
        if not index:
            stack.enter_context(claim(own, store.is_index_file))
        plan = ReadPlan(
            manifest, manifest, [], skipped=0, passed_over=1, copies=0, forgotten=Forgotten(), pseudonyms=pseudonyms
        )
        shared = share_model(settings, staged, runner)
        given = copy_index(store.current_version(index), staged) if index else None
        draft = draft_version(staged / OWN_INDEX, change.name, settings, plan, None)
        record = partial(run_record, run["command"], shared, runner.name, **details_of(run, settings.mask))
        more = partial(stage_checkpoint, out, staged, pseudonyms) if run["command"] == "stream" else None
        publish = Publish(change, record, given, draft, version_facts(settings, None, None), [], {}, False, more)
        process = partial(analyze_chunks, staged, given, draft, shared)
        stored = partial(read_stored, out=out, stage=MaskStage(pseudonyms, tuple(settings.salience.watch)))
        run_over_archive(plan, [], replace(settings, metadata=None), runner, change, process, publish, stored)
