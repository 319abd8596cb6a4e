"""The personal details of one synthetic conversation. Each method is a `{value}` of the grammar."""

import random
import re
from collections.abc import Sequence

from dialogrank.masking.kinds import Kind
from dialogrank.masking.training.corpora import Corpora
from dialogrank.masking.training.grammar import UNSURE, label
from dialogrank.masking.training.people import Country, unlisted, without_accents
from dialogrank.masking.training.values import Writer

_WORD_NAMES = """Hope Will Mark Grace Bill Rose May June Faith Joy Pat Rich Summer Dawn Hunter Chase Sunny Precious
    Blessing Baker Cook Brown Young King Long White Hill Wood Price Bell Day Love Best Park Case Page Banks Small
    Little Strong Do An He"""
_NOUNS = """Sunshine Dragon Maple Willow Tiger Blue Purple Pizza Fluffy Buddy Rex Shadow Summer Hollow Oak Mill
    Church Station Orchard Lake Main High Park Green Forest Spring River Castle Garden Meadow Victoria Eagle Monkey
    Coffee North West"""
_HOSTS = "((gmail|gmail|yahoo|hotmail|outlook|icloud|g mail)|(example|acme|mail|email|big mail|{brand}|{noun}))"
_STREETS = "(Street|St|St.|Road|Rd|Avenue|Ave|Ave.|Lane|Drive|Dr|Way|Court|Close|Crescent|Boulevard|Blvd|Place|Terrace)"


class Customer(Writer):
    def __init__(
        self, rng: random.Random, countries: Sequence[Country], language: str, is_spoken: bool, corpora: Corpora
    ) -> None:
        latin = [country for country in countries if country.is_latin]
        super().__init__(rng, latin, language, is_spoken)
        self.corpora = corpora
        local = [country for country in countries if country.language == language]
        self.country = rng.choice(local if language != "en" or self.chance(0.3) else latin)
        self.home = self.country if self.chance(0.5) else rng.choice(local)
        self.given, self.family = (
            rng.choice(_WORD_NAMES.split()) if self.chance(0.1) else self.any_name(self.country, is_family)
            for is_family in (False, True)
        )
        if self.chance(0.12):
            self.family = self.say("({brand} |{brand}-|de |van der |Al-|bin |O'|da |Mc)") + self.family
        self.agent_name, self.is_agent_known, self.own_name = self.person(), False, ""

    def noun(self) -> str:
        return self.rng.choice(_NOUNS.split() if self.chance(0.5) else self.corpora.nouns).capitalize()

    def everyday(self) -> str:
        return self.noun().lower()

    def echo(self) -> str:
        """A harmless number that the other side repeats."""
        number = self.say("({figure}|{figure}|{count}|{year}|{reference})")
        said = self.say(
            "(That will be|It was|It comes to|I make it|It's|Around|That's|The total is|We have|It says) @(.|)"
        )
        again = self.say("(@?|@ is fine.|@, okay.|Yes, @.|Did you say @?|Why @?|@ sounds right)")
        return f"{said} {self.say('(A|C):')} {again}".replace("@", number)

    def chat(self) -> str:
        sources = [self.corpora.requests, self.corpora.comments, self.corpora.acts]
        return self._with_jargon(self.rng.choice(self.rng.choice(sources)))

    def talk(self) -> str:
        return self._with_jargon(self.rng.choice(self.corpora.acts if self.chance(0.75) else self.corpora.comments))

    def _with_jargon(self, text: str) -> str:
        """Every trade has rare words and codes of its own, which are personal only where something says so."""
        words = text.split()
        if len(words) > 4 and self.chance(0.25):
            code = self.everyday() + self.fill("9", "99", "999", "9a9", "-9", "_a9", "9a")
            coined = unlisted(self.corpora.nouns, self.rng)
            jargon = self.rng.choice([code, self.model(), self.fill("aa9a", "AAA-9999"), coined, coined.title()])
            words.insert(self.rng.randint(2, len(words)), jargon)
        return " ".join(words)

    def foreign(self) -> str:
        return " ".join(self.rng.choices(self.country.words, k=self.rng.randint(1, 12))).capitalize()

    def agent(self) -> str:
        self.is_agent_known = True
        return self.agent_name

    def known_agent(self) -> str:
        return self.agent_name.split()[0] if self.is_agent_known else ""

    def own(self) -> str:
        return self.own_name

    def first(self) -> str:
        return label(self.given, Kind.NAME)

    def last(self) -> str:
        return label(self.family, Kind.NAME)

    def full(self) -> str:
        return f"{self.first()} {label(self.fill('A.', 'A'), Kind.NAME) if self.chance(0.04) else ''} {self.last()}"

    def new_name(self) -> str:
        return f"{self.first()} {label(self.any_name(self.country, True), Kind.NAME)}"

    def spelled_first(self) -> str:
        return self.spell(self.given, Kind.NAME)

    def spelled_last(self) -> str:
        return self.spell(self.family, Kind.NAME)

    def street(self) -> str:
        if self.chance(0.6) or self.language != "en":
            return label(self.rng.choice(self.home.streets), Kind.ADDRESS)
        number = self.read(str(self.rng.randint(1, 10 ** self.rng.randint(1, 4))))
        street = self.say(
            f"{number} ({{noun}}|{{noun}} {{noun}}|{{brand}}|{{brand}}|{self.fill('9', '99')}th) {_STREETS}"
        )
        unit = self.say(f"(flat|apt|Apt.|apartment|unit|Suite) {self.read(self.fill('9', '99', '9A', '999'))}")
        return label(self.rng.choice([street, street, street, f"{street}, {unit}", f"{unit}, {street}"]), Kind.ADDRESS)

    def town(self) -> str:
        town = self.rng.choice(self.home.towns) + self.say(f"(,|, {self.fill('AA')}| {self.fill('AA')}|)")
        return f"{label(town.strip(',') if self.chance(0.2) else town, Kind.ADDRESS)} {self.postcode()}"

    def address(self) -> str:
        return self.street() + self.say("(, {town}|, {town}| {town}|||, {postcode})")

    def postcode(self) -> str:
        written = self.fill("99999", "99999", "AA9 9AA", "A9A 9A9") if self.chance(0.5) else None
        return label(self.read(written or self.rng.choice(self.home.postcodes)), Kind.ADDRESS)

    def _login(self, joiners: str) -> list[str]:
        given, family = (re.sub(r"[\W_]", "", without_accents(name).lower()) for name in (self.given, self.family))
        noun, joiner = self.noun().lower(), self.rng.choice(joiners)
        forms = [[given[:1] + family], [given + family], [given, joiner, family], [given + family[:1]], [given]]
        forms += [
            [given[: self.rng.randint(2, 4)], joiner, family[:1]],
            [noun + self.noun().lower()],
            [noun, joiner, given],
            [family],
        ]
        return self.rng.choice(forms) + ([self.fill("9", "99", "999", "1999")] if self.chance(0.6) else [])

    def _dictate(self, pieces: list[str], kind: Kind) -> str:
        signs, is_spelled = {".": "dot", "_": "underscore", "-": "dash"}, self.chance(0.35)
        return " ".join(
            self.spell(piece, kind) if is_spelled and piece.isalpha() else label(signs.get(piece, piece), kind)
            for piece in (self.read(piece) if piece.isdigit() else piece for piece in pieces)
        )

    def username(self) -> str:
        pieces = self._login("._-")
        if self.is_spoken and self.chance(0.5):
            return self._dictate(pieces, Kind.USERNAME)
        return label("".join(pieces).capitalize() if self.chance(0.15) else "".join(pieces), Kind.USERNAME)

    def handle(self) -> str:
        return label("@" + "".join(self._login("._")), Kind.USERNAME)

    def email(self) -> str:
        pieces = self._login("..._-")
        host = self.say(_HOSTS).lower()
        ending = self.say("(com|com|com|org|net|co.uk|de|edu|io)")
        if not self.is_spoken and self.chance(0.85):
            return label(f"{''.join(pieces)}{self.say('(@|@|@|@| @|@ )')}{host.replace(' ', '')}.{ending}", Kind.EMAIL)
        domain = self.rng.choice([f"{host} dot {ending.replace('.', ' dot ')}"] * 3 + [f"{host}.{ending}"])
        domain = host if host in ("gmail", "yahoo", "hotmail") and self.chance(0.2) else domain
        pauses = "( C: | A: <ack> C: | )" if self.chance(0.25) else " "
        parts = [self._dictate(part, Kind.EMAIL) for part in (pieces[:1], pieces[1:]) if part]
        return "".join(part + self.say(pauses) for part in parts) + label(f"at {domain}", Kind.EMAIL)

    def phone(self) -> str:
        shapes = ["(999) 999-9999", "999-999-9999", "999 999 9999", "9999999999", "+99 99 9999 9999", "07999 999999"]
        shapes += ["09 99 99 99 99", "999 9999", "+1 999 999 9999", "9999 9999", "999.999.9999", "+99999999999"]
        return self.in_groups(self.fill(*shapes), Kind.PHONE)

    def card(self) -> str:
        shapes = ("4999 9999 9999 9999", "5999 9999 9999 9999", "3799 999999 99999", "4999-9999-9999-9999")
        return self.in_groups(self.fill(*shapes, *shapes[:2], "4" + "9" * 15, "49" + " 99" * 7), Kind.CARD)

    def card_end(self) -> str:
        return label(self.read(self.fill("9999")), Kind.CARD)

    def code(self) -> str:
        return label(self.read(self.fill("999", "999", "999", "9999")), Kind.CARD)

    def expiry(self) -> str:
        month, year = self.rng.randint(1, 12), self.rng.randint(24, 36)
        named = self.say(f"(January|March|May|June|August|October|Dec) (of |||){self.year(2024, 2036)}")
        written = self.say(f"({month:02}/{year}|{month:02}/20{year}|{month:02} {year}|{month:02}{year}|{month}/{year})")
        return label(named if self.chance(0.25) else self.read(written), Kind.CARD)

    def pin(self) -> str:
        return label(self.read(self.fill("9999", "9999", "999999", "99999", "999 999")), Kind.SECRET)

    def account(self) -> str:
        shapes = ["9999", "99999", "999999", "99999999", "9999999999", "XXXXXXXXXX", "XXXXXXXX", "AA999999", "AAA9999A"]
        shapes += [
            "AAA 999999",
            "9999 9999",
            "AA-9999-99",
            "A99999999",
            "AA 99 99 99 A",
            "99-99-99",
            "AAAAAAAAA",
        ]
        return self.in_groups(self.fill(*shapes, "XXXXXXXXXXXX", "XXXXXXXXX", "xxxxxxx"), Kind.ACCOUNT)

    def social(self) -> str:
        return self.in_groups(self.fill("999-99-9999", "999 99 9999", "9999", "9999", "999999999"), Kind.ACCOUNT)

    def iban(self) -> str:
        shapes = ("GB99 AAAA 9999 9999 9999 99", "DE99 9999 9999 9999 9999 99", "NL99AAAA9999999999", "99999999")
        return self.in_groups(self.fill(*shapes), Kind.ACCOUNT)

    def password(self) -> str:
        if self.chance(0.45):
            written = self.fill("x" * self.rng.randint(6, 13), "a" * 10, "X" * 8, "Aaaa9xx!", "xXxX#xXx9")
            return label(self.read(written), Kind.SECRET)
        pieces = [self.say("({noun}|{noun}|{brand})"), *[self.noun()] * self.chance(0.4)]
        pieces += [self.fill("9", "99", "999", "2099")] * self.chance(0.8)
        if self.is_spoken:
            return self._dictate(pieces, Kind.SECRET)
        return label("".join(pieces).replace(" ", "") + self.say("(||!|#|$)"), Kind.SECRET)

    def answer(self) -> str:
        return label(self.say("({noun}|{noun}|{brand}|{brand}|{place}|{noun} {noun})"), Kind.SECRET)

    def birth(self) -> str:
        written = self.day(self.year(1935, 2015) if self.chance(0.9) else "").strip(" ,")
        return " ".join(label(word, UNSURE if word == "the" else Kind.BIRTH) for word in written.split())
