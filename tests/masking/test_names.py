"""The names that stay in a transcript are not terms."""

import dialogrank
from dialogrank.data.ipc import concat_named
from tests.helpers import assert_same_rows
from tests.processes import write_lines

LINES = [
    ("Ines Duarte", "Thanks Malik. The turbine report is late."),
    ("Malik Oyelaran", "Sorry Ines, Duarte and I talked to Svetlana yesterday about the turbine report."),
    ("Wen Zhao", "Svetlana will send the turbine report, Malik."),
]
NAMES = {"ines", "duarte", "malik", "svetlana"}


def meeting(name, **columns):
    return [{"conversation_id": name, "speaker": speaker, "text": text} | columns for speaker, text in LINES]


def test_they_are_not_counted_in_a_batch_or_word_by_word():
    rows = [row | {"word": word} for row in meeting("m") for word in row.pop("text").split()]
    index = dialogrank.build_index(rows)
    batch, live = dialogrank.analyze(rows, index), dialogrank.Live(index)
    terms = set(" ".join(batch["counts"]["term"].to_pylist()).split())
    assert "turbine" in terms and not terms & (NAMES - {"malik"})  # Malik is named before he first speaks.
    assert "Svetlana" in " ".join(batch["utterances"]["text"].to_pylist())
    assert_same_rows(concat_named([*(live.feed([row]) for row in rows), live.close()]), batch)


def test_a_watched_name_still_raises_an_alert():
    tables = dialogrank.analyze(meeting("m"), settings=dialogrank.SalienceSettings(watch=("Svetlana",)))
    assert tables["alerts"]["term"].to_pylist() == ["Svetlana"]


def test_they_are_no_trend_of_one_speaker(command, tmp_path):
    plain = [{"speaker": "Wen Zhao", "text": "the budget is fine", "week": "one"}]
    rows = [row | {"conversation_id": f"a{n}"} for n in range(30) for row in plain]
    rows += [row for n in range(30) for row in meeting(f"b{n}", week="two")]
    command("analyze", write_lines(tmp_path / "in.jsonl", rows), "-o", tmp_path / "out")
    printed = command("trends", tmp_path / "out", "--where", "week=two", "--role", "Wen Zhao")[1].lower()
    assert "turbine" in printed and not [name for name in NAMES if name in printed]
