import numpy as np
import pytest
from support import TINY_BERT, corpus_of, quick_fit

import ceta_nb as ceta
from ceta_nb.methods.recipes import resolve

SMALL = {"preset": "best", "pretrained": TINY_BERT, "vectors": None, "hidden_size": 8}


@pytest.fixture(scope="module")
def best(demo):
    return quick_fit(demo.train[:400], demo.dev[:200], **SMALL)


def test_it_averages_members_that_differ(demo, best):
    rows = demo.dev[:50]
    each = [np.exp(member.log_probabilities(rows)) for member in best.scorer.members.values()]
    assert np.allclose(best.predict_proba(rows), np.mean(each, axis=0), atol=1e-6)
    assert len({chances.tobytes() for chances in each}) == len(each) > 2
    assert list(best.history.member) == list(best.settings["members"])
    assert best.embed(rows).shape[1] == sum(m.encoder.size for m in best.scorer.members.values())


def test_it_adapts_saves_and_loads(demo, best, tmp_path):
    adapted = best.adapt(demo.dev[:300], how="ba-set")
    adapted.save(tmp_path / "model")
    loaded = ceta.load(tmp_path / "model")
    assert np.allclose(loaded.predict_proba(demo.dev[:50]), adapted.predict_proba(demo.dev[:50]))
    assert loaded.settings == adapted.settings and loaded.history.equals(best.history)
    assert loaded.decisions.to_dict() == best.decisions.to_dict() and len(best.decisions)


def test_names_are_hidden_only_in_a_corpus_with_types(best):
    def hiding(model):
        return {member.encoder.settings.hide_names for member in model.scorer.members.values()}

    rows = [("Ilse left Tolmouth", (0, 4), (10, 18), "left")] * 9
    untyped = corpus_of(*rows, ("Ilse runs Tolmouth", (10, 18), (0, 4), "run_by"))
    assert "always" in hiding(best) and hiding(quick_fit(untyped, **SMALL)) == {"never"}


def test_a_keyword_goes_to_the_members_that_take_it():
    members = resolve("best", None, None, {"epochs": 7, "markers": True}).describe()
    assert members["epochs"] == 7
    assert {m.get("markers") for m in members["members"].values()} == {True, None}
    for chosen in ("Hidden-LSTM, visible-lstm", ["hidden-lstm", "visible-lstm"]):
        assert len(resolve("best", None, None, {"members": chosen}).parts) == 2
    assert {part.names["encoder"] for part in resolve("best", None, "pcnn", {}).parts} == {"pcnn"}


@pytest.mark.parametrize(
    ("preset", "keywords", "message"),
    [
        ("best", {"members": "hiden-lstm"}, "Did you mean 'hidden-lstm'"),
        ("best", {"members": []}, "Unknown member"),
        ("best", {"members": "hidden-lstm", "markers": True}, "Unknown setting"),
        ("laptop", {"members": "hidden-lstm"}, "Unknown setting"),
    ],
)
def test_bad_members_are_refused(preset, keywords, message):
    with pytest.raises(ceta.CetaError, match=message):
        resolve(preset, None, None, keywords)


def test_an_ensemble_is_compared_and_resumed(demo, tmp_path):
    data = ceta.Dataset("small", demo.train[:200], demo.dev[:100], demo.test[:100])
    systems = {"best": {"members": "hidden-lstm,visible-lstm"}}
    options = {"preset": "best", "vectors": None, "epochs": 1, "progress": False}
    first, again = (ceta.compare(data, systems, seeds=1, folder=tmp_path, **options) for _ in "ab")
    assert first.runs.equals(again.runs) and len(list(tmp_path.iterdir())) == 1
