"""Which side of a service conversation a speaker is on, as far as their role or name says."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays.patterns import matches

AGENT, CUSTOMER = SIDES = ("agent", "customer")
_CALLED = {
    AGENT: "agent|rep|representative|advis[eo]r|operator|assistant|support|csr|bot|chatbot|staff|supervisor|admin",
    CUSTOMER: "customer|caller|client|user|end.?user|visitor|patient|guest|member|contact|requester|external",
}


def stated_sides(names: pa.Array | pa.ChunkedArray) -> pa.Array:
    """`agent`, `customer` or null, for roles or names such as "Caller" and "Agent 2"."""
    names = (names.combine_chunks() if isinstance(names, pa.ChunkedArray) else names).dictionary_encode()
    agents, customers = (matches(names.dictionary, rf"(?i)^\PL*({words})(\PL|$)") for words in _CALLED.values())
    sides = pa.array(SIDES).take(pa.array(customers.astype(np.int8), mask=~(agents | customers)))
    return sides.take(names.indices)


def sides_of(said: pa.Table) -> pa.Array:
    """The side of each row's speaker, by their role or else by their name."""
    return pc.coalesce(stated_sides(said["role"]), stated_sides(said["speaker"]))
