"""The cells that the tables of accuracy are made of."""

from collections.abc import Iterable, Mapping

import pandas as pd

from benchmarks.studies import result
from ceta_nb.workflows.comparisons.reports import markdown_table, percent

Rows = Iterable[Mapping[str, str]]


def each_seed(values: pd.Series) -> str:
    return ", ".join(map(percent, values.dropna()))


def table(rows: Rows, caption: str) -> str:
    return markdown_table(pd.DataFrame(rows).fillna(""), 1, caption)


def runs_of(study: str, system: str) -> pd.DataFrame:
    runs = result(study).runs
    return runs[runs.system == system]


def system_cells(study: str, system: str, baseline: str | None = None) -> dict[str, str]:
    row, runs = (
        (result(study, baseline) if baseline else result(study)).table.loc[system],
        runs_of(study, system),
    )
    low, high = percent(row.difference_low, "+"), percent(row.difference_high, "+")
    difference = f"{percent(row.difference, '+')} ({low} to {high})"
    cells = {
        "System": system,
        "P": percent(row.precision),
        "R": percent(row.recall),
        "F1": percent(row.f1) + (f" ± {percent(row.f1_std)}" if row.seeds > 1 else ""),
        "Each seed": each_seed(runs.f1),
        "ΔF1 (95% interval)": "" if row.baseline == system else difference,
    }
    last = {"Last epoch, on dev": percent(row["last epoch"])} if "last epoch" in row else {}
    return cells | last | {"Seconds": f"{row.seconds:,.0f}"}


def detector_cells(runs: pd.DataFrame, prefix: str) -> dict[str, str]:
    mean = runs.filter(regex=f"^{prefix}_").mean().rename(lambda name: name[len(prefix) + 1 :])

    def bounded(name: str) -> str:
        low, high = percent(mean[f"{name}_low"]), percent(mean[f"{name}_high"])
        return f"{percent(mean[name])} ({low} to {high})"

    return {
        "AUROC": bounded("auroc"),
        "P": percent(mean["precision"]),
        "R": percent(mean["recall"]),
        "F1": bounded("f1"),
        "F1, each seed": each_seed(runs[f"{prefix}_f1"]) if len(runs) > 1 else "",
    }
