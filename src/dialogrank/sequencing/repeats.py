"""Records that come twice. Identity is speaker and `seq`, or else the position in the source; never the content."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays.hashing import hash_strings, mix_hashes
from dialogrank.sequencing.rejects import reject_records

SEEN = pa.schema({"conversation": pa.uint64(), "identity": pa.uint64(), "content": pa.uint64()})


def drop_repeats(records: pa.Table, seen: pa.Table) -> tuple[pa.Table, pa.Table, pa.Table]:
    """Returns the new records, rejects for those that reuse an identity, and `seen` extended. Exact copies vanish."""
    prints = _fingerprints(records)
    earlier = seen.filter(pc.is_in(seen["identity"], prints["identity"].combine_chunks()))
    both = pa.concat_tables([earlier, prints])
    _, first, inverse = np.unique(both["identity"].to_numpy(), return_index=True, return_inverse=True)
    original, content = first[inverse][len(earlier) :], both["content"].to_numpy()
    is_new = original == np.arange(len(earlier), len(both))
    differs = content[original] != content[len(earlier) :]
    rejects = reject_records(
        records.filter(differs), "a different record with the same speaker and seq, or at the same position, came first"
    )
    return records.filter(is_new), rejects, pa.concat_tables([seen, prints.filter(is_new)])


def _fingerprints(records: pa.Table) -> pa.Table:
    def strings(name: str) -> np.ndarray:
        return hash_strings(records[name].combine_chunks())

    def numbers(name: str) -> np.ndarray:
        return records[name].fill_null(-1).to_numpy().view(np.uint64)

    conversation, speaker = strings("conversation_id"), strings("speaker")
    identity = np.where(
        records["seq"].is_valid().to_numpy(),
        mix_hashes(conversation, speaker, numbers("seq")),
        mix_hashes(conversation, strings("source"), numbers("position")),
    )
    content = mix_hashes(speaker, strings("text"), numbers("start"), numbers("end"))
    return pa.table([conversation, identity, content], schema=SEEN)
