"""Takes conversations out of stored tables: those that changed, those that aged out, and those to be forgotten."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays.hashing import hash_strings
from dialogrank.data.chunk import part_names
from dialogrank.storage.input_manifest import file_of
from dialogrank.storage.locations import Location
from dialogrank.storage.parquet import write_part

_ID = "conversation_id"
_FIELD_ENDS = (r"\s*[\"',;|\t]\s*", r"\s+")


def id_hashes(ids: Iterable[str]) -> np.ndarray:
    return hash_strings(pa.array(list(ids), pa.string()))


def is_among(ids: pa.Array | pa.ChunkedArray, hashes: np.ndarray) -> np.ndarray:
    distinct = ids.unique().drop_null()
    return pc.is_in(ids, distinct.filter(np.isin(hash_strings(distinct), hashes))).to_numpy(zero_copy_only=False)


def comes_from(rejects: pa.Table, files: Collection[str]) -> np.ndarray:
    sources = [source for source in rejects["source"].unique().to_pylist() if file_of(source, files)]
    return pc.is_in(rejects["source"], pa.array(sources, pa.string())).to_numpy()


def has_field(rejects: pa.Table, hashes: np.ndarray) -> np.ndarray:
    """The rejects with no id that hold one of these strings as a field."""
    found, raw = np.zeros(len(rejects), bool), pc.if_else(rejects[_ID].is_null(), rejects["raw"], None).combine_chunks()
    for fields in (pc.split_pattern_regex(raw, ends) for ends in _FIELD_ENDS):
        found[pc.list_parent_indices(fields).to_numpy()[is_among(fields.flatten(), hashes)]] = True
    return found


def no_hashes() -> np.ndarray:
    return np.empty(0, np.uint64)


@dataclass(frozen=True)
class Removal:
    """Conversations go by the hashes of their ids, so that those forgotten can be kept out without being named."""

    conversations: np.ndarray = field(default_factory=no_hashes)
    files: frozenset[str] = frozenset()  # All the rejects from these go too.
    mentions: bool = False  # So do rejects too broken to have an id, where one of their fields is such an id.
    parts: np.ndarray = field(default_factory=no_hashes)  # Single parts, by the hashes of their `part_names`.

    def hits(self, table: pa.Table) -> np.ndarray:
        hits = is_among(table[_ID], self.conversations)
        if "raw" in table.column_names:
            return hits | self.reject_hits(table)
        return hits | is_among(part_names(table), self.parts) if len(self.parts) else hits

    def reject_hits(self, rejects: pa.Table) -> np.ndarray:
        hits = comes_from(rejects, self.files)
        if self.mentions:
            hits = hits | is_among(rejects["source"], self.conversations) | has_field(rejects, self.conversations)
        return hits

    def apply(self, table: pa.Table) -> pa.Table:
        """The other rows, in their order."""
        return table.filter(~self.hits(table))

    def split(self, file: Location) -> tuple[pa.Table, pa.Table] | None:
        """A Parquet file's rows to keep and to drop, or None if all stay."""
        hits = self.hits(file.read_table(columns=[_ID, "part", "source", "raw"]))
        if not hits.any():
            return None
        table = file.read_table().replace_schema_metadata()
        return table.filter(~hits), table.filter(hits)


@dataclass(frozen=True)
class Dropped:
    """What became of one file of a table."""

    file: str
    remainder: str | None  # The staged file with its other rows.
    rows: int
    words: int
    conversations: list[str]


def drop_rows(removal: Removal, folder: Location, file: str, staged: Location) -> Dropped | None:
    """Stages what is to remain of `folder / file`, under a new name. None if the file can stay as it is."""
    if not (split := removal.split(folder / file)):
        return None
    kept, dropped = split
    table = file.rpartition("/")[0]
    remainder = write_part(kept, staged, table) if len(kept) else None
    words = pc.sum(dropped["word_count"]).as_py() if table == "conversations" else 0
    return Dropped(file, remainder, len(dropped), words, dropped[_ID].unique().drop_null().to_pylist())
