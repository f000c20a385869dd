"""A model made of rules, which costs next to nothing, so that a graph's own work shows."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ceta_nb.data.corpus import Corpus
from ceta_nb.entities.finders import OwnEntities
from ceta_nb.extraction import Extraction, Judge

PHRASES = {"founded": "founded", "works at": "works_at", "is based in": "based_in"}
_NAME = r"[A-Z][\w-]*(?: [A-Z][\w-]*)*"


@dataclass
class Rules(Judge):
    """Relates two capitalised names that have one of its phrases between them."""

    phrases: dict[str, str] = field(default_factory=PHRASES.copy)
    kinds: dict[str, str] = field(default_factory=dict)  # a type for some names; others are ORG
    name: str = _NAME
    entities: list[dict[str, str]] | None = None  # a list of names, which comes before the rule
    context: Any = "document"
    negative, types, relations, arithmetic = "NA", (), None, nullcontext
    own_entities, scorer = OwnEntities(), None

    @property
    def labels(self) -> tuple[str, ...]:
        return ("NA", *sorted(set(self.phrases.values())))

    def tag(self, text: str) -> list[tuple[int, int, str]]:
        return [(*at.span(), self.kinds.get(at[0], "ORG")) for at in re.finditer(self.name, text)]

    def held(self, corpus: Corpus, threshold: float | None) -> tuple[Any, Any, Any]:
        """A sentence with "perhaps" in it gets 0.6, and any other 0.9."""
        rows, labels, confidences = [], [], []
        for row in range(len(corpus)):
            text, (_, start), (end, _) = corpus.spans(row)
            between = text[start:end]
            for phrase, relation in self.phrases.items():
                if phrase in between and not re.search("[A-Z]", between):
                    rows.append(row)
                    labels.append(self.labels.index(relation))
                    confidences.append(0.6 if "perhaps" in between else 0.9)
        return rows, labels, confidences

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        (folder / "rules.json").write_text(json.dumps(asdict(self)), "utf-8")


@contextmanager
def rules_as_models() -> Iterator[None]:
    """Let graphs load `Rules`, and find entities with them."""

    def load(folder: Path) -> Rules:
        return Rules(**json.loads((folder / "rules.json").read_bytes()))

    def steps(rules: Any) -> Extraction:
        return Extraction(rules, entities=rules.entities, tagger=rules.tag, values=False)

    with (
        patch("ceta_nb.load", load, create=True),
        patch("ceta_nb.workflows.graphs.Extraction", steps),
    ):
        yield
