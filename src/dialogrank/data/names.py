"""The names by which people may call a conversation: in `--metadata`, in queries, in the report and in `forget`."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.errors import DialogrankError
from dialogrank.masking.pseudonyms import pseudonymised


def names_of(conversation_id: str) -> list[str]:
    """The id; and where that is a file's path, each ending of it, with and without suffix. The fullest comes first."""
    if not (file := re.fullmatch(r"(.+?)\.[a-zA-Z]\w{1,6}(\.gz)?", conversation_id)):
        return [conversation_id]
    starts = [0, *(slash.end() for slash in re.finditer("/", conversation_id))]
    return [name[start:] for start in starts for name in (conversation_id, file[1])]


def find_conversation(ids: pa.Array | pa.ChunkedArray, name: str) -> str | None:
    """The id that is `name`, or else the one that may be called so. None if there is none; an error if several."""
    return _find(ids, name) or (_find(ids, stored) if (stored := pseudonymised(name)) != name else None)


def _find(ids: pa.Array | pa.ChunkedArray, name: str) -> str | None:
    candidates = ids.filter(pc.match_substring(ids, name)).unique().to_pylist()
    if name in candidates:
        return name
    found = sorted(each for each in candidates if name in names_of(each))
    if len(found) > 1:
        raise DialogrankError(f"{name!r} may be {found[0]!r} or {found[1]!r}; give more of the path")
    return found[0] if found else None
