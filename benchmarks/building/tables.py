"""The stored runs as the tables of docs/build.md."""

from collections.abc import Callable
from statistics import mean
from typing import Any

import pandas as pd

from benchmarks.building.studies import ALONE, speeds
from benchmarks.tables.cells import each_seed, table
from benchmarks.tables.choosing import EXPECTED_TABLES, ON_CHOOSING_PAGE, stored

TITLES = {
    "cdr": "Medical abstracts, 1 relation",
    "cdr-0": "The same, from 20 example names a type",
    "cdr-annotated": "The same, fully annotated",
    "rare": "Wikipedia, 12 rarer relations",
    "rare-0": "Wikipedia, 12 rarer relations, from descriptions",
}


def _seeds(runs: list[dict[str, Any]]) -> str:
    return each_seed(pd.Series([run["f1"] for run in runs]))


def _results(titles: dict[str, str], caption: str, *shown_elsewhere: str) -> str:
    """A row for each of these tasks that has been scored on test, with every stored seed."""
    rows, hardware = [], set()
    for name, title in titles.items():
        if runs := stored(name):
            hardware |= {run["hardware"] for run in runs}
            row = {
                "Task": title,
                "Facts": f"{runs[0]['facts']:,}",
                "Triple F1, each seed": _seeds(runs),
                "Facts alone": _seeds(stored(name + ALONE)),
                "Names F1": f"{100 * mean(run['names_f1'] for run in runs):.1f}",
                "Minutes": f"{mean(run['minutes'] for run in runs):.0f}",
                "Peak GB": f"{runs[-1]['gigabytes']:.1f}",
            }
            rows.append(row)
    columns = [c for c in rows[0] if c not in shown_elsewhere and any(row[c] for row in rows)]
    shown = [{column: row[column] for column in columns} for row in rows]
    return table(shown, caption.format("; ".join(sorted(hardware))))


def results() -> str:
    return _results(TITLES, "On test, from raw text. Processor time on {}.")


def by_facts() -> str:
    """What the choosing page leaves out."""
    caption, titles = "Wikipedia's 14 relations, on test.", dict.fromkeys(ON_CHOOSING_PAGE, "")
    return _results(titles, caption, "Triple F1, each seed", "Minutes")


def reading() -> str:
    """Documents a second, with the evidence for each triple."""
    run = speeds()
    ways = {
        "tagger": "The document encoder, after the default tagger",
        "joint": "The model of build",
        "int8": "The same, in int8",
    }
    rows = [
        {
            "Model": title,
            "Documents a second": f"{run[way]:.1f}",
            "Times as fast": f"{run[way] / run['tagger']:.1f}",
            "Dev F1": f"{100 * run['f1'][way]:.1f}" if way in run["f1"] else "",
        }
        for way, title in ways.items()
    ]
    return table(rows, f"Wikipedia paragraphs from raw text, in one run on {run['hardware']}.")


BUILD_TABLES: dict[str, Callable[[], str]] = {"build": results, "reading": reading}
BUILD_TABLES |= {"build-by-facts": by_facts} | EXPECTED_TABLES
