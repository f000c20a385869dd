"""The stored runs as the tables of docs/build.md."""

import json
from collections.abc import Callable
from statistics import mean

from benchmarks.building.studies import path_of
from benchmarks.tables.cells import table
from benchmarks.tables.choosing import EXPECTED_TABLES

TITLES = {
    "cdr": "Medical abstracts, 1 relation",
    "re-docred": "Wikipedia, 14 relations",
    "facts-1000": "Wikipedia, 14 relations",
    "facts-300": "Wikipedia, 14 relations",
    "rare": "Wikipedia, 12 rarer relations",
}


def results() -> str:
    """A row for each task that has been scored on test, with every stored seed."""
    rows, hardware = [], set()
    for name, title in TITLES.items():
        paths = [path for seed in range(5) if (path := path_of(name, seed, "test")).exists()]
        if runs := [json.loads(path.read_bytes()) for path in paths]:
            hardware |= {run["hardware"] for run in runs}
            rows.append({
                "Task": title,
                "Facts": f"{runs[0]['facts']:,}",
                "Triple F1, each seed": ", ".join(f"{100 * run['f1']:.1f}" for run in runs),
                "Names F1": f"{100 * mean(run['names_f1'] for run in runs):.1f}",
                "Minutes to build": f"{mean(run['minutes'] for run in runs):.0f}",
                "Peak GB": f"{max(run['gigabytes'] for run in runs):.1f}",
            })  # fmt: skip
    return table(rows, f"On test, from raw text. Processor time on {'; '.join(sorted(hardware))}.")


BUILD_TABLES: dict[str, Callable[[], str]] = {"build": results} | EXPECTED_TABLES
