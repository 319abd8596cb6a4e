import pytest

from dialogrank.acts import SHIPPED_MODELS, models
from dialogrank.acts.models import load_model, model_from_bytes
from dialogrank.acts.stage import ActStage
from dialogrank.acts.training.evaluation import evaluate, in_common_classes
from dialogrank.acts.training.styles import CONDITIONS
from dialogrank.acts.training.tables import read_corpus
from dialogrank.analyses.stage import run_stage
from dialogrank.errors import DialogrankError
from tests.helpers import chunk_of, random_rows


@pytest.fixture(scope="module")
def meetings(shared):
    return read_corpus([shared / "data/icsi-words.parquet"]).split("dev")


@pytest.mark.parametrize(("name", "megabytes"), [("fast", 10), ("accurate", 15), ("fine", 15)])
def test_a_model_survives_its_file(name, megabytes):
    model, chunk = load_model(name), chunk_of(random_rows(0))
    data = model.to_bytes()
    copy = model_from_bytes(data)
    assert len(data) < megabytes * 1e6
    assert (copy.name, copy.version) == (name, model.version)
    assert run_stage(ActStage(copy), chunk)[0] == run_stage(ActStage(model), chunk)[0]
    assert load_model(name) is model


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(models, "FORMAT_VERSION", 99)
        data = load_model("fast").to_bytes()
    with pytest.raises(DialogrankError, match=r"format 99.*upgrade"):
        model_from_bytes(data)


@pytest.mark.parametrize("kept", [0, 3, 5000])
def test_a_damaged_file_is_named(tmp_path, kept):
    (tmp_path / "cut.npz").write_bytes(load_model("fast").to_bytes()[:kept])
    with pytest.raises(DialogrankError, match=r"cut\.npz: not a model"):
        load_model(tmp_path / "cut.npz")


def test_an_unknown_name_lists_the_shipped_models():
    with pytest.raises(DialogrankError, match=", ".join(SHIPPED_MODELS)):
        load_model("best")


@pytest.mark.parametrize(("name", "least_f"), [("fast", 47.5), ("accurate", 51.8), ("fine", 45)])
def test_shipped_models_keep_their_scores_and_calibration(meetings, name, least_f):
    summary = evaluate(*in_common_classes(load_model(name), meetings), CONDITIONS["words"]).summary()
    assert summary["F"] >= least_f
    sure = summary["confidence"]["0.8-0.9"]
    assert sure["right"] == pytest.approx(sure["confidence"], abs=5)
