"""Counts the terms of only some words: those of one role, or of some dialog acts."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.arrays.hashing import mix_hashes
from dialogrank.data.chunk import KEY
from dialogrank.errors import DialogrankError
from dialogrank.queries.counts import Counts, find_parts, number_terms, read_counts
from dialogrank.queries.index import aliases_in_force
from dialogrank.queries.people import is_said_by, voices
from dialogrank.salience.aliases import alias_texts
from dialogrank.salience.terms import is_content
from dialogrank.salience.tokens import phrase_candidates, tokenize_texts
from dialogrank.storage.output import Output

_BATCH_TEXTS = 200_000


def count_spoken(output: Output, parts: pa.Table, acts: Sequence[str] = (), role: str | None = None) -> Counts:
    """The content terms that `parts` said in those acts and that role. A speaker's name does for a role."""
    columns = [*KEY.names, "speaker", "text"]
    said = output.table("acts", columns, is_one_of(output, acts)) if acts else output.table("utterances", columns)
    rows = find_parts(said, parts)
    if role:
        rows[~is_said_by(said, voices(output, role))] = -1
    texts, rows = said["text"].filter(rows >= 0), rows[rows >= 0]

    # The text has people's names, and the stored counts do not.
    stored = read_counts(output, lambda terms: np.ones(len(terms), bool))
    counted = _pairs(find_parts(stored.parts, parts)[stored.rows], stored.keys[stored.terms])
    vocabulary, aliases, owners, spellings = output.index().vocabulary, aliases_in_force(output), [], []
    for first in range(0, max(len(texts), 1), _BATCH_TEXTS):
        tokens = tokenize_texts(alias_texts(texts.slice(first, _BATCH_TEXTS).combine_chunks(), aliases))
        part_of = rows[first + ragged.owners(tokens.offsets)]
        words = np.flatnonzero(is_content(tokens.keys) & np.isin(_pairs(part_of, tokens.keys), counted))
        ends, phrases = phrase_candidates(tokens.keys, tokens.joined)
        ends = ends[vocabulary.find(phrases) >= 0]
        owners.append(part_of[np.concatenate([words, ends])])
        spellings += [tokens.texts(words), tokens.pair_texts(ends)]
    terms, keys, said_as = number_terms(pa.concat_arrays(spellings))
    pairs, counts = np.unique(np.concatenate(owners) << 32 | terms, return_counts=True)
    lengths = np.bincount(pairs >> 32, counts, len(parts))
    return Counts(parts, pairs >> 32, pairs & 0xFFFFFFFF, counts, keys, vocabulary.spell(keys, said_as.take), lengths)


def _pairs(rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return mix_hashes(keys, rows.astype(np.uint64))


def is_one_of(output: Output, acts: Sequence[str]) -> pc.Expression:
    """Matches a model's own classes and the basic acts."""
    labels = output.table("acts", ["act", "basic_act"])
    known = {name.lower(): name for column in labels.columns for name in pc.unique(column).drop_null().to_pylist()}
    if missing := [act for act in acts if act.lower() not in known]:
        raise DialogrankError(
            f"no dialog act is a {missing[0]!r}; the output has: {', '.join(sorted(known)) or 'none'}"
        )
    wanted = [known[act.lower()] for act in acts]
    return pc.field("act").isin(wanted) | pc.field("basic_act").isin(wanted)
