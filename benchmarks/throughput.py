"""Each encoder's speed on this device. Needs no notebook tooling, network or real data.

    python -m benchmarks.throughput [--preset paper] [--precision fp16] [--accumulate 4] ...

Speed does not depend on the weights' values, so word vectors are random, and the transformer is
built at random in the preset's shape: BERT-base for `paper`, MiniLM-L6 otherwise.
"""

import json
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import cycle, permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import typer
from torch import nn
from transformers import BertConfig, BertModel, BertTokenizer

import ceta_nb as ceta
from ceta_nb.methods.base import LossMethod, RowObjective
from ceta_nb.methods.job import Job
from ceta_nb.methods.recipes import resolve
from ceta_nb.networks.encoders.vectors import count_words
from ceta_nb.system.hardware import choose_device, choose_precision, describe_hardware
from ceta_nb.training.optimising import Stepper

MINILM = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}
WORD_ENCODERS = ("cnn", "pcnn", "bilstm", "bilstm2", "bigru", "pa-lstm")
TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def write_transformer(folder: str, corpus: ceta.Corpus, shape: dict[str, Any]) -> None:
    """An untrained BERT whose word pieces are the corpus's words."""
    config = BertConfig(**shape)
    common = [word for word, _ in count_words(corpus.texts).most_common(config.vocab_size - 5)]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *common]
    BertTokenizer(vocab={word: index for index, word in enumerate(words)}).save_pretrained(folder)
    BertModel(config).save_pretrained(folder)


def timed(work: Callable[[], object]) -> float:
    """Its seconds, up to the end of whatever it left a GPU to do."""
    began = time.perf_counter()
    work()
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter() - began


def peak_gflops(precision: str) -> float:
    """The best of twenty products of square matrices."""
    device = choose_device("auto")
    size, kind = 2048 if device.type == "cpu" else 8192, TYPES[choose_precision(precision, device)]
    matrix = torch.randn(size, size, device=device).to(kind)
    return 2e-9 * size**3 / min(timed(lambda: matrix @ matrix) for _ in range(20))


def useful_flops(objective: RowObjective, batch: np.ndarray) -> float:
    """Six for each dense weight and each real token or row that it is applied to."""

    def weights(module: nn.Module) -> int:
        layers = [m for m in module.modules() if not isinstance(m, nn.Embedding)]
        return sum(p.numel() for m in layers for p in m.parameters(recurse=False) if p.dim() > 1)

    encoder, examples = objective.network.encoder, objective.examples
    body = getattr(encoder, "body", nn.Identity())
    sequences = examples.sequence[batch]
    shared = weights(getattr(body, "encoder", body)) * examples.lengths[np.unique(sequences)].sum()
    own = (weights(encoder) - weights(body)) * examples.lengths[sequences].sum()
    return 6 * float(shared + own + weights(objective.network.classifiers) * len(batch))


def measure(corpus: ceta.Corpus, preset: str, steps: int, **settings: Any) -> dict[str, float]:
    """Plain and CETA steps take turns on the same batches, after a first pass to warm up."""
    encoder, steppers = settings.pop("encoder"), {}
    for method in ("ce", "ceta"):
        recipe = resolve(preset, method, encoder, settings)
        new_encoder = partial(recipe.encoder.create, recipe.encoder_settings, corpus)
        assert isinstance(recipe.method, LossMethod)
        objective = RowObjective(
            recipe.method, Job(corpus, None, new_encoder, recipe.training, 0, False)
        )
        steppers[method] = Stepper(objective.train(), recipe.training)
        if method == "ce":
            batches = objective.batches(recipe.training.batch_size, np.random.default_rng(0))[
                :steps
            ]
            flops = sum(useful_flops(objective, batch) for batch in batches)
    for _ in range(2):
        seconds = dict.fromkeys(steppers, 0.0)
        for batch, turns in zip(batches, cycle(permutations(steppers))):  # each goes first in turn
            for method in turns:
                seconds[method] += timed(partial(steppers[method].step, batch, 0.5, 0.01))
    plain, with_ceta = seconds.values()
    rows = corpus[: sum(map(len, batches))]
    return {
        "train": len(rows) / plain,
        "predict": len(rows) / timed(partial(objective.network.log_probabilities, rows)),
        "ceta": with_ceta / plain,
        "gflops": 1e-9 * flops / plain,
    }


def measure_all(
    preset: str, data: str, steps: int, precision: str = "auto", accumulate: int = 1
) -> dict[str, dict[str, float]]:
    """For each encoder: rows a second, a CETA step's time over a plain one's, and GFLOP/s."""
    warnings.simplefilter("ignore", ceta.CetaWarning)
    train, peak = ceta.load_dataset(data).train[:30_000], {"peak": peak_gflops(precision)}
    with tempfile.TemporaryDirectory() as folder:
        write_transformer(folder, train, {} if preset == "paper" else MINILM)
        learning = {"pretrained_rate": 1e-4, "state_size": 0, "pair_limit": None, "average": 0}
        cases: dict[str, dict[str, Any]] = {
            **{name: {"encoder": name, "vectors": None} for name in WORD_ENCODERS},
            "bert": {"encoder": folder},
            "bert, markers": {"encoder": folder, "markers": True},
            "bert-bilstm": {"encoder": "bert-bilstm", "pretrained": folder} | learning,
        }
        common = {"precision": precision, "accumulate": accumulate}
        on_cpu = choose_device("auto").type == "cpu"
        return {
            name: measure(
                train,
                preset,
                max(2, steps // 5) if on_cpu and "bert" in name else steps,
                **own,
                **common,
            )
            | peak
            for name, own in cases.items()
        }


def main(
    preset: str = "laptop",
    data: str = "demo",
    steps: int = 40,
    output: Path | None = None,
    precision: str = "auto",
    accumulate: int = 1,
) -> None:
    """Time STEPS steps of every encoder; on a CPU, a fifth as many of a transformer."""
    results = measure_all(preset, data, steps, precision, accumulate)
    hardware = describe_hardware("auto", precision)
    print(f"{preset} preset, {data}: {hardware}\n{pd.DataFrame(results).T.round(2)}")
    if output:
        record = {"version": 2, "preset": preset, "data": data, "steps": steps}
        record |= {"accumulate": accumulate, "hardware": hardware, "results": results}
        output.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
