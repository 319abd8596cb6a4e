import csv
import json
import random

import numpy as np
import pytest

from dialogrank import Output
from dialogrank.cli.main import main
from dialogrank.queries.differences import intervals, marks
from tests.attention.talk import turns
from tests.processes import EXAMPLES, write_lines

RULES = EXAMPLES.parent / "rules.toml"
ASKED = ["When will my parcel arrive?", "when is the parcel going to arrive?", "Can I change my password?"]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """Six agents with 45 calls each. Ben skips the notice in a third of his, and one caller is furious."""
    root, draw, rows = tmp_path_factory.mktemp("attention"), random.Random(0), []
    for number in range(270):
        agent = ["Ben", "=Ann", "Cy", "Di", "Ed", "Flo"][number % 6]
        notice = "This call is recorded." * (number % 18 != 0)
        lines = [f"S1: Thank you for calling. {notice} How can I help you today?", "S2: Hi, can you help me?"]
        lines += ["S1: Of course.", f"S2: {draw.choice(ASKED)}", "S1: Yes, that will be done for you on Monday."]
        lines += ["S2: This is outrageous! Get me your manager."] * (number == 7)
        lines += ["S1: Is there anything else I can help you with?", "S2: No, thanks."]
        spelled = "ben " if number % 24 == 0 else agent
        rows += [row | {"agent": spelled} for row in turns(*lines, name=f"c{number}", seconds=draw.randint(4, 9))]
    source = write_lines(root / "calls.jsonl", rows)
    assert main(["analyze", str(source), "-o", str(root / "out"), "--rules", str(RULES)]) == 0
    return root / "out"


def rows_of(command, *arguments):
    status, printed, errors = command(*arguments, "--json")
    assert status == 0, errors
    return [json.loads(line) for line in printed.splitlines()]


def test_the_worst_conversation_comes_first_with_its_reasons(out, command):
    worst = rows_of(command, "flags", out)[0]
    assert (worst["conversation_id"], worst["rules"]) == ("c7", ["escalation", "upset"])
    assert worst["quotes"] == ["Get me your manager.", "This is outrageous!"]
    assert "c7" not in command("flags", out, "--where", "agent=Cy")[1]


def test_rules_on_stored_results_give_the_flags_of_an_analysis(out, command):
    stored = [row for row in Output(out).table("flags").to_pylist() if row["rule"] == "recording-notice"]
    assert len(stored) == 15
    assert rows_of(command, "flags", out, "--rules", RULES) == sorted(stored, key=lambda row: row["conversation_id"])
    assert "recording-notice: 15 flags in 15 of 270" in command("flags", out, "--rules", RULES)[1]


def test_questions_are_grouped_by_meaning_without_greetings(out, command):
    groups = rows_of(command, "questions", out)
    assert [sorted(group["wordings"]) for group in groups] == [ASKED[:2], ASKED[2:]]
    assert sum(group["count"] for group in groups) == 270


def test_the_scorecard_marks_only_the_agent_who_skips_the_notice(out, command):
    rows = rows_of(command, "scorecard", out, "--by", "Agent")
    assert {(row["conversations"], row["inferred_roles"]) for row in rows} == {(45, 45)}
    found = [(row["agent"], name, value) for row in rows for name, value in row.items() if "_mark" in name and value]
    assert found == [("Ben", "recording-notice_rate_mark", "higher")]
    assert "inferred" in command("scorecard", out)[1]
    assert [line[0] for line in csv.reader(command("scorecard", out, "--csv")[1].splitlines())][1] == "'=Ann"


def test_the_demo_has_an_upset_caller_and_a_missed_notice(demo, command):
    assert any("upset" in row["rules"] for row in rows_of(command, "flags", demo))
    missed = [row["conversation_id"] for row in rows_of(command, "flags", demo, "--rules", RULES) if row["missing"]]
    assert missed == ["call-012", "call-031", "call-044"]


@pytest.mark.parametrize(("calls", "agents", "themes"), [(50, 6, 6), (300, 10, 20), (40, 2, 1)])
def test_neither_chance_nor_a_mix_of_themes_is_marked(calls, agents, themes):
    marked = 0
    for seed in range(20):
        draw = np.random.default_rng(seed)
        theme = draw.integers(0, themes, calls)
        agent = np.where(draw.random(calls) < 0.8 * (seed % 2), theme % agents, draw.integers(0, agents, calls))
        measures = [1.0 * (draw.random(calls) < rate * (1 + theme % 3)) for rate in (0.01, 0.05, 0.3)]
        measures += [draw.lognormal(theme % 4, 1.5), draw.poisson(0.2 + theme % 2)]
        marked += any(marks(values, agent, theme, agents, len(measures)).any() for values in measures)
    assert marked <= 1


@pytest.mark.parametrize("size", [3, 10, 100])
def test_an_interval_holds_the_true_mean_19_times_in_20(size):
    groups = np.arange(4000 * size) % 4000
    _, lows, highs = intervals(np.random.default_rng(0).normal(5, 2, len(groups)), groups, 4000, is_rate=False)
    assert np.mean((lows < 5) & (highs > 5)) == pytest.approx(0.95, abs=0.012)
