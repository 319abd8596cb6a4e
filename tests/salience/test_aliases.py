import pytest

from dialogrank.analyses.corpus import index_chunks
from dialogrank.analyses.stage import run_stage
from dialogrank.errors import DialogrankError
from dialogrank.salience.aliases import read_aliases
from dialogrank.salience.settings import SalienceSettings
from dialogrank.salience.stage import SalienceStage
from tests.helpers import assert_same_rows, chunk_of, random_rows, rows_in_pieces
from tests.salience.talk import analyze, column, timed

ALIASES = (("kubernetes", "k8s", "cooper netties", "cooper net ease"),)


def test_spellings_take_one_tag_and_raise_one_watch():
    rows = timed((0, "The Cooper Netties, or K8s, broke."), (2, "Ask Cooper about cooper net ease"), (4, "kubernetes"))
    tables = analyze(rows, aliases=ALIASES, watch=("k8s",))
    counts = {row["term"]: row["count"] for row in tables["counts"]}
    assert (counts["kubernetes"], counts["cooper"]) == (4, 1) and not {"netties", "k8s", "net"} & counts.keys()
    assert column(tables["terms"], "term")[0] == "kubernetes" and column(tables["alerts"], "term") == ["kubernetes"]


def test_an_index_brings_its_aliases():
    rows = timed((0, "we use k8s"))
    index = index_chunks([chunk_of(rows)], SalienceSettings(aliases=ALIASES))
    assert column(analyze(rows, index)["terms"], "term") == ["kubernetes"]


@pytest.mark.parametrize("seed", range(4))
def test_rows_do_not_depend_on_chunking(random_index, seed):
    aliases = (("widget", "so the", "so the so", "the the", "yeah"), ("gadget", "the brake", "i the"))
    stage = SalienceStage(random_index, SalienceSettings(aliases=aliases, alert_rate=0.5))
    chunk = chunk_of(random_rows(seed, conversations=4, turns=60))
    whole, _ = run_stage(stage, chunk)
    assert "widget" in whole["counts"]["term"].to_pylist()
    assert_same_rows(rows_in_pieces(stage, chunk, seed), whole)


@pytest.mark.parametrize(
    "text", ["acme: ack me, akmi\n", "# Ours\r\n\r\nacme;ack me;akmi;;", '"acme"\t"ack  me"\takmi']
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "aliases.txt").write_bytes(text.encode(encoding))
    assert read_aliases(tmp_path / "aliases.txt") == (("acme", "ack me", "akmi"),)


@pytest.mark.parametrize(
    ("text", "cause"), [("a: b\nalone", "line 2: write"), ("a: b\nc: B", "line 2: 'B' is already")]
)
def test_a_bad_file_gets_its_line_and_cause(tmp_path, text, cause):
    (tmp_path / "aliases.txt").write_text(text)
    with pytest.raises(DialogrankError, match=cause):
        read_aliases(tmp_path / "aliases.txt")


def test_forms_of_one_word_take_one_tag_but_a_shared_stem_is_not_enough():
    tags = analyze(timed((0, "cancel it, as I cancelled and got no cancellation; the university of the universe")))[
        "terms"
    ]
    assert [row["count"] for row in tags if row["term"].startswith("cancel")] == [3]
    assert {"university", "universe"} <= set(column(tags, "term"))
