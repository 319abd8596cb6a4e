"""The speakers of an output, with the side that each is on."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.data.chunk import KEY
from dialogrank.errors import DialogrankError
from dialogrank.queries.counts import find, find_parts
from dialogrank.queries.names import person_key
from dialogrank.speakers.roles import SIDES, sides_of
from dialogrank.storage.output import Output


def people(output: Output, columns: list[str] | None = None) -> pa.Table:
    """Rows of `speakers` with `side`: `agent`, `customer` or null, as it is stated or else was inferred."""
    names = [*KEY.names, "speaker", "role"]
    if "acts" in output.settings.skip:
        speakers = output.table("utterances", names).group_by(names, use_threads=False).aggregate([])
        speakers = speakers.append_column("inferred_role", pa.nulls(len(speakers), pa.string()))
    else:
        speakers = output.table("speakers", [*names, "inferred_role", *(columns or ())])
    return speakers.append_column("side", pc.coalesce(sides_of(speakers), speakers["inferred_role"]))


def voices(output: Output, role: str) -> pa.Table:
    """The speakers with this role or name. `agent` and `customer` take in the other words for them."""
    speakers = people(output)
    names = [
        name for name in pc.unique(speakers["speaker"]).drop_null().to_pylist() if person_key(name) == person_key(role)
    ]
    has_name = pc.is_in(speakers["speaker"], pa.array(names, pa.string()))
    is_theirs = pc.or_kleene(pc.equal(pc.utf8_lower(speakers["role"]), role.lower()), has_name)
    if (side := role.lower()) in SIDES:
        is_theirs = pc.or_kleene(is_theirs, pc.equal(speakers["side"], side))
    found = speakers.filter(is_theirs)
    if not len(found):
        known = pc.unique(pc.coalesce(speakers["role"], speakers["speaker"])).drop_null()[:12].to_pylist()
        raise DialogrankError(f"no speaker has the role or name {role!r}; there are: {', '.join(known) or 'none'}")
    return found


def is_said_by(said: pa.Table, speakers: pa.Table) -> np.ndarray:
    """Whether each row is from one of the `speakers`, who are each of one conversation."""
    ours, theirs = (
        find_parts(rows, speakers) << 32 | find(rows["speaker"], speakers["speaker"]) for rows in (said, speakers)
    )
    return find(ours, theirs) >= 0
