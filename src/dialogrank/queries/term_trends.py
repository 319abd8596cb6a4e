"""Which terms a slice says more or less than the rest, beyond chance and beyond the themes that changed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from dialogrank.queries.chance import Comparison
from dialogrank.queries.counts import Counts, find, find_parts, run_settings
from dialogrank.queries.theme_trends import ThemeChange
from dialogrank.salience.inflections import stems
from dialogrank.salience.movers import Usage, find_movers, index_usage, is_one_sided, with_index_terms
from dialogrank.salience.tokens import tokenize_texts
from dialogrank.storage.output import Output

if TYPE_CHECKING:
    from dialogrank.salience.index import Index

# How many terms chance may list in one comparison: as having risen, as never said before, and as having fallen.
CHANCE_RISES, CHANCE_ARRIVALS, CHANCE_FALLS = 0.02, 0.05, 0.01
WORDS_A_MENTION = 1000  # A longer conversation counts in full only if it says the term once in so many words.
EXAMPLES, RELATED = 3, 4
SAME_SUBJECT = 0.6  # Two terms are one trend if this share of the conversations with either has both.
_CANDIDATES = 200  # Terms looked at each way.


class TermTrends:
    def __init__(
        self,
        output: Output,
        said: Counts,
        conversations: pa.Table,
        inside: np.ndarray,
        outside: np.ndarray,
        against: "Index | None",
    ) -> None:
        self._said, self._names, self._sides = said, conversations["conversation_id"], (inside, outside & (not against))
        self._rows = find_parts(said.parts, conversations)[said.rows]
        self._is_heard = (self._rows >= 0) & ~_is_muted(output, said.spellings)[said.terms]
        keys, self._spellings = said.keys, said.spellings
        if against:
            keys, self._spellings = with_index_terms(keys, said.spellings, against)
        # An index knows only whether a conversation said a term.
        mentions = np.maximum(conversations["word_count"].to_numpy() / WORDS_A_MENTION * (not against), 1)
        self._weights = np.minimum(said.counts / mentions[self._rows], 1) if mentions.max() > 1 else None
        self._usages = [self._usage(side) for side in self._sides]
        if against:
            self._usages[1] = index_usage(against, keys)
            for usage in self._usages:
                usage.spread[is_one_sided(keys, against, output.index()) | _is_muted(output, self._spellings)] = 0

    def changes(
        self, rose: bool, themes: Sequence[ThemeChange], limit: int, with_chance: bool
    ) -> tuple[list[list[str]], list[dict[str, Any]]]:
        """For each of the `themes`, the terms that only echo it; and the rows of the other terms."""
        is_real, values = _beyond_chance(self._usages, rose)
        ours, others = self._usages
        movers, terms = find_movers(self._spellings, ours, others, max(4 * limit, _CANDIDATES), is_real | with_chance)
        is_side = (movers["score"].to_numpy() > 0) == rose
        movers, terms = movers.filter(is_side), terms[is_side]
        entries = np.flatnonzero(np.isin(self._said.terms, terms, kind="table"))
        entries = entries[self._is_heard[entries] & self._sides[not rose][self._rows[entries]]]
        positions, rows = find(self._said.terms[entries], terms), self._rows[entries]

        echoes: list[list[str]] = [[] for _ in themes]
        is_own = np.ones(len(terms), bool)
        if themes and len(terms):
            is_left = ~np.any([theme.members for theme in themes], 0)
            is_own = _beyond_chance([self._usage(side & is_left) for side in self._sides], rose)[0][terms]
            held = np.array([np.bincount(positions, theme.members[rows], len(terms)) for theme in themes])
            is_echo = ~is_own & (2 * held.max(0) >= np.bincount(positions, minlength=len(terms)))
            for at in np.flatnonzero(is_echo):
                echoes[held[:, at].argmax()].append(movers["term"][at].as_py())
        listed = [
            row | {"kind": "term", "p_value": values[term]} for row, term in zip(movers.to_pylist(), terms, strict=True)
        ]
        grouped = _group(listed, is_own, positions, rows, self._said.counts[entries], self._names, limit)
        return [each[:RELATED] for each in echoes], grouped

    def _usage(self, side: np.ndarray) -> Usage:
        entries, count = np.flatnonzero(self._is_heard & side[self._rows]), len(self._spellings)
        terms, weights = self._said.terms[entries], None if self._weights is None else self._weights[entries]
        spread = np.rint(np.bincount(terms, weights, count)).astype(np.int64)
        return Usage(spread, np.bincount(terms, self._said.counts[entries], count), int(side.sum()))


def _beyond_chance(usages: Sequence[Usage], rose: bool) -> tuple[np.ndarray, np.ndarray]:
    more, fewer = usages if rose else usages[::-1]
    comparison = Comparison(more.spread, fewer.spread, more.conversations, fewer.conversations)
    is_real, values = comparison.rises(CHANCE_RISES if rose else CHANCE_FALLS)
    return is_real | comparison.arrivals(CHANCE_ARRIVALS) if rose else is_real, values


def _is_muted(output: Output, spellings: pa.Array) -> np.ndarray:
    is_muted = np.zeros(len(spellings), bool)
    if mute := run_settings(output).mute:
        tokens = tokenize_texts(spellings)
        muted_words = np.flatnonzero(np.isin(tokens.keys, tokenize_texts(mute).keys))
        is_muted[np.searchsorted(tokens.offsets, muted_words, "right") - 1] = True
    return is_muted


def _group(
    movers: list[dict[str, Any]],
    is_free: np.ndarray,
    positions: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    names: pa.ChunkedArray,
    limit: int,
) -> list[dict[str, Any]]:
    """Folds terms that moved in the same conversations, or share a word, into the best of them.

    So one subject takes one row, whose score grows with the root of the number of its words. The conversation
    `rows[i]` says the mover `positions[i]` so many times.
    """
    words = [set(stems(mover["term"].split())) for mover in movers]
    holders = np.zeros((len(movers), len(names) // 64 + 1), np.uint64)  # A bit for each conversation.
    np.bitwise_or.at(holders, (positions, rows // 64), np.uint64(1) << (rows % 64).astype(np.uint64))
    sizes, groups = np.bincount(positions, minlength=len(movers)), {}
    for lead, mover in enumerate(movers):
        if is_free[lead]:
            free = np.flatnonzero(is_free)
            both = np.bitwise_count(holders[free] & holders[lead]).sum(1)
            together = free[both > SAME_SUBJECT * (sizes[free] + sizes[lead] - both)].tolist()
            subject = words[lead].union(*(words[member] for member in together))
            groups[lead] = [other for other in free.tolist() if subject & words[other]]
            is_free[groups[lead]] = False
            # A phrase is one thing said, though it has two words.
            mover["score"] *= np.sqrt(max(len(subject) - sum(len(words[member]) > 1 for member in together) / 2, 1))

    leads = sorted(groups, key=lambda lead: -abs(movers[lead]["score"]))[:limit]
    for lead in leads:
        candidates, is_member = rows[positions == lead], np.isin(positions, groups[lead], kind="table")
        strength = np.bincount(rows[is_member], np.sqrt(counts[is_member]), len(names))[candidates]
        movers[lead]["related"] = [movers[other]["term"] for other in groups[lead][1 : RELATED + 1]]
        movers[lead]["examples"] = names.take(candidates[np.lexsort((candidates, -strength))[:EXAMPLES]]).to_pylist()
    return [movers[lead] for lead in leads]
