from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
import pytest
import torch
from support import CPU, VARIANTS, new_encoder, new_job, quick_fit

import ceta_nb as ceta
from ceta_nb.methods.base import RowObjective, Step
from ceta_nb.methods.discrepancy import DISCREPANCIES
from ceta_nb.methods.recipes import resolve
from ceta_nb.scorers.network import Network


def algorithm_1(network, batch, labels, method):
    """The change that lines 5 to 11 make to each parameter, with a step size of 1."""
    theta_g = list(network.encoder.parameters())
    heads = [
        {
            name: p[index].detach().requires_grad_()
            for name, p in network.classifiers.named_parameters()
        }
        for index in range(method.classifiers)
    ]
    z = network.encoder(batch)
    p = [
        ((z @ f["weights.0"] + f["biases.0"]).tanh() @ f["weights.1"] + f["biases.1"]).softmax(-1)
        for f in heads
    ]
    cce = -sum(each[range(len(labels)), labels].log() for each in p).mean()  # line 5
    distances = [DISCREPANCIES[method.discrepancy](*pair) for pair in combinations(p, 2)]
    wd = sum(distances) / len(distances)  # line 5

    def gradient(loss, theta):
        return torch.autograd.grad(loss, theta, retain_graph=True, materialize_grads=True)

    theta_f = [list(f.values()) for f in heads]
    moves_f = [[-d for d in gradient(cce, theta)] for theta in theta_f]  # lines 6 and 7
    move_g = [-d for d in gradient(cce, theta_g)]  # line 8
    for move, theta in zip(moves_f, theta_f, strict=True):  # lines 9 and 10
        for value, d in zip(move, gradient(wd, theta), strict=True):
            value += method.ascent * d
    for value, d in zip(move_g, gradient(wd, theta_g), strict=True):  # line 11
        value -= method.beta * d
    return [*move_g, *map(torch.stack, zip(*moves_f, strict=True))]


def set_up(demo, variant, settings):
    corpus, method = demo.train[:24], resolve("demo", "ceta", None, {"ramp": 0} | settings).method
    torch.manual_seed(0)
    network = Network(new_encoder(corpus, **variant), len(corpus.labels), method.classifiers).eval()
    batch = network.encoder.prepare(corpus, CPU).batch(np.arange(24))
    return network, batch, torch.tensor(corpus.label_ids), method


def backward(network, batch, labels, method, done=1, phase=0, ratio=1):
    network.zero_grad()
    z = network.encoder(batch)
    step = Step(network.classifiers, done, phase, extras={"relation_ratio": ratio})
    method.losses(z, network.classifiers(z), labels, step)["loss"].backward()
    return [torch.zeros_like(p) if p.grad is None else p.grad for p in network.parameters()]


@pytest.mark.parametrize(
    ("variant", "settings"),
    [
        *[(name, {"beta": 2.1, "ascent": 1}) for name in VARIANTS],
        *[("bilstm", {"discrepancy": name}) for name in DISCREPANCIES],
        *[
            ("bilstm", each)
            for each in [{"beta": 0}, {"ascent": 0}, {"classifiers": 3}, {"classifiers": 4}]
        ],
    ],
    ids=str,
)
def test_one_backward_pass_gives_the_updates_of_algorithm_1(demo, variant, settings):
    parts = set_up(demo, VARIANTS[variant], settings)
    torch.manual_seed(1)  # the sliced distance draws directions
    expected = algorithm_1(*parts)
    torch.manual_seed(1)
    for gradient, move in zip(backward(*parts), expected, strict=True):
        assert torch.allclose(-gradient, move, atol=2e-6, rtol=1e-4)


def test_the_ramp_scales_beta(demo):
    ramped = backward(*set_up(demo, {}, {"beta": 4, "ramp": 0.5}), done=0.125)
    steady = backward(*set_up(demo, {}, {"beta": 1}))
    assert all(map(torch.equal, ramped, steady))


@pytest.mark.parametrize(
    ("ratio", "strength"), [(0.1, 0), (0.25, 0), (0.375, 0.5), (0.5, 1), (2, 1)]
)
def test_the_brake_scales_both_weights(demo, ratio, strength):
    braked = backward(*set_up(demo, {}, {"beta": 4, "ascent": 1, "brake": 0.25}), ratio=ratio)
    scaled = backward(*set_up(demo, {}, {"beta": 4 * strength, "ascent": strength, "brake": 0}))
    assert all(torch.allclose(*pair, atol=1e-6) for pair in zip(braked, scaled, strict=True))


def test_the_brake_prevents_a_collapse(demo):
    harsh = {"epochs": 10, "beta": 60, "ascent": 2, "encoder": "pcnn"}
    with pytest.warns(ceta.CetaWarning, match="collapsing"):
        free = quick_fit(demo.train[:5000], brake=0, **harsh)
    braked = quick_fit(demo.train[:5000], brake=0.4, **harsh)
    assert braked.evaluate(demo.dev).recall > free.evaluate(demo.dev).recall + 0.1


def test_the_brake_stops_a_contest_that_would_relate_unrelated_rows(demo):
    rows, rng = demo.train[:4000], np.random.default_rng(0)
    ids = rows.label_ids.copy()
    unrelated = np.flatnonzero(ids == rows.negative_id)
    spoilt = unrelated[rng.random(len(unrelated)) < 0.4]
    ids[spoilt] = rng.choice(ids[ids != rows.negative_id], len(spoilt))
    strong = {"epochs": 8, "beta": 8, "ascent": 0.6, "contest": "relatedness", "predictor": "mean"}
    free, braked = (
        quick_fit(replace(rows, label_ids=ids), brake=brake, **strong).evaluate(demo.dev)
        for brake in (0, 0.25)
    )
    assert braked.f1 > free.f1 + 0.1


@pytest.mark.parametrize(
    ("length", "has_dev", "is_watched"),
    [
        ({"epochs": 30}, False, True),
        ({"epochs": 31}, False, False),
        ({"epochs": 31}, True, True),
        ({"steps": 20, "batch_size": 100, "one_label": False}, False, True),
        ({"steps": 40, "batch_size": 100, "one_label": False}, False, False),
    ],
)
def test_only_a_long_run_without_dev_contests_whichever_side_is_purer(
    demo, length, has_dev, is_watched
):
    method, job = new_job(demo.train[:100], "ceta", brake=0.25, **length)
    objective = RowObjective(method, replace(job, dev=demo.dev[:10] if has_dev else None))
    assert ("purity" in objective.extras) == is_watched


def test_alternating_steps_move_everything_then_the_classifiers_then_the_encoder(demo):
    network, *rest = set_up(demo, {}, {"update": "alternating"})
    moved = []
    for phase in range(3):
        backward(network, *rest, phase=phase)
        parts = (network.encoder, network.classifiers)
        moved.append([any(p.grad is not None for p in part.parameters()) for part in parts])
    assert moved == [[True, True], [False, True], [True, False]]


def test_a_step_takes_one_encoder_pass_and_one_backward_pass(demo, monkeypatch):
    from ceta_nb.networks.encoders.bilstm import BiLstm

    calls, encode, back = [], BiLstm.encode, torch.Tensor.backward
    monkeypatch.setattr(BiLstm, "encode", lambda *a: calls.append("encode") or encode(*a))
    monkeypatch.setattr(torch.Tensor, "backward", lambda t: calls.append("backward") or back(t))
    quick_fit(demo.train[:300], batch_size=100, classifiers=3)
    assert calls == ["encode", "backward"] * 3 + ["encode"]  # which tries the finished model


@pytest.mark.parametrize("name", DISCREPANCIES)
def test_a_discrepancy_is_symmetric_and_zero_for_equal_outputs(name):
    measure = DISCREPANCIES[name]
    first, second = torch.rand(2, 6, 4, generator=torch.manual_seed(0)).softmax(-1)
    torch.manual_seed(1)
    distance = measure(first, second)
    torch.manual_seed(1)
    assert distance > 0 and torch.isclose(distance, measure(second, first))
    same = measure(first.requires_grad_(), first.detach())
    assert same == 0 and torch.autograd.grad(same, first)[0].isfinite().all()
    assert (measure(first, first.flip(0)) < 1e-9) == (name in ("transport", "sliced"))


def test_exact_transport_finds_the_best_of_all_matchings():
    first, second = torch.rand(2, 5, 3, generator=torch.manual_seed(0)).softmax(-1)
    best = min((first - second[list(order)]).norm(dim=1).mean() for order in permutations(range(5)))
    assert torch.isclose(DISCREPANCIES["transport"](first, second), best)


def test_a_collapse_into_the_negative_label_is_reported(demo):
    with pytest.warns(ceta.CetaWarning, match="collapsing into 'NA'"):
        quick_fit(demo.train[:4000], epochs=2, beta=100, ascent=2, ramp=0)


def test_a_contest_of_relatedness_is_the_gap_in_the_negative_label(demo):
    network, batch, labels, method = set_up(demo, {}, {"contest": "relatedness"})
    z = network.encoder(batch)
    logits = network.classifiers(z)

    def discrepancy(negative):
        step = Step(network.classifiers, 1, 0, negative=negative)
        return method.losses(z, logits, labels, step)["discrepancy"]

    first, second = logits.softmax(-1)[..., 2]
    assert torch.isclose(discrepancy(2), (first - second).abs().mean())
    assert discrepancy(2) > 0 and discrepancy(-1) == 0


def test_training_disputes_the_corpus_s_own_negative_label_or_nothing(demo):
    rows = demo.train[:300]
    assert quick_fit(rows, contest="relatedness").history.discrepancy[0] > 0
    unmarked = replace(rows, negative=None)
    assert quick_fit(unmarked, contest="relatedness").history.discrepancy[0] == 0


def test_the_mean_of_the_classifiers_predicts_and_still_does_once_saved(demo, tmp_path):
    last, mean = (quick_fit(demo.train[:300], predictor=way) for way in ("last", "mean"))
    rows = demo.dev[:20]
    each = last.scorer.classifiers(torch.tensor(last.scorer.features(rows))).softmax(-1).detach()
    assert not np.allclose(each[-1], each.mean(0), atol=1e-3)
    for name, model, expected in (("last", last, each[-1]), ("mean", mean, each.mean(0))):
        model.save(tmp_path / name)
        for scorer in (model.scorer, ceta.load(tmp_path / name).scorer):
            assert np.allclose(np.exp(scorer.log_probabilities(rows)), expected, atol=1e-5)
