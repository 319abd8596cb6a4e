"""What new input means for a folder that is being added to: what else to read, and which rows to remove."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.chunk import part_names
from dialogrank.data.records import Reading, seconds_of, with_column
from dialogrank.sequencing.history import STORED, as_stored
from dialogrank.sequencing.occasions import are_days_apart, spoken_at
from dialogrank.storage.input_manifest import InputManifest, Sighting
from dialogrank.storage.locations import Location
from dialogrank.storage.outlines import read_outlines
from dialogrank.storage.removal import Removal, comes_from, id_hashes, is_among, no_hashes

_HOUR = 3600.0
_OUTDATED = "outdated.json"


@dataclass(frozen=True)
class Outdated:
    """What is known to be out of date before any file is read."""

    files: dict[str, list[str]]  # The names of those that are to be read, each with the conversations that it held.
    recalled: list[str]  # Conversations to count again, though they have not changed.
    aged: list[str]  # By their `part_names`.

    @classmethod
    def read(cls, folder: Location) -> "Outdated":
        return cls(**(folder / _OUTDATED).read_json())

    def write(self, folder: Location) -> None:
        (folder / _OUTDATED).write(json.dumps(vars(self)).encode())


@dataclass(frozen=True)
class Impact(Removal):
    """What the new input means for what is stored: the rows to remove, and what else to read."""

    touched: np.ndarray = field(default_factory=no_hashes)  # The conversations that new files speak of.
    reread: np.ndarray = field(default_factory=no_hashes)  # Those of them that are also read from their other files.
    in_old_files: np.ndarray = field(default_factory=no_hashes)  # Those of them whose files are too old.
    companions: list[tuple] = field(default_factory=list)  # Other files with some of them: path, name, size, revision.
    read: frozenset[str] = frozenset()  # The new and changed files.
    mended: frozenset[str] = frozenset()  # Those of them whose rejects with no conversation come again.
    stored: pa.Table = field(default_factory=STORED.empty_table)  # The parts that the folder has of them.

    def reject_hits(self, rejects: pa.Table) -> np.ndarray:
        ids = rejects["conversation_id"]
        nameless = ids.is_null().to_numpy() & comes_from(rejects, self.mended)
        again = is_among(ids, self.reread) & comes_from(rejects, {name for _, name, _, _ in self.companions})
        return nameless | again | (is_among(ids, self.touched) & comes_from(rejects, self.read))


def sightings(reading: Reading) -> list[Sighting]:
    found = []
    for table in (reading.records, reading.rejects):
        sources = table["source"].unique().to_pylist() if len(table) else []
        for source in sources:
            ids = table["conversation_id"]
            ids = ids.filter(pc.equal(table["source"], source)) if len(sources) > 1 else ids
            found.append((source, ids.unique().drop_null().to_pylist()))
    return found


def hours_of(reading: Reading) -> list[tuple[str, float]]:
    """Each conversation with the hours in which its records say that they were spoken. NaN stands for no date."""
    hours = pa.table({"id": reading.records["conversation_id"], "hour": spoken_at(reading.records) // _HOUR * _HOUR})
    return list(zip(*hours.group_by(["id", "hour"], use_threads=False).aggregate([]).to_pydict().values(), strict=True))


def assess(
    seen: Iterable[Sighting], hours: Iterable[tuple[str, float]], notes: Location, since: float | None
) -> Impact:
    outdated = Outdated.read(notes)
    manifest, stored = InputManifest.read(notes).noting(seen), read_outlines(notes)
    touched = manifest.conversations(outdated.files).union(outdated.recalled)
    others = {name: entry for name, entry in manifest.holding(touched).items() if name not in outdated.files}
    intact = {name for name, entry in others.items() if entry.is_intact()}
    held_again = {name: set(held) & manifest.conversations([name]) for name, held in outdated.files.items()}
    edited, incomplete = set().union(*held_again.values()), manifest.conversations(others.keys() - intact)
    # Where a file is missing, the others may hold a version that it corrected. Only an edit has to be read with them.
    reread = touched - (incomplete - edited)

    aged = id_hashes(outdated.aged)
    is_aged = is_among(part_names(stored), aged)
    wholly_aged = set(stored[0].filter(is_aged).to_pylist()).difference(stored[0].filter(~is_aged).unique().to_pylist())
    stored = stored.filter(is_among(stored[0], id_hashes(touched)) & ~is_aged)
    holders = Counter(each for entry in others.values() for each in entry.conversations)
    return Impact(
        conversations=id_hashes(wholly_aged - touched),
        parts=aged,
        touched=id_hashes(touched),
        reread=id_hashes(reread),
        in_old_files=id_hashes(touched & manifest.older_than(since) if since is not None else []),
        companions=[
            (entry.path, name, entry.size, revision)
            for revision, (name, entry) in enumerate(manifest.sources.items())
            if name in intact and not reread.isdisjoint(entry.conversations)
        ],
        read=frozenset(outdated.files),
        mended=frozenset(name for name, held in outdated.files.items() if held_again[name] or not held),
        stored=as_stored(
            with_column(
                stored, "digest", pc.if_else(is_among(stored[0], id_hashes(outdated.recalled)), None, stored["digest"])
            ),
            is_reread=~is_among(stored[0], id_hashes(incomplete)),
            is_edited=is_among(stored[0], id_hashes(edited)),
            has_one_file=is_among(stored[0], id_hashes(each for each, count in holders.items() if count == 1)),
            is_settled=_are_settled(stored, edited & incomplete, hours),
        ),
    )


def _are_settled(stored: pa.Table, among: set[str], hours: Iterable[tuple[str, float]]) -> np.ndarray:
    news: dict[str, list[float]] = {name: [] for name in among}
    for name, hour in hours:
        news.get(name, []).append(hour)
    parts = zip(*stored.select(["conversation_id", "first", "last"]).to_pydict().values(), strict=True)
    return np.array(
        [
            name in news and all(are_days_apart((first, last), (at, at + _HOUR)) for at in news[name])
            for name, first, last in parts
        ],
        bool,
    )


def too_old(parts: pa.Table | pa.RecordBatch, in_old_files: np.ndarray, since: float) -> np.ndarray:
    """Which parts started before `since`. Those with no `started_at` go by their files."""
    started = seconds_of(parts["started_at"])
    return np.where(np.isnan(started), is_among(parts["conversation_id"], in_old_files), started < since)
