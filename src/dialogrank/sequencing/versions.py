"""Conversations that several files hold. A *version* is what one source has of one occasion.

A copy or a correction leaves only the later version. Versions that overlap leave each word once. Versions with
different speech, such as a call's second half or its other channel, all stay.
"""

from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.hashing import hash_strings, mix_hashes
from dialogrank.data.records import with_column
from dialogrank.sequencing.occasions import number_occasions
from dialogrank.sequencing.outlines import Outline, digests, word_hashes
from dialogrank.sequencing.words import split_words

_SAMPLES = 2000
_EARLIER_VERSIONS = 8  # Each version is compared with this many before it, so that the work stays linear.


@dataclass(frozen=True)
class Versions:
    """Version `i` has the entries `offsets[i]` to `offsets[i + 1]`, in spoken order. An occasion's go by revision."""

    rows: np.ndarray  # Each entry's record.
    offsets: np.ndarray
    occasions: np.ndarray  # Of each version, as a number that no other id has.
    word_offsets: np.ndarray  # Of each entry.
    words: np.ndarray  # Hashed, as are
    speakers: np.ndarray  # the entries' speakers.

    @classmethod
    def of(cls, records: pa.Table, among: np.ndarray) -> "Versions":
        """Of the records where `among` is true, and that have words."""
        rows = np.flatnonzero(among)
        records = records.take(rows).combine_chunks()
        conversation = _codes(records["conversation_id"])
        occasion = conversation << 32 | number_occasions(records, conversation)
        source = records["source"].combine_chunks().dictionary_encode()
        by_name = pc.rank(source.dictionary).to_numpy()[source.indices.to_numpy()].astype(np.int64)
        within = (records[name].to_numpy() for name in ("position", "seq", "start"))
        order = np.lexsort((*within, by_name, records["revision"].fill_null(0).to_numpy(), occasion))
        words = split_words(records["text"].combine_chunks())
        order = order[np.diff(ragged.offsets_of(words))[order] > 0]
        words = words.take(order)
        heads = np.flatnonzero(np.diff(occasion[order], prepend=-1) | np.diff(by_name[order], prepend=-1))
        return cls(
            rows[order],
            np.append(heads, len(order)),
            occasion[order][heads],
            ragged.offsets_of(words),
            word_hashes(words.flatten().dictionary_encode()),
            hash_strings(pc.utf8_lower(records["speaker"].combine_chunks()))[order],
        )

    def __len__(self) -> int:
        return len(self.occasions)

    def entries(self, version: int) -> np.ndarray:
        return np.arange(self.offsets[version], self.offsets[version + 1])

    def words_of(self, entries: np.ndarray) -> np.ndarray:
        return self.words[ragged.ranges(self.word_offsets[entries], self.word_offsets[entries + 1])]

    def mostly_within(self, entries: np.ndarray, words: slice) -> np.ndarray:
        """Those of `entries` whose middle word is among these of their words."""
        sizes = self.word_offsets[entries + 1] - self.word_offsets[entries]
        middles = np.cumsum(sizes) - (sizes + 1) // 2
        return entries[(middles >= words.start) & (middles < words.stop)]

    def spoken(self) -> np.ndarray:
        """A hash of each word with its speaker."""
        return mix_hashes(self.words, np.repeat(self.speakers, np.diff(self.word_offsets)))


def drop_earlier_versions(records: pa.Table) -> tuple[pa.Table, int]:
    """The records with each file's speech once, and the number of versions that were wholly or partly copies."""
    shared = _in_several_files(records)
    if not shared.any():
        return records, 0
    versions = Versions.of(records, shared)
    # Plain copies are most of them, and need no alignment.
    key = mix_hashes(
        digests(versions.spoken(), versions.word_offsets[versions.offsets]), versions.occasions.view(np.uint64)
    )
    starts, ends = (records[name].to_numpy()[versions.rows] for name in ("start", "end"))
    key = mix_hashes(key, np.nan_to_num(starts[versions.offsets[:-1]]).view(np.uint64))  # Said later, it is repeated.
    is_copy = np.ones(len(versions), bool)
    is_copy[len(versions) - 1 - np.unique(key[::-1], return_index=True)[1]] = False

    resolver = _Resolver(versions, starts, ends, np.repeat(is_copy, np.diff(versions.offsets)))
    left = np.flatnonzero(~is_copy)
    copies = int(is_copy.sum())
    for at in np.flatnonzero(np.diff(versions.occasions[left]) == 0) + 1:
        earlier = left[max(at - _EARLIER_VERSIONS, 0) : at]
        earlier = earlier[versions.occasions[earlier] == versions.occasions[left[at]]]
        copies += any([resolver.resolve(each, left[at]) for each in earlier])  # noqa: C419
    return without(records, versions.rows[resolver.replaced], versions.rows[resolver.doubled]), copies


def without(records: pa.Table, replaced: np.ndarray, doubled: np.ndarray) -> pa.Table:
    """Removes the rows `replaced`. Those `doubled` lose only their words, as they may carry the metadata."""
    is_kept, is_doubled = np.ones(len(records), bool), np.zeros(len(records), bool)
    is_kept[replaced], is_doubled[doubled] = False, True
    for name in ("text", "seq", "start") if len(doubled) else ():
        records = with_column(records, name, pc.if_else(is_doubled, None, records[name]))
    return records.filter(is_kept)


def _in_several_files(records: pa.Table) -> np.ndarray:
    """The records of files, where their id is in more than one."""
    in_file = records["revision"].is_valid().to_numpy()
    if not in_file.any() or pc.all(pc.equal(records["source"], records["source"][0])).as_py():
        return np.zeros(len(records), bool)
    conversation, source = _codes(records["conversation_id"]), _codes(records["source"])
    any_source = np.zeros(conversation.max() + 1, np.int64)
    any_source[conversation[in_file]] = source[in_file]
    return in_file & (np.bincount(conversation, in_file & (source != any_source[conversation])) > 0)[conversation]


def _codes(strings: pa.ChunkedArray) -> np.ndarray:
    return strings.combine_chunks().dictionary_encode().indices.to_numpy().astype(np.int64)


class _Resolver:
    """Marks the entries that other versions make needless."""

    def __init__(self, versions: Versions, starts: np.ndarray, ends: np.ndarray, replaced: np.ndarray) -> None:
        self._versions, self._starts, self._ends = versions, starts, ends
        self.replaced, self.doubled = replaced, np.zeros(len(replaced), bool)

    def resolve(self, earlier: int, later: int) -> bool:
        """Whether the two hold some of the same speech."""
        versions = self._versions
        older, newer = (
            entries[~(self.replaced | self.doubled)[entries]] for entries in map(versions.entries, (earlier, later))
        )
        # A file with only some of the speakers says nothing of the others.
        if np.isin(versions.speakers[newer], versions.speakers[older]).all():
            older = older[np.isin(versions.speakers[older], versions.speakers[newer])]
        if not (len(older) and len(newer)):
            return False
        is_timed = not np.isnan(self._starts[older]).any() and not np.isnan(self._starts[newer]).any()
        if is_timed and not self._meet_in_time(older, newer):
            return False
        overlap = Outline.of(versions.words_of(older), _SAMPLES).find_in(versions.words_of(newer))
        if overlap and overlap.replaces:
            self.replaced[older] = True
        elif overlap and is_timed:
            self.doubled[versions.mostly_within(older, overlap.older)] = True
        elif overlap:  # With no times, the earlier file's words have to stay together to keep their order.
            self.doubled[versions.mostly_within(newer, overlap.newer)] = True
        return bool(overlap) or (is_timed and self._drop_retyped(older, newer))

    def _meet_in_time(self, older: np.ndarray, newer: np.ndarray) -> bool:
        firsts, lasts = zip(
            *((self._starts[each[0]], np.fmax(self._starts[each], self._ends[each]).max()) for each in (older, newer)),
            strict=True,
        )
        return bool(max(firsts) < min(lasts) or firsts[0] == firsts[1] or self._starts[older[-1]] == firsts[1])

    def _drop_retyped(self, older: np.ndarray, newer: np.ndarray) -> bool:
        """Single turns that the later file has again, with the same speaker and times, and mostly the same words."""
        versions = self._versions

        def slots(entries: np.ndarray) -> dict[tuple, int]:
            timed = entries[self._ends[entries] > self._starts[entries]]
            return dict(
                zip(
                    zip(versions.speakers[timed], self._starts[timed], self._ends[timed], strict=True),
                    timed,
                    strict=True,
                )
            )

        old, new = slots(older), slots(newer)
        for slot in old.keys() & new.keys():
            texts = (versions.words_of(np.array([each[slot]])).tolist() for each in (old, new))
            self.doubled[old[slot]] = SequenceMatcher(None, *texts).quick_ratio() >= 0.5
        return bool(self.doubled[older].any())
