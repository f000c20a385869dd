"""The stored runs as the tables of docs/build.md."""

from collections.abc import Callable
from statistics import mean
from typing import Any

import pandas as pd

from benchmarks.building.studies import ALONE, speeds
from benchmarks.tables.cells import each_seed, table
from benchmarks.tables.choosing import EXPECTED_TABLES, stored

TITLES = {
    "cdr": "Medical abstracts, 1 relation",
    "cdr-0": "The same, from 20 example names a type",
    "cdr-annotated": "The same, fully annotated",
    "rare": "Wikipedia, 12 rarer relations",
    "rare-0": "The same, from descriptions",
    "re-docred": "Wikipedia, 14 relations",
    "facts-1000": "Wikipedia, 14 relations",
    "facts-300": "Wikipedia, 14 relations",
}


def _seeds(runs: list[dict[str, Any]]) -> str:
    return each_seed(pd.Series([run["f1"] for run in runs]))


def results() -> str:
    """A row for each task that has been scored on test, with every stored seed."""
    rows, hardware = [], set()
    for name, title in TITLES.items():
        if runs := stored(name):
            hardware |= {run["hardware"] for run in runs}
            row = {
                "Task": title,
                "Facts": f"{runs[0]['facts']:,}",
                "Triple F1, each seed": _seeds(runs),
                "Facts alone": _seeds(stored(name + ALONE)),
                "Names F1": f"{100 * mean(run['names_f1'] for run in runs):.1f}",
                "Minutes": f"{mean(run['minutes'] for run in runs):.0f}",
                "Peak GB": f"{max(run['gigabytes'] for run in runs):.1f}",
            }
            rows.append(row)
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    caption = f"On test, from raw text. Processor time on {'; '.join(sorted(hardware))}."
    return table([{column: row[column] for column in columns} for row in rows], caption)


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
BUILD_TABLES |= EXPECTED_TABLES
