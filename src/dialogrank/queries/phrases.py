"""Counts phrases alike in all of an output's conversations, whichever index each was ranked against.

`counts` holds only the phrases that a conversation's own index had learned. Left so, a phrase that was learned this
week would look new, though earlier conversations said it too.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.chunk import KEY
from dialogrank.queries.counts import Counts, find, find_parts
from dialogrank.queries.spoken import count_spoken
from dialogrank.salience.terms import is_phrase
from dialogrank.storage.output import Output


def with_current_phrases(output: Output, stored: Counts) -> Counts:
    """`stored` with the phrases of the output's present index. Other indexes' conversations are counted again."""
    is_stale = pc.field("index_version") != output.run["versions"]["index"]
    stale = output.table("conversations", KEY.names, is_stale)
    if not len(stale):
        return stored
    recounted = count_spoken(output, stale)
    added = is_phrase(recounted.keys) & (find(recounted.keys, stored.keys) < 0)
    keys = np.concatenate([stored.keys, recounted.keys[added]])
    spellings = pa.concat_arrays([stored.spellings, recounted.spellings.filter(added)])

    is_current = ~is_phrase(stored.keys) | (output.index().vocabulary.find(stored.keys) >= 0)
    old = np.flatnonzero(is_current[stored.terms])
    rows, terms = find_parts(stale, stored.parts)[recounted.rows], find(recounted.keys, keys)[recounted.terms]
    new = np.flatnonzero(is_phrase(recounted.keys)[recounted.terms] & (rows >= 0))
    counted = old[is_phrase(stored.keys)[stored.terms[old]]]
    new = new[find(rows[new] << 32 | terms[new], stored.rows[counted] << 32 | stored.terms[counted]) < 0]
    return replace(
        stored,
        rows=np.concatenate([stored.rows[old], rows[new]]),
        terms=np.concatenate([stored.terms[old], terms[new]]),
        counts=np.concatenate([stored.counts[old], recounted.counts[new]]),
        keys=keys,
        spellings=spellings,
    )
