"""Build, correct in the explorer, add documents, retrain: does precision rise, and stay risen?

The corpus's gold labels play the person, who never errs. They send what the explorer's page sends:
for each of the busiest entities in turn they open its surest facts, ask for each one's evidence,
and accept or reject it. A fact is right if any of its statements is.
"""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

import ceta_nb as ceta
from benchmarks.graphs.gold import Gold
from ceta_nb.data.datasets.docred import Documents
from ceta_nb.widgets.exploring import answer

KEY, EACH_ENTITY = ["head_id", "relation", "tail_id"], 10
Marking = Callable[[pd.DataFrame], pd.DataFrame]  # gives statements the column `right`


def correct(graph: ceta.Graph, marked: Marking, count: int) -> pd.DataFrame:
    """Judge so many facts, and give the statements of those that were rejected."""
    statements = marked(graph.triples)
    is_right, judged = statements.groupby(KEY)["right"].any(), dict[tuple[str, ...], bool]()
    for entity in graph.search(limit=count)["id"]:
        for fact in answer(graph, "facts", {"entity": entity, "limit": EACH_ENTITY})["facts"]:
            if fact["verdict"] is None and len(judged) < count:
                ends = {part: fact[part] for part in ("head", "relation", "tail")}
                assert answer(graph, "evidence", ends)["statements"]
                key = (*ends.values(),)
                judged[key] = is_right[key]
                action = "accept" if judged[key] else "reject"
                answer(graph, "correct", {"action": action, "names": [*key]})
        if len(judged) == count:
            break
    return statements[[not judged.get((*key,), True) for key in statements[KEY].to_numpy()]]


def came_back(rejected: pd.DataFrame, triples: pd.DataFrame) -> int:
    """How many rejected facts these statements give, by id, by name, or at the same words."""
    same = rejected.merge(triples, on=["document", "relation"], suffixes=("", " now"))
    for role in ("head", "tail"):
        start, end = f"{role}_start", f"{role}_end"
        same = same[(same[start] == same[f"{start} now"]) & (same[end] == same[f"{end} now"])]
    names = ["head", "relation", "tail"]
    ways = [same, *(rejected.merge(triples[by].drop_duplicates()) for by in (KEY, names))]
    return len(pd.concat([way[KEY] for way in ways]).drop_duplicates())


def trial(folder: Path, known: Documents, added: Documents, count: int) -> dict[str, Any]:
    """The figures after each step. The graph in the folder is of `known`, and is changed."""
    gold, texts = Gold(known, added), pd.concat([known.texts, added.texts])

    def marked(triples: pd.DataFrame) -> pd.DataFrame:
        return triples.assign(right=[*map(bool, gold.stated_by(triples, texts))])

    def figures(graph: ceta.Graph) -> dict[str, Any]:
        triples, accepted = marked(graph.triples), graph.facts.query("accepted")
        parts = {"all": triples, "added": triples[triples["document"].isin(added.texts["id"])]}
        judged = pd.MultiIndex.from_frame(accepted[KEY])
        parts["unjudged"] = triples[~pd.MultiIndex.from_frame(triples[KEY]).isin(judged)]
        facts = {name: own.groupby(KEY)["right"].any() for name, own in parts.items()}
        counts = {name: {"facts": len(own), "right": int(own.sum())} for name, own in facts.items()}
        return counts | {"documents": len(graph.documents), "back": came_back(rejected, triples)}

    with ceta.open_graph(folder) as graph:
        rejected = graph.triples[:0]
        steps = {"built": figures(graph)}
        rejected = correct(graph, marked, count)
        steps["corrected"] = figures(graph)
    with ceta.open_graph(folder) as graph:  # as on another day
        graph.add(added.texts)
        steps["more documents"] = figures(graph)
        graph.retrain()
        steps["retrained"] = figures(graph)
        return {"steps": steps, "verdicts": Counter(graph.corrections["action"])}
