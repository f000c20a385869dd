"""Can confidence and evidence be trusted? The model is that of `benchmarks.building`.

Evidence is scored as in DocRED, by sentences, but only over the triples that the model gets right
and for which people listed some. Every way of citing is scored on the same triples.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any
from unittest.mock import patch

import pandas as pd

import ceta_nb as ceta
from benchmarks.graphs.gold import Fact, Gold, docred_records
from ceta_nb.data.corpus import Corpus, fingerprint
from ceta_nb.data.datasets.docred import RELATIONS, Documents, documents_of, spaced
from ceta_nb.data.formats.documents import find_documents
from ceta_nb.doc import Doc
from ceta_nb.extraction import Extraction, Judge, table_of, with_triples

BOUNDS = [0.5, 0.6, 0.7, 0.8, 0.9, 1]


def by_confidence(triples: pd.DataFrame, part: Documents) -> list[dict[str, float]]:
    """For each range of confidence, how many triples it has and the share that is right."""
    marked = triples.assign(right=[*map(bool, Gold(part).stated_by(triples, part.texts))])
    return [
        {"low": within.left, "high": within.right, "triples": len(own)}
        | own[["confidence", "right"]].mean().to_dict()
        for within, own in marked.groupby(pd.cut(marked["confidence"], BOUNDS), observed=True)
    ]


def _sentences(record: Any) -> list[tuple[int, int]]:
    """The span of each of the corpus's own sentences, in the text that `documents_of` makes."""
    pieces = spaced([token for tokens in record["sents"] for token in tokens])
    lasts = accumulate(map(len, record["sents"]))
    return [*pairwise([0, *(len(" ".join("".join(pieces[:last]).split())) for last in lasts)])]


def listed_evidence(records: Sequence[Any]) -> dict[Fact, set[tuple[int, int]]]:
    """The sentences that people gave for each fact that has any."""
    found = defaultdict[Fact, set[tuple[int, int]]](set)
    for record in records:
        spans = _sentences(record)
        for label in (each for each in record["labels"] if each["r"] in RELATIONS):
            [fact] = documents_of([record | {"labels": [label]}]).facts.iloc[:, :4].to_numpy()
            found[(*fact,)] |= {spans[at] for at in label["evidence"]}
    return {fact: spans for fact, spans in found.items() if spans}


def evidence_counts(cited: dict[str, list[Doc]], part: Documents) -> dict[str, Counter[str]]:
    """For each way of citing, the sentences that it gives, that people gave, and that both did."""
    titles, gold = set(part.texts["id"]), Gold(part)
    records = {each["title"]: each for each in docred_records() if each["title"] in titles}
    listed, spans = (
        listed_evidence([*records.values()]),
        {t: _sentences(r) for t, r in records.items()},
    )
    stated = [gold.stated_by(table_of(docs), part.texts) for docs in cited.values()]
    facts = [set.intersection(*each, set(listed)) for each in zip(*stated, strict=True)]
    once = {min(own): at for at, own in reversed([*enumerate(facts)]) if own}
    counts = defaultdict[str, Counter[str]](Counter)
    for way, docs in cited.items():
        triples = [(doc, triple) for doc in docs for triple in doc.triples]
        for fact, at in once.items():
            doc, (head, _, tail, _) = triples[at]
            shown = [doc.sentence_of(end.start) for end in (head, tail)]
            ours = {(a, b) for a, b in spans[doc.source] for c, d in shown if a < d and c < b}
            theirs = listed[fact]
            counts[way].update(
                triples=1, ours=len(ours), theirs=len(theirs), both=len(ours & theirs)
            )
    return counts


class Citing:
    """A model that reads each passage once, however many ways of citing are tried."""

    def __init__(self, model: ceta.Model) -> None:
        self.model, self.answers, self.seconds = model, dict[str, Any](), 0.0
        self.cite: Callable[..., Any] = model.cited

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)

    def held(self, corpus: Corpus, threshold: float | None) -> Any:
        if (key := fingerprint(corpus)) not in self.answers:
            self.answers[key] = self.model.held(corpus, threshold)
        return self.answers[key]

    def cited(self, *arguments: Any) -> Any:
        began, spans = time.process_time(), self.cite(*arguments)
        self.seconds += time.process_time() - began
        return spans


def trust(model: ceta.Model, part: Documents, has_evidence: bool) -> dict[str, Any]:
    """The figures of one reading of these documents."""
    steps, judge, marked = Extraction(model), Citing(model), list[Doc]()

    def kept(doc: Doc) -> Doc:
        marked.append(doc)
        return doc

    began = time.process_time()
    docs = [*with_triples(judge, map(kept, steps.marked(find_documents(part.texts))), steps.retype)]
    record = {
        "documents": len(part.texts), "seconds": time.process_time() - began,
        "citing": judge.seconds, "confidence": by_confidence(table_of(docs), part),
    }  # fmt: skip
    if not has_evidence:
        return record
    judge.cite = lambda *arguments: Judge.cited(model, *arguments)
    cited = {"nearest mentions": [*with_triples(judge, marked, steps.retype)]}
    judge.cite = model.cited
    with patch("ceta_nb.scorers.evidence.MOST_TRIES", 1):
        cited["first excerpt, unread"] = [*with_triples(judge, marked, steps.retype)]
    return record | {"evidence": evidence_counts(cited | {"extract": docs}, part)}
