"""What a spelling can be in a number or an e-mail address, judged without its neighbours."""

import re
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays.patterns import matches
from dialogrank.masking.forms import DIGITS, EMAIL, UNSPACED, hidden_kind, kind_of_number, unspaced_numbers
from dialogrank.masking.kinds import Kind
from dialogrank.masking.number_words import COMPOUND, ENGLISH, number_words, spoken_digits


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


class InEmail(IntEnum):
    OTHER = 0
    ENDING = 1  # "com".
    PROVIDER = 2  # "gmail".
    DOMAIN = 3  # "example.com".
    JOINER = 4  # "underscore". From here on, the word before may be part of an address.
    DOT = 5
    AT = 6
    AT_DOMAIN = 7  # "@example.com".


class Entry(NamedTuple):
    in_number: int = InNumber.OTHER
    in_email: int = InEmail.OTHER
    digits: int = 0
    value: int = 0  # Of the last `KEPT_DIGITS` digits.
    form: int = Kind.ORDINARY  # The kind that the spelling alone shows it to be.
    foreign: int = 0  # A number word of another language, or one that is so only there: "um".
    unspaced: int = 0  # In a script without spaces, so it may be a whole sentence.


ENTRY = np.dtype([(name, np.int64 if name == "value" else np.int32) for name in Entry._fields], align=True)
KEPT_DIGITS = 18  # What an int64 holds.
PHONE_DIGITS = 10
PUNCTUATION = " .,;:!?…\"'“”‘’«»()[]{}<>*_-–—/#。，、？！¿¡،؟।"

_FILLERS = "uh um uhm er erm ah eh hm hmm mm"
_IN_NUMBER = {
    InNumber.FILLER: f"{_FILLERS} dash hyphen space slash dot plus",
    InNumber.LINK: """and then next the rest last is are it's that's followed by sorry no wait i mean okay ok yes yeah
        yep yup right correct alright so got it thanks thank you go ahead mm-hmm mhm uh-huh hold hang on let me see
        know like y et und e en и و और""",
    InNumber.LEAD_IN: "its that was be would in with at my sure please",
    InNumber.UNIT: """dollar dollars buck bucks cent cents euro euros pound pounds pence yen rupees pesos usd eur gbp
        percent million billion mile miles km kilometers kilometres dólares reais рублей रुपये""",
    InNumber.OWNER: """account acct acc a/c card visa mastercard amex phone telephone tel cell mobile fax routing sort
        member membership policy security""",
    InNumber.LABEL: "number numbers num id ending ends digits code",
    InNumber.SECRET: "pin cvv cvc ssn iban",
}
_PUBLIC = {
    6: "january february march april may june july august september october november december",
    9: "model part sku item product version firmware",
    12: "ticket tickets build builds proposal proposals bug bugs revision commit",
}
_IN_EMAIL = {
    InEmail.ENDING: "com org net edu gov co io info biz uk ca au fr nl eu",
    InEmail.PROVIDER: "gmail googlemail yahoo hotmail outlook icloud aol protonmail gmx yandex",
    InEmail.JOINER: "underscore dash hyphen guion tiret",
    InEmail.DOT: "dot punto punkt ponto punt точка",
    InEmail.AT: "at arroba arobase chiocciola apenstaartje собака",
}

# Spellings that the table of words cannot settle. Plain codes such as "xr2000" are left out, as there can be millions.
_INTRICATE = (
    r"[@＠]|%40|\\u0040|[(\[]at[)\]]|[a-z]\.[a-z]{2}|^[a-z]{2}\d\d|^[a-z0-9]{0,3}\d[a-z0-9]?$|\d{10}"
    rf"|^(acc|card|tel|ph)[a-z]*\d|^\pN|[^a-z0-9]\pN|\pN[^a-z0-9]|\pL[-,]\pL|[{UNSPACED}]{{3}}"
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
_NUMERAL = rf"(?:\+|\D*[^a-z\d_-]|(?:acc|card|tel|ph)[a-z]*-?)?{DIGITS}"


def look_up(spellings: pa.StringArray) -> np.ndarray:
    """An `ENTRY` for each spelling, then a blank one that stands for the end of the conversation."""
    cores = pc.utf8_trim(pc.replace_substring(pc.utf8_lower(spellings), "’", "'"), PUNCTUATION)
    words, table = _table()
    rows = pc.index_in(cores, words).fill_null(len(words)).to_numpy()
    entries = table[np.append(rows, len(words))]
    capitals = pc.and_(pc.equal(pc.binary_length(spellings), 4), pc.ascii_is_upper(spellings))
    entries["in_number"][:-1][capitals.to_numpy(zero_copy_only=False) & (rows == len(words))] = InNumber.BLOCK
    rows = np.flatnonzero(rows == len(words))
    cores = cores.take(rows)
    entries[rows[matches(cores, COMPOUND)]] = Entry(InNumber.SPOKEN, digits=2, value=21, foreign=1)
    entries["in_number"][rows[matches(cores, r"\d{4}")]] = InNumber.CODE

    # Bare numerals are most of the rest. Only one as long as a card's needs a closer look.
    is_numeral = matches(spellings.take(rows), r"^\(?[0-9]{1,12}[.,?!)]?$")
    numerals, sizes = rows[is_numeral], pc.binary_length(cores.filter(is_numeral)).to_numpy()
    entries["in_number"][numerals] = np.where(sizes < PHONE_DIGITS, InNumber.NUMERAL, InNumber.COMPLETE)
    entries["digits"][numerals], entries["value"][numerals] = sizes, cores.filter(is_numeral).cast(pa.int64())
    intricate = rows[~is_numeral & matches(cores, _INTRICATE)]
    entries[intricate] = [_examine(spelling) for spelling in spellings.take(intricate).to_pylist()]
    entries["unspaced"][rows] = matches(cores, f"[{UNSPACED}]")
    hidden = np.flatnonzero(matches(spellings, r"\[\w+\]|^\W*#\W*$"))
    for row, word in zip(hidden, spellings.take(hidden).to_pylist(), strict=True):
        if form := hidden_kind(word):
            entries[row] = Entry(form=form)
    return entries


@cache
def _table() -> tuple[pa.StringArray, np.ndarray]:
    """The listed words and their entries, with one more entry for all other words."""
    entries = {word: Entry(kind) for kind, words in _IN_NUMBER.items() for word in words.split()}
    entries |= {word: Entry(InNumber.PUBLIC, value=most) for most, words in _PUBLIC.items() for word in words.split()}
    for word, value in number_words().items():
        entries[word] = Entry(InNumber.SPOKEN, digits=len(str(value)), value=value, foreign=word not in ENGLISH)
    entries["um"] = Entry(InNumber.FILLER, digits=1, value=1, foreign=1)
    entries |= {"double": Entry(InNumber.REPEAT, value=2), "triple": Entry(InNumber.REPEAT, value=3)}
    entries |= {"hundred": Entry(InNumber.SCALE, digits=2), "thousand": Entry(InNumber.SCALE, digits=3)}
    for kind, words in _IN_EMAIL.items():
        entries |= {word: entries.get(word, Entry())._replace(in_email=kind) for word in words.split()}
    return pa.array(entries.keys()), np.array([*entries.values(), Entry()], ENTRY)


def _examine(spelling: str) -> Entry:
    written = spelling.strip(PUNCTUATION)
    core = written.lower()
    if re.search(r"[@＠]|%40|\\u0040|at[)\]]", core) and EMAIL.search(core):
        return Entry(form=Kind.EMAIL)
    if not core.isascii() and re.search(f"[{UNSPACED}]", core) and unspaced_numbers(core):
        return Entry(form=Kind.NUMBER)
    if "." in core and re.fullmatch(r"@?[\w-]+(?:\.[\w-]+)*\.(?:com|org|net|edu|gov|info|biz|[a-z]{2})", core):
        in_email = InEmail.AT_DOMAIN if core.startswith("@") else InEmail.DOMAIN
    else:
        in_email = InEmail.AT if core.endswith("@") else InEmail.OTHER
    if not (digits := "".join(re.findall(r"\d", core)) or spoken_digits(core)):
        return Entry(in_email=in_email)
    in_number = _in_number(written, digits)
    form = kind_of_number(written) if in_number == InNumber.COMPLETE else Kind.NUMBER
    value = int(digits[-KEPT_DIGITS:])
    return Entry(in_number, in_email, len(digits), value, Kind.ORDINARY if form == Kind.NUMBER else form)


def _in_number(written: str, digits: str) -> InNumber:
    core = written.lower()
    if not re.search(r"\d", core):
        return InNumber.SPOKEN if len(digits) <= 2 else InNumber.NUMERAL
    longest = max(len(re.findall(r"\d", number)) for number in re.findall(DIGITS, core))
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
