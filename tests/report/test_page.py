import json
import re

import pyarrow.compute as pc
import pytest

from dialogrank.report import details, page, render_report
from dialogrank.storage.output import Output
from tests.helpers import random_rows


def data_of(html):
    blocks = re.findall(r'<script type="application/json" id="data-([\w-]+)">(.*?)</script>', html)
    return {name: json.loads(text, parse_constant=pytest.fail) for name, text in blocks}


def in_full(data):
    return [name for row, name in enumerate(data["listing"]["id"]) if f"conversation-{row}" in data]


def test_the_demo_leads_with_the_airbag_call_and_holds_every_word(demo):
    output = Output(demo)
    data = data_of(render_report(output))
    assert data["listing"]["id"][0] == "call-017"
    assert data["overview"]["totals"]["conversations"] == len(in_full(data)) == 50
    said = output.table("utterances").sort_by("start").to_pylist()
    for row, name in enumerate(data["listing"]["id"]):
        detail = data[f"conversation-{row}"]
        assert detail["utterances"]["text"] == [line["text"] for line in said if line["conversation_id"] == name]
        assert sum(map(int, " ".join(detail["acts"]["word_counts"]).split())) == data["listing"]["word_count"][row]
        assert len(set(detail["similar"]["conversation_id"]) - {name}) == 5


def test_the_demo_shows_the_new_problem_of_its_last_week(demo):
    trends = data_of(render_report(Output(demo)))["overview"]["trends"]
    assert {"software update", "software", "update", "screen"} & set(trends["terms"]["term"][:3])


def test_a_large_output_keeps_to_the_budget_but_shows_what_is_asked_for(demo, monkeypatch):
    monkeypatch.setattr(page, "MAX_BYTES", 60_000)
    monkeypatch.setattr(page, "LISTING_BYTES", 5_000)
    output = Output(demo)
    data = data_of(render_report(output))
    assert len(json.dumps(data, separators=(",", ":"), ensure_ascii=False).encode()) < 60_000
    assert 1 < len(in_full(data)) < len(data["listing"]["id"]) < data["overview"]["totals"]["conversations"]
    unlisted = min(set(output.table("conversations")["conversation_id"].to_pylist()) - set(data["listing"]["id"]))
    assert in_full(data_of(render_report(output, [unlisted])))[:2] == [unlisted, "call-017"]


def test_a_very_long_conversation_is_cut_unless_asked_for(demo, monkeypatch):
    monkeypatch.setattr(details, "MAX_WORDS", 50)
    cut, whole = (data_of(render_report(Output(demo), ids))["conversation-0"] for ids in ([], ["call-017"]))
    lines = cut["utterances"]["text"]
    assert lines == whole["utterances"]["text"][: len(lines)]
    assert 50 <= sum(cut["utterances"]["word_count"]) < 100 < sum(whole["utterances"]["word_count"])


@pytest.mark.parametrize("options", [["--by-speaker"], ["--scoring", "printed"]])
def test_other_settings(analyzed, options):
    data = data_of(render_report(Output(analyzed(random_rows(3, conversations=4), *options))))
    assert len(in_full(data)) == 4
    assert data["conversation-0"]["ranks"]["term"]


def test_the_command_writes_the_report_and_names_a_missing_conversation(command, demo_copy):
    status, out, _ = command("report", demo_copy, "--conversation", "call-003")
    assert (status, out.strip()) == (0, str(demo_copy / "report.html"))
    assert data_of((demo_copy / "report.html").read_text("utf-8"))["listing"]["id"][0] == "call-003"
    status, _, error = command("report", demo_copy, "--conversation", "call-999")
    assert status == 1 and "call-999" in error
    status, _, error = command("report", demo_copy / "acts")
    assert status == 1 and "not the output" in error


def test_odd_numbers_stay_valid_json(demo_copy, rewrite):
    rewrite("windows", lambda table: table.set_column(6, "score", pc.add(table["score"], float("nan"))))
    assert set(data_of(render_report(Output(demo_copy)))["conversation-0"]["saliency"]["score"]) == {None}
