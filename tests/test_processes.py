"""Two CPU processes on loopback, under each launcher, against one process."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from scripts.train_together import CASES, fit

import ceta_nb as ceta

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface"),
    pytest.mark.filterwarnings("ignore:Relations are collapsing"),
]
SCRIPT = Path(__file__).parent / "scripts/train_together.py"
TORCHRUN = ["-m", "torch.distributed.run", "--master-addr", "127.0.0.1", "--master-port"]


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def launch(*commands):
    local = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    started = [
        subprocess.Popen([sys.executable, *each], env=local, stdout=subprocess.PIPE, text=True)
        for each in commands
    ]
    try:
        printed = [process.communicate(timeout=400)[0] for process in started]
    finally:
        for process in started:
            process.terminate()
    assert not any(process.returncode for process in started)
    return "".join(printed)


def check_against_one_process(demo, folder, name):
    first, second = (json.loads((folder / f"{n}-of-2.json").read_bytes()) for n in (0, 1))
    alone, together = fit(name, demo), ceta.load(folder / f"{name}-0", "cpu")
    for one, other in zip(alone.scorer.parameters(), together.scorer.parameters(), strict=True):
        assert torch.allclose(one, other, atol=2e-5)
    assert first[name] == second[name] and np.allclose(first[name]["loss"], alone.history.loss)
    assert first["scored"] and second["scored"]
    assert sorted(first["scored"] + second["scored"]) == sorted([*range(len(demo.dev))] * 2)
    assert not (folder / f"{name}-1").exists()
    return first


def test_torchrun_on_two_machines(demo, tmp_path, port):
    launch(
        *(
            [*TORCHRUN, port, "--nnodes", "2", "--node-rank", n, SCRIPT, tmp_path, *CASES]
            for n in "01"
        )
    )
    for name in CASES:
        seen = check_against_one_process(demo, tmp_path, name)
    assert "rl2 cannot run in several processes" in seen["refusal"]
    assert seen["resumed"][0] == seen["resumed"][1]
    assert (tmp_path / "kept-0/stage-1.pt").exists() and not (tmp_path / "kept-1").exists()


@pytest.mark.long
def test_notebook_launcher(demo, tmp_path, port):
    launch([SCRIPT, "notebook", port, tmp_path, "ceta"])
    check_against_one_process(demo, tmp_path, "ceta")


@pytest.mark.long
def test_accelerate_launches_the_command(demo, tmp_path, port):
    demo.train[:297].save(tmp_path / "train.jsonl")
    accelerate = "-m accelerate.commands.launch --multi_gpu --num_processes 2 --no_python"
    options = ["--preset", "demo", "--epochs", "1", "--device", "cpu", "-o", tmp_path / "model"]
    command = [Path(sys.executable).with_name("ceta"), "train", tmp_path / "train.jsonl", *options]
    printed = launch([*accelerate.split(), "--main_process_port", port, *command])
    assert printed.count("Saved in") == 1 and len(ceta.load(tmp_path / "model").history) == 1


def test_compare_says_that_it_runs_in_one_process(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(ceta.CetaError, match="compare runs in one process"):
        ceta.compare("demo")
