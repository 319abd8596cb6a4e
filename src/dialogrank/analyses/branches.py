"""Runs the stages of a branch, which all read the same chunks."""

from typing import TYPE_CHECKING, cast

import pyarrow as pa

from dialogrank.analyses.analysis import BRANCHES
from dialogrank.analyses.registry import TABLES, chosen_analyses
from dialogrank.analyses.stage import Rows, run_stage
from dialogrank.data.chunk import CHUNK_WORDS, Chunk
from dialogrank.data.ipc import Tables, concat_named, conform
from dialogrank.settings import Settings

if TYPE_CHECKING:
    from dialogrank.salience.index import Index


class Branch:
    """The chosen analyses of one branch, or of all of them."""

    def __init__(self, settings: Settings, index: "Index | None", names: tuple[str, ...] = BRANCHES) -> None:
        chosen, needed = chosen_analyses(settings), set[str]()
        for analysis in reversed(chosen):
            if analysis.branch in names or analysis.name in needed:
                needed |= {analysis.name, *analysis.needs}
        self._stages = [(each, each.stage(settings, cast("Index", index))) for each in chosen if each.name in needed]
        self._names = names

    def advance(self, chunk: Chunk, state: Tables) -> tuple[Rows, Tables]:
        """The rows that `chunk` finishes, and the next state. The first state is empty."""
        state = dict(state)
        pieces = chunk.split(CHUNK_WORDS) if len(chunk) else ()
        return concat_named([self._advance_piece(piece, state) for piece in pieces]), state

    def _advance_piece(self, chunk: Chunk, state: Tables) -> Rows:
        rows: Rows = {}
        own: set[str] = set()
        for analysis, stage in self._stages:
            inputs = [rows] if analysis.needs else []
            made, state[analysis.name] = run_stage(stage, chunk, state.get(analysis.name), *inputs)
            for name, table in made.items():
                if name in analysis.columns:
                    rows[name] = _side_by_side(rows[name], table)
                else:
                    rows[name] = pa.concat_tables([rows[name], table]) if name in rows else table
            if analysis.branch in self._names:
                own |= made.keys() & TABLES.keys()
        return {name: conform(table, TABLES[name]) for name, table in rows.items() if name in own}


def _side_by_side(left: pa.Table, right: pa.Table) -> pa.Table:
    """A column of `right` replaces one of the same name."""
    return pa.table({name: table[name] for table in (left, right) for name in table.column_names})
