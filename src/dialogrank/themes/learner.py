"""Finds a corpus's themes from a sample of sketches, and keeps them from one version of the index to the next."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.chunk import KEY, Chunk, part_names
from dialogrank.data.ipc import Tables
from dialogrank.encoder import Encoder, load_encoder
from dialogrank.salience.keys import order_within
from dialogrank.salience.ranks import muted_keys
from dialogrank.salience.sample import part_hashes
from dialogrank.salience.terms import is_content
from dialogrank.salience.tokens import tokenize_texts
from dialogrank.settings import Settings
from dialogrank.themes.broad import broad_themes
from dialogrank.themes.clustering import Groupings, centres, overlaps
from dialogrank.themes.naming import distinct_names, suggest_names, telling_terms
from dialogrank.themes.novelty import MeaningNovelty
from dialogrank.themes.openings import OPENING, extend_openings
from dialogrank.themes.schema import MIN_CONVERSATIONS, SKETCHES, THEMES
from dialogrank.themes.settings import slug
from dialogrank.themes.sketches import Sketches, sketch
from dialogrank.themes.space import Space, pack_vectors
from dialogrank.themes.stored import about_themes, settings_in_force
from dialogrank.themes.updating import FINEST, add_new_themes, match_themes

if TYPE_CHECKING:
    from dialogrank.salience.index import Index

SAMPLE_SIZE = 2000
KEPT_OF_A_THEME, KEPT_WITHOUT_THEME = 10, 300  # Beyond the sample, so that a rare or a coming theme is not lost.
LEAST_MEMBERS = 2  # A theme ends when fewer are left.
FIT_SHARE, FIT_BOUNDS = 0.45, (0.15, 0.3)  # A conversation has a theme from this share of the theme's usual cosine.
SETTLED = 0.8  # A newcomer with this share of the usual fit becomes a member. Others may yet form a theme.


class ThemeLearner:
    def sample(self, chunk: Chunk, counts: pa.Table, settings: Settings) -> pa.Table:
        rows = np.sort(np.argsort(part_hashes(chunk.parts))[:SAMPLE_SIZE])
        return sketch(chunk, rows, extend_openings(pa.nulls(len(chunk), OPENING), chunk), counts)

    def trim(self, sample: pa.Table) -> pa.Table:
        return _by_hash(sample)[:SAMPLE_SIZE]

    def learn(self, sample: pa.Table, index: "Index", previous: Tables, settings: Settings) -> Tables:
        chosen, before = settings_in_force(previous, settings.themes), about_themes(previous)
        sample = _by_hash(sample)
        reads = bool(chosen.encoder or 2 * sample["is_english"].to_numpy().sum() >= len(sample))
        about: dict[str, Any] = {"settings": asdict(chosen), "reads": reads, "sampled": len(sample), "found_in": 0}
        if len(sample) < MIN_CONVERSATIONS:
            return _about(about)
        sketches, muted = Sketches(sample), muted_keys(index.vocabulary, settings.salience.mute)
        encoder = load_encoder(chosen.encoder) if reads else None
        space = Space.fit(sketches, encoder, muted)
        if not len(space.keys):  # No two conversations share a word.
            return _about(about)
        vectors = space.place(sketches)

        old = previous["themes"].to_pylist() if "themes" in previous else []
        earlier, is_newcomer = _earlier_labels(sample, previous, old)
        labels, about["found_in"] = earlier, before.get("found_in", 0)
        if is_newcomer.any() or not old:
            groupings = Groupings(vectors)
            groups = groupings.natural(sketches.fullness)
            old = [theme | {"is_new": False} for theme in old]
            # Themes that were found in few conversations are too coarse for many.
            if not old or min(len(sample), SAMPLE_SIZE) >= 2 * about["found_in"]:
                labels, about["found_in"] = match_themes(earlier, len(old), groups), len(sample)
            else:
                labels = add_new_themes(vectors, earlier, len(old), is_newcomer, groups, groupings.cut(FINEST))
        for number, theme in enumerate(old):  # A name must not outlive the forgotten conversations that said it.
            keys = tokenize_texts([theme["theme"]]).keys
            if (index.vocabulary.find(keys[is_content(keys)]) < 0).any():
                labels = np.where(labels == number, max(labels.max() + 1, len(old)), labels)
        alive = np.flatnonzero(np.bincount(labels[labels >= 0]) >= LEAST_MEMBERS)
        if not len(alive):
            return _about(about)
        labels = np.where(np.isin(labels, alive), np.searchsorted(alive, labels), -1)
        carried = [old[label] for label in alive if label < len(old)]

        shared, expected = overlaps(labels, earlier, len(old)), np.bincount(labels[labels >= 0]) * np.mean(earlier >= 0)
        middles = centres(vectors, labels)
        cosines = vectors @ middles.T
        nearest, fits = cosines.argmax(1), cosines.max(1)
        usual = np.array([np.median(cosines[labels == theme, theme]) for theme in range(len(alive))])
        labels = np.where((labels < 0) & (fits >= SETTLED * usual[nearest]), nearest, labels)
        themes = _describe(sketches, labels, middles, carried, encoder, muted)
        themes |= _origins(shared, expected, carried, old)
        least_fits = np.clip(FIT_SHARE * usual, *FIT_BOUNDS).round(3)
        themes = pa.table(themes | {"least_fit": least_fits, "centre": pack_vectors(middles)}, schema=THEMES)

        kept = _kept(labels, is_newcomer)
        ids = themes["theme_id"].take(pa.array(labels[kept], mask=labels[kept] < 0))
        members = sample.select(KEY.names).take(kept).append_column("theme_id", ids)
        learned = (
            _about(about) | space.to_tables() | {"themes": themes, "members": members, "sample": sample.take(kept)}
        )
        novelty = encoder and MeaningNovelty.fit(sample, sketches, vectors, index, settings.salience)
        return learned | novelty.to_tables() if novelty else learned


def _describe(
    sketches: Sketches,
    labels: np.ndarray,
    middles: np.ndarray,
    carried: list[dict[str, Any]],
    encoder: Encoder | None,
    muted: np.ndarray,
) -> dict[str, list[Any]]:
    """Names and ids. The first themes are `carried` over, and keep theirs."""
    sizes = np.bincount(labels[labels >= 0])
    terms = telling_terms(sketches, labels, len(sizes), muted)
    fresh = len(carried) + np.argsort(-sizes[len(carried) :], kind="stable")  # The larger has first choice.
    names, ids = ([theme[column] for theme in carried] + [""] * len(fresh) for column in ("theme", "theme_id"))
    if len(fresh):
        suggestions = suggest_names(sketches, labels, terms, encoder, muted)
        chosen = distinct_names([suggestions[at] for at in fresh], [terms[at] for at in fresh], names[: len(carried)])
        for at, name in zip(fresh, chosen, strict=True):
            choices = (slug(name), *(f"{slug(name)}-{number}" for number in range(2, len(ids) + 2)))
            names[at], ids[at] = name, next(choice for choice in choices if choice not in ids)
    broad = broad_themes(sketches, labels, middles, names, [theme["broad_theme"] for theme in carried], muted)
    return {"theme_id": ids, "theme": names, "broad_theme": broad, "terms": terms}


def _origins(
    shared: np.ndarray, expected: np.ndarray, carried: list[dict[str, Any]], old: list[dict[str, Any]]
) -> dict[str, list[Any]]:
    """A theme that is not carried over is new, unless it is a piece of an old one.

    `shared` has the members that each has from each old theme, and `expected` how many in all a mere piece would have.
    """
    origins = [(theme["is_new"], theme["split_from"]) for theme in carried]
    for inherited, usual in zip(shared[len(carried) :], expected[len(carried) :], strict=True):
        parent = old[inherited.argmax()] if inherited.sum() > usual / 2 else None
        origins.append((bool(old) and not parent, parent and (parent["split_from"] or parent["theme"])))
    return {"is_new": [is_new for is_new, _ in origins], "split_from": [parent for _, parent in origins]}


def _earlier_labels(sample: pa.Table, previous: Tables, old: list[dict[str, Any]]) -> tuple[np.ndarray, np.ndarray]:
    """Each conversation's position in the `old` themes, or -1; and whether the sample did not have it before."""
    if not old:
        return np.full(len(sample), -1), np.ones(len(sample), bool)
    rows = pc.index_in(part_names(sample), part_names(previous["members"]).combine_chunks())
    labels = pc.index_in(previous["members"]["theme_id"].take(rows), previous["themes"]["theme_id"].combine_chunks())
    return labels.fill_null(-1).to_numpy().astype(np.int64), rows.is_null().to_numpy()


def _kept(labels: np.ndarray, is_newcomer: np.ndarray) -> np.ndarray:
    """The rows of a sample in hash order that the next version starts from."""
    order, places = order_within(labels, ~is_newcomer)
    extra = order[places <= np.where(labels[order] < 0, KEPT_WITHOUT_THEME, KEPT_OF_A_THEME)]
    return np.union1d(np.arange(min(len(labels), SAMPLE_SIZE)), extra)


def _by_hash(sample: pa.Table) -> pa.Table:
    return sample.take(np.unique(part_hashes(sample), return_index=True)[1]).cast(SKETCHES)


def _about(about: dict[str, Any]) -> Tables:
    return {"about": pa.table({"json": [json.dumps(about)]})}
