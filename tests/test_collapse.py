"""No preset hands back a model that relates nothing or everything. A sound run is left alone."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from support import corpus_of, same_weights

import ceta_nb as ceta
from ceta_nb.evaluation.shift import Offsets
from ceta_nb.methods import running
from ceta_nb.scorers.wrappers import Adapted

pytestmark = pytest.mark.filterwarnings("ignore:Relations are collapsing")
SMALL = {
    "vectors": None, "word_size": 8, "position_size": 2, "type_size": 2, "hidden_size": 8,
    "classifier_size": 0, "encoder": "cnn", "window": 1, "progress": False,
}  # fmt: skip


def rows_with(stated, listed, others=40):
    """So many rows state the relation, of which so many are labelled with it."""
    verbs = ["founded"] * stated + ["visited"] * others
    texts = [f"Ann {verb} Bo. {'.' * 8} {number}" for number, verb in enumerate(verbs)]
    labels = ["founded"] * listed + ["NA"] * (len(texts) - listed)
    return corpus_of(*((text, (0, 3), (12, 14), x) for text, x in zip(texts, labels, strict=True)))


def found(model):
    return model.predict(rows_with(1, 1, 1)).prediction.tolist()


@pytest.fixture
def unguarded(monkeypatch):
    def fit(*arguments, **keywords):
        with monkeypatch.context() as patch:
            patch.setattr(running, "retrained", lambda recipe, job, fitted: fitted)
            patch.setattr(running, "with_relations", lambda recipe, train, fitted: fitted)
            return ceta.fit(*arguments, **keywords)

    return fit


def test_ceta_is_trained_again_with_a_brake_and_resumes_that_run(unguarded, tmp_path):
    rows, epochs, keywords = rows_with(20, 13), iter(range(1, 99)), SMALL | {"preset": "demo"}
    assert found(unguarded(rows, **keywords)) == ["NA", "NA"]
    with pytest.warns(ceta.CetaWarning, match="ceta found 0% .* again, with brake=0.5"):
        model = ceta.fit(rows, **keywords)
    assert found(model) == ["founded", "NA"]
    assert model.settings["recovery"] == "trained again with brake=0.5"

    def stop(history):
        if next(epochs) == 45:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        ceta.fit(rows, checkpoint=tmp_path, on_epoch=stop, **keywords)
    assert same_weights(model, ceta.fit(rows, checkpoint=tmp_path, on_epoch=stop, **keywords))
    assert next(epochs) == 81


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_model_that_ranks_well_has_its_threshold_moved(multi_label, unguarded, tmp_path):
    rows = rows_with(20, 4)
    keywords = SMALL | {"preset": "demo", "method": "ce", "multi_label": multi_label}
    assert found(unguarded(rows, **keywords)) == ["NA", "NA"]
    with pytest.warns(ceta.CetaWarning, match="threshold was lowered"):
        ceta.fit(rows, **keywords).save(tmp_path)
    assert found(loaded := ceta.load(tmp_path)) == ["founded", "NA"]
    assert loaded.settings["recovery"].startswith("threshold moved")


def test_a_model_that_relates_everything_has_its_threshold_raised(monkeypatch):
    def overbold(recipe, job, fitted):
        moves = [30.0 * (label != "NA") for label in job.train.labels]
        return replace(fitted, scorer=Adapted(fitted.scorer, Offsets(moves)))

    monkeypatch.setattr(running, "retrained", overbold)
    with pytest.warns(ceta.CetaWarning, match=r"100% of the rows with none, so .* was raised"):
        model = ceta.fit(rows_with(20, 20), preset="demo", method="ce", **SMALL)
    assert found(model) == ["founded", "NA"]


def test_labels_that_nothing_in_the_text_explains_are_refused():
    rows = rows_with(0, 0)
    rows = rows.with_labels(np.where(np.arange(len(rows)) % 5, "NA", "founded"))
    with pytest.raises(ceta.CetaError, match=r"collapsed: the model found 0% .* cannot tell"):
        ceta.fit(rows, preset="demo", method="ce", **SMALL)


@pytest.mark.parametrize(
    ("listed", "keywords"),
    [(20, {}), (13, {"beta": 2}), (4, {"epochs": 2})],
)
def test_a_sound_run_and_an_experiment_are_left_alone(listed, keywords, unguarded):
    rows, keywords = rows_with(20, listed), SMALL | {"preset": "demo"} | keywords
    model = ceta.fit(rows, **keywords)
    assert "recovery" not in model.settings and same_weights(model, unguarded(rows, **keywords))
    assert listed < 20 or found(model) == ["founded", "NA"]
