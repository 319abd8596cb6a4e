"""Numbers as they are spoken, in English and in the other languages that have a function-word list."""

import re
from functools import cache
from importlib.resources import files

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen \
seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
ENGLISH = (
    {word: value for value, word in enumerate(_SMALL.split())}
    | {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
    | {"oh": 0, "o": 0, "nought": 0, "niner": 9}
)
# Two-digit numbers that are written as one word: "zweiundvierzig", "tweeënveertig", "quarantadue", "veintidós".
COMPOUND = (
    r"^(?:[a-zäöüß]{3,6}(?:und|en|ën)[a-zäöüß]{3,5}(?:zig|ßig|ssig|tig)"
    r"|(?:veinti|vent|trent|(?:quar|cinqu|sess|sett|ott|nov)ant)[ai]?"
    r"(?:uno?|d[oó]s|due|tr[eé]s?|cuatro|quattro|cinco|cinque|s[eé]is?|siete|sette|ocho|otto|nueve|nove))$"
)


@cache
def number_words() -> dict[str, int]:
    lines = (files(__package__) / "data/number-words.txt").read_text("utf-8").splitlines()
    rows = [line.split() for line in lines if not line.startswith("#")]
    return {word: int(value) for value, *words in rows for word in words} | ENGLISH


def spoken_digits(word: str) -> str:
    """The digits of joined number words, such as "forty-two" or "five-five-five". Empty for any other word."""
    if re.fullmatch(COMPOUND, word):
        return "21"  # Only how many there are matters.
    digits = ""
    previous = 0
    for piece in re.split("-et-|[-,]", word):
        if (value := number_words().get(piece)) is None:
            return ""
        digits = (digits[:-1] if previous >= 20 and 0 < value < 10 else digits) + str(value)
        previous = value
    return digits
