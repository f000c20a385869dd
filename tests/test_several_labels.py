"""Comparisons, audits, inspection and plots, on documents whose pairs have several relations."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import ceta_nb as ceta
from ceta_nb import plots
from ceta_nb.plots.sentences import row_notes

pytestmark = pytest.mark.filterwarnings("ignore:.*may be too rare")
TOWNS = ["Varn", "Tolmouth", "Korlin", "Selby", "Orsk", "Lund"]
QUICK = {"preset": "demo", "epochs": 12, "batch_size": 32, "progress": False}


def lives(count, seed):
    """Each person was born and raised in one town, and has seen another."""
    rng, texts, facts = random.Random(seed), [], []
    for number in range(count):
        person, (home, other) = f"Ilse Quill{seed}x{number}", rng.sample(TOWNS, 2)
        texts.append(f"{person} was born and raised in {home}. Later she saw {other}.")
        facts += [(person, relation, home, "PER", "LOC") for relation in ("born_in", "raised_in")]
    table = pd.DataFrame(facts, columns=["head", "relation", "tail", "head_type", "tail_type"])
    return ceta.label_distantly(texts, table, context="document", tagger=False)


@pytest.fixture(scope="module")
def data():
    return ceta.Dataset("lives", lives(60, 0), lives(20, 1), lives(20, 2))


@pytest.fixture(scope="module")
def model(data):
    return ceta.fit(data.train, data.dev, encoder="ngrams", **QUICK)


@pytest.fixture
def ax():
    return Figure().subplots()


def test_a_document_model_is_compared_as_it_is_evaluated_and_is_kept(data, tmp_path):
    def measure(model):
        assert model.context == "document" and model.multi_label
        return {"evaluated": model.evaluate(data.test).f1}

    options = QUICK | {"epochs": 2, "batch_size": 4, "pretrained_rate": 1e-4, "folder": tmp_path}
    first, again = (ceta.compare(data, "ce", seeds=1, measure=measure, **options) for _ in "12")
    row = first.table.loc["ce"]
    assert row.encoder == "document" and row.f1 == pytest.approx(row.evaluated) and row.f1 > 0.5
    assert "over passages" in first.note
    pd.testing.assert_frame_equal(first.runs, again.runs)


def test_a_model_with_one_label_is_marked_on_the_same_terms_as_its_rival(data):
    systems = {"one": {"multi_label": False}, "several": {}}
    result = ceta.compare(data, systems, "ngrams", seeds=1, **QUICK)
    assert result.table[["precision", "recall"]].to_numpy().tolist() == [[1, 0.5], [1, 1]]
    assert result.table.p_value["several"] < 0.01 and "each pair once" in result.note


def test_an_audit_flags_a_false_fact_and_not_a_second_true_one(data, model):
    labels = data.test.label_names()
    labels[wrong := np.flatnonzero(labels == "NA")[0]] = "born_in"
    rows = data.test.with_labels(labels)
    folds = QUICK | {"encoder": "ngrams", "batch_size": 8, "folds": 2}
    for issues in ceta.find_label_issues(rows, model), ceta.find_label_issues(rows, **folds):
        assert issues.query("flagged")[["row", "suggested"]].to_numpy().tolist() == [[wrong, "NA"]]
        assert issues.query("not flagged").eval("label == suggested").all()
    fixed = ceta.fix_labels(rows, issues, "relabel")
    assert fixed.label_names().tolist() == data.test.label_names().tolist()


def test_several_relations_are_no_problem_in_a_document(data):
    report = ceta.inspect(data)
    assert report.problems.empty and report.overview.train["passages"] == 60
    as_sentences = ceta.inspect(replace(data.test, context="sentence"))
    assert as_sentences.problems.problem.tolist().count("several relations") == 40


def test_two_true_relations_are_not_confused_with_each_other(data, model, ax):
    plots.plot_confusion(model, data.test, ax)
    cells = np.reshape([int(cell.get_text() or 0) for cell in ax.texts], (3, 3))
    assert cells.tolist() == np.diag(np.bincount(data.test.label_ids)).tolist()
    notes = row_notes(data.test, model)
    assert notes.prediction.tolist() == notes.label.tolist()


def test_the_threshold_curves_pass_through_the_models_scores(data, model, ax):
    plots.plot_thresholds(model, data.test, ax=ax)
    precision, recall, f1 = (line.get_ydata() for line in ax.lines)
    assert f1[50] == 100 * model.evaluate(data.test).f1 == 100
    assert recall[0] == 100 and precision[0] == pytest.approx(100 * 20 / len({*data.test.pair_ids}))


def test_rows_and_features_of_passages_are_drawn(data, model, ax):
    plots.plot_rows(data.test[:1], model, ax)
    assert [t.get_text() for t in ax.texts if t.get_weight() == "bold"] == ["Ilse Quill2x0"]
    plots.plot_features(model, data.test, ax=(other := Figure().subplots()))
    assert sum(len(points.get_offsets()) for points in other.collections) == len(data.test)
