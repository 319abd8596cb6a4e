import pytest

from dialogrank import Output, load_index
from dialogrank.queries.trends import term_history, trends
from tests.processes import write_lines
from tests.salience.talk import SUBJECTS


def new_terms(rows):
    return {term for row in rows if row["change"] == "new" for term in (row["term"], *row["related"])}


@pytest.mark.parametrize(
    "period", [(), ("--week", "2026-W13"), ("--week", "2026-03-25"), ("--since", "2026-03-23", "--until", "2026-03-29")]
)
def test_a_new_subject_in_six_calls_of_a_week_is_listed(ask, period):
    [row] = [row for row in ask("trends", *period, "--json")[:3] if row["term"] == "towbar"]
    assert (row["change"], row["conversations"], row["share"]) == ("new", 6, 6 / 71)
    assert row["examples"] and all(int(name[5:]) % 5 == 0 for name in row["examples"])
    assert "cost" in row["related"]


def test_a_queue_rises_on_its_own_subject_and_falls_on_the_others(ask):
    rows = ask("trends", "--where", "queue=Billing", "--json")
    assert rows[0]["kind"] == "theme" and rows[0]["related"][0].split()[0] in SUBJECTS["billing"]
    rows = ask("trends", "--where", "queue=Billing", "--all", "--json")
    fallen = next(row for row in rows if row["change"] == "fell")
    assert fallen["term"] in SUBJECTS["service"] + SUBJECTS["app"]
    assert all(int(name[5:]) % 3 for name in fallen["examples"])
    assert ask("trends", "--where", "queue!=app,service", "--all", "--json") == rows


def test_a_queue_in_a_week_is_compared_with_its_other_weeks(ask):
    printed = ask("trends", "--where", "queue=service", "--week", "2026-W13")
    assert printed.startswith("24 conversations (queue=service from 2026-03-23 before 2026-03-30) against 70 others")


def test_roles_and_acts_narrow_the_words(ask):
    for narrowing in (("--role", "customer"), ("--acts", "question"), ("--acts", "question", "--role", "b")):
        assert {"towbar", "voucher"} & new_terms(ask("trends", *narrowing, "--json")) == {"towbar"}
    assert {"towbar", "voucher"} & new_terms(ask("trends", "--role", "Agent", "--json")) == {"voucher"}


def test_an_earlier_index_can_be_the_other_side(ask, folders):
    assert {"towbar", "voucher"} <= new_terms(ask("trends", "--against", folders / "earlier", "--all", "--json"))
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
        ("2026-03-23", 6, 71),
    ]


def test_a_misspelt_value_among_others_is_not_passed_over(command, demo):
    assert "no conversation has queue=biling;" in command("trends", demo, "--where", "queue=biling,service")[2]


def a_week(number, day, losers=2):
    texts = ["I have lost my gift card."] * losers + [f"About the {n}th invoice, and the warranty." for n in range(10)]
    return [
        {"conversation_id": f"week{number}-{n}", "text": text, "started_at": f"2026-11-{day:02}"}
        for n, text in enumerate(texts)
    ]


@pytest.mark.parametrize("losers", [2, 9])
def test_a_slice_has_the_same_counts_however_the_folder_was_built(command, tmp_path, losers):
    """Only both weeks together say "gift card" often enough for it to be learned as a phrase."""
    weeks = [
        write_lines(tmp_path / f"in/{n}.jsonl", rows) for n, rows in enumerate([a_week(1, 2), a_week(2, 16, losers)])
    ]
    for week in weeks:
        assert command("analyze", week, "-o", tmp_path / "appended", "--append")[0] == 0
    assert command("analyze", *weeks, "-o", tmp_path / "whole")[0] == 0
    appended, whole = (Output(tmp_path / name) for name in ("appended", "whole"))
    assert term_history(appended, ["gift card"])["conversations"].to_pylist() == [2, losers]
    assert trends(appended, with_chance=True).table == trends(whole, with_chance=True).table
    assert "new" not in trends(appended, with_chance=True).table["change"].to_pylist()


def test_a_phrase_that_an_update_no_longer_ranks_has_not_fallen_to_nothing(command, tmp_path):
    first = [{"conversation_id": f"a{n}", "text": "so I have lost my gift card, as I said to you"} for n in range(9)]
    later = [{"conversation_id": f"b{n}", "text": "a gift, a card"} for n in range(60)]
    assert command("index", write_lines(tmp_path / "a.jsonl", first), "-o", tmp_path / "index")[0] == 0
    assert "gift card" in load_index(tmp_path / "index").terms["term"].to_pylist()
    printed = command("index", write_lines(tmp_path / "b.jsonl", later), "-o", tmp_path / "index", "--update")[1]
    assert "gift card" not in load_index(tmp_path / "index").terms["term"].to_pylist() and "to 0%" not in printed


@pytest.mark.parametrize("date", ["2062-11-16", "2027-06-01"])
def test_one_wrong_date_does_not_become_the_latest_week(command, tmp_path, date):
    rows = [*a_week(1, 2), *a_week(2, 16), {"conversation_id": "odd", "text": "hello", "started_at": date}]
    assert command("analyze", write_lines(tmp_path / "calls.jsonl", rows), "-o", tmp_path / "out")[0] == 0
    found = trends(Output(tmp_path / "out"))
    assert found.conversations == 12 and found.chosen.until.date().isoformat() == "2026-11-17"
