"""Table rows that hold a whole dialogue in one cell, as lines of `Name: text`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.records import RECORDS, Reading
from dialogrank.formats import transcripts
from dialogrank.formats.options import ReadOptions
from dialogrank.formats.tables.cells import mask_of, section_of

_TWO_LABELLED_LINES = r"(?s)^[^:\n]{1,60}:.*\n[^:\n]{1,60}:"
_FROM_THE_ROW = ("conversation_id", "started_at", "sent_at")


def split_dialogues(reading: Reading, options: ReadOptions) -> Reading:
    """Reads such a cell as a plain-text transcript, if its row names no speaker. Its source is `file#row`."""
    records = reading.records
    if not records["speaker"].null_count or pc.all(records["is_word"]).as_py():
        return reading
    unnamed = pc.and_(records["speaker"].is_null(), pc.invert(records["ended"]))
    is_dialogue = mask_of(pc.and_(unnamed, pc.match_substring_regex(records["text"], _TWO_LABELLED_LINES))).copy()
    parts, rejects = [], [reading.rejects]
    for index in np.flatnonzero(is_dialogue):
        row = records[index : index + 1]
        source = f"{row['source'][0]}#{section_of(row['position'][0].as_py())}"
        dialogue = transcripts.read_text(row["text"][0].as_py(), "", source, options)
        turns = dialogue.records
        if turns["speaker"].null_count == len(turns) or len(turns) < 2:
            is_dialogue[index] = False
            continue
        columns = dict(zip(turns.column_names, turns.columns, strict=True))
        columns |= {name: pa.repeat(row[name][0], len(turns)) for name in _FROM_THE_ROW if row[name][0].is_valid}
        metadata = [turns["metadata"][0].as_py(), row["metadata"][0].as_py(), *[None] * (len(turns) - 2)]
        columns["metadata"] = pa.array(metadata, pa.string())
        if row["wall_clock"][0].as_py() and not row["started_at"][0].is_valid:
            columns["started_at"] = pa.repeat(round(row["start"][0].as_py() * 1e6), len(turns))
        parts.append(pa.table(columns, schema=RECORDS))
        rejects.append(dialogue.rejects)
    if not parts:
        return reading
    return Reading(pa.concat_tables([records.filter(~is_dialogue), *parts]).combine_chunks(), pa.concat_tables(rejects))
