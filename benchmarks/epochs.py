"""Train the paper's BiLSTM on nyt-10k for its ten epochs, and record each epoch's dev scores.

    python -m benchmarks.epochs          # a small stand-in, with one change at a time
    python -m benchmarks.epochs full     # the paper's sizes, plain and with CETA

A run saves a checkpoint in build/ as it goes, so the same command resumes it. Only a full run that
has ended is scored on test.
"""

import json
import shutil
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import typer

import ceta_nb as ceta
from benchmarks import pages
from benchmarks.label_noise import nyt
from benchmarks.studies import RESULTS, Keywords
from ceta_nb.system.files import replacing

SMALL: Keywords = {
    "vectors": None, "word_size": 32, "position_size": 8, "type_size": 8, "hidden_size": 32,
    "classifier_size": 64, "window": 3, "batch_size": 128, "learning_rate": 4e-3,
    "precision": "fp32",
}  # fmt: skip
AS_PRINTED: Keywords = {"one_label": False, "ramp": 0, "brake": 0}
SYSTEMS: dict[str, dict[str, Keywords]] = {
    "small": {
        "plain": SMALL | {"method": "ce", "one_label": False},
        "CETA": SMALL | AS_PRINTED,
        "CETA, one label for a pair": SMALL | AS_PRINTED | {"one_label": True},
        "CETA, β 0": SMALL | AS_PRINTED | {"beta": 0},
        "CETA, with a ramp": SMALL | AS_PRINTED | {"ramp": 0.5},
        "CETA, ascent 0.5": SMALL | AS_PRINTED | {"ascent": 0.5},
    },
    "full": {"plain": {"method": "ce"}, "CETA": {}},
}


def stored(size: str) -> dict[str, Any]:
    path = RESULTS / f"epochs-{size}.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def store(size: str, name: str, record: dict[str, Any]) -> None:
    lines = [
        f"{json.dumps(k)}: {json.dumps(v)}" for k, v in (stored(size) | {name: record}).items()
    ]
    with replacing(RESULTS / f"epochs-{size}.json") as draft:
        draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def train(size: str, name: str) -> None:
    def epochs(history: pd.DataFrame) -> dict[str, Any]:
        return {"epochs": history.drop(columns="seconds").round(4).to_dict("list")}

    data, number = nyt(), list(SYSTEMS[size]).index(name)
    rows = data.train if size == "full" else data.train[data.train.sentence_ids % 6 == 0]
    folder = Path(pages.ROOT, "build/epochs", f"{size}-{number}")
    model = ceta.fit(
        rows, data.dev, preset="paper", checkpoint=folder, checkpoint_steps=50, progress=False,
        on_epoch=lambda history: store(size, name, epochs(history)), **SYSTEMS[size][name],
    )  # fmt: skip
    record = epochs(model.history) | {"settings": model.settings}
    if size == "full" and data.test is not None:
        scores = model.evaluate(data.test)
        record["test"] = {key: getattr(scores, key) for key in ("precision", "recall", "f1")}
    store(size, name, record)
    shutil.rmtree(folder)


def epochs_table() -> str:
    rows = {}
    for size, label in (("small", "Stand-in"), ("full", "Paper's sizes")):
        for name, record in stored(size).items():
            epochs = pd.DataFrame(record["epochs"]).set_index("epoch")
            shown = epochs[epochs.index.isin([1, 2, 3, 5, 10])]
            row = {f"Epoch {n}": f"{100 * e.dev_recall:.0f}" for n, e in shown.iterrows()}
            best = epochs.loc[epochs.dev_f1.idxmax(), ["dev_precision", "dev_recall", "dev_f1"]]
            row["Best P, R, F1"] = ", ".join(f"{100 * value:.1f}" for value in best)
            row |= {"Test F1": f"{100 * record['test']['f1']:.1f}"} if "test" in record else {}
            rows[f"{label}: {name}"] = row
    table = pd.DataFrame(rows).T.fillna("").rename_axis("Dev recall").to_markdown(floatfmt=".1f")
    return f"{table}\n\nMeasured on nyt-10k with seed 0, and on dev unless a column says test.\n"


EPOCH_TABLES = {"epochs": epochs_table}


def main(size: Literal["small", "full"] = typer.Argument("small")) -> None:
    for name in SYSTEMS[size]:
        if "settings" not in stored(size).get(name, {}):
            train(size, name)
    print(table := epochs_table())
    for source in pages.sources():
        pages.fill(source, {"epochs": table})


if __name__ == "__main__":
    typer.run(main)
