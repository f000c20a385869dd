"""Each shortcut gives the values and gradients of its plain reference."""

import numpy as np
import pytest
import torch
from support import CPU, VARIANTS, corpus_of, new_encoder, new_job, quick_fit

import ceta_nb as ceta
from ceta_nb.methods.base import RowObjective
from ceta_nb.methods.ceta import Ceta
from ceta_nb.networks.encoders import bilstm, cnn, transformer
from ceta_nb.networks.fast import cpu as fast_tables
from ceta_nb.networks.fast.cpu import quick_dropout
from ceta_nb.training import optimising

pytestmark = pytest.mark.filterwarnings("ignore:.*Relations are collapsing")


@pytest.fixture
def edges():
    """Entities at the two ends of a text, nested, and the same."""
    text = "Ilse left the old Bank of Tolmouth"
    return corpus_of(
        (text, (0, 4), (18, 34), "a"), (text, (18, 34), (26, 34), "a"), (text, (0, 4), (0, 4), "a")
    )


def outputs_and_gradients(encoder, corpus):
    z = encoder(encoder.prepare(corpus, CPU).batch(np.arange(len(corpus))))
    gradients = torch.autograd.grad(z.sin().sum(), [*encoder.parameters()], allow_unused=True)
    return torch.cat([each.flatten() for each in (z, *gradients) if each is not None])


@pytest.mark.parametrize("name", ["cnn", "pcnn"])
def test_the_cpus_pooling(demo, edges, monkeypatch, name):
    encoder = new_encoder(demo.dev[:300], name)
    fast = [outputs_and_gradients(encoder, rows) for rows in (demo.dev[:40], edges)]
    monkeypatch.setattr(cnn, "run_maxima", cnn.piecewise_max)
    plain = [outputs_and_gradients(encoder, rows) for rows in (demo.dev[:40], edges)]
    assert torch.allclose(torch.cat(fast), torch.cat(plain), atol=1e-4)


@pytest.mark.parametrize("variant", ["bilstm", "bert-bilstm"])
def test_an_lstm_that_stops_at_the_entities(demo, edges, monkeypatch, variant):
    encoder = new_encoder(demo.dev[:300], window=None, **VARIANTS[variant]).eval()
    lengths, found = [], {}
    encoder.lstm.ahead.register_forward_pre_hook(lambda _, x: lengths.append(x[0][..., 0].numel()))
    for wide in (0, 10**6):
        monkeypatch.setattr(bilstm, "WIDE", wide)
        lengths.clear()
        values = [outputs_and_gradients(encoder, rows) for rows in (demo.dev[:100], edges)]
        found[wide] = torch.cat(values), sum(lengths)
    (fast, fewer), (plain, all_tokens) = found.values()
    assert (fast - plain).norm() < 1e-4 * plain.norm() and fewer < all_tokens


@pytest.mark.parametrize("variant", ["bert", "markers", "bert-bilstm"])
@pytest.mark.parametrize("training", [False, True])
def test_the_lean_pass_through_bert(demo, monkeypatch, variant, training):
    encoder = new_encoder(demo.dev[:20], dropout=0, **VARIANTS[variant])
    for module in encoder.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 1e-12  # takes the training branch, and drops nothing
    fast = outputs_and_gradients(encoder.train(training), demo.dev[:20])
    monkeypatch.setattr(transformer, "has_lean_pass", lambda config: False)
    plain = outputs_and_gradients(encoder.eval(), demo.dev[:20])
    assert (fast - plain).norm() < 1e-4 * plain.norm()


@pytest.mark.parametrize("variant", ["bert", "bert-bilstm"])
def test_a_frozen_transformer_reads_each_sentence_once(demo, variant):
    corpus, read = demo.dev[:200], []
    encoder = new_encoder(corpus, pretrained_rate=0, **VARIANTS[variant]).train()
    encoder.body.embeddings.register_forward_hook(lambda *call: read.append(len(call[2])))
    examples, rows = encoder.prepare(corpus, CPU), np.arange(200)
    kept = [examples.batch(batch) for batch in (*np.split(rows, 4), rows)][-1]
    assert sum(read) == len(examples.lengths)
    examples.kept = None
    fresh = transformer.last_states(encoder, examples.batch(rows))
    assert torch.allclose(kept.states[kept.mask], fresh[kept.mask], atol=1e-4)


def test_kept_states_do_not_depend_on_the_order_of_the_batches(demo):
    corpus = demo.dev[:300]
    encoder = new_encoder(corpus, pretrained_rate=0, **VARIANTS["bert"])
    unbroken, resumed = (encoder.prepare(corpus, CPU) for _ in range(2))
    unbroken.batch(np.arange(150))
    assert torch.equal(*(each.batch(np.arange(140, 160)).states for each in (unbroken, resumed)))


@pytest.mark.parametrize("settings", [{"pretrained_rate": 1e-4}, {"markers": True}])
def test_no_states_are_kept_if_they_change_in_training(demo, settings):
    encoder = new_encoder(demo.dev[:20], **VARIANTS["bert"] | {"pretrained_rate": 0} | settings)
    assert encoder.prepare(demo.dev[:20], CPU).batch(np.arange(20)).states is None


def test_a_subclass_of_ceta_keeps_its_own_disagreement(demo):
    class Constant(Ceta):
        def disagreement(self, z, step, ascent, beta):
            return torch.tensor(0.25)

    model = quick_fit(demo.train[:200], method=Constant)
    assert model.history.discrepancy.tolist() == pytest.approx([0.25] * len(model.history))


@pytest.mark.parametrize("size", [1, 4, 16, 64])
def test_a_sentences_rows_share_a_batch_unless_they_would_swamp_it(demo, size):
    corpus = demo.train[:1000]
    examples = new_encoder(corpus, **VARIANTS["bert"]).prepare(corpus, CPU)
    batches = examples.shuffled(np.arange(1000), size, np.random.default_rng(size))
    assert sorted(np.concatenate(batches)) == list(range(1000))
    assert len(batches) == -(-1000 // size) and all(0 < len(b) < 2 * size for b in batches)
    passes = np.bincount(np.concatenate([np.unique(examples.sequence[b]) for b in batches]))
    small = np.bincount(examples.sequence) < size / 2
    assert (passes[small] == 1).all() and (small.any() or size < 16)


def test_quick_dropout_draws_independently_from_the_seeded_generator():
    masks = []
    for _ in range(2):
        torch.manual_seed(0)
        masks.append(quick_dropout(torch.ones(50_001, 4), 0.3, True))
    assert torch.equal(*masks) and masks[0].max() == pytest.approx(1 / 0.7)
    assert torch.allclose((masks[0] == 0).float().mean(0), torch.tensor(0.3), atol=0.01)
    assert torch.allclose(masks[0].T.corrcoef(), torch.eye(4), atol=0.02)


@pytest.mark.parametrize("optimizer", ["sgd", "adagrad", "adamw"])
@pytest.mark.parametrize(("encoder", "clip"), [("cnn", 0.1), ("features", None)])
def test_sparse_gradients(demo, monkeypatch, optimizer, encoder, clip):
    settings = {"method": "ce", "encoder": encoder, "optimizer": optimizer, "clip": clip}
    dense = quick_fit(demo.dev[:300], precision="fp32", **settings)
    monkeypatch.setattr(fast_tables, "LARGE", 0)
    sparse = quick_fit(demo.dev[:300], precision="fp32", **settings)
    assert np.allclose(
        dense.predict_proba(demo.dev[:50]), sparse.predict_proba(demo.dev[:50]), atol=1e-4
    )
    assert not any(getattr(module, "sparse", False) for module in sparse.scorer.modules())


@pytest.mark.parametrize("method", ["ceta", "att", "co-regularization"])
def test_accumulated_parts_make_the_whole_batchs_update(demo, method):
    still = {
        "dropout": 0,
        "input_dropout": 0,
        "optimizer": "sgd",
        "learning_rate": 0.5,
        "clip": 0.5,
    }
    whole, parts = (
        quick_fit(
            demo.train[:260], method=method, encoder="pcnn", precision="fp32", accumulate=n, **still
        )
        for n in (1, 5)
    )
    assert whole.history.loss[0] == pytest.approx(parts.history.loss[0], rel=1e-5)
    for one, other in zip(whole.scorer.parameters(), parts.scorer.parameters(), strict=True):
        assert torch.allclose(one, other, atol=1e-5)


def test_cetas_reversed_gradient_survives_loss_scaling_and_an_overflow_skips_the_step(demo):
    def update(scale, ascent):
        torch.manual_seed(0)
        still = {"ramp": 0, "precision": "fp32", "optimizer": "sgd", "clip": 0.5, "accumulate": 2}
        method, job = new_job(demo.train[:99], "ceta", ascent=ascent, device="cpu", **still)
        stepper = optimising.Stepper(objective := RowObjective(method, job), job.training)
        if scale:
            stepper.scaler = torch.amp.GradScaler("cpu", scale)
        before = torch.nn.utils.parameters_to_vector(objective.parameters()).detach()
        stepper.step(objective.eligible, 1, 100)
        return torch.nn.utils.parameters_to_vector(objective.parameters()) - before

    plain = update(None, 4)
    assert (update(2.0**16, 4) - plain).norm() < 1e-3 * (update(None, 0) - plain).norm()
    assert not update(float("inf"), 4).any()


@pytest.mark.parametrize("variant", ["pcnn", "bilstm", "bert", "markers"])
def test_a_step_off_the_cpu_reads_nothing_back(demo, monkeypatch, variant):
    """A tensor on the meta device has no values, so any read of one raises."""
    monkeypatch.setattr("ceta_nb.methods.rows.choose_device", lambda name: torch.device("meta"))
    objective = RowObjective(*new_job(demo.train[:30], "ceta", brake=0.25, **VARIANTS[variant]))
    for module in objective.modules():
        module.training = True  # transformers' own `train` refuses this device
    loss = objective(np.arange(8), 0.5, 0)["loss"]
    loss.backward()
    assert loss.is_meta and objective.network.classifiers.weights[0].grad.is_meta


def test_prediction_in_bf16_is_close_and_must_be_asked_for(demo, demo_model, tmp_path):
    demo_model.save(tmp_path / "model")
    exact = demo_model.predict_proba(demo.dev[:300])
    quick = ceta.load(tmp_path / "model", "cpu", "bf16").predict_proba(demo.dev[:300])
    assert 0 < np.abs(quick - exact).max(axis=None) < 0.05
    with pytest.raises(ceta.CetaError, match="precision must be"):
        ceta.load(tmp_path / "model", precision="half")


@pytest.mark.parametrize("encoder", ["bilstm", "bilstm2", "bigru", "pa-lstm"])
def test_recurrent_encoders_train_in_bf16_on_any_cpu(demo, encoder):
    full, half = (
        quick_fit(demo.train[:100], encoder=encoder, precision=each, device="cpu").history.loss[0]
        for each in ("fp32", "bf16")
    )
    assert half != full and half == pytest.approx(full, rel=0.05)
