"""Single records that come twice.

A record's identity is its speaker and `seq` on that day, or else its position in its source. One with no `seq` is also
a copy if its speaker, words and times are those of an earlier one. Words alone never make a copy: people repeat them.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays.hashing import hash_strings, mix_hashes
from dialogrank.data.records import sent_seconds
from dialogrank.sequencing.occasions import ANOTHER_DAY, credible, spoken_at
from dialogrank.sequencing.rejects import reject_records

SEEN = pa.schema(
    {
        "conversation": pa.uint64(),
        "identity": pa.uint64(),
        "content": pa.uint64(),
        "date": pa.float64(),  # When it was spoken, or else sent.
        "timed": pa.uint64(),  # Its conversation and content. Null unless it has a start and no `seq`.
        "source": pa.uint64(),
        "position": pa.int64(),
    }
)
_CONFLICT = "a different record with the same speaker and seq, or at the same position, came first"


def may_repeat(records: pa.Table) -> bool:
    """Whether an archive, which reads each position once, could hold a repeat."""
    if records["seq"].null_count < len(records):
        return True
    if records["start"].null_count == len(records):
        return False
    return not pc.all(records["is_word"]).as_py() or _shares_an_id(records)


def drop_repeats(records: pa.Table, seen: pa.Table) -> tuple[pa.Table, pa.Table, pa.Table, int]:
    """The new records; rejects for those that reuse an identity; `seen` extended; and how many were copies."""
    prints = _fingerprints(records)
    earlier = seen.filter(pc.is_in(seen["identity"], prints["identity"].combine_chunks()))
    both = pa.concat_tables([earlier, prints])
    # Only a `seq` starts again on another day. A position never does.
    has_seq = pc.is_in(both["identity"], prints["identity"].filter(records["seq"].is_valid()).combine_chunks())
    original = _originals(both["identity"].to_numpy(), np.where(has_seq, both["date"].to_numpy(), 0))[len(earlier) :]
    content, is_new = both["content"].to_numpy(), original == np.arange(len(earlier), len(both))
    differs = content[original] != content[len(earlier) :]
    rejects = reject_records(records.filter(differs), _CONFLICT)

    records, prints = records.filter(is_new), prints.filter(is_new)
    is_copy = _timed_copies(records, prints, seen)
    copies = int(is_copy.sum() + (~is_new & ~differs & np.asarray(has_seq)[len(earlier) :]).sum())
    return records.filter(~is_copy), rejects, pa.concat_tables([seen, prints]), copies


def _timed_copies(records: pa.Table, prints: pa.Table, seen: pa.Table) -> np.ndarray:
    """Where times are coarse, one source may rightly hold the same record several times. Each has one original."""
    is_copy, rows = np.zeros(len(records), bool), np.flatnonzero(prints["timed"].is_valid().to_numpy())
    new = prints.take(rows)
    both = pa.concat_tables([seen.filter(pc.is_in(seen["timed"], new["timed"].combine_chunks())), new])
    timed, source, position = (both[name].to_numpy() for name in ("timed", "source", "position"))
    if len(np.unique(timed)) == len(timed):
        return is_copy
    # A turn with a length cannot be spoken twice at once, so away from its twin it is a copy even in one source.
    has_length = pc.and_not(pc.greater(records["end"], records["start"]), records["is_word"]).fill_null(False)
    is_exact = np.isin(timed, timed[len(both) - len(new) :][has_length.to_numpy()[rows]])
    order = np.lexsort((position, source, timed))
    opens = np.ones(len(order), bool)
    opens[1:] = (
        (np.diff(timed[order]) != 0)
        | (np.diff(source[order]) != 0)
        | (is_exact[order][1:] & (np.diff(position[order]) != 1))
    )
    at, nth = np.arange(len(order)), np.empty(len(order), np.uint64)
    nth[order] = at - np.maximum.accumulate(np.where(opens, at, 0))
    is_copy[rows] = (_originals(mix_hashes(timed, nth), both["date"].to_numpy()) != at)[len(both) - len(new) :]
    return is_copy


def _originals(keys: np.ndarray, dates: np.ndarray) -> np.ndarray:
    """For each row, the first with its key on the same day. A row with no date is of the same day as any."""
    order = np.lexsort((dates, keys))
    opens = np.ones(len(keys), bool)
    opens[1:] = (np.diff(keys[order]) != 0) | (np.diff(dates[order]) >= ANOTHER_DAY)
    originals = np.empty(len(keys), np.int64)
    originals[order] = np.minimum.reduceat(order, np.flatnonzero(opens))[np.cumsum(opens) - 1] if len(keys) else order
    return originals


def _shares_an_id(records: pa.Table) -> bool:
    """Some conversation has records from two sources."""
    if pc.all(pc.equal(records["source"], records["source"][0])).as_py():
        return False
    pairs = records.group_by(["conversation_id", "source"], use_threads=False).aggregate([])
    return len(pairs["conversation_id"].unique()) < len(pairs)


def origin_hashes(table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """Of each row's conversation and source. Equal hashes cancel when mixed, so a source that is the id counts as 0."""
    conversation, source = (hash_strings(table[name].combine_chunks()) for name in ("conversation_id", "source"))
    return conversation, np.where(source == conversation, np.uint64(0), source)


def _fingerprints(records: pa.Table) -> pa.Table:
    def strings(name: str) -> np.ndarray:
        return hash_strings(records[name].combine_chunks())

    def numbers(name: str) -> np.ndarray:
        return records[name].fill_null(-1).to_numpy().view(np.uint64)

    speaker, (conversation, source) = strings("speaker"), origin_hashes(records)
    has_seq = records["seq"].is_valid().to_numpy()
    identity = np.where(
        has_seq,
        mix_hashes(conversation, speaker, numbers("seq")),
        mix_hashes(conversation, source, numbers("position")),
    )
    content = mix_hashes(speaker, strings("text"), numbers("start"), numbers("end"))
    is_timed = records["start"].is_valid().to_numpy() & ~has_seq & ~records["ended"].to_numpy()
    timed = pa.array(mix_hashes(conversation, content), mask=~is_timed)
    return pa.table([conversation, identity, content, _dates(records), timed, source, records["position"]], schema=SEEN)


def _dates(records: pa.Table) -> np.ndarray:
    """A finished file that gives no date has none: when it happened to be read says nothing of its speech."""
    dates, read = spoken_at(records), np.where(records["revision"].is_null(), records["event"].to_numpy(), np.nan)
    for fallback in (sent_seconds(records), read):
        dates = np.where(np.isnan(dates), credible(fallback), dates)
    return dates
