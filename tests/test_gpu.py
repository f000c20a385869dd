"""Run by `python -m benchmarks.gpu`, or `pytest -m gpu`. Needs no notebook tooling or network."""

import numpy as np
import pytest
import torch
from support import LABEL_METHODS, VARIANTS, brief_fit, quick_fit, same_weights

import ceta_nb as ceta
from benchmarks.gpu.models import write_reader
from benchmarks.throughput import write_transformer
from ceta_nb.methods.discrepancy import DISCREPANCIES
from ceta_nb.networks.encoders import budget
from ceta_nb.system.hardware import seeded
from ceta_nb.training.optimising import Stepper

pytestmark = pytest.mark.gpu
TINY = {"hidden_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
TINY |= {"intermediate_size": 512}


@pytest.fixture(scope="module")
def bert(demo, tmp_path_factory):
    """The folder of an untrained transformer, which stands in for the hub's."""
    folder = str(tmp_path_factory.mktemp("bert"))
    with seeded(0):
        write_transformer(folder, demo.train, TINY)
    return folder


@pytest.fixture(params=VARIANTS.values(), ids=list(VARIANTS))
def variant(request, bert):
    return request.param | ({"pretrained": bert} if "bert" in request.param["encoder"] else {})


@pytest.mark.parametrize("precision", ["auto", "fp16"])
def test_ceta_learns_on_the_gpu_and_predicts_the_same_on_the_cpu(
    demo, tmp_path, variant, precision
):
    clean = demo.dev[:1200]
    model = quick_fit(
        clean, clean, epochs=12, batch_size=64, ramp=0.9, precision=precision, **variant
    )
    assert model.scorer.device.type == "cuda" and model.evaluate(clean).f1 > 0.5
    model.save(tmp_path / "model")
    chances = model.predict_proba(clean)
    assert np.allclose(
        ceta.load(tmp_path / "model", "cpu").predict_proba(clean), chances, atol=1e-4
    )
    assert np.allclose(model.predict_proba(clean[5]), chances.iloc[[5]], atol=1e-4)


def test_a_seed_fixes_the_model(demo, variant):
    first, again = (
        quick_fit(demo.train[:2000], **variant).predict_proba(demo.dev) for _ in range(2)
    )
    assert first.equals(again)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_the_reversed_gradient_survives_half_precision_and_loss_scaling(
    demo, monkeypatch, precision
):
    gradients, step = [], torch.optim.AdamW.step

    def record(optimizer, *arguments):
        scale = getattr(optimizer, "grad_scale", None) or 1
        gradients.append([p.grad.flatten() / scale for p in optimizer.param_groups[0]["params"]])
        return step(optimizer, *arguments)

    monkeypatch.setattr(torch.optim.AdamW, "step", record)
    still = {"dropout": 0, "input_dropout": 0, "ramp": 0, "encoder": "cnn"}
    for each, weight in ((precision, 4), ("fp32", 4), ("fp32", 0)):
        quick_fit(demo.train[:128], precision=each, beta=weight, ascent=weight, **still)
    half, full, without = map(torch.cat, gradients)
    assert (half - full).norm() < 0.2 * (without - full).norm()


@pytest.fixture
def watched(monkeypatch):
    """From its second step on, a run fails if it waits for the GPU. Gives the steppers seen."""
    step, seen = Stepper.step, []

    def strict(self, *arguments):
        torch.cuda.set_sync_debug_mode("error" if seen else "default")
        seen.append(self)
        try:
            return step(self, *arguments)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(Stepper, "step", strict)
    return seen


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_no_training_step_waits_for_the_gpu(demo, watched, variant, precision):
    quick_fit(demo.train[:640], precision=precision, accumulate=2, brake=0.25, **variant)
    assert len(watched) == 5 and watched[0].optimizer.defaults["fused"]


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_bert_base_at_the_papers_size(demo, tmp_path, watched, precision):
    write_transformer(tmp_path, demo.train, {})
    settings = {"preset": "paper", "encoder": tmp_path, "precision": precision, "epochs": 2}
    model = quick_fit(demo.train[:1600], accumulate=2, **settings)
    assert model.scorer.encoder.size == 2 * 768 and len(watched) == 200
    assert model.history.cross_entropy.is_monotonic_decreasing


def test_accumulated_parts_make_the_whole_batchs_update(demo):
    still = {"dropout": 0, "input_dropout": 0, "optimizer": "sgd", "precision": "fp32"}
    whole, parts = (
        quick_fit(demo.train[:260], encoder="pcnn", accumulate=n, **still) for n in (1, 5)
    )
    assert np.allclose(whole.predict_proba(demo.dev), parts.predict_proba(demo.dev), atol=1e-5)


@pytest.mark.parametrize("precision", ["bf16", "fp32"])
def test_a_recomputed_part_drops_the_same_units_and_waits_for_nothing(
    demo, bert, watched, monkeypatch, precision
):
    settings = {"encoder": bert, "precision": precision, "optimizer": "sgd", "pretrained_rate": 0.1}
    monkeypatch.setattr(budget, "budget_of", lambda device: 4e6)
    recomputed, kept = quick_fit(demo.train[:640], **settings), []
    watched.clear()
    monkeypatch.setattr(budget, "checkpoint", lambda read, *a, **_: kept.append(1) or read(*a))
    plain = quick_fit(demo.train[:640], **settings)
    pairs = zip(recomputed.scorer.parameters(), plain.scorer.parameters(), strict=True)
    assert kept and all(torch.allclose(one, other, atol=1e-4) for one, other in pairs)


@pytest.mark.parametrize("method", [name for name in LABEL_METHODS if name != "logistic"])
def test_every_method_trains_on_the_gpu_and_reads_its_checkpoints(demo, tmp_path, method):
    corpora = demo.train[:900], demo.dev[:200]
    model, again = (brief_fit(*corpora, method, checkpoint=tmp_path) for _ in range(2))
    assert model.scorer.device.type == "cuda" and same_weights(model, again)


@pytest.mark.parametrize("discrepancy", DISCREPANCIES)
def test_every_discrepancy_runs(demo, discrepancy):
    assert quick_fit(demo.train[:500], discrepancy=discrepancy).history.discrepancy[0] > 0


def test_a_teacher_is_tuned_on_the_gpu_and_answers_the_same_on_the_cpu(demo, tmp_path, own_answers):
    write_reader(folder := str(tmp_path / "reader"), demo.train, TINY | {"vocab_size": 5000})
    small = {"members": "ngrams, teacher", "questions": 96, "steps": 60, "threshold": 0.3}
    given = {"relations": demo.relations, "pretrained": folder}
    model = ceta.fit(demo.train[:1500], preset="best", progress=False, **small | given)
    assert model.scorer.second.reader.model.device.type == "cuda"
    model.save(tmp_path / "model")
    on_cpu, rows = ceta.load(tmp_path / "model", "cpu"), demo.dev[:100]
    assert np.allclose(on_cpu.predict_proba(rows), model.predict_proba(rows), atol=1e-3)


def test_the_cpu_can_be_chosen_between_gpu_runs(demo):
    models = [quick_fit(demo.train[:200], device=name) for name in ("auto", "cpu", "cuda")]
    assert [model.scorer.device.type for model in models] == ["cuda", "cpu", "cuda"]
