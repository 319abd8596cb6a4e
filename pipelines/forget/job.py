"""Finds the folders and names to erase, and commits the erasers together."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import compress

import numpy as np

from dialogrank.errors import DialogrankError
from dialogrank.pipelines.forget.eraser import Eraser, Outcome
from dialogrank.pipelines.forget.index import IndexEraser
from dialogrank.pipelines.forget.names import resolve_names
from dialogrank.pipelines.forget.output import OutputEraser
from dialogrank.pipelines.output_folder import (
    INDEX_COPIES,
    OWN_INDEX,
    claim_output,
)
from dialogrank.storage import index_store as store
from dialogrank.storage.locations import Location, locate
from dialogrank.storage.output import read_run
from dialogrank.storage.publishing import WORK, Change, claim
from dialogrank.storage.removal import add_forgotten, id_hashes, read_forgotten


def forget(ids: Sequence[str], folder: str | None, indexes: Sequence[str] = ()) -> Outcome:
    """With an output `folder`, also cleans its own index and, unless `indexes` are given, those it was ranked against.

    Everything is staged before anything changes. If that is interrupted, running it again finishes the work.
    """
    outcome, out = Outcome(), locate(folder) if folder else None
    with ExitStack() as stack:
        if out:
            if not (out / WORK).files():
                read_run(out)  # Which says that this is no output.
            stack.enter_context(claim_output(out, None))
        targets = _indexes(out, [locate(index) for index in indexes])
        for target in targets:
            stack.enter_context(claim(target, store.is_index_file))
        names = resolve_names(ids, out, targets)
        cleaned = [IndexEraser(stack.enter_context(Change.begin(target)), names, outcome) for target in targets]
        erasers: list[Eraser] = [*cleaned]
        if out:
            erasers.append(OutputEraser(stack.enter_context(Change.begin(out)), names, outcome, cleaned))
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


def _indexes(out: Location | None, given: list[Location]) -> list[Location]:
    for index in given:
        store.current_version(index)
    if not out:
        return list(dict.fromkeys(given))
    origins = (out / INDEX_COPIES / name / store.ORIGIN for name in (out / INDEX_COPIES).entries())
    behind = given or [locate(origin.read_json()) for origin in origins if origin.exists()]
    if not (found := [each for each in dict.fromkeys([*behind, out / OWN_INDEX]) if store.version_if_any(each)]):
        raise DialogrankError(
            f"{out} holds a copy of the ranks of {behind[0] if behind else 'an index'}, which is gone: "
            "say where that index is now, or name one to take its place, with --index"
        )
    return found
