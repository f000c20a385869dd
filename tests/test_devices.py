"""Every method and scorer on a simulated GPU. tests/test_gpu.py is for a real one."""

import inspect
import textwrap
from collections import Counter
from contextlib import nullcontext
from itertools import count

import numpy as np
import pytest
import torch
from simulated import simulated
from support import LABEL_METHODS, briefly

import ceta_nb as ceta
from benchmarks.gpu.models import write_reader
from benchmarks.throughput import write_transformer
from ceta_nb.config.registries import ENCODERS, SCORERS
from ceta_nb.methods.discrepancy import DISCREPANCIES
from ceta_nb.methods.losses.partial_label import Candidates
from ceta_nb.networks.encoders.batches import Examples
from ceta_nb.scorers.base import Scorer
from ceta_nb.scorers.network import Network
from ceta_nb.system.hardware import seeded
from ceta_nb.training.optimising import Stepper

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*(Relations are collapsing|may be too rare)"),
    pytest.mark.usefixtures("own_answers"),
]
STEP = Stepper.step
TINY = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
TINY |= {"intermediate_size": 16, "vocab_size": 400}


@pytest.fixture(scope="module")
def folders(demo, tmp_path_factory):
    made = {name: str(tmp_path_factory.mktemp(name)) for name in ("bert", "reader")}
    with seeded(0):
        write_transformer(made["bert"], demo.train[:300], TINY)
        write_reader(made["reader"], demo.train[:300], TINY | {"initializer_range": 0.3})
    return made


@pytest.fixture
def fit(demo, folders):
    """A short run with these settings. `pretrained` names one of the `folders`."""

    def run(rows=200, **settings):
        if "pretrained" in settings:
            settings["pretrained"] = folders[settings["pretrained"]]
        if settings.get("pretrained") == folders["reader"]:
            settings["relations"] = demo.relations
        usual = {"preset": "demo", "progress": False, "on_interrupt": "raise"}
        return ceta.fit(demo.train[:rows], demo.dev[:30], **usual | settings)

    return run


@pytest.fixture
def watch(monkeypatch):
    """`watch(device)` gives a list, to which each step adds its reads back and its uploads."""

    def start(device=None, stop_at=None):
        steps, numbers = [], count(1)

        def step(self, *arguments):
            if next(numbers) == stop_at:
                raise KeyboardInterrupt
            if device is None:
                return STEP(self, *arguments)
            reads, uploads = device.reads.copy(), device.uploads.copy()
            terms = STEP(self, *arguments)
            steps.append((device.reads - reads, device.uploads - uploads))
            return terms

        monkeypatch.setattr(Stepper, "step", step)
        return steps

    return start


def scorers_in(value):
    """A scorer, and all those inside it."""
    if isinstance(value, dict):
        return [scorer for item in value.values() for scorer in scorers_in(item)]
    return [value, *scorers_in(vars(value))] if isinstance(value, Scorer) else []


def devices_of(model):
    networks = [getattr(scorer, "reader", scorer) for scorer in scorers_in(model.scorer)]
    modules = [each for each in networks if isinstance(each, torch.nn.Module)]
    return {value.device.type for module in modules for value in module.state_dict().values()}


SHORT = {"epochs": 2}
BERT = SHORT | {"pretrained": "bert", "rows": 140}
TEACHER = {"pretrained": "reader", "questions": 32, "threshold": 0.3}
BEST = {"preset": "best", "epochs": 1, "vectors": None, "rows": 520, "checked": "reviewed"}
CASES = {name: briefly(name) for name in LABEL_METHODS} | {
    "cotype-rm": briefly("cotype-rm") | {"round_steps": 900, "none_threshold": 0.1},
    "teacher": {"method": "teacher", "rows": 520} | TEACHER,
    "best": BEST | TEACHER | {"members": "ngrams, hidden-lstm, teacher"},
    **{name: SHORT | {"encoder": name} for name in ("pcnn", "bilstm2", "bigru", "pa-lstm")},
    "ngrams": SHORT | {"encoder": "ngrams", "batch_size": 64},
    "bert": BERT | {"encoder": "bert"},
    "markers": BERT | {"encoder": "bert", "markers": True, "hide_names": "both"},
    "bert-bilstm": BERT | {"encoder": "bert-bilstm", "accumulate": 2},
    "frozen": BERT | {"encoder": "bert-bilstm", "pretrained_rate": 0, "state_size": 8},
    "document": BERT | {"context": "document", "batch_size": 32},
    "joint": BERT | {"method": "joint", "encoder": "joint", "batch_size": 32},
    "multi-label": SHORT | {"multi_label": True},
    "committee": SHORT | {"predictor": "mean", "average": 3, "brake": 0.25, "fixed_bias": True},
    "alternating": SHORT | {"update": "alternating", "partial": "hard", "optimizer": "rmsprop"},
    "fp16": SHORT | {"precision": "fp16", "optimizer": "sgd", "clip": 1},
}
KINDS = {  # the scorers in some of those models
    "ce": {"network"},
    "committee": {"committee"},
    "logistic": {"margins"},
    "cotype-rm": {"cosines"},
    "teacher": {"entailment"},
    "best": {"consensus", "ensemble", "entailment", "network"},
    "joint": {"reader"},
    "multi-label": {"adapted", "network"},
}


def test_the_cases_cover_every_scorer_and_encoder():
    untrained = {"listed", "claims", "language", "corrected"}  # which only ask another model
    assert set().union(*KINDS.values()) == set(SCORERS) - untrained
    implied = {"features", "document", "bilstm"}  # by rehession, by its context, and by the preset
    assert {case.get("encoder") for case in CASES.values()} | implied >= set(ENCODERS)


@pytest.mark.parametrize("name", CASES)
def test_it_trains_resumes_predicts_saves_and_loads(demo, fit, watch, tmp_path, name):
    rows, settings = demo.test[:8], CASES[name]
    with simulated() as device:
        steps = watch(device)
        model = fit(**settings)
        chances = model.predict_proba(rows)
        assert devices_of(model) == {"cpu" if name == "logistic" else "cuda"}
        assert KINDS.get(name, set()) <= {scorer.kind for scorer in scorers_in(model.scorer)}
        assert not any(reads for reads, _ in steps)
        assert not any(uploads for _, uploads in steps[1:])
        if name != "logistic":  # which has no steps
            saving = {"checkpoint": tmp_path / "kept", "checkpoint_steps": len(steps) - 1}
            watch(stop_at=len(steps))
            with pytest.raises(KeyboardInterrupt):
                fit(**settings | saving | {"checkpoint_steps": 1})
            rest = watch(device)
            assert fit(**settings | saving).predict_proba(rows).equals(chances) and len(rest) == 1
        model.save(tmp_path / "model")
        loaded = ceta.load(tmp_path / "model")
        assert devices_of(loaded) == {"cuda"}
        assert np.allclose(loaded.predict_proba(rows), chances, atol=1e-5)
        assert len(loaded.embed(rows)) == len(rows)
    on_cpu = ceta.load(tmp_path / "model", "cpu")
    assert np.allclose(on_cpu.predict_proba(rows), chances, atol=1e-4)


def test_a_model_adapts_distils_and_shows_its_features(demo, fit, folders):
    rows = demo.dev[:60]
    with simulated():
        reading = ceta.zero_shot(demo.relations, pretrained=folders["reader"], threshold=0.3)
        assert devices_of(reading) == {"cuda"} and len(reading.predict(rows[:5])) == 5
        model = fit(encoder="ngrams", batch_size=32, epochs=4).adapt(rows)
        pupil = model.distil(demo.train[:200], preset="demo", epochs=1, progress=False)
        assert devices_of(pupil) == {"cuda"}
        features = fit(method="rehession", epochs=1).top_features(2)
        assert len(features) and features.weight.notna().all()


@pytest.mark.parametrize("discrepancy", DISCREPANCIES)
def test_only_exact_transport_reads_back_in_a_step(fit, watch, discrepancy):
    with simulated() as device:
        steps = watch(device)
        fit(discrepancy=discrepancy, epochs=1)
    assert [reads.total() for reads, _ in steps] == [discrepancy == "transport"] * 2


@pytest.mark.parametrize("optimizer", ["adam", "adamw", "sgd", "adagrad", "rmsprop"])
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_only_an_unfused_optimiser_in_fp16_reads_back(fit, watch, optimizer, precision):
    unfused = optimizer == "rmsprop" or (optimizer == "adagrad" and torch.__version__ < "2.13")
    with simulated() as device:
        steps = watch(device)
        fit(encoder="cnn", epochs=1, optimizer=optimizer, precision=precision, clip=1)
    assert [reads.total() for reads, _ in steps] == [unfused and precision == "fp16"] * 2


def test_prediction_reads_back_once_however_many_rows(demo, fit):
    with simulated() as device:
        model = fit(encoder="cnn", epochs=1)
        device.reads.clear()
        model.predict(demo.train[:9000])
    assert device.reads == Counter(cpu=1)


@pytest.mark.parametrize(
    ("first", "second", "optimizer"),
    [
        ("cuda", "cpu", "sgd"),
        ("cuda", "cpu", "adagrad"),
        ("cuda", "cpu", "adamw"),
        ("cpu", "cuda", "adagrad"),
        ("cuda", "mps", "adamw"),
    ],
)
def test_a_run_goes_on_on_another_device(
    demo, fit, watch, tmp_path, monkeypatch, first, second, optimizer
):
    monkeypatch.setattr("ceta_nb.networks.fast.cpu.LARGE", 0)  # a CPU's gradients are sparse
    settings = SHORT | {"encoder": "cnn", "optimizer": optimizer, "precision": "fp32"}
    settings |= {"dropout": 0, "input_dropout": 0, "checkpoint_steps": 1}
    unbroken = fit(device="cpu", **settings).predict_proba(demo.dev[:20])
    watch(stop_at=2)
    with nullcontext() if first == "cpu" else simulated(first), pytest.raises(KeyboardInterrupt):
        fit(device=first, checkpoint=tmp_path, **settings)
    with nullcontext() if second == "cpu" else simulated(second):
        model = fit(device=second, checkpoint=tmp_path, **settings)
        assert devices_of(model) == {second}
        assert np.allclose(model.predict_proba(demo.dev[:20]), unbroken, atol=1e-3)


@pytest.mark.parametrize("name", ["bert", "document", "teacher", "ngrams", "cotype-rm", "rl1"])
def test_it_trains_on_mps_even_with_a_frozen_transformer(fit, name):
    frozen = {"pretrained_rate": 0} if name in ("bert", "document") else {}
    with simulated("mps"):
        assert devices_of(fit(**CASES[name] | frozen)) == {"mps"}


@pytest.mark.parametrize("kind", ["cuda", "mps"])
def test_a_batch_in_parts_reads_nothing_back_and_drops_the_same_units(
    demo, fit, watch, monkeypatch, kind
):
    monkeypatch.setattr("ceta_nb.networks.encoders.budget.BUDGET", 1e6)
    with simulated(kind, memory=4e6) as device:
        steps = watch(device)
        recomputed = fit(**CASES["bert"]).predict_proba(demo.dev[:8])
        assert steps and not any(reads for reads, _ in steps)
        kept = []
        monkeypatch.setattr(
            "ceta_nb.networks.encoders.budget.checkpoint",
            lambda read, *inputs, **_: kept.append(1) or read(*inputs),
        )
        assert fit(**CASES["bert"]).predict_proba(demo.dev[:8]).equals(recomputed) and kept


@pytest.mark.parametrize(
    ("owner", "function", "move"),
    [
        (Candidates, "__init__", ".to(objective.device)"),
        (Examples, "send", '.to(self.device, non_blocking=self.device.type == "cuda")'),
        (Stepper, "__init__", ".to(self.device)"),
        (Network, "read", ".to(device)"),
    ],
    ids=["a table", "a batch", "an objective", "a loaded network"],
)
def test_the_check_fails_without_a_move_to_the_device(
    demo, fit, watch, tmp_path, monkeypatch, owner, function, move
):
    source = textwrap.dedent(inspect.getsource(getattr(owner, function)))
    assert source.count(move) == 1
    names = dict(vars(inspect.getmodule(owner)), Owner=owner)
    exec(source.replace(move, "").replace("super()", "super(Owner, self)"), names)
    monkeypatch.setattr(owner, function, names[function])
    case = "partial-label" if owner is Candidates else "co-teaching"
    assert fit(**CASES[case], device="cpu").history.loss.notna().all()  # a CPU does not notice
    failure = (AssertionError, "cuda") if owner is Network else (RuntimeError, "same device")
    with pytest.raises(failure[0], match=failure[1]):
        test_it_trains_resumes_predicts_saves_and_loads(demo, fit, watch, tmp_path, case)


def test_the_device_refuses_and_counts_as_cuda_does():
    with simulated() as device:
        here, there = torch.arange(3), torch.arange(3, device="cuda")
        for mixed in (here.add, here.__getitem__, here[0].add_, lambda t: torch.cat([t, here])):
            with pytest.raises(RuntimeError, match="same device"):
                mixed(there)
        with pytest.raises(TypeError, match="NumPy"):
            np.asarray(there)
        assert (there * here[1]).is_cuda and there[here].is_cuda and not device.reads
        assert there.sum() and there[there > 0].tolist() == [1, 2] and there.cpu().is_cpu
    assert device.reads == Counter(["__bool__", "__getitem__", "tolist", "cpu"])
    assert device.uploads == Counter(["__getitem__"])
