"""The sequencer: takes records as they arrive and gives chunks."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from math import inf

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.analyses.stage import run_stage, take_state
from dialogrank.arrays import ragged
from dialogrank.arrays.hashing import hash_strings
from dialogrank.data.chunk import FACTS, KEY, PARTS, Chunk
from dialogrank.data.ipc import Tables, conform, tidied
from dialogrank.data.records import NO_REJECTS, RECORDS, TIMESTAMP
from dialogrank.formats.reading import read_metadata
from dialogrank.masking.kinds import Mask
from dialogrank.masking.pseudonyms import Pseudonyms
from dialogrank.masking.stage import MaskStage
from dialogrank.sequencing.exports import EXPORTS, admit_exports, note_parts, withdraw
from dialogrank.sequencing.limit import MAX_WORDS
from dialogrank.sequencing.metadata import joined_rows, metadata_maps
from dialogrank.sequencing.parts import OPEN_PARTS, extend_parts
from dialogrank.sequencing.privacy import mask_rejects, masked_counts, replace_names
from dialogrank.sequencing.release import Release, release_records
from dialogrank.sequencing.repeats import SEEN, drop_repeats, may_repeat
from dialogrank.sequencing.versions import drop_earlier_versions
from dialogrank.settings import Settings
from dialogrank.storage.locations import open_file

ARRIVALS = RECORDS.append(pa.field("event", pa.float64()))
CLOSES = pa.schema({"conversation": pa.uint64(), "part": pa.int32()})
JOINED = pa.schema({"conversation_id": pa.string(), "metadata": pa.string(), "started_at": TIMESTAMP})


@dataclass(frozen=True)
class Step:
    chunk: Chunk
    rejects: pa.Table
    state: Tables
    counts: Counter[str]  # What is worth telling the user, such as the copies that were left out.
    withdrawn: pa.Table  # The `KEY` of parts that a corrected file has replaced. Their rows must go.


@dataclass(frozen=True)
class Sequencer:
    """Holds no state of its own: `advance` takes the state of a set of conversations and returns the next."""

    mask: Mask = True
    idle: float = inf  # Seconds of event time with no record, after which a conversation closes.
    joined: pa.Table = field(default_factory=JOINED.empty_table)  # Metadata from outside the transcripts.
    remembered_closes: int = 1_000_000  # So that a conversation that speaks again gets its next part number.
    remembered_identities: int = 2_000  # Closed parts whose redelivered records are still recognised.
    watched: tuple[str, ...] = ()  # See `MaskStage`.
    kept: frozenset[str] = frozenset()  # See `Pseudonyms`.
    pseudonyms: Pseudonyms = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "pseudonyms", Pseudonyms.of(self.mask, self.kept))

    @classmethod
    def of(cls, settings: Settings, idle: float = inf, kept: frozenset[str] = frozenset()) -> "Sequencer":
        """Reads the table of metadata, if there is one."""
        joined = JOINED.empty_table()
        if settings.metadata is not None:
            joined = read_metadata(settings.metadata, open_file, settings.reading)
            # A conversation may come with its pseudonym already.
            if not (renamed := replace_names(joined, Pseudonyms.of(settings.mask, kept))).equals(joined):
                joined = pa.concat_tables([joined, renamed])
        return cls(settings.mask, idle, joined, watched=tuple(settings.salience.watch), kept=kept)

    def finish(self, records: pa.Table) -> tuple[Chunk, pa.Table]:
        """Whole conversations, all closed, and the rejects."""
        step = self.whole(records)
        return step.chunk, step.rejects

    def whole(self, records: pa.Table) -> Step:
        """The one step that takes all the records of some conversations."""
        return self._advance(_initial_state(), arrivals(records, inf), inf, is_live=False)

    def advance(self, state: Tables | None, arrived: pa.Table, watermark: float) -> Step:
        """Takes `ARRIVALS` and releases what the watermark has passed. An infinite one closes everything."""
        # What an earlier release saved may lack tables and columns.
        known = {name: conform((state or {}).get(name, none), none.schema) for name, none in _initial_state().items()}
        return self._advance((state or {}) | known, conform(arrived, ARRIVALS), watermark, is_live=True)

    def next_release(self, state: Tables) -> float:
        """The watermark at which a held record will go on."""
        return state["held"]["event"].to_numpy().min(initial=inf)

    def next_close(self, state: Tables) -> float:
        """The watermark at which the conversation that has been silent longest will close."""
        return state["open"]["event"].to_numpy().min(initial=inf) + self.idle

    def count_open(self, state: Tables) -> int:
        """The conversations that have an open part, or words that are still held."""
        held = state["held"]["conversation_id"].filter(state["held"]["text"].is_valid()).unique()
        return len(state["open"]) + pc.is_in(held, state["open"]["conversation_id"].combine_chunks()).false_count

    def clean_rejects(self, rejects: pa.Table) -> pa.Table:
        return mask_rejects(rejects, self.pseudonyms) if self.mask and len(rejects) else rejects

    def _advance(self, state: Tables, arrived: pa.Table, watermark: float, is_live: bool) -> Step:
        seen, held, exports, conflicts = state["seen"], state["held"], state["exports"], [NO_REJECTS]
        counts, withdrawn = Counter[str](), KEY.empty_table()
        arrived, counts["copied_conversations"] = drop_earlier_versions(arrived)
        if is_live:
            admitted = admit_exports(arrived, exports)
            arrived, exports = admitted.arrived, admitted.exports
            counts["copied_conversations"] += admitted.copies
            conflicts.append(admitted.rejects)
            if len(admitted.replaced):
                held, seen, withdrawn = withdraw(admitted.replaced, state)
        if is_live or may_repeat(arrived):
            # Of a record that files hold twice, the latest revision stays. Of a message, the first to come.
            order = [
                ("event", "ascending"),
                ("revision", "descending"),
                ("source", "ascending"),
                ("position", "ascending"),
            ]
            arrived, rejected, seen, counts["copied_records"] = drop_repeats(arrived.sort_by(order), seen)
            conflicts.append(rejected)
        release = release_records(pa.concat_tables([held, arrived]), state["open"], watermark, self.idle)

        before, others = take_state(state["open"], release.conversation_ids)
        before = before.take(pa.array(np.arange(len(before)), mask=~release.is_first))
        words, after, late = extend_parts(release, before)
        word_count = after["word_count"].to_numpy()
        closed = release.closed | ((word_count >= MAX_WORDS) & is_live)
        part, closes = _number_parts(release, closed & (word_count > 0), state["closes"])
        chunk = self._chunk(after, part, closed, words)

        new_state = {
            "held": release.held,
            "exports": note_parts(exports, release, part),
            "open": pa.concat_tables([others, pa.table(after.filter(~closed))]),
            "closes": tidied(closes[-self.remembered_closes :]),
        }
        if len(closes) > len(state["closes"]) and len(seen):
            seen = _forget_old(seen, closes[-self.remembered_identities :], new_state)
        new_state["seen"] = tidied(seen)
        if self.mask:
            stage = MaskStage(self.pseudonyms, self.watched)
            chunk, new_state["masking"] = run_stage(stage, chunk, state.get("masking"))
            counts.update(masked_counts(chunk))
            withdrawn = replace_names(withdrawn, self.pseudonyms)
        return Step(chunk, self.clean_rejects(pa.concat_tables([*conflicts, late])), new_state, +counts, withdrawn)

    def _chunk(self, parts: pa.RecordBatch, part: np.ndarray, closed: np.ndarray, words: pa.ListArray) -> Chunk:
        columns = {name: parts[name] for name in ("conversation_id", *FACTS.names)}
        joined = joined_rows(self.joined, pc.if_else(closed, parts["conversation_id"], None))
        columns |= {
            "part": part,
            "closed": closed,
            "started_at": pc.coalesce(joined["started_at"], parts["started_at"]),
            "metadata": metadata_maps(pc.if_else(closed, parts["metadata"], None), joined["metadata"]),
            "words": words,
        }
        batch = pa.record_batch(columns, PARTS)
        has_words = parts["word_count"].to_numpy() > 0
        return Chunk(batch if has_words.all() else batch.filter(has_words))


def sequence(records: pa.Table, mask: bool = False) -> Chunk:
    """Whole conversations as one chunk, for callers that expect no rejects."""
    return Sequencer(mask).finish(records)[0]


def arrivals(records: pa.Table, event: float | np.ndarray) -> pa.Table:
    """Records stamped with the event time at which they reached the sequencer."""
    return records.append_column("event", pa.array(np.full(len(records), event, np.float64)))


@cache
def _initial_state() -> Tables:
    schemas = {"held": ARRIVALS, "open": OPEN_PARTS, "closes": CLOSES, "seen": SEEN, "exports": EXPORTS}
    return {name: schema.empty_table() for name, schema in schemas.items()}


def _number_parts(release: Release, finished: np.ndarray, closes: pa.Table) -> tuple[np.ndarray, pa.Table]:
    """Each part's number, which is one more than its conversation's last, and `closes` with the `finished` added."""
    conversation = hash_strings(release.conversation_ids)
    latest_first = closes.filter(pc.is_in(closes["conversation"], pa.array(conversation))).sort_by(
        [("part", "descending")]
    )
    last = latest_first["part"].take(pc.index_in(conversation, latest_first["conversation"].combine_chunks()))
    finished_before = ragged.offsets_from(finished)[:-1]
    finished_before -= np.maximum.accumulate(finished_before * release.is_first)
    part = (last.fill_null(-1).to_numpy() + 1 + finished_before).astype(np.int32)
    return part, pa.concat_tables([closes, pa.table([conversation[finished], part[finished]], schema=CLOSES)])


def _forget_old(seen: pa.Table, recent_closes: pa.Table, state: Tables) -> pa.Table:
    """Drops the identities of conversations that are neither under way nor among the latest to close."""
    under_way = [hash_strings(state[name]["conversation_id"].combine_chunks()) for name in ("open", "held")]
    kept = np.concatenate([*under_way, recent_closes["conversation"].to_numpy()])
    return seen.filter(pc.is_in(seen["conversation"], pa.array(kept)))
