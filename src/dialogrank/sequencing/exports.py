"""A stream's memory of the conversations that finished files gave it, so that a later file's copy counts once."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.hashing import mix_hashes
from dialogrank.data.chunk import KEY, part_names
from dialogrank.data.ipc import Tables, tidied
from dialogrank.data.records import NO_REJECTS, with_column
from dialogrank.sequencing.occasions import are_days_apart, spoken_at
from dialogrank.sequencing.outlines import SAMPLES, Outline, digests, sample_runs
from dialogrank.sequencing.rejects import reject_records
from dialogrank.sequencing.release import Release, make_closes
from dialogrank.sequencing.repeats import origin_hashes
from dialogrank.sequencing.versions import Versions, without

EXPORTS = pa.schema(
    {
        "conversation_id": pa.string(),
        "part": pa.int32(),  # Null while its records are held.
        "source": pa.string(),
        "first": pa.float64(),  # With `last`, its dates.
        "last": pa.float64(),
        "words": pa.int64(),
        "digest": pa.uint64(),
        "samples": SAMPLES,
        "has_messages": pa.bool_(),  # Its part also has words that came from no finished file.
    }
)
REMEMBERED_EXPORTS = 50_000
_MIXED = "this corrects words that were already analyzed together with others, so the earlier version stays"


@dataclass(frozen=True)
class Admitted:
    arrived: pa.Table
    exports: pa.Table
    replaced: pa.Table  # The `EXPORTS` whose records, and whose rows if they have any, must go.
    rejects: pa.Table
    copies: int = 0


def admit_exports(arrived: pa.Table, exports: pa.Table) -> Admitted:
    """Takes from `arrived` what earlier files already gave, and notes the rest."""
    in_file = arrived["revision"].is_valid().to_numpy()
    if not in_file.any() or not len(versions := Versions.of(arrived, in_file)):
        return Admitted(arrived, exports, EXPORTS.empty_table(), NO_REJECTS)
    spoken = versions.spoken()
    new = _describe(arrived, versions, spoken)
    known = np.flatnonzero(pc.is_in(exports["conversation_id"], new["conversation_id"].combine_chunks()).to_numpy())
    earlier: dict[str, list[dict]] = {}
    for row, export in zip(known.tolist(), exports.take(known).to_pylist(), strict=True):
        earlier.setdefault(export["conversation_id"], []).append(export | {"row": row})

    doubled, refused = np.zeros((2, len(versions.rows)), bool)
    is_replaced, copies = np.zeros(len(exports), bool), 0
    again = np.flatnonzero(pc.is_in(new["conversation_id"], pa.array(list(earlier), pa.string())).to_numpy())
    for version, own in zip(again.tolist(), new.take(again).to_pylist(), strict=True):
        entries, others = versions.entries(version), earlier[own["conversation_id"]]
        matches = _matches(own, [each for each in others if not is_replaced[each["row"]]], versions, entries, spoken)
        copies += bool(matches)
        covered = {each["row"] for each, _, replaces, _ in matches if replaces}
        parts = {each["part"] for each, _, _, _ in matches if each["row"] in covered} - {None}
        # Rows can only be withdrawn a whole part at a time.
        is_alone = all(each["row"] in covered and not each["has_messages"] for each in others if each["part"] in parts)
        corrects = any(replaces and not is_same for _, _, replaces, is_same in matches)
        for each, overlapping, replaces, is_same in matches:
            if corrects and is_alone and replaces:
                is_replaced[each["row"]] = True
            else:
                doubled[overlapping] = True
                refused[overlapping] |= replaces and not is_same

    has_news = np.add.reduceat(~doubled, versions.offsets[:-1]) > 0
    kept = pa.concat_tables([exports.filter(~is_replaced), new.filter(has_news)])
    rejects = reject_records(arrived.take(versions.rows[refused]), _MIXED)
    arrived = without(arrived, np.empty(0, np.int64), versions.rows[doubled])
    return Admitted(arrived, tidied(kept[-REMEMBERED_EXPORTS:]), exports.filter(is_replaced), rejects, copies)


def withdraw(replaced: pa.Table, state: Tables) -> tuple[pa.Table, pa.Table, pa.Table]:
    """`held` and `seen` without the records of these exports, and their parts. Those still open are made to close."""

    def origins(conversations: np.ndarray, sources: np.ndarray) -> pa.Array:
        return pa.array(mix_hashes(conversations, sources))

    held, seen, closes, gone = state["held"], state["seen"], state["closes"], origins(*origin_hashes(replaced))
    held = held.filter(pc.invert(pc.is_in(origins(*origin_hashes(held)), gone)))
    seen_from = origins(seen["conversation"].to_numpy(), seen["source"].fill_null(0).to_numpy())
    parts = replaced.filter(replaced["part"].is_valid())
    numbered, closed = (
        mix_hashes(ids, numbers.to_numpy().astype(np.uint64))
        for ids, numbers in (
            (origin_hashes(parts)[0], parts["part"]),
            (closes["conversation"].to_numpy(), closes["part"]),
        )
    )
    still_open = parts["conversation_id"].filter(~np.isin(numbered, closed)).unique()
    first = make_closes(still_open).append_column("event", pa.repeat(-np.inf, len(still_open)))
    return pa.concat_tables([first, held]), seen.filter(pc.invert(pc.is_in(seen_from, gone))), parts.select(KEY.names)


def note_parts(exports: pa.Table, release: Release, part: np.ndarray) -> pa.Table:
    """Records which part each export's words went into. `part` numbers the parts of the release."""
    if not len(exports) or not len(release.records):
        return exports
    records, owners = release.records, ragged.owners(release.offsets)
    is_speech, in_file = records["text"].is_valid().to_numpy(), records["revision"].is_valid().to_numpy()
    if exports["part"].null_count:
        rows = np.flatnonzero(is_speech & in_file)
        found = _parts_by_date(exports, records.take(rows), part[owners[rows]])
        exports = with_column(exports, "part", pc.coalesce(exports["part"], found))
    if len(mixed := np.unique(owners[is_speech & ~in_file])):
        names = part_names(pa.record_batch([release.conversation_ids.take(mixed), part[mixed]], schema=KEY))
        exports = with_column(
            exports, "has_messages", pc.or_(exports["has_messages"], pc.is_in(part_names(exports), names))
        )
    return exports


def _describe(arrived: pa.Table, versions: Versions, spoken: np.ndarray) -> pa.Table:
    heads, bounds = versions.offsets[:-1], versions.word_offsets[versions.offsets]
    first, dates = arrived.take(versions.rows[heads]), spoken_at(arrived)[versions.rows]
    columns = {
        "conversation_id": first["conversation_id"],
        "part": pa.nulls(len(heads), pa.int32()),
        "source": first["source"],
        "first": np.fmin.reduceat(dates, heads),
        "last": np.fmax.reduceat(dates, heads),
        "words": np.diff(bounds),
        "digest": digests(spoken, bounds),
        "samples": sample_runs(versions.words, bounds),
        "has_messages": np.zeros(len(heads), bool),
    }
    return pa.table(columns, schema=EXPORTS)


def _matches(
    own: dict, earlier: list[dict], versions: Versions, entries: np.ndarray, spoken: np.ndarray
) -> list[tuple[dict, np.ndarray, bool, bool]]:
    """For each earlier export with the same speech: it, the entries that overlap it, whether they cover all of it, and
    whether they do so word for word."""
    found, words, origin = [], versions.words_of(entries), versions.word_offsets[entries[0]]
    for each in earlier:
        if each["source"] == own["source"] or are_days_apart(
            (each["first"], each["last"]), (own["first"], own["last"])
        ):
            continue
        if overlap := Outline(each["words"], np.array(each["samples"], np.uint32)).find_in(words):
            stretch = spoken[origin + overlap.newer.start : origin + overlap.newer.stop]
            is_same = int(digests(stretch, np.array([0, len(stretch)]))[0]) == each["digest"]
            found.append((each, versions.mostly_within(entries, overlap.newer), overlap.replaces, is_same))
    return found


def _parts_by_date(exports: pa.Table, records: pa.Table, part: np.ndarray) -> pa.Array:
    """One file may hold several occasions of an id. Its exports and its parts are both in order of date."""

    def names(table: pa.Table) -> pa.Array:
        return pc.binary_join_element_wise(table["conversation_id"], table["source"], "\0").combine_chunks()

    waiting = np.flatnonzero(exports["part"].is_null().to_numpy())
    released = (
        pa.table({"name": names(records), "part": part}).group_by(["name", "part"], use_threads=False).aggregate([])
    )
    parts: dict[str, list[int]] = {}
    for name, number in zip(*released.to_pydict().values(), strict=True):
        parts.setdefault(name, []).append(number)
    found = np.full(len(exports), -1, np.int32)
    found[waiting] = [
        parts[name].pop(0) if parts.get(name) else -1 for name in names(exports.take(waiting)).to_pylist()
    ]
    return pa.array(found, mask=found < 0)
