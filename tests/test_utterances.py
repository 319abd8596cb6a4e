import pytest

from dialogrank.analyses.stage import run_stage
from dialogrank.utterances.stage import LONGEST, UtteranceStage
from tests.helpers import assert_same_rows, chunk_of, random_rows, rows_in_pieces, tables_in


def timed(speaker, text, start):
    return [
        {"speaker": speaker, "word": word, "start": start + 0.3 * n, "end": start + 0.3 * (n + 1)}
        for n, word in enumerate(text.split())
    ]


def texts(rows):
    return run_stage(UtteranceStage(), chunk_of(rows))[0]["utterances"]["text"].to_pylist()


def test_each_turn_is_an_utterance():
    rows = [
        {"speaker": "A", "text": "Hello there."},
        {"speaker": "A", "text": "Anyone?"},
        {"speaker": "B", "text": "Hi"},
    ]
    assert texts(rows) == ["Hello there.", "Anyone?", "Hi"]


def test_people_who_talk_at_once_keep_their_own_sentences():
    rows = timed("A", "the engine makes a noise", 0) + timed("B", "oh I see", 0.4)
    assert texts(rows) == ["the engine makes a noise", "oh I see"]


def test_a_pause_cuts_and_a_shorter_one_cuts_if_someone_answers():
    assert texts(timed("A", "well", 0) + timed("A", "maybe", 1.2) + timed("A", "no", 4)) == ["well maybe", "no"]
    assert texts(timed("A", "ready", 0) + timed("B", "yes", 0.5) + timed("A", "good", 1.2)) == ["ready", "yes", "good"]


def test_a_monologue_is_cut_at_a_sentence_end_or_else_by_length():
    sizes = [len(text.split()) for text in texts(timed("A", "so " * 69 + "done. " + "so " * 130, 0))]
    assert sizes == [70, LONGEST, 130 - LONGEST]


@pytest.mark.parametrize("seed", range(10))
def test_every_word_is_in_one_utterance_under_any_chunking(seed):
    chunk = chunk_of(random_rows(seed, conversations=5))
    rows = tables_in(run_stage(UtteranceStage(), chunk)[0])
    assert_same_rows(rows_in_pieces(UtteranceStage(), chunk, seed), rows)
    found = [
        (row["conversation_id"], row["speaker"], row["word_index"] + n, word)
        for row in rows["utterances"].to_pylist()
        for n, word in zip(range(row["word_count"]), row["text"].split(), strict=True)
    ]
    assert sorted(found) == sorted(
        (part["conversation_id"], word["speaker"], word["word_index"], word["word"])
        for part in chunk.parts.to_pylist()
        for word in part["words"]
    )
