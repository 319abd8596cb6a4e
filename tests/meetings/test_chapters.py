import random

import pyarrow as pa
import pytest

from dialogrank import api
from dialogrank.analyses.branches import Branch
from dialogrank.analyses.corpus import index_chunks
from dialogrank.errors import DialogrankError
from dialogrank.salience.settings import SalienceSettings
from dialogrank.settings import Settings
from tests.helpers import assert_same_rows, chunk_of, random_cuts, random_rows
from tests.meetings.talk import LECTURE, PLANNING, REFUND_THEN_PASSWORD, turns
from tests.salience.talk import SUBJECTS, say, timed

OTHERS = ("acts", "themes", "sentiment")


def topics(rows, **settings):
    return api.analyze(rows, settings=Settings(skip=OTHERS, **settings))["topics"].to_pylist()


def meeting(seed, subjects, name="call"):
    """Each subject has 70 turns of 12 words, which take 140 seconds."""
    rng = random.Random(seed)
    said = [(2 * turn, say(subjects[turn // 70], rng) + ".", "AB"[turn % 2]) for turn in range(70 * len(subjects))]
    return timed(*said, name=name)


def test_chapters_turn_where_the_subject_does_and_start_at_a_sentence():
    subjects = ["billing", "service", "app"]
    found = topics(meeting(0, subjects))
    assert [row["start"] for row in found] == pytest.approx([0, 140, 280], abs=10)
    assert all(row["start"] % 2 == 0 for row in found)
    assert [row["end"] for row in found] == [*(row["start"] for row in found[1:]), 419]
    for row, subject in zip(found, subjects, strict=True):
        assert set(" ".join(row["terms"][:3]).split()) <= set(SUBJECTS[subject].split())
        assert set(row["title"].lower().split()) & set(SUBJECTS[subject].split())


def test_a_short_call_on_two_subjects_has_two_chapters_and_on_one_has_one():
    call = turns(REFUND_THEN_PASSWORD)
    first, second = topics(call)
    assert "refund" in first["title"].lower()
    assert "password" in second["title"].lower()
    assert len(topics(call[:10])) == len(topics(call[10:])) == 1


def test_another_script_gets_chapters_by_its_words_and_no_highlights():
    cyrillic = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопщрстувшжыз")
    rng, subjects, said = random.Random(1), ["billing", "service", "app"], []
    grammar = ("и", "не", "что", "он", "на", "я", "как", "то", "все", "так", "но", "да")
    for turn in range(210):
        words = [
            *SUBJECTS[subjects[turn // 70]].translate(cyrillic).split(),
            *grammar,
        ]
        said.append((2 * turn, " ".join(rng.choices(words, k=12)) + ".", "AB"[turn % 2]))
    rows = timed(*said)
    tables = api.analyze(rows, mask=False, skip=OTHERS)
    assert tables["topics"]["start"].to_pylist()[:3] == pytest.approx([0, 140, 280], abs=20)
    assert len(tables["topics"]) <= 4
    assert len(tables["highlights"]) == 0


def test_topic_length_makes_chapters_finer_or_coarser():
    rows = meeting(2, [*SUBJECTS] * 2)
    fine, usual, coarse = (len(topics(rows, topic_length=minutes)) for minutes in (1, 5, 30))
    assert fine > usual > coarse
    with pytest.raises(DialogrankError, match="in minutes"):
        Settings(topic_length=float("nan"))


def test_muted_terms_and_aliases_hold_for_terms_and_titles():
    chosen = SalienceSettings(mute=("refund",), aliases=(("passphrase", "password"),))
    first, second = topics(turns(REFUND_THEN_PASSWORD), salience=chosen)
    assert "refund" not in str(first).lower()
    assert "passphrase" in second["terms"]
    assert "password" not in str(second).lower()


def test_a_conversation_with_no_terms_has_one_chapter_and_no_title():
    assert [(row["terms"], row["title"]) for row in topics(timed((0, "th- [noise]")))] == [([], None)]


@pytest.mark.parametrize("seed", range(4))
def test_chapters_and_highlights_do_not_depend_on_chunking(seed):
    rows = [*random_rows(seed, conversations=4, turns=600), *meeting(seed, [*SUBJECTS] * 2, "long")]
    rows += turns((PLANNING + LECTURE + REFUND_THEN_PASSWORD) * 8, "mixed")
    chunk, settings = chunk_of(rows), Settings(skip=OTHERS, topic_length=(5, 2)[seed % 2])
    branch = Branch(settings, index_chunks([chunk], settings))
    whole, state, pieces = branch.advance(chunk, {})[0], {}, []
    for piece in random_cuts(chunk, seed):
        made, state = branch.advance(piece, state)
        pieces.append(made)
    for name in ("topics", "highlights"):
        assert len(whole[name]) > 10
        assert_same_rows(pa.concat_tables(made[name] for made in pieces if made), whole[name])


def test_chapters_come_while_a_conversation_is_open_and_its_state_stays_bounded():
    chunk, settings = chunk_of(meeting(3, ["billing"] * 40)), Settings(skip=OTHERS)
    branch, state, sizes, count = Branch(settings, index_chunks([chunk], settings)), {}, [], 0
    for piece in list(chunk.split(1000))[:-1]:
        made, state = branch.advance(piece, state)
        count += len(made["topics"])
        sizes.append(sum(len(sentence["words"]) for sentence in state["topics"]["sentences"][0].as_py()))
    assert count >= 3
    assert max(sizes) < 12_000
