"""The relative rank differential (RRD), and the scores built on it."""

from typing import Any

import numpy as np
import pyarrow as pa
from numba.extending import register_jitable

from dialogrank.salience.keys import order_within
from dialogrank.salience.settings import SCORINGS, SalienceSettings
from dialogrank.salience.terms import is_content, is_phrase
from dialogrank.salience.tokens import tokenize_texts
from dialogrank.salience.vocabulary import Vocabulary, phrase_words

DEFAULT, PAPER, PRINTED = range(len(SCORINGS))
ALPHAS = {DEFAULT: 0.3, PAPER: 1.3, PRINTED: 1.3}
SCRIPT_SHARE, SCRIPT_CONVERSATIONS, SCRIPT_USES = 0.6, 4, 2
PRIOR_CONVERSATIONS = 4  # Imagined to have said each term once, so that little evidence gives little weight.


@register_jitable
def rrd(universal: Any, segment: Any, form: int, alpha: float) -> Any:
    """The statistic, of numbers or of arrays."""
    if form == PRINTED:
        return np.abs(universal - segment) / universal**alpha
    if form == PAPER:
        return (universal - segment) / segment**alpha
    # The differential relative to both ranks, (u - s) / (u + s), moved into the range 0 to 1.
    return universal / (universal + segment) / segment**alpha


@register_jitable
def term_score(profile: Any, segment: Any, count: Any, form: int, alpha: float) -> Any:
    """The RRD, which the default scoring weights by the term's rarity and by how it repeats where it is said."""
    score = rrd(profile[0], segment, form, alpha)
    if form != DEFAULT:
        return score
    return score * profile[1] * np.log(0.3 + (profile[2] + count) / profile[3])


class Ranking:
    """A vocabulary as one scoring sees it."""

    def __init__(self, vocabulary: Vocabulary, settings: SalienceSettings) -> None:
        self.vocabulary = vocabulary
        self.form = SCORINGS.index(settings.scoring)
        self.alpha = ALPHAS[self.form] if settings.alpha is None else settings.alpha
        self.muted = muted_keys(vocabulary, settings.mute)
        ranks = vocabulary.terms["content_rank" if self.form == DEFAULT else "rank"].fill_null(0).to_numpy()
        uses, spread = (vocabulary.terms[name].to_numpy() for name in ("count", "conversations"))
        is_everywhere = spread >= max(SCRIPT_SHARE * vocabulary.conversation_count, SCRIPT_CONVERSATIONS)
        self._scripted = vocabulary.keys[is_everywhere & (uses <= SCRIPT_USES * spread) & is_content(vocabulary.keys)]
        uses, spread, conversations = vocabulary.padded
        # The added last row, which `find` gives as -1, is for terms that the corpus never had.
        ranks, uses, spread = np.append(ranks, ranks.max(initial=0) + 1), np.append(uses, 0), np.append(spread, 0)
        rarity = np.sqrt(np.log((conversations + 1) / np.clip(spread, 1, conversations)))
        self._profiles = np.column_stack([ranks, rarity, uses + PRIOR_CONVERSATIONS - 1, spread + PRIOR_CONVERSATIONS])

    def is_ranked(self, keys: np.ndarray) -> np.ndarray:
        """The paper ranks every word. The default ranks content words and phrases."""
        ranked = is_content(keys) if self.form == DEFAULT else ~is_phrase(keys)
        return ranked & ~np.isin(keys, self.muted) if len(self.muted) else ranked

    def is_scripted(self, keys: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Greetings and the like: said once or twice in most conversations, and no more often in this segment."""
        return np.isin(keys, self._scripted) & (counts <= SCRIPT_USES)

    def profiles(self, keys: np.ndarray) -> np.ndarray:
        """A row for each term with what `term_score` needs. The first column is its universal rank."""
        return self._profiles.take(self.vocabulary.find(keys), axis=0)

    def score(self, segments: np.ndarray, keys: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, ...]:
        """The universal rank, segment rank and score of the terms of many segments."""
        profiles = self.profiles(keys).T
        ranks = segment_ranks(segments, counts, profiles[0])
        return profiles[0].astype(np.int64), ranks, term_score(profiles, ranks, counts, self.form, self.alpha)

    def paper_rrd(self, universal: np.ndarray, segment: np.ndarray) -> np.ndarray:
        """The unweighted statistic, in the form that gives the paper's examples unless the printed one was chosen."""
        form, alpha = (PAPER, ALPHAS[PAPER]) if self.form == DEFAULT else (self.form, self.alpha)
        return rrd(universal, segment, form, alpha)


def segment_ranks(segments: np.ndarray, counts: np.ndarray, universal: np.ndarray) -> np.ndarray:
    """Each term's rank in its segment: by count, then by universal rank, then in the order given."""
    order, sorted_ranks = order_within(segments, universal - counts * 2.0**22)
    ranks = np.empty(len(order), np.int64)
    ranks[order] = sorted_ranks
    return ranks


def absent_ranks(universal: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The segment ranks of terms that were not said, given the universal ranks of all that were."""
    return len(present) + universal - np.searchsorted(np.sort(present), universal)


def muted_keys(vocabulary: Vocabulary, mute: tuple[str, ...]) -> np.ndarray:
    """The words of the muted terms, and every phrase that holds one."""
    if not mute:
        return np.empty(0, np.uint64)
    words, phrases = tokenize_texts(pa.array(mute)).keys, np.flatnonzero(is_phrase(vocabulary.keys))
    halves = phrase_words(vocabulary.terms["term"].take(phrases).combine_chunks())
    return np.concatenate([words, vocabulary.keys[phrases[np.isin(halves, words).any(1)]]])
