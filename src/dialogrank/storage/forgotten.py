"""What a folder keeps of the conversations that it has forgotten, so that later runs leave them out.

It holds no name and no word: only hashes of ids and paths, dates, and outlines too blurred to give a word back. They
tell a forgotten conversation from a new one under the same id.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from dialogrank.data.records import Reading, sent_seconds
from dialogrank.masking.pseudonyms import Pseudonyms, pseudonymised
from dialogrank.sequencing import sequence
from dialogrank.sequencing.occasions import ANOTHER_DAY, are_days_apart, credible, number_occasions, span_of, spoken_at
from dialogrank.sequencing.outlines import Outline, word_hashes
from dialogrank.storage.input_manifest import file_of, path_digest
from dialogrank.storage.inputs import InputFile
from dialogrank.storage.locations import Location
from dialogrank.storage.publishing import WORK
from dialogrank.storage.removal import Removal, id_hashes, is_among

FORGOTTEN = f"{WORK}/forgotten.json"


@dataclass(frozen=True)
class Forgotten:
    # By the hash of an id, what is known of its parts. With nothing known, every use of the id is left out.
    parts: dict[int, list[dict]] = field(default_factory=dict)

    @classmethod
    def read(cls, *folders: Location) -> "Forgotten":
        found = cls()
        for file in (folder / FORGOTTEN for folder in folders):
            stored = file.read_json() if file.exists() else {}
            by_id = stored if isinstance(stored, dict) else {name: [] for name in stored}  # Format 1 had only ids.
            found |= cls({int(name, 16): parts for name, parts in by_id.items()})
        return found

    @classmethod
    def of(cls, ids: Iterable[str], outlines: pa.Table, paths: Mapping[str, str]) -> "Forgotten":
        """`paths` has the files of those conversations that are named after one."""
        parts: dict[str, list[dict]] = {name: [] for name in ids}
        for row in outlines.to_pylist():
            span = None if np.isnan(row["first"]) else [row["first"], row["last"]]
            part: dict = {"at": round(time.time()), "span": span}
            if (name := row["conversation_id"]) in paths:
                part["path"] = path_digest(pseudonymised(paths[name]))
            if row["samples"] is not None:
                outline = Outline(row["words"], np.array(row["samples"], np.uint32)).blurred()
                part |= {"words": outline.length, "samples": outline.samples.tolist(), "bits": outline.bits}
            parts.get(name, []).append(part)
        return cls(dict(zip(id_hashes(parts).tolist(), parts.values(), strict=True)))

    def __len__(self) -> int:
        return len(self.parts)

    def __or__(self, other: "Forgotten") -> "Forgotten":
        parts = dict(self.parts)
        for name, added in other.parts.items():
            parts[name] = [*parts.get(name, []), *(each for each in added if each not in parts.get(name, []))]
        return Forgotten(parts)

    @property
    def ids(self) -> np.ndarray:
        return np.array(list(self.parts), np.uint64)

    def has(self, ids: Sequence[str]) -> np.ndarray:
        return np.isin(id_hashes(ids), self.ids) | np.isin(id_hashes(map(pseudonymised, ids)), self.ids)

    def add_to(self, folder: Location) -> None:
        parts = (Forgotten.read(folder) | self).parts
        (folder / FORGOTTEN).write_json({f"{name:016x}": parts[name] for name in sorted(parts)})

    def known_in(self, files: Iterable[InputFile]) -> "Forgotten":
        """A file's conversation gets another id when the file is named from another directory."""
        by_path: dict[str, list[dict]] = {}
        for part in (part for parts in self.parts.values() for part in parts if "path" in part):
            by_path.setdefault(part["path"], []).append(part)
        named = {
            file.name: by_path.get(path_digest(pseudonymised(file.real_path or file.path))) for file in files if by_path
        }
        found = {name: parts for name, parts in named.items() if parts}
        return self | Forgotten(dict(zip(id_hashes(found).tolist(), found.values(), strict=True)))

    def leave_out(self, reading: Reading, pseudonyms: Pseudonyms) -> Reading:
        """A conversation may have been forgotten under its pseudonym."""
        ids = pa.concat_arrays([table["conversation_id"].unique() for table in (reading.records, reading.rejects)])
        pairs = zip(*(id_hashes(names).tolist() for names in pseudonyms.changes(ids)), strict=True)
        aliases = {given: self.parts[stored] for given, stored in pairs if stored in self.parts}
        return (self | Forgotten(aliases) if aliases else self)._without(reading)

    def _without(self, reading: Reading) -> Reading:
        records = reading.records
        is_kept = ~is_among(records["conversation_id"], self.ids)
        suspects = np.flatnonzero(~is_kept)
        if len(suspects):
            is_kept[suspects] = self._are_new(records.take(suspects).combine_chunks())
        in_use = id_hashes(records["conversation_id"].take(suspects[is_kept[suspects]]).unique().to_pylist())
        removal = Removal(np.setdiff1d(self.ids, in_use), mentions=True)
        return replace(reading, records=records.filter(is_kept), rejects=removal.apply(reading.rejects))

    def _are_new(self, records: pa.Table) -> np.ndarray:
        ids = records["conversation_id"].combine_chunks().dictionary_encode()
        conversation, hashes = ids.indices.to_numpy().astype(np.int64), id_hashes(ids.dictionary.to_pylist()).tolist()
        groups = conversation << 32 | number_occasions(records, conversation)
        order, is_new = np.argsort(groups, kind="stable"), np.zeros(len(records), bool)
        for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            parts, own = self.parts[hashes[conversation[rows[0]]]], records.take(rows)
            is_new[rows] = bool(parts) and all(_is_another(own, part) for part in parts)
        return is_new


def _is_another(records: pa.Table, part: dict) -> bool:
    """Whether the records of one occasion are plainly not the forgotten part."""
    span = span_of(spoken_at(records))
    if part["span"] and not np.isnan(span[0]) and are_days_apart(span, part["span"]):
        return True
    if (
        np.isnan(span[0])
        and records["revision"].null_count
        and span_of(credible(sent_seconds(records)))[0] >= part["at"] + ANOTHER_DAY
    ):
        return True
    # An id that a file gives is that conversation's own. A file's name may be used for any recording.
    if "samples" not in part or not file_of(records["source"][0].as_py(), [records["conversation_id"][0].as_py()]):
        return False
    outline = Outline(part["words"], np.array(part["samples"], np.uint32), bits=part["bits"])
    words = sequence(records, mask=True)
    return bool(len(words)) and not outline.find_in(word_hashes(words.spellings))
