"""The limit on a conversation's length, which bounds the memory that ordering it takes."""

from collections import Counter
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.records import NO_RECORDS, REJECTS

MAX_WORDS = 5_000_000  # About 550 hours of speech.
_WORD_BYTES = 6


def estimate_words(records: pa.Table) -> int:
    """Roughly, and without reading the text."""
    turns = "text" in records.column_names and not pc.all(records["is_word"]).as_py()
    return max(len(records), records["text"].nbytes // _WORD_BYTES if turns else 0)


def rough_word_counts(records: pa.Table) -> pa.ChunkedArray:
    """At least 1 for every record, without splitting any."""
    return pc.add(pc.count_substring(records["text"], " ").fill_null(0), 1)


def gather_within_limit(batches: Iterable[pa.Table]) -> tuple[pa.Table, pa.Table]:
    """All the records in one table, less those of over-long conversations, which get one reject each."""
    kept, rejects = [NO_RECORDS], []
    unchecked, refused = 0, pa.array([], pa.string())
    for batch in batches:
        kept.append(_without(batch, refused))
        unchecked += kept[-1]["text"].nbytes // 2  # No fewer than its words, and free to find.
        if unchecked > MAX_WORDS:
            gathered = pa.concat_tables(kept)
            counts = _words_by_conversation(gathered)
            too_long = [name for name, count in counts.items() if count > MAX_WORDS]
            for name in too_long:
                first = gathered.slice(pc.index(gathered["conversation_id"], name).as_py(), 1).to_pylist()[0]
                rejects.append(first | {"reason": f"the conversation has over {MAX_WORDS:,} words; none was analyzed"})
                del counts[name]
            refused = pa.concat_arrays([refused, pa.array(too_long, pa.string())])
            kept, unchecked = [_without(gathered, refused)], max(counts.values(), default=0)
    return pa.concat_tables(kept), pa.Table.from_pylist(rejects, REJECTS)


def _without(records: pa.Table, ids: pa.Array) -> pa.Table:
    return records.filter(pc.invert(pc.is_in(records["conversation_id"], ids))) if len(ids) else records


def _words_by_conversation(records: pa.Table) -> Counter[str]:
    sizes = pa.table({"id": records["conversation_id"], "words": rough_word_counts(records)})
    return Counter(dict(zip(*sizes.group_by("id").aggregate([("words", "sum")]).to_pydict().values(), strict=True)))
