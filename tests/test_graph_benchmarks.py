"""What the benchmarks of graphs count. The texts are model-written, and the models are rules."""

import pandas as pd
import pytest

from benchmarks.graphs import correcting, trust
from benchmarks.graphs.stand_in import Rules, rules_as_models
from ceta_nb import Graph
from ceta_nb.data.datasets.docred import documents_of
from ceta_nb.extraction import Extraction, table_of, with_triples


def record(title, person, town, is_true):
    """In DocRED's form. Its one sentence of both names is the second of two that people cite."""
    sentences = [["It", "rained", "."], [person, "hails", "from", town, "."], ["So", "."]]
    entities = [[{"sent_id": 1, "pos": [at, at + 1], "type": "ORG"}] for at in (0, 3)]
    label = {"h": 0, "t": 1, "r": "P19", "evidence": [0, 1]}
    return {"title": title, "sents": sentences, "vertexSet": entities, "labels": [label] * is_true}


RECORDS = [
    record("a", "Quill", "Velmora", True), record("b", "Reil", "Velmora", False),
    record("c", "Varn", "Tolmouth", False), record("d", "Reil", "Velmora", False),
    record("e", "Oake", "Tolmouth", True),
]  # fmt: skip
RULES = Rules({"hails from": "place_of_birth"})


def test_evidence_and_confidence_are_counted_on_the_right_triples(monkeypatch):
    monkeypatch.setattr(trust, "docred_records", lambda: RECORDS)
    part, steps = documents_of(RECORDS), Extraction(RULES, tagger=RULES.tag, values=False)
    docs = [*with_triples(RULES, steps.marked(part.texts.to_numpy()), steps.retype)]
    counts = trust.evidence_counts({"rule": docs}, part)["rule"]
    assert counts == {"triples": 2, "ours": 2, "theirs": 4, "both": 2}
    [only] = trust.by_confidence(table_of(docs), part)
    assert (only["high"], only["triples"], only["right"]) == (0.9, 5, pytest.approx(0.4))


def test_the_trial_rejects_what_is_wrong_and_would_see_it_return(tmp_path, monkeypatch):
    known, added = documents_of(RECORDS[:3]), documents_of(RECORDS[3:])
    monkeypatch.setattr(Graph, "retrain", lambda graph: graph.use(RULES, None, "again"))
    with rules_as_models(), Graph(tmp_path) as graph:
        graph.use(RULES, None, "rules")
        graph.add(known.texts)
        before, found = graph.triples, correcting.trial(tmp_path, known, added, count=2)
    assert found["verdicts"] == {"accept": 1, "reject": 1}
    steps = pd.json_normalize([*found["steps"].values()])
    assert steps["all.facts"].tolist() == [3, 2, 3, 3] and steps["all.right"].tolist() == [
        1,
        1,
        2,
        2,
    ]
    assert steps["unjudged.facts"].tolist() == [3, 1, 2, 2] and not steps["back"].any()
    renamed = before.assign(head="Someone", head_id="other")
    assert [correcting.came_back(before[:1], now) for now in (renamed, before[1:])] == [1, 0]
