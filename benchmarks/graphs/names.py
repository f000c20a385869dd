"""Do two spellings that people gave one entity end in one node, and no others?

The mentions and their types are the corpus's own, and its ids are hidden. An item is a distinct
spelling of an entity, and belongs where most of its mentions do. CDR's ids hold across a whole
set, so each set is one graph. Re-DocRED's hold within a document, so each document is one.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from math import comb
from random import Random
from typing import Any, NamedTuple

from benchmarks.building.cdr import annotated_file
from benchmarks.graphs.gold import docred_records
from benchmarks.speed.large_collections import WORDS
from ceta_nb.data.datasets.docred import spaced
from ceta_nb.data.pairs import Window
from ceta_nb.data.sentences import split_sentences
from ceta_nb.doc import Doc
from ceta_nb.entities.finders import as_spelt
from ceta_nb.entities.linking import linked
from ceta_nb.graph.names import Name, names_in
from ceta_nb.graph.resolving import resolved
from ceta_nb.graph.store.database import Store
from ceta_nb.graph.store.nodes import numbered, regroup

Marked = tuple[str, dict[tuple[int, int], tuple[str, str]]]  # a text; each span's type and entity


def cdr(part: str) -> list[list[Marked]]:
    """Mentions with no id, or with several, are left out."""
    texts = []
    for record in annotated_file(part).read_text(encoding="utf-8").strip().split("\n\n"):
        title, abstract, *rows = record.strip().split("\n")
        cells = [row.split("\t") for row in rows if row.split("\t")[1] != "CID"]
        spans = {(int(c[1]), int(c[2])): (c[4], c[5]) for c in cells if c[5].isalnum()}
        texts.append((" ".join(line.split("|", 2)[2] for line in (title, abstract)), spans))
    return [texts]


def _marked(record: Any) -> Marked:
    pieces = spaced([token for tokens in record["sents"] for token in tokens])
    starts, firsts = [0, *accumulate(map(len, pieces))], [0, *accumulate(map(len, record["sents"]))]
    spans = {}
    for entity, mentions in enumerate(record["vertexSet"]):
        for mention in mentions:
            first, last = (firsts[mention["sent_id"]] + at for at in mention["pos"])
            start = starts[first] + pieces[first].startswith(" ")
            spans[start, starts[last]] = mention["type"], str(entity)
    return "".join(pieces), spans


def re_docred(part: slice) -> list[list[Marked]]:
    return [[_marked(record)] for record in docred_records()[part]]


SETS: dict[str, Callable[[], list[list[Marked]]]] = {
    "CDR, training": lambda: cdr("Training"),
    "Re-DocRED, first 800": lambda: re_docred(slice(800)),
    "CDR, development": lambda: cdr("Development"),
    "CDR, test": lambda: cdr("Test"),
    "Re-DocRED, last 200": lambda: re_docred(slice(800, None)),
}


class Seen(NamedTuple):
    """One mention: its true entity, and its name as spelt, as linked, and in the graph."""

    truth: str
    spelt: Name
    linked: Name
    name: Name


def _seen(text: str, spans: dict[tuple[int, int], tuple[str, str]]) -> Iterator[Seen]:
    doc = Doc(text, sentences=list(split_sentences(text, sorted(spans))))
    typed: Any = [(*span, spans[span][0]) for span in sorted(spans)]
    mentions = as_spelt(typed, Window(doc, 0, len(text), ()))
    (after,) = linked([replace(doc, mentions=mentions)], "document")
    links = {m[:2]: (m, name) for m, name in zip(after.mentions, *names_in([after]), strict=True)}
    for mention in mentions:
        spelt = Name.of(mention, text[mention.start : mention.end])
        link, name = links.get(mention[:2], (mention, spelt))
        yield Seen(spans[mention[:2]][1], spelt, Name.of(link, spelt.spelling), name)


def nodes_by_method(seen: Sequence[Seen]) -> dict[str, list[Hashable]]:
    numbers = {name: at for at, name in enumerate(dict.fromkeys(each.name for each in seen))}
    nodes = resolved({at: name for name, at in numbers.items()})
    return {
        "exact match": [(each.spelt.spelling, each.spelt.type) for each in seen],
        "case folding": [(each.spelt.spelling.casefold(), each.spelt.type) for each in seen],
        "ids of extract": [each.linked.entity for each in seen],
        "graph": [nodes[numbers[each.name]].node for each in seen],
    }


def items_of(seen: Sequence[Seen], nodes: Sequence[Hashable]) -> dict[tuple[str, str], Hashable]:
    """The node of each distinct spelling of each true entity."""
    votes: dict[tuple[str, str], Counter[Hashable]] = defaultdict(Counter)
    for each, node in zip(seen, nodes, strict=True):
        votes[each.truth, each.spelt.spelling][node] += 1
    return {item: counts.most_common(1)[0][0] for item, counts in votes.items()}


def pair_scores(graphs: Sequence[Sequence[Marked]]) -> dict[str, dict[str, int]]:
    """For each method, the pairs of items that it joins, the true ones, and those that are both."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for texts in graphs:
        seen = [each for marked in texts for each in _seen(*marked)]
        for method, nodes in nodes_by_method(seen).items():
            items = [(truth, node) for (truth, _), node in items_of(seen, nodes).items()]
            groups: dict[str, Sequence[Hashable]] = {
                "true": [i[0] for i in items],
                "joined": [i[1] for i in items],
                "both": items,
            }
            for count, keys in groups.items():
                totals[method][count] += sum(comb(size, 2) for size in Counter(keys).values())
    return {method: dict(counts) for method, counts in totals.items()}


def made_up_name(random: Random) -> Name:
    """A person, a company or a term, in one of a few spellings."""
    first, second = random.choices(WORDS, k=2)
    kind, form = random.choice([
        ("PER", "{} {}"), ("PER", "Dr. {} {}"), ("PER", "{} B. {}"), ("ORG", "{} {}"),
        ("ORG", "{} {} Inc."), ("ORG", "{}-{}"), ("TERM", "{} {}s"), ("TERM", "{} {}"),
    ])  # fmt: skip
    spelling = form.format(first, second)
    return Name.alone(spelling.lower() if kind == "TERM" else spelling, kind)


def resolving_time(count: int) -> dict[str, float]:
    """The CPU seconds to put so many distinct names into a store, a thousand at a time."""
    random, names, store = Random(0), dict[Name, None](), Store(None)
    while len(names) < count:
        names[made_up_name(random)] = None
    listed, start = list(names), time.process_time()
    for at in range(0, count, 1000):
        with store.transaction(write=True):
            regroup(store, numbered(store, listed[at : at + 1000])[1])
    seconds, (nodes,) = (
        time.process_time() - start,
        store.column("SELECT count(DISTINCT node) FROM names"),
    )
    return {"names": count, "nodes": nodes, "seconds": round(seconds, 1)}
