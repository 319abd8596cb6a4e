import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogrank.salience.terms import is_content, split_terms, term_keys


def keys(text):
    return term_keys(pa.array(text.split(","))).tolist()


@pytest.mark.parametrize(
    ("written", "terms"),
    [
        ('"Airbags,"', ["airbags"]),
        ("driver’s", ["driver"]),
        ("X5.", ["x5"]),
        ("(COVID-19)", ["covid-19"]),
        ("C#,", ["c#"]),
        ("$40.50", ["40.50"]),
        ("brakes/tyres", ["brakes", "tyres"]),
        ("#refund", ["refund"]),
        ("Cafe\u0301", ["café"]),
        ("l'hôtel ?", ["hôtel"]),
        ("¿Factura?", ["factura"]),
        ("ПОДУШКА", ["подушка"]),
        ("गाड़ी।", ["गाड़ी"]),
        ("ＡＢＳ", ["abs"]),
        ("我的安全气囊。", ["安全", "全气", "气囊"]),
        ("エアバッグが故障しました", ["エアバッグ", "故障"]),
        ("ถุงลม", ["ถุงลม"]),
        *((masked, []) for masked in ("#", "####.", "(###)", "###-####", "AB##CD", "[email],", "x:[email]")),
        *((noise, []) for noise in ("airb-", "th-,", "[laughter]", "<unk>", "[PII],", "[PERSON_NAME]", "[PII]'s")),
    ],
)
def test_terms_of_a_word(written, terms):
    assert split_terms(pa.array([written])).to_pylist() == [terms]


@pytest.mark.parametrize(
    "forms",
    [
        "airbag,airbags,air-bag",
        "box,boxes",
        "policy,policies",
        "movie,movies",
        "key,keys",
        "status,statuses",
        "address,addresses",
        "case,cases",
        "promo code,promo codes",
    ],
)
def test_singular_and_plural_are_one_term(forms):
    assert len(set(keys(forms))) == 1


def test_different_words_stay_apart():
    words = "new,news,part,party,car,care,bus,buy,tab,bat,air bag,bag air,x5,5x"
    assert len(set(keys(words))) == len(words.split(","))


def test_fillers_function_words_and_numbers_are_not_content():
    assert not is_content(
        term_keys(pa.array(["the", "um", "mm-hmm", "thanks", "2024", "x", "twenty-one", "que"]))
    ).any()
    assert is_content(term_keys(pa.array(["car", "x5", "covid-19", "気", "подушка", "promo code"]))).all()


@given(st.lists(st.text(max_size=12), max_size=8))
def test_a_word_gives_the_same_terms_and_keys_in_any_company(words):
    together = split_terms(pa.array(words, pa.string()))
    assert together.to_pylist() == [split_terms(pa.array([word]))[0].as_py() for word in words]
    terms = together.flatten()
    assert not any(" " in term or not term for term in terms.to_pylist())
    assert term_keys(terms).tolist() == [term_keys(pa.array([term]))[0] for term in terms.to_pylist()]
