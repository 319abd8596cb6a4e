"""The forms of one word, such as `cancel`, `cancelled` and `cancellation`, which take one tag between them."""

import numpy as np
import pyarrow as pa

from dialogrank.encoder import shipped_encoder
from dialogrank.salience.inflections import stems
from dialogrank.salience.terms import is_content, is_phrase

MAX_TERMS = 50_000  # The commonest.
SAME_WORD = 0.6  # The cosine below which one stem is a coincidence, as in `universe` and `university`.


def family_heads(terms: pa.Table) -> np.ndarray:
    """For each row of a vocabulary, the row of its word's commonest form."""
    keys, heads = terms["key"].to_numpy(), np.arange(len(terms))
    rows = np.flatnonzero(is_content(keys) & ~is_phrase(keys) & (terms["count"].to_numpy() > 0))[:MAX_TERMS]
    words = terms["term"].take(rows).combine_chunks()
    families = pa.array(stems(words.to_pylist()), pa.string()).dictionary_encode().indices.to_numpy()
    firsts = np.unique(families, return_index=True)[1]
    others = np.flatnonzero(firsts[families] != np.arange(len(rows)))
    if len(others):
        firsts = firsts[families[others]]
        vectors = (shipped_encoder().encode(words.take(each)) for each in (others, firsts))
        is_same = np.einsum("ij,ij->i", *vectors) >= SAME_WORD
        heads[rows[others[is_same]]] = rows[firsts[is_same]]
    return heads
