"""The runs behind docs/build.md. Each calls `build` on a training split, with no dev set."""

import json
import resource
import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

import ceta_nb as ceta
from benchmarks.building.cdr import RELATIONS, annotated_file, cdr
from benchmarks.building.examples import described
from benchmarks.building.remembering import remembering
from benchmarks.documents.studies import System, descriptions, known, splits
from benchmarks.studies import RESULTS
from ceta_nb.data.datasets.docred import Documents
from ceta_nb.data.formats.documents import find_documents
from ceta_nb.data.spelling import unlisted
from ceta_nb.doc import Doc, Mention
from ceta_nb.entities.finders import DEFAULT_TAGGER
from ceta_nb.extraction import Extraction, table_of, with_triples
from ceta_nb.system.hardware import describe_hardware

KEPT = RESULTS.parents[1] / "build" / "graphs"
_WIKIPEDIA = {
    "re-docred": System(),
    "rare": System(rare=True),
    "facts-1000": System(facts=1000),
    "facts-300": System(facts=300),
    "facts-0": System(facts=0),
    "rare-0": System(rare=True, facts=0),
}
ALONE = "-alone"  # after a task's name: with its facts, and no descriptions
_WITH_FACTS = [name for name, system in _WIKIPEDIA.items() if system.facts != 0]
TASKS = ["cdr", "cdr-0", "cdr-annotated", *_WIKIPEDIA, *(name + ALONE for name in _WITH_FACTS)]


@cache
def task(name: str) -> tuple[dict[str, Documents], Any]:
    """Its splits, and the descriptions of its relations."""
    if name.endswith(ALONE):
        return task(name.removesuffix(ALONE))[0], None
    if name == "cdr-0":
        train = cdr()["train"]
        return cdr() | {"train": replace(train, facts=train.facts[:0])}, described(0)
    if name == "cdr-annotated":  # whose model knows the relation by the file's own name for it
        renamed = {k: replace(v, facts=v.facts.assign(relation="CID")) for k, v in cdr().items()}
        return renamed, None
    if name == "cdr":
        return cdr(), RELATIONS
    system = _WIKIPEDIA[name]
    return splits(system.rare) | {"train": known(system)}, descriptions(system.rare)


def _build(name: str, seed: int, folder: Path) -> int:
    """Gives the number of facts that it had."""
    if name == "cdr-annotated":
        rows = ceta.read(annotated_file("Training"))
        ceta.fit(rows, method="joint", seed=seed).save(folder)
        return int((rows.label_ids != rows.negative_id).sum())
    parts, relations = task(name)
    train = parts["train"]
    given: Any = {"facts": train.facts, "aliases": train.names[["name", "alias"]]}
    given = given if len(train.facts) else {}
    ceta.build(train.texts, relations=relations, folder=folder, seed=seed, **given).close()
    return len(train.facts)


def built(name: str, seed: int) -> tuple[ceta.Model, dict[str, Any]]:
    """The model, and what its build cost. Run each in a process of its own, for its memory."""
    folder, cost = KEPT / f"{name}-{seed}", KEPT / f"{name}-{seed}.json"
    if not cost.exists():
        began = time.process_time()
        with remembering(KEPT / "answers.sqlite") as memory:
            facts = _build(name, seed, folder)
        record = {
            "minutes": (time.process_time() - began + memory.seconds) / 60,
            "gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
            "facts": facts,
        }
        cost.write_text(json.dumps(record), encoding="utf-8")
    model = ceta.load(folder) if name == "cdr-annotated" else ceta.open_graph(folder).model
    return model, json.loads(cost.read_bytes())


def as_written(doc: Doc) -> Doc:
    """The gold knows only the spellings in its document, so no triple may go by another name."""
    spellings: dict[str, list[str]] = {}
    for mention in doc.mentions:
        spellings.setdefault(mention.entity.id, []).append(doc.excerpt(*mention[:2]))

    def named(end: Mention) -> Mention:
        entity, own = end.entity, spellings[end.entity.id]
        if entity.value or entity.name.casefold() in map(str.casefold, own):
            return end
        return end._replace(entity=unlisted(own[0], entity.type))

    return replace(
        doc, triples=[t._replace(head=named(t.head), tail=named(t.tail)) for t in doc.triples]
    )


def extracted(
    model: ceta.Model, part: Documents, names: set[tuple[str, str]] | None = None
) -> pd.DataFrame:
    """The model's triples, ready to be scored. `names` gains each document's spellings."""
    steps = Extraction(model)
    docs = (_noted(doc, names) for doc in steps.marked(find_documents(part.texts)))
    return table_of(map(as_written, with_triples(model, docs, steps.retype)))


def _noted(doc: Doc, names: set[tuple[str, str]] | None) -> Doc:
    if names is not None:
        names.update((doc.source, doc.text[m.start : m.end]) for m in doc.mentions)
    return doc


def scores(model: ceta.Model, part: Documents) -> dict[str, float]:
    """Of the triples and the names that the model finds by itself, and its documents a second."""
    began, names = time.process_time(), set[tuple[str, str]]()
    triples = extracted(model, part, names)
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
        model.save(KEPT / "copy")
        rough = ceta.load(KEPT / "copy", precision="int8")
        ways: dict[str, tuple[ceta.Model, dict[str, Any]]] = {
            "tagger": (older, {"entities": facts, "tagger": DEFAULT_TAGGER}),
            "joint": (model, {}),
            "int8": (rough, {}),
        }
        record: dict[str, Any] = {}
        for way, (reader, options) in ways.items():
            reader.extract(parts["train"].texts[:2], **options)  # which loads what it needs
            began = time.process_time()
            reader.extract(dev.texts, **options)
            record[way] = len(dev.texts) / (time.process_time() - began)
        whole = parts["dev"]
        record["f1"] = {way: scores(ways[way][0], whole)["f1"] for way in ("joint", "int8")}
        _store(path, record)
    return json.loads(path.read_bytes())
