"""Names and addresses from many countries, made by Faker and Mimesis (both MIT)."""

import random
import re
import unicodedata
import warnings
from dataclasses import dataclass

from dialogrank.masking.forms import UNSPACED

_ADDRESSES = 120  # Of each locale.


@dataclass(frozen=True)
class Country:
    language: str
    given: list[str]
    family: list[str]
    streets: list[str]
    towns: list[str]
    postcodes: list[str]
    companies: list[str]
    words: list[str]

    @property
    def is_latin(self) -> bool:
        return without_accents(self.given[0] + self.family[0])[:2].isascii()


def without_accents(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


def read_countries() -> list[Country]:
    import faker
    import mimesis

    countries = []
    faker.Faker.seed(0)
    warnings.simplefilter("ignore")  # Some locales are deprecated.
    for locale in sorted(set(faker.config.AVAILABLE_LOCALES) - {"la", "fr_QC"}):
        fake = faker.Faker(locale, use_weighting=False)
        given, family = (sorted({make() for _ in range(2500)}) for make in (fake.first_name, fake.last_name))
        makers = (fake.street_address, fake.city, fake.postcode, fake.company)
        streets, towns, codes, firms = [[make().replace("\n", ", ") for _ in range(_ADDRESSES)] for make in makers]
        countries.append(Country(locale[:2], given, family, streets, towns, codes, firms, fake.words(600)))
    for place in mimesis.Locale:
        made = mimesis.Generic(place, seed=0)
        given, family = (sorted({make() for _ in range(2500)}) for make in (made.person.name, made.person.surname))
        makers = (made.address.address, made.address.city, made.address.postal_code, made.finance.company)
        streets, towns, codes, firms = [[make() for _ in range(_ADDRESSES)] for make in makers]
        countries.append(Country(place.value[:2], given, family, streets, towns, codes, firms, made.text.words(600)))
    return [country for country in countries if not re.search(f"[{UNSPACED}]", country.given[0] + country.streets[0])]


def unlisted(names: list[str], rng: random.Random) -> str:
    """A name that no list holds, as most of the world's names are in none: the start of one and the end of another."""
    first, second = rng.choice(names), rng.choice(names)
    return first[: rng.randint(2, 5)].strip() + second[-rng.randint(2, 5) :].lower().strip()
