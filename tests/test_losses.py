"""The mechanisms of the methods that are only a loss."""

import pytest
import torch
from support import corpus_of, new_job, quick_fit
from torch.nn import functional as F

from ceta_nb.methods.base import RowObjective, Step
from ceta_nb.methods.losses.partial_label import partial_label_loss
from ceta_nb.methods.losses.peers import CoRegularization, CoTeaching
from ceta_nb.methods.losses.robust import Gce, Sce

LABELS = torch.arange(10) % 4


@pytest.fixture
def logits():
    return torch.randn(2, 10, 4, generator=torch.Generator().manual_seed(0)).requires_grad_()


def loss_of(method, logits, done=1):
    return method.losses(None, logits, LABELS, Step(None, done, 0))["loss"]


def gradient(loss, logits):
    return torch.autograd.grad(loss, logits)[0]


def plain(logits):
    return F.cross_entropy(logits.flatten(0, 1), LABELS.repeat(len(logits)))


def test_gce_scales_each_rows_gradient_by_its_confidence_and_tends_to_cross_entropy(logits):
    own = logits[0].softmax(-1).gather(1, LABELS[:, None])
    expected = gradient(plain(logits[:1]), logits) * own**0.7
    assert torch.allclose(gradient(loss_of(Gce(q=0.7), logits[:1]), logits), expected, atol=1e-6)
    assert torch.isclose(loss_of(Gce(q=1e-6), logits[:1]), plain(logits[:1]), atol=1e-4)


def test_sce_adds_cross_entropy_with_its_arguments_exchanged(logits):
    reverse = -(logits[0].softmax(-1) * F.one_hot(LABELS).log().clamp(min=-4)).sum(1).mean()
    for weight in (0, 2):
        loss = loss_of(Sce(forward_weight=0.1, reverse_weight=weight), logits[:1])
        assert torch.isclose(loss, 0.1 * plain(logits[:1]) + weight * reverse)


def test_co_regularisation_charges_for_differing_once_its_warm_up_is_over(logits):
    method, chances = CoRegularization(agreement=5, agreement_start=0.1), logits.softmax(-1)
    penalty = (chances.mean(0) * (chances.mean(0) / chances).log()).sum(-1).mean()
    expected = gradient(plain(logits) + 5 * penalty, logits)
    assert torch.allclose(gradient(loss_of(method, logits), logits), expected, atol=1e-6)
    assert torch.isclose(loss_of(method, logits, done=0.09), plain(logits))
    assert torch.isclose(loss_of(method, logits[[0, 0]]), plain(logits[:1]))


@pytest.mark.parametrize(("rate", "done", "kept"), [(0.4, 1, 6), (0.4, 0.25, 8), (0, 1, 10)])
def test_each_co_teacher_trains_on_the_rows_that_its_peer_finds_easy(logits, rate, done, kept):
    loss = loss_of(CoTeaching(forget_rate=rate, forget_ramp=0.5), logits, done)
    used = gradient(loss, logits).any(-1)
    for own, peer in ((0, 1), (1, 0)):
        easiest = F.cross_entropy(logits[peer], LABELS, reduction="none").argsort()[:kept]
        assert used[own].nonzero().flatten().tolist() == sorted(easiest.tolist())
    assert bool(torch.isclose(loss, plain(logits))) == (rate == 0)


@pytest.mark.parametrize("name", ["co-teaching", "co-regularization"])
def test_two_whole_networks_train_from_different_weights(demo, name):
    objective = RowObjective(*new_job(demo.train[:100], name))
    objective(objective.eligible, 1, 0)["loss"].backward()
    own, peer = (
        each.encoder.filters.weight
        for each in (objective.network, objective.extras["peer"].network)
    )
    assert not torch.equal(own, peer) and own.grad.any() and peer.grad.any()


@pytest.mark.parametrize("form", ["detached", "undetached", "hard"])
def test_the_partial_label_loss(logits, form):
    alone = F.one_hot(LABELS).bool()
    assert torch.isclose(partial_label_loss(logits, alone, form), 2 * plain(logits))
    sets = alone | alone.roll(1, 1)
    of_the_sum = -(logits.softmax(-1) * sets).sum(-1).log().mean(1).sum()
    ours = gradient(partial_label_loss(logits, sets, form), logits)
    assert torch.allclose(ours, gradient(of_the_sum, logits), atol=1e-6) == (form == "detached")
    best = -logits.log_softmax(-1).masked_fill(~sets, -99).amax(-1).mean(1).sum()
    assert bool(torch.isclose(partial_label_loss(logits, sets, form), best)) == (form == "hard")


@pytest.mark.parametrize("settings", [{"method": "partial-label"}, {"partial": "detached"}])
def test_an_ambiguous_pair_takes_the_label_that_clear_pairs_teach(settings):
    def rows(name, verb, *labels):
        return [(f"{name} {verb} Tolmouth", (0, 4), (10, 18), label) for label in labels]

    names = [f"An{letter}a" for letter in "bcdefghijk"]
    clear = rows("Ilse", "died", "died_in") + rows("Otto", "died", "died_in")
    mixed = [row for name in names for row in rows(name, "died", "born_in", "died_in", "NA")]
    others = [row for name in names for row in rows(name, "grew", "born_in")]
    corpus, shared = corpus_of(*mixed, *clear, *others), {"encoder": "cnn", "epochs": 40}
    model = quick_fit(corpus, hide_names="always", **shared, **settings)
    assert model.predict_proba(corpus[0]).died_in.item() > 0.9
    assert list(model.decisions.label) == ["NA"] * 10
    copies = quick_fit(corpus, method="ce", one_label=False, hide_names="always", **shared)
    assert copies.predict_proba(corpus[0]).died_in.item() < 0.6
