"""Masks the rejects that leave the sequencer. `MaskStage` does the same for its chunks."""

import pyarrow as pa

from dialogrank.masking.pseudonyms import Pseudonyms
from dialogrank.masking.text import mask_raw, mask_strings


def mask_rejects(rejects: pa.Table, pseudonyms: Pseudonyms | None = None) -> pa.Table:
    pseudonyms = pseudonyms or Pseudonyms.of()
    columns = {
        name: pseudonyms.replace_all(rejects[name].combine_chunks()) for name in ("conversation_id", "source", "reason")
    }
    columns["reason"] = mask_strings(columns["reason"], pseudonyms.kinds, by_form=True)
    columns["raw"] = mask_raw(rejects["raw"].combine_chunks(), pseudonyms.kinds)
    return pa.table({name: columns.get(name, rejects[name]) for name in rejects.column_names}, schema=rejects.schema)
