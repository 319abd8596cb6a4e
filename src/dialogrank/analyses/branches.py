"""The two branches of the analysis. Each is a set of stages that read the same chunks."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import pyarrow as pa

from dialogrank.analyses.stage import Rows, Stage, run_stage
from dialogrank.data.chunk import Chunk
from dialogrank.data.ipc import Tables

if TYPE_CHECKING:
    from dialogrank.acts.models import ActModel
    from dialogrank.salience.index import Index
    from dialogrank.salience.settings import SalienceSettings

CHUNK_WORDS = 250_000  # Enough to hide the fixed cost of a call, and little enough to stay small in memory.

Branch = Mapping[str, Stage[Rows]]


def salience_branch(index: "Index", settings: "SalienceSettings") -> Branch:
    from dialogrank.analyses.utterances import UtteranceStage
    from dialogrank.salience.stage import SalienceStage

    return {"salience": SalienceStage(index, settings), "utterances": UtteranceStage()}


def acts_branch(model: "ActModel") -> Branch:
    from dialogrank.acts.stage import ActStage
    from dialogrank.speakers import SpeakerStage

    return {"acts": SpeakerStage(ActStage(model))}


def advance_branch(branch: Branch, chunk: Chunk, state: Tables) -> tuple[Rows, Tables]:
    """The rows that `chunk` finishes, and the next state. The first state is empty."""
    found, state = [], dict(state)
    for piece in chunk.split(CHUNK_WORDS) if len(chunk) else ():
        for name, stage in branch.items():
            rows, state[name] = run_stage(stage, piece, state.get(name))
            found.append(rows)
    return merge_rows(found), state


def merge_rows(found: list[Rows]) -> Rows:
    names = dict.fromkeys(name for rows in found for name in rows)
    return {name: pa.concat_tables([rows[name] for rows in found if name in rows]) for name in names}
