"""Rows a second in training and prediction. Needs no notebook tooling, network or real data.

    python -m benchmarks.throughput [--preset paper] [--data nyt-10k] [--output FILE]

Speed does not depend on the weights' values, so word vectors are learnt and the transformer is
built at random in the preset's shape: BERT-base for `paper`, MiniLM-L6 otherwise.
"""

import json
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
import typer
from transformers import BertConfig, BertModel, BertTokenizer

import ceta_nb as ceta
from ceta_nb.encoders.vectors import count_words
from ceta_nb.hardware import describe_hardware
from ceta_nb.settings import preset_values

MINILM = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}


def write_transformer(folder: str, corpus: ceta.Corpus, shape: dict[str, Any]) -> None:
    """An untrained BERT whose word pieces are the corpus's words."""
    config = BertConfig(**shape)
    common = [word for word, _ in count_words(corpus.texts).most_common(config.vocab_size - 5)]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *common]
    BertTokenizer(vocab={word: index for index, word in enumerate(words)}).save_pretrained(folder)
    BertModel(config).save_pretrained(folder)


def measure(corpus: ceta.Corpus, **settings: Any) -> dict[str, int]:
    """Time the second epoch of each method, then prediction from text."""
    speeds = {}
    for method in ("ce", "ceta"):
        model = ceta.fit(corpus, method=method, epochs=2, progress=False, **settings)
        speeds[f"train {method}"] = round(len(corpus) / model.history.seconds[1])
    began = time.perf_counter()
    model.predict(corpus)
    return speeds | {"predict": round(len(corpus) / (time.perf_counter() - began))}


def main(
    preset: str = "laptop", data: str = "demo", steps: int = 40, output: Path | None = None
) -> None:
    """Time STEPS steps of every encoder."""
    warnings.simplefilter("ignore", ceta.CetaWarning)
    train, results = ceta.load_dataset(data).train, {}
    with tempfile.TemporaryDirectory() as folder:
        write_transformer(folder, train, {} if preset == "paper" else MINILM)
        cases: dict[str, dict[str, Any]] = {
            **{name: {"encoder": name, "vectors": None} for name in ("cnn", "pcnn", "bilstm")},
            "bert": {"encoder": folder, "share_sentences": True, "batch_size": 128},
            "bert, markers": {"encoder": folder, "markers": True},
            "bert-bilstm": {
                "encoder": "bert-bilstm",
                "pretrained": folder,
                "share_sentences": True,
                "batch_size": 128,
            },
        }
        for name, settings in cases.items():
            size = int(
                settings.get("batch_size")
                or preset_values(preset, ["transformer"] * ("bert" in name))["batch_size"]
            )
            results[name] = {"batch": size} | measure(
                train[: steps * size], preset=preset, **settings
            )
    hardware = describe_hardware()
    print(f"Rows a second, {preset} preset, {data}: {hardware}")
    print(pd.DataFrame(results).T)
    if output:
        record = {
            "version": 1,
            "preset": preset,
            "data": data,
            "steps": steps,
            "hardware": hardware,
        }
        output.write_text(
            json.dumps(record | {"rows_a_second": results}, indent=1) + "\n", encoding="utf-8"
        )


if __name__ == "__main__":
    typer.run(main)
