"""Gathers the themes under about ten broad ones, for a first look."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.encoder import unit
from dialogrank.salience.terms import is_content
from dialogrank.themes.naming import DETERMINERS, LEAST_SAID, distinct_names, telling_terms
from dialogrank.themes.sketches import Sketches

BROAD_THEMES = 10
LEAST_KINSHIP = 0.05  # Themes whose centres have a lower cosine are never put together.
CLOSE_KINSHIP = 0.45  # With a higher one they always are.
MAX_SUBJECTS, LEAST_GAIN = 3, 0.1  # A word joins the name if so many more of the conversations then have one.


def broad_themes(
    sample: Sketches, labels: np.ndarray, centres: np.ndarray, names: list[str], carried: list[str], muted: np.ndarray
) -> list[str]:
    """The name of each theme's broad theme. The first themes are carried over, and stay where they were."""
    if len(carried) == len(names):
        return carried
    groups = np.array([*map(carried.index, carried), *range(len(carried), len(names))])
    while len(live := np.unique(groups)) > 1:
        members = (groups == live[:, None]).astype(np.float32)
        means = members @ unit(centres) / members.sum(1, keepdims=True)
        kinship = np.triu(means @ means.T + 1, 1) - 1
        kinship[:, live < len(carried)] = -1
        first, second = np.unravel_index(kinship.argmax(), kinship.shape)
        if kinship[first, second] < (LEAST_KINSHIP if len(live) > BROAD_THEMES else CLOSE_KINSHIP):
            break
        groups[groups == live[second]] = live[first]

    fresh, members = [group for group in live.tolist() if group >= len(carried)], np.append(groups, -1)[labels]
    terms, suggestions = telling_terms(sample, members, len(names), muted), []
    for group in fresh:
        themes = [names[at] for at in np.flatnonzero(groups == group)]
        subjects = len(themes) > 1 and (_subjects(sample, members == group, muted) or terms[group][:MAX_SUBJECTS])
        if len(themes) == 2 and subjects and len(subjects) > 1:  # No one word covers both, and there is room for them.
            subjects = sorted(themes) if "," not in "".join(themes) else subjects
        suggestions.append([", ".join(subjects or themes[:1])])
    chosen = dict(zip(fresh, distinct_names(suggestions, [terms[group] for group in fresh], carried), strict=True))
    return [carried[group] if group < len(carried) else chosen[group] for group in groups.tolist()]


def _subjects(sample: Sketches, is_member: np.ndarray, muted: np.ndarray) -> list[str]:
    """The few words that between them are in most of the members' reasons, nouns for choice."""
    tokens = sample.tokens
    rows = sample.sentence_rows[ragged.owners(tokens.offsets)]
    keys, columns, uses = np.unique(tokens.keys, return_inverse=True, return_counts=True)
    is_determiner = pc.is_in(tokens.lexicon, pa.array(DETERMINERS)).to_numpy(zero_copy_only=False)[tokens.forms]
    ends_phrase = np.append(~tokens.joined[1:], True)
    follows_determiner = np.roll(is_determiner, 1) | np.roll(is_determiner, 2) & tokens.joined
    as_noun = np.bincount(columns, follows_determiner & ends_phrase, len(keys)) / uses
    worth = np.bincount(columns, is_member[rows]) / uses * np.minimum(0.15 + 3 * as_noun, 1)
    worth *= is_content(keys) & ~np.isin(keys, muted)
    holders, held = np.divmod(np.unique(rows * len(keys) + columns), max(len(keys), 1))
    uncovered, chosen = is_member.copy(), list[str]()
    while len(keys) and len(chosen) < MAX_SUBJECTS:
        gains = np.bincount(held, uncovered[holders], len(keys))
        best = int(np.argmax(gains * worth))
        if not worth[best] or gains[best] < max(LEAST_GAIN * is_member.sum(), LEAST_SAID):
            break
        said = np.flatnonzero((columns == best) & is_member[rows])
        pairs = Counter(tokens.pair_texts(said[tokens.joined[said]]).to_pylist()).most_common(1)  # As in "promo code".
        chosen.append(pairs[0][0] if pairs and pairs[0][1] > 0.6 * len(said) else tokens.texts(said)[0].as_py())
        uncovered[holders[held == best]] = False
    return chosen
