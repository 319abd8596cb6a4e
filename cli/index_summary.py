"""What `dialogrank index` says when it is done."""

from contextlib import suppress
from typing import Any

import pyarrow.compute as pc

from dialogrank.cli.input_notes import input_notes
from dialogrank.cli.terminal import counted, plain
from dialogrank.data.records import describe_reject
from dialogrank.errors import DialogrankError
from dialogrank.salience.index import Index
from dialogrank.salience.movers import rank_movers
from dialogrank.storage import index_store as store
from dialogrank.storage.locations import locate
from dialogrank.themes.stored import why_none_found

_MOVERS, _REJECTS = 8, 3


def index_if_any(folder: str) -> Index | None:
    with suppress(DialogrankError, FileNotFoundError):
        return store.load_index(locate(folder))
    return None


def print_unchanged(folder: str, copies: int) -> None:
    manifest = store.read_manifest(store.current_version(locate(folder)))
    print(plain(f"Nothing new: version {manifest['version']} stays in service at {folder}, with {_size(manifest)}"))
    for line in input_notes({"copied_files": copies}):
        print(line)


def print_published(folder: str, before: Index | None, seconds: float) -> None:
    version, folder = store.current_version(locate(folder)), folder.rstrip("/")
    manifest = store.read_manifest(version)
    index = store.read_version(version)
    run = manifest["run"]
    read = f"Read      {counted(run['files'], 'file')}"
    lines = [f"{_size(manifest)} in {seconds:.1f} s", "", read]
    if before:
        lines[-1] += f": {counted(run['added'], 'conversation')} added, {run['removed']:,} removed"
        lines += _movers(before, index)
    lines += [*_themes(index), *input_notes(run)]
    if run["rejects"]:
        lines.append(f"Rejected  {counted(run['rejects'], 'record')}, kept in {folder}/rejects")
        first = (locate(folder) / run["reject_files"][0]).read_table().slice(0, _REJECTS)
        lines += [f"  {describe_reject(reject)}" for reject in first.to_pylist()]
    lines += ["", f"Version   {manifest['version']}, in service at {folder}"]
    print("\n".join(map(plain, lines)))


def print_versions(folder: str) -> None:
    current = store.current_version(locate(folder))
    for version in store.all_versions(locate(folder)):
        manifest = store.read_manifest(version)
        print(
            f"{manifest['version']}  {manifest['made_at']}  {_size(manifest)}{'  (in service)' * (version == current)}"
        )


def _size(manifest: dict[str, Any]) -> str:
    conversations, words, terms = (counted(manifest[f"{noun}s"], noun) for noun in ("conversation", "word", "term"))
    return f"{conversations}, {words} and {terms}"


def _themes(index: Index) -> list[str]:
    if "about" not in (learned := index.learned.get("themes", {})):
        return []
    if "themes" not in learned:
        return [f"Themes    none: {why_none_found(learned)}"]
    new = learned["themes"].filter(pc.field("is_new"))["theme"].to_pylist()
    return [f"Themes    {len(learned['themes'])}" + (f", of which {len(new)} new: {'; '.join(new)}" if new else "")]


def _movers(old: Index, new: Index) -> list[str]:
    """Each term with the share of conversations that had it, and that have it now."""
    movers, lines = rank_movers(old, new, _MOVERS), []
    for change in ("new", "rose", "fell"):
        if rows := movers.filter(pc.field("change") == change).to_pylist():
            terms = (f"{row['term']} ({100 * row['other_share']:.3g}% to {100 * row['share']:.3g}%)" for row in rows)
            lines.append(f"{change.title():<10}{', '.join(terms)}")
    return lines
