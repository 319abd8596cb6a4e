import csv
import io
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from dialogrank import api
from dialogrank.cli.main import main
from dialogrank.queries.digest_text import ITEM, as_markdown, as_text, tidied
from dialogrank.queries.names import person_key
from tests.meetings.talk import LECTURE, PLANNING


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("meetings")
    files = {
        "GMT20240813-140000_roof.txt": PLANNING,
        "2024-08-20_243/floor.txt": PLANNING.replace("Ben Okoro", "ben okoro").replace("Friday", "Monday"),
        "glaciers.txt": LECTURE,
    }
    for name, script in files.items():
        (folder / "in" / name).parent.mkdir(exist_ok=True)
        (folder / "in" / name).write_text(script)
    assert main(["analyze", str(folder / "in"), "-o", str(folder / "out"), "--model", "fast"]) == 0
    return str(folder / "out")


@pytest.fixture
def digest(out, capsys):
    def run(*arguments):
        capsys.readouterr()
        main(["digest", out, *arguments])
        printed = capsys.readouterr()
        return printed.out + printed.err

    return run


def test_one_meeting_is_one_page(digest):
    page = " ".join(digest("roof").split())
    pieces = ["2024-08-13 14:00 UTC", "Who spoke: Ana Ruiz", "Chapters 0:00", "Decisions", "We've decided to go with"]
    places = [page.index(piece) for piece in [*pieces, "Actions Ben Okoro", "(due by Friday)", "Cleo Marsh -"]]
    assert places == sorted(places)
    assert "## Decisions\n\nNone found." in digest("glaciers", "--markdown")
    assert [action["person"] for action in json.loads(digest("roof", "--json"))["actions"]] == [
        "Ben Okoro",
        "Cleo Marsh",
    ]
    assert {row["kind"] for row in csv.DictReader(io.StringIO(digest("roof", "--csv")))} >= {"decision", "action"}


def test_across_meetings_one_person_spelled_two_ways_is_one(digest):
    rows = [json.loads(line) for line in digest("--role", "Okoro, Ben", "--json").splitlines()]
    assert [(row["date"], row["person"], row["due"]) for row in rows] == [
        ("2024-08-13", "Ben Okoro", "by Friday"),
        ("2024-08-20", "Ben Okoro", "by Monday"),
    ]
    assert digest().count("\nBen Okoro\n") == 1
    assert digest("--since", "2024-08-15").startswith("Decisions: 1. Actions: 2.")
    assert digest("--by", "subject", "--markdown").count("\n## ") == 1


def test_an_id_that_is_unknown_or_ambiguous_is_refused_with_some_that_exist(digest):
    assert "no conversations have 'budget'" in digest("budget")
    assert "3 conversations have '.txt'" in digest(".txt")
    assert "cannot go with an ID" in digest("roof", "--since", "2024-01-01")


def test_a_folder_from_before_highlights_says_so(capsys):
    assert main(["digest", str(Path(__file__).parents[1] / "golden/v1/output")]) == 1
    assert "analyze it again" in capsys.readouterr().err


def test_what_was_said_stays_text():
    lines = [(ITEM, "![x](http://a.example) <b>\x1b[2J\n# big")]
    assert as_markdown(lines) == r"- !\[x\](http\://a.example) \<b\> \[2J \# big"
    assert "\x1b" not in as_text(lines)


def test_quotes_lose_fillers_and_stutters_but_not_their_sense():
    assert tidied("Okay, so um, I'll I'll send the th- the pre- and post-test, uh, by 10 10.") == (
        "I'll send the pre- and post-test, by 10 10."
    )


@pytest.mark.parametrize("other", ["sian.lee", "Lee, Siân", "SIÂN  LEE (she/her)", "Sian Lee AM", "Dr Siân Lee"])
def test_spellings_of_one_name(other):
    assert person_key(other) == person_key("Siân Lee") != person_key("Siân Lee (2)")


@pytest.mark.parametrize(
    ("name", "header", "date"),
    [
        ("GMT20240813-140000_Recording.transcript.txt", "", (2024, 8, 13, 14)),
        ("2024-08-13_243/transcript.txt", "", (2024, 8, 13)),
        ("2024-08-13 09.30.05 Weekly/chat.txt", "", (2024, 8, 13, 9, 30, 5)),
        ("2023-01-01/sync 2024-08-13 at 2.15 PM.txt", "", (2024, 8, 13, 14, 15)),
        ("2023-01-01/2024_08_13.txt", "", (2024, 8, 13)),
        ("2024-08-13.txt", "Date: 2024-02-01\n", (2024, 2, 1)),
        ("order-120240813.txt", "", ()),
        ("2024-13-08.txt", "", ()),
    ],
)
def test_a_date_comes_from_the_name_of_the_file_or_its_folder(tmp_path, name, header, date):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(header + PLANNING)
    found = api.read_transcripts(tmp_path / name).records["started_at"][0].as_py()
    assert found == (datetime(*date, tzinfo=UTC) if date else None)
