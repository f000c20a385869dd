"""What is timed: the same rows, vectors, sizes, optimiser and batch for both programs."""

import json
from bisect import bisect_left, bisect_right
from pathlib import Path
from typing import Any

import numpy as np

import ceta_nb as ceta
from ceta_nb.networks.encoders.vectors import load_vectors
from ceta_nb.networks.lexicon.features import WORD
from ceta_nb.system.hardware import cpu_has_bf16

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TINY = "google/bert_uncased_L-2_H-128_A-2"  # quick enough to train on every row, for an F1
SAMPLE = 2000  # rows for a timed transformer
LONG, SHORT = 12_000, 640  # rows of our longer epoch, and of OpenNRE's sample beside it
SEEDS = (0, 1, 2)
SHARED = {
    "pcnn": {"batch_size": 160, "optimizer": "adam", "learning_rate": 1e-3},
    "bert": {"batch_size": 64, "optimizer": "adamw", "learning_rate": 1e-4},
}
PLAIN = {
    "method": "ce", "one_label": False, "schedule": "constant", "warmup": 0, "clip": None,
    "device": "cpu",
}  # fmt: skip
PCNN = {
    "encoder": "pcnn", "hidden_size": 230, "position_size": 5, "type_size": 1, "dropout": 0.5,
    "input_dropout": 0, "tune_vectors": True, "classifier_size": 0,
}  # fmt: skip
BERT = {"encoder": MINILM, "pretrained_rate": 1e-4, "classifier_size": 768, "dropout": 0}
WHOLE = {"precision": "fp32", "window": None, "max_length": 128}

# Each step keeps those before it.
STEPS: dict[str, dict[str, dict[str, Any]]] = {
    "PCNN": {
        "no padding": PCNN | WHOLE,
        "+ cropping": {"window": 3},
        "+ bf16": {"precision": "bf16"},
    },
    "Markers": {
        "no padding": BERT | WHOLE | {"markers": True},
        "+ cropping": {"window": 3},
        "+ bf16": {"precision": "bf16"},
    },
    "Span pooling": {
        "no padding": BERT | WHOLE | {"share_sentences": False},
        "+ sharing": {"share_sentences": True},
        "+ cropping": {"window": 3},
        "+ bf16": {"precision": "bf16"},
    },
}  # fmt: skip
PEERS = {"PCNN": "pcnn", "Markers": "bert", "Span pooling": "bert"}


def write_tokens(corpus: ceta.Corpus, path: Path) -> str:
    """The rows in OpenNRE's token format, which has no types. Gives the path."""
    words = [list(WORD.finditer(text)) for text in corpus.texts]
    with path.open("w", encoding="utf-8") as file:
        for pair, label in zip(corpus.mentions[corpus.pairs], corpus.label_names(), strict=True):
            found = words[pair[0, 0]]
            starts, ends = [word.start() for word in found], [word.end() for word in found]
            h, t = ({"pos": [bisect_right(ends, m[1]), bisect_left(starts, m[2])]} for m in pair)
            row = {"token": [word[0] for word in found], "h": h, "t": t, "relation": label}
            print(json.dumps(row), file=file)
    return str(path)


def sample_of(train: ceta.Corpus, rows: int) -> ceta.Corpus:
    """Random whole sentences, with at most so many rows."""
    order = np.random.default_rng(0).permutation(len(train.texts))
    sentences = order[np.bincount(train.sentence_ids)[order].cumsum() <= rows]
    return train[np.isin(train.sentence_ids, sentences)]


def write_files(folder: Path) -> dict[str, dict[str, Any]]:
    """Write what both programs read, and give the case of each of OpenNRE's two models."""
    data = ceta.load_dataset("nyt-10k")
    train, dev = data.train, data.dev
    assert dev is not None
    sample = sample_of(train, SAMPLE)
    tokenizer, table = load_vectors("glove", 50, train.texts)
    lines = (
        f"{tokenizer.id_to_token(n)} {' '.join(map(str, row))}"
        for n, row in enumerate(table.numpy())
    )
    (folder / "vectors.txt").write_text("\n".join([*lines][1:]), encoding="utf-8")
    pcnn = {"train": write_tokens(train, folder / "train.jsonl"), "rows": len(train)}
    pcnn |= {"dev": write_tokens(dev, folder / "dev.jsonl"), "vectors": str(folder / "vectors.txt")}
    bert = {"train": write_tokens(sample, folder / "sample.jsonl"), "rows": len(sample)}
    own: dict[str, dict[str, Any]] = {
        "pcnn": pcnn | {"epochs": 1},
        "bert": bert | {"dev": None, "pretrained": MINILM, "epochs": 2},
    }
    return {
        name: own[name] | SHARED[name] | {"model": name, "labels": train.labels} for name in own
    }


def our_cases(model: str, peer: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Our case at each step, on the files of OpenNRE's."""
    settings: dict[str, Any] = {**PLAIN, **SHARED[PEERS[model]]}
    settings |= {"vectors": peer["vectors"]} if "vectors" in peer else {}
    cases = {}
    for step, changes in STEPS[model].items():
        settings = settings | changes
        epochs = peer["epochs"] if settings.get("share_sentences") else 1
        cases[step] = {"train": peer["train"], "dev": peer["dev"], "epochs": epochs}
        cases[step] |= {"settings": settings}
    return cases


def long_cases(folder: Path) -> dict[str, dict[str, Any]]:
    """A long epoch of span pooling, and a sample for OpenNRE, whose batches all cost the same."""
    train = ceta.load_dataset("nyt-10k").train
    short, peer = sample_of(train, SHORT), {"dev": None, "epochs": 1, **SHARED["bert"]}
    ours = our_cases(
        "Span pooling",
        peer | {"train": write_tokens(sample_of(train, LONG), folder / "long.jsonl")},
    )
    peer |= {"train": write_tokens(short, folder / "short.jsonl"), "rows": len(short)}
    peer |= {"model": "bert", "pretrained": MINILM, "labels": train.labels}
    cases = {"OpenNRE": peer, "fp32": ours["+ cropping"]}
    return cases | ({"bf16": ours["+ bf16"]} if cpu_has_bf16() else {})


def f1_cases(peers: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The transformers' cases again for each seed, untimed, with BERT-tiny on every row."""
    whole = {"train": peers["pcnn"]["train"], "dev": peers["pcnn"]["dev"]}
    whole |= {"epochs": 1, "untimed": True}
    cases = {}
    for seed in SEEDS:
        cases[f"Markers/OpenNRE/{seed}"] = (
            peers["bert"] | whole | {"pretrained": TINY, "seed": seed}
        )
        for model in ("Markers", "Span pooling"):
            for step, case in our_cases(model, peers["bert"]).items():
                tiny = {"encoder": TINY, "classifier_size": 256, "seed": seed}
                cases[f"{model}/{step}/{seed}"] = whole | {"settings": case["settings"] | tiny}
    return cases
