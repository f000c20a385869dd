"""Memory is bounded by tokens, and the update does not depend on the bound."""

import numpy as np
import pytest
import torch
from support import CPU, new_encoder, new_job, quick_fit

from benchmarks.speed.memory import LONGEST, sentences, word_counts
from benchmarks.throughput import write_transformer
from ceta_nb.methods.base import RowObjective
from ceta_nb.networks.encoders import budget
from ceta_nb.networks.encoders.batches import padded_cuts
from ceta_nb.system.hardware import seeded

pytestmark = pytest.mark.filterwarnings("ignore:.*Relations are collapsing")
SHAPE = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4}
SHAPE |= {"intermediate_size": 128, "vocab_size": 300}
STILL = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}


@pytest.fixture(scope="module")
def corpus():
    return sentences(np.random.default_rng(0).permutation([*range(5, 35), 60, 90, 120]))


@pytest.fixture(scope="module")
def folders(corpus, tmp_path_factory):
    """A tiny transformer with dropout, and one without."""
    made = {name: str(tmp_path_factory.mktemp(name)) for name in ("dropping", "still")}
    with seeded(0):
        write_transformer(made["dropping"], corpus, SHAPE)
        write_transformer(made["still"], corpus, SHAPE | STILL)
    return made


def peak_of_a_step(objective, rows):
    """The most bytes that a step's tensors take at once, as the profiler saw them allocated."""
    with torch.profiler.profile(profile_memory=True) as profile:
        objective(rows, 0.5, 0)["loss"].backward()
    events = sorted(profile.events(), key=lambda event: event.time_range.start)
    return np.cumsum([event.self_cpu_memory_usage for event in events]).max()


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "ceta", "brake": 0.25, "ramp": 0},
        {"method": "ceta", "discrepancy": "transport", "ramp": 0, "markers": True},
        {"method": "co-teaching", "forget_rate": 0.5, "forget_ramp": 0.01},
        {"method": "att"},
        {"method": "ce", "encoder": "bert-bilstm", "input_dropout": 0},
    ],
    ids=["ceta", "transport", "co-teaching", "att", "bert-bilstm"],
)
def test_parts_make_the_whole_batchs_update(corpus, folders, monkeypatch, settings):
    given = {"encoder": "bert", "pretrained": folders["still"], "pretrained_rate": 0.5} | settings
    given |= {"optimizer": "sgd", "dropout": 0, "epochs": 2, "device": "cpu", "precision": "fp32"}
    whole, recomputed, real = quick_fit(corpus, **given), [], budget.checkpoint
    monkeypatch.setattr(budget, "BUDGET", 2e6)
    monkeypatch.setattr(budget, "checkpoint", lambda *a, **k: recomputed.append(1) or real(*a, **k))
    parts = quick_fit(corpus, **given)
    assert recomputed and np.allclose(whole.history.loss, parts.history.loss, rtol=1e-5)
    for one, other in zip(whole.scorer.parameters(), parts.scorer.parameters(), strict=True):
        assert torch.allclose(one, other, atol=1e-5)


@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
def test_a_recomputed_part_drops_the_same_units(corpus, folders, monkeypatch, precision):
    monkeypatch.setattr(budget, "BUDGET", 2e6)
    encoder = new_encoder(corpus, folders["dropping"]).train()
    batch = encoder.prepare(corpus, CPU).batch(np.arange(len(corpus)))

    def gradient():
        with seeded(0):
            with torch.autocast("cpu", torch.bfloat16, precision == torch.bfloat16):
                loss = encoder(batch)[:, 0].sum()
            return torch.autograd.grad(loss, encoder.body.get_input_embeddings().weight)[0]

    recomputed = gradient()
    monkeypatch.setattr(budget, "checkpoint", lambda read, *inputs, **_: read(*inputs))
    assert recomputed.any() and torch.equal(recomputed, gradient())


def test_a_step_on_long_sentences_stays_near_the_budget(folders, monkeypatch):
    long, rows = sentences(np.full(48, 100)), np.arange(48)
    objective = RowObjective(*new_job(long, "ceta", folders["dropping"], device="cpu")).train()
    unbounded = peak_of_a_step(objective, rows)
    lengths = objective.examples.lengths
    estimate = budget.sequence_bytes(objective.network.encoder.config, lengths).sum()
    assert 0.7 < unbounded / estimate < 1.3
    monkeypatch.setattr(budget, "BUDGET", estimate / 8)
    assert peak_of_a_step(objective, rows) < 1.5 * budget.BUDGET


def test_prediction_does_not_pad_many_short_rows_to_one_long_one():
    rows = sentences(np.array([4] * 300 + [200]))
    examples = new_encoder(rows).prepare(rows, CPU)
    batches = examples.in_order(2000)
    assert sorted(np.concatenate(batches)) == list(range(301))
    assert max(examples.batch(batch).tokens.numel() for batch in batches) <= 2 * 2000


@pytest.mark.parametrize("limit", [1, 50, 400, 1e6])
def test_every_part_is_within_the_limit_or_is_one_item(limit):
    costs = np.sort(np.random.default_rng(0).integers(1, 90, 200))
    parts = np.split(costs, padded_cuts(costs, limit))
    assert all(len(part) == 1 or 0 < len(part) * part.max() <= limit for part in parts)
    assert (len(parts) == 1) == (limit == 1e6)


def test_the_benchmarks_sentences_have_the_stated_lengths():
    counts = word_counts(1)
    assert (len(counts), np.median(counts), counts.max()) == (14_400, 25, LONGEST)
    assert np.mean(counts > 76) == pytest.approx(0.01, abs=0.002)
    assert [len(text.split()) for text in sentences(counts[:9]).texts] == counts[:9].tolist()
