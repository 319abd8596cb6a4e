"""The details of one synthetic conversation, typed or spoken. Each method is a `{value}` of the grammar."""

import calendar
import random
import string
from collections.abc import Sequence
from functools import cache

from dialogrank.masking.kinds import Kind
from dialogrank.masking.number_words import ENGLISH
from dialogrank.masking.training.grammar import UNSURE, expand, label
from dialogrank.masking.training.people import Country, unlisted, without_accents

_DIGITS = {
    "en": "zero one two three four five six seven eight nine",
    "es": "cero uno dos tres cuatro cinco seis siete ocho nueve",
    "fr": "zéro un deux trois quatre cinq six sept huit neuf",
    "de": "null eins zwei drei vier fünf sechs sieben acht neun",
    "pt": "zero um dois três quatro cinco seis sete oito nove",
    "it": "zero uno due tre quattro cinque sei sette otto nove",
    "nl": "nul een twee drie vier vijf zes zeven acht negen",
    "ru": "ноль один два три четыре пять шесть семь восемь девять",
    "ar": "صفر واحد اثنان ثلاثة أربعة خمسة ستة سبعة ثمانية تسعة",
    "hi": "शून्य एक दो तीन चार पांच छह सात आठ नौ",
}
LANGUAGES = tuple(_DIGITS)
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth fifteenth twentieth \
twenty-first thirtieth"
_ALPHABET = "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima mike november oscar papa quebec \
romeo sierra tango uniform victor whiskey x-ray yankee zulu"
_BREAKS = (
    "( C: | C: | A: <ack> C: | A: <ack> C: | did you get that C: | A: <ack> C: (and then|then|and lastly it's) |, \
(sorry|let me see|hang on|and then|and the rest is), | C: <aside> C: )"
)


@cache
def _below_hundred(number: int) -> str:
    words = {value: word for word, value in reversed(ENGLISH.items())}
    return words.get(number) or f"{words[number - number % 10]} {words[number % 10]}"


def in_words(number: int) -> str:
    for size, scale in ((1000, "thousand"), (100, "hundred")):
        if number >= size:
            return f"{in_words(number // size)} {scale} {in_words(number % size) if number % size else ''}"
    return _below_hundred(number)


class Writer:
    """Makes values that identify nobody, and writes numbers and letters in the manner of one transcript."""

    def __init__(self, rng: random.Random, countries: Sequence[Country], language: str, is_spoken: bool) -> None:
        self.rng, self.countries, self.language, self.is_spoken = rng, countries, language, is_spoken
        self.in_words = is_spoken and rng.random() < 0.6
        self.list_start = rng.randint(10 ** (size := rng.choice([2, 3, 3, 3, 4, 5])), 9 * 10**size)

    def say(self, pattern: str) -> str:
        return expand(pattern, self.rng, lambda name: getattr(self, name)())

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def fill(self, *shapes: str) -> str:
        """One of the shapes, with a digit for each 9, a letter for each A or a, and either for each X or x."""
        upper, lower, digits = string.ascii_uppercase, string.ascii_lowercase, string.digits
        sets = {"9": digits, "A": upper, "a": lower, "X": upper + digits, "x": lower + digits}
        return "".join(self.rng.choice(sets.get(symbol, symbol)) for symbol in self.rng.choice(shapes))

    def read(self, written: str) -> str:
        """A number or a code as a recogniser may write it: whole, in pairs or sign by sign."""
        if not self.is_spoken or (not self.in_words and self.chance(0.6)):
            return written
        signs = [sign for sign in written if sign.isalnum()]
        if not self.in_words:
            return self.rng.choice("  -").join(signs)
        names, words = _DIGITS[self.language].split(), []
        is_english, in_pairs = self.language == "en", self.chance(0.25)
        names[0] = "oh" if is_english and self.chance(0.5) else names[0]
        while signs:
            pair = "".join(signs[:2])
            if is_english and len(pair) == 2 and pair.isdigit() and (pair[0] == pair[1] or (in_pairs and pair > "1")):
                words.append(in_words(int(pair)) if pair[0] != pair[1] else f"double {names[int(pair[0])]}")
                del signs[:2]
            else:
                words.append(names[int(sign)] if (sign := signs.pop(0)).isdigit() else sign)
        return " ".join(words)

    def in_groups(self, written: str, kind: Kind) -> str:
        """Sometimes over several turns, with asides."""
        groups = [label(self.read(group), kind) for group in written.split()]
        if self.language == "en" and self.chance(0.35 if self.is_spoken else 0.12):
            return "".join(group + self.say(_BREAKS) for group in groups[:-1]) + groups[-1]
        return (", " if self.is_spoken and self.chance(0.3) else " ").join(groups)

    def spell(self, word: str, kind: Kind) -> str:
        letters = [letter for letter in without_accents(word).upper() if letter.isalnum()]
        if self.chance(0.2):
            names, link = {name[0].upper(): name for name in _ALPHABET.split()}, self.say("(as in|for|like)")
            said = [(label(letter, kind), label(names.get(letter, letter), kind)) for letter in letters]
            return " ".join(f"{a} {label(link, UNSURE)} {b}," if self.chance(0.5) else a for a, b in said)
        return label(self.rng.choice([" ", " ", "-", ", ", ". "]).join(letters), kind)

    def any_name(self, country: Country, is_family: bool) -> str:
        names = country.family if is_family else country.given
        name = unlisted(names, self.rng) if self.chance(0.35) else self.rng.choice(names)
        return without_accents(name) if self.chance(0.3) else name

    def any_country(self) -> Country:
        return self.rng.choice(self.countries)

    def person(self) -> str:
        country = self.any_country()
        family = self.any_name(country, True) if self.chance(0.25) else ""
        return label(f"{self.any_name(country, False)} {family}", Kind.PERSON)

    def brand(self) -> str:
        country = self.any_country()
        if self.chance(0.5):
            return f"{self.any_name(country, False)} {self.any_name(country, True)}"
        return unlisted(country.family, self.rng) if self.chance(0.6) else self.rng.choice(country.family)

    def company(self) -> str:
        return self.rng.choice(self.any_country().companies)

    def place(self) -> str:
        return self.rng.choice(self.any_country().towns)

    def model(self) -> str:
        return self.fill("AA9999", "A99", "AA-999", "AAA 999", "A9", "AAA-99999", "999A", "AA999A", "9999")

    def letters(self) -> str:
        return self.fill("A A A", "A A", "AAA", "AAAA", "A_A_A_", "A A A A")

    def website(self) -> str:
        name = self.say("(example|acme|northwind|our site|mybank|help dot shop|{brand}|{noun})").lower()
        if self.is_spoken:
            return self.say(f"(www dot |||){name} dot (com|org|co dot uk|net|gov)(|| slash (help|returns|<goods>))")
        return self.say(f"(www.|https://||){name.replace(' ', '')}.(com|org|co.uk|net)(||/help|/<goods>)")

    def number(self, number: int) -> str:
        return label(in_words(number) if self.in_words and self.language == "en" else str(number), Kind.REFERENCE)

    def count(self) -> str:
        return self.number(self.rng.randint(1, self.rng.choice([4, 10, 30, 100])))

    def figure(self) -> str:
        return self.number(self.rng.randint(1, 10 ** self.rng.randint(2, 5)))

    def amount(self) -> str:
        number = self.rng.randint(1, 10 ** self.rng.choice([2, 2, 2, 3, 3, 4, 5]))
        if self.in_words or self.chance(0.5):
            return self.number(number) + self.say("( dollars| pounds| euros| bucks|||)")
        return label(self.say(f"($|$|£|€|){number}(||.{self.fill('99')})"), Kind.REFERENCE)

    def year(self, first: int = 1995, last: int = 2030) -> str:
        year = self.rng.randint(first, last)
        if not self.in_words or self.language != "en":
            return str(year)
        return in_words(year) if year % 100 < 10 else f"{in_words(year // 100)} {in_words(year % 100)}"

    def day(self, year: str) -> str:
        month, day = self.rng.randint(1, 12), self.rng.randint(1, 28)
        name = self.rng.choice([calendar.month_name, calendar.month_name, calendar.month_abbr])[month]
        if self.in_words and self.language == "en":
            nth = self.rng.choice([*_ORDINALS.split(), in_words(day)])
            return self.say(f"({name} {nth}|{nth} of {name}|{name} the {nth}|{in_words(month)} {in_words(day)}) {year}")
        if year and self.chance(0.55):
            a, b = self.rng.sample([f"{month:02}", f"{day:02}"], 2)
            return self.say(f"({a}/{b}/{year}|{month}/{day}/{year[2:]}|{year}-{a}-{b}|{a}.{b}.{year}|{a} {b} {year})")
        return self.say(f"({name} {day}(|,|th|th,)|{day}(|th) {name}|{day}th of {name}) {year}")

    def date(self) -> str:
        return self.day(self.year(2015) if self.chance(0.5) else "").strip(" ,")

    def time(self) -> str:
        hour = self.rng.randint(1, 12)
        return self.say(f"{in_words(hour)} (thirty|fifteen|o'clock|)" if self.in_words else f"{hour}(:30|:00|pm| am)")

    def reference(self) -> str:
        shapes = ["999", "9999", "9999", "99999", "999999", "9999999", "99999999", "AAA-9999", "#99999", "9.9.9"]
        shapes += ["AA999", "AAA9999999", "A99", "AAAA99", "9999999999", "99.9.9999", "99", "202999999"]
        return label(self.read(self.fill(*shapes)), Kind.REFERENCE)

    def listed(self) -> str:
        return label(str(self.list_start + self.rng.randint(0, self.rng.choice([9, 99, 999]))), Kind.REFERENCE)

    def order(self) -> str:
        if self.chance(0.35):
            return label(self.read(self.fill("99999", "999999", "9999", "#99999")), Kind.REFERENCE)
        written = self.fill("9999999999", "9999999999", "99999999", "XXXXXX", "999-9999999", "AA999999999")
        return label(self.read(written), UNSURE)
