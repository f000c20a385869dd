"""Which of a model's statements are right, by the labels of the people who made a corpus."""

import json
from collections import defaultdict
from typing import Any

import pandas as pd

from benchmarks.building import cdr
from ceta_nb.data.datasets.docred import Documents, documents_of
from ceta_nb.data.datasets.download import RE_DOCRED, fetch
from ceta_nb.data.formats.knowledge.aliases import name_key

Fact = tuple[str, str, str, str]  # document, head, relation, tail


def docred_records() -> list[Any]:
    files = fetch(RE_DOCRED)
    return [record for name in RE_DOCRED.files for record in json.loads(files[name].read_bytes())]


def training_gold(task: str) -> Documents:
    """Every fact of the training documents. `build` saw half of them, with no document."""
    return cdr._documents("train") if task == "cdr" else documents_of(docred_records()[:800])


class Gold:
    """A statement is right if its document has its fact, under any names of the two entities."""

    def __init__(self, *parts: Documents) -> None:
        columns = ["document", "head", "relation", "tail"]
        self.facts = {(*row,) for part in parts for row in part.facts[columns].to_numpy()}
        self.named = defaultdict[tuple[str, str], set[str]](set)
        for part in parts:
            for document, name, alias in part.names[["document", "name", "alias"]].to_numpy():
                self.named[document, name_key(alias)].add(name)

    def stated_by(self, triples: pd.DataFrame, texts: pd.DataFrame) -> list[set[Fact]]:
        """For each row of `extract` or of `Graph.triples`, the true facts that it gives."""
        text_of = dict(zip(texts["id"], texts["text"], strict=True))

        def ends(row: Any, role: str) -> set[str]:
            spelt = text_of[row["document"]][row[f"{role}_start"] : row[f"{role}_end"]]
            keys = [(row["document"], name_key(name)) for name in (row[role], spelt)]
            return {name for key in keys for name in self.named.get(key, ())}

        return [
            self.facts.intersection(
                (row["document"], head, row["relation"], tail)
                for head in ends(row, "head")
                for tail in ends(row, "tail")
            )
            for row in triples.to_dict("records")
        ]
