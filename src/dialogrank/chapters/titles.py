"""What each chapter is called: its top terms, and a title made of the phrases that best name its subject."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.hashing import mix_hashes
from dialogrank.arrays.patterns import matches
from dialogrank.chapters.passages import Passages
from dialogrank.encoder import shipped_encoder, unit
from dialogrank.salience.aliases import AliasList, alias_words
from dialogrank.salience.keys import KeyTable, number_keys, opens_run, order_within
from dialogrank.salience.ranks import Ranking
from dialogrank.salience.tags import choose_tags
from dialogrank.salience.tally import Stream, count_stream
from dialogrank.salience.terms import phrase_keys
from dialogrank.salience.tokens import Tokens, phrase_candidates, tokenize, tokenize_texts

TERMS = 5
_SHORTLIST = 6
_STALE = 0.45  # What is left of the merit of a word that the chapter before was about.
_LENGTH_BONUS = np.array([0, 1, 2.3, 2.6])  # By the words in a phrase.
_OPENING = 60  # Terms. People name their subject early.
_SECOND_SHARE, _TITLE_WORDS = 0.4, 5  # A second phrase needs this share of the first's merit, and room.
_BEFORE_A_NOUN = r"^(the|an?|our|your|my|their|his|its|of|on|about|for|in|with|from|into|around|regarding|any|some)$"
_NO_LAST_WORD = (
    r"^(.{3,}[^pbim]ly|.{2,}[^e]ed|.{3,}(ous|ful|less|ical)|.*'.*|.{4,}able|new|old|big|small|other|whole|main|few|"
    r"different|important|possible|real|long|high|low|certain|specific|particular|able|best|better|bad|same|final)$"
)
_NO_SUBJECT = (
    r"^((question|point|issue|time|minute|day|week|year|item|example|case|fact|term|part|end|start|idea|number|sense|"
    r"problem|reason|moment|slide|one|folk|side|place|name|chair|minister|bunch|type|course)s?|people|person)$"
)


@dataclass(frozen=True)
class Namer:
    ranking: Ranking
    aliases: AliasList

    def name(self, chapters: Passages, earlier: pa.ListArray, follows: np.ndarray) -> tuple[pa.ListArray, pa.Array]:
        """The terms and the title of each chapter. The title is null where it has no terms.

        A title avoids the terms of the chapter before: the one above it if it `follows`, or else those in `earlier`.
        """
        tokens, spellings, bounds = chapters.tokens, chapters.sentences.spellings, chapters.sentences.word_offsets
        if self.aliases:
            spellings, nothing = alias_words(spellings, bounds, self.aliases), np.zeros(len(spellings), bool)
            tokens = tokenize(spellings, bounds, nothing, nothing, chapters.is_name)
        offsets = tokens.offsets[chapters.offsets]
        terms, scores, counts = self._terms(tokens, offsets)
        at = np.arange(len(chapters))
        before = pa.concat_arrays([earlier, terms]).take(np.where(follows, len(at) + at - 1, at))
        scores[_said_among(tokens, offsets, before.flatten(), ragged.owners(ragged.offsets_of(before)))] *= _STALE
        seats = np.unique(chapters.owners << 32 | chapters.column("channel"), return_index=True)[1]
        speakers = chapters.said.field("speaker").take(seats).fill_null("")
        scores[_said_among(tokens, offsets, speakers, chapters.owners[seats])] = 0
        return terms, _titles(chapters, *_shortlist(tokens, offsets, scores, counts, spellings))

    def _terms(self, tokens: Tokens, offsets: np.ndarray) -> tuple[pa.ListArray, np.ndarray, np.ndarray]:
        """Also gives each token the score and the count that its term has in its chapter."""
        vocabulary, (ends, phrases) = self.ranking.vocabulary, phrase_candidates(tokens.keys, tokens.joined)
        words = np.flatnonzero(self.ranking.is_ranked(tokens.keys))
        is_known = (vocabulary.find(phrases) >= 0) & self.ranking.is_ranked(phrases)
        entries = np.concatenate([words, ends[is_known]])
        order = np.argsort(entries, kind="stable")
        entries, keys, is_word = (
            entries[order],
            np.append(tokens.keys[words], phrases[is_known])[order],
            order < len(words),
        )
        stream = Stream(np.searchsorted(entries, offsets), keys, entries, entries, entries)
        tally = count_stream(
            stream, spell=lambda at: vocabulary.spell(keys[at], lambda unseen: tokens.texts(entries[at[unseen]]))
        )
        tags = choose_tags(self.ranking, tally, tally.rows, np.arange(len(tally.keys)), tally.counts, limit=TERMS)
        scores, counts = np.zeros((2, len(tokens.keys)))
        slots = tally.slots[is_word]
        scores[words], counts[words] = np.maximum(tags.scores[slots], 1e-3), tally.counts[slots]
        terms = ragged.as_lists(ragged.offsets_for(tally.rows[tags.chosen], len(offsets) - 1), tally.spell(tags.chosen))
        return terms, scores, counts


def _said_among(tokens: Tokens, offsets: np.ndarray, texts: pa.Array, chapters: np.ndarray) -> np.ndarray:
    """The tokens that are a word of one of their own chapter's `texts`."""
    words = tokenize_texts(texts)
    at = np.flatnonzero(KeyTable(words.keys).find(tokens.keys) >= 0)
    theirs = mix_hashes(words.keys, chapters[ragged.owners(words.offsets)].astype(np.uint64))
    ours = mix_hashes(tokens.keys[at], (np.searchsorted(offsets, at, "right") - 1).astype(np.uint64))
    return at[KeyTable(theirs).find(ours) >= 0]


def _shortlist(
    tokens: Tokens, offsets: np.ndarray, scores: np.ndarray, counts: np.ndarray, spellings: pa.DictionaryArray
) -> tuple[np.ndarray, np.ndarray, pa.ListArray, np.ndarray]:
    """The best phrases of up to three terms: their chapters, merits, words as written, and the keys of those."""
    scores = scores * np.where(matches(tokens.lexicon, _NO_SUBJECT), 0.15, 1)[tokens.forms]
    goes_on = np.append(tokens.joined[1:] & (scores[1:] > 0), [False, False])
    firsts = np.flatnonzero(scores)
    sizes = 1 + goes_on[firsts].astype(int) + (goes_on[firsts] & goes_on[firsts + 1])
    firsts, steps = firsts.repeat(sizes), ragged.ranges(np.zeros_like(sizes), sizes)
    lasts, middles, rows = firsts + steps, firsts + np.minimum(steps, 1), ragged.owners(offsets)[firsts]
    keys = phrase_keys(
        phrase_keys(tokens.keys[firsts], tokens.keys[middles]), tokens.keys[lasts] + steps.astype(np.uint64)
    )
    phrases, seen = number_keys(np.searchsorted(firsts, offsets), keys)

    # A use counts for more where it looks like a whole noun phrase.
    opens = matches(tokens.lexicon, _BEFORE_A_NOUN)[tokens.forms[firsts - 1]] & (firsts > offsets[rows])
    is_whole = ~goes_on[lasts]
    weights = 0.1 + 0.2 * opens + 0.15 * is_whole + 0.55 * (opens & is_whole)
    weights *= 1 + (firsts - offsets[rows] < _OPENING)
    uses, evidence = np.bincount(phrases), np.bincount(phrases, weights)
    words = np.array([firsts[seen], middles[seen], lasts[seen]])
    merits = np.sqrt(scores[words].max(0) * scores[words].mean(0)) * _LENGTH_BONUS[steps[seen] + 1]
    merits *= (evidence / counts[words].max(0)) ** 0.6 * np.where((uses == 1) & (steps[seen] > 0), 0.55, 1)
    merits *= np.where(matches(tokens.lexicon, _NO_LAST_WORD), 0.1, 1)[tokens.forms[lasts[seen]]]
    order, ranks = order_within(rows[seen], -merits)
    kept = order[ranks <= _SHORTLIST]

    # A phrase keeps its capitals only if it is never written without them.
    is_lower = pc.utf8_is_lower(spellings.dictionary).to_numpy(zero_copy_only=False)[
        spellings.indices.to_numpy()[tokens.words[firsts]]
    ]
    best = np.zeros(len(seen), np.int64)
    np.maximum.at(best, phrases, ((2 * is_lower + opens) << 40) + np.arange(len(phrases), 0, -1))
    shown = len(phrases) - (best[kept] & (1 << 40) - 1)
    entries = ragged.ranges(firsts[shown], lasts[shown] + 1)
    written = pc.utf8_trim(spellings.take(tokens.words[entries]).dictionary_decode(), ".,?!;:\"'()“”‘’")
    texts = pc.if_else(pc.equal(pc.utf8_lower(written), tokens.texts(entries)), written, tokens.texts(entries))
    lists = ragged.as_lists(ragged.offsets_from(steps[shown] + 1), texts)
    return rows[shown], merits[kept], lists, tokens.keys[words[:, kept]]


def _titles(
    chapters: Passages, rows: np.ndarray, merits: np.ndarray, words: pa.ListArray, keys: np.ndarray
) -> pa.Array:
    """The best phrase, which is near in meaning to the whole chapter, and the best that says something else."""
    offsets, phrases = ragged.offsets_of(words), pc.binary_join(words, " ")
    is_foreign = chapters.is_foreign(chapters.offsets[:-1], chapters.offsets[1:])
    vectors = shipped_encoder().encode_words(words.flatten().dictionary_encode(), offsets)
    nearness = np.einsum("ij,ij->i", vectors, unit(chapters.totals)[rows], dtype=float).round(3)
    order = order_within(rows, -(merits := merits * np.where(is_foreign[rows], 1, np.maximum(nearness, 0) + 0.15)))[0]
    firsts = order[opens_run(rows[order])]
    rivals = firsts[np.cumsum(opens_run(rows)) - 1]
    fits = (keys[:, None] != keys[:, rivals]).all((0, 1)) & (merits >= _SECOND_SHARE * merits[rivals])
    fits &= np.diff(offsets) + np.diff(offsets)[rivals] <= _TITLE_WORDS
    fits &= np.einsum("ij,ij->i", vectors, vectors[rivals], dtype=float).round(3) < 0.65
    seconds = order[fits[order]]
    chosen = np.concatenate([firsts, seconds[opens_run(rows[seconds])]])
    chosen = chosen[np.argsort(rows[chosen], kind="stable")]
    both = ragged.as_lists(ragged.offsets_for(rows[chosen], len(chapters)), phrases.take(chosen))
    titles = pc.binary_join(both, pc.if_else(is_foreign, ", ", " and "))
    # A name such as iPhone keeps its small first letter.
    capitals = pc.binary_join_element_wise(
        pc.utf8_upper(pc.utf8_slice_codeunits(titles, 0, 1)), pc.utf8_slice_codeunits(titles, 1), ""
    )
    return pc.if_else(pc.equal(titles, ""), None, pc.if_else(matches(titles, r"^\p{Ll}\p{Lu}"), titles, capitals))
