"""A segment's best terms, with words given way to the phrases they mostly stood in."""

from dataclasses import dataclass

import numpy as np

from dialogrank.arrays.hashing import mix_hashes
from dialogrank.salience.keys import KeyTable, number_keys, opens_run, order_within, sum_by
from dialogrank.salience.ranks import DEFAULT, Ranking
from dialogrank.salience.tally import Tally
from dialogrank.salience.terms import is_phrase
from dialogrank.salience.vocabulary import phrase_words

TAGS = 10
OTHER_FORMS = 0.5  # The share of their scores that a word's other forms add to its best.
OPENING_WORDS = 50  # People name their subject early: a first use counts threefold at the start, and double here.


@dataclass(frozen=True)
class Tags:
    """`chosen`, `ranks` and `counts` list the tags in order. The rest cover all the terms that were ranked."""

    chosen: np.ndarray
    ranks: np.ndarray
    counts: np.ndarray
    scores: np.ndarray
    universal_ranks: np.ndarray
    segment_ranks: np.ndarray


def choose_tags(
    ranking: Ranking,
    tally: Tally,
    segments: np.ndarray,
    slots: np.ndarray,
    counts: np.ndarray,
    first_numbers: np.ndarray | None = None,
    limit: int = TAGS,
) -> Tags:
    """The tags of segments, each of which said the terms in its `slots` so many times."""
    keys = tally.keys[slots]
    universal, ranks, scores = ranking.score(segments, keys, counts)
    if ranking.form == DEFAULT and first_numbers is not None:
        scores *= 1 + 2 * OPENING_WORDS / (OPENING_WORDS + first_numbers)
    is_shown = ~is_phrase(keys)
    phrases = np.flatnonzero(~is_shown)
    if len(phrases):
        halves, owners = phrase_words(tally.spell(slots[phrases])).ravel(), np.repeat(phrases, 2)
        salt = segments.astype(np.uint64)
        words = KeyTable(mix_hashes(keys, salt)).find(mix_hashes(halves, salt[owners]))
        is_absorbed = (words >= 0) & (2 * counts[owners] > counts[words])
        words, owners = words[is_absorbed], owners[is_absorbed]
        is_shown[words], is_shown[owners] = False, True
        np.maximum.at(scores, owners, scores[words])
    if ranking.form == DEFAULT and (is_scripted := ranking.is_scripted(keys, counts)).any():
        # A segment that is all script keeps it, for want of anything better.
        is_shown &= ~is_scripted | ~np.isin(segments, segments[is_shown & ~is_scripted])
    shown = np.flatnonzero(is_shown)
    if ranking.form == DEFAULT:
        # The forms of one word take one tag, that of the best of them, with the uses of all.
        shown = shown[order_within(segments[shown], -scores[shown])[0]]
        bounds = np.append(np.flatnonzero(opens_run(segments[shown])), len(shown))
        families, firsts = number_keys(bounds, ranking.vocabulary.head_keys(keys[shown]))
        counts, best = counts.copy(), shown[firsts]
        counts[best] = sum_by(families, counts[shown], len(firsts))
        scores[best] += OTHER_FORMS * (np.bincount(families, scores[shown], len(firsts)) - scores[best])
        shown = best
    order, tag_ranks = order_within(segments[shown], -scores[shown])
    chosen = shown[order[tag_ranks <= limit]]
    return Tags(chosen, tag_ranks[tag_ranks <= limit], counts[chosen], scores, universal, ranks)
