import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogrank.encoder import load_encoder, shipped_encoder
from dialogrank.errors import DialogrankError

WORDS = ["Refund,", "won't", "credit", "card", "the", "####", "[name]", "café", "zxqvbn", "安全", "e-mail", "3", "''"]
texts = st.lists(st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join), max_size=20)


@pytest.mark.parametrize(
    ("said", "alike", "unlike"),
    [
        ("give me my money back", "I would like a refund", "give me my password"),
        ("the vehicle needs towing", "my car broke down", "my order needs wrapping"),
        ("when is the meeting", "what time do we get together", "where is the invoice"),
    ],
)
def test_other_words_for_one_thing_are_nearer_than_shared_words(said, alike, unlike):
    first, near, far = load_encoder().encode([said, alike, unlike])
    assert first @ near > first @ far + 0.1


@given(texts)
def test_a_vector_does_not_depend_on_the_other_texts(said):
    together = load_encoder().encode(said)
    assert together.shape == (len(said), load_encoder().dimensions)
    for text, vector in zip(said, together, strict=True):
        assert np.array_equal(load_encoder().encode([text])[0], vector)
        assert np.linalg.norm(vector) == pytest.approx(float(vector.any()), abs=1e-5)


def test_case_punctuation_and_masked_words_change_nothing():
    typed, spoken = load_encoder().encode(["[NAME], my Café’s card #### won't work!", "my cafe's card won't work"])
    assert np.array_equal(typed, spoken)


def test_what_cannot_be_read_gives_zeros():
    assert not load_encoder().encode(pa.array(["", None, "1234 ####", "安全气囊"])).any()


def test_a_long_text_does_not_overflow():
    short, long = load_encoder().encode(["refund " * 100, "refund " * 5000])
    assert short @ long > 0.999


def test_words_give_what_their_texts_give():
    words = pa.array(["my", "card", "is", "lost", "please", "block", "it"]).dictionary_encode()
    by_words = shipped_encoder().encode_words(words, np.array([0, 4, 4, 7]))
    assert np.array_equal(by_words, load_encoder().encode(["my card is lost", "", "please block it"]))


def test_another_encoder_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(DialogrankError, match=r"dialogrank\[encoders\]"):
        load_encoder("some/model")
