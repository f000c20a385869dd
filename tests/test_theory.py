"""Theorem 1's terms against their definitions, and CETA in a plane."""

import math
from itertools import combinations, product

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure

from ceta_nb import CetaError, theory
from ceta_nb.plots import plot_bound, plot_consensus
from ceta_nb.workflows.plane import PlaneRun, train_plane

PAIR, EVEN = [[0, 1], [1, 1]], [[1, 1], [1, 1]]


@pytest.mark.parametrize("labels", [2, 5])
def test_terms_equal_a_count_over_rows(labels):
    rng = np.random.default_rng(labels)
    hypotheses = rng.integers(labels, size=(4, 6))
    samples = [(rng.integers(6, size=rows), rng.integers(labels, size=rows)) for rows in (50, 30)]
    counts = np.zeros((2, 6, labels))
    for table, sample in zip(counts, samples, strict=True):
        np.add.at(table, sample, 1)
    (z, y), (other, _) = samples
    here, there = (
        np.array([[np.mean(f[points] != g[points]) for g in hypotheses] for f in hypotheses])
        for points in (z, other)
    )

    assert theory.errors(hypotheses, counts[0]) == pytest.approx((hypotheses[:, z] != y).mean(1))
    assert theory.disagreements(hypotheses, counts[0]) == pytest.approx(here)
    assert theory.discrepancy(hypotheses, counts[0]) == pytest.approx(2 * here.max())
    assert theory.divergence(hypotheses, *counts) == pytest.approx(2 * abs(here - there).max())


@pytest.mark.parametrize(
    ("hypotheses", "dimension"),
    [
        ([[0, 1, 1]] * 4, 0),
        ([[z >= cut for z in range(5)] for cut in range(6)], 1),
        ([[a <= z < b for z in range(5)] for a, b in combinations(range(7), 2)], 2),
        ([row for row in product((0, 1), repeat=6) if sum(row) <= 3], 3),
        (list(product((0, 1), repeat=4)), 4),
    ],
    ids=["one classifier", "thresholds", "intervals", "three yeses at most", "everything"],
)
def test_known_vc_dimensions(hypotheses, dimension):
    assert theory.vc_dimension(hypotheses) == dimension


def test_vc_term_by_hand():
    # With m = d the first logarithm is 1 + log 2, and with this delta the second is 2.
    assert theory.vc_term(4, 4, 4 / math.e**2) == pytest.approx(math.sqrt(6 + 4 * math.log(2)))


def test_the_ideal_classifier_is_one_for_both_distributions():
    world = theory.World(np.array([[0], [1]]), np.array([[1.0, 0]]), np.array([[0.3, 0.7]]))
    bound = world.bound([[40, 60]], delta=0.1)
    assert bound.ideal_error == pytest.approx(0.7)  # the two separate minima add up to 0.3
    assert bound.value == pytest.approx(np.array([0.6, 0.4]) + 1.7 + theory.vc_term(100, 1, 0.1))


@pytest.mark.parametrize("noise", [0, 0.3, 0.5, 0.51, 0.9])
def test_the_bound_breaks_only_above_half_noise_and_with_other_inputs(noise):
    worlds = {name: theory.example_world(name, noise) for name in theory.WORLDS}
    bounds = {name: world.bound(10**9 * world.training) for name, world in worlds.items()}
    assert bounds["two-points"].holds == (noise <= 0.5)
    assert bounds["near-thresholds"].holds
    assert bounds["all-thresholds"].value.min() > 1


def test_samples_and_fitting_classifiers():
    world = theory.example_world("all-thresholds", 0.1)
    counts = world.sample(10**6, np.random.default_rng(0))
    assert counts.sum() == 10**6
    assert counts / 10**6 == pytest.approx(world.training, abs=2e-3)
    # Moving the threshold by one point costs 0.04 of training error.
    assert [len(world.fitting(slack).hypotheses) for slack in (0, 0.039, 0.04)] == [1, 1, 3]


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (theory.errors, ([0, 1], EVEN), "classifiers, points"),
        (theory.errors, (PAIR, [[1, 1]]), "classifiers, points"),
        (theory.errors, ([[0, 1], [1]], EVEN), "classifiers, points"),
        (theory.errors, ([[0, 2]], EVEN), "from 0 to 1"),
        (theory.errors, ([[0, 0.5]], EVEN), "from 0 to 1"),
        (theory.errors, (PAIR, [[1, -1], [1, 1]]), "none negative"),
        (theory.discrepancy, (PAIR, [[0, 0], [0, 0]]), "not all zero"),
        (theory.divergence, (PAIR, EVEN, [[1, math.nan], [1, 1]]), "finite"),
        (theory.vc_dimension, ([[0, 2]],), "0s and 1s"),
        (theory.vc_term, (3, 4), "at least d"),
        (theory.vc_term, (10, 1, 0), "delta"),
        (theory.example_world, ("two-point", 0.1), "two-points"),
        (theory.example_world, ("two-points", 1), "noise"),
        (train_plane, (-1,), "beta"),
        (train_plane, (1, 1, 20), "noise"),
        (train_plane, (1, 1, 0.2, 0), "steps"),
        (train_plane, (1, 1, 0.2, 1, 0, 0), "substeps"),
    ],
)
def test_mistakes_are_named(function, arguments, message):
    with pytest.raises(CetaError, match=message):
        function(*arguments)


def test_the_plotted_dots_are_the_clean_error_and_the_bound():
    ax = plot_bound("two-points", m=5000, noise=0.8, ax=Figure().subplots())
    assert ax.lines[-1].get_ydata() == pytest.approx([1, 0.4 + theory.vc_term(5000, 1)])


def test_the_axes_of_the_bound_do_not_depend_on_its_settings():
    settings = [(100, 1, 0), (3000, 3000, 0.95), (3_000_000, 300, 0.5)]
    for along in ("m", "noise"):
        drawn = [
            plot_bound(m=m, d=d, noise=noise, along=along, ax=Figure().subplots())
            for m, d, noise in settings
        ]
        assert len({ax.axis() for ax in drawn}) == 1


def test_answers_and_memorised_share_of_a_run():
    features = np.array([[[-1.0, 0], [1, 0], [1, 0], [1, 0]]])
    lines = np.array([[[0.0, 0, -1], [1, 0, 0]]])  # always class 0; class 1 on the right
    run = PlaneRun(features, lines, np.ones(1), np.array([0, 0, 0, 1]), np.ones(4, int))
    assert run.answers.tolist() == [[[0, 0, 0, 0], [0, 1, 1, 1]]]
    assert run.disputed == pytest.approx([3 / 4])
    assert run.memorised == pytest.approx([2 / 3])
    with pytest.raises(CetaError, match="from 0 to 0"):
        plot_consensus(run, step=1)


def test_a_run_depends_on_its_seed_alone_and_leaves_the_generator_be():
    before = torch.get_rng_state()
    first, again, other = (train_plane(noise=0, steps=3, seed=seed) for seed in (1, 1, 2))
    assert torch.equal(before, torch.get_rng_state())
    assert first.features.shape == (4, 200, 2) and not first.memorised.any()
    assert np.array_equal(first.features, again.features)
    assert not np.allclose(first.features, other.features)


def test_beta_moves_the_encoder_and_ascent_moves_the_classifiers():
    plain, beta, ascent = (train_plane(*pair, steps=1) for pair in [(0, 0), (2, 0), (0, 1)])
    assert np.allclose(beta.lines, plain.lines) and not np.allclose(beta.features, plain.features)
    assert np.allclose(ascent.features, plain.features)
    assert not np.allclose(ascent.lines, plain.lines)


@pytest.mark.parametrize("seed", [6, 7])
def test_ceta_helps_on_seeds_that_the_lesson_does_not_show(seed):
    plain, consensus = train_plane(0, 0, seed=seed), train_plane(seed=seed)
    assert consensus.memorised[-1] < plain.memorised[-1] - 0.1
    assert consensus.accuracy[-1] > plain.accuracy[-1] + 0.04
