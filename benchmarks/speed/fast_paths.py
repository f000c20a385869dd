"""What each fast path saves. It and its plain form take turns on every batch of an epoch."""

import time
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import cycle, permutations
from typing import Any
from unittest.mock import patch

import numpy as np
from torch.nn import functional as F

import ceta_nb as ceta
from ceta_nb.methods.base import LossMethod, RowObjective
from ceta_nb.methods.job import Job
from ceta_nb.methods.recipes import job_parts, resolve
from ceta_nb.networks.encoders import cnn, transformer
from ceta_nb.networks.fast import bert_pass, pooling, sparse
from ceta_nb.training.optimising import Stepper

CASES: dict[str, tuple[str, int, tuple[Any, str, Any]]] = {  # the encoder, its rows, the plain form
    "Pooling by runs": ("pcnn", 30_000, (pooling, "run_maxima", cnn.piecewise_max)),
    "Convolution and pooling": ("pcnn", 30_000, (cnn, "filter_maxima", cnn.plain_maxima)),
    "The lean pass": ("bert", 4000, (transformer, "has_lean_pass", lambda config: False)),
    "Quick dropout": ("bert", 4000, (bert_pass, "quick_dropout", F.dropout)),
    "Sparse gradients": ("features", 10_000, (sparse, "LARGE", 2**62)),
}


def measure() -> Iterator[tuple[str, dict[str, Any]]]:
    """For each path, the CPU seconds of an epoch with it and without it."""
    train = ceta.load_dataset("nyt-10k").train
    for name, (encoder, rows, plain) in CASES.items():
        recipe, corpus = resolve("laptop", "ceta", encoder, {}), train[:rows]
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
