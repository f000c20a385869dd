"""The runs behind docs/documents.md. Each trains on the training split, and is scored on test."""

import json
import resource
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd

import ceta_nb as ceta
from benchmarks.studies import RESULTS
from benchmarks.teaching.studies import SMALL, quick
from ceta_nb.data.datasets.docred import RELATIONS, Documents, re_docred
from ceta_nb.entities.finders import DEFAULT_TAGGER
from ceta_nb.methods.job import Fitted
from ceta_nb.methods.plain import Plain
from ceta_nb.scorers.wrappers import Adapted
from ceta_nb.system.files import bundled
from ceta_nb.system.hardware import describe_hardware

KEPT = RESULTS.parents[1] / "build" / "documents"  # labelled corpora and trained models
RARE = pd.read_csv(Path(__file__).with_name("rare.csv"))  # the dozen others nearest to 100 facts


@dataclass(frozen=True)
class System:
    """What a run is given, and the keywords of its `fit`."""

    keywords: dict[str, Any] = field(default_factory=dict)
    context: str = "document"
    rare: bool = False
    facts: int | None = None  # so many of the training facts; by default all
    described: bool = False
    student: str | None = None  # the system whose network the teacher starts from
    is_timed_on_raw_text: bool = False


@cache
def splits(rare: bool) -> dict[str, Documents]:
    return re_docred(dict(zip(RARE.property, RARE.relation, strict=True)) if rare else RELATIONS)


def descriptions(rare: bool) -> Any:
    return RARE.drop(columns="property") if rare else bundled("data/relations/re-docred.csv")


def known(system: System) -> Documents:
    """The training split. Its facts are in a random order, so the first few are a sample."""
    whole = splits(system.rare)["train"]
    facts = whole.facts[: system.facts]
    names = whole.names[whole.names["name"].isin({*facts["head"], *facts["tail"]})]
    return replace(whole, facts=facts, names=names)


def labelled(system: System) -> ceta.Corpus:
    """The training texts, labelled from the facts. In documents, the whole tagger joins in."""
    name = f"{system.context}-{'rare' if system.rare else 'common'}-{system.facts or 'all'}"
    path, part = KEPT / f"{name}.parquet", known(system)
    if not path.exists():
        KEPT.mkdir(parents=True, exist_ok=True)
        aliases = part.names[["name", "alias"]]
        tagger = DEFAULT_TAGGER if system.context == "document" else None
        corpus = ceta.label_distantly(
            part.texts, part.facts, aliases=aliases, context=system.context, tagger=tagger
        )
        corpus.save(path)
    return ceta.read(path)


@contextmanager
def reusing(name: str | None) -> Iterator[tuple[float, float]]:
    """Put that system's network in place of a new student. Gives its seconds and gigabytes.

    The two have the same settings and rows, so this saves time, and isolates the teacher's gain.
    """
    if name is None:
        yield 0, 0
        return
    model = trained(name, SYSTEMS[name])
    assert isinstance(model.scorer, Adapted)
    with patch.object(Plain, "fit", return_value=Fitted(model.scorer.inner, model.history)):
        yield model.settings["seconds"], model.settings["gigabytes"]


def trained(name: str, system: System) -> ceta.Model:
    """The model, which has seen no dev set. Its settings say what its training cost."""
    relations = descriptions(system.rare) if system.described else None
    if system.facts == 0:
        return ceta.zero_shot(relations, pretrained=SMALL, context=system.context)
    if not (KEPT / name).exists():
        with reusing(system.student) as (seconds, gigabytes):
            train, began = labelled(system), time.process_time()
            model = ceta.fit(train, relations=relations, **system.keywords)
        peak = max(gigabytes, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)
        model.settings.update(seconds=seconds + time.process_time() - began, gigabytes=peak)
        model.save(KEPT / name)
    return ceta.load(KEPT / name)


def scores(model: ceta.Model, system: System, split: str, with_names: bool) -> dict[str, float]:
    """The scores of the triples in a split's texts, and the documents read in a second."""
    part, began = splits(system.rare)[split], time.process_time()
    texts, model = part.texts.set_index("id")["text"], quick(model)
    if with_names:
        triples = pd.concat(
            model.extract(texts[[title]], entities=names, aliases=names)
            for title, names in part.names.groupby("document")
        )
    else:
        facts = None if system.facts == 0 else known(system).facts
        triples = model.extract(texts, entities=facts, tagger=DEFAULT_TAGGER)
    speed = len(part.texts) / (time.process_time() - began)
    found = ceta.score_triples(triples, part.facts, aliases=part.names)
    figures = {"precision": found.precision, "recall": found.recall, "f1": found.f1}
    return figures | ({"speed": speed} if with_names or system.is_timed_on_raw_text else {})


PLAIN, BEST = {"method": "ce", "encoder": "document"}, {"preset": "best"}
SYSTEMS = {
    "sentences": System(context="sentence"),
    "sentences-several": System({"multi_label": True}, context="sentence"),
    "plain": System(PLAIN, is_timed_on_raw_text=True),
    "ceta": System(PLAIN | {"method": "ceta"}),
    "taught": System(BEST, described=True, student="plain"),
    "rare": System(PLAIN, rare=True),
    "rare-taught": System(BEST, rare=True, described=True, student="rare"),
    "facts-1000": System(PLAIN, facts=1000),
    "facts-0": System(facts=0, described=True),
}


def run(name: str, split: str) -> dict[str, Any]:
    """The stored figures of one system on dev or test. They are made first, if there are none."""
    path, system = RESULTS / "documents" / f"{name}-{split}.json", SYSTEMS[name]
    if not path.exists():
        model = trained(name, system)
        record = {
            "version": 1,
            "hardware": describe_hardware(),
            "facts": len(known(system).facts),
            "names": scores(model, system, split, with_names=True),
            "raw": scores(model, system, split, with_names=False),
            "settings": model.settings,
        }
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    return json.loads(path.read_bytes())
