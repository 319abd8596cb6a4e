"""What a speaker's label and role say about who is speaking."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays import ragged
from dialogrank.data.chunk import Chunk
from dialogrank.masking.forms import EMAIL


class Party(IntEnum):
    UNKNOWN = 0  # There are no labels, so one stream of words may hold both sides.
    ANONYMOUS = 1  # "Speaker 2", "B", "spk_0".
    NAMED = 2  # A person's name and no role, as in a meeting.
    AGENT = 3
    CUSTOMER = 4


_PARTIES = dict.fromkeys(["agent", "rep", "representative", "agente", "conseiller", "berater"], Party.AGENT)
_PARTIES |= dict.fromkeys(["customer", "caller", "visitor", "cliente", "kunde", "klant"], Party.CUSTOMER)
# These say so only as a role, or in a label with no name: "Ann (Support)" may be in a meeting.
_AGENTS = (
    "advisor adviser operator support assistant bot chatbot ivr shop store helpdesk desk service receptionist clerk"
)
_CUSTOMERS = "client user patient passenger buyer shopper subscriber consumer policyholder tenant requester"
_LIKELY = _PARTIES | dict.fromkeys(_AGENTS.split(), Party.AGENT) | dict.fromkeys(_CUSTOMERS.split(), Party.CUSTOMER)
_GENERIC = """speaker spk channel ch participant guest member person unknown anonymous voice left right host end me you
    interviewer interviewee moderator chair mr mrs ms miss dr prof the of and am mp male female inbound outbound system
    admin staff sales team supervisor manager"""
NOT_NAMES = {*_LIKELY, *_GENERIC.split()}
NAME_PARTS = 3


class Speakers(NamedTuple):
    rows: np.ndarray  # For each word, its position in the other two.
    pairs: list[tuple[str | None, str | None]]  # A label and a role.
    parties: np.ndarray


def read_speakers(chunk: Chunk, agent_first: pa.Array | None = None) -> tuple[Speakers, np.ndarray]:
    """Also whether an agent opened each part, which `agent_first` says of the parts that began earlier.

    Then the second speaker is the customer, though the label be only a name.
    """
    labels, roles = (chunk.words.field(name).dictionary_encode(null_encoding="encode") for name in ("speaker", "role"))
    rows, label_of, role_of = labels.indices.to_numpy(), np.arange(len(labels.dictionary)), [0] * len(labels.dictionary)
    if (count := len(roles.dictionary)) > 1:
        both = pa.array(rows.astype(np.int64) * count + roles.indices.to_numpy()).dictionary_encode()
        rows, (label_of, role_of) = both.indices.to_numpy(), np.divmod(both.dictionary.to_numpy(), count)
    names, kinds = labels.dictionary.to_pylist(), roles.dictionary.to_pylist()
    pairs = [(names[label], kinds[role]) for label, role in zip(label_of, role_of, strict=True)]
    parties = np.array([party_of(*pair) for pair in pairs], np.int64)

    is_served, has_words = np.zeros(len(chunk), bool), np.diff(chunk.offsets) > 0
    is_served[has_words] = parties[rows[chunk.offsets[:-1][has_words]]] == Party.AGENT
    if agent_first is not None:
        is_served = pc.coalesce(agent_first, pa.array(is_served)).to_numpy(zero_copy_only=False)
    if (
        is_served.any()
        and (is_named := (parties == Party.NAMED) & np.array([not role for _, role in pairs], bool)).any()
    ):
        is_customer = is_named[rows] & is_served[chunk.owners] & (chunk.column("channel") == 1)
        customers, positions = np.unique(rows[is_customer], return_inverse=True)
        rows = rows.copy()
        rows[is_customer] = len(pairs) + positions
        pairs += [pairs[row] for row in customers]
        parties = np.append(parties, np.full(len(customers), Party.CUSTOMER))
    return Speakers(ragged.frozen(rows), pairs, parties), is_served


@lru_cache(1 << 12)
def party_of(label: str | None, role: str | None) -> Party:
    for text, known in ((role, _LIKELY), (label, _PARTIES if name_parts(label) else _LIKELY)):
        said = {known.get(word) for word in re.findall(r"[^\W\d_]+", (text or "")[:200].lower())}
        if said & {Party.AGENT, Party.CUSTOMER}:
            return Party.AGENT if Party.AGENT in said else Party.CUSTOMER
    if not label:
        return Party.UNKNOWN
    return Party.NAMED if name_parts(label) else Party.ANONYMOUS


@lru_cache(1 << 12)
def name_parts(label: str | None) -> tuple[str, ...]:
    """The words of a label that may be a person's name. A code such as "fe016" has none."""
    text = (label or "")[:200]
    if address := EMAIL.search(text):  # "ann.reyes@example.com".
        text = text[: address.start()] + re.split("[@＠%]", address[0])[0]
    words = re.findall(r"[^\W_]+(?:['’-][^\W_]+)*", text)
    return tuple(
        word for word in words if len(word) > 1 and word.lower() not in NOT_NAMES and not re.search(r"\d", word)
    )
