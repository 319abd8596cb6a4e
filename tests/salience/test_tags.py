from collections import Counter

import pytest

from tests.salience.talk import SUBJECTS, analyze, call, column, routine_calls, timed


def tags(rows, index=None, **settings):
    return column(analyze(rows, index, **settings)["terms"], "term")


@pytest.mark.parametrize("calls", [5, 60])
def test_the_subject_gives_the_tags_and_the_scripted_greeting_none(calls):
    found = column(analyze(routine_calls(calls))["terms"], "term", conversation_id="call-3")
    assert len(found) > 4
    assert set(" ".join(found).split()) <= set(SUBJECTS["billing"].split())


def test_a_word_the_index_never_saw_ranks_last_and_can_lead(index):
    rows = call("new", "billing") + [{"conversation_id": "new", "text": "my airbags, the airbag, an airbag"}] * 4
    top = analyze(rows, index)["terms"][0]
    assert (top["term"], top["count"], top["segment_rank"], top["rank"]) == ("airbags", 12, 1, 1)
    assert top["universal_rank"] == max(filter(None, index.terms["content_rank"].to_pylist())) + 1


def test_one_transcript_gets_tags_from_the_background():
    text = "Um, so people say it's a good time, I think. The gearb- gearbox whines. A new gearbox is a lot of work."
    found = tags(timed((0, text)))
    assert found[:2] == ["gearbox", "whines"]
    assert not {"um", "gearb", "the", "think"} & set(found)


def test_a_learned_phrase_stands_in_for_its_words():
    rows = routine_calls(40)
    for name in ("x", "y"):
        rows += timed((0, "my promo code failed, so do promo codes expire? A promo code should not."), name=name)
    found = column(analyze(rows)["terms"], "term", conversation_id="x")
    assert found[0] == "promo code"
    assert not {"promo", "code", "codes", "promo codes"} & set(found)


def test_a_phrase_does_not_span_sentences_or_speakers():
    turns = [turn for at in range(0, 40, 8) for turn in ((at, "brake. fluid, engine", "A"), (at + 4, "oil", "B"))]
    assert sorted(tags(timed(*turns))) == ["brake", "engine", "fluid", "oil"]


@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("La batería no carga y la batería es nueva, pero la batería falla", "batería"),
        ("У меня не сработала подушка, и подушка была новая, это подушка", "подушка"),
        ("我的气囊坏了。气囊没有打开。请检查气囊。", "气囊"),
        ("エアバッグが開きません。エアバッグを点検してください。", "エアバッグ"),
        ("My X5 stalls. The X5 is new, and an X5 should not.", "x5"),
    ],
)
def test_tags_in_any_script(text, best):
    assert tags(timed((0, text)))[0] == best


def test_counts_are_plain_counts():
    rows = timed((0, "The brake, the brakes and # [email] the tyre"))
    counts = analyze(rows)["counts"]
    assert dict(zip(column(counts, "term"), column(counts, "count"), strict=True)) == Counter(
        the=3, brake=2, tyre=1, **{"and": 1}
    )


@pytest.mark.parametrize("scoring", ["paper", "printed"])
def test_the_papers_scorings_rank_every_word_by_the_formula(index, scoring):
    tables = analyze(call("new", "app"), index, scoring=scoring, alpha=1.1)
    ranks = dict(zip(index.terms["term"].to_pylist(), index.terms["rank"].to_pylist(), strict=True))
    said = sorted((-row["count"], ranks[row["term"]]) for row in tables["counts"] if " " not in row["term"])
    pairs = [(universal, segment) for segment, (_, universal) in enumerate(said, 1)]
    scores = [(u - s) / s**1.1 if scoring == "paper" else abs(u - s) / u**1.1 for u, s in pairs]
    assert column(tables["terms"], "score") == pytest.approx(sorted(scores, reverse=True)[:10])
    assert tables["conversations"][0]["saliency"] == pytest.approx(max(scores))


def test_each_speaker_can_be_ranked_alone(index):
    tables = analyze(timed((0, "invoice, invoice, fee", "A"), (5, "fee, fee, bank", "B")), index, by_speaker=True)
    for name in ("terms", "windows"):
        assert column(tables[name], "term", speaker="A") == ["invoice", "fee"]
        assert column(tables[name], "term", speaker="B") == ["fee", "bank"]


def test_muted_terms_appear_in_no_list(index):
    tables = analyze(call("new", "accident", 30), index, mute=("Airbags", "crash"))
    listed = [*(row["term"] for name in ("terms", "windows", "alerts") for row in tables[name])]
    assert "deploy" in listed
    assert not {"airbag", "crash"} & set(listed)


def test_a_silence_of_days_gives_no_window_rows(index):
    windows = analyze(timed((1, "invoice"), (900_000, "password")), index, window=30, hop=10)["windows"]
    assert [(row["window_start"], row["window_end"], row["term"]) for row in windows] == [
        *((0, end, "invoice") for end in (10, 20, 30)),
        (899_980, 900_010, "password"),
    ]


def test_a_conversation_with_no_terms_still_gets_its_rows(index):
    for given in (index, None):
        tables = analyze(timed((0, "th- [noise]")), given)
        assert [row["is_unusual"] for row in tables["conversations"]] == [False]
