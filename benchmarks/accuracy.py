"""Train whatever run is not stored, and rewrite every table of measured accuracy.

    python -m benchmarks.accuracy [TABLE ...]

Each run is kept in benchmarks/results/runs as it ends, so an interrupted call resumes.
"""

from typing import Annotated

import typer

from benchmarks import pages
from benchmarks.studies import RESULTS, result
from benchmarks.tables import TABLES
from ceta_nb.errors import unknown
from ceta_nb.plots.style import save_figure


def main(names: Annotated[list[str] | None, typer.Argument(help="Default: all.")] = None) -> None:
    for name in names or []:
        if name not in TABLES:
            raise typer.BadParameter(str(unknown("table", name, TABLES)))
    tables = {name: TABLES[name]() for name in names or TABLES}
    print(*tables.values(), sep="\n")
    for path in pages.sources():
        pages.fill(path, tables)
    if "ceta" in tables:
        save_figure(result("ceta").plot(), RESULTS / "ceta.png")


if __name__ == "__main__":
    typer.run(main)
