"""One person, or one queue, under several spellings."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.queries.counts import find

# What meeting software and minutes add to a name. Anything else in brackets may be what tells two people apart.
_ADDED = re.compile(
    r"[(\[](?:\w+(?:/\w+)+|guest|host|co-host|external|unverified|me|chair)[)\]]|['’]s (?:iphone|ipad|phone|laptop)$"
    r"|^(?:dr|prof|professor)\b\.?(?= \w+ \w)|(?<=\w\w),? (?:am|ms|mp|msp|phd)$"
)


def label_key(label: str) -> str:
    return unicodedata.normalize("NFKC", label).lower()


def person_key(name: str) -> str:
    """The same for `Siân Lee`, `sian.lee`, `Lee, Sian` and `Sian Lee (she/her)`."""
    bare = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", name.casefold()))
    family, comma, given = _ADDED.sub("", " ".join(bare.split())).partition(",")
    return " ".join(re.sub(r"[-._'’]", " ", f"{given} {family}" if comma else family).split()) or name


def group_spellings(names: pa.Array, key: Callable[[str], str] = label_key) -> tuple[np.ndarray, pa.Array]:
    """Each name's group, and each group's commonest spelling. `Ben` and `ben` are one group."""
    spelled = pc.replace_substring_regex(pc.utf8_trim_whitespace(names), r"\s+", " ")
    spelled = pc.if_else(pc.equal(spelled, ""), None, spelled)
    tallies = pc.value_counts(spelled)
    common = pa.Table.from_struct_array(tallies).sort_by([("counts", "descending"), ("values", "ascending")])["values"]
    folded = pa.array([name and key(name) for name in common.to_pylist()], pa.string())
    firsts, numbers = np.unique(find(folded, folded), return_inverse=True)
    return numbers[find(spelled, common)], common.take(firsts)


def full_name(name: str, present: list[str]) -> str:
    """The one speaker whom a name such as `Ann` stands for, or else the name."""
    words = set(person_key(name).split())
    bearers = {each for each in present if words <= set(person_key(each).split())}
    return bearers.pop() if len(bearers) == 1 else name
