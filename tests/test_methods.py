"""What holds for every method, and which pairings are refused."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import LABEL_METHODS, brief_fit, briefly, corpus_of, quick_fit

import ceta_nb as ceta
from benchmarks.published import KBP, NYT
from ceta_nb.methods.recipes import resolve

pytestmark = pytest.mark.filterwarnings("ignore:.*Relations are collapsing")
SELECTORS = ("rl1", "rl2", "dsgan", "arnor", "sent")


@pytest.mark.parametrize("method", LABEL_METHODS)
def test_every_method_saves_loads_and_scores_a_row_the_same_alone(demo, tmp_path, method):
    train, rows = demo.train[:900], demo.dev[:100]
    model = brief_fit(train, demo.dev[:200], method)
    model.save(tmp_path / "model")
    loaded, chances = ceta.load(tmp_path / "model"), model.predict_proba(rows)
    assert np.allclose(loaded.predict_proba(rows), chances, atol=1e-6)
    assert np.allclose(loaded.predict_proba(rows[7]), chances.iloc[[7]], atol=1e-4)
    assert loaded.decisions.to_dict("list") == model.decisions.to_dict("list")
    assert loaded.history.selected.sum() == 1 and len(loaded.embed(rows)) == 100
    assert model.evaluate(demo.dev[:200]).f1 == model.history.query("selected").dev_f1.item()
    assert (model.selector is not None) == (method in SELECTORS)


@pytest.mark.parametrize("method", SELECTORS)
def test_a_selector_records_its_decisions_and_judges_other_rows(demo, method):
    train = demo.train[:1500]
    model = brief_fit(train, None, method, one_label=False)
    decisions = model.decisions
    assert len(decisions) and list(decisions.label) == list(train.label_names()[decisions.row])
    moved = decisions[decisions.action == "relabelled"]
    assert (moved.new_label != moved.label).all()
    assert len(moved) == (0 if method in ("rl2", "arnor") else len(decisions))
    assert sum(model.label_counts.values()) >= len(train) - (len(decisions) - len(moved))
    verdicts = model.selector(demo.train[2000:2500])
    assert len(verdicts) == 500 and verdicts.score.dropna().between(0, 1).all()
    assert verdicts.rejected.any() and not verdicts.rejected.all()
    assert not model.selector(demo.train[:5].with_labels(["unseen"] * 5)).empty


@pytest.mark.parametrize(
    ("method", "encoder"),
    [
        ("att", "bigru"), ("att", "bert"), ("ra-bag-att", "bilstm"), ("rl1", "bert"),
        ("rl2", "ngrams"), ("dsgan", "features"), ("arnor", "bert-bilstm"), ("arnor", "pa-lstm"),
        ("arnor", "bigru"), ("sent", "bert-bilstm"), ("co-teaching", "bert"),
        ("co-regularization", "ngrams"), ("partial-label", "bert"), ("gce", "features"),
    ],
)  # fmt: skip
def test_methods_train_other_encoders(demo, method, encoder):
    model = brief_fit(demo.train[:400], None, method, encoder=encoder, epochs=1)
    assert model.settings["encoder"] == encoder and np.isfinite(model.history.loss).all()
    assert len(model.predict(demo.dev[:5])) == 5


@pytest.mark.parametrize("method", ["att", "ra-bag-att", "rl1", "rl2", "arnor", "sent"])
def test_the_row_settings_apply_to_denoisers_too(demo, method):
    limit = {} if "att" in method else {"pair_limit": 1}
    model = brief_fit(demo.train[:600], None, method, hide_names="random", fixed_bias=True, **limit)
    counts = np.array([*model.label_counts.values()]).clip(min=1)
    bias = model.scorer.classifiers.biases[-1].flatten()
    assert np.allclose(bias.exp(), counts / counts.sum(), atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "arnor", "encoder": "pcnn"}, "attention over tokens"),
        ({"method": "arnor", "encoder": "bilstm", "attention": False}, "attention over tokens"),
        ({"method": "att", "classifier_size": 8}, "linear classifier"),
        ({"method": "ra-bag-att", "hide_names": "both"}, "scores bags"),
        ({"method": "logistic", "encoder": "cnn"}, "lexical features"),
        ({"method": "cotype-rm", "hide_names": "random"}, "one way"),
        ({"method": "logistic", "epochs": 2}, "Unknown setting for logistic"),
        ({"method": "rehession", "window": 2}, "Unknown setting for rehession"),
        ({"method": "co-teaching", "accumulate": 2}, "whole batch"),
        ({"method": "gce", "q": 0}, "q must be"),
        ({"method": "ce", "schedule": "plateau"}, "Give a dev corpus"),
        ({"method": "sent", "round_encoder": "bilsmt"}, "Did you mean 'bilstm'"),
    ],
    ids=str,
)
def test_other_pairings_are_refused_with_the_reason(demo, settings, message):
    with pytest.raises(ceta.CetaError, match=message):
        ceta.fit(demo.train[:50], preset="demo", **settings)


@pytest.mark.parametrize("method", LABEL_METHODS)
def test_a_tiny_corpus_with_no_negative_label(method):
    rows = [("Ilse left Tolmouth", (0, 4), (10, 18), "left")] * 3
    corpus = corpus_of(*rows, ("Ilse runs Tolmouth", (10, 18), (0, 4), "run_by"))
    if method in ("rl1", "dsgan"):
        with pytest.raises(ceta.CetaError, match="rows with no relation"):
            brief_fit(corpus, corpus, method)
    else:
        assert brief_fit(corpus, corpus, method).predict_proba(corpus).notna().all(axis=None)


def test_selectors_say_when_no_relation_is_large_enough(demo):
    with pytest.warns(ceta.CetaWarning, match="No row was judged"):
        model = quick_fit(demo.train[:60], **briefly("rl1"), one_label=False)
    assert model.decisions.empty


@pytest.mark.parametrize(
    ("method", "encoder", "values"),
    [
        ("ra-bag-att", "pcnn", {"batch_size": 50, "epochs": 40, "group_rate": 0.001}),
        ("att", "bigru", {"learning_rate": 1, "batch_size": 64, "diagonal": False}),
        ("rl1", "cnn", {"selector_rate": 2e-5, "selector_epochs": 300, "min_rows": 1500}),
        ("dsgan", "pcnn", {"selector_rate": 1e-5, "discriminator_rate": 1e-4}),
        ("rl2", "cnn", {"tau": 0.001, "rounds": 15, "hidden_size": 230}),
        ("arnor", "bilstm", {"hidden_size": 500, "learning_rate": 1e-3, "first_epochs": 10}),
        ("sent", "bilstm", {"epochs": 15, "rounds": 15, "batch_size": 128}),
        ("gce", "bilstm", {"q": 0.7}),
        ("partial-label", "pcnn", {"optimizer": "sgd", "schedule": "plateau", "hidden_size": 230}),
        ("ce", "pa-lstm", {"learning_rate": 1, "plateau_factor": 0.1, "hidden_size": 200}),
        ("rehession", None, {"learning_rate": 1, "extra_features": False}),
    ],
)
def test_the_paper_presets_hold_the_published_values(method, encoder, values):
    assert values.items() <= resolve("paper", method, encoder, {}).describe().items()


def test_every_row_of_the_papers_tables_has_a_paper_recipe():
    for row in [*NYT.values(), *KBP.values()]:
        assert resolve("paper", row.method, row.encoder, {}).names["method"] == row.method
    assert resolve("paper", "sent", "bilstm", {}).training.stretched(0.667).epochs == 10


@pytest.mark.long
def test_one_command_runs_a_whole_table(demo, tmp_path):
    for split, rows in (("train", demo.train[:300]), ("test", demo.test[:100])):
        rows.save(tmp_path / f"data/{split}.jsonl")
    command = [sys.executable, "-m", "benchmarks.paper", "KBP", tmp_path / "data", "--seeds", "1"]
    small = "--epochs 1 --vectors none --hidden-size 8 --rounds 1 --selector-epochs 1"
    options = ["--runs", tmp_path / "runs", "--pretrain-epochs", "1", *small.split()]
    printed = subprocess.check_output(
        [*command, *options], cwd=Path(__file__).parents[1], text=True
    )
    assert all(name in printed for name in KBP) and "57.89" in printed
    runs = [json.loads(path.read_bytes()) for path in (tmp_path / "runs").iterdir()]
    assert len(runs) == len(KBP) and {run["settings"]["preset"] for run in runs} == {"paper"}
