"""No call changes its caller's process, and the caller's environment does not change a result."""

import io
import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from support import brief_fit, quick_fit, same_weights

import ceta_nb as ceta

pytestmark = pytest.mark.filterwarnings("ignore:Relations are collapsing")  # these runs are short
WITH_ACCELERATOR = """
from accelerate import Accelerator
import ceta_nb as ceta
mine = Accelerator(cpu=True, mixed_precision="bf16", gradient_accumulation_steps=4)
ceta.fit(ceta.load_dataset("demo").dev[:50], preset="demo", epochs=1, precision="fp32")
print(mine.mixed_precision, mine.gradient_accumulation_steps)
"""
# glibc maps a block of 24 MiB afresh, until a larger one has been freed.
ALLOCATOR = """
import ctypes, ceta_nb as ceta
class Usage(ctypes.Structure):
    _fields_ = [(f"n{i}", ctypes.c_size_t) for i in range(10)]
libc, rows = ctypes.CDLL(None), ceta.load_dataset("demo").dev[:50]
libc.mallinfo2.restype = Usage
ceta.fit(rows, preset="demo", epochs=1, device="cpu").predict(rows)
before = libc.mallinfo2().n3
libc.malloc(24 * 2**20)
print(libc.mallinfo2().n3 - before)
"""


def state_of_the_process():
    cudnn = torch.backends.cudnn
    flags = [part.fp32_precision for part in (cudnn, cudnn.rnn, cudnn.conv, torch.backends)]
    with torch.backends.flags(fp32_precision="ieee"):  # what was inherited is still inherited
        flags.append(cudnn.rnn.fp32_precision)
    generators = torch.get_rng_state().tolist(), repr(np.random.get_state()), random.getstate()
    return flags, generators, torch.is_grad_enabled(), torch.get_num_threads()


@pytest.mark.parametrize("method", ["ceta", "rl1", "logistic", "co-teaching"])
def test_training_and_using_a_model_leave_the_generators_and_flags(demo, tmp_path, method):
    before, rows = state_of_the_process(), demo.train[:300]
    brief_fit(rows, rows, method).save(tmp_path / "model")
    ceta.load(tmp_path / "model").adapt(rows).evaluate(rows)
    assert state_of_the_process() == before


def test_a_failed_or_interrupted_fit_leaves_them_too(demo):
    def interrupt(history):
        raise KeyboardInterrupt

    before = state_of_the_process()
    with pytest.warns(ceta.CetaWarning, match="interrupted"):
        quick_fit(demo.train[:50], encoder="bert", on_epoch=interrupt, on_interrupt="keep")
    with pytest.raises(ceta.CetaError, match="loss became"):
        quick_fit(demo.train[:300], optimizer="sgd", learning_rate=1e38, epochs=3)
    assert state_of_the_process() == before


def test_the_callers_accelerator_survives():
    printed = subprocess.check_output([sys.executable, "-c", WITH_ACCELERATOR], text=True)
    assert printed.split() == ["bf16", "4"]


@pytest.mark.skipif(sys.platform != "linux", reason="asks glibc")
def test_the_allocator_is_not_tuned():
    assert subprocess.check_output([sys.executable, "-c", ALLOCATOR], text=True).strip() == "1"


def test_accelerates_variables_do_not_change_the_weights(demo, monkeypatch):
    usual = quick_fit(demo.train[:300], optimizer="sgd")
    monkeypatch.setenv("ACCELERATE_GRADIENT_ACCUMULATION_STEPS", "4")
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "bf16")
    assert same_weights(quick_fit(demo.train[:300], optimizer="sgd"), usual)


@pytest.mark.parametrize(
    ("terminal", "disable", "drawn"), [(True, "", True), (True, "1", False), (False, "", False)]
)
def test_the_bar_is_for_a_terminal_unless_turned_off(demo, monkeypatch, terminal, disable, drawn):
    screen = type("Screen", (io.StringIO,), {"isatty": lambda self: terminal})()
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TQDM_DISABLE", disable)
    quick_fit(demo.train[:300], epochs=3, progress=True)
    assert ("step" in screen.getvalue()) == drawn
