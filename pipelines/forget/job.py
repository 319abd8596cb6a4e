"""Finds the folders and names to erase, and commits the erasers together."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import compress

import pyarrow as pa

from dialogrank.errors import DialogrankError
from dialogrank.pipelines.forget.eraser import Eraser, Outcome
from dialogrank.pipelines.forget.index import IndexEraser
from dialogrank.pipelines.forget.names import resolve_names
from dialogrank.pipelines.forget.output import OutputEraser
from dialogrank.pipelines.output_folder import (
    OWN_INDEX,
    REPORT,
    check_output,
    claim_output,
    finish_report,
    indexes_used,
)
from dialogrank.sequencing.history import OUTLINES
from dialogrank.storage import index_store as store
from dialogrank.storage.forgotten import Forgotten
from dialogrank.storage.locations import Location, locate
from dialogrank.storage.publishing import Change, claim


def forget(given: Sequence[str], folder: str | None, indexes: Sequence[str] = ()) -> Outcome:
    """With an output `folder`, also cleans its own index and every index that it was ranked against.

    Everything is staged before anything changes. If that is interrupted, running it again finishes the work.
    """
    outcome, out = Outcome(), locate(folder) if folder else None
    with ExitStack() as stack:
        if out:
            check_output(out)
            stack.enter_context(claim_output(out, None))
        targets = _indexes(out, [locate(index) for index in indexes], outcome)
        for target in targets:
            stack.enter_context(claim(target, store.is_index_file))
        names, paths = resolve_names(given, out, targets)
        cleaned = [IndexEraser(stack.enter_context(Change.begin(target)), names, outcome) for target in targets]
        erasers: list[Eraser] = [*cleaned]
        if out:
            erasers.append(OutputEraser(stack.enter_context(Change.begin(out)), names, outcome, cleaned))
        commits = [eraser.stage() for eraser in erasers]

        folders = [eraser.change.folder for eraser in erasers]
        known = outcome.found.union(compress(given, Forgotten.read(*folders).has(given)))
        outcome.unknown = [each for each in given if each not in known]
        if known:
            outlines = pa.concat_tables([OUTLINES.empty_table(), *outcome.outlines])
            # A short name is no id, and must stay free for a conversation that has it.
            ids = [name for name in names if name in outcome.ids]
            for each in folders:
                Forgotten.of(ids, outlines, paths).add_to(each)
            for commit in commits:
                commit()
        if out:
            finish_report(out)
            outcome.reports = _other_reports(out)
    return outcome


def _indexes(out: Location | None, given: list[Location], outcome: Outcome) -> list[Location]:
    for index in given:
        store.current_version(index)
    if not out:
        return list(dict.fromkeys(given))
    used = [locate(index) for index in indexes_used(out)]
    found = [each for each in dict.fromkeys([*given, *used, out / OWN_INDEX]) if store.version_if_any(each)]
    outcome.lost_indexes = [each.path for each in used if each not in found]
    if not found:
        raise DialogrankError(
            f"{out} holds a copy of the ranks of {used[0] if used else 'an index'}, which is gone: "
            "say where that index is now, or name one to take its place, with --index"
        )
    return found


def _other_reports(out: Location) -> list[str]:
    """Pages that users saved. They are theirs to delete."""
    return [(out / file).path for file in out.files() if file.lower().endswith((".html", ".htm")) and file != REPORT]
