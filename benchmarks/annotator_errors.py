"""What training recovers from a simulated annotator's errors: python -m benchmarks.annotator_errors

It spoils SemEval's training labels as a language model might, and trains a small CNN on them with
no clean label, not even to choose an epoch. With no option it scores on dev. `--test` scores on
test, stores the figures and rewrites the table. No language model is asked.
"""

import json
from collections.abc import Callable, Iterator
from statistics import mean
from typing import Any

import numpy as np
import typer

import ceta_nb as ceta
from benchmarks import pages
from benchmarks.tables.cells import table
from ceta_nb.data.corpus import Corpus, Ints
from ceta_nb.system.hardware import describe_hardware

STORED = pages.ROOT / "benchmarks/results/annotator_errors.json"
TRAINING: dict[str, Any] = {"encoder": "cnn", "steps": 500}
MISSED, WRONG, REVERSED = 0.2, 0.1, 0.05  # shares of the related rows
INVENTED = 0.2  # and of the unrelated
LISTED, UNSTATED = 0.5, 0.1  # the table's shares of the related rows, and of the unrelated


def _any_relation(gold: Corpus, rng: np.random.RandomState) -> Ints:
    """For each row a random relation that is not its own, in either direction."""
    names = np.array([label.partition("(")[0] for label in gold.labels])
    others = [np.flatnonzero((names != name) & (names != gold.negative)) for name in names]
    return np.array([rng.choice(others[label]) for label in gold.label_ids])


def annotator_labels(gold: Corpus, rng: np.random.RandomState) -> Ints:
    """The labels of an annotator who misses, confuses, reverses and invents, at random."""
    turned = [label.translate(str.maketrans("12", "21")) for label in gold.labels]
    backwards = np.array([gold.labels.index(label) for label in turned])[gold.label_ids]
    luck, other = rng.random_sample(len(gold)), _any_relation(gold, rng)
    errors = [luck < share for share in np.cumsum([MISSED, WRONG, REVERSED])]
    related = np.select(errors, [gold.negative_id, other, backwards], gold.label_ids)
    unrelated = np.where(luck < INVENTED, other, gold.negative_id)
    return np.where(gold.label_ids == gold.negative_id, unrelated, related)


def table_labels(gold: Corpus, rng: np.random.RandomState) -> Ints:
    """Distant labels from a table that lacks facts, and lists some that the text does not state."""
    luck, is_related = rng.random_sample(len(gold)), gold.label_ids != gold.negative_id
    listed = np.where(is_related, gold.label_ids, _any_relation(gold, rng))
    return np.where(luck < np.where(is_related, LISTED, UNSTATED), listed, gold.negative_id)


def runs(data: ceta.Dataset, scored: Corpus, seed: int) -> Iterator[dict[str, Any]]:
    gold, rng = data.train, np.random.RandomState(seed)
    annotated, listed = annotator_labels(gold, rng), table_labels(gold, rng)
    every = np.ones(len(gold), bool)
    for name, ids, kept, methods in [
        ("Gold", gold.label_ids, every, ["ce"]),
        ("The annotator's", annotated, every, ["ce", "ceta"]),
        ("The table's", listed, every, ["ce"]),
        ("Where the two agree", annotated, annotated == listed, ["ce", "ceta"]),
    ]:
        rows = gold.with_labels(gold.labels[label] for label in ids)[kept]
        for method in methods:
            scores = ceta.fit(rows, method=method, seed=seed, progress=False, **TRAINING).evaluate(
                scored
            )
            yield {
                "labels": name, "method": method, "seed": seed, "rows": len(rows),
                "right": float((ids == gold.label_ids)[kept].mean()),
                "precision": scores.precision, "recall": scores.recall, "f1": scores.f1,
            }  # fmt: skip


def table_of(record: dict[str, Any]) -> str:
    groups: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for run in record["runs"]:
        groups.setdefault((run["labels"], run["method"]), []).append(run)
    means = {"Labels right": "right", "P": "precision", "R": "recall", "F1": "f1"}
    rows = [
        {"Labels": labels, "Training": "CETA" if method == "ceta" else "plain"}
        | {"Rows": f"{mean(run['rows'] for run in own):,.0f}"}
        | {title: f"{100 * mean(run[key] for run in own):.1f}" for title, key in means.items()}
        | {"Each seed": ", ".join(f"{100 * run['f1']:.1f}" for run in own)}
        for (labels, method), own in groups.items()
    ]
    return table(
        rows, f"Simulated errors in semeval's training labels. Scored on {record['split']}."
    )


ANNOTATOR_TABLES: dict[str, Callable[[], str]] = {
    "annotator-errors": lambda: table_of(json.loads(STORED.read_bytes()))
}


def main(test: bool = False, seeds: int = 1) -> None:
    data, split = ceta.load_dataset("semeval"), "test" if test else "dev"
    record: dict[str, Any] = {"version": 1, "hardware": describe_hardware(), "split": split}
    for seed in range(seeds):
        record["runs"] = [*record.get("runs", []), *runs(data, getattr(data, split), seed)]
        if test:
            STORED.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    print(table_of(record))
    for path in pages.sources() if test else ():
        pages.fill(path, {name: make() for name, make in ANNOTATOR_TABLES.items()})


if __name__ == "__main__":
    typer.run(main)
