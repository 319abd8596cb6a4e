"""Finds phone numbers and e-mail addresses in ids and file names, as call recorders and chat apps write them."""

import re

from dialogrank.masking.forms import EMAIL, is_phone_number
from dialogrank.masking.kinds import Kind

# A quick test that also runs in Arrow.
MAY_IDENTIFY = (
    r"[@＠]|%40|(?:\+|%2[bB]) ?\(?\d|\D\d{10}|\d{10}\D|\d{3}\)?[ ._-]?\d{3}[ ._-]\d{4}|(?:^|\D)0[1-9]\d{0,3}[ .-]\d\d"
)

_SUFFIX = re.compile(
    r"(?:\.(?:txt|vtt|srt|jsonl?|ndjson|csv|tsv|md|ctm|stm|xlsx?|ods|parquet|gz|zip|wav|mp3|log)(?:\.\d+)?)+"
    r"(?: \([\w ]+\))*(?=#|$)",
    re.I,
)
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.I)
_GAP = "[ .()\u00a0\u2011\u202f_-]"
_NUMBER = re.compile(
    rf"(?P<international>(?:\+|%2[bB]) ?\(?\d{{1,15}}(?:{_GAP}{{1,2}}\d{{1,12}}){{0,6}})"
    r"|(?<![^\W_])(?:tel|sip|sms|wa|in|out)?(?:"
    r"(?P<grouped>(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ ._-])\d{3}[ ._-]\d{4}"
    r"|0[1-9]\d{1,3}[ -](?:\d{3,4}[ -]\d{3,4}|\d{6,8})|0[1-9](?P<gap>[ .-])\d\d(?:(?P=gap)\d\d){3})"
    r"|(?P<bare>\d{10,14}))(?![^\W_])",
    re.I,
)
_DATE = re.compile(
    r"20[0-3]\d[-_.]?[01]\d[-_.]?[0-3]\d|[0-3]\d[-_.][0-3]\d[-_.](?:20)?[0-3]\d[-_. ]|[0-3]\d[0-3]\d20[0-3]\d"
)
_OF_A_RECORD = re.compile(
    r"(?:ticket|order|case|conv|conversation|session|id|meeting|issue|invoice|build)[\W_]*$", re.I
)
_OF_A_CALLER = re.compile(
    r"(?:\b|_)(?:in|out|from|to|with|tel|sip|sms|wa|whatsapp|phone|ani|caller|\w+bound)[\W_]*$", re.I
)
_REGIONS = ("US", "IN")  # Where a number is written without a leading 0.


def personal_pieces(name: str) -> list[tuple[int, int, Kind]]:
    """Where they lie, in order. An id or a file's name that is only digits has none, since users join on it."""
    if not re.search(MAY_IDENTIFY, name):
        return []
    text = _UUID.sub(_blank, _SUFFIX.sub(_blank, name))
    found = [(*address.span(), Kind.EMAIL) for address in EMAIL.finditer(text)]
    text, at = EMAIL.sub(_blank, text), 0
    while number := _NUMBER.search(text, at):
        start, stop = number.span(number.lastgroup or 0)
        size = _phone_length(text, start, stop, number.lastgroup)
        found += [(start, start + size, Kind.PHONE)] * bool(size)
        at = start + size if size else stop
    return sorted(found)


def _blank(match: re.Match[str]) -> str:
    return "\0" * len(match[0])


def _phone_length(text: str, start: int, stop: int, form: str | None) -> int:
    """How much of a run of digits is a phone number. A date or an extension may follow it."""
    written, before = text[start:stop], text[max(start - 16, 0) : start]
    if form == "international":
        ends = [group.end() for group in re.finditer(r"\d+", written)]
        dated = [end for end in ends if _DATE.match(written, end + 1)]
        possible = (end for end in dated[:1] + ends[::-1] if is_phone_number("+" + _digits(written[:end])))
        return next(possible, len(written) if len(_digits(written)) >= 8 else 0)
    if _OF_A_RECORD.search(before) or (_DATE.match(written) and not _OF_A_CALLER.search(before)):
        return 0
    if form == "grouped":
        return len(written)
    if before[-1:] in ("", "/") and not text[stop:].strip("\0"):
        return 0
    if written.startswith("00"):
        return len(written) * (written[2] != "0" and is_phone_number(f"+{written[2:]}"))
    if written.startswith("0"):
        return len(written) * (len(written) <= 11)
    if written.startswith("1") and len(written) != 11:  # Seconds or milliseconds since 1970.
        return 0
    is_called = bool(_OF_A_CALLER.search(before))
    if len(written) == 10:
        return 10 * (is_called or any(is_phone_number(written, region) for region in _REGIONS))
    return len(written) * (not _DATE.match(written) and is_phone_number(f"+{written}", None if is_called else "US"))


def _digits(written: str) -> str:
    return re.sub(r"^%2[bB]|\D", "", written)
