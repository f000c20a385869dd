"""What it costs to add to a large graph, and to look at one.

The documents are made up and the model is a rule, so nearly all of the time is the graph's own.
A real model adds the same time to both sides of the ratio.
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

from benchmarks.graphs.stand_in import Rules, rules_as_models
from benchmarks.speed.large_collections import PEOPLE, WORDS
from ceta_nb.workflows.graphs import Graph

ADDED, ROUNDS = 100, 5


def document(number: int) -> str:
    """One statement. A few firms are in many documents, under three spellings."""
    random = Random(number)
    firm = int(len(WORDS) ** (2 * random.random()))
    name = f"{WORDS[firm % len(WORDS)]} {WORDS[firm // len(WORDS)]}works"
    spelling = random.choice([name, name.upper(), f"{name} Inc"])
    return f"{random.choice(PEOPLE)} works at {spelling} by record {number} of the register."


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return round(time.process_time() - start, 3)


def _new_graph(folder: Path) -> Graph:
    graph = Graph(folder)
    graph.use(Rules(), None, "rules")  # type: ignore[arg-type]
    return graph


def adding_time(size: int) -> dict[str, Any]:
    """CPU seconds. Each add is the median of a few, on a graph that has just been opened."""
    with tempfile.TemporaryDirectory() as scratch, rules_as_models():
        folder = Path(scratch)
        with _new_graph(folder / "large") as graph:
            building = _seconds(lambda: graph.add(map(document, range(size))))
        times: dict[str, list[float]] = {"empty": [], "large": []}
        for first in range(size, size + ADDED * ROUNDS, ADDED):
            texts = [document(number) for number in range(first, first + ADDED)]
            _new_graph(folder / str(first)).close()
            for side, name in (("empty", str(first)), ("large", "large")):
                with Graph(folder / name) as graph:
                    times[side].append(_seconds(partial(graph.add, texts)))
        with Graph(folder / "large") as graph:
            busiest = graph.search(limit=1)["id"][0]
            return {side: median(each) for side, each in times.items()} | {
                "documents": size, "building": building, "facts": len(graph.facts),
                "megabytes": round((folder / "large/graph.sqlite").stat().st_size / 1e6),
                "busiest": _seconds(graph.search), "search": _seconds(lambda: graph.search("bal")),
                "neighbours": _seconds(lambda: graph.neighbours(busiest, limit=50)),
                "all facts": _seconds(lambda: graph.facts),
            }  # fmt: skip
