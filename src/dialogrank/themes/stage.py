"""The theme stage: keeps each conversation's opening, and gives it a reason and a theme at its close."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from dialogrank.analyses.stage import Rows
from dialogrank.data.chunk import Chunk
from dialogrank.data.ipc import Tables, conform
from dialogrank.encoder import load_encoder
from dialogrank.errors import DialogrankError
from dialogrank.salience.keys import order_within
from dialogrank.settings import Settings
from dialogrank.themes.custom import CustomThemes
from dialogrank.themes.novelty import MeaningNovelty
from dialogrank.themes.openings import OPENING, extend_openings
from dialogrank.themes.schema import THEME_COLUMNS, THEMES
from dialogrank.themes.settings import ThemeSettings
from dialogrank.themes.sketches import Sketches, sketch
from dialogrank.themes.space import LEAST_REASON, Space, unpack_vectors
from dialogrank.themes.stored import about_themes, settings_in_force

if TYPE_CHECKING:
    from dialogrank.salience.index import Index


class ThemeStage:
    state_schema = pa.schema({"opening": OPENING})

    def __init__(self, index: "Index", settings: Settings) -> None:
        if settings.themes not in index.loaded:
            index.loaded[settings.themes] = ThemeModel(index.learned.get("themes", {}), settings.themes)
        self._model = index.loaded[settings.themes]
        self._unusual = index.salience_model(settings.salience).calibration.unusual

    def advance(self, chunk: Chunk, carried: pa.RecordBatch, earlier: Rows) -> tuple[Rows, pa.RecordBatch]:
        openings, closed = extend_openings(carried["opening"], chunk), np.flatnonzero(chunk.closed)
        columns = THEME_COLUMNS.empty_table()
        if len(closed):
            sketches = Sketches(sketch(chunk, closed, openings, earlier["counts"]))
            columns, vectors = self._model.classify(sketches)
            if self._model.novelty:
                novelty = self._model.novelty.added_to(earlier["conversations"], sketches, vectors)
                columns = columns.append_column("novelty", [novelty])
                columns = columns.append_column("is_unusual", [novelty > self._unusual])
        return {"conversations": columns}, pa.record_batch([openings], schema=self.state_schema)


class ThemeModel:
    """The themes that an index learned, if any, and the user's own."""

    def __init__(self, learned: Tables, given: ThemeSettings) -> None:
        about, settings = about_themes(learned), settings_in_force(learned, given)
        self._themes = learned.get("themes", THEMES.empty_table())
        if len(self._themes) and (built_with := about["settings"]["encoder"]) != settings.encoder:
            raise DialogrankError(
                f"the index's themes were found with {built_with or 'the shipped encoder'}, not {settings.encoder}: "
                "leave out --encoder, or give it to `dialogrank index` too"
            )
        encoder = load_encoder(settings.encoder) if about.get("reads", True) else None
        self._custom = CustomThemes(settings.custom, self._themes, encoder) if settings.custom else None
        self.novelty = MeaningNovelty.from_tables(learned) if "novelty" in learned else None
        if len(self._themes):
            self._space, self._centres = Space.from_tables(learned, encoder), unpack_vectors(self._themes["centre"])

    def classify(self, sketches: Sketches) -> tuple[pa.Table, np.ndarray]:
        """`THEME_COLUMNS` for each conversation; and its vector, if there are themes."""
        columns, merits, vectors = {}, sketches.weights, np.empty(0)
        if len(self._themes):
            vectors = self._space.place(sketches)
            cosines = np.einsum("ij,kj->ik", vectors, self._centres)  # Unlike BLAS, the same in a batch of any size.
            nearest, fits, is_blank = cosines.argmax(1), cosines.max(1).astype(float).round(3), ~vectors.any(1)
            theirs = self._themes.take(pa.array(nearest, mask=fits < self._themes["least_fit"].to_numpy()[nearest]))
            columns = {name: theirs[name] for name in ("theme_id", "theme", "broad_theme")}
            columns["nearest_theme"] = self._themes["theme"].take(pa.array(nearest, mask=is_blank))
            columns["theme_fit"] = pa.array(fits, mask=is_blank)
            merits = merits * (0.15 + self._space.aptness(sketches, vectors))

        order, places = order_within(sketches.sentence_rows, -merits)
        best = np.zeros(sketches.count, np.int64)
        best[sketches.sentence_rows[order[places == 1]]] = order[places == 1]
        columns["reason"] = sketches.sentences.take(pa.array(best, mask=sketches.best_weights < LEAST_REASON))
        table = conform(pa.table(columns), THEME_COLUMNS)
        return self._custom.apply(table) if self._custom else table, vectors
