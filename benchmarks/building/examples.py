"""How well a few example names find the rest of their type, on CDR's dev abstracts.

python -m benchmarks.building.examples
"""

import json
import random
from statistics import mean
from typing import Any

from benchmarks import pages
from benchmarks.building.cdr import RELATIONS, cdr
from benchmarks.studies import RESULTS
from benchmarks.tables.cells import table
from ceta_nb.data.formats.documents import read_docs
from ceta_nb.data.formats.relations import read_relations
from ceta_nb.entities.choosing import Wants, choose_finders

STORED, COUNTS, SEEDS = RESULTS / "building" / "examples.json", (5, 20), range(5)


def described(seed: int, count: int = 20) -> dict[str, Any]:
    """CDR's relation, with so many names of each type, drawn from the training facts."""
    facts, rng, ends = cdr()["train"].facts, random.Random(seed), dict[str, Any]()
    for role in ("head", "tail"):
        names = rng.sample(sorted(set(facts[role])), count)
        ends |= {f"{role}_type": facts[f"{role}_type"].iloc[0], f"{role}_examples": names}
    return {name: {"description": text} | ends for name, text in RELATIONS.items()}


def scores(seed: int, count: int) -> dict[str, float]:
    """Of each abstract's distinct names. One is right if its spelling and its type are."""
    dev, wants = cdr()["dev"], Wants((), read_relations(described(seed, count)), {})
    docs = choose_finders(wants, "document", None)(read_docs(dev.texts))
    found = {(d.source, d.text[m.start : m.end], m.type) for d in docs for m in d.mentions}
    gold = set(dev.names[["document", "alias", "type"]].itertuples(index=False, name=None))
    right = len(found & gold)
    return {
        "precision": right / len(found), "recall": right / len(gold),
        "f1": 2 * right / (len(found) + len(gold)),
    }  # fmt: skip


def results() -> str:
    """A row for each number of examples."""
    rows = [
        {
            "Examples a type": count,
            "Precision": f"{100 * mean(run['precision'] for run in runs):.1f}",
            "Recall": f"{100 * mean(run['recall'] for run in runs):.1f}",
            "Names F1, each draw": ", ".join(f"{100 * run['f1']:.1f}" for run in runs),
        }
        for count, runs in json.loads(STORED.read_bytes())["runs"].items()
    ]
    return table(rows, "Exact spelling and type, on the 100 dev abstracts that chose the settings.")


if __name__ == "__main__":
    runs = {count: [scores(seed, count) for seed in SEEDS] for count in COUNTS}
    STORED.write_text(json.dumps({"version": 1, "runs": runs}, indent=1) + "\n", encoding="utf-8")
    print(results())
    for path in pages.sources():
        pages.fill(path, {"examples": results()})
