import random

import pytest

import dialogrank
from dialogrank import DialogrankError, Rule, SalienceSettings, Settings, read_rules
from dialogrank.analyses.branches import Branch
from dialogrank.data.ipc import concat_named
from tests.attention.talk import analyzed, turns
from tests.helpers import assert_same_rows, chunk_of, random_cuts, random_rows


def flagged(rule, *lines):
    return [row["quote"] for row in analyzed("flags", *lines, rules=[rule]) if row["rule"] == rule.name]


@pytest.mark.parametrize(
    ("phrase", "said", "matches"),
    [
        ("call is recorded", "All calls are being RECORDED.", True),
        ("call is recorded", "This call's recorded.", True),
        ("call is recorded", "This call is not recorded.", False),
        ("call is recorded", "Your call is next. Recorded music will play.", False),
        ("pay", "I paid it.", True),
        ("cancel", "Please don't cancel it.", False),
        ("cancel", "no i want a cancellation", True),
        ("cancel", "I didn't like it, so cancel it.", True),
        ("do not agree", "I really don’t agree", True),
        ("do not agree", "I do agree", False),
        ("manager", "I can manage.", False),
        ("car", "My card is new.", False),
        ("a+ (rating", "It has an A+ rating", True),
        ("退款", "我想要退款谢谢", True),
    ],
)
def test_a_phrase_matches_in_any_inflection_unless_negated(phrase, said, matches):
    assert bool(flagged(Rule("mine", says=[phrase]), f"A: {said}")) == matches


def test_a_phrase_may_run_from_one_caption_into_the_next():
    lines = ["A: hello this call may", "B: hi", "A: be recorded for training", "A: so how are you"]
    assert flagged(Rule("mine", says=["call may be recorded"]), *lines) == ["be recorded for training"]


def test_examples_match_by_meaning_unless_negated():
    rule = Rule("mine", like=["you will get your money back", "I have refunded it in full"], role="agent")
    lines = ["agent: Hello. We will give you a full refund.", "agent: You will not get your money back."]
    lines += ["agent: The shop opens at nine.", "customer: You will get your money back."]
    assert flagged(rule, *lines) == ["We will give you a full refund."]


CALL = ["agent: Hello there.", "customer: The code is blue.", "agent: The code is red.", "agent: Goodbye now."]


@pytest.mark.parametrize(
    ("limits", "quotes"),
    [
        ({}, ["The code is blue.", "The code is red."]),
        ({"role": "agent"}, ["The code is red."]),
        ({"within": 15}, ["The code is blue."]),
        ({"last": 20}, ["The code is red."]),
        ({"required": True, "role": "agent"}, []),
        ({"required": True, "role": "agent", "within": 15}, ["Hello there."]),
        ({"required": True, "last": 10}, ["Goodbye now."]),
        ({"before": "red", "role": "customer"}, []),
        ({"before": "blue", "role": "agent"}, ["The code is blue."]),
        ({"before": "green", "role": "nobody"}, []),
    ],
)
def test_limits_and_requirements(limits, quotes):
    others = [Rule(colour, says=colour, enabled=False) for colour in ("red", "blue", "green")]
    rows = analyzed("flags", *CALL, rules=[Rule("mine", says="code", **limits), *others])
    assert [row["quote"] for row in rows] == quotes
    assert all(row["missing"] == bool(limits.keys() & {"required", "before"}) for row in rows)


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("customer: This is a disgrace, I have had enough of your excuses!", "upset"),
        ("Speaker 2: put me through to whoever is in charge", "escalation"),
        ("Caller: I'd like to end my gym membership.", "cancellation"),
        ("customer: I rang about this twice last week.", "repeat-contact"),
        ("customer: Why was my claim refused?", "unanswered"),
        ("agent: I can put you through to a manager, or you can cancel.", None),
        ("customer: Please do not close my account.", None),
    ],
)
def test_built_in_rules(line, rule):
    found = [row["rule"] for row in analyzed("flags", line)]
    assert rule in found if rule else not found


def test_the_shared_wordings(shared):
    flags = dialogrank.analyze(shared / "cases/results/wordings.csv")["flags"].to_pylist()
    found = {(row["conversation_id"], row["rule"]) for row in flags if row["rule"] != "upset"}
    assert found == {(f"yes-{n}", "cancellation") for n in (1, 2, 3)} | {(f"boss-{n}", "escalation") for n in (1, 2)}


def test_live_alerts_come_at_once_and_once_for_each_speaker():
    notice = Rule("notice", says="recorded", role="agent", within=15, required=True, alert=True)
    rows = turns("agent: Hello.", "customer: This is ridiculous!", "agent: Sorry.", "customer: This is a joke!")
    live = dialogrank.Live(dialogrank.build_index(rows), rules=[notice])
    steps = [*(live.feed([row]) for row in rows), live.close()]
    alerts = [[row["term"] for row in step["alerts"].to_pylist() if row["kind"] == "rule"] for step in steps]
    assert alerts == [[], ["upset"], ["notice"], [], []]


def test_watched_terms_match_in_any_inflection():
    rows = turns("A: I cancelled it, as I could not manage, and I paid.")
    alerts = dialogrank.analyze(rows, settings=SalienceSettings(watch=("cancel", "manager", "pay")))["alerts"]
    assert [row["term"] for row in alerts.to_pylist() if row["kind"] == "watch"] == ["cancel", "pay"]


@pytest.mark.parametrize("seed", range(6))
def test_rows_are_the_same_under_any_chunking(seed):
    rules = [
        Rule("plain", says=["brake", "yeah so", "you know"], alert=True),
        Rule("meaning", like="the engine oil", threshold=0.3, role="customer", within=60),
        Rule("late", says="okay", last=20, alert=True),
        Rule("opening", says="right", required=True, within=12, role="a", alert=True),
        Rule("closing", says="well", required=True, last=8),
        Rule("ever", says="refund", required=True, role="agent"),
        Rule("first", says="think", before="plain"),
    ]
    rows, draw = random_rows(seed, conversations=5, turns=60), random.Random(seed)
    for row in (row for row in rows if "text" in row and draw.random() < 0.2):
        row["text"] = draw.choice(["This is outrageous!", "How can I help you today?", "Get me your manager."])
    chunk, branch = chunk_of(rows), Branch(Settings(model="fast", rules=rules), None, ("acts",))
    whole, state, pieces = branch.advance(chunk, {})[0], {}, []
    for piece in random_cuts(chunk, seed):
        found, state = branch.advance(piece, state)
        pieces.append(found)
    assert len(whole["flags"]["rule"].unique()) >= 5
    assert_same_rows(concat_named(pieces), whole)


def test_a_file_changes_built_in_rules_and_adds_its_own(tmp_path):
    text = '[Upset]\nAlert = false\n\n[check first]\nsays = "date of birth"\nRole = "Agent"\nbefore = ["balance"]\n'
    (tmp_path / "rules.toml").write_text(text, "utf-16")
    tables = dialogrank.analyze(
        turns("agent: Your balance is low.", "user: This is ridiculous!"), rules=tmp_path / "rules.toml"
    )
    assert sorted(tables["flags"]["rule"].to_pylist()) == ["check first", "upset"]
    assert "rule" not in tables["alerts"]["kind"].to_pylist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[a]\nsays = ["x"\n', "line 2"),
        ("[a]\nsays = “x”\n", "line 2.*straight quotes"),
        ('[a]\nsays = "x"\n[b]\n\nsay = "x"', "line 5.*did you mean `says`"),
        ('[a]\nsays = "x"\nwithin = "30 s"', "line 3.*number of seconds"),
        ('[a]\nsays = "x"\nwithin = -1', "line 3.*number of seconds"),
        ('[a]\nsays = ["?"]', "line 2.*texts in quotes"),
        ('\n[a]\nrole = "agent"', "line 2.*nothing to match"),
        ('[a]\nsays = "x"\nbefore = "b"', "line 3.*rule that is not there"),
        ('[a]\nsays = "x"\nwithin = 3\nlast = 3', "line 1.*only one of"),
        ('[a]\nsays = "x"\n[A]\nsays = "x"', "line 3.*earlier rule"),
        ('says = "x"', "line 1.*not a rule"),
        ("# nothing", "no rules"),
    ],
)
def test_a_bad_file_gets_its_line_and_the_cause(tmp_path, text, message):
    (tmp_path / "rules.toml").write_text(text, "utf-8")
    with pytest.raises(DialogrankError, match=f"rules.toml.*{message}"):
        read_rules(tmp_path / "rules.toml")


def test_no_one_in_a_meeting_is_taken_for_a_customer():
    lines = [f"{name}: Good morning." for name in "ABCD"]
    assert not analyzed("flags", *lines, "B: This is ridiculous!")
    assert analyzed("flags", *lines, "customer: This is ridiculous!")
