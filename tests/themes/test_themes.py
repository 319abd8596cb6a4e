import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialogrank
from dialogrank.analyses.branches import Branch
from dialogrank.data.ipc import concat_named
from dialogrank.encoder import unit
from dialogrank.settings import Settings
from dialogrank.themes.clustering import link
from tests.helpers import assert_same_rows, chunk_of, random_cuts, random_rows
from tests.themes.gym import REASONS, USUAL, gym_calls, spanish_requests, themes_by_reason


def conversations(rows, index=None):
    return dialogrank.analyze(rows, index, skip=["acts"])["conversations"]


@pytest.fixture(scope="module")
def index():
    return dialogrank.build_index(gym_calls(80))


def test_each_reason_is_one_theme_named_in_its_customers_words(index):
    found = themes_by_reason(conversations(gym_calls(40, prefix="later"), index))
    assert all(len(themes) == 1 for themes in found.values())
    assert found["password"] == {"reset password"} and found["cancel"] <= {"cancel membership", "end membership"}
    assert "class" in found["class"].pop() and "key" in found["locker"].pop()


@pytest.mark.parametrize("has_roles", [True, False])
def test_the_reason_is_the_customers_sentence(index, has_roles):
    rows = gym_calls(20, prefix="later")
    rows = rows if has_roles else [row | {"speaker": "AB"[row["speaker"] == "agent"]} for row in rows]
    for reason, quotes in themes_by_reason(conversations(rows, index), "reason").items():
        assert quotes <= {f"{sentence}." for sentence in REASONS[reason]}


def test_a_short_request_is_unusual_by_its_meaning_and_not_by_its_wording():
    rng = random.Random(0)
    ends = ["today", "please", "right now", "if you can", "this week", "when you get a moment", "for my wife", ""]
    texts = [f"{rng.choice(REASONS[USUAL[n % 4]])} {rng.choice(ends)} {rng.choice(ends)}" for n in range(200)]
    index = dialogrank.build_index([{"conversation_id": str(n), "text": text} for n, text in enumerate(texts)])
    heard = {"reworded": "kindly terminate our subscription right now", "strange": "a swan attacked my bicycle today"}
    table = conversations([{"conversation_id": name, "text": text} for name, text in heard.items()], index)
    reworded, strange = table.sort_by("conversation_id").to_pylist()
    assert strange["is_unusual"] and strange["novelty"] > reworded["novelty"] + 1


def test_a_meeting_has_no_reason():
    rows = [{"conversation_id": "m", "speaker": name, "text": "I want to change my slides."} for name in "ABCDE"]
    assert conversations(rows)["reason"].to_pylist() == [None]


def test_what_fits_no_theme_has_none(index):
    rows = [{"conversation_id": "x", "text": "glaciers carve valleys"}, {"conversation_id": "y", "text": "1234 5"}]
    assert conversations(rows, index)["theme"].to_pylist() == [None, None]


def test_another_language_has_themes_from_its_words_alone():
    found = themes_by_reason(conversations(spanish_requests(60)))
    for reason, word in {"cancel": "suscripción", "password": "contraseña", "locker": "llave"}.items():
        assert all(word in theme for theme in found[reason])


def test_a_script_without_spaces_has_names_of_whole_words():
    said = {"order": "我想取消订单", "password": "密码无法登录", "airbag": "安全气囊故障"}
    rows = [{"conversation_id": f"{n}-{reason}", "text": text} for n in range(10) for reason, text in said.items()]
    for reason, [name] in themes_by_reason(conversations(rows)).items():
        assert len(name) == 4 and name in said[reason]


def test_few_conversations_have_reasons_but_no_themes():
    table = conversations(gym_calls(8))
    assert (table["theme"].null_count, table["reason"].null_count) == (8, 0)


@pytest.mark.parametrize("text", ["the same thing", "1234567 ####", "the and of", "word{0}x thing{0}y"])
def test_conversations_that_are_all_alike_or_all_unlike_make_at_most_one_theme(text):
    table = conversations([{"conversation_id": str(n), "text": text.format(n)} for n in range(30)])
    assert len(table["theme"].unique()) == 1


@pytest.mark.parametrize("seed", range(3))
def test_rows_do_not_depend_on_chunking(index, seed):
    branch, state, pieces = Branch(Settings(skip=("acts",)), index), {}, []
    chunk = chunk_of(
        random_rows(seed, turns=40) if seed else [row | {"started_at": None} for row in gym_calls(8, USUAL, "later")]
    )
    for piece in random_cuts(chunk, seed):
        rows, state = branch.advance(piece, state)
        pieces.append(rows)
    assert_same_rows(concat_named(pieces)["conversations"], branch.advance(chunk, {})[0]["conversations"])


@given(st.integers(0, 1000), st.integers(1, 14), st.floats(-0.2, 0.8))
def test_linking_joins_the_groups_with_the_highest_mean_similarity(seed, count, least):
    vectors = unit(np.random.default_rng(seed).normal(size=(count, 3)))
    similarity, expected = vectors @ vectors.T, [[n] for n in range(count)]
    while pairs := [(similarity[np.ix_(a, b)].mean(), a, b) for a in expected for b in expected if a < b]:
        mean, first, second = max(pairs)
        if mean < least:
            break
        expected = [group for group in expected if group not in (first, second)] + [sorted(first + second)]
    found = {n: [n] for n in range(count)}
    for _, stays, joins in link(similarity, least):
        found[stays] += found.pop(joins)
    assert sorted(map(sorted, found.values())) == sorted(expected)
