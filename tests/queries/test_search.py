import csv
import json

import pytest

from dialogrank import Output
from dialogrank.cli.main import main
from dialogrank.queries.explain import rare_terms, unusual_passages
from dialogrank.queries.search import results
from tests.processes import write_lines
from tests.themes.gym import gym_calls

SAID = {
    "stalled": ("customer", "The car won't start."),
    "joined": ("customer", "We should ship EIP-8037 soon."),
    "bare": ("customer", "I think 8037 is not ready."),
    "apart": ("agent", "The review of EIP 8037 is late."),
    "refund": ("customer", "Can you give me my money back?"),
    "order": ("agent", "=SUM(1) Back then the money was short."),
    "misheard": ("customer", "Our cooper netties cluster is down."),
    "chinese": ("customer", "我的安全气囊没有打开"),
    "odd": ("customer", "Hello there. A parrot is loose in the pool, and the parrot bit my frend at bay k7x22."),
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    root = tmp_path_factory.mktemp("search")
    rows = [{"conversation_id": name, "speaker": speaker, "text": text} for name, (speaker, text) in SAID.items()]
    (root / "aliases.txt").write_text("kubernetes: cooper netties")
    source = write_lines(root / "calls.jsonl", gym_calls(40) + rows)
    options = ["--model", "fast", "--aliases", str(root / "aliases.txt")]
    assert main(["analyze", str(source), "-o", str(root / "out"), *options]) == 0
    return root / "out"


@pytest.fixture(params=["whole", "scanned"])
def find(request, out, command, monkeypatch):
    """A large output is scanned for likely passages first, and must give the same."""
    if request.param == "scanned":
        monkeypatch.setattr(results, "WHOLE_WORDS", 0)

    def run(*arguments, column="conversation_id"):
        status, printed, errors = command("search", out, *arguments, "--json")
        return errors if status else [json.loads(line)[column] for line in printed.splitlines()]

    return run


@pytest.mark.parametrize("query", ["EIP-8037", "eip 8037", "8037", "EIP8037"])
def test_the_spellings_of_an_identifier_find_each_other(find, query):
    assert sorted(find(query)[:3]) == ["apart", "bare", "joined"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [("refund", "refund"), ("vehicle trouble", "stalled"), ("kubernetes", "misheard"), ("安全气囊", "chinese")],
)
def test_other_words_find_it(find, query, expected):
    assert find(query)[0] == expected


def test_a_flat_battery_finds_a_car_that_will_not_start(command, out):
    assert "The car won't start." in command("search", out, "my battery is flat", "-n", 3)[1]


def test_a_quoted_phrase_must_be_there(find):
    assert find('"money back"') == ["refund"] and find('"back money"') == []
    assert find('"kubernetes cluster"') == ["misheard"]


def test_filters_narrow_it(find):
    assert find("8037", "--role", "Agent") == ["apart"]
    assert find("money", "--acts", "question", "--role", "customer")[0] == "refund"
    assert set(find("memberships", "--conversation", "a0-cancel")) == {"a0-cancel"}
    assert all(day < "2026-03-09" for day in find("locker", "--until", "2026-03-08", column="started_at"))
    assert find("zzqqx") == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["?!"], "no word"),
        (["x " * 600], "1,000 characters"),
        (["money", "--conversation", "nobody"], "no conversation"),
        (["money", "--role", "pilot"], "no speaker"),
    ],
)
def test_a_search_with_no_answer_says_why(find, arguments, cause):
    assert cause in find(*arguments)


def test_a_course_counts_conversations_in_each_week(find):
    assert sum(find("locker key", "--over-time", column="conversations")) == 10
    assert sum(find("locker key", "--over-time", "day", column="all_conversations")) == 40


def test_csv_cells_stay_text(command, out):
    [row] = csv.DictReader(command("search", out, '"back then"', "--csv")[1].splitlines())
    assert row["quote"].startswith("'=SUM")


def test_an_unusual_conversation_is_explained_without_slips_ids_or_common_words(out):
    rare = rare_terms(Output(out), ["odd", "a0-cancel"], limit=20).to_pydict()
    assert rare["term"][0] == "parrot" and set(rare["conversation_id"]) == {"odd"}
    assert not {"frend", "k7x22"} & set(rare["term"])
    [passage] = unusual_passages(Output(out), ["a0-cancel"]).to_pylist()
    assert passage["nearest_theme"].endswith("membership") and "Thank you" not in passage["quote"]
