"""What a spelling can be in a number or an e-mail address, judged without its neighbours."""

import re
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays.patterns import matches


class InNumber(IntEnum):
    OTHER = 0
    FILLER = 1  # May stand between any two digits.
    LINK = 2  # May stand between groups of digits, or between a cue and its number.
    LEAD_IN = 3  # May stand only between a cue and its number.
    UNIT = 4  # Makes the number before it an amount.
    OWNER = 5  # Something that has a private number: "account".
    LABEL = 6  # With an owner near, announces its number: "ending".
    SECRET = 7  # Announces a private number by itself: "pin".
    PUBLIC = 8  # Announces a harmless number of up to `value` digits: "model", "march".
    CODE = 9  # Letters and digits, such as a product code.
    BLOCK = 10  # Four capitals and digits, as inside an IBAN.
    REPEAT = 11  # "double". From here on, each kind opens a run of digits.
    SPOKEN = 12
    SCALE = 13  # "hundred".
    NUMERAL = 14
    IBAN_HEAD = 15  # "GB29".
    COMPLETE = 16  # A whole private number in one word.


class InAddress(IntEnum):
    NAME = 0  # Any word not listed, which could be part of someone's address.
    COMMON = 1
    MAIL = 2  # An address may follow, also as the answer: "email".
    CUE = 3  # An address may follow soon: "reach".
    OPENER = 4  # An address may follow at once: "it's".
    FILLER = 5
    SPELLED = 6  # A number, or a letter that is also a word.
    LETTER = 7
    JOINER = 8  # "underscore".
    DOT = 9
    AT = 10
    NAME_AT = 11  # "jo@".
    ENDING = 12  # "com".
    PROVIDER = 13  # "gmail".
    DOMAIN = 14  # "example.com".
    AT_DOMAIN = 15  # "@example.com".
    COMPLETE = 16


class Entry(NamedTuple):
    in_number: int = InNumber.OTHER
    in_address: int = InAddress.NAME
    digits: int = 0
    value: int = 0  # Of the last `KEPT_DIGITS` digits.


ENTRY = np.dtype([(name, np.int64) for name in (*Entry._fields, "ends_sentence")])
KEPT_DIGITS = 18  # What an int64 holds.
PHONE_DIGITS = 10
PUNCTUATION = " .,;:!?…\"'“”‘’«»()[]{}<>*_-–—/#。，、？！"

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen \
seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = (
    {word: value for value, word in enumerate(_SMALL.split())}
    | {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
    | {"oh": 0, "o": 0, "nought": 0, "niner": 9}
)

_FILLERS = "uh um uhm er erm ah eh hm hmm mm"
_IN_NUMBER = {
    InNumber.FILLER: f"{_FILLERS} dash hyphen space slash dot plus",
    InNumber.LINK: """and then next the rest last is are it's that's followed by sorry no wait i mean okay ok yes yeah
        yep yup right correct alright so got it thanks thank you go ahead mm-hmm mhm uh-huh hold hang on let me see
        know like""",
    InNumber.LEAD_IN: "its that was be would in with at my sure please",
    InNumber.UNIT: """dollar dollars buck bucks cent cents euro euros pound pounds pence yen rupees pesos usd eur gbp
        percent million billion mile miles km kilometers kilometres""",
    InNumber.OWNER: """account acct acc a/c card visa mastercard amex phone telephone tel cell mobile fax routing sort
        member membership policy security""",
    InNumber.LABEL: "number numbers num id ending ends digits code",
    InNumber.SECRET: "pin cvv cvc ssn iban",
}
_PUBLIC = {
    6: "january february march april may june july august september october november december",
    9: "model part sku item product version firmware",
}
_IN_ADDRESS = {
    InAddress.COMMON: """the an and or but so if then than that this these those there here is are was were be been
        being am do does did don't have has had can could would should not no yes yeah okay ok sure well just also only
        please thanks thank hi hello we you he she they it me us him her them my our your his their i'm i'll you're
        we're what which who when where why how to of for from with by on in as about up out over back down now again
        all any some more one's look looks looked looking work works worked working online website site page visit
        available found find shop shopping buy bought order ordered log sign go get got use try right still
        mm-hmm uh-huh mhm yep""",
    InAddress.MAIL: "email e-mail mail",
    InAddress.CUE: "emails emailed address contact reach send sent write username login",
    InAddress.OPENER: "it's its that's",
    InAddress.FILLER: _FILLERS,
    InAddress.SPELLED: " ".join(["a", "i", *NUMBER_WORDS, "double", "hundred", "thousand"]),
    InAddress.LETTER: " ".join("bcdefghjklmnopqrstuvwxyz"),
    InAddress.JOINER: "underscore dash hyphen plus",
    InAddress.DOT: "dot period",
    InAddress.AT: "at",
    InAddress.ENDING: "com org net edu gov co io info biz uk ca au de fr nl eu",
    InAddress.PROVIDER: "gmail googlemail yahoo hotmail outlook icloud aol protonmail",
}

# Spellings that the table of words cannot settle. Plain codes such as "xr2000" are left out, as there can be millions.
_INTRICATE = (
    r"@|%40|[(\[]at[)\]]|[a-z]\.[a-z]{2}|^[a-z]{2}\d\d|^[a-z0-9]{0,3}\d[a-z0-9]?$|\d{10}|^(acc|card|tel|ph)[a-z]*\d"
    rf"|^\pN|[^a-z0-9]\pN|\pN[^a-z0-9]|^({'|'.join(NUMBER_WORDS)})[-,]"
)
_YEAR = r"(?:19|20)\d\d"
_HARMLESS = rf"""(?x)
    .*[$€£¥₹%].*
  | (?!\d{{3}}\.\d{{4}}$) (?:\d{{1,9}}|1\d{{9}}) \.\d+                  # A decimal, or seconds since 1970.
  | \d{{1,3}} (?:,\d{{3}})+ (?:\.\d+)? | \d{{1,2}} (?:\.\d{{3}})+ (?:,\d+)? | \d{{1,6}},\d\d
  | \d\d?:\d\d (?:[:.,-]\d{{1,3}})* (?:[ap]\.?m)?
  | {_YEAR} [-/.] [01]?\d [-/.] [0-3]?\d (?:t[\d:.+z-]+)?
  | [0-3]?\d [-/.] [0-3]?\d [-/.] (?:{_YEAR}|\d\d) | [01]?\d / (?:{_YEAR}|\d\d?)
  | {_YEAR} [-–/] (?:{_YEAR}|\d\d)
  | [\da-f]{{8}} (?:-[\da-f]{{4}}){{3}} -[\da-f]{{12}}                  # A UUID.
"""
_DIGITS = r"\d(?:[-–‑.,/() ]{0,2}\d)*"
_NUMERAL = rf"(?:\+|\D*[^a-z\d_-]|(?:acc|card|tel|ph)[a-z]*-?)?{_DIGITS}"


def look_up(spellings: pa.StringArray) -> np.ndarray:
    """An `ENTRY` for each spelling, then a blank one that stands for the end of the conversation."""
    cores = pc.utf8_trim(pc.replace_substring(pc.utf8_lower(spellings), "’", "'"), PUNCTUATION)
    words, table = _table()
    entries = table[pc.index_in(cores, words).fill_null(len(words)).to_numpy()]
    entries["in_number"][matches(cores, r"\d{4}")] = InNumber.CODE
    entries["in_number"][matches(spellings, "^[A-Z]{4}$") & (entries["in_number"] == InNumber.OTHER)] = InNumber.BLOCK
    intricate = np.flatnonzero(matches(cores, _INTRICATE))
    entries[intricate] = [(*_examine(spelling), 0) for spelling in spellings.take(intricate).to_pylist()]
    entries["ends_sentence"] = matches(spellings, r"..[.?!]$")  # Not an initial.
    return np.append(entries, np.zeros(1, ENTRY))


@cache
def _table() -> tuple[pa.StringArray, np.ndarray]:
    """The listed words and their entries, with one more entry for all other words."""
    entries = {word: Entry(kind) for kind, words in _IN_NUMBER.items() for word in words.split()}
    entries |= {word: Entry(InNumber.PUBLIC, value=most) for most, words in _PUBLIC.items() for word in words.split()}
    entries |= {word: Entry(InNumber.SPOKEN, digits=len(str(n)), value=n) for word, n in NUMBER_WORDS.items()}
    entries |= {"double": Entry(InNumber.REPEAT, value=2), "triple": Entry(InNumber.REPEAT, value=3)}
    entries |= {"hundred": Entry(InNumber.SCALE, digits=2), "thousand": Entry(InNumber.SCALE, digits=3)}
    for kind, words in _IN_ADDRESS.items():
        entries |= {word: entries.get(word, Entry())._replace(in_address=kind) for word in words.split()}
    return pa.array(entries.keys()), np.array([(*entry, 0) for entry in (*entries.values(), Entry())], ENTRY)


@lru_cache(maxsize=1 << 14)
def _examine(spelling: str) -> Entry:
    written = spelling.strip(PUNCTUATION)
    core = written.lower()
    digits = "".join(re.findall(r"\d", core)) or _spoken_digits(core)
    in_address = InAddress.SPELLED if digits and not core.islower() else _in_address(core)
    if not digits:
        return Entry(InNumber.OTHER, in_address)
    return Entry(_in_number(written, digits), in_address, len(digits), int(digits[-KEPT_DIGITS:]))


def _spoken_digits(core: str) -> str:
    """The digits of joined number words, such as "forty-two" or "five-five-five"."""
    digits = ""
    previous = 0
    for word in re.split("[-,]", core):
        if (value := NUMBER_WORDS.get(word)) is None:
            return ""
        digits = (digits[:-1] if previous >= 20 and 0 < value < 10 else digits) + str(value)
        previous = value
    return digits


def _in_number(written: str, digits: str) -> InNumber:
    core = written.lower()
    if not re.search(r"\d", core):
        return InNumber.SPOKEN if len(digits) <= 2 else InNumber.NUMERAL
    longest = max(len(re.findall(r"\d", number)) for number in re.findall(_DIGITS, core))
    if re.fullmatch(_HARMLESS, core) and not re.search(r"(?<![\d.])\d{11}|\d{3}-\d{3}-\d{4}", core):
        return InNumber.OTHER
    if longest >= PHONE_DIGITS or (re.fullmatch(r"[a-z]{2}\d\d[a-z\d]{11,30}", core) and len(digits) >= 12):
        return InNumber.COMPLETE
    if re.fullmatch(_NUMERAL, core):
        return InNumber.NUMERAL
    if re.fullmatch(r"[A-Z]{2}\d\d", written):
        return InNumber.IBAN_HEAD
    if re.fullmatch(r"[A-Z\d]{4}", written):
        return InNumber.BLOCK
    return InNumber.CODE if len(digits) >= 4 else InNumber.OTHER


def _in_address(core: str) -> InAddress:
    if re.search(r"\w(?:@|%40|[(\[]at[)\]])[\d-]*[^\W\d](?<!\d[ap])", core):
        return InAddress.COMPLETE
    if core.endswith("@"):
        return InAddress.NAME_AT
    if re.fullmatch(r"@?[\w-]+(?:\.[\w-]+)*\.(?:com|org|net|edu|gov|info|biz|[a-z]{2})", core):
        return InAddress.AT_DOMAIN if core.startswith("@") else InAddress.DOMAIN
    return InAddress.NAME
