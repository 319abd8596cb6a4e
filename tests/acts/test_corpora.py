import random
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dialogrank.acts.training.examples import in_any_style
from dialogrank.acts.training.mrda import FINE_ACTS, fine_act
from dialogrank.acts.training.styles import CONDITIONS, present
from dialogrank.acts.training.tables import read_corpus
from dialogrank.errors import DialogrankError
from tests.acts.synthetic import act_rows, corpus_of, word_rows

NITE = 'xmlns:nite="http://nite.sourceforge.net/"'
WORDS = f"""<nite:root {NITE}>
<w nite:id="w1" starttime="1" endtime="" c="W">It</w><w nite:id="w2" starttime="" endtime="1.2" c="APOSS">'s</w>
<w nite:id="w3" starttime="" endtime="" c="TRUNCW">f</w><disfmarker nite:id="d1"/>
<w nite:id="w4" starttime="1.5" endtime="1.9" c="W">fine</w><w nite:id="w5" starttime="1.9" endtime="1.9" c=".">.</w>
<w nite:id="w6" starttime="3" endtime="" c="W">Mm</w><w nite:id="w7" starttime="" endtime="" c="HYPH">-</w>
<w nite:id="w8" starttime="" endtime="3.4" c="W">hmm</w><w nite:id="w9" starttime="5" endtime="5.2" c="W">testing</w>
</nite:root>"""
ACTS = f"""<nite:root {NITE}>
<dialogueact nite:id="a1" type="s^aa" participant="me1"><nite:child href="f#id(w1)..id(w5)"/></dialogueact>
<dialogueact nite:id="a2" type="b" participant="me1"><nite:child href="f#id(w6)..id(w8)"/></dialogueact>
<dialogueact nite:id="a3" type="z" participant="me1"><nite:child href="f#id(w9)"/></dialogueact>
</nite:root>"""


def test_the_nxt_release_is_read_from_a_folder_or_an_archive(tmp_path):
    files = {"Words/Bed003.A.words.xml": WORDS, "DialogueActs/Bed003.A.dialogue-acts.xml": ACTS}
    with zipfile.ZipFile(tmp_path / "icsi.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(f"ICSI/{name}", text)
        archive.extractall(tmp_path / "folder")
    for path in ("icsi.zip", "folder"):
        words = read_corpus([tmp_path / path]).words.select(["word", "start", "end", "act", "split"])
        assert [tuple(row.values()) for row in words.to_pylist()] == [
            ("It's", 1.0, 1.2, "statement", "dev"),
            ("f-", 1.3, 1.4, "statement", "dev"),
            ("fine.", 1.5, 1.9, "statement", "dev"),
            ("Mm-hmm", 3.0, 3.4, "backchannel", "dev"),
        ]


@pytest.mark.parametrize(
    ("tag", "act"),
    [
        ("s^rt", "statement"),
        ("s^aa", "accept"),
        ("s^ar|s^nd", "reject"),
        ("fh|s^cs", "action-motivator"),
        ("fg|qw^rt", "wh-question"),
        ("s:qy", "statement"),
        ("qy^d^g", "yes-no-question"),
        ("qy.%--", "disruption"),
        ("h", "floor-grabber"),
        ("z", None),
        ("", None),
    ],
)
def test_mrda_tags(tag, act):
    assert fine_act(tag) == act


def test_the_17_classes_refine_the_corpuss_five(shared):
    pairs = pq.read_table(shared / "data/icsi-words.parquet").group_by(["tag", "act"]).aggregate([]).to_pylist()
    assert {fine_act(pair["tag"]) for pair in pairs} == set(FINE_ACTS)
    assert len(FINE_ACTS) == 17
    assert [pair for pair in pairs if FINE_ACTS[fine_act(pair["tag"])] != pair["act"]] == []


def test_row_order_and_table_kind_do_not_matter():
    rows = word_rows(conversations=1)
    for other in (random.Random(0).sample(rows, len(rows)), act_rows(conversations=1)):
        expected, found = corpus_of(rows), corpus_of(other)
        assert found.words.select(["word", "speaker", "act"]) == expected.words.select(["word", "speaker", "act"])
        assert found.first.tolist() == expected.first.tolist()


def test_a_spreadsheets_csv_is_read(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("\ufeffConversation ID;Speaker;Text;Act\n007;A;Is it ready?;ask\n\n007;B;It is.; tell\n")
    corpus = read_corpus([path])
    assert corpus.acts.names.tolist() == ["ask", "tell"]
    assert corpus.acts.word_counts.tolist() == [3, 2]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"act": None}, "row 3: no `act`"),
        ({"act_id": None}, "row 3: no `act_id`"),
        ({"act": "b"}, "row 3: its `act_id`"),
    ],
)
def test_faulty_labels_are_refused_by_row(tmp_path, fault, message):
    rows = [{"conversation_id": "c", "word": word, "act_id": 1, "act": "a"} for word in ("so", "we", "left")]
    rows[2] |= fault
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "labels.parquet")
    with pytest.raises(DialogrankError, match=f"labels.parquet, {message}"):
        read_corpus([tmp_path / "labels.parquet"])


@pytest.mark.parametrize("rows", [word_rows, act_rows])
def test_labels_stay_with_their_words_in_every_style(rows):
    corpus, rng = corpus_of(rows()), np.random.default_rng(0)
    drawn = [pair for _ in range(3) for pair in in_any_style(corpus, rng)]
    for part, style in [*((corpus, style) for style in CONDITIONS.values()), *drawn]:
        shown, chunk = present(part, style)
        labelled = shown.words["word"].take(shown.rows_of(chunk)).to_pylist()
        assert len(labelled) == len(shown)
        assert [word.lower().strip(".,?!") for word in labelled] == [
            word.lower().strip(".,?!") for word in chunk.words.field("word").to_pylist()
        ]
