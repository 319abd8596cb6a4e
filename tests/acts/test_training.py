import json
from importlib.util import find_spec

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dialogrank.acts.cues import CUE_COUNT, CUE_VALUES, WORD_CUES
from dialogrank.acts.models import load_model
from dialogrank.acts.neural import NeuralScorer
from dialogrank.acts.stage import ActStage
from dialogrank.analyses.stage import run_stage
from tests.acts.synthetic import act_rows, word_rows
from tests.helpers import assert_same_rows, chunk_of, random_rows, rows_in_pieces

needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="needs the train extra")


@pytest.fixture
def save(tmp_path):
    def write(rows, name="labels"):
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / f"{name}.parquet")
        return tmp_path / f"{name}.parquet"

    return write


@pytest.fixture
def dialogrank(command):
    """Gives the standard output, or with `status` the error."""

    def run(*arguments, status=0):
        found, out, error = command(*arguments)
        assert found == status, error
        return error if status else out

    return run


@pytest.fixture
def learn(save, dialogrank, tmp_path):
    """Trains on one synthetic corpus, and gives the model and its scores on another."""

    def run(rows, *options):
        path = tmp_path / "mine.npz"
        dialogrank("train", save(rows(0)), "-o", path, *options)
        return load_model(path), json.loads(dialogrank("evaluate", save(rows(1), "test"), "--model", path, "--json"))

    return run


def untimed_acts(seed):
    return [row | {"start": None, "end": None} for row in act_rows(seed)]


@pytest.mark.parametrize("rows", [word_rows, act_rows, untimed_acts])
def test_a_model_learns_the_users_own_labels(learn, rows):
    model, scores = learn(rows, "--passes", 3)
    assert scores["F"] > 95
    assert set(scores["acts"]) == set(model.header.classes) == {"ask", "tell", "nod"}
    acts = run_stage(ActStage(model), chunk_of([{"text": "Where is my invoice now?"}]))[0]["acts"]
    assert acts.select(["act", "basic_act"]).to_pylist() == [{"act": "ask", "basic_act": None}]


@pytest.mark.parametrize("coding", ["E", "B", "EI", "BI", "BIE"])
def test_the_papers_recipe_in_each_coding(learn, coding):
    recipe = "--features paper --condition words --algorithm lbfgs --iterations 30 --passes 0 --min-count 2"
    model, scores = learn(word_rows, "--coding", coding, *recipe.split())
    assert scores["F"] > 90
    chunk = chunk_of(random_rows(3))
    assert_same_rows(rows_in_pieces(ActStage(model), chunk, 0), run_stage(ActStage(model), chunk)[0])


def test_a_teacher_labels_extra_talk(learn, save, tmp_path):
    learn(word_rows, "--passes", 2)
    teacher = (tmp_path / "mine.npz").rename(tmp_path / "teacher.npz")
    chats = [{"conversation_id": row["conversation_id"], "text": row["text"] + " thanks"} for row in act_rows(2)]
    model, scores = learn(word_rows, "--passes", 2, "--extra", save(chats, "chats"), "--teacher", teacher)
    assert "thanks" in model.vocabulary.forms.to_pylist()
    assert scores["F"] > 90


def test_last_phone_durations_are_used_where_given(learn):
    def rows(seed):
        long = np.random.default_rng(seed).random(400) < 0.5
        word = {"conversation_id": "call", "word": "yeah"}
        return [
            word
            | {
                "start": n,
                "end": n + 0.5,
                "last_phone_duration": 0.05 + 0.2 * is_long,
                "act_id": n,
                "act": str(is_long),
            }
            for n, is_long in enumerate(long.tolist())
        ]

    assert learn(rows, "--features", "paper", "--condition", "words", "--passes", 2)[1]["F"] > 95


def test_only_the_train_split_is_fitted_and_the_test_split_scored(save, dialogrank, tmp_path):
    hidden = [{"conversation_id": "t", "text": "Yeah.", "act": act, "split": "test"} for act in ("nod", "secret")]
    data = save([row | {"split": "train"} for row in act_rows(conversations=2)] + hidden)
    assert "not calibrated" in dialogrank("train", data, "-o", tmp_path / "m.npz", "--passes", 1)
    assert "secret" not in load_model(tmp_path / "m.npz").header.classes
    assert "secret" in dialogrank("evaluate", data, "--model", tmp_path / "m.npz")
    assert "train, test" in dialogrank("evaluate", data, "--model", tmp_path / "m.npz", "--split", "dev", status=1)


def test_recogniser_output_is_scored_by_alignment(learn, save, dialogrank, tmp_path):
    learn(word_rows, "--passes", 2)
    heard = [
        {name: row[name] for name in ("conversation_id", "speaker", "word", "start", "end")} for row in word_rows(1)
    ]
    del heard[::20]
    scoring = ("evaluate", tmp_path / "test.parquet", "--model", tmp_path / "mine.npz", "--json")
    scores = json.loads(dialogrank(*scoring, "--recognised", save(heard, "heard")))
    assert scores["WER"] == pytest.approx(5, abs=0.2)
    assert 70 < scores["F"] < 100
    assert "simulated WER" in json.loads(dialogrank(*scoring, "--simulate-errors", 0.35))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--fine"], "MRDA tag"),
        (["--condition", "mime"], "no condition 'mime'"),
        (["--base", "accurate", "--min-count", "2"], "--min-count does not apply"),
        (["--extra", "chats.csv"], "--extra and --teacher go together"),
        (["--passes", "-1"], "--passes must be"),
    ],
)
def test_options_that_cannot_work_are_explained(save, dialogrank, tmp_path, options, message):
    assert message in dialogrank("train", save(act_rows()), "-o", tmp_path / "m.npz", *options, status=1)


def test_training_never_overwrites_other_files(save, dialogrank):
    data = save(act_rows())
    assert "not a model" in dialogrank("train", data, "-o", data, status=1)
    assert len(pq.read_table(data)) == len(act_rows())


def test_scoring_against_unrelated_labels_is_refused(save, dialogrank):
    assert "train a model on these labels" in dialogrank("evaluate", save(act_rows()), status=1)


@pytest.mark.skipif(bool(find_spec("torch")), reason="the train extra is installed")
def test_neural_training_names_its_extra(save, dialogrank, tmp_path):
    assert "the train extra" in dialogrank(
        "train", save(act_rows()), "-o", tmp_path / "m", "--kind", "neural", status=1
    )


def random_cues(rng, count, tokens):
    cues = rng.integers(CUE_VALUES, size=(count, CUE_COUNT), dtype=np.int32)
    cues[:, :WORD_CUES] = rng.integers(tokens, size=(count, WORD_CUES))
    return cues


def test_the_compiled_network_equals_its_definition():
    model = load_model("accurate")
    arrays = {name: array.astype(float) for name, array in model.arrays.items()}
    cues = random_cues(np.random.default_rng(0), 9, len(model.vocabulary))
    words = np.hstack(
        [arrays["embedding"][cues[:, cue], :width] for cue, width in enumerate(model.arrays["word_widths"])]
    )
    others = sum(arrays["cue_table"][CUE_VALUES * number + column] for number, column in enumerate(cues.T[WORD_CUES:]))
    layers = [np.maximum(words @ arrays["words.weight"] + arrays["words.bias"] + others, 0)]
    while (name := f"lstm{len(layers) - 1}") + ".bias" in arrays:
        outputs, cell = [np.zeros(len(arrays[f"{name}.recurrent"]))], 0
        for inputs in layers[-1] @ arrays[f"{name}.weight"] + arrays[f"{name}.bias"]:
            gates = (inputs + outputs[-1] @ arrays[f"{name}.recurrent"]).reshape(4, -1)
            write, keep, _, show = 1 / (1 + np.exp(-gates))
            cell = keep * cell + write * np.tanh(gates[2])
            outputs.append(show * np.tanh(cell))
        layers.append(np.array(outputs[1:]))
    top = np.maximum(np.hstack(layers) @ arrays["top.weight"] + arrays["top.bias"], 0)
    expected = top @ arrays["labels.weight"] + arrays["labels.bias"]
    found = model.scorer.score(cues, np.zeros(9, np.int32), np.zeros((1, model.scorer.memory_size), np.float32))
    assert found[:, : expected.shape[1]] == pytest.approx(expected, abs=2e-3)


@needs_torch
def test_an_exported_network_scores_as_it_did_in_training():
    import torch

    from dialogrank.acts.training.network import Encoder, Shape

    rng = np.random.default_rng(0)
    encoder = Encoder(Shape(lstms=(48, 24)), rng.normal(size=(50, 6)), 30, 20, 0.1).eval()
    cues = random_cues(rng, 35, 50)
    expected = encoder.labels(encoder(torch.from_numpy(cues).view(7, 5, -1))).detach().flatten(0, 1).numpy()
    scorer = NeuralScorer(encoder.export())
    found = scorer.score(cues, np.tile(np.arange(5, dtype=np.int32), 7), np.zeros((5, scorer.memory_size), np.float32))
    assert found[:, :20] == pytest.approx(expected, abs=2e-3)


@needs_torch
@pytest.mark.parametrize("options", [["--kind", "neural", "--passes", 10], ["--base", "accurate"]])
def test_a_neural_model_learns_the_users_own_labels(learn, save, options):
    chats = save([{name: row[name] for name in ("conversation_id", "text")} for row in act_rows(2)], "chats")
    model, scores = learn(word_rows, "--extra", chats, *options)
    assert model.header.kind == "neural"
    assert scores["F"] > 95
