"""The mechanisms of the two bag methods, against their formulas written a bag at a time."""

import numpy as np
import pytest
import torch
from support import new_job
from torch.nn import functional as F

from ceta_nb.data.sampling import fact_ids
from ceta_nb.methods.bags import BagAttention, SelectiveAttention, as_matrix, bag_weights


def objective_of(kind, name, corpus, **settings):
    torch.manual_seed(0)
    objective = kind(*new_job(corpus, name, one_label=False, **settings)).eval()
    objective.network.classifiers.weights[0].data *= 10  # so that attention is far from even
    return objective


def features(objective, rows):
    return objective.network.encoder(objective.examples.batch(rows))


def test_bags_hold_each_row_once_with_those_of_its_names_and_label(demo):
    corpus, rng = demo.train[:3000], np.random.default_rng(0)
    facts = fact_ids(corpus)
    for limit, expected in ((None, np.bincount(facts)), (2, np.bincount(facts).clip(max=2))):
        batches = objective_of(SelectiveAttention, "att", corpus, bag_limit=limit).batches(50, rng)
        bags = [bag[bag >= 0] for batch in batches for bag in batch]
        assert all(len(set(facts[bag])) == 1 for bag in bags) and len(bags) == len(set(facts))
        assert np.array_equal(np.bincount(facts[np.unique(np.concatenate(bags))]), expected)


def test_selective_attention_weighs_rows_by_their_fit_to_the_label(demo):
    objective, rows = (
        objective_of(SelectiveAttention, "att", demo.train[:200]),
        np.array([3, 50, 90]),
    )
    objective.examples.targets[:] = 2
    x, classify = features(objective, rows), objective.network.classifiers
    bag = (x @ objective.relation_vectors()[2]).softmax(0) @ x
    first, both = (
        -classify(x[:1])[0, 0].log_softmax(0)[2],
        -classify(bag[None])[0, 0].log_softmax(0)[2],
    )

    def loss(*bags):
        return objective(as_matrix(list(bags)), 0, 0)["loss"]

    assert torch.isclose(loss(rows), both) and torch.isclose(loss(rows[::-1]), both)
    assert torch.isclose(loss(rows, rows[:1]), (both + first) / 2)
    assert both < F.cross_entropy(classify(x)[0], objective.examples.targets[rows]) - 0.01


@pytest.mark.parametrize("unit_bags", [True, False])
@pytest.mark.parametrize("label", [0, 2])
def test_attention_within_and_between_bags(demo, unit_bags, label):
    objective = objective_of(BagAttention, "ra-bag-att", demo.train[:200], unit_bags=unit_bags)
    objective.examples.targets[:] = label
    bags = [np.array(rows) for rows in ([1, 20, 70], [40], [60, 80], [100], [120, 5])]
    r, c = objective.relation_vectors(), objective.network.classifiers.biases[0].flatten()
    b = torch.stack([(r @ (x := features(objective, rows)).T).softmax(1) @ x for rows in bags])

    def cost(vectors):
        return -((vectors * r).sum(-1) + c).log_softmax(-1)[..., label].mean()

    assert torch.isclose(objective(as_matrix(bags), 0, 0)["loss"], cost(b))
    units = b / b.norm(dim=-1, keepdim=True)
    beta = torch.einsum("jkd,ikd->jk", units, units).softmax(0)
    group = (beta[..., None] * (units if unit_bags else b)).sum(0)
    objective.grouped = True
    loss = objective(as_matrix(bags)[None], 0, 0)["loss"]
    assert torch.isclose(loss, cost(group) if label else cost(b), atol=1e-5)
    assert not torch.isclose(cost(group), cost(b), atol=1e-3)


def test_groups_are_five_bags_of_one_label_and_equal_bags_weigh_the_same(demo):
    objective = objective_of(BagAttention, "ra-bag-att", demo.train[:1000], decay_steps=10)
    assert objective.rate_scale(25) == pytest.approx(0.01)
    objective.grouped = True
    for batch in objective.batches(10, np.random.default_rng(0)):
        labels = demo.train.label_ids[batch[..., 0]]
        assert labels.shape[1] == 5 and (labels == labels[:, :1]).all()
    assert torch.allclose(bag_weights(torch.ones(1, 5, 2, 3)), torch.tensor(0.2))
