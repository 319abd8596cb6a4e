"""The questions left open, each as soon as it is known which side asked it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.analyses.seats import part_rows
from dialogrank.arrays import ragged
from dialogrank.data.chunk import speaker_names
from dialogrank.questions.schema import QUESTIONS, UNANSWERED
from dialogrank.salience.keys import ranks_in_runs
from dialogrank.speakers.roles import CUSTOMER, sides_of

_FIELDS = QUESTIONS.names[: QUESTIONS.names.index("confidence") + 1]
WAITING = pa.list_(pa.struct(map(QUESTIONS.field, _FIELDS)))
MOST_WAITING = 500  # In one part. Any more are left unflagged.


def open_questions(
    questions: pa.Table, speakers: pa.Table, waiting: pa.ListArray, parts: pa.RecordBatch, closed: np.ndarray
) -> tuple[pa.Table, pa.ListArray]:
    """The questions with their `side`, and those that wait for their part to close, when `speakers` will say it."""
    left = questions.select(_FIELDS).filter(pc.equal(questions["status"], UNANSWERED))
    if len(earlier := waiting.flatten()):
        left = pa.concat_tables([pa.Table.from_struct_array(earlier), left])
    if not len(left):
        return left, waiting
    rows = part_rows(left, parts)
    left, rows = left.take(np.argsort(rows, kind="stable")), np.sort(rows)
    is_stated = sides_of(left).is_valid().to_numpy(zero_copy_only=False)
    is_kept = ~is_stated
    is_kept[is_kept] = ranks_in_runs(rows[is_kept]) <= MOST_WAITING
    inferred = speakers["inferred_role"].take(pc.index_in(speaker_names(left), speaker_names(speakers)))
    ready = left.append_column("side", inferred.fill_null(CUSTOMER)).filter(is_stated | (is_kept & closed[rows]))
    flat = left.to_struct_array().combine_chunks()
    return ready, ragged.select(flat, ragged.offsets_for(rows, len(parts)), is_kept & ~closed[rows])
