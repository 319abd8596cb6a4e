"""Sets newly read conversations against the parts that a folder already holds, of which it has only outlines."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.hashing import hash_strings, mix_hashes
from dialogrank.data.chunk import PARTS, Chunk, keyed_schema
from dialogrank.data.ipc import single_batch
from dialogrank.data.records import with_column
from dialogrank.sequencing.occasions import are_days_apart, part_spans
from dialogrank.sequencing.outlines import SAMPLES, Outline, Overlap, digests, sample_runs, word_hashes

OUTLINES = keyed_schema(
    first=pa.float64(),  # With `last`, its dates.
    last=pa.float64(),
    words=pa.int64(),
    digest=pa.uint64(),  # Of all that its rows are made from. Null, like `samples`, if format 1 stored the part.
    samples=SAMPLES,
)
STORED = pa.schema(
    [
        *OUTLINES,
        ("is_reread", pa.bool_()),  # Every file that held its id is being read, so the new parts are all there is.
        ("is_edited", pa.bool_()),  # A file that held its id has been written over, and holds it again.
        ("has_one_file", pa.bool_()),  # No other file gave it words, so a shorter version may replace it.
        ("is_settled", pa.bool_()),  # No new file speaks of its day, so what is read of it comes from older files.
    ]
)
_SIMILAR_LENGTH = 1.25


def as_stored(outlines: pa.Table, **facts: np.ndarray) -> pa.Table:
    """`STORED` rows. The facts that are not given are false."""
    added = [facts.get(name, np.zeros(len(outlines), bool)) for name in STORED.names[len(OUTLINES) :]]
    return pa.table([*outlines.columns, *added], schema=STORED)


def outline_parts(chunk: Chunk) -> pa.Table:
    """The `OUTLINES` of whole parts."""
    spans = part_spans(chunk.parts)
    return chunk.table(
        OUTLINES,
        np.arange(len(chunk)),
        first=spans[:, 0],
        last=spans[:, 1],
        words=np.diff(chunk.offsets),
        digest=_digests(chunk),
        samples=sample_runs(word_hashes(chunk.spellings), chunk.offsets),
    )


@dataclass
class Reconciled:
    """Stored parts go by their `part_names`."""

    chunk: Chunk  # What is new, numbered so as to stand beside what stays.
    replaced: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    copies: int = 0


def reconcile(chunk: Chunk, stored: pa.Table) -> Reconciled:
    """`chunk` holds whole conversations. A stored part stays unless one of them is a newer version of it."""
    stored = stored.filter(pc.is_in(stored["conversation_id"], chunk.parts["conversation_id"]))
    result = Reconciled(chunk)
    if not len(stored):
        return result
    by_id: dict[str, tuple[list[dict], list[dict]]] = defaultdict(lambda: ([], []))
    for side, table in enumerate((stored, outline_parts(chunk))):
        for row, part in enumerate(table.drop_columns("samples").to_pylist()):
            by_id[part["conversation_id"]][side].append(part | {"row": row})
    matcher = _Matcher(chunk, stored["samples"].combine_chunks(), result)
    for old, new in by_id.values():
        if old:
            matcher.match(old, new)
    result.chunk = matcher.remainder()
    return result


class _Matcher:
    def __init__(self, chunk: Chunk, samples: pa.ListArray, result: Reconciled) -> None:
        self._chunk, self._samples, self._result = chunk, samples, result
        self._hashes, self._numbers = word_hashes(chunk.spellings), chunk.parts["part"].to_numpy().copy()
        self._is_new = np.ones(len(self._hashes), bool)

    def match(self, old: list[dict], new: list[dict]) -> None:
        """The stored and the new parts of one id."""
        result, is_reread, next_number = self._result, old[0]["is_reread"], max(each["part"] for each in old) + 1
        changed = []
        for part in new:
            if same := next((each for each in old if each["digest"] == part["digest"]), None):
                old.remove(same)
                result.unchanged.append(_name(same))
                result.copies += not is_reread
                self._is_new[self._words(part)] = False
            else:
                changed.append(part)
        gone = old if is_reread else []
        free = sorted(each["part"] for each in gone)
        for part in changed:
            if not is_reread:
                replaced = self._replaced_by(part, [each for each in old if each not in gone])
                gone, free = gone + replaced, sorted(each["part"] for each in replaced)
            if free:
                self._numbers[part["row"]] = free.pop(0)
            elif self._is_new[self._words(part)].any():
                self._numbers[part["row"]], next_number = next_number, next_number + 1
        result.replaced += map(_name, gone)

    def _replaced_by(self, part: dict, old: list[dict]) -> list[dict]:
        """Also marks the words that a stored part which stays already has."""
        words, replaced = self._words(part), []
        overlaps = [(each, overlap) for each in old if (overlap := self._overlap(each, part))]
        for each, overlap in overlaps:
            is_whole = overlap.older.stop - overlap.older.start == each["words"]
            if each["is_settled"]:
                self._is_new[words] = False
                return []
            if overlap.replaces and (is_whole or each["has_one_file"]):
                replaced.append(each)
            else:
                self._is_new[words][overlap.newer] = False
        self._result.copies += bool(overlaps)
        return replaced

    def _overlap(self, old: dict, new: dict) -> Overlap | None:
        if are_days_apart((old["first"], old["last"]), (new["first"], new["last"])):
            return None
        if (samples := self._samples[old["row"]]).is_valid:
            outline = Outline(old["words"], samples.values.to_numpy())
            return outline.find_in(self._hashes[self._words(new)], old["is_edited"])
        # With no outline, the length is all there is to go by.
        is_alike = 1 / _SIMILAR_LENGTH <= new["words"] / old["words"] <= _SIMILAR_LENGTH
        return Overlap(slice(0, new["words"]), slice(0, old["words"]), exact=False, replaces=True) if is_alike else None

    def _words(self, part: dict) -> slice:
        return slice(*self._chunk.offsets[part["row"] : part["row"] + 2])

    def remainder(self) -> Chunk:
        chunk = self._chunk
        parts, left = (
            with_column(pa.table(chunk.parts), "part", pa.array(self._numbers)),
            np.add.reduceat(self._is_new, chunk.offsets[:-1], dtype=np.int64),
        )
        is_whole = left == np.diff(chunk.offsets)
        trimmed = [
            _trimmed(parts.slice(row, 1).to_pylist()[0], self._is_new[chunk.offsets[row] : chunk.offsets[row + 1]])
            for row in np.flatnonzero(~is_whole & (left > 0))
        ]
        return Chunk(single_batch(pa.concat_tables([parts.filter(is_whole), pa.Table.from_pylist(trimmed, PARTS)])))


def _name(part: dict) -> str:
    return f"{part['conversation_id']}/{part['part']}"


def _trimmed(part: dict, is_kept: np.ndarray) -> dict:
    """A part with only some of its words, numbered as if they had come alone."""
    words = [word for word, kept in zip(part["words"], is_kept, strict=True) if kept]
    said: dict[int, list[int]] = {}  # For each channel, its new number and its words so far.
    for word in words:
        voice = said.setdefault(word["channel"], [len(said), 0])
        word["channel"], word["word_index"] = voice
        voice[1] += 1
    return part | {
        "words": words,
        "word_count": len(words),
        "speaker_count": len({word["channel"] for word in words if word["speaker"] is not None}),
        "start": words[0]["start"],
        "end": max(word["end"] for word in words),
    }


def _digests(chunk: Chunk) -> np.ndarray:
    spellings, metadata = chunk.spellings, chunk.parts["metadata"]
    numbers = (
        chunk.column(name).astype(np.float64, copy=False).view(np.uint64) for name in ("start", "end", "channel")
    )
    words = mix_hashes(hash_strings(spellings.dictionary)[spellings.indices.to_numpy()], *numbers)
    firsts = np.flatnonzero(chunk.column("word_index") == 0)
    speakers = mix_hashes(*(hash_strings(chunk.words.field(name).take(firsts)) for name in ("speaker", "role")))
    entries = metadata.cast(pa.list_(pa.struct({"key": pa.string(), "value": pa.string()})))
    return mix_hashes(
        digests(words, chunk.offsets),
        digests(speakers, np.searchsorted(firsts, chunk.offsets)),
        digests(mix_hashes(*map(hash_strings, entries.flatten().flatten())), ragged.offsets_of(entries)),
        chunk.parts["started_at"].cast(pa.int64()).fill_null(0).to_numpy().view(np.uint64),
    )
