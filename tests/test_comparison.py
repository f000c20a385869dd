"""The table, its statistics and its renderings, on made-up predictions."""

from dataclasses import replace
from html import escape

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import ceta_nb as ceta
from ceta_nb.evaluation.metrics import precision_recall_f1, tally
from ceta_nb.evaluation.statistics import p_value, resample_mean_f1
from ceta_nb.workflows.comparisons.results import tabulate
from ceta_nb.workflows.comparisons.runs import Run, Task
from ceta_nb.workflows.comparisons.systems import choose_baselines, plan_systems

ODD = r"=[a] <b>x</b> | 5% $\oops{$ & *y_z*"


def spoilt(corpus, rate, seed):
    return ceta.inject_noise(corpus, rate, seed=seed).label_ids


def comparison_of(data, rates, seeds=3):
    """A system for each name in `rates`, which gets that share of the rows wrong."""
    task = Task.of(data, "test")
    systems = plan_systems({name: {"method": "ce"} for name in rates}, None, "demo", {})

    def run(name, seed):
        ids = spoilt(task.scored, rates[name], seed)
        scores = precision_recall_f1(tally(task.scored.label_ids, ids, 0).sum(0))
        about = "", "test", seed, {"method": "ce"}, "", seed, None
        return Run(
            *about, *scores, {name: 2}, [], False, np.stack([ids.nonzero()[0], ids[ids > 0]])
        )

    runs = {name: [run(name, seed) for seed in range(seeds)] for name in rates}
    return tabulate(data, task, systems, runs, choose_baselines(systems, None))


@pytest.fixture(scope="module")
def data(demo):
    return ceta.Dataset("slice", demo.train[:200], test=demo.test[:400])


@pytest.fixture(scope="module")
def result(data):
    return comparison_of(data, {"base": 0.3, "same": 0.3, ODD: 0.1, "worse": 0.6})


def test_the_table_sums_up_the_runs(result):
    f1, row = result.runs.f1.to_numpy().reshape(4, 3), result.table.loc[ODD]
    assert list(result.table.f1) == pytest.approx(f1.mean(1))
    assert list(result.table.f1_std) == pytest.approx(f1.std(1, ddof=1))
    assert (row.seeds, row.seconds, row[ODD]) == (3, 1, 2) and np.isnan(row["base"])
    assert row.f1_low < row.f1 < row.f1_high
    assert row.difference == pytest.approx(f1[2].mean() - f1[0].mean())
    assert 0 < row.difference_low < row.difference < row.difference_high


def test_p_is_two_sided_and_never_zero(result):
    assert list(result.table.p_value) == pytest.approx([np.nan, 1, 2 / 1001, 2 / 1001], nan_ok=True)
    assert result.table.difference_high["worse"] < 0


def test_equal_systems_are_rarely_called_different(data):
    gold = data.test[:200]
    rates = np.random.default_rng(0).binomial(200, 0.3, 30) / 200  # as if each row erred on its own
    draws = [resample_mean_f1(gold, [spoilt(gold, rate, seed)]) for seed, rate in enumerate(rates)]
    p = np.array([p_value(a - b) for i, a in enumerate(draws) for b in draws[:i]])
    assert (p < 0.05).mean() < 0.1 and 0.35 < p.mean() < 0.65


def test_repeating_the_rows_of_a_sentence_adds_no_certainty(data):
    ids, twice = spoilt(data.test, 0.3, 0), np.tile(np.arange(400), 2)
    repeated = resample_mean_f1(data.test[twice], [ids[twice]])
    assert repeated == pytest.approx(resample_mean_f1(data.test, [ids]))


def test_names_stay_text(result, tmp_path):
    assert r"=\[a\] \<b\>x\</b\> \| 5% \$\\oops\{\$ \& \*y\_z\*" in result.to_markdown()
    assert r"\textbar{} 5\% \$\textbackslash{}oops\{\$ \& {*}y\_z{*}" in result.to_latex()
    assert escape(ODD) in result._repr_html_() and ODD not in result._repr_html_()
    result.save(tmp_path / "table.csv")
    assert pd.read_csv(tmp_path / "table.csv").system[2] == f"'{ODD}"


def test_hyphens_in_a_name_cannot_become_a_dash(data):
    result = comparison_of(data, {"co-teaching --fast": 0.2}, seeds=1)
    assert r"co-teaching -\-fast" in result.to_markdown()
    assert r"co-teaching -\/-fast" in result.to_latex()


def test_the_plot_shows_every_seed_on_the_given_axes(result):
    figure = Figure()
    ax = figure.subplots()
    assert result.plot(ax) is ax
    figure.draw_without_rendering()  # fails if a name is parsed as mathematics
    ticks = [line.get_xdata() for line in ax.lines if line.get_marker() == "|"]
    assert np.concatenate(ticks) == pytest.approx(100 * result.runs.f1)
    assert "synthetic" in ax.get_title("left") and "0.002" in {t.get_text() for t in ax.texts}


@pytest.mark.parametrize("synthetic", [True, False])
def test_synthetic_data_is_marked_and_one_seed_has_no_deviation(data, synthetic):
    splits = {name: replace(getattr(data, name), synthetic=synthetic) for name in ("train", "test")}
    result = comparison_of(replace(data, **splits), {"only": 0.2}, seeds=1)
    for text in (repr(result), result._repr_html_(), result.to_markdown(), result.to_latex()):
        assert ("synthetic" in text) == synthetic and "nan" not in text.lower()
    assert list(result.to_frame().synthetic) == list(result.runs.synthetic) == [synthetic]
