import json
import tracemalloc
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy.special import log_softmax, softmax
from support import quick_fit

import ceta_nb as ceta
from ceta_nb.cli.app import main
from ceta_nb.data.noise import simulate_shift
from ceta_nb.evaluation.shift import (
    LARGEST_SHIFT,
    Learned,
    Threshold,
    bias_adjustment,
    choose_threshold,
    estimate_shift,
    fit_correction,
    learn_correction,
)
from ceta_nb.evaluation.statistics import assign_folds
from ceta_nb.methods.adapting import HOWS

EVEN = np.array([500, 500, 500])


def gaussians(*counts):
    """Labels, and the Bayes log-probabilities of three classes under even frequencies."""
    centres, gold = np.array([-2, 0, 2]), np.repeat([0, 1, 2], counts)
    x = np.random.default_rng(0).normal(centres[gold])
    return gold, log_softmax(-((x[:, None] - centres) ** 2) / 2, axis=1)


@pytest.fixture(scope="module")
def model(demo):
    return quick_fit(demo.train, method="ce", fixed_bias=True, epochs=2)


@pytest.fixture(scope="module")
def clean(demo):
    return demo.dev[:500]


def test_bias_adjustment_is_bayes_rule():
    gold, scores = gaussians(700, 200, 100)
    posterior = softmax(scores + np.log([0.7, 0.2, 0.1]), axis=1)
    assert np.allclose(np.exp(bias_adjustment(gold, EVEN)(scores)), posterior)
    assert np.allclose(bias_adjustment(gold, np.array([70, 20, 10]))(scores), scores)


def test_a_label_that_the_sample_lacks_is_never_raised():
    offsets = bias_adjustment(np.repeat([0, 1], 50), np.array([5000, 3000, 2000, 1])).values
    assert offsets[2] < -2 and offsets[3] == 0


def test_em_finds_a_shift_and_invents_none():
    assert np.abs(estimate_shift(gaussians(2000, 2000, 2000)[1], EVEN).values).max() < 0.1
    found = np.exp(estimate_shift(gaussians(4200, 1200, 600)[1], EVEN).values) / 3
    gone = (found - 1 / 3) / (np.array([0.7, 0.2, 0.1]) - 1 / 3)  # the share of the way
    assert ((gone > 0.4) & (gone < 1)).all()
    certain = np.log(np.tile([1e-9, 1e-9, 1], (999, 1)))
    offsets = estimate_shift(certain, np.array([900, 90, 1])).values
    assert max(offsets) == pytest.approx(np.log(LARGEST_SHIFT))


@pytest.mark.parametrize("statistic", ["max", "entropy"])
def test_a_threshold_rejects_just_the_unsure_predictions(statistic):
    scores = np.log([[0.05, 0.9, 0.05], [0.3, 0.4, 0.3], [0.1, 0.1, 0.8], [0.4, 0.3, 0.3]])
    gold = np.array([1, 0, 2, 0])
    corrected = choose_threshold(scores, gold, 0, statistic)(scores)
    assert corrected.argmax(1).tolist() == gold.tolist()
    assert np.allclose(np.exp(corrected).sum(1), 1)
    assert np.array_equal(corrected[[0, 2, 3]], scores[[0, 2, 3]])


def test_a_threshold_only_turns_predictions_into_the_negative_label():
    _, scores = gaussians(100, 100, 100)
    before, after = scores.argmax(1), Threshold("max", 0.9, negative=1)(scores).argmax(1)
    assert set(after[after != before]) == {1}
    assert (Threshold("max", 1, negative=1)(scores).argmax(1) == 1).all()


def test_the_learned_correction_starts_from_bias_adjustment():
    gold, scores = gaussians(700, 200, 100)
    expected = np.exp(bias_adjustment(gold, EVEN)(scores))
    assert np.allclose(np.exp(fit_correction(scores, gold, EVEN, 1e7)(scores)), expected, atol=1e-3)
    learned = learn_correction(scores, gold, EVEN, np.arange(len(gold)))
    assert np.abs(np.exp(learned(scores)) - expected).mean() < 0.02


def test_the_learned_correction_mends_a_confusion_and_takes_zero_probabilities():
    gold, scores = gaussians(200, 200, 200)
    swapped = scores[:, [2, 1, 0]]
    swapped[0] = [-np.inf, -np.inf, 0]
    corrected = learn_correction(swapped, gold, EVEN, np.arange(len(gold)))(swapped)
    assert np.isfinite(corrected).all()
    assert np.mean(corrected.argmax(1) == gold) > 0.7 > 0.3 > np.mean(swapped.argmax(1) == gold)


def test_folds_keep_groups_whole_and_follow_the_seed():
    groups = np.random.default_rng(0).integers(200, size=1000)
    folds = assign_folds(groups, 4, seed=0)
    assert len({*zip(groups, folds, strict=True)}) == len(set(groups))
    assert np.ptp(np.bincount(folds)) < 20
    assert not np.array_equal(folds, assign_folds(groups, 4, seed=1))
    assert [len(set(assign_folds(groups % few, 4, seed=0))) for few in (1, 3)] == [1, 3]


def test_a_simulated_shift_keeps_labels_right_and_repeats_rows_only_when_it_must(demo):
    corpus = demo.dev
    assert simulate_shift(corpus, 0).to_frame().equals(corpus.to_frame())
    shifted = simulate_shift(corpus, 5, seed=1)
    assert len(shifted) == len(corpus)
    assert (shifted.extra["true_label"] == shifted.label_names()).all()
    for label, count in enumerate(np.bincount(corpus.label_ids)):
        lines = shifted.origins[shifted.label_ids == label, 1]
        assert len(set(lines)) == min(len(lines), count)
    assert not np.array_equal(shifted.origins, simulate_shift(corpus, 5, seed=2).origins)
    with pytest.raises(ceta.CetaError, match="from 0 to 5"):
        simulate_shift(corpus, 6)


@pytest.mark.parametrize("how", HOWS)
def test_an_adapted_model_saves_and_loads(model, clean, how, tmp_path):
    adapted = model.adapt(clean, how)
    adapted.save(tmp_path / "m")
    loaded, chances = ceta.load(tmp_path / "m"), adapted.predict_proba(clean)
    assert np.allclose(loaded.predict_proba(clean), chances, atol=1e-6)
    assert np.allclose(chances.sum(axis=1), 1, atol=1e-5)
    assert loaded.scorer.correction == adapted.scorer.correction
    assert loaded.settings["adaptation"] == how and "adaptation" not in model.settings
    assert loaded.settings["adaptation_labelled"] == (how != "em")


def test_adapting_again_replaces_the_correction_and_keeps_the_features(model, clean):
    once, twice = model.adapt(clean, "ba-set"), model.adapt(clean, "em").adapt(clean, "BA-Set")
    assert once.predict_proba(clean).equals(twice.predict_proba(clean))
    assert not np.allclose(once.predict_proba(clean), model.predict_proba(clean), atol=0.01)
    assert np.array_equal(once.embed(clean), model.embed(clean))


def test_ba_fix_swaps_a_bias_that_never_moved(model, clean):
    counts = np.array([*model.label_counts.values()])
    bias = model.scorer.classifiers.biases[-1].cpu().numpy().ravel()
    assert np.allclose(bias, np.log(counts / counts.sum()), atol=1e-5)
    swapped = bias + model.adapt(clean, "ba-fix").scorer.correction.values
    assert np.allclose(np.exp(swapped), np.bincount(clean.label_ids) / len(clean), atol=1e-5)


def test_the_order_of_labels_and_the_name_of_the_negative_do_not_matter(model, clean):
    names = tuple("none" if name == "NA" else name for name in reversed(clean.labels))
    other = replace(
        clean, labels=names, label_ids=len(names) - 1 - clean.label_ids, negative="none"
    )
    for how in ("ba-set", "max-threshold"):
        assert (
            model.adapt(other, how).scorer.correction == model.adapt(clean, how).scorer.correction
        )


def test_em_reads_no_labels(model, clean):
    unlabelled = clean.with_labels([None] * len(clean))
    corrections = [model.adapt(corpus, "em").scorer.correction for corpus in (clean, unlabelled)]
    assert corrections[0] == corrections[1]


def test_mistakes_are_named(model, demo_model, clean):
    rest = clean.label_names()[1:].tolist()
    for adapting, corpus, how, message in [
        (model, clean, "baset", "Did you mean 'ba-set'"),
        (model, "dev.jsonl", "em", "must be a Corpus"),
        (model, clean[:0], "em", "no rows"),
        (model, clean.with_labels([None] * len(clean)), "learned", "how='em'"),
        (model, clean.with_labels([None, *rest]), "ba-set", "line 1: no label"),
        (model, clean.with_labels(["owns", *rest]), "ba-set", "'owns'"),
        (model, clean[clean.label_ids == 0], "ba-set", "at least two labels"),
        (demo_model, clean, "ba-fix", "fixed_bias=True"),
        (replace(model, negative=None), clean, "max-threshold", "this model has none"),
    ]:
        with pytest.raises(ceta.CetaError, match=message):
            adapting.adapt(corpus, how)


def test_relations_alone_are_refused_and_a_small_sample_warns(model, demo, clean):
    with pytest.raises(ceta.CetaError, match="No row has the label 'NA'"):
        model.adapt(demo.dev[demo.dev.label_ids > 0], "ba-set")
    sentence = clean[clean.sentence_ids == clean.sentence_ids[clean.label_ids.argmax()]]
    with pytest.warns(ceta.CetaWarning, match=f"only {len(sentence)} rows"):
        assert model.adapt(sentence).predict_proba(clean).notna().all(axis=None)


def test_the_command_agrees_with_python(model, clean, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("m")
    clean.save("clean.csv")
    for how, code in (([], 0), (["--how", "nope"], 2)):
        with pytest.raises(SystemExit) as stop:
            main(["adapt", "m", "clean.csv", "-o", "adapted", *how])
        assert stop.value.code == code
    assert "Unknown adaptation 'nope'" in capsys.readouterr().err
    expected = model.adapt(clean).predict_proba(clean)
    assert np.allclose(ceta.load("adapted").predict_proba(clean), expected, atol=1e-3)


def test_a_thousand_labels_are_corrected_in_little_memory(monkeypatch):
    monkeypatch.setattr("ceta_nb.evaluation.shift.PENALTIES", (100.0, 1.0))
    rng, counts = np.random.default_rng(0), np.ones(1000, int)
    gold, counts[997:] = rng.integers(997, 1000, size=400), 10_000
    logits = rng.normal(size=(400, 1000))
    logits[np.arange(400), np.where(gold > 997, 1997 - gold, gold)] += 9  # the last two are swapped
    scores = log_softmax(logits, axis=1)
    tracemalloc.start()
    correction = learn_correction(scores[:200], gold[:200], counts, np.arange(200))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * scores[:200].nbytes
    saved = json.dumps(asdict(correction))
    corrected = Learned(**json.loads(saved))(scores[200:])
    assert len(saved) < 200_000 and (corrected.argmax(1) == gold[200:]).mean() > 0.95
