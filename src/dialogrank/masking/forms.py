"""Exact rules for what has a form of its own: e-mail addresses, card numbers, IBANs and phone numbers."""

import re

from dialogrank.masking.kinds import Kind

UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff"  # Scripts that put no spaces between words.
_LETTER = rf"[^\W{UNSPACED}]"
EMAIL = re.compile(
    rf"{_LETTER}(?:{_LETTER}|[.+'-]){{0,63}}(?:[@＠]|%40|\\u0040|[(\[]at[)\]])"
    rf"(?!\d\d?[ap]m\b)[\d-]{{0,20}}(?![\d_]){_LETTER}(?:[.-]?{_LETTER})*"
)
DIGITS = r"\d(?:[-–‑－.,/()（） ]{0,2}\d)*"

_HAN_DIGITS = "零〇一二三四五六七八九幺两"
_KANA_DIGIT = "ゼロ|ぜろ|れい|まる|いち|イチ|に|さん|サン|よん|ヨン|ご|ろく|ロク|なな|ナナ|はち|ハチ|きゅう|キュウ"
_UNSPACED_DIGIT = rf"(?:[\d{_HAN_DIGITS}]|{_KANA_DIGIT}(?!\d))"
_UNSPACED_NUMBER = re.compile(
    rf"(?:[\d{_HAN_DIGITS}]|(?:{_KANA_DIGIT})(?={_KANA_DIGIT}))(?:[-–‑－ー−()（）の、 ]{{0,2}}{_UNSPACED_DIGIT})*"
)
_UNSPACED_UNIT = re.compile("[円元块塊万億亿年月日个個件台บ]|ドル|美元")
_UNSPACED_CUE = re.compile(
    "(?:暗証番号|口座番号|会員番号|郵便番号|セキュリティコード|パスワード|[下末]\\w桁|密[码碼]|验证码|驗證碼|安全[码碼]"
    "|[账帳帐卡尾][号號]|后四位|邮编)\\D{0,4}$"
)
_HIDDEN = re.compile(r"[^\w#\[]*(?:\[(name|address|email|phone|card|account|secret|username|birth)\](?:['’]s)?|#)\W*")
_LONG, _ANNOUNCED = 7, 3  # The fewest digits of a private number.


def hidden_kind(word: str) -> Kind:
    """The kind of a word that is masked already, as in stored text that is masked again."""
    found = _HIDDEN.fullmatch(word)
    return Kind[(found[1] or "number").upper()] if found else Kind.ORDINARY


def kind_of_number(written: str) -> Kind:
    """What a long number in one word is, by its checksum or its country's numbering plan. Otherwise NUMBER."""
    digits = "".join(str(int(digit)) for digit in re.findall(r"\d", written))
    if re.fullmatch(r"[a-zA-Z]{2}\d\d[a-zA-Z\d]{11,30}", written):
        from stdnum.iso7064 import mod_97_10

        return Kind.ACCOUNT if mod_97_10.is_valid((written[4:] + written[:4]).upper()) else Kind.NUMBER
    if re.search(r"\+\d", written):
        return Kind.PHONE if is_phone_number(f"+{digits}") else Kind.NUMBER
    if 13 <= len(digits) <= 19 and digits[0] in "3456":
        from stdnum import luhn

        return Kind.CARD if luhn.is_valid(digits) else Kind.NUMBER
    return Kind.PHONE if re.search(r"(?<![\d-])\d{3}[-.)]+\d{3}[-.]\d{4}(?![\d-])", written) else Kind.NUMBER


def is_phone_number(written: str, region: str | None = None) -> bool:
    """With a country code, any number of a possible length. Without one, a number that `region` gives out."""
    import phonenumbers  # Only when needed, since most short runs meet no phone number.

    try:
        number = phonenumbers.parse(written, region)
    except phonenumbers.NumberParseException:
        return False
    return phonenumbers.is_valid_number(number) if region else phonenumbers.is_possible_number(number)


def unspaced_numbers(text: str) -> list[tuple[int, int]]:
    """Where the private numbers lie in text without spaces, in which a whole sentence is one word."""
    found = []
    for number in _UNSPACED_NUMBER.finditer(text):
        size = len(re.findall(_UNSPACED_DIGIT, number[0]))
        if size < _ANNOUNCED or _UNSPACED_UNIT.match(text, number.end()):
            continue
        is_date = re.fullmatch(r"(19|20)\d\d-\d\d?-\d\d?", number[0])
        if (size >= _LONG and not is_date) or _UNSPACED_CUE.search(text[max(number.start() - 16, 0) : number.start()]):
            found.append(number.span())
    return found
