"""Finds the ids that `forget` has to erase, from the names that were given."""

import os
from collections.abc import Sequence

import pyarrow as pa

from dialogrank.data.names import find_conversation
from dialogrank.errors import DialogrankError
from dialogrank.masking.pseudonyms import Pseudonyms, pseudonymised
from dialogrank.storage import index_store as store
from dialogrank.storage.forgotten import Forgotten
from dialogrank.storage.input_manifest import INPUT_MANIFEST, InputManifest
from dialogrank.storage.locations import Location
from dialogrank.storage.output import Output
from dialogrank.storage.publishing import WORK


def resolve_names(
    names: Sequence[str], out: Location | None, indexes: Sequence[Location]
) -> tuple[dict[str, str], dict[str, str]]:
    """Each id to erase, with the name given for it; and the paths of ids that are files. An ambiguous name is an error.

    A transcript with no id is named after its path as each folder's first run saw it, so it can have several ids.
    """
    folders = [*(version for index in indexes for version in store.all_versions(index)), *([out / WORK] if out else [])]
    manifests = [InputManifest.read(folder) for folder in folders if (folder / INPUT_MANIFEST).exists()]
    known = [pa.array(manifest.conversations(manifest.sources), pa.string()) for manifest in manifests]
    if out:
        known.append(Output(out).table("utterances", ["conversation_id"])[0].unique())
    unseal = Pseudonyms.of(any(manifest.key for manifest in manifests)).unseal
    files = [
        (name, unseal(entry.path))
        for each in manifests
        for name, entry in each.sources.items()
        if name in entry.conversations
    ]
    path_of = dict(files)
    # The name of a conversation that was forgotten before must not come to mean another.
    is_forgotten = Forgotten.read(*indexes, *filter(None, [out])).has(names)
    ids = {each: name for name in names for each in (name, pseudonymised(name))}
    paths = {os.path.realpath(name): name for name in names}
    for name, is_exact in zip(names, is_forgotten, strict=True):
        is_exact = is_exact or any(each.index(name).as_py() >= 0 for each in known)
        found = {name} if is_exact else {each for among in known if (each := find_conversation(among, name))}
        if len(meant := sorted({path_of.get(each, each) for each in found})) > 1:
            raise DialogrankError(f"{name!r} may be {meant[0]!r} or {meant[1]!r}; give more of the path")
        ids |= dict.fromkeys(found, name)
        paths |= {path_of[each]: name for each in found if each in path_of}
    return {each: paths[path] for each, path in files if path in paths} | ids, path_of
