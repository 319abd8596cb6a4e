import pytest

import dialogrank
from tests.attention.talk import analyzed, turns

CALM = [
    "The kettle arrived with a cracked lid, so I need a new one.",
    "My card was declined at the till.",
    "No thanks.",
]
UNHAPPY = ["Thanks for nothing.", "I am sick of being passed around!", "i'm really not happy about this at all"]
HAPPY = ["That's wonderful, thank you so much!", "you have been really kind"]


def test_calm_talk_of_a_problem_is_not_negative():
    texts = CALM + UNHAPPY + HAPPY
    rows = [row for text in texts for row in turns(f"customer: {text}", name=text)]
    found = {row["text"]: row["sentiment"] for row in dialogrank.analyze(rows)["utterances"].to_pylist()}
    assert [text for text in texts if found[text] < -0.4] == UNHAPPY
    assert [text for text in texts if found[text] > 0.3] == HAPPY


def test_other_languages_get_null():
    lines = ["A: Bonjour, je ne suis pas content de ma commande et je veux vous parler.", "A: OK."]
    assert [row["sentiment"] for row in analyzed("utterances", *lines)] == [None, None]
    assert [row["sentiment"] for row in analyzed("speakers", *lines)] == [None]


@pytest.mark.parametrize("count", [2, 7, 40])
def test_a_speakers_level_and_change_follow_their_utterances(count):
    lines = [f"customer: {(UNHAPPY + CALM + HAPPY)[8 * at // count]}" for at in range(count)]
    tables = dialogrank.analyze(turns(*lines))
    values, [speaker] = tables["utterances"]["sentiment"].to_pylist(), tables["speakers"].to_pylist()
    size = min(max(count // 3, 1), 5)
    assert speaker["sentiment"] == pytest.approx(sum(values) / count, abs=0.001)
    assert speaker["sentiment_change"] == pytest.approx((sum(values[-size:]) - sum(values[:size])) / size, abs=0.001)
    assert speaker["sentiment_change"] > 0


def test_the_agent_is_inferred_only_where_no_role_is_given():
    lines = [
        "{}: Hi, my broadband has been down since Monday.",
        "{}: I'm sorry to hear that. May I have your account number, please?",
        "{}: I don't have it with me.",
        "{}: No problem, I have booked an engineer for you. Is there anything else I can help you with?",
    ]
    for names, roles in (("XYXY", ["customer", "agent"]), (["Caller", "Agent 2"] * 2, [None, None])):
        speakers = analyzed("speakers", *(line.format(name) for line, name in zip(lines, names, strict=True)))
        assert [row["inferred_role"] for row in speakers] == roles
