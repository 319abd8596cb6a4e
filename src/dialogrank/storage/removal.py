"""Takes conversations out of stored tables: those that changed, those that aged out, and those to be forgotten."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays.hashing import hash_strings
from dialogrank.storage.input_manifest import file_of
from dialogrank.storage.locations import Location
from dialogrank.storage.parquet import write_part
from dialogrank.storage.publishing import WORK

FORGOTTEN = f"{WORK}/forgotten.json"
_ID = "conversation_id"
_FIELD_ENDS = (r"\s*[\"',;|\t]\s*", r"\s+")


def id_hashes(ids: Iterable[str]) -> np.ndarray:
    return hash_strings(pa.array(list(ids), pa.string()))


def is_among(ids: pa.Array | pa.ChunkedArray, hashes: np.ndarray) -> np.ndarray:
    distinct = ids.unique().drop_null()
    return pc.is_in(ids, distinct.filter(np.isin(hash_strings(distinct), hashes))).to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class Removal:
    """Conversations go by the hashes of their ids, so that those forgotten can be kept out without being named."""

    conversations: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    files: frozenset[str] = frozenset()  # All the rejects from these go too.
    mentions: bool = False  # So do rejects too broken to have an id, where one of their fields is such an id.

    def hits(self, table: pa.Table) -> np.ndarray:
        hits = is_among(table[_ID], self.conversations)
        if "raw" not in table.column_names:
            return hits
        sources = [source for source in table["source"].unique().to_pylist() if file_of(source, self.files)]
        hits = hits | pc.is_in(table["source"], pa.array(sources, pa.string())).to_numpy()
        if self.mentions:
            hits |= is_among(table["source"], self.conversations)
            raw = pc.if_else(table[_ID].is_null(), table["raw"], None).combine_chunks()
            for fields in (pc.split_pattern_regex(raw, ends) for ends in _FIELD_ENDS):
                hits[pc.list_parent_indices(fields).to_numpy()[is_among(fields.flatten(), self.conversations)]] = True
        return hits

    def apply(self, table: pa.Table) -> pa.Table:
        """The other rows, in their order."""
        return table.filter(~self.hits(table))

    def split(self, file: Location) -> tuple[pa.Table, pa.Table] | None:
        """A Parquet file's rows to keep and to drop, or None if all stay."""
        hits = self.hits(file.read_table(columns=[_ID, "source", "raw"]))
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


def read_forgotten(*folders: Location) -> np.ndarray:
    """The hashes of the ids that were ever forgotten in these folders."""
    lists = [(folder / FORGOTTEN).read_json() for folder in folders if (folder / FORGOTTEN).exists()]
    return np.array([int(each, 16) for stored in lists for each in stored], np.uint64)


def add_forgotten(folder: Location, hashes: np.ndarray) -> None:
    hashes = np.union1d(read_forgotten(folder), hashes)
    (folder / FORGOTTEN).write_json([f"{each:016x}" for each in hashes.tolist()])
