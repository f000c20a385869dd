"""Rewrite the tables of docs/graph-store.md, or measure one task's graph first.

    python -m benchmarks.graphs
    python -m benchmarks.graphs trust re-docred|cdr [--test]
    python -m benchmarks.graphs correcting re-docred|cdr [--test]

The last two start from the graph of `benchmarks.building`, and build it if there is none.
"""

import json
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
import typer

from benchmarks import pages
from benchmarks.building import studies
from benchmarks.graphs.adding import ADDED, adding_time
from benchmarks.graphs.correcting import trial
from benchmarks.graphs.gold import training_gold
from benchmarks.graphs.names import SETS, pair_scores, resolving_time
from benchmarks.graphs.trust import trust

RESULTS = pages.ROOT / "benchmarks/results/graphs"
STUDIES: dict[str, Callable[[], Any]] = {
    "names": lambda: {name: pair_scores(load()) for name, load in SETS.items()},
    "resolving": lambda: resolving_time(1_000_000),
    "adding": lambda: adding_time(100_000),
}


CORPORA = {"re-docred": "Re-DocRED", "cdr": "CDR"}
VERDICTS, MORE_DOCUMENTS = 300, 200


def _store(study: str, record: Any) -> None:
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{study}.json").write_text(json.dumps(record, indent=1) + "\n", "utf-8")


def stored(study: str) -> Any:
    """A study's figures. If they are missing, they are made unless they need a model."""
    if not (path := RESULTS / f"{study}.json").exists() and study in STUDIES:
        _store(study, STUDIES[study]())
    return json.loads(path.read_bytes()) if path.exists() else None


def _each_corpus(study: str) -> dict[str, Any]:
    return {title: own for task, title in CORPORA.items() if (own := stored(study.format(task)))}


def _shown(rows: dict[str, dict[str, str]], corner: str) -> str:
    table = pd.DataFrame.from_dict(rows, "index").fillna("").rename_axis(corner)
    return table.to_markdown(disable_numparse=True) + "\n" if rows else "This is unmeasured.\n"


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


def evidence_table() -> str:
    rows = {
        way: {
            "Precision": f"{100 * n['both'] / n['ours']:.1f}",
            "Recall": f"{100 * n['both'] / n['theirs']:.1f}",
            "F1": f"{200 * n['both'] / (n['ours'] + n['theirs']):.1f}",
        }
        for way, n in (stored("trust-re-docred-test") or {}).get("evidence", {}).items()
    }
    shares = [
        f"{own['citing'] / own['seconds']:.0%} on {title}"
        for title, own in _each_corpus("trust-{}-test").items()
    ]
    cost = f"\nIts share of extraction's processor time is {' and '.join(shares)}.\n"
    return _shown(rows, "Evidence") + cost * bool(shares)


def confidence_table() -> str:
    rows = {
        title: {
            f"{each['low']:g}–{each['high']:g}": f"{each['right']:.0%} of {each['triples']:,}"
            for each in own["confidence"]
        }
        for title, own in _each_corpus("trust-{}-test").items()
    }
    return _shown(rows, "Right at")


def correcting_table() -> str:
    def cell(counts: dict[str, int]) -> str:
        facts = counts["facts"]
        return f"{counts['right'] / facts:.1%} of {facts:,}" if facts else ""

    rows = {
        f"{title}, {step}": {
            "All facts": cell(own["all"]), "Unjudged": cell(own["unjudged"]),
            "In the added documents": cell(own["added"]), "Rejected and back": str(own["back"]),
        }
        for title, record in _each_corpus("correcting-{}-test").items()
        for step, own in record["steps"].items()
    }  # fmt: skip
    return _shown(rows, "Right")


GRAPH_TABLES = {
    "graph-names": names_table, "graph-times": times_table, "graph-evidence": evidence_table,
    "graph-confidence": confidence_table, "graph-correcting": correcting_table,
}  # fmt: skip


def measure(study: str, task: str, split: str) -> None:
    (parts, _), (model, _) = studies.task(task), studies.built(task, 0)
    if study == "trust":
        record = trust(model, parts[split], task == "re-docred")
    else:
        added = replace(parts[split], texts=parts[split].texts[:MORE_DOCUMENTS])
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copytree(studies.KEPT / f"{task}-0", Path(scratch, "graph"))
            record = trial(copy, training_gold(task), added, VERDICTS)
    _store(f"{study}-{task}-{split}", record)
    print(record)


def main(
    study: Annotated[Literal["trust", "correcting"] | None, typer.Argument()] = None,
    task: Annotated[Literal["re-docred", "cdr"], typer.Argument()] = "re-docred",
    test: bool = False,
) -> None:
    if study:
        measure(study, task, "test" if test else "dev")
    tables = {name: make() for name, make in GRAPH_TABLES.items()}
    print(*tables.values(), sep="\n")
    for source in pages.sources():
        pages.fill(source, tables)


if __name__ == "__main__":
    typer.run(main)
