"""Masks a conversation's metadata, judging each column by its name as well as by its values."""

import re
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays.patterns import matches
from dialogrank.masking.forms import kind_of_number
from dialogrank.masking.kinds import Kind
from dialogrank.masking.pseudonyms import PSEUDONYM, Pseudonyms
from dialogrank.masking.text import mask_strings

_WHOSE = "(?:customer|cust|caller|client|contact|visitor|user|member|patient|requester|sender|billing|shipping|holder)"
_ACCOUNTS = "(?:account|acct|acc|member|membership|policy|passport|licen[cs]e|loyalty|routing|tax|national)"
_ON_CARD = r"cv[vc]2?|csc|security code|(?:card|cc) exp\w*(?: \w+)?"
_NUMBER = "(?: ?(?:number|num|no|nr|id))"
# For each kind, the end of a column's name, and what a value must hold. "phone: iPhone" is a product.
_COLUMNS = [
    (
        Kind.SECRET,
        "pin|pin code|pass ?(?:word|code|phrase)|pwd|otp|secret|(?:security|secret) answer|maiden name",
        r"\w",
    ),
    (Kind.BIRTH, "dob|date of birth|birth ?(?:date|day)|born", r"\d"),
    (
        Kind.CARD,
        f"{_ON_CARD}|last ?(?:4|four)(?: digits)?|pan|(?:card|cc){_NUMBER}?",
        r"\d",
    ),
    (
        Kind.ACCOUNT,
        f"{_ACCOUNTS}{_NUMBER}",
        r"\w",
    ),
    (Kind.ACCOUNT, f"account|acct|iban|ssn|social security{_NUMBER}?|sort code|mrn", r"\d{3}"),
    (
        Kind.PHONE,
        f"(?:phone|telephone|tel|mobile|cell|fax|callback){_NUMBER}?|ani|cli|msisdn|caller ?id|{_WHOSE} number",
        r"\d.*\d.*\d.*\d.*\d",
    ),
    (Kind.EMAIL, "e ?mail(?: address)?", r"@|\bat\b"),
    (Kind.ADDRESS, r"(?<!ip )(?<!mac )(?:address|addr|street)(?: ?line)? ?\d?|zip(?: ?code)?|post(?:al)? ?code", r"\w"),
    (Kind.USERNAME, "user ?name|login|handle|screen ?name", r"[^\W\d]"),
    (Kind.NAME, f"(?:{_WHOSE}|first|last|full|given|family|middle|card ?holder) ?name|surname|forename", r"[^\W\d]"),
    (Kind.NAME, f"^(?:{_WHOSE}|name)", r"^[^\W\d_][^\W\d_.'’-]*(?:[ ,.'’-]{1,2}[^\W\d_]+){1,3}$"),
]
_OF_STAFF = re.compile(r"\b(?:agent|rep|advis[eo]r|operator|assignee|owner|supervisor|manager|host)\b")
_JOINED_ON = re.compile(
    r"(?:\b|[a-z])(?:id|ticket|order|case|build|ref|reference|invoice|timestamp|time|at|ms)(?: n\w+)?$"
)
_FREE_TEXT = r"\S\s+\S+\s+\S+\s+\S"  # Four words. The tagger has too little to go by in fewer.


def mask_metadata(maps: pa.MapArray, pseudonyms: Pseudonyms) -> pa.MapArray:
    if not len(maps.items):
        return maps
    pairs = pc.binary_join_element_wise(maps.keys, maps.items, "\0").dictionary_encode()
    columns, values = zip(*(pair.split("\0", 1) for pair in pairs.dictionary.to_pylist()), strict=True)
    names = pc.unique(maps.keys)
    keys = mask_labels(names, pseudonyms).take(pc.index_in(maps.keys, names))
    decided = pa.array([_by_column(*pair, pseudonyms) for pair in zip(columns, values, strict=True)], pa.string())
    masked = pc.coalesce(
        decided, mask_labels(pc.if_else(decided.is_null(), pa.array(values, pa.string()), ""), pseudonyms)
    )
    return pa.MapArray.from_arrays(maps.offsets, keys, masked.take(pairs.indices))


def mask_labels(labels: pa.Array, pseudonyms: Pseudonyms) -> pa.Array:
    """Short strings such as roles and values. Each that is personal gets a pseudonym, so that they stay apart."""
    labels = pseudonyms.replace_all(labels)
    is_text = matches(labels.fill_null(""), _FREE_TEXT)
    has_number = ~is_text & matches(labels.fill_null(""), r"\pN(?:\PN*\pN){2}")
    if is_text.any():
        labels = pc.replace_with_mask(labels, pa.array(is_text), mask_strings(labels.filter(is_text), pseudonyms.kinds))
    if has_number.any():
        short = labels.filter(has_number)
        pairs = zip(short.to_pylist(), mask_strings(short, pseudonyms.kinds, by_form=True).to_pylist(), strict=True)
        replaced = [label if label == masked else pseudonyms.make(label, Kind.NUMBER) for label, masked in pairs]
        labels = pc.replace_with_mask(labels, pa.array(has_number), pa.array(replaced, pa.string()))
    return labels


def _by_column(column: str, value: str, pseudonyms: Pseudonyms) -> str | None:
    """What to store, if the column's name settles it."""
    rules, is_joined_on = _rules_for(column)
    for kind, needed in rules:
        if kind in pseudonyms.kinds and needed.search(value) and not PSEUDONYM.fullmatch(value):
            # Nobody groups by a PIN or a security code, so nothing that was made from one is kept.
            is_void = kind in (Kind.SECRET, Kind.BIRTH) or (kind == Kind.CARD and len(value) < 12)
            return f"[{kind.name.lower()}]" if is_void else pseudonyms.make(value, kind)
    return value if is_joined_on and value.isdecimal() and kind_of_number(value) != Kind.CARD else None


@lru_cache(1 << 10)
def _rules_for(column: str) -> tuple[list[tuple[Kind, re.Pattern[str]]], bool]:
    name = " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", column[:200]))).lower()
    rules = [(kind, re.compile(needed)) for kind, ending, needed in _COLUMNS if re.search(rf"\b(?:{ending})$", name)]
    if _OF_STAFF.search(name):
        rules = [rule for rule in rules if rule[0] not in (Kind.NAME, Kind.USERNAME)]
        rules += [(Kind.PERSON, re.compile(r"[^\W\d]"))] * bool(re.search(rf"(?:{_OF_STAFF.pattern}|name)$", name))
    return rules, bool(_JOINED_ON.search(name))
