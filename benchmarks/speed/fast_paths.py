"""What each fast path saves. It and its plain form take turns on every batch of an epoch."""

import time
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import cycle, permutations
from typing import Any
from unittest.mock import patch

import numpy as np

import ceta_nb as ceta
from ceta_nb.methods.base import LossMethod, RowObjective
from ceta_nb.methods.job import Job
from ceta_nb.methods.recipes import job_parts, resolve
from ceta_nb.networks.encoders import bilstm, cnn, transformer
from ceta_nb.networks.fast import cpu
from ceta_nb.training.optimising import Stepper

LEAN_PASS = (transformer, "has_lean_pass", lambda config: False)
PAPER_SIZES = {"hidden_size": 256, "window": None, "batch_size": 256}
CASES: dict[str, tuple[str, dict[str, Any], int, tuple[Any, str, Any]]] = {
    # the encoder, its settings, its rows, and what puts the plain form in place
    "Pooling by runs": ("pcnn", {}, 92_639, (cnn, "run_maxima", cnn.piecewise_max)),
    "The lean pass, with markers": ("bert", {"markers": True}, 2000, LEAN_PASS),
    "The lean pass, with span pooling": ("bert", {}, 8000, LEAN_PASS),
    "Stopping at the entities": ("bilstm", PAPER_SIZES, 8000, (bilstm, "WIDE", 2**62)),
    "Sparse gradients": ("features", {}, 92_639, (cpu, "LARGE", 2**62)),
}


def measure() -> Iterator[tuple[str, dict[str, Any]]]:
    """For each path, the CPU seconds of an epoch with it and without it."""
    train = ceta.load_dataset("nyt-10k").train
    for name, (encoder, settings, rows, plain) in CASES.items():
        recipe, corpus = resolve("laptop", "ceta", encoder, settings), train[:rows]
        assert isinstance(recipe.method, LossMethod)
        job = Job(corpus, None, *job_parts(recipe, corpus, None, {}), 0, False)
        forms: dict[str, Any] = {"fast": nullcontext(), "plain": patch.object(*plain)}
        steppers, seconds = {}, dict.fromkeys(forms, 0.0)
        for form, context in forms.items():
            with context:
                steppers[form] = Stepper(RowObjective(recipe.method, job).train(), job.training)
        batches = steppers["fast"].objective.batches(
            job.training.batch_size, np.random.default_rng(0)
        )
        for batch, turns in zip(batches, cycle(permutations(forms))):
            for form in turns:
                with forms[form]:
                    began = time.process_time()
                    steppers[form].step(batch, 0.5, 0.1)
                    seconds[form] += time.process_time() - began
        yield name, {"encoder": encoder, "rows": rows, **seconds}
