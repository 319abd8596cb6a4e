import json
import re

import pyarrow.compute as pc
import pytest

from dialogrank.report import page, render_report, transcripts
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
        assert sum(map(int, " ".join(detail["acts"]["word_counts"]).split())) == sum(detail["utterances"]["word_count"])
        assert name not in detail["similar"]["conversation_id"]
    assert sum(len(data[f"conversation-{row}"]["similar"]["score"]) for row in range(50)) > 50


def test_the_demo_shows_the_new_problem_of_its_last_week(demo):
    trends = data_of(render_report(Output(demo)))["overview"]["trends"]
    assert {"software update", "software", "update", "screen"} & set(trends["terms"]["term"][:3])


def test_a_large_output_keeps_to_the_budget_but_shows_what_is_asked_for(demo, monkeypatch):
    monkeypatch.setattr(page, "MAX_BYTES", 60_000)
    monkeypatch.setattr(page, "LISTING_BYTES", 9_000)
    output = Output(demo)
    data = data_of(render_report(output))
    assert len(json.dumps(data, separators=(",", ":"), ensure_ascii=False).encode()) < 60_000
    assert 1 < len(in_full(data)) < len(data["listing"]["id"]) < data["overview"]["totals"]["conversations"]
    unlisted = min(set(output.table("conversations")["conversation_id"].to_pylist()) - set(data["listing"]["id"]))
    assert in_full(data_of(render_report(output, [unlisted])))[:2] == [unlisted, "call-017"]


def test_a_very_long_conversation_is_cut_unless_asked_for(demo, monkeypatch):
    monkeypatch.setattr(transcripts, "MAX_WORDS", 50)
    cut, whole = (data_of(render_report(Output(demo), ids))["conversation-0"] for ids in ([], ["call-017"]))
    lines = cut["utterances"]["text"]
    assert lines == whole["utterances"]["text"][: len(lines)]
    assert 50 <= sum(cut["utterances"]["word_count"]) < 100 < sum(whole["utterances"]["word_count"])


@pytest.mark.parametrize("options", [["--by-speaker"], ["--scoring", "printed"], ["--skip", "acts,themes"]])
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


def test_one_teams_page_names_no_other_conversation(command, demo_copy, tmp_path):
    before = (demo_copy / "report.html").read_bytes()
    assert command("report", demo_copy, "--where", "queue=roadside", "-o", tmp_path / "team.html")[0] == 0
    rows = Output(demo_copy).table("conversations").to_pylist()
    own = {row["conversation_id"] for row in rows if dict(row["metadata"])["queue"] == "roadside"}
    assert set(re.findall(r"call-\d+", (tmp_path / "team.html").read_text("utf-8"))) == own
    assert (demo_copy / "report.html").read_bytes() == before
    status, _, error = command("report", demo_copy, "--since", "2090-01-01")
    assert status == 1 and "no conversation" in error


def test_a_page_without_transcripts_quotes_no_one(command, demo_copy):
    assert command("report", demo_copy, "--no-transcripts")[0] == 0
    data = data_of((demo_copy / "report.html").read_text("utf-8"))
    assert len(data["listing"]["id"]) == 50 and not in_full(data)
    text, said = json.dumps(data), Output(demo_copy).table("utterances")["text"].to_pylist()
    assert "airbag" not in text and "collarbone" not in text
    assert not [line for line in said if len(line) > 25 and line[:25] in text]


def test_the_interruptions_are_those_that_the_table_counts(demo):
    data = data_of(render_report(Output(demo)))
    shown = [data[f"conversation-{row}"] for row in range(50)]
    counts = [sum(filter(None, detail["speakers"]["interruptions_made"])) for detail in shown]
    assert [len(detail["interruptions"]["start"]) for detail in shown] == counts and any(counts)


def test_odd_numbers_stay_valid_json(demo_copy, rewrite):
    rewrite("windows", lambda table: table.set_column(6, "score", pc.add(table["score"], float("nan"))))
    assert set(data_of(render_report(Output(demo_copy)))["conversation-0"]["saliency"]["score"]) == {None}
