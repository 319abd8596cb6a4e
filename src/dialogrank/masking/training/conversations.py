"""Puts synthetic conversations together, and writes them down as different tools would."""

import random
import re
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from dialogrank.masking.kinds import Kind
from dialogrank.masking.training.corpora import Corpora
from dialogrank.masking.training.customer import Customer
from dialogrank.masking.training.grammar import rules, unlabel
from dialogrank.masking.training.people import Country
from dialogrank.masking.training.values import LANGUAGES

_PERSONAL = """name name name name name name surname forename address address address postcode email email phone phone
    card card card_end code expiry pin account account account social iban password password question question username
    username username birth birth"""
_DETAILS = (
    _PERSONAL + " order order order reference reference amount amount date thing thing thing level level place"
).split()

Turn = tuple[str, str]  # A speaker, and labelled text.


def make_conversation(
    rng: random.Random, countries: Sequence[Country], corpora: Corpora
) -> tuple[list[dict[str, Any]], list[int]]:
    """Rows of the native table without their conversation's id, and each word's label."""
    language = rng.choice(LANGUAGES) if rng.random() < 0.07 else "en"
    who = Customer(rng, countries, language, rng.random() < 0.35, corpora)
    if language == "en" and who.chance(0.12):
        return _write_down(who, _meeting(who))
    if language == "en":
        text = _service(who)
    else:
        opening, request, other = rules()[language]
        text = " ".join(map(who.say, [opening, *rng.choices([request, other, other], k=8)]))
    pieces = re.split(r"\b([AC]): ", text)
    if language == "en":
        pieces[2::2] = [_with_more(who, turn) for turn in pieces[2::2]]
    agent, customer = rng.choice(
        [("agent", "customer")] * 8
        + [("0", "1")] * 8
        + [("", "")] * 2
        + [("agent", "+15550100"), (_plain(who.agent_name), "customer"), (_plain(who.agent_name), _plain(who.person()))]
    )
    speakers = [agent if side == "A" else customer for side in pieces[1::2]]
    if agent == "0" and who.chance(0.1):  # The call is handed over, or the diarizer hears a third voice.
        handed = rng.randrange(len(speakers))
        speakers[handed:] = ["2" if speaker == agent else speaker for speaker in speakers[handed:]]
    return _write_down(who, list(zip(speakers, pieces[2::2], strict=True)))


def _with_more(who: Customer, turn: str) -> str:
    """People say several things in one turn, so nothing may be learned from where a pattern begins or ends."""
    if who.chance(0.12):
        turn = f"{turn.rstrip()}{'' if turn.rstrip()[-1:] in '.?!,' else '.'} {who.say('(<chat>|<chat>|<tail>)')}"
    return f"{who.chat()} {turn}" if who.chance(0.04) else turn


def _plain(text: str) -> str:
    return " ".join(unlabel(word)[0] for word in text.split())


def _service(who: Customer) -> str:
    starts = [
        "C: <opening> A: <greeting>",
        "A: <outbound> C: <reply>",
        "C: <opening>",
        "C: <name.say>(,|.| and) <problem>",
        "",
    ]
    scenes = [who.say("A: <greeting> C: <opening>" if who.chance(0.6) else who.rng.choice(starts))]
    for _ in range(who.rng.randint(2, 8)):
        draw = who.rng.random()
        if draw < 0.42:
            scenes.append(_request(who))
        elif draw < 0.47:
            details, answer = who.rng.choice(who.corpora.answers)
            scenes.append(f"A: {_question(who, details)} C: {answer} A: {who.say('(<ack>|<chat>)')}")
        elif draw < 0.485:
            scenes.append(who.say("C: (<yes> |<its> ||)({phone}|{card}|{email})(|<afterword>)"))
        elif draw < 0.51:
            scenes.append(who.say("(A: <chat> |)C: (<yes> |<its> ||)({figure}|{year}|{count}|{amount}|{listed})"))
        elif draw < 0.58:
            scenes.append(f"C: {who.say('(||<problem> |<hello> )')}{_volunteer(who, who.rng.choice(_DETAILS))}")
        else:
            scenes.append(
                who.say("(A: <told>|" + "A: <statement>|" * 5 + "A: <lead> <statement>)( C: <reply>| C: <reply>|)")
            )
    return " ".join([*scenes, who.say("(A: <closing>|)")])


def _question(who: Customer, details: list[str]) -> str:
    if len(details) == 1 and f"{details[0]}.ask" in rules() and who.chance(0.35):
        return who.say(f"(<lead> ||)<{details[0]}.ask>")
    nouns = [who.say(f"<{detail}>") for detail in details]
    joined = who.say("( and | and your |, and the | or | as well as |, )").join([", ".join(nouns[:-1]), nouns[-1]])
    return who.say("<ask>").replace("@", joined if len(nouns) > 1 else nouns[0])


def _volunteer(who: Customer, detail: str, value: str = "") -> str:
    """A detail with the words that say what it is."""
    if f"{detail}.say" in rules() and who.chance(0.45):
        return who.say(f"<{detail}.say>")
    noun = who.say(f"<{detail}>").split(" or ")[0].replace("your", "my")
    noun = "name" if detail == "name" and "name" not in noun else noun
    forms = (
        f"(my|My|my|the|and my|) {noun} (is|is|is|was|should be|is now|would be) @|{noun.title()}: @|{noun}(|:| -) @"
    )
    form = who.say(f"({forms}|{forms}|@ is (my|the) {noun})")
    return form.replace("@", value or who.say(f"<{detail}.value>"))


def _request(who: Customer) -> str:
    details = list(dict.fromkeys(who.rng.choices(_DETAILS, k=who.rng.choice([1, 1, 1, 1, 2, 2, 3]))))
    # Some requests are put in words that the tagger has no cue for.
    is_obscure = details[0] in ("name", "address", "email", "phone", "card") and len(details) == 1 and who.chance(0.06)
    scene = f"A: {who.say('<chat>') if is_obscure else _question(who, details)}"
    if who.chance(0.06):
        scene += who.say(" A: (<tail>|<statement>|<patience>)")
    while who.chance(0.15):
        scene += who.say(" C: (<aside>|<aside>|<yes>|<reply>)(| A: <patience>)")
    if who.chance(0.13):
        return scene + who.say(" C: <refusal>")
    if who.chance(0.15):
        who.rng.shuffle(details)
    if who.chance(0.07) and {*details} & {*_PERSONAL.split()}:  # People also give what they have, not what was asked.
        details = [who.rng.choice(["name", "name", "account", "username", "email", "phone"]), *details[1:]]
    is_named = who.chance(0.2 if len(details) == 1 else 0.5)
    scene += who.say(" C: (<yes> |||)")
    for number, detail in enumerate(details):
        value = who.say(f"<{detail}.value>")
        if number:
            scene += who.say("( C: | C: | C: |, |, | and |. | | A: <ack> C: )")
        is_bare = not is_named or (detail == "name" and who.chance(0.6))
        scene += who.say("(<its> |||)") + value if is_bare else _volunteer(who, detail, value)
    scene += who.say("(<afterword>|.|.|||||)")
    if details[-1] in ("name", "surname", "forename") and who.chance(0.2):
        scene += who.say(
            " A: (Can|Could) you spell (that|it|your last name)(| for me| please)? C: (<yes> |<its> ||){spelled_last}"
        )
    elif " C: " not in value and " A: " not in value and who.chance(0.12):
        scene += f" A: {who.say('<readback>').replace('@', value)} C: {who.say('<reply>')}"
    is_name_known = "name" in details or who.chance(0.2)
    return scene + who.say("( A: <received>| A: <received>|)" if is_name_known else "( A: <ack>| A: Thank you.|)")


def _meeting(who: Customer) -> list[Turn]:
    people, is_named = [who.person() for _ in range(who.rng.randint(2, 7))], who.chance(0.6)
    turns: list[Turn] = []
    for _ in range(who.rng.randint(8, 30)):
        who.own_name = who.rng.choice(people)
        # Until several voices are heard, an introduction cannot be told from a customer's.
        text = who.say("<meeting>(|| <talk>)" if is_named or len(turns) > 3 else "<talk>")
        if who.chance(0.1):
            text = who.say(f"(Thanks|Yes|Okay|So|)(,|) {who.rng.choice(people).split()[0]}(,|.) ") + text
        turns.append((_plain(who.own_name) if is_named else str(people.index(who.own_name)), text))
    return turns if is_named or len(people) > 2 else [(str(n % 3), text) for n, (_, text) in enumerate(turns)]


def _write_down(who: Customer, turns: list[Turn]) -> tuple[list[dict[str, Any]], list[int]]:
    rng = who.rng
    is_bare = who.chance(0.4)  # Lower case and no punctuation, as an older recogniser writes.
    is_table, is_captions = who.is_spoken and who.chance(0.35), who.is_spoken and who.chance(0.25)
    is_shouted, careless = who.chance(0.01), 0 if who.is_spoken else rng.choice([0, 0.3, 0.8])
    rows: list[dict[str, Any]] = []
    labels = []
    if who.chance(0.3):  # Some tools begin a turn only where the speaker changes.
        turns = [(speaker, " ".join(text for _, text in run)) for speaker, run in groupby(turns, itemgetter(0))]
    for speaker, text in turns:
        words: list[str] = []
        is_lower = who.chance(careless)
        for word, kind in map(unlabel, text.split()):
            if not re.search(r"[^\W_]", word):
                continue
            if kind == Kind.ORDINARY and len(word) > 3 and word.isalpha() and who.chance(0.015):
                at = rng.randrange(1, len(word) - 1)
                word = word[:at] + rng.choice(["", word[at] * 2, rng.choice("aeinrst")]) + word[at + 1 :]
            if not words or (word.isalpha() and who.chance(0.01)):
                word = word[0].upper() + word[1:] if kind <= Kind.NAME else word
            word = re.sub(r"^[\W_]+|(['’]s)?[^\w\u0900-\u097f]*$", "", word).lower() or word if is_bare else word
            words.append(word.upper() if is_shouted else word.lower() if is_lower else word)
            labels.append(kind)
        while words:
            size = 1 if is_table else rng.randint(3, 12) if is_captions else len(words)
            rows.append({"speaker": speaker or None, "word" if is_table else "text": " ".join(words[:size])})
            del words[:size]
    return rows, labels
