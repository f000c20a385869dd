"""Synthetic documents, written as each annotation tool or corpus would write them.

The reading benchmark times these files, and the tests read them back.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.sax.saxutils import escape

Json = dict[str, Any]


class Document(NamedTuple):
    """A text of tokens. Its entities are mentioned once each, in order and without overlap."""

    tokens: list[str]
    entities: list[tuple[int, int, str]]  # the first token, the one after the last, and the type
    relations: list[tuple[int, int, str]]  # two positions in `entities`, and the label

    @property
    def text(self) -> str:
        return " ".join(self.tokens)

    def mentions(
        self, width: Callable[[str], int] = len
    ) -> Iterator[tuple[int, int, int, str, str]]:
        """Each entity's position, start, end, type and name. `width` measures a text."""
        for number, (first, end, kind) in enumerate(self.entities):
            name = " ".join(self.tokens[first:end])
            start = sum(width(token) + 1 for token in self.tokens[:first])
            yield number, start, start + width(name), kind, name


def doccano(doc: Document) -> Json:
    mentions = doc.mentions(lambda text: len(text.encode("utf-16-le")) // 2)
    return {
        "text": doc.text,
        "entities": [
            {"id": 10 + n, "label": kind, "start_offset": start, "end_offset": end}
            for n, start, end, kind, _ in mentions
        ],
        "relations": [{"from_id": 10 + h, "to_id": 10 + t, "type": r} for h, t, r in doc.relations],
    }


def label_studio(doc: Document) -> Json:
    regions = [
        {
            "id": f"r{n}",
            "type": "labels",
            "value": {"start": a, "end": b, "text": name, "labels": [kind]},
        }
        for n, a, b, kind, name in doc.mentions()
    ]
    relations = [
        {
            "type": "relation",
            "from_id": f"r{h}",
            "to_id": f"r{t}",
            "direction": "right",
            "labels": [r],
        }
        for h, t, r in doc.relations
    ]
    return {"data": {"text": doc.text}, "annotations": [{"result": [*regions, *relations]}]}


def prodigy(doc: Document) -> Json:
    spans = [
        {"start": start, "end": end, "label": kind} for _, start, end, kind, _ in doc.mentions()
    ]
    relations = [
        {"head_span": spans[h], "child_span": spans[t], "label": r} for h, t, r in doc.relations
    ]
    return {"text": doc.text, "spans": spans, "relations": relations, "answer": "accept"}


def ubiai(doc: Document) -> Json:
    first = [entity[0] for entity in doc.entities]
    tokens = [
        {"text": name, "start": start, "end": end, "token_start": first[n], "entityLabel": kind}
        for n, start, end, kind, name in doc.mentions()
    ]
    relations = [
        {"head": first[h], "child": first[t], "relationLabel": r} for h, t, r in doc.relations
    ]
    return {"document": doc.text, "tokens": tokens, "relations": relations}


def spert(doc: Document) -> Json:
    entities = [{"start": start, "end": end, "type": kind} for start, end, kind in doc.entities]
    relations = [{"head": h, "tail": t, "type": r} for h, t, r in doc.relations]
    return {"tokens": doc.tokens, "entities": entities, "relations": relations}


def spert_tags(doc: Document) -> Json:
    tags = ["O"] * len(doc.tokens)
    for start, end, kind in doc.entities:
        letters = "U" if end - start == 1 else f"B{'I' * (end - start - 2)}L"
        tags[start:end] = [f"{letter}-{kind}" for letter in letters]
    return {"tokens": doc.tokens, "tags": tags, "relations": spert(doc)["relations"]}


def dygie(doc: Document) -> Json:
    spans = [[start + 2, end + 1] for start, end, _ in doc.entities]  # after two other tokens
    return {
        "sentences": [["Title", "."], doc.tokens],
        "ner": [[], [[*span, entity[2]] for span, entity in zip(spans, doc.entities, strict=True)]],
        "relations": [[], [[*spans[h], *spans[t], r] for h, t, r in doc.relations]],
    }


def docred(doc: Document) -> Json:
    entities = [[{"sent_id": 0, "pos": [a, b], "type": kind}] for a, b, kind in doc.entities]
    labels = [{"h": h, "t": t, "r": r} for h, t, r in doc.relations]
    return {"sents": [doc.tokens], "vertexSet": entities, "labels": labels}


def duie(doc: Document) -> Json:
    _, _, _, kinds, names = zip(*doc.mentions(), strict=True)
    triples = [
        {"subject": names[h], "subject_type": kinds[h], "predicate": r}
        | {"object": {"@value": names[t]}, "object_type": {"@value": kinds[t]}}
        for h, t, r in doc.relations
    ]
    return {"text": doc.text, "spo_list": triples}


def bioc_json(doc: Document) -> Json:
    annotations = [
        {
            "id": str(n),
            "infons": {"type": kind},
            "text": name,
            "locations": [{"offset": a, "length": b - a}],
        }
        for n, a, b, kind, name in doc.mentions()
    ]
    relations = [
        {"infons": {"type": r}, "nodes": [{"refid": str(h)}, {"refid": str(t)}]}
        for h, t, r in doc.relations
    ]
    passage = {"offset": 0, "infons": {}, "text": doc.text, "annotations": annotations}
    return {"id": "1", "passages": [passage], "relations": relations}


def bioc_xml(doc: Document) -> str:
    annotations = "".join(
        f'<annotation id="{n}"><infon key="type">{kind}</infon><infon key="identifier">C{n}</infon>'
        f'<location offset="{a}" length="{b - a}"/><text>{escape(name)}</text></annotation>\n'
        for n, a, b, kind, name in doc.mentions(lambda text: len(text.encode()))
    )
    relations = "".join(
        f'<relation><infon key="entity1">C{h}</infon><infon key="entity2">C{t}</infon>'
        f'<infon key="type">{r}</infon></relation>\n'
        for h, t, r in doc.relations
    )
    passage = f"<passage><offset>0</offset><text>{escape(doc.text)}</text>\n{annotations}</passage>"
    return f"<document><id>1</id>{passage}\n{relations}</document>\n"


def pubtator(doc: Document) -> str:
    lines = [f"1\t{a}\t{b}\t{name}\t{kind}\tC{n}\n" for n, a, b, kind, name in doc.mentions()]
    lines += [f"1\t{r}\tC{h}\tC{t}\n" for h, t, r in doc.relations]
    return f"1|t|{doc.text}\n{''.join(lines)}\n"


def brat(doc: Document) -> str:
    lines = [
        f"T{n}\t{kind} {start} {end}\t{name}\n" for n, start, end, kind, name in doc.mentions()
    ]
    lines += [f"R{n}\t{r} Arg1:T{h} Arg2:T{t}\n" for n, (h, t, r) in enumerate(doc.relations)]
    return "".join(lines)


RECORDS: dict[str, Callable[[Document], Json]] = {
    "doccano": doccano, "label-studio": label_studio, "prodigy": prodigy, "ubiai": ubiai,
    "spert": spert, "spert-tags": spert_tags, "dygie": dygie, "docred": docred, "duie": duie,
    "bioc-json": bioc_json,
}  # fmt: skip
KINDS = [*RECORDS, "bioc-xml", "pubtator", "brat"]


def write(kind: str, documents: Iterable[Document], path: Path) -> None:
    """Write one of the `KINDS` as the file, or for brat the folder, at `path`."""
    if kind == "brat":
        path.mkdir()
        for number, doc in enumerate(documents):
            (path / f"{number:07}.txt").write_text(doc.text, "utf-8")
            (path / f"{number:07}.ann").write_text(brat(doc), "utf-8")
        return
    with path.open("w", encoding="utf-8") as file:
        if kind == "pubtator":
            file.writelines(map(pubtator, documents))
        elif kind == "bioc-xml":
            file.writelines(["<collection>\n", *map(bioc_xml, documents), "</collection>\n"])
        elif kind == "bioc-json":
            json.dump({"source": "", "documents": list(map(bioc_json, documents))}, file)
        else:
            file.writelines(f"{json.dumps(RECORDS[kind](doc))}\n" for doc in documents)
