"""What to expect of `build`: the table of docs/choosing.md, and that of the two front pages."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from benchmarks.building.studies import path_of
from benchmarks.tables.cells import each_seed, table
from ceta_nb.workflows.comparisons.reports import percent

WIKIPEDIA = "800 Wikipedia paragraphs"
GIVEN = {  # each task's documents and facts
    "facts-0": (WIKIPEDIA, "none"),
    "facts-300": (WIKIPEDIA, "300"),
    "facts-1000": (WIKIPEDIA, "1,000"),
    "re-docred": (WIKIPEDIA, "7,061"),
    "cdr": ("500 medical abstracts", "460"),
}
ON_CHOOSING_PAGE = ["facts-0", "facts-300", "facts-1000", "re-docred"]


def stored(task: str) -> list[dict[str, Any]]:
    """The task's runs on test, in the order of their seeds. None is made here."""
    pattern = path_of(task, 0, "test")
    paths = sorted(pattern.parent.glob(pattern.name.replace("-0-test", "-[0-9]-test")))
    return [json.loads(path.read_bytes()) for path in paths]


def expected(*tasks: str, is_brief: bool = False) -> str:
    """A row for each task, with the means over its stored seeds."""
    rows, hardware = [], set()
    for task in tasks:
        documents, facts = GIVEN[task]
        row = {"Documents": documents} if is_brief else {}
        row |= {"Facts": facts, "F1": "unmeasured", "Minutes": ""}
        if len(runs := pd.DataFrame(stored(task))):
            hardware |= set(runs.hardware)
            row |= {"F1": percent(runs.f1.mean()), "Minutes": f"{runs.minutes.mean():.0f}"}
            if not is_brief:
                row |= {"P": percent(runs.precision.mean()), "R": percent(runs.recall.mean())}
                row["Each seed"] = each_seed(runs.f1)
        rows.append(row)
    caption = (
        "With no facts, each relation is described in a sentence. F1 scores the triples found in "
        "new raw text, from 0 to 100. The minutes are processor time for the whole build"
    )
    if hardware and not is_brief:
        caption += f", on {'; '.join(sorted(hardware))}"
    return table(rows, f"{caption}.")


EXPECTED_TABLES: dict[str, Callable[[], str]] = {
    "choosing": partial(expected, *ON_CHOOSING_PAGE),
    "front": partial(expected, "facts-0", "facts-300", "re-docred", "cdr", is_brief=True),
}
