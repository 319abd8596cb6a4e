import pytest

import dialogrank
from tests.attention.talk import analyzed, turns


@pytest.mark.parametrize(
    ("lines", "status", "answer"),
    [
        (["customer: When does the shop open?", "agent: At nine."], "answered", "At nine."),
        (["customer: Is there a fee?", "agent: No, it is free.", "agent: Have a nice day."], "answered", "No, it is"),
        (["customer: Why is my bill so high?", "agent: Thank you for calling. Goodbye."], "unanswered", None),
        (["A: Who signs the lease?", "B: Let's move on to the training plan."], "unanswered", None),
        (["customer: Where is my parcel?"], "unanswered", None),
        (
            [
                "customer: Can you move my flight to Friday?",
                "agent: Sure, can I have your booking reference?",
                "customer: It is on the letter, one moment.",
                "agent: Your flight is now on Friday.",
            ],
            "answered",
            "Your flight is now on Friday.",
        ),
    ],
)
def test_a_question_is_linked_to_its_answer(lines, status, answer):
    tables = dialogrank.analyze(turns(*lines, seconds=3))
    questions = tables["questions"].to_pylist()
    assert questions[0]["status"] == status
    assert questions[0]["answer_text"] is None if answer is None else questions[0]["answer_text"].startswith(answer)
    for speaker in tables["speakers"].to_pylist():
        left = [row for row in questions if (row["speaker"], row["status"]) == (speaker["speaker"], "unanswered")]
        assert speaker["unanswered_questions"] == len(left)


def test_a_tag_after_which_the_speaker_goes_on_is_not_left_open():
    line = "A: The disk is full, right? So we delete the old logs first and then we start the import again tonight."
    assert [row["status"] for row in analyzed("questions", line)] == ["rhetorical"]


def test_what_ends_in_a_question_mark_is_a_question():
    [act] = analyzed("acts", "A: I wonder whether you could tell us about the book?")
    assert act["act"] == "question"


def test_the_shared_cases(shared):
    tables = dialogrank.analyze(shared / "cases/results/questions.csv")
    rows = tables["questions"].to_pylist()
    assert sorted(row["conversation_id"] for row in rows if row["status"] == "unanswered") == ["dodged", "ignored"]
    assert sum(row["conversation_id"] == "unpunctuated" for row in rows) == 3
