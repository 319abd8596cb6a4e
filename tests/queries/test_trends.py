import pytest

from dialogrank.queries.trends import term_history
from dialogrank.storage.output import Output
from tests.salience.talk import SUBJECTS


def new_terms(rows):
    return {term for row in rows if row["change"] == "new" for term in (row["term"], *row["related"])}


@pytest.mark.parametrize(
    "period", [(), ("--week", "2026-W13"), ("--week", "2026-03-25"), ("--since", "2026-03-23", "--until", "2026-03-29")]
)
def test_a_subject_in_two_calls_of_a_week_is_in_the_top_three(ask, period):
    [row] = [row for row in ask("trends", *period, "--json")[:3] if row["term"] == "towbar"]
    assert (row["change"], row["conversations"], row["share"]) == ("new", 2, 2 / 71)
    assert sorted(row["examples"]) == ["call-250", "call-271"]
    assert "cost" in row["related"]


def test_a_queue_rises_on_its_own_subject_and_falls_on_the_others(ask):
    rows = ask("trends", "--where", "queue=Billing", "--json")
    assert rows[0]["term"] in SUBJECTS["billing"]
    fallen = next(row for row in rows if row["change"] == "fell")
    assert fallen["term"] in SUBJECTS["service"] + SUBJECTS["app"]
    assert all(int(name[5:]) % 3 for name in fallen["examples"])
    assert ask("trends", "--where", "queue!=app,service", "--json") == rows


def test_a_queue_in_a_week_is_compared_with_its_other_weeks(ask):
    printed = ask("trends", "--where", "queue=service", "--week", "2026-W13")
    assert printed.startswith("24 conversations (queue=service from 2026-03-23 before 2026-03-30) against 70 others")


def test_roles_and_acts_narrow_the_words(ask):
    for narrowing in (("--role", "customer"), ("--acts", "question"), ("--acts", "question", "--role", "b")):
        assert {"towbar", "voucher"} & new_terms(ask("trends", *narrowing, "--json")) == {"towbar"}
    assert {"towbar", "voucher"} & new_terms(ask("trends", "--role", "Agent", "--json")) == {"voucher"}


def test_an_earlier_index_can_be_the_other_side(ask, folders):
    assert {"towbar", "voucher"} <= new_terms(ask("trends", "--against", folders / "earlier", "--json"))
    assert ask("trends", "--against", folders / "out", "--json") == []


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--where team=x", "they have: Queue"),
        ("--where queue=sales", "app, billing, service"),
        ("--where queue", "looks like"),
        ("--week 2020-W01", "no conversation is in the slice"),
        ("--since 2020-01-01", "nothing to compare with"),
        ("--acts song", "question"),
        ("--role pilot", "agent"),
    ],
)
def test_a_question_with_no_answer_says_why(ask, flags, cause):
    assert cause.lower() in ask("trends", *flags.split()).lower()


def test_history_counts_conversations_by_week(folders):
    rows = term_history(Output(folders / "out"), ["towbars"]).to_pylist()
    assert [(str(row["period"]), row["conversations"], row["all_conversations"]) for row in rows] == [
        ("2026-03-02", 0, 70),
        ("2026-03-09", 0, 70),
        ("2026-03-16", 0, 70),
        ("2026-03-23", 2, 71),
    ]


def test_a_misspelt_value_among_others_is_not_passed_over(command, demo):
    assert "no conversation has queue=biling;" in command("trends", demo, "--where", "queue=biling,service")[2]
