"""Plots draw the right numbers, on the axes given, and keep a user's text as text."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.metrics import silhouette_samples
from support import corpus_of

import ceta_nb as ceta
from ceta_nb import plots

AWKWARD = r"_$\frac{$ <i>"  # broken mathtext, and a name that a legend would hide


@pytest.fixture
def ax():
    return Figure(layout="constrained").subplots()


@pytest.fixture(scope="module")
def rows(demo):
    return demo.dev[:300]


@pytest.fixture(scope="module")
def awkward(demo_model, rows):
    """The demo model and some rows, with one label renamed."""
    labels = tuple(AWKWARD if label == "born_in" else label for label in rows.labels)
    counts = dict(zip(labels, demo_model.label_counts.values(), strict=True))
    return replace(demo_model, label_counts=counts), replace(rows, labels=labels)


def issues_with(label):
    columns = {"row": [0, 1], "suggested": "NA", "score": [0.9, 0.1], "flagged": [True, False]}
    return pd.DataFrame({"label": label, **columns})


DRAWINGS = {
    "labels": lambda m, c, ax: plots.plot_labels({AWKWARD: c}, ax=ax),
    "confusion": lambda m, c, ax: plots.plot_confusion(m, c, ax=ax),
    "features": lambda m, c, ax: plots.plot_features(m, c, ax=ax),
    "history": lambda m, c, ax: plots.plot_history({AWKWARD: m}, ax=ax),
    "issues": lambda m, c, ax: plots.plot_issues(issues_with(AWKWARD), ax=ax),
    "rows": lambda m, c, ax: plots.plot_rows(
        corpus_of((AWKWARD + " a b", (14, 15), (16, 17), "r")), ax=ax
    ),
    "graph": lambda m, c, ax: plots.plot_graph(
        pd.DataFrame([dict.fromkeys(["head", "relation", "tail", "head_type"], AWKWARD)]), ax=ax
    ),
    "triples": lambda m, c, ax: plots.plot_triples(
        pd.DataFrame({"confidence": [1.0], **dict.fromkeys(["head", "relation", "tail"], AWKWARD)}),
        ax=ax,
    ),
}


@pytest.mark.parametrize("name", DRAWINGS)
def test_text_stays_text_on_the_axes_given(name, awkward, ax):
    assert DRAWINGS[name](*awkward, ax) is ax
    ax.figure.draw_without_rendering()  # raises on mathtext
    assert any(AWKWARD in text.get_text() for text in ax.findobj(Text))


def test_label_shares_match_by_name(ax):
    first = corpus_of(*[("a b", (0, 1), (2, 3), label) for label in ("x", "x", "x", "y")])
    plots.plot_labels({"first": first, "second": first[3]}, ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x", "y"]
    np.testing.assert_equal(
        [list(line.get_xdata()) for line in ax.lines], [[75, 25], [np.nan, 100]]
    )


def test_a_confusion_cell_counts_label_down_and_prediction_across(demo_model, rows, ax):
    plots.plot_confusion(demo_model, rows, ax)
    names = [label.get_text() for label in ax.get_yticklabels()]
    given, predicted = rows.label_names(), demo_model.predict(rows).prediction
    assert len(ax.texts) == len(names) ** 2
    for cell in ax.texts:
        across, down = (names[int(place)] for place in cell.get_position())
        assert int(cell.get_text() or 0) == ((given == down) & (predicted == across)).sum()


def test_separation_is_the_mean_silhouette_of_the_relations(demo_model, rows):
    silhouettes = silhouette_samples(demo_model.embed(rows), rows.label_ids)
    expected = silhouettes[rows.label_ids != rows.negative_id].mean()
    assert plots.cluster_separation(demo_model, rows) == pytest.approx(expected, abs=1e-5)


def test_features_of_unlabelled_rows_and_of_many_labels(demo_model, rows, ax):
    assert np.isnan(plots.cluster_separation(demo_model, rows.with_labels([None] * len(rows))))
    plots.plot_features(demo_model, rows.with_labels(f"r{i % 25}" for i in range(300)), ax=ax)
    assert len(ax.get_legend().get_texts()) == 9
    assert sum(len(points.get_offsets()) for points in ax.collections) == len(rows)


def test_threshold_curves_start_at_the_models_scores(demo_model, demo, ax):
    adapted = demo_model.adapt(demo.dev, "ba-set")
    plots.plot_thresholds(adapted, demo.dev, prior=1, ax=ax)
    _, recall, f1, without = (line.get_ydata() for line in ax.lines)
    assert f1[0] == pytest.approx(100 * adapted.evaluate(demo.dev).f1)
    assert without[0] == pytest.approx(100 * demo_model.evaluate(demo.dev).f1)
    assert (np.diff(recall) <= 0).all() and recall[-1] < recall[0]
    assert "before its adaptation" in ax.get_xlabel()


def test_history_skips_runs_without_the_column(ax):
    runs = {"a": pd.DataFrame({"loss": [2.0]}), "b": pd.DataFrame({"loss": [1.0], "dev_f1": [0.5]})}
    plots.plot_history(runs, ax=ax)
    assert [list(line.get_ydata()) for line in ax.lines] == [[50]]


def test_a_long_sentence_is_wrapped_and_cropped_around_its_pair(ax):
    text = "before " * 200 + "Ada\nVoss met Bo" + " after" * 200
    plots.plot_rows(corpus_of((text, (1400, 1408), (1413, 1415), "met")), ax=ax)
    assert "".join(t.get_text() for t in ax.texts if t.get_weight() == "bold") == "Ada Voss"
    assert [t.get_text() for t in ax.texts].count("…") == 2


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda m, c: plots.plot_rows(c), "1 to 20 rows"),
        (lambda m, c: plots.plot_features(m, c, by="lable"), "Did you mean 'label'"),
        (lambda m, c: plots.plot_features(m, c[:2]), "at least 3 rows"),
        (lambda m, c: plots.plot_features(c, m), "Model"),
        (lambda m, c: plots.plot_confusion(c, m), "Model"),
        (lambda m, c: plots.plot_thresholds("model/", c), "Model"),
        (lambda m, c: plots.plot_rows(c[:2], "model/"), "Model"),
        (lambda m, c: plots.plot_history(m, "f1"), "Unknown history column"),
        (lambda m, c: plots.plot_history([m]), "not list"),
        (lambda m, c: plots.plot_thresholds(m, c, prior=-1), "prior"),
        (lambda m, c: plots.plot_labels(c.with_labels([None] * len(c))), "No row has a label"),
        (lambda m, c: plots.plot_issues(c.to_frame()), "find_label_issues"),
        (lambda m, c: plots.plot_triples(m.predict(c)), "model.extract"),
    ],
)
def test_mistakes_are_named(draw, message, demo_model, rows):
    with pytest.raises(ceta.CetaError, match=message):
        draw(demo_model, rows)


def test_the_packages_import_nothing_until_used():
    code = (
        "import sys; from ceta_nb import plots, widgets; "
        "assert not {'torch', 'matplotlib', 'ipywidgets'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_graph_shows_the_most_confident_facts_with_their_nodes_apart(ax):
    facts = [(f"h{i % 7}", "r", f"t{i}", i / 40) for i in range(40)] * 2
    table = pd.DataFrame(facts, columns=["head", "relation", "tail", "confidence"])
    plots.plot_graph(table, ax=ax)
    assert ax.get_title("left") == "40 facts, the first 30 shown"
    tails = {text.get_text() for text in ax.texts if text.get_text().startswith("t")}
    assert tails == {f"t{i}" for i in range(10, 40)}
    points = np.concatenate([line.get_xydata() for line in ax.lines])
    gaps = np.linalg.norm(points[:, None] - points, axis=-1) + np.eye(len(points))
    assert len(points) == 37 and gaps.min() > 0.3
    assert plots.plot_graph(table[:0], ax=ax).get_title("left") == "0 facts"
