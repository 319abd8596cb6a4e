"""The sentences from which the encoder learns. Each is a pair: what the teacher reads, and what the encoder reads."""

import random
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from dialogrank.encoder.pieces import plain_words

SERVICE_TALK = Path(__file__).with_name("service_talk.toml")
ALIKE = Path(__file__).with_name("alike.txt")
SERVICE_SENTENCES = 90_000
MAX_WORDS = 40
_ALIKE_FRAMES = [
    f"{before} {{}} {after}"
    for before in ("", "i'm calling because", "the thing is", "i think", "and", "they said")
    for after in ("", "again", "this morning", "can you help", "and i don't know what to do")
]
_CARRIERS = (
    "{}",
    "i have a question about the {}",
    "we talked about {} yesterday",
    "can you help me with my {}",
    "the {} is not what i expected",
    "what do you think of {}",
)


def training_texts(shared: Path, wordnet: Path, words: list[str]) -> list[tuple[str, str]]:
    """`words` are each said alone and in a few sentences, so that every piece is learned."""
    chance = random.Random(0)
    lists = tomllib.loads(SERVICE_TALK.read_text("utf-8"))
    openers, closers = _items(lists["openers"]), _items(lists["closers"])
    spoken = [*service_sentences("requests replies", SERVICE_SENTENCES, chance), *_corpora(shared)]
    spoken += [frame.format(wording) for group in alike_groups() for wording in group for frame in _ALIKE_FRAMES]
    written = [*_wordnet(wordnet, set(words)), *words, *(chance.choice(_CARRIERS[1:]).format(word) for word in words)]
    pairs = {}
    for number, text in enumerate(spoken + written):
        said = plain_words(text)[:MAX_WORDS]
        clean = heard = " ".join(word for word in said if word not in ("uh", "um") or len(said) < 4)
        if number < len(spoken) and len(said) >= 4 and chance.random() < 0.4:
            heard = " ".join([chance.choice(openers), *said, *chance.sample(closers, chance.randrange(2))])
        if clean:
            pairs.setdefault(clean, heard)
    return list(pairs.items())


def alike_groups() -> list[list[str]]:
    lines = [line for line in ALIKE.read_text("utf-8").splitlines() if not line.startswith("#")]
    return [[" ".join(plain_words(wording)) for wording in line.split(",")] for line in lines]


def corpus_words(shared: Path, wordnet: Path) -> tuple[list[str], list[str]]:
    """Every word of the real texts, and every word of the lists of service talk."""
    texts = [*_corpora(shared), *_wordnet(wordnet, set())]
    listed = re.sub(r"(?m)^#.*", "", SERVICE_TALK.read_text("utf-8") + ALIKE.read_text("utf-8"))
    return [word for text in texts for word in plain_words(text)], plain_words(listed)


def _items(listed: str) -> list[str]:
    return [" ".join(item.split()) for item in listed.split(",")]


def service_sentences(kinds: str, count: int, chance: random.Random) -> Iterator[str]:
    """Synthetic sentences in the frames of `requests`, `replies` or both."""
    lists = tomllib.loads(SERVICE_TALK.read_text("utf-8"))
    frames = [frame for kind in kinds.split() for frame in lists[kind]]
    verbs, faults, common, mishaps = (_items(lists[name]) for name in ("verbs", "faults", "common", "common_events"))
    trades = [(_items(trade["things"]), _items(trade["events"])) for trade in lists["trades"].values()]
    for _ in range(count):
        things, events = chance.choice(trades)
        thing, other = (chance.choice(common if chance.random() < 0.35 else things) for _ in range(2))
        event = chance.choice(mishaps if chance.random() < 0.25 else events)
        frame = chance.choice(frames)
        yield frame.format(t=thing, u=other, e=event, v=chance.choice(verbs), f=chance.choice(faults))


def _corpora(shared: Path) -> Iterator[str]:
    """The training splits only."""
    train = [("split", "=", "train")]
    for name in ("multidogo-turns", "abcd-moods", "goemotions"):
        yield from dict.fromkeys(pq.read_table(shared / f"data/{name}.parquet", filters=train)["text"].to_pylist())
    for name in ("icsi", "ami"):
        words = pq.read_table(shared / f"data/{name}-words.parquet", filters=train)
        acts = words.group_by(["conversation_id", "act_id"], use_threads=False).aggregate([("word", "list")])
        yield from dict.fromkeys(pc.binary_join(acts["word_list"], " ").to_pylist())


def _wordnet(folder: Path, known: set[str]) -> Iterator[str]:
    """Each sense's words with its definition, and its examples. Given `known`, only senses named by those."""
    for part in ("noun", "verb", "adj", "adv"):
        for line in (folder / f"data.{part}").read_text("latin-1").splitlines():
            if line.startswith(" "):
                continue
            head, gloss = line.split("|", 1)
            fields = head.split()
            names = [re.sub(r"\(.*", "", name).replace("_", " ") for name in fields[4 : 4 + 2 * int(fields[3], 16) : 2]]
            usual = [name for name in names if not known or known.issuperset(name.split())]
            if usual:
                yield ", ".join(usual[:3]) + ": " + re.split(r'[;"]', gloss)[0]
                yield from re.findall(r'"([^"]+)"', gloss)
