"""Applies a user's own themes to conversations that have their found theme and their reason."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.encoder import Encoder, unit
from dialogrank.encoder.base import Texts, as_strings
from dialogrank.salience.terms import is_content
from dialogrank.salience.tokens import tokenize_texts
from dialogrank.themes.settings import CustomTheme, slug

SAME_NAME = 0.75  # The cosine at which a name from before a rebuild still means a theme.
SAME_REASON = 0.6  # The cosine at which a reason belongs to some examples.
SAME_THEME = 0.7  # And at which a whole theme does, by its name.


class CustomThemes:
    def __init__(self, custom: Sequence[CustomTheme], found: pa.Table, encoder: Encoder | None) -> None:
        """`found` has the index's `THEMES`. With no `encoder`, texts are alike only by the words that they share."""
        self._encode = encoder.encode if encoder else _word_vectors
        themes = found.select(["theme_id", "theme", "broad_theme"]).to_pylist()
        names = self._encode(found["theme"])
        owner_of, self._rows = dict[int, int](), []
        self._examples = [self._encode(theme.examples) for theme in custom]
        for number, theme in enumerate(custom):
            replaced = [at for name in theme.replaces for at in self._find(name, themes, names)]
            owner_of |= dict.fromkeys(replaced, number)
            if theme.examples:
                self._examples[number] = np.vstack([self._examples[number], unit(self._examples[number].sum(0))])
            first = themes[replaced[0]] if replaced else {"theme_id": slug(theme.name)}
            is_under_broad = first.get("broad_theme") not in (None, first.get("theme"))
            broad = first["broad_theme"] if is_under_broad else theme.name
            self._rows.append({"theme_id": first["theme_id"], "theme": theme.name, "broad_theme": broad})
        covered = self._match(names, SAME_THEME)
        self._owners = np.array([owner_of.get(at, owner) for at, owner in enumerate(covered)] + [-1])
        self._ids, self._names = found["theme_id"].combine_chunks(), found["theme"].combine_chunks()

    def apply(self, conversations: pa.Table) -> pa.Table:
        """The table, with the user's themes in place of those that were found. Examples come before names."""
        owners = self._owners[pc.index_in(conversations["theme_id"], self._ids).fill_null(-1).to_numpy()]
        if any(map(len, self._examples)):
            reasons = conversations["reason"].combine_chunks().dictionary_encode(null_encoding="encode")
            by_reason = self._match(self._encode(reasons.dictionary), SAME_REASON)[reasons.indices.to_numpy()]
            owners = np.where(by_reason >= 0, by_reason, owners)
        nearest = self._owners[pc.index_in(conversations["nearest_theme"], self._names).fill_null(-1).to_numpy()]
        changes = [(name, name, owners) for name in ("theme_id", "theme", "broad_theme")]
        for column, source, numbers in [*changes, ("nearest_theme", "theme", np.where(owners >= 0, owners, nearest))]:
            own = pa.array([row[source] for row in self._rows], pa.string()).take(pa.array(numbers, mask=numbers < 0))
            at = conversations.column_names.index(column)
            conversations = conversations.set_column(at, column, pc.coalesce(own, conversations[column]))
        return conversations

    def _find(self, name: str, themes: list[dict[str, str]], names: np.ndarray) -> list[int]:
        exact = [at for at, theme in enumerate(themes) if slug(name) in (theme["theme_id"], slug(theme["theme"]))]
        if exact or not themes:
            return exact
        cosines = names @ self._encode([name])[0]
        if cosines.max() < SAME_NAME:
            logging.warning("no theme is called %r, or anything like it", name)
            return []
        return [int(cosines.argmax())]

    def _match(self, vectors: np.ndarray, least: float) -> np.ndarray:
        """The custom theme with the example nearest to each vector, or -1."""
        cosines = [np.einsum("ij,kj->ik", vectors, examples).max(1, initial=0) for examples in self._examples]
        return np.column_stack([np.full(len(vectors), least), *cosines]).argmax(1) - 1


def _word_vectors(texts: Texts) -> np.ndarray:
    """A vector of signs for each content word, from the bits of its key, summed over each text."""
    tokens = tokenize_texts(as_strings(texts).fill_null(""))
    keys = tokens.keys[:, None] * np.arange(1, 9, 2, dtype=np.uint64) ** np.uint64(21)
    signs = np.unpackbits((keys ^ keys >> np.uint64(32)).view(np.uint8), axis=1).astype(np.int8) * 2 - 1
    sums = np.zeros((len(tokens.offsets) - 1, signs.shape[1]), np.float32)
    np.add.at(sums, ragged.owners(tokens.offsets), signs * is_content(tokens.keys)[:, None])
    return unit(sums)
