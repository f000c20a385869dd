"""The mechanisms of RL1, DSGAN, RL2, ARNOR and SENT."""

import math

import numpy as np
import pytest
import torch
from support import brief_fit, corpus_of, new_job
from torch import nn

from ceta_nb.data.sampling import fact_ids
from ceta_nb.methods.base import Step
from ceta_nb.methods.selectors import arnor, dsgan, rl1, rl2, sent
from ceta_nb.methods.selectors.policies import aid_settings, logits_along, walk
from ceta_nb.training.loop import train

pytestmark = pytest.mark.filterwarnings("ignore:.*Relations are collapsing")


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture
def clusters():
    """Sixty labelled positive, of which the last twenty look like the 120 negatives."""
    centres = torch.tensor([2.0] * 40 + [-2.0] * 140)
    rows = torch.stack([centres + 0.5 * torch.randn(180), torch.randn(180), torch.ones(180)], 1)
    return rows[:60], rows[60:]


def test_a_walk_equals_a_policy_that_averages_the_vectors_it_chose():
    rows, (own, echo) = torch.randn(30, 4), torch.randn(2, 4)
    starts, expected, kept = torch.arange(30) % 10 == 0, [], []
    for row, start in zip(rows, starts, strict=True):
        kept = [] if start else kept
        expected.append(row @ own + (torch.stack(kept).mean(0) @ echo if kept else 0))
        kept += [row] * bool(expected[-1] >= 0)
    chosen = walk(rows @ own, rows @ echo, starts)
    assert torch.equal(chosen, torch.stack(expected) >= 0)
    assert torch.allclose(
        logits_along(rows @ own, rows @ echo, starts, chosen), torch.stack(expected), atol=1e-5
    )


@pytest.mark.parametrize(
    ("chance", "explore", "share"), [(0.7, 1, 0.7), (0.7, 0.3, 1), (0.6, 0.3, 0.6)]
)
def test_a_policy_samples_only_where_it_is_unsure(chance, explore, share):
    none = torch.zeros(5000)
    chosen = walk((none + chance).logit(), none, none, explore)
    assert chosen.float().mean() == pytest.approx(share, abs=0.03)


def test_rl1_is_rewarded_for_removing_the_false_positives(clusters):
    wrong = torch.arange(60) >= 40
    right, none, opposite = (
        rl1.held_out_f1(*clusters, m) for m in (wrong, wrong & False, wrong.flip(0))
    )
    assert right > 0.99 and right > none > opposite


def test_rl1_learns_only_from_the_difference_between_two_removal_sets():
    logits, now = torch.zeros(3, requires_grad=True), torch.tensor([True, False, True])
    before = torch.tensor([False, True, True])

    def move(before, reward):
        return -torch.autograd.grad(rl1.policy_loss(logits, now, before, reward), logits)[0]

    assert not move(now, 3).any()
    assert move(before, 2).tolist() == [1, -2, 0] and move(before, -2).tolist() == [-2, 1, 0]


def test_rl1_never_removes_more_than_at_first(clusters):
    policy = rl1.RemovalPolicy(torch.tensor([1.0, 0, 0]), *clusters, patience=3)
    policy(None, 0, 0)
    policy.own.data[-1] = 50  # now it wants to remove every row
    policy(None, 0, 0)
    assert policy.removed.tolist() == [False] * 40 + [True] * 20


def new_game(demo, clusters, generator):
    method, job = new_job(demo.train[:50], "dsgan", discriminator_rate=0.2)
    game = dsgan.Game(method, generator, torch.tensor([1.0, 0, 0]), clusters[0], *clusters)
    return game, aid_settings(
        job.training, epochs=3, learning_rate=0.01, device="cpu", precision="fp32"
    )


def test_dsgans_discriminator_starts_every_pass_the_same(demo, clusters):
    game, settings = new_game(demo, clusters, start := torch.tensor([1.0, 0, 0]))
    seen = []
    game.register_forward_hook(
        lambda _, given, __: seen.append((given[0][1], given[2], game.discriminator.tolist()))
    )
    train(game, settings, 0, False)
    firsts = [weights for chunk, phase, weights in seen if (chunk, phase) == (0, 0)]
    assert firsts == [[1, 0, 0]] * 6 and seen[-1][2] != [1, 0, 0]
    assert not torch.equal(game.generator, start)


def test_a_generator_that_picks_true_positives_does_more_damage(demo, clusters):
    games = [new_game(demo, clusters, torch.tensor(g)) for g in ([1.0, 0, 0], [0, 1, 0.5])]
    good, blind = (train(*game, 0, False).damage.max() for game in games)
    assert good > blind + 0.1


def test_dsgans_reward_is_against_the_chunks_best_so_far(demo, clusters):
    game = new_game(demo, clusters, torch.zeros(3))[0]
    unsure, sure = torch.zeros(1, 3), torch.tensor([[math.log(3), 0, 0]])  # u is 0.5, then 0.75
    rewards = [game.reward(0, rows).item() for rows in (unsure, sure, unsure)]
    assert rewards == pytest.approx([-7, 20, -30], abs=1e-3)


@pytest.mark.parametrize(("fit", "signs"), [([-1.0, -1.0], [0, 0]), ([-0.1, -5.0], [1, -1])])
def test_rl2_moves_towards_likely_rows_and_not_at_all_on_equal_rewards(fit, signs):
    bags, features = torch.arange(400) // 2, torch.eye(2).repeat(200, 1)
    weights = nn.Parameter(torch.zeros(5))
    scene = rl2.Scene(bags, torch.ones(400, 1), features, torch.tensor(fit * 200))
    rl2.KeepPolicy(weights, weights, scene)(np.arange(400), 0, 0)["loss"].backward()
    assert (-weights.grad[1:3]).sign().tolist() == signs


def test_a_bag_is_moved_only_when_all_its_rows_are_rejected(demo):
    corpus = demo.train[:2500]
    by_row, by_bag = (
        set(brief_fit(corpus, None, "rl1", rejection=how, one_label=False).decisions.row)
        for how in ("rows", "bags")
    )
    facts = fact_ids(corpus)
    whole = {row for row in by_row if set(np.flatnonzero(facts == facts[row])) <= by_row}
    assert by_bag == whole != by_row


def test_arnors_confidence_is_one_exactly_when_attention_is_on_target():
    rows = [
        ("Then Ilse left Tolmouth again", (5, 9), (15, 23), "left"),
        ("a b", (0, 1), (2, 3), "NA"),
    ]
    batch = arnor.Bootstrap(*new_job(corpus_of(*rows), "arnor", "bilstm")).examples.batch(
        np.array([0, 0])
    )
    attention = torch.tensor([[0, 1 / 3, 1 / 3, 1 / 3, 0], [0.2] * 5])
    divergence = arnor.attention_divergence(attention.log(), batch)
    assert divergence.tolist() == pytest.approx([0, math.log(5 / 3)], abs=1e-6)


def test_arnor_draws_attention_to_the_words_between(demo):
    fits = (brief_fit(demo.train[:1500], None, "arnor", attention_weight=w) for w in (0, 1))
    free, drawn = (model.history.attention_divergence.iloc[-1] for model in fits)
    assert drawn < 0.8 * free


@pytest.mark.parametrize("unmatched", ["negative", "drop"])
def test_arnors_patterns_start_frequent_and_grow_within_their_cap(demo, unmatched):
    corpus = demo.train[:2000]
    settings = {"new_patterns": 2, "first_patterns": 1, "unmatched": unmatched, "one_label": False}
    objective = arnor.Bootstrap(*new_job(corpus, "arnor", "bilstm", **settings))
    for relation in set(objective.relation_of):
        own = objective.frequency[objective.relation_of == relation]
        assert own[objective.trusted[objective.relation_of == relation].numpy()].tolist() == [
            own.max()
        ]
    before = objective.trusted.clone()
    objective.begin_epoch(1)
    assert torch.equal(objective.trusted, before)
    objective.begin_epoch(2)
    assert objective.trusted[before].all()
    assert np.bincount(objective.relation_of[(objective.trusted & ~before).numpy()]).max() == 2
    decisions = objective.fitted(None).decisions
    assert list(decisions.row) == list(
        objective.positives[~objective.trusted.numpy()[objective.pattern_of]]
    )
    assert set(decisions.new_label) == {"NA" if unmatched == "negative" else None}


def test_negative_training_never_draws_the_label_and_averages_over_the_rest():
    labels, logits = torch.arange(4), torch.randn(1, 4, 4)
    assert (sent.other_labels(labels, 500, 4) != labels[:, None]).all()
    loss = sent.NegativeTraining(complements=20_000).losses(None, logits, labels, Step(None, 0, 0))
    expected = -(1 - logits[0].softmax(-1)).log()[~torch.eye(4, dtype=torch.bool)].mean()
    assert loss["loss"].item() == pytest.approx(expected.item(), rel=0.02)


def test_every_branch_of_sents_refinement():
    table = [  # the chances of four labels; the label given; what it becomes; and at the last
        ([0.995, 0.005, 0, 0], 0, 0, 0),  # a sure class has a doubled bar
        ([0.25, 0.75, 0, 0], 0, 1, 1),  # under that, though over the plain one
        ([0.2, 0.8, 0, 0], 1, 1, 1),
        ([0.04, 0.21, 0.75, 0], 1, 1, 1),  # just over its bar of 0.2
        ([0.05, 0.19, 0.76, 0], 1, 2, 2),  # just under, and sure of another label
        ([0.3, 0.1, 0.6, 0], 1, 0, 0),  # under, and unsure
        ([0.6, 0.392, 0, 0.008], 3, 3, 3),  # a class that is not learnt
        ([0.2, 0.799, 0, 0.001], 3, 3, 1),  # is left alone until the last refinement
    ]
    chances, labels, *expected = map(np.array, zip(*table, strict=True))
    for last in (False, True):
        doubted = sent.shortfall(chances, labels, 0.25, last)
        assert sent.refined(chances, labels, doubted, 0.7, 0).tolist() == expected[last].tolist()


def test_each_sent_round_restarts_from_the_first_weights_and_the_given_labels(demo, monkeypatch):
    starts, given, shortfall = [], [], sent.shortfall

    def begin_epoch(self, epoch):
        starts.append((self.network.encoder.filters.weight.clone(), self.label_ids))

    monkeypatch.setattr(sent.Rounds, "begin_epoch", begin_epoch)
    monkeypatch.setattr(sent, "shortfall", lambda *a: given.append(a[1]) or shortfall(*a))
    corpus = demo.train[:1500]
    model = brief_fit(corpus, None, "sent", rounds=2, epochs=1, one_label=False)
    assert list(model.history.stage) == ["negative training", "round 1", "round 2", "final"]
    assert all(torch.equal(weights, starts[0][0]) for weights, _ in starts)
    assert (starts[1][1] != corpus.label_ids).any() and (np.stack(given) == corpus.label_ids).all()
