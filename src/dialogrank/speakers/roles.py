"""Which side of a service conversation a speaker is on, as far as their role or name says."""

import re
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

AGENT, CUSTOMER = SIDES = ("agent", "customer")
_CALLED = {
    AGENT: "agent|rep|representative|advis[eo]r|operator|assistant|support|csr|bot|chatbot|staff|supervisor|admin",
    CUSTOMER: "customer|caller|client|user|end.?user|visitor|patient|guest|member|contact|requester|external",
}


@lru_cache(1 << 12)
def stated_side(name: str) -> str | None:
    """`agent`, `customer` or None, for a role or a name such as "Caller" or "Agent 2"."""
    return next((side for side, words in _CALLED.items() if re.match(rf"(?i)[\W\d_]*({words})([\W\d_]|$)", name)), None)


def sides_of(said: pa.Table) -> pa.Array:
    """The side of each row's speaker, by their role or else by their name."""
    columns = (said[name].combine_chunks().dictionary_encode() for name in ("role", "speaker"))
    sides = (
        pa.array(map(stated_side, each.dictionary.to_pylist()), pa.string()).take(each.indices) for each in columns
    )
    return pc.coalesce(*sides)
