import csv
import json

import pytest

import dialogrank
from dialogrank.cli.main import main
from dialogrank.errors import DialogrankError
from dialogrank.themes.file import read_themes
from tests.golden import folders
from tests.pipelines.archives import files_with
from tests.processes import write_lines
from tests.themes.gym import USUAL, gym_calls, themes_by_reason

QUICK = ("--skip", "acts")
OWN = """
[Leaving us]
replaces = ["Cancel membership"]

[Access]
replaces = ["password reset"]
examples = ["I have lost my locker key", "the key to my locker is gone"]
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """In the last of four weeks, many more people forget their password."""
    root = tmp_path_factory.mktemp("themes")
    source = write_lines(root / "calls.jsonl", gym_calls(120) + gym_calls(30, ["password"], "b", range(21, 28)))
    assert main(["analyze", str(source), "-o", str(root / "out"), *QUICK]) == 0
    return root / "out"


def rows_of(printed):
    return [json.loads(line) for line in printed[1].splitlines()]


def themes_of(rows, folder, column="theme"):
    return themes_by_reason(
        dialogrank.analyze(rows, dialogrank.load_index(folder), skip=["acts"])["conversations"], column
    )


def test_themes_are_counted_with_examples_and_growth(command, out):
    rows = rows_of(command("themes", out, "--json"))
    assert [(row["conversations"], row["change"]) for row in rows] == [(60, "rose"), (30, None), (30, None), (30, None)]
    assert all(name.endswith("password") for name in rows[0]["examples"]) and "password" in rows[0]["terms"]
    assert "rose from" in command("themes", out)[1] and "reset-password" in command("themes", out, "Reset password")[1]
    assert len(list(csv.DictReader(command("themes", out, "--csv", "--until", "2026-03-08")[1].splitlines()))) == 4
    assert "no theme here is called" in command("themes", out, "towels")[2]


@pytest.mark.parametrize("options", [(), ("--previous",)])
def test_a_theme_that_grew_is_the_one_trend_and_its_terms_go_with_it(command, out, options):
    [row] = rows_of(command("trends", out, *options, "--json"))
    assert (row["kind"], row["term"], row["change"]) == ("theme", "reset password", "rose")
    assert row["related"] and all(name.endswith("password") for name in row["examples"])
    assert (row["other_conversations"] < 15) == bool(options)


def test_weeks_that_are_alike_have_no_trends(command, out):
    assert "Nothing changed" in command("trends", out, "--week", "2026-03-16", "--previous")[1]


def test_an_update_keeps_ids_and_reports_a_new_reason(command, tmp_path):
    first, later, index = gym_calls(100), gym_calls(20, [*USUAL, "sauna", "sauna", "sauna"], "b"), tmp_path / "index"
    command("index", write_lines(tmp_path / "a.jsonl", first), "-o", index)
    before = themes_of(first, index, "theme_id")
    printed = command("index", write_lines(tmp_path / "b.jsonl", later), "-o", index, "--update")[1]
    after = themes_of(first + later, index, "theme_id")
    assert "5, of which 1 new: sauna" in printed
    assert len(after.pop("sauna")) == 1 and after == before


def test_forgetting_removes_a_conversations_quotes_and_keeps_the_themes(command, tmp_path):
    odd = {"conversation_id": "odd", "speaker": "customer", "text": "I want to cancel my zeppelin membership"}
    out = tmp_path / "out"
    command("analyze", write_lines(tmp_path / "a.jsonl", [*gym_calls(40), odd]), "-o", out, *QUICK)
    before = themes_of(gym_calls(40), out / "index", "theme_id")
    assert any("themes" in str(file) for file in files_with(out, "zeppelin"))
    assert command("forget", "odd", "-o", out)[0] == 0
    assert files_with(out, "zeppelin") == [] and themes_of(gym_calls(40), out / "index", "theme_id") == before


def test_a_users_themes_apply_to_stored_results_and_outlive_an_update(command, out, tmp_path):
    (own := tmp_path / "themes.toml").write_text(OWN)
    counts = {row["theme"]: row["conversations"] for row in rows_of(command("themes", out, "--themes", own, "--json"))}
    assert (counts["Leaving us"], counts["Access"], len(counts)) == (30, 90, 3)

    index = tmp_path / "index"
    command("index", write_lines(tmp_path / "a.jsonl", gym_calls(40)), "-o", index, "--themes", own)
    command("index", write_lines(tmp_path / "b.jsonl", gym_calls(8, prefix="b")), "-o", index, "--update")
    found = themes_of(gym_calls(12, prefix="c"), index)
    assert (found["cancel"], found["password"], found["locker"]) == ({"Leaving us"}, {"Access"}, {"Access"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[A]\nreplaces = [cancel]", "line 2"),
        ("\n[A]\nexample = ['x']", "line 2: 'A' has 'example'"),
        ("[A]\nexamples = [1]", "texts in quotes"),
        ("[A]", "needs `replaces` or `examples`"),
        ("name = 'x'", "not a theme"),
        ("[A]\nreplaces = 'x'\n[B]\nreplaces = 'X'", "so does 'A'"),
    ],
)
def test_a_bad_file_of_themes_gets_its_line_and_cause(tmp_path, text, cause):
    (tmp_path / "themes.toml").write_text(text)
    with pytest.raises(DialogrankError, match=cause):
        read_themes(tmp_path / "themes.toml")


def test_too_few_conversations_are_said_to_be(command, tmp_path):
    printed = command("analyze", write_lines(tmp_path / "a.jsonl", gym_calls(5)), "-o", tmp_path / "out", *QUICK)[1]
    assert "too few conversations" in printed and "too few conversations" in command("themes", tmp_path / "out")[2]


@pytest.mark.parametrize("version", folders.VERSIONS[:1])
def test_an_output_from_before_themes_says_so_and_can_be_searched(command, tmp_path, version):
    output = folders.restore(version, tmp_path) / "output"
    assert "has no themes" in command("themes", output)[2]
    assert "tire" in command("search", output, "puncture on my tyre")[1]
