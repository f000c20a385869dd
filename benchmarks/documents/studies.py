"""From whole documents to triples, on the Re-DocRED task. Rewrites the tables of docs/documents.md.

python -m benchmarks.documents
"""

import json
import resource
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import pandas as pd

import ceta_nb as ceta
from benchmarks import pages
from benchmarks.studies import RESULTS
from benchmarks.tables.cells import table
from ceta_nb.data.datasets.docred import Documents
from ceta_nb.system.hardware import describe_hardware
from ceta_nb.workflows.comparisons.reports import percent

KEPT = RESULTS.parents[1] / "build" / "documents"  # labelled corpora and trained models
SYSTEMS: dict[str, dict[str, Any]] = {"ce": {"method": "ce"}, "ceta": {"method": "ceta"}}


@cache
def split(name: str) -> Documents:
    splits = ceta.load_dataset("re-docred").documents
    assert splits is not None
    return splits[name]


@cache
def labelled(name: str) -> ceta.Corpus:
    """A split's texts, labelled from its facts, as `ceta label` would write them."""
    path, part = KEPT / f"{name}.parquet", split(name)
    if not path.exists():
        aliases = part.names[["name", "alias"]]
        ceta.label_distantly(part.texts, part.facts, aliases=aliases, context="document").save(path)
    return ceta.read(path)


def trained(system: str) -> ceta.Model:
    """The model that the training split alone gives, with no dev set."""
    if not (KEPT / system).exists():
        train, began = labelled("train"), time.process_time()
        model = ceta.fit(train, **SYSTEMS[system])
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        model.settings.update(seconds=time.process_time() - began, gigabytes=peak)
        model.save(KEPT / system)
    return ceta.load(KEPT / system)


def scores(model: ceta.Model, name: str, with_names: bool) -> dict[str, float]:
    """The scores of the triples in a split's texts, and how fast they came."""
    part, began = split(name), time.process_time()
    texts = part.texts.set_index("id")["text"]
    if with_names:
        triples = pd.concat(
            model.extract(texts[[title]], entities=names, aliases=names)
            for title, names in part.names.groupby("document")
        )
    else:
        triples = model.extract(texts)
    speed = len(part.texts) / (time.process_time() - began)
    found = ceta.score_triples(triples, part.facts, aliases=part.names)
    return {"precision": found.precision, "recall": found.recall, "f1": found.f1, "speed": speed}
