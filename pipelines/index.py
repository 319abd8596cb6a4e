"""The batch pass on its own: transcripts to a new version of an index."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.analyses.analysis import Scope
from dialogrank.analyses.binding import refuse_changes
from dialogrank.data.chunk import part_names
from dialogrank.errors import DialogrankError
from dialogrank.masking.kinds import Mask, masking_version
from dialogrank.masking.pseudonyms import Pseudonyms
from dialogrank.pipelines.archive import Written, index_receipt, lanes_for, run_over_archive, why_nothing
from dialogrank.pipelines.read_plan import ReadPlan
from dialogrank.pipelines.runner import Runner
from dialogrank.salience.sample import part_hashes
from dialogrank.settings import Settings
from dialogrank.storage import index_store as store
from dialogrank.storage.forgotten import Forgotten
from dialogrank.storage.impact import too_old
from dialogrank.storage.index_draft import Draft
from dialogrank.storage.input_manifest import InputManifest
from dialogrank.storage.inputs import InputFile, list_inputs
from dialogrank.storage.locations import Location, locate
from dialogrank.storage.outlines import index_outlines
from dialogrank.storage.publishing import Change, claim
from dialogrank.storage.removal import id_hashes
from dialogrank.transforms.index import BuildIndex

KEEP_VERSIONS = 5
_LANES_A_SHARD = 16


@dataclass(frozen=True)
class Upkeep:
    update: bool = False  # Start from the version in service, and read only what is new.
    since: float | None = None  # Seconds since 1970. An update that gives none keeps the one that it finds.
    keep_versions: int | None = None  # Likewise.


def build_index(
    inputs: Sequence[str], folder: str, settings: Settings, runner: Runner, upkeep: Upkeep | None = None
) -> ReadPlan | None:
    """Publishes a new version. If an update finds nothing new, it publishes nothing and returns what it found."""
    target, upkeep = locate(folder), upkeep or Upkeep()
    listed = list_inputs(inputs, leave_out=[folder, *filter(None, [settings.metadata])])
    with claim(target, store.is_index_file), Change.begin(target) as change:
        current = store.version_if_any(target)
        base = current if upkeep.update else None
        sound = current if base or current in store.all_versions(target) else None  # A rebuild mends a broken index.
        known, input_manifest = (
            (store.read_manifest(sound), InputManifest.read(sound)) if sound else ({}, InputManifest())
        )
        keep = upkeep.keep_versions or known.get("keep_versions", KEEP_VERSIONS)
        if base:
            check_updatable(base, settings)
            plan = _news(listed, base, input_manifest, settings.mask, upkeep.since)
            if not plan.has_news and Settings.from_json(known["settings"]) == _learned_under(settings):
                plan.follow_moves(base)
                store.prune(target, keep)
                return plan
        else:
            plan = replace(
                ReadPlan.of(listed, input_manifest, Forgotten.read(target), settings.mask, adds=False),
                since=upkeep.since,
            )
        draft = draft_version(change.staged, change.name, settings, plan, base)

        def process(chunks: beam.PCollection, removals: beam.PCollection | None) -> list[beam.PCollection]:
            return [index_receipt(chunks | BuildIndex(draft, removals))]

        rejects = [f"rejects/{file}" for file in (target / "rejects").files() if file.endswith(".parquet")]
        facts = version_facts(settings, sound, base, plan.since) | {"keep_versions": keep}
        publish = partial(_publish, change, draft, current, facts, len(plan.files), [] if base else rejects)
        run_over_archive(plan, rejects if base else [], settings, runner, change, process, publish)
    return None


def roll_back(folder: str, wanted: str = "") -> None:
    """Puts a kept version back in service: the one whose digest starts with `wanted`, or else the previous one."""
    target = locate(folder)
    store.current_version(target)
    with claim(target, store.is_index_file):
        if wanted:
            kept = store.all_versions(target)
            version = next((each for each in kept if store.read_manifest(each)["version"].startswith(wanted)), None)
        else:
            version = store.previous_version(store.current_version(target))
        if version is None:
            what = f"version {wanted}" if wanted else "earlier version"
            raise DialogrankError(f"{folder} keeps no {what}: see --list")
        store.put_in_service(version)


def check_updatable(version: Location, settings: Settings) -> None:
    what = f"the index in {store.folder_of(version)} was made"
    refuse_changes(store.read_manifest(version), settings, Scope.INDEX, what, "build it anew from all the input")


def draft_version(folder: Location, name: str, settings: Settings, plan: ReadPlan, base: Location | None) -> Draft:
    shards = store.read_manifest(base)["shards"] if base else lanes_for(plan) // _LANES_A_SHARD
    return Draft(folder / "versions" / name, settings, shards, base)


def version_facts(
    settings: Settings, previous: Location | None, base: Location | None, since: float | None = None
) -> dict[str, Any]:
    """What a manifest holds besides that which the job finds out. `base` is the version that it adds to."""
    keep = store.read_manifest(previous)["keep_versions"] if previous else KEEP_VERSIONS
    return {
        "settings": _learned_under(settings).as_json(),
        "made_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "previous": previous and store.made_at(previous),
        "since": since,
        "masking": masking_version(store.read_manifest(base) if base else None),
        "keep_versions": keep,
    }


def _learned_under(settings: Settings) -> Settings:
    """Without the settings that have no bearing on an index."""
    return replace(settings, model=Settings.model, metadata=None)


def _news(
    listed: list[InputFile], base: Location, manifest: InputManifest, mask: Mask, since: float | None
) -> ReadPlan:
    """What an update reads and removes. To reach further back than before, it reads every listed file again."""
    before = store.read_manifest(base)["since"]
    since = before if since is None else since
    forgotten, outlines = Forgotten.read(store.folder_of(base)), index_outlines(base)
    if since is None:
        return replace(ReadPlan.of(listed, manifest, forgotten, mask, adds=True), outlines=outlines)
    catalogue = store.read_catalogue(base)
    manifest = manifest.unsealed(Pseudonyms.of(mask)).trimmed(set(catalogue["conversation_id"].to_pylist()), listed)
    plan = ReadPlan.of(listed, manifest, forgotten, mask, adds=True, again=before is not None and since < before)
    is_old = too_old(catalogue, id_hashes(manifest.older_than(since)), since)
    recalled = _new_references(catalogue.filter(~is_old), store.read_version(base).sample) if is_old.any() else []
    aged = part_names(catalogue.filter(is_old)).to_pylist()
    return replace(plan, outlines=outlines, since=since, aged=aged, recalled=recalled)


def _new_references(candidates: pa.Table, sample: pa.Table) -> list[str]:
    """New input normally refills the reference sample. If most of it goes at once, older input has to."""
    left = sample["conversation_id"].filter(np.isin(part_hashes(sample), part_hashes(candidates)))
    if 2 * len(left) >= len(sample):
        return []
    first = candidates["conversation_id"].take(np.argsort(part_hashes(candidates))[: len(sample)])
    return sorted(set(first.to_pylist()).difference(left.to_pylist()))


def _publish(
    change: Change,
    draft: Draft,
    replaced: Location | None,
    facts: dict[str, Any],
    inputs: int,
    old_rejects: list[str],
    written: Written,
) -> None:
    input_manifest, ids = written.manifest, _conversations(draft.version)
    if not len(ids):
        aged = facts["since"] is not None and input_manifest.conversations(input_manifest.sources)
        why = "all the conversations are too old" if aged else why_nothing(written, change.staged)
        raise DialogrankError(f"the index would be empty: {why}")
    before = _conversations(replaced) if replaced and facts["previous"] else ids[:0]
    run: dict[str, Any] = {"files": inputs, "rejects": written.rows["rejects"], **written.counts}
    stayed = pc.is_in(ids, before).true_count
    run |= {"reject_files": written.files, "added": len(ids) - stayed, "removed": len(before) - stayed}
    if store.version_if_any(change.folder) != replaced:
        raise DialogrankError(f"another run changed {change.folder} meanwhile: run this one again")
    rejects = [*written.files, *(each.remainder for each in written.dropped if each.remainder)]
    written.write_history(draft.version)
    new = store.seal_version(draft.version, facts | {"run": run})
    gone = old_rejects + [each.file for each in written.dropped]
    change.commit([*new, *rejects, store.put_in_service(draft.version)], remove=gone)
    store.prune(change.folder, facts["keep_versions"])


def _conversations(version: Location) -> pa.Array:
    return part_names(store.read_catalogue(version)).combine_chunks()
