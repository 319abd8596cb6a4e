"""Which conversations say each word, so that the page can search those whose transcripts it does not hold."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.queries.counts import find_parts, read_counts
from dialogrank.queries.index import aliases_in_force
from dialogrank.queries.search.query import parts_of, unaccented
from dialogrank.report.packing import packed
from dialogrank.report.rows import plain
from dialogrank.salience.inflections import stems
from dialogrank.salience.terms import is_content, is_phrase, term_keys
from dialogrank.storage.output import Output

_STEM_BYTES = 6  # What a stem takes in the page besides its letters and its rows.


def search_index(output: Output, keys: pa.Table, room: int) -> dict[str, Any]:
    """For each stem, the gaps between the rows of `keys` that say it, in about `room` bytes at most.

    A stem that did not fit has no rows. If not even the stems fit, `is_whole` is false.
    """
    if not len(keys) or not output.files("counts"):
        nothing = packed(np.empty(0, np.int64))
        return {"stems": [], "sizes": nothing, "gaps": nothing, "function_words": [], "aliases": [], "is_whole": False}
    names, function_words, entries = _entries(output, keys)
    terms, rows = np.divmod(entries, len(keys))
    sizes = np.bincount(terms, minlength=len(names))

    # The commonest words go first, since a search for one says least. Deflate takes about 3 bits above the entropy.
    naming = np.where(sizes > 0, pc.binary_length(names).to_numpy() + _STEM_BYTES, 0)
    is_named = sizes > 0
    if not (is_whole := bool(naming.sum() <= room / 2)):
        order = np.argsort(-sizes, kind="stable")
        is_named[order[np.cumsum(naming[order]) > room / 2]] = False
    costs = is_named * sizes * (np.log2(len(keys) / np.maximum(sizes, 1)) + 3) / 6
    order, is_kept = np.argsort(sizes, kind="stable"), is_named.copy()
    is_kept[order[np.cumsum(costs[order]) > room - naming[is_named].sum()]] = False

    terms, rows = terms[is_kept[terms]], rows[is_kept[terms]]
    gaps = np.where(np.diff(terms, prepend=-1) > 0, rows, np.diff(rows, prepend=0))
    return {
        "stems": plain(names.filter(is_named)),
        "sizes": packed((sizes * is_kept)[is_named]),
        "gaps": packed(gaps),
        "function_words": function_words,
        "aliases": aliases_in_force(output),
        "is_whole": is_whole,
    }


def _entries(output: Output, keys: pa.Table) -> tuple[pa.Array, list[str], np.ndarray]:
    """The stems; those of function words; and in order, `stem * len(keys) + row` for each stem that a row says."""
    spellings, common = [], []

    def is_telling(terms: pa.Array) -> np.ndarray:
        hashes = term_keys(terms)
        found = is_content(hashes) | pc.match_substring_regex(terms, r"\d").to_numpy(zero_copy_only=False)
        common.append(terms.filter(~found))
        spellings.append(terms.filter(found & ~is_phrase(hashes)))
        return found & ~is_phrase(hashes)

    counts = read_counts(output, is_telling)
    words = pc.unique(pa.concat_arrays(spellings))
    # The counts join a singular with its plural, so each of their terms stands for the stems of all its spellings.
    parts = parts_of(words)
    names = pa.array(stems(parts.flatten().to_pylist()), pa.string()).dictionary_encode()
    owners = pc.index_in(term_keys(words), pa.array(counts.keys)).to_numpy()[ragged.owners(ragged.offsets_of(parts))]
    owners, codes = np.divmod(np.unique(owners.astype(np.int64) << 32 | names.indices.to_numpy()), 1 << 32)
    lists = ragged.as_lists(ragged.offsets_for(owners, len(counts.keys)), pa.array(codes))
    rows = find_parts(counts.parts, keys)[counts.rows]
    said = lists.take(counts.terms[rows >= 0])
    entries = said.flatten().to_numpy() * len(keys) + np.repeat(rows[rows >= 0], np.diff(ragged.offsets_of(said)))
    entries.sort()
    function_words = sorted(set(stems(unaccented(pc.unique(pa.concat_arrays(common))))) - set(plain(names.dictionary)))
    return names.dictionary, function_words, entries[np.diff(entries, prepend=-1) > 0]
