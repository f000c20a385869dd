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


def main(names: Annotated[list[str] | None, typer.Argument(help="Default: all.")] = None) -> None:
    for name in names or []:
        if name not in TABLES:
            raise typer.BadParameter(str(unknown("table", name, TABLES)))
    for name in names or TABLES:
        table = TABLES[name]()
        print(table)
        for path in pages.sources():
            pages.fill(path, {name: table})
    if not names or "ceta" in names:
        figure = result("ceta").plot().get_figure(root=True)
        assert figure is not None
        figure.savefig(RESULTS / "ceta.png", dpi=130, bbox_inches="tight")


if __name__ == "__main__":
    typer.run(main)
