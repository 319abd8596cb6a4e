"""The acts that might answer a question, and how each stands to it."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.acts.schema import BASIC_ACTS
from dialogrank.arrays.hashing import hash_strings
from dialogrank.salience.terms import is_content, word_keys
from dialogrank.utterances.sentences import Sentences

HORIZON = 24  # An answer comes within this many acts.
LOOK_BACK = 6  # Whoever else spoke within this many acts before is likely to be the one asked.
STATEMENT, QUESTION, BACKCHANNEL = map(BASIC_ACTS.index, ("statement", "question", "backchannel"))
_YES_OR_NO = pa.array(
    [
        "yes",
        "yeah",
        "yep",
        "yup",
        "no",
        "nope",
        "nah",
        "not",
        "never",
        "absolutely",
        "definitely",
        "correct",
        "unfortunately",
    ]
)
_AUXILIARIES = pa.array(
    [
        "is",
        "are",
        "was",
        "were",
        "am",
        "do",
        "does",
        "did",
        "can",
        "could",
        "will",
        "would",
        "should",
        "shall",
        "may",
        "have",
        "has",
    ]
)


@dataclass(frozen=True)
class Candidates:
    """Each question's later acts by others, and last a stand-in for silence, which is the question itself."""

    offsets: np.ndarray
    acts: np.ndarray
    cues: np.ndarray
    replies: np.ndarray  # For each question, its first candidate that is more than a backchannel.


def candidates(
    acts: pa.StructArray, sentences: Sentences, questions: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> Candidates:
    """`starts` and `stops` bound the acts of each question's part."""
    names = ("channel", "kind", "word_count", "start", "end")
    channels, kinds, sizes, begins, ends = (acts.field(name).to_numpy() for name in names)
    asker, steps = channels[questions, None], np.arange(1, HORIZON + 2)
    is_real = (questions[:, None] + steps < stops[:, None]) & (steps <= HORIZON)
    later = np.where(is_real, questions[:, None] + steps, questions[:, None])
    channel, kind, size = channels[later], kinds[later], sizes[later]
    is_other, is_full = channel != asker, is_real & (kind != BACKCHANNEL)
    is_reply, is_own = is_other & is_full, ~is_other & is_full
    opens_run = channel != np.column_stack([asker, channel[:, :-1]])
    rows, columns = np.nonzero(is_other | (steps > HORIZON))

    def before(flags: np.ndarray) -> np.ndarray:
        return (np.cumsum(flags, 1, np.int16) - flags)[rows, columns]

    def ahead(values: np.ndarray) -> np.ndarray:
        """Added up over the two acts that follow the candidate without a change of speaker."""
        padded, stays = np.pad(values, ((0, 0), (0, 2))), np.pad(~opens_run & is_real, ((0, 0), (0, 2)))
        second = stays[rows, columns + 2] * padded[rows, columns + 2]
        return stays[rows, columns + 1] * (padded[rows, columns + 1].astype(np.int32) + second)

    earlier = np.maximum(questions[:, None] - steps[:LOOK_BACK], starts[:, None])
    spoke = (channels[earlier] != asker) & (kinds[earlier] != BACKCHANNEL)
    each = np.arange(len(questions))
    last_other = np.where(spoke.any(1), earlier[each, spoke.argmax(1)], questions)
    asked, act, topics = questions[rows], later[rows, columns], _topics(sentences)
    replies_before, own_words, shared = before(is_reply), before(is_own * size), topics[asked] & topics[act]
    statements_before, runs_before = before(is_other & (kind == STATEMENT)), before(opens_run & is_other)
    is_polar, is_inverted = (_opens_with(sentences, words) for words in (_YES_OR_NO, _AUXILIARIES))
    first_replier = channel[each, is_reply.argmax(1)]
    cues = [
        act == asked,
        *(kinds[act] == number for number in range(len(BASIC_ACTS))),
        *(np.log1p(count) / 2 for count in (columns, replies_before, statements_before, runs_before, own_words)),
        *(count == 0 for count in (columns, replies_before, statements_before, own_words, before(is_other))),
        opens_run[rows, columns],
        runs_before + opens_run[rows, columns] == 1,
        before(~is_other & is_real & (kind == QUESTION)) > 0,
        np.minimum(before(is_other & (kind == QUESTION)), 3) / 2,
        ahead(kind == QUESTION) > 0,
        *(np.log1p(count) / 3 for count in (sizes[act], sizes[asked], ahead(size))),
        np.minimum(np.bitwise_count(shared), 3) / 2,
        before(is_other & (topics[later] & topics[questions, None] > 0)) > 0,
        topics[act] == 0,
        is_polar[act],
        is_polar[act] & is_inverted[asked],
        is_inverted[asked],
        channels[act] == channels[last_other[rows]],
        channels[act] == first_replier[rows],
        (kinds[last_other] == QUESTION)[rows] & (last_other != questions)[rows],
        begins[act] < ends[asked] - 1,
        ends[act] < ends[asked],
        np.clip(begins[act] - ends[asked], -2, 4) / 2,
        np.abs(begins[act] - ends[asked]) < 1,
        np.clip(begins[later[:, 0]] - ends[questions], 0, 1)[rows],
        np.log1p((is_reply & (kind == STATEMENT)).sum(1))[rows] / 2,
    ]
    offsets = np.searchsorted(rows, np.arange(len(questions) + 1))
    first_reply = np.where(is_reply.any(1), is_reply.argmax(1), HORIZON)
    return Candidates(offsets, act, np.array(cues, np.float32).T, np.flatnonzero(columns == first_reply[rows]))


def _opens_with(sentences: Sentences, words: pa.Array) -> np.ndarray:
    """Whether one of each act's first two words is among these."""
    is_listed, bounds = pc.is_in(sentences.forms, words).to_numpy(zero_copy_only=False), sentences.text_offsets
    return (
        is_listed[sentences.codes[bounds[:-1]]]
        | is_listed[sentences.codes[np.minimum(bounds[:-1] + 1, bounds[1:] - 1)]]
    )


def _topics(sentences: Sentences) -> np.ndarray:
    """For each act, a bit for each content word's first letters. Two acts that share a word share a bit."""
    stems = hash_strings(pc.utf8_slice_codeunits(sentences.forms, 0, 5))
    counts = is_content(word_keys(sentences.forms)) & (pc.utf8_length(sentences.forms).to_numpy() > 2)
    bits = np.where(counts, np.uint64(1) << (stems % np.uint64(64)), np.uint64(0))
    return np.bitwise_or.reduceat(bits[sentences.codes], sentences.text_offsets[:-1])
