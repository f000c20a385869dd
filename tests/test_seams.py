"""Soft targets and weights, heads, entities with several mentions, and outside packages."""

import os
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from support import corpus_of, quick_fit, same_weights

import ceta_nb as ceta
from ceta_nb.data.sampling import CandidateSets, commonest_label_rows, fact_ids
from ceta_nb.methods.base import Method
from ceta_nb.methods.ceta import Ceta
from ceta_nb.methods.losses.robust import Gce
from ceta_nb.methods.plain import Plain
from ceta_nb.networks.heads import Head

pytestmark = pytest.mark.filterwarnings("ignore:Relations are collapsing")
CETA = Ceta(
    beta=0.5, ascent=0.1, classifiers=2, discrepancy="l2", ramp=0, brake=0, update="one-step"
)


def taught(inner, **supervision):
    @dataclass(frozen=True, kw_only=True)
    class Taught(Method):
        def fit(self, job):
            return inner.fit(replace(job, **supervision))

    return Taught


@pytest.mark.parametrize("inner", [Plain(), CETA], ids=["ce", "ceta"])
def test_a_network_learns_soft_targets_and_ignores_rows_of_no_weight(inner):
    rows = corpus_of(*[("Ilse left Varn", (0, 4), (10, 14), label) for label in "abb"])
    targets, weights = np.array([[0.8, 0.2], [0, 1], [0, 1]]), np.array([3.0, 0, 0])
    still = {"one_label": False, "dropout": 0, "input_dropout": 0, "epochs": 150}
    model = quick_fit(rows, method=taught(inner, targets=targets, weights=weights), **still)
    assert model.predict_proba(rows).a[0] == pytest.approx(0.8, abs=0.03)


def test_weights_of_one_change_nothing_and_a_loss_that_would_ignore_them_is_refused(demo):
    rows, ones = demo.train[:200], np.ones(200)
    assert same_weights(*(quick_fit(rows, method=taught(Plain(), weights=w)) for w in (None, ones)))
    with pytest.raises(ceta.CetaError, match="cannot learn from soft targets or weights"):
        quick_fit(rows, method=taught(Gce(q=0.5), weights=ones))


def test_the_scorers_head_decides(demo, demo_model, monkeypatch):
    class Contrary(Head):
        def decide(self, scores):
            return scores.argmin(1)

    rows, usual = demo.dev[:200], demo_model.evaluate(demo.dev[:200]).f1
    monkeypatch.setattr(demo_model.scorer, "head", Contrary())
    least = demo_model.predict_proba(rows).idxmin(axis=1)
    assert demo_model.predict(rows).prediction.tolist() == least.tolist()
    assert demo_model.evaluate(rows).f1 < usual / 2


def test_rows_through_different_mentions_of_one_entity_are_one_pair():
    text = "Ilse Varn left Tolmouth, where Varn was born"
    apart = corpus_of((text, (0, 9), (15, 23), "born_in"), (text, (31, 35), (15, 23), "born_in"))
    links = np.array(["Ilse Varn", None, "Ilse Varn"], dtype=object)
    linked = replace(apart, links=links, context="document")
    assert linked[1].entity_names()[linked[1].pairs].tolist() == [["Ilse Varn", "Tolmouth"]]
    for corpus, pairs in ((apart, 2), (linked, 1)):
        assert len(commonest_label_rows(corpus)) == len(CandidateSets(corpus).rows) == pairs
        assert len(set(fact_ids(corpus))) == pairs


USE = """
import ceta_nb as ceta
from ceta_nb.cli.app import main
rows = ceta.load_dataset("demo").dev
ceta.fit(rows, method="commonest", smoothing="2").save("counted")
print(ceta.load("counted").predict(rows).prediction.unique().tolist())
main("train demo --preset demo --method ce --encoder average --epochs 1 -o averaged".split())
"""


def test_an_installed_package_adds_a_method_a_scorer_and_an_encoder(demo, tmp_path):
    source = Path(__file__).parent / "scripts/outside"
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", tmp_path / "site", source], check=True, capture_output=True)
    paths = os.pathsep.join([str(tmp_path / "site"), os.environ.get("PYTHONPATH", "")])
    run = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": paths}, "text": True}
    printed = subprocess.check_output([sys.executable, "-c", USE], **run)
    assert printed.startswith("['NA']") and "Saved in averaged" in printed
    again = "import ceta_nb as c; print(*(repr(c.load(f)) for f in ('counted', 'averaged')))"
    printed = subprocess.check_output([sys.executable, "-c", again], **run)
    assert "method='commonest'" in printed and "encoder='average'" in printed
    with pytest.raises(ceta.CetaError, match=r"'shares' scorer. Install its package"):
        ceta.load(tmp_path / "counted")
