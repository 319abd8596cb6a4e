"""The stem that all the forms of an English word share."""

import Stemmer

# What a stemmer cannot know. The first of each is the plain form.
_IRREGULAR = (
    "be am is are was were been being, have has had having, do does did done doing, go goes went gone, say said, "
    "pay paid, buy bought, sell sold, send sent, spend spent, get got gotten, give gave given, take took taken, "
    "make made, tell told, speak spoke spoken, break broke broken, steal stole stolen, lose lost, leave left, "
    "find found, keep kept, hold held, come came, see saw seen, know knew known, think thought, bring brought, "
    "write wrote written, forget forgot forgotten, choose chose chosen, freeze froze frozen, hang hung, "
    "ring rang rung, run ran, hear heard, feel felt, meet met, understand understood, withdraw withdrew withdrawn, "
    "fly flew flown, begin began begun, catch caught, fall fell fallen, lend lent, mislead misled, "
    "drive drove driven, overpay overpaid, repay repaid, child children, person people, man men, woman women, "
    "apologize apologise apologised apologises apologising, authorize authorise authorised authorises authorising"
)
_DOERS = ("ager", "agers", "omer", "omers", "ator", "ators", "iser", "isers")
_PLAIN = {form: forms.split()[0] for forms in _IRREGULAR.split(", ") for form in forms.split()}


def stems(words: list[str]) -> list[str]:
    """By Snowball, which only cuts endings off. The words are in lower case."""
    return Stemmer.Stemmer("english", 0).stemWords(words)


def roots(words: list[str]) -> list[str]:
    """Stems by which `paid` is a form of `pay`, and `manager` is no form of `manage`."""
    found = stems([_PLAIN.get(word, word) for word in words])
    return [word.removesuffix("s") if word.endswith(_DOERS) else stem for word, stem in zip(words, found, strict=True)]
