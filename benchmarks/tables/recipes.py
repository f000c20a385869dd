"""Our recipes in docs/results.md, where the runs of several benchmarks stand side by side."""

import json

import pandas as pd

from benchmarks.studies import RESULTS
from benchmarks.tables.cells import runs_of, table
from benchmarks.teaching.studies import CHECKED, second_model
from ceta_nb.workflows.comparisons.reports import percent


def taught(study: str, part: str = "default") -> pd.DataFrame:
    """A line for each run that `benchmarks.teaching` has stored. None is made here."""
    paths = sorted((RESULTS / "teaching").glob(f"{study}-seed*.json"))
    return pd.DataFrame([json.loads(path.read_bytes())[part] for path in paths])


def minutes(runs: pd.DataFrame) -> str:
    """The time of the quickest run and of the slowest, or just one if they round alike."""
    ends = (runs.seconds.min() / 60, runs.seconds.max() / 60)
    return " to ".join(dict.fromkeys(f"{end:.{int(end < 1)}f}" for end in ends))


def row(given: str, runs: pd.DataFrame, time: str = "") -> dict[str, str]:
    cells = {"You have": given, "F1": percent(runs.f1.mean()), "Seeds": str(len(runs))}
    return cells | {"Minutes to train": time or minutes(runs)}


def recipes() -> str:
    rows = [
        row("Descriptions only", taught("descriptions", "small"), "none"),
        row(
            f"Descriptions and {CHECKED} checked rows",
            taught("checking", f"suggest {CHECKED}"),
            "not timed",
        ),
        row("Facts and descriptions", taught("taught")),
        row("Facts, descriptions and 2,363 checked rows", taught("checked")),
        row("Facts only (the best preset)", runs_of("best", "best")),
        row("Facts and little time (the default)", runs_of("ceta", "CETA")),
        row("Facts with types, and little time (n-grams)", runs_of("sampling", "+ nearness")),
        row("Much text (facts and descriptions, distilled)", taught("distilled")),
    ]
    caption = "Measured on the test split of nyt-10k."
    return table(rows, caption + second_model("taught", "checked", "distilled"))
