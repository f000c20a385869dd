from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_score, recall_score, roc_auc_score
from support import corpus_of, quick_fit

import ceta_nb as ceta
from benchmarks import annotator_errors, label_noise, label_shift
from ceta_nb.methods.adapting import HOWS


@pytest.fixture(scope="module")
def checked(demo):
    rows = demo.train[:900]
    extra = rows.extra.assign(is_noise=rows.extra["true_label"] != rows.label_names())
    return replace(demo, noise=replace(rows, extra=extra))


def test_noise_scores_agree_with_scikit_learn(checked, demo_model):
    scores, rows = label_noise.noise_scores(demo_model, checked), label_noise.checked_rows(checked)
    issues, wrong = ceta.find_label_issues(rows, demo_model).sort_values("row"), rows.extra.is_noise
    assert "NA" not in rows.label_names()
    assert scores["noise_auroc"] == pytest.approx(roc_auc_score(wrong, issues["score"]))
    for name, score in {
        "precision": precision_score,
        "recall": recall_score,
        "f1": f1_score,
    }.items():
        assert scores[f"noise_{name}"] == pytest.approx(score(wrong, issues["flagged"]))
    assert scores["noise_f1_low"] < scores["noise_f1"] < scores["noise_f1_high"]


def test_repeating_rows_within_a_sentence_narrows_no_interval(checked):
    twice = replace(checked, noise=checked.noise[np.tile(np.arange(len(checked.noise)), 2)])
    scores = label_noise.flag_everything_scores(checked)
    assert label_noise.flag_everything_scores(twice) == pytest.approx(scores)
    assert (scores["everything_auroc"], scores["everything_recall"]) == (0.5, 1)


def test_the_label_only_baseline_doubts_a_label_that_dev_lacks(checked):
    rows = label_noise.checked_rows(checked)
    wrong = rows.label_ids == rows.label_ids[0]
    dev = checked.train[checked.train.label_ids != rows.label_ids[0]]
    data = replace(checked, dev=dev, noise=replace(rows, extra=rows.extra.assign(is_noise=wrong)))
    scores = label_noise.label_only_scores(data)
    assert scores["label_only_auroc"] == scores["label_only_f1"] == 1


def test_the_real_file_has_the_published_counts(real_data):
    rows = label_noise.checked_rows()
    assert (len(rows), rows.extra["is_noise"].sum()) == (463, 312)


def test_shift_scores_retrain_the_recipe_and_show_what_adjustment_recovers(demo):
    data = replace(demo, train=demo.train.with_labels(demo.train.extra["true_label"])[:4000])
    adapted = quick_fit(data.train[:500], method="ce").adapt(demo.dev, "ba-set")
    scores = label_shift.shift_scores(adapted, data, "dev", levels=[5], repeats=5, epochs=12)
    assert set(scores) == {f"S5_{how}" for how in ("unadapted", *HOWS)}
    assert min(scores["S5_ba-set"], scores["S5_ba-fix"]) > scores["S5_unadapted"]


def test_cross_fitting_scores_each_row_once(demo, demo_model):
    rows = demo.dev[:400]
    scores = label_shift.cross_fitted_scores(demo_model, rows, folds=2, repeats=1)
    assert scores["cross_fitted_unadapted"] == pytest.approx(demo_model.evaluate(rows).f1)


def test_the_simulated_annotator_makes_each_error_at_its_rate():
    labels = ["Other", "A(e1,e2)", "A(e2,e1)", "B(e1,e2)", "B(e2,e1)"]
    rows = corpus_of(*((f"a b {at}", (0, 1), (2, 3), label) for at, label in enumerate(labels)))
    gold, rng = rows[np.repeat([0, 1], 3000)], np.random.RandomState(0)
    for simulated, unrelated, related in [
        (annotator_errors.annotator_labels, 0.8, [0.2, 0.65, 0.05, 0.05, 0.05]),
        (annotator_errors.table_labels, 0.9, [0.5, 0.5, 0, 0, 0]),
    ]:
        ids = simulated(gold, rng)
        assert (ids[:3000] == 0).mean() == pytest.approx(unrelated, abs=0.03)
        assert np.bincount(ids[3000:], minlength=5) / 3000 == pytest.approx(related, abs=0.03)
