"""Small graphs for the explorer's tests, made from tables of triples with no model."""

import pandas as pd

from ceta_nb import Graph

AWKWARD = [
    "</script><b>bold</b>", "<!-- <script>", '<img src="a.png">', "$x^2$ \\(y\\)", "__proto__",
    "a\"b'c[d] #e.f", "🎻 Trio", "שלום עולם", "青河市", "{graph} &amp;", "Long" * 60,
]  # fmt: skip


def statement(head, relation, tail, confidence=0.9, kinds=("PER", "ORG"), lead="", **more):
    """A row of `extract`, whose sentence is the lead, the head, the relation and the tail."""
    sentence = f"{lead}{head} {relation.replace('_', ' ')} {tail}."
    row = {"head": head, "relation": relation, "tail": tail, "confidence": confidence}
    row |= {"head_type": kinds[0], "tail_type": kinds[1], "sentence": sentence, "line": 1}
    row |= {"head_start": len(lead), "head_end": len(lead + head), "sentence_start": 0}
    row |= {"tail_start": len(sentence) - len(tail) - 1, "tail_end": len(sentence) - 1}
    return row | more


def graph_of(rows, folder=None):
    """A graph in which each row has a document of its own."""
    graph = Graph(folder)
    graph.add_triples(pd.DataFrame([{"document": f"{n}.txt"} | x for n, x in enumerate(rows)]))
    return graph


def story():
    """Five facts. "Orrin Looms Inc" is joined to "Orrin Looms", and "The Mill" is not."""
    places = ("ORG", "LOC")
    return [
        statement(
            "Ada Quill", "founded", "Orrin Looms", 0.95, lead="So ", document="a.pdf", page=3
        ),
        statement("Ada Quill", "founded", "Orrin Looms", 0.7, lead="Later ", line=12),
        statement("Tomas Reil", "works_at", "Orrin Looms Inc", 0.85),
        statement("Orrin Looms", "based_in", "Velmora", 0.6, places),
        statement("The Mill", "based_in", "Tolmouth", 0.8, places),
        statement("Ada Quill", "born_in", "Tolmouth", 0.55, ("PER", "LOC")),
    ]


def staff(count):
    """People at seven firms, each less sure than the last."""
    return [
        statement(f"Clerk {n}", "works_at", f"Firm {n % 7}", 0.99 - n / (3 * count))
        for n in range(count)
    ]
