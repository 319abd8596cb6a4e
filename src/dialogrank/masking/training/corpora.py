"""Real talk from the training parts of public corpora: what ordinary words look like, and real answers."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq

from dialogrank.masking.kinds import Kind
from dialogrank.masking.training.grammar import UNSURE, label

# MultiDoGO's slots: the kind of each, and the detail of the grammar that asks for it.
SLOTS = {
    "name": (Kind.NAME, "name"),
    "address": (Kind.ADDRESS, "address"),
    "current_zipcode": (Kind.ADDRESS, "postcode"),
    "phonenumber": (Kind.PHONE, "phone"),
    "phone_number": (Kind.PHONE, "phone"),
    "card_number": (Kind.CARD, "card"),
    "ssn": (Kind.ACCOUNT, "social"),
    "account_number": (Kind.ACCOUNT, "account"),
    "policyid": (Kind.ACCOUNT, "account"),
    "password": (Kind.SECRET, "password"),
}
_HARMLESS = re.compile(
    "_item|quantity|data|service|car_|cost|ingredient|software|size|_type|amount|item_|l_city|e_city"
)


@dataclass(frozen=True)
class Corpora:
    acts: list[str]  # From ICSI and AMI.
    comments: list[str]  # From GoEmotions.
    requests: list[str]  # MultiDoGO's turns with nothing personal in them,
    answers: list[tuple[list[str], str]]  # and the others, each with the details that it gives.
    lower_case: Counter[str]  # How often each word is written so.
    nouns: list[str]


def read_corpora(folder: Path, split: str = "train") -> Corpora:
    def rows(name: str, *columns: str) -> zip:
        table = pq.read_table(folder / f"{name}.parquet", columns=list(columns), filters=[("split", "=", split)])
        return zip(*table.to_pydict().values(), strict=True)

    spoken = defaultdict(list)
    for name in ("icsi-words", "ami-words"):
        for conversation, act, word in rows(name, "conversation_id", "act_id", "word"):
            spoken[conversation, act].append(word)
    acts = [words for words in spoken.values() if 2 < len(words) < 40]
    comments = [text.split() for (text,) in rows("goemotions", "text") if "[" not in text]
    written = Counter(word.strip('.,?!"') for words in acts + comments for word in words)
    lower_case = Counter({word: count for word, count in written.items() if re.fullmatch("[a-z']+", word)})

    def unsure_of_names(words: list[str]) -> str:
        """These corpora do not say which of their proper nouns are people."""
        cores = [re.sub(r"('s)?\W*$", "", word) for word in words]
        is_proper = [
            core.istitle() and lower_case[core.lower()] * 3 < written[core] and core[:2] != "I'" for core in cores
        ]
        return " ".join(
            label(word, UNSURE) if proper and len(core) > 2 else word
            for word, core, proper in zip(words, cores, is_proper, strict=True)
        )

    requests, answers = set(), []
    for text, slots in rows("multidogo-turns", "text", "slots"):
        pairs = list(zip(text.split(), slots.split(), strict=True))
        said = " ".join(_label_slot(word, slot, lower_case) for word, slot in pairs)
        if details := list(dict.fromkeys(SLOTS[slot][1] for _, slot in pairs if slot in SLOTS)):
            answers.append((details, said))
        elif all(slot == "O" or _HARMLESS.search(slot) for _, slot in pairs):
            requests.add(said)
    nouns = [word for word, count in lower_case.items() if 3 <= count < 60 and word.isalpha() and len(word) > 3]
    talk, written_talk = ([*map(unsure_of_names, part)] for part in (acts, comments))
    return Corpora(talk, written_talk, sorted(requests), answers, lower_case, nouns)


def _label_slot(word: str, slot: str, lower_case: Counter[str]) -> str:
    """Many names and numbers in the corpus have no slot, so only a known word is taken to be ordinary."""
    if slot in SLOTS:
        return label(word, SLOTS[slot][0])
    return word if _HARMLESS.search(slot) or (slot == "O" and lower_case[word] > 2) else label(word, UNSURE)
