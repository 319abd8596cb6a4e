"""Masks speakers' labels and roles."""

import re

import numpy as np
import pyarrow as pa

from dialogrank.data.chunk import Chunk
from dialogrank.masking.kinds import Kind
from dialogrank.masking.metadata import mask_labels
from dialogrank.masking.pseudonyms import PSEUDONYM, Pseudonyms
from dialogrank.masking.speakers import NOT_NAMES, Party, Speakers, name_parts


def mask_speakers(chunk: Chunk, speakers: Speakers, pseudonyms: Pseudonyms) -> Chunk:
    labels = [
        label and _without_name(label, party, pseudonyms)
        for (label, _), party in zip(speakers.pairs, speakers.parties, strict=True)
    ]
    for field, (position, values) in {
        "speaker": (0, labels),
        "role": (1, [role for _, role in speakers.pairs]),
    }.items():
        if any(value and not value.isalpha() for value in values):
            values = mask_labels(pa.array(values, pa.string()), pseudonyms).to_pylist()
        if values != [pair[position] for pair in speakers.pairs]:
            chunk = chunk.with_field(field, pa.array(values, pa.string()).take(speakers.rows))
    return chunk


def _without_name(label: str, party: np.integer, pseudonyms: Pseudonyms) -> str:
    """Only the name goes from a label such as "Caller (Jo Smith)"."""
    label = pseudonyms.replace(label)
    kind = Kind.NAME if party == Party.CUSTOMER else Kind.PERSON
    if kind not in pseudonyms.kinds or PSEUDONYM.search(label):
        return label
    if not (parts := name_parts(label)):
        is_handle = any(word not in NOT_NAMES for word in re.findall(r"[^\W\d_]{4,}", label.lower()))  # "jdoe42".
        return pseudonyms.make(label, Kind.USERNAME) if kind == Kind.NAME and is_handle else label
    start, stop = label.find(parts[0]), label.rfind(parts[-1]) + len(parts[-1])
    return label[:start] + pseudonyms.make(label[start:stop], kind) + label[stop:]
