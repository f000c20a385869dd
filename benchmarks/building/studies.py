"""The runs behind docs/build.md. Each calls `build` on a training split, with no dev set."""

import json
import resource
import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import ceta_nb as ceta
from benchmarks.building.cdr import RELATIONS, cdr
from benchmarks.documents.studies import System, descriptions, known, splits
from benchmarks.studies import RESULTS
from ceta_nb.data.datasets.docred import Documents
from ceta_nb.data.formats.documents import find_documents
from ceta_nb.entities.finders import DEFAULT_TAGGER
from ceta_nb.extraction import Extraction, table_of, with_triples
from ceta_nb.system.hardware import describe_hardware

KEPT = RESULTS.parents[1] / "build" / "graphs"
_WIKIPEDIA = {
    "re-docred": System(),
    "rare": System(rare=True),
    "facts-1000": System(facts=1000),
    "facts-300": System(facts=300),
}
TASKS = ["cdr", *_WIKIPEDIA]


@cache
def task(name: str) -> tuple[dict[str, Documents], Any]:
    """Its splits, and the descriptions of its relations."""
    if name == "cdr":
        return cdr(), RELATIONS
    system = _WIKIPEDIA[name]
    return splits(system.rare) | {"train": known(system)}, descriptions(system.rare)


def built(name: str, seed: int) -> tuple[ceta.Model, dict[str, Any]]:
    """The model, and what its build cost. Run each in a process of its own, for its memory."""
    parts, relations = task(name)
    train, folder, cost = parts["train"], KEPT / f"{name}-{seed}", KEPT / f"{name}-{seed}.json"
    if not cost.exists():
        began = time.process_time()
        ceta.build(
            train.texts, train.facts, aliases=train.names[["name", "alias"]], relations=relations,
            folder=folder, seed=seed,
        )  # fmt: skip
        record = {
            "minutes": (time.process_time() - began) / 60,
            "gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
            "facts": len(train.facts),
        }
        cost.write_text(json.dumps(record), encoding="utf-8")
    return ceta.open_graph(folder).model, json.loads(cost.read_bytes())


def scores(model: ceta.Model, part: Documents) -> dict[str, float]:
    """Of the triples and the names that the model finds by itself, and its documents a second."""
    began, steps = time.process_time(), Extraction(model)
    names: set[tuple[str, str]] = set()

    def noted(doc: Any) -> Any:
        names.update((doc.source, doc.text[m.start : m.end]) for m in doc.mentions)
        return doc

    docs = map(noted, steps.marked(find_documents(part.texts)))
    triples = table_of(with_triples(model, docs, steps.retype))
    speed = len(part.texts) / (time.process_time() - began)
    found = ceta.score_triples(triples, part.facts, aliases=part.names)
    gold = set(zip(part.names["document"], part.names["alias"], strict=True))
    return {
        "precision": found.precision, "recall": found.recall, "f1": found.f1,
        "names_f1": 2 * len(names & gold) / (len(names) + len(gold)), "speed": speed,
    }  # fmt: skip


def path_of(name: str, seed: int, split: str) -> Path:
    return RESULTS / "building" / f"{name}-{seed}-{split}.json"


def _store(path: Path, record: dict[str, Any]) -> None:
    path.parent.mkdir(exist_ok=True)
    whole = {"version": 1, "hardware": describe_hardware()} | record
    path.write_text(json.dumps(whole, indent=1) + "\n", encoding="utf-8")


def run(name: str, seed: int, split: str) -> dict[str, Any]:
    """The stored figures of one build on dev or test. They are made first, if there are none."""
    if not (path := path_of(name, seed, split)).exists():
        model, cost = built(name, seed)
        _store(path, scores(model, task(name)[0][split]) | cost | {"settings": model.settings})
    return json.loads(path.read_bytes())


def speeds() -> dict[str, Any]:
    """Documents a second on re-docred's dev texts, beside the document encoder and its tagger."""
    if not (path := RESULTS / "building" / "speed.json").exists():
        parts, (model, _) = task("re-docred")[0], built("re-docred", 0)
        facts, dev = parts["train"].facts, replace(parts["dev"], texts=parts["dev"].texts[:50])
        rows = ceta.label_distantly(
            parts["train"].texts[:8], facts, context="document", tagger=False
        )
        # Its weights do not change its speed, so one epoch on a few texts will do.
        older = ceta.fit(rows, method="ce", encoder="document", epochs=1, progress=False)
        ways: dict[str, tuple[ceta.Model, dict[str, Any]]] = {
            "tagger": (older, {"entities": facts, "tagger": DEFAULT_TAGGER}),
            "joint": (model, {}),
        }
        record = {}
        for way, (reader, options) in ways.items():
            reader.extract(parts["train"].texts[:2], **options)  # which loads what it needs
            began = time.process_time()
            reader.extract(dev.texts, **options)
            record[way] = len(dev.texts) / (time.process_time() - began)
        _store(path, record)
    return json.loads(path.read_bytes())
