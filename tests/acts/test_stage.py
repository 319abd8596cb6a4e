import numpy as np
import pyarrow as pa
import pytest

from dialogrank.acts import SHIPPED_MODELS
from dialogrank.acts.models import load_model
from dialogrank.acts.schema import ACTS, BASIC_ACTS
from dialogrank.acts.stage import ActStage
from dialogrank.analyses.stage import run_stage
from dialogrank.data import ipc
from dialogrank.sequencing import sequence
from tests.helpers import assert_same_rows, chunk_of, random_rows, records_of, rows_in_pieces


@pytest.fixture(params=SHIPPED_MODELS)
def stage(request):
    return ActStage(load_model(request.param))


def acts_of(stage, rows):
    return run_stage(stage, chunk_of(rows))[0]["acts"]


def turns(*texts):
    return [{"speaker": "AB"[number % 2], "text": text} for number, text in enumerate(texts)]


def monologue(count, pace=0.3):
    words = ["and", "then", "we", "went", "over", "to", "the", "other", "side", "of", "the"]
    return [
        {"speaker": "A", "word": words[n % len(words)], "start": n * pace, "end": (n + 1) * pace} for n in range(count)
    ]


def feed(stage, chunk, size):
    """The acts and the state after each `size` words of a single conversation, which stays open."""
    state = None
    for stop in range(size, len(chunk.words) + 1, size):
        piece = chunk.cut(np.array([stop - size]), np.array([stop]), np.array([0]), np.array([False]))
        rows, state = run_stage(stage, piece, state)
        yield stop, rows["acts"], state


@pytest.mark.parametrize("seed", range(3))
def test_acts_cover_each_speakers_words_once(stage, seed):
    chunk = chunk_of(random_rows(seed, conversations=5))
    acts = run_stage(stage, chunk)[0]["acts"]
    assert acts.schema == ACTS
    said = zip(chunk.parts["conversation_id"].take(chunk.owners).to_pylist(), chunk.words.to_pylist(), strict=True)
    covered = [
        (act["conversation_id"], act["speaker"], act["word_index"] + place, word)
        for act in acts.to_pylist()
        for place, word in enumerate(act["text"].split())
    ]
    assert sorted(covered) == sorted((name, word["speaker"], word["word_index"], word["word"]) for name, word in said)
    for act in acts.to_pylist():
        assert act["word_count"] == len(act["text"].split())
        assert act["start"] <= act["end"]
        assert act["act"] in stage.model.header.classes
        assert act["basic_act"] in BASIC_ACTS
        assert 0 < act["confidence"] < 1


@pytest.mark.parametrize("seed", range(4))
def test_rows_do_not_depend_on_chunking(stage, seed):
    chunk = chunk_of(random_rows(seed, conversations=4))
    assert_same_rows(rows_in_pieces(stage, chunk, seed), run_stage(stage, chunk)[0])


def test_rows_do_not_depend_on_other_conversations(stage):
    rows = random_rows(7, conversations=6)
    alone = [acts_of(stage, [row for row in rows if row["conversation_id"] == f"call-{n}"]) for n in range(6)]
    assert_same_rows(pa.concat_tables(alone), acts_of(stage, rows))


@pytest.mark.parametrize("kind", ["words", "timed-turns", "turns", "monologue"])
def test_an_act_is_out_five_seconds_after_its_last_word(stage, kind):
    chunk = chunk_of(monologue(120) if kind == "monologue" else random_rows(5, 1, turns=14, kind=kind))
    words = chunk.words.to_pylist()
    clocks = {(word["speaker"], word["word_index"]): word["clock"] for word in words}
    waiting = {
        (act["speaker"], act["word_index"]): clocks[act["speaker"], act["word_index"] + act["word_count"] - 1]
        for act in run_stage(stage, chunk)[0]["acts"].to_pylist()
    }
    for stop, acts, _ in feed(stage, chunk, 1):
        for act in acts.to_pylist():
            del waiting[act["speaker"], act["word_index"]]
        assert words[stop - 1]["clock"] <= min(waiting.values()) + 5 + 1e-9


@pytest.mark.parametrize("pace", [0.3, 0.0])
def test_state_is_bounded_in_an_endless_act(stage, pace):
    sizes = [state.nbytes for _, _, state in feed(stage, chunk_of(monologue(3000, pace)), 100)]
    assert max(sizes) < 40_000


def test_state_is_bounded_however_many_speakers_there_are(stage):
    chunk = chunk_of([{"speaker": f"guest {number}", "text": "hello there everyone"} for number in range(600)])
    sizes = [len(ipc.pack({"state": state})) for _, _, state in feed(stage, chunk, 90)]
    assert sizes[-1] < 1.2 * sizes[0]


def test_a_plain_exchange_gets_the_plain_acts(stage):
    acts = acts_of(stage, turns("I bought the car last year. Can you check the warranty?", "What is your name?"))
    assert [(act["text"], act["basic_act"]) for act in acts.to_pylist()] == [
        ("I bought the car last year.", "statement"),
        ("Can you check the warranty?", "question"),
        ("What is your name?", "question"),
    ]


def test_punctuation_is_used_where_there_is_some(stage):
    stated, asked = (acts_of(stage, turns("It's here.", f"The car is ready{mark}")) for mark in ".?")
    assert (stated["basic_act"][-1].as_py(), asked["basic_act"][-1].as_py()) == ("statement", "question")


def test_a_typed_message_without_a_stop_is_not_broken_off(stage):
    texts = ("Hi, thanks for contacting us.", "i need to change my address", "what is your postcode")
    assert acts_of(stage, turns(*texts))["basic_act"].to_pylist()[-2:] == ["statement", "question"]


def test_capitals_throughout_read_as_lower_case(stage):
    texts = ("well i called them twice but nobody answered", "oh really", "yeah so what should i do")
    lower, upper = (acts_of(stage, turns(*map(case, texts))) for case in (str.lower, str.upper))
    assert lower.drop_columns("text") == upper.drop_columns("text")


def test_speakers_may_be_unnamed(stage):
    acts = acts_of(stage, [{"text": "Where is my order?"}, {"text": "It left the warehouse this morning."}])
    assert acts["speaker"].null_count == 2
    assert acts["basic_act"].to_pylist() == ["question", "statement"]


def test_masking_a_number_changes_no_act(stage):
    records = records_of(turns("My card is 4111 1111 1111 1111. Call me on 555 867 5309?", "Thanks."))
    plain, masked = (run_stage(stage, sequence(records, mask))[0]["acts"] for mask in (False, True))
    assert plain["text"] != masked["text"]
    assert plain.drop_columns("text") == masked.drop_columns("text")


@pytest.mark.parametrize(
    "texts",
    [
        ["Buenos días, ¿en qué puedo ayudarle?", "Quiero cambiar la dirección de mi cuenta."],
        ["Buongiorno, vorrei sapere a che ora parte il treno.", "Alle nove, dal binario due."],
        ["Guten Tag, ich habe eine Frage zu meiner Rechnung.", "Wie ist Ihre Kundennummer?"],
        ["Bonjour, je voudrais annuler ma commande.", "D'accord, je regarde."],
        ["Здравствуйте, чем могу помочь?", "У меня не работает карта."],
        ["你好，我想查一下订单。", "好的，请稍等。"],
    ],
)
def test_other_languages_are_covered_but_not_named(texts):
    acts = acts_of(ActStage(load_model("fast")), turns(*texts))
    assert " ".join(acts["text"].to_pylist()) == " ".join(texts)
    assert acts["act"].null_count == acts["basic_act"].null_count == acts["confidence"].null_count == len(acts)


@pytest.mark.parametrize(
    "texts",
    [
        ["ok"],
        ["4111 1111 1111 1111", "07/29"],
        ["kubectl rollout restart nginx ingress", "OOMKilled CrashLoopBackOff etcd quorum lost"],
        ["José Muñoz", "Thanks"],
        ["Los Angeles", "El Paso"],
        ["I'd like the crème brûlée and a café au lait.", "Of course."],
        ["My name is 王伟 and I need help with my order."],
    ],
)
def test_english_jargon_names_and_numbers_are_named(texts):
    assert acts_of(ActStage(load_model("fast")), turns(*texts))["act"].null_count == 0


def test_a_call_may_change_language():
    english = ["Thanks for calling, what can I do for you?", "I have a question about my bill."] * 4
    spanish = ["Claro que sí, ¿cuál es su número de cuenta?", "No lo tengo aquí, pero puedo buscarlo."] * 6
    stage, chunk = ActStage(load_model("fast")), chunk_of(turns(*english, *spanish, *english))
    acts = run_stage(stage, chunk)[0]
    named = [act is not None for act in acts["acts"]["act"].to_pylist()]
    assert (named[0], named[len(named) * 3 // 5], named[-1]) == (True, False, True)
    assert_same_rows(rows_in_pieces(stage, chunk, 0), acts)
