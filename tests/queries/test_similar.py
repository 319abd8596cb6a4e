import subprocess
import sys

from dialogrank.queries.explain import rank_lists, rare_terms
from dialogrank.queries.similar import similar_to_conversations
from dialogrank.storage.output import Output
from tests.salience.talk import SUBJECTS


def test_a_conversation_finds_its_kind_and_not_itself(ask):
    rows = ask("similar", "call-10", "--json")
    assert [row["rank"] for row in rows] == list(range(1, 11))
    assert all(int(row["conversation_id"][5:]) % 3 == 1 and row["conversation_id"] != "call-10" for row in rows)
    assert all(set(row["terms"][0].split()) <= set(SUBJECTS["service"].split()) for row in rows)


def test_a_phrase_matches_by_its_content_words_in_any_form(ask):
    rows = ask("similar", "the", "TOWBARS", "--json")
    assert sorted((row["conversation_id"], row["terms"]) for row in rows) == [
        (f"call-{number}", ["towbar"]) for number in range(250, 280, 5)
    ]
    assert "No conversation shares" in ask("similar", "zeppelin")
    assert "No conversation shares" in ask("similar", "?!")


def test_a_transcript_file_is_a_query(ask, tmp_path):
    (tmp_path / "new.txt").write_text("Ann: We had a crash.\nBob: Did the airbags deploy?\n")
    assert ask("similar", tmp_path / "new.txt", "--json")[0]["conversation_id"] == "call-280"


def test_what_cannot_be_found_is_named(ask):
    assert "no conversation 'call-999'" in ask("similar", "--conversation", "call-999")
    assert "missing.vtt" in ask("similar", "missing.vtt")
    assert "at least 1" in ask("similar", "call-1", "-n", 0)


def test_many_queries_in_one_call_equal_one_at_a_time(folders):
    output, ids = Output(folders / "out"), ["call-5", "absent", "call-250", "call-5"]
    alone = [similar_to_conversations(output, [name], 3).to_pylist() for name in ids]
    expected = [row | {"query": query} for query, rows in enumerate(alone) for row in rows]
    assert len(expected) == 9
    assert similar_to_conversations(output, ids, 3).to_pylist() == expected


def test_a_query_loads_neither_numba_nor_beam(folders):
    script = (
        "import sys; from dialogrank.cli.main import main; main(['similar', sys.argv[1], 'call-1']);"
        "sys.exit('numba' in sys.modules or 'apache_beam' in sys.modules)"
    )
    assert (
        b"Most like"
        in subprocess.run([sys.executable, "-c", script, folders / "out"], check=True, capture_output=True).stdout
    )


def test_the_terms_behind_a_conversation_agree_with_its_rows(folders):
    output = Output(folders / "out")
    listed = {row["term"]: row for row in rank_lists(output, ["call-280"]).to_pylist()}
    [conversation] = [row for row in output.table("conversations").to_pylist() if row["conversation_id"] == "call-280"]
    assert next(iter(listed.values()))["rrd"] == conversation["saliency"]
    for tag in output.table("terms").to_pylist():
        if tag["conversation_id"] == "call-280":
            assert all(tag[name] == listed[tag["term"]][name] for name in ("count", "universal_rank", "segment_rank"))
    assert set(rare_terms(output, ["call-280"])["term"].to_pylist()) <= set(SUBJECTS["accident"].split())


def test_the_end_of_a_path_names_a_conversation_if_only_one_has_it(command, tmp_path):
    for day in ("mon", "tue"):
        (tmp_path / "in" / day).mkdir(parents=True)
        (tmp_path / "in" / day / "call.txt").write_text(f"Ann: my battery is flat since {day}")
    out = tmp_path / "out"
    command("analyze", tmp_path / "in", "-o", out, "--model", "fast")
    assert "tue/call.txt" in command("similar", out, "mon/call.txt")[1]
    assert command("report", out, "--conversation", "mon/call.txt")[0] == 0
    assert "give more of the path" in command("similar", out, "call.txt")[2]
