"""The timed parts. `python -m benchmarks.gpu.parts PART SIZE` prints one's figures as JSON."""

import json
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

import ceta_nb as ceta
from benchmarks.gpu.models import BASE, NYT_ROWS, XSMALL, like_nyt, write_reader
from benchmarks.throughput import timed, write_transformer
from ceta_nb.networks.entailment import Reader
from ceta_nb.scorers.answers import ask, keeping
from ceta_nb.system.hardware import arithmetic, choose_device, describe_hardware, seeded

Figures = dict[str, dict[str, float]]
PREMISE = 25  # words, on average
WARM_UP = 50  # one part in so many is done first, and is not timed


@dataclass(frozen=True)
class Size:
    """How much work is done, and where."""

    device: str
    rows: int
    sample: int  # rows for BERT-base at the paper's batch of 16
    questions: int
    shape: dict[str, int]  # what replaces the transformers' own


TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
SIZES = {
    "full": Size("cuda", NYT_ROWS, 8000, 20_000, {}),
    "rehearsal": Size("cpu", 40, 40, 40, TINY | {"intermediate_size": 16, "vocab_size": 500}),
}


def teacher(size: Size, folder: str) -> Figures:
    """Distinct questions of about 35 tokens, for the shapes of the two default readers."""
    corpus, device = like_nyt(2 * size.questions), choose_device(size.device)
    words = [text.split() for text in corpus.texts[: size.questions]]
    questions = [(" ".join(w[: PREMISE - 10 + len(w) % 21]), " ".join(w[-7:])) for w in words]
    figures = {}
    for name, shape in {"xsmall": XSMALL, "base": BASE}.items():
        write_reader(folder, corpus, shape | size.shape)
        reader = Reader.pretrained(folder).to(device)
        with keeping([], progress=False), arithmetic("auto", device)():
            ask(reader, questions[::WARM_UP])
            seconds = timed(partial(ask, reader, questions))
        figures[name] = {"count": len(set(questions)), "seconds": seconds}
    return figures


def epoch(corpus: ceta.Corpus, size: Size, **settings: Any) -> dict[str, float]:
    """The seconds of one epoch's updates, and of the whole call, after a short run to warm up."""
    settings |= {"epochs": 1, "device": size.device, "progress": False}
    ceta.fit(corpus[: max(40, len(corpus) // WARM_UP)], **settings)
    began = time.perf_counter()
    seconds = float(ceta.fit(corpus, **settings).history.seconds.iloc[0])
    return {"count": len(corpus), "seconds": seconds, "whole_seconds": time.perf_counter() - began}


def bert(size: Size, folder: str) -> Figures:
    """BERT-base with CETA, cropping and shared sentences, in batches that fill a large card."""
    write_transformer(folder, corpus := like_nyt(size.rows), size.shape)
    return {"ceta": epoch(corpus, size, encoder=folder, batch_size=512)}


def paper(size: Size, folder: str) -> Figures:
    """The paper's BiLSTM. Its word vectors start at random, since GloVe is a download."""
    corpus, own = like_nyt(size.rows), {"preset": "paper", "vectors": None}
    return {method: epoch(corpus, size, method=method, **own) for method in ("ce", "ceta")}


def paper_bert(size: Size, folder: str) -> Figures:
    """The paper's BERT-base, on a sample."""
    write_transformer(folder, corpus := like_nyt(size.sample), size.shape)
    own = {"preset": "paper", "encoder": folder}
    return {method: epoch(corpus, size, method=method, **own) for method in ("ce", "ceta")}


PARTS: dict[str, Callable[[Size, str], Figures]] = {
    "teacher": teacher, "bert": bert, "paper": paper, "paper-bert": paper_bert,
}  # fmt: skip


def measure(part: str, size: Size) -> dict[str, Any]:
    """A part's figures, with the hardware that gave them."""
    ignoring = warnings.catch_warnings(action="ignore", category=ceta.CetaWarning)
    with tempfile.TemporaryDirectory() as folder, ignoring, seeded(0):
        result = {"figures": PARTS[part](size, folder), "hardware": describe_hardware(size.device)}
    on_gpu = size.device == "cuda"
    return result | ({"peak_gb": torch.cuda.max_memory_allocated() / 1e9} if on_gpu else {})


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], SIZES[sys.argv[2]])))
