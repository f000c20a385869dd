"""Run every row of CETA's NYT or KBP table at the paper's size, beside its published figures.

    python -m benchmarks.paper nyt FOLDER [--seeds 5] [--runs runs/] [--SETTING VALUE ...]

FOLDER holds the train, test and optional dev files, as `ceta.load_dataset` takes them. Each run is
kept as it ends, so an interrupted call resumes.
"""

from pathlib import Path
from typing import Any

import pandas as pd
import typer

import ceta_nb as ceta
from benchmarks.published import KBP, NYT
from ceta_nb.cli.app import TAKES_SETTINGS
from ceta_nb.cli.options import parse_settings
from ceta_nb.errors import unknown
from ceta_nb.workflows.comparisons.reports import markdown_table, percent

PAPER_TABLES = {"nyt": NYT, "kbp": KBP}
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def beside_published(table: str, comparison: ceta.Comparison) -> str:
    rows = [
        {"System": name}
        | {label: percent(measured[key]) for label, key in (("P", "precision"), ("R", "recall"))}
        | {"F1": percent(measured.f1), "Seconds": f"{measured.seconds:,.0f}"}
        | {"Published P, R, F1": f"{row.precision:.2f}, {row.recall:.2f}, {row.f1:.2f}"}
        for name, row in PAPER_TABLES[table].items()
        for measured in [comparison.table.loc[name]]
    ]
    return markdown_table(pd.DataFrame(rows), 1, f"Measured on {comparison.title}.")


@app.command(context_settings=TAKES_SETTINGS)
def main(
    context: typer.Context,
    table: str,
    folder: str,
    seeds: int = 5,
    preset: str = "paper",
    runs: Path = Path("runs"),
) -> None:
    try:
        if (table := table.lower()) not in PAPER_TABLES:
            raise unknown("table", table, PAPER_TABLES)
        systems = {name: row.keywords for name, row in PAPER_TABLES[table].items()}
        settings: dict[str, Any] = parse_settings(context.args)
        comparison = ceta.compare(
            folder, systems, seeds=seeds, preset=preset, folder=runs, **settings
        )
    except ceta.CetaError as error:
        raise typer.BadParameter(str(error)) from None
    print(beside_published(table, comparison))


if __name__ == "__main__":
    app()
