"""Checkpoints, interrupts, full disks and losses that blow up."""

import json
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import torch
from support import LABEL_METHODS, brief_fit, quick_fit, same_weights

import ceta_nb as ceta
from ceta_nb.cli.app import main
from ceta_nb.config.presets import preset_values
from ceta_nb.training.optimising import Stepper, TrainingSettings, _optimizer

pytestmark = pytest.mark.filterwarnings("ignore:Relations are collapsing")
HERE, STEP = Path(__file__).parent, Stepper.step
on_unix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and resource limits")


def at_step(monkeypatch, number, action):
    """Call `action(stepper)` before the update of this number. Gives the counter of updates."""
    counter = count(1)

    def step(self, *arguments):
        if next(counter) == number:
            action(self)
        return STEP(self, *arguments)

    monkeypatch.setattr(Stepper, "step", step)
    return counter


def interrupt(_):
    raise KeyboardInterrupt


@on_unix
@pytest.mark.long
def test_twenty_kills_at_random_moments_change_no_weight(tmp_path):
    printed = subprocess.check_output(
        [sys.executable, HERE / "scripts/kill_and_resume.py", tmp_path]
    )
    steps = json.loads(printed)
    assert len(steps) == 20 and len(set(steps)) > 3
    assert [path.name for path in (tmp_path / "run").iterdir()] == ["stage-1.pt"]


@pytest.mark.parametrize(
    "method", [name for name in LABEL_METHODS if name not in ("logistic", "gce", "sce")]
)
def test_every_method_resumes_within_any_stage(demo, tmp_path, monkeypatch, method):
    corpora = demo.train[:500], demo.dev[:100]
    counter = at_step(monkeypatch, 0, None)
    unbroken, steps = brief_fit(*corpora, method), next(counter) - 1
    saving = {"checkpoint": tmp_path, "checkpoint_steps": 1 + 2 * (method == "dsgan")}
    for _ in range(2):
        at_step(monkeypatch, steps // 3 + 1, interrupt)
        with pytest.raises(KeyboardInterrupt):
            brief_fit(*corpora, method, on_interrupt="raise", **saving)
    counter = at_step(monkeypatch, 0, None)
    resumed = brief_fit(*corpora, method, **saving)
    assert next(counter) - 1 < 0.6 * steps and same_weights(resumed, unbroken)
    assert resumed.decisions.equals(unbroken.decisions)
    assert resumed.history.drop(columns="seconds").equals(unbroken.history.drop(columns="seconds"))


def test_the_default_bert_bilstm_resumes_and_reloads_exactly(demo, tmp_path, monkeypatch):
    tiny = preset_values("demo", ["transformer"])["pretrained"]
    call = {"preset": "laptop", "encoder": "bert-bilstm", "pretrained": tiny, "epochs": 2}
    rows, saving = demo.train[:600], {"checkpoint": tmp_path / "run", "checkpoint_steps": 1}
    unbroken = quick_fit(rows, **call)
    assert (unbroken.settings["pretrained_rate"], unbroken.settings["state_size"]) == (0, 64)
    at_step(monkeypatch, 4, interrupt)
    with pytest.raises(KeyboardInterrupt):
        quick_fit(rows, on_interrupt="raise", **call, **saving)
    quick_fit(rows, **call, **saving).save(tmp_path / "model")
    loaded = ceta.load(tmp_path / "model")
    assert same_weights(loaded, unbroken)
    assert loaded.predict_proba(demo.dev[:50]).equals(unbroken.predict_proba(demo.dev[:50]))


@pytest.mark.parametrize(("version", "brake"), [(1, 0), (2, 0.25), (3, 0), (4, 0.25)])
def test_a_checkpoint_of_an_earlier_release_still_resumes(tmp_path, version, brake):
    from scripts.saved_checkpoint import fit

    shutil.copy(HERE / f"saved/checkpoint-{version}.pt", tmp_path / "stage-1.pt")
    saved = torch.load(tmp_path / "stage-1.pt")["position"]["history"]
    history = fit(tmp_path, **({"brake": brake} if brake else {})).history
    assert len(saved) == 1 and len(history) == 2 and history.seconds[0] == saved[0]["seconds"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "its seed is 0, not 1"),
        ({"beta": 9}, "its beta is"),
        ({"rows": 90}, "its data is"),
    ],
)
def test_another_runs_checkpoint_is_refused(demo, tmp_path, change, message):
    quick_fit(demo.train[:100], checkpoint=tmp_path)
    with pytest.raises(ceta.CetaError, match=message):
        quick_fit(demo.train[: change.pop("rows", 100)], checkpoint=tmp_path, **change)


@pytest.mark.parametrize(
    ("began", "goes_on", "message"),
    [
        ({}, {"average": 5}, "its average is 0, not 5"),
        ({"targets": True}, {}, "its targets is '.*', not None"),
        ({"members": "ngrams"}, {"members": "ngrams, hidden-lstm"}, "its"),
    ],
)
def test_what_only_one_of_two_runs_states_tells_them_apart(demo, tmp_path, began, goes_on, message):
    rows, best = demo.train[:100], {"preset": "best"} if "members" in began else {}
    began = {"targets": np.eye(len(rows.labels))[rows.label_ids]} if "targets" in began else began
    quick_fit(rows, checkpoint=tmp_path, **best | began)
    (path,) = tmp_path.iterdir()
    record = torch.load(path)
    record["run"].pop("average")  # as format 2 did
    torch.save(record | {"version": 2}, path)
    with pytest.raises(ceta.CetaError, match=f"another run: {message}"):
        quick_fit(rows, checkpoint=tmp_path, **best | goes_on)


def test_a_damaged_or_newer_checkpoint_is_refused(demo, tmp_path):
    quick_fit(demo.train[:100], checkpoint=tmp_path)
    path = tmp_path / "stage-1.pt"
    torch.save(torch.load(path) | {"version": 99}, path)
    with pytest.raises(ceta.CetaError, match="Upgrade"):
        quick_fit(demo.train[:100], checkpoint=tmp_path)
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(ceta.CetaError, match="damaged"):
        quick_fit(demo.train[:100], checkpoint=tmp_path)


def test_a_notebook_keeps_the_best_epoch_and_a_script_stops(demo, monkeypatch, tmp_path):
    corpora, settings = (
        (demo.dev[:1280], demo.dev[1280:]),
        {"epochs": 9, "one_label": False, "encoder": "cnn"},
    )
    monkeypatch.setattr("ipykernel.kernelbase.Kernel.initialized", lambda: True)
    at_step(monkeypatch, 45, interrupt)
    with pytest.warns(ceta.CetaWarning, match="interrupted"):
        model = quick_fit(*corpora, **settings)
    assert len(model.history) == 4 and model.settings["interrupted"]
    assert model.evaluate(corpora[1]).f1 == model.history.dev_f1.max() > 0

    at_step(monkeypatch, 2, interrupt)
    with pytest.raises(KeyboardInterrupt):  # a half-trained run must not enter a table
        ceta.compare(demo, ["ce"], seeds=1, preset="demo", folder=tmp_path, progress=False)
    assert not list(tmp_path.iterdir())

    monkeypatch.setattr("ipykernel.kernelbase.Kernel.initialized", lambda: False)
    at_step(monkeypatch, 3, interrupt)
    with pytest.raises(KeyboardInterrupt) as stop:
        quick_fit(*corpora, **settings)
    stop.value.kept.save(tmp_path / "model")
    assert ceta.load(tmp_path / "model").history.empty


def test_an_interrupted_ensemble_keeps_the_members_that_it_reached(demo, monkeypatch):
    at_step(monkeypatch, 3, interrupt)
    members = {"members": "ngrams, hidden-lstm, visible-lstm", "vectors": None, "batch_size": 32}
    model = quick_fit(demo.train[:32], preset="best", epochs=2, on_interrupt="keep", **members)
    assert list(model.scorer.members) == ["ngrams"] and len(model.predict(demo.dev[:3])) == 3


@on_unix
def test_a_full_disk_stops_with_advice_and_the_last_checkpoint_whole(demo, tmp_path, monkeypatch):
    import resource

    rows, saving, limits = (
        demo.train[:600],
        {"checkpoint": tmp_path, "checkpoint_steps": 1},
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    at_step(
        monkeypatch, 3, lambda _: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    )
    try:
        with pytest.raises(ceta.CetaError, match=r"Cannot write.*make room"):
            quick_fit(rows, **saving)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [torch.load(path)["position"]["step"] for path in tmp_path.iterdir()] == [2]
    assert same_weights(quick_fit(rows, **saving), quick_fit(rows))


def test_a_loss_that_is_not_finite_never_reaches_the_checkpoint(demo, tmp_path, monkeypatch):
    at_step(monkeypatch, 3, lambda stepper: stepper.parameters[-1].data.fill_(torch.nan))
    with pytest.raises(ceta.CetaError, match=r"loss became nan.*Lower learning_rate"):
        quick_fit(demo.train[:600], checkpoint=tmp_path, checkpoint_steps=1)
    resumed = quick_fit(demo.train[:600], checkpoint=tmp_path)
    assert same_weights(resumed, quick_fit(demo.train[:600]))


@pytest.mark.parametrize("weight", [torch.nan, 1e38])
@pytest.mark.parametrize("with_dev", [False, True])
def test_a_last_update_that_goes_wrong_gives_no_model(demo, monkeypatch, weight, with_dev):
    def step(self, *arguments):
        terms = STEP(self, *arguments)
        for parameter in self.parameters:
            parameter.data.fill_(weight)
        return terms

    monkeypatch.setattr(Stepper, "step", step)
    with pytest.raises(ceta.CetaError, match=r"(no longer finite|not numbers).*learning_rate"):
        quick_fit(demo.train[:32], demo.dev[:32] if with_dev else None, batch_size=32)


def test_a_second_run_is_refused_and_the_first_goes_on(demo, tmp_path, monkeypatch):
    rows, save, refused = demo.train[:300], torch.save, []

    def save_beside_another_run(record, file):
        for seed in (0, 1):
            with pytest.raises(ceta.CetaError, match="Another run is using") as error:
                quick_fit(rows, checkpoint=tmp_path, seed=seed)
            refused.append(error)
        save(record, file)

    monkeypatch.setattr(torch, "save", save_beside_another_run)
    assert same_weights(quick_fit(rows, checkpoint=tmp_path), quick_fit(rows)) and refused
    assert [path.name for path in tmp_path.iterdir()] == ["stage-1.pt"]


@on_unix
def test_no_link_in_a_checkpoint_folder_is_written_through(demo, tmp_path, monkeypatch):
    (kept := tmp_path / "kept").mkdir()
    (kept / "stage-1.pt").symlink_to(tmp_path / "outside")
    with pytest.raises(ceta.CetaError, match="a link to nothing"):
        quick_fit(demo.train[:100], checkpoint=kept)
    (kept / "stage-1.pt").rename(kept / ".ceta-lock")
    at_step(monkeypatch, 1, lambda _: (kept / "stage-1.pt").symlink_to(tmp_path / "outside"))
    quick_fit(demo.train[:100], checkpoint=kept)
    assert list(tmp_path.iterdir()) == [kept] and (kept / "stage-1.pt").is_file()


@pytest.mark.parametrize("optimizer", ["sgd", "adagrad"])
def test_a_fused_optimiser_of_a_gpu_resumes_with_a_cpus_sparse_gradients(
    demo, tmp_path, monkeypatch, optimizer
):
    monkeypatch.setattr("ceta_nb.networks.fast.cpu.LARGE", 0)
    rows, settings = demo.train[:600], {"optimizer": optimizer, "weight_decay": 0, "device": "cpu"}
    unbroken, path = quick_fit(rows, **settings), tmp_path / "stage-1.pt"
    at_step(monkeypatch, 3, interrupt)
    with pytest.raises(KeyboardInterrupt):
        quick_fit(rows, checkpoint=tmp_path, checkpoint_steps=1, **settings)
    record = torch.load(path)
    for group in record["optimizer"]["param_groups"]:
        group["fused"] = True
    torch.save(record, path)
    assert same_weights(quick_fit(rows, checkpoint=tmp_path, **settings), unbroken)


@pytest.mark.skipif(torch.__version__ < "2.13", reason="Adagrad is not fused on CUDA before this")
def test_adagrad_as_made_for_cuda_reads_nothing_back_in_fp16(monkeypatch):
    settings = TrainingSettings.pick(preset_values("demo") | {"optimizer": "adagrad"})
    item, reads, weights = torch.Tensor.item, {}, {}
    for device in ("cpu", "cuda"):  # the tensors are on the CPU both times
        layer = torch.nn.Linear(3, 1, bias=False)
        layer.own_rates, layer.weight.data = dict, torch.ones(1, 3)
        optimizer = _optimizer(layer, settings, torch.device(device), sparse=False)
        scaler, reads[device], weights[device] = torch.amp.GradScaler("cpu"), [], layer.weight
        scaler.scale(layer(torch.arange(3.0)).sum()).backward()
        with monkeypatch.context() as patch:
            patch.setattr(torch.Tensor, "item", lambda t, to=reads[device]: to.append(t) or item(t))
            scaler.step(optimizer)
    assert reads["cpu"] and not reads["cuda"]
    assert torch.allclose(weights["cpu"], weights["cuda"]) and weights["cuda"][0, 1] < 1


def test_the_command_resumes(demo, tmp_path, monkeypatch, capsys):
    demo.train[:600].save(tmp_path / "train.jsonl")
    monkeypatch.chdir(tmp_path)
    command = "train train.jsonl --preset demo --epochs 1 --checkpoint-steps 1 --checkpoint"
    for folder, status, updates in (("model/kept", 2, 0), ("kept", 0, 5), ("kept", 0, 0)):
        counter = at_step(monkeypatch, 0, None)
        with pytest.raises(SystemExit) as stop:
            main([*command.split(), folder])
        assert (stop.value.code, next(counter) - 1) == (status, updates)


def test_a_run_clears_what_a_killed_one_had_only_begun(demo, tmp_path):
    (tmp_path / ".ceta-stage-1.pt-abcd1234").mkdir()
    quick_fit(demo.train[:32], checkpoint=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["stage-1.pt"]
