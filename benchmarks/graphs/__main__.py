"""Make whatever result is not stored, and rewrite the tables of docs/graph-store.md.

python -m benchmarks.graphs
"""

import json
from collections.abc import Callable
from typing import Any

import pandas as pd

from benchmarks import pages
from benchmarks.graphs.adding import ADDED, adding_time
from benchmarks.graphs.names import SETS, pair_scores, resolving_time

RESULTS = pages.ROOT / "benchmarks/results/graphs"
STUDIES: dict[str, Callable[[], Any]] = {
    "names": lambda: {name: pair_scores(load()) for name, load in SETS.items()},
    "resolving": lambda: resolving_time(1_000_000),
    "adding": lambda: adding_time(100_000),
}


def stored(study: str) -> Any:
    if not (path := RESULTS / f"{study}.json").exists():
        RESULTS.mkdir(exist_ok=True)
        path.write_text(json.dumps(STUDIES[study](), indent=1) + "\n", "utf-8")
    return json.loads(path.read_bytes())


def names_table() -> str:
    def cell(counts: dict[str, int]) -> str:
        both, joined = counts["both"], counts["joined"]
        return f"{100 * both / max(joined, 1):.1f} / {100 * both / counts['true']:.1f}"

    rows = {name: {m: cell(c) for m, c in each.items()} for name, each in stored("names").items()}
    return pd.DataFrame(rows).T.rename_axis("Precision / recall").to_markdown() + "\n"


def times_table() -> str:
    names, graph = stored("resolving"), stored("adding")
    rows = {
        f"Resolve {names['names']:,} names": names["seconds"],
        f"Add {ADDED} documents to none": graph["empty"],
        f"Add them to {graph['documents']:,}": graph["large"],
        f"`search` among {graph['facts']:,} facts": graph["search"],
        "`neighbours` of the busiest": graph["neighbours"],
    }
    return pd.Series(rows, name="CPU seconds").rename_axis("Work").to_markdown() + "\n"


GRAPH_TABLES = {"graph-names": names_table, "graph-times": times_table}

if __name__ == "__main__":
    tables = {name: make() for name, make in GRAPH_TABLES.items()}
    print(*tables.values(), sep="\n")
    for source in pages.sources():
        pages.fill(source, tables)
