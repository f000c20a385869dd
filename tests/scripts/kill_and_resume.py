"""Kill training at 20 random moments, resuming after each. Prints the steps resumed from."""

import json
import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

import torch

import ceta_nb as ceta
from ceta_nb.training.optimising import Stepper

torch.set_num_threads(1)  # a forked child has no thread pool
folder, data = Path(sys.argv[1]), ceta.load_dataset("demo")
SETTINGS = {"preset": "demo", "epochs": 6, "batch_size": 32, "brake": 0.25, "device": "cpu"}


def fit(**saving):
    return ceta.fit(data.train[:600], data.dev[:200], progress=False, **SETTINGS, **saving)


def child(started):
    step = Stepper.step
    Stepper.step = lambda *given: (os.write(started, b"."), step(*given))[1]
    fit(checkpoint=folder / "run", checkpoint_steps=1).save(folder / "model")
    os._exit(0)


def check():
    resumed = fit(checkpoint=folder / "run", checkpoint_steps=1)
    weights = resumed.scorer.state_dict()
    assert all(
        torch.equal(value, weights[name]) for name, value in unbroken.scorer.state_dict().items()
    )
    assert resumed.history.drop(columns="seconds").equals(unbroken.history.drop(columns="seconds"))


unbroken, rng, steps = fit(), random.Random(0), []
while len(steps) < 20:
    heard, started = os.pipe()
    if not (process := os.fork()):
        child(started)
    os.close(started)
    os.read(heard, 1)
    time.sleep(rng.uniform(0, unbroken.history.seconds.sum() / 8))
    os.kill(process, signal.SIGKILL)
    saved = folder / "run/stage-1.pt"
    if os.WIFSIGNALED(os.waitpid(process, 0)[1]):
        position = torch.load(saved)["position"] if saved.exists() else {"step": 0}
        steps.append(position["step"])
    if saved.exists() and torch.load(saved)["position"]["finished"]:
        check()
        shutil.rmtree(folder / "run")
check()
print(json.dumps(steps))
