import pytest

from dialogrank import api
from dialogrank.highlights.owners import due_in, owner_of
from tests.meetings.talk import LECTURE, PLANNING, REFUND_THEN_PASSWORD, turns


def highlights(script, kind):
    rows = api.analyze(turns(script), skip=("acts", "themes", "sentiment"))["highlights"].to_pylist()
    return [row for row in rows if row["kind"] == kind]


def test_a_meeting_gives_its_decision_and_its_actions_with_owner_and_due_date():
    assert [row["text"][:22] for row in highlights(PLANNING, "decision")] == ["Okay, so we've decided"]
    actions = [(row["speaker"], row["owner"], row["due"]) for row in highlights(PLANNING, "action")]
    assert actions == [("Ben Okoro", "Ben Okoro", "by Friday"), ("Ana Ruiz", "Cleo Marsh", "next week")]


def test_a_lecture_has_key_points_but_no_decisions_or_actions():
    assert highlights(LECTURE, "key")
    assert highlights(LECTURE, "decision") == highlights(LECTURE, "action") == []


def test_a_service_call_gives_the_problem_and_the_agents_promise():
    assert any("still have not had my refund" in row["text"] for row in highlights(REFUND_THEN_PASSWORD, "key"))
    assert [(row["owner"], row["due"]) for row in highlights(REFUND_THEN_PASSWORD, "action")] == [
        ("agent", "by tomorrow")
    ]


def test_a_quote_that_points_back_comes_with_what_it_points_to():
    script = (
        PLANNING
        + "Ana Ruiz: Somebody has to chase the insurer for the claim form.\nCleo Marsh: I'll do that by Monday."
    )
    last = highlights(script, "action")[-1]
    assert (last["owner"], last["context"]) == ("Cleo Marsh", "Somebody has to chase the insurer for the claim form.")


@pytest.mark.parametrize(
    ("text", "owner"),
    [
        ("I’ll do it.", "Ana"),
        ("Could you book the room?", "Ben"),
        ("Okay, Dev, can you book the room?", "Dev Patel"),
        ("Can you book the room, Noor?", "Noor"),
        ("So Dev is going to book the room.", "Dev Patel"),
        ("The treasurer will pay the deposit.", "treasurer"),
        ("That will need doing.", None),
        ("We'll book the room.", None),
    ],
)
def test_owners(text, owner):
    assert owner_of(text, "Ana", None, "Ben", ["Ana", "Ben", "Dev Patel"]) == owner


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("I'll send today's notes by the end of the week.", "by the end of the week"),
        ("It will arrive within 3-5 business days.", "within 3-5 business days"),
        ("I'll ring them on Tuesday morning.", "on Tuesday morning"),
        ("I'll go by the book.", None),
    ],
)
def test_due_dates(text, due):
    assert due_in(text) == due
