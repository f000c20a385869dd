"""Make whatever run is not stored, and rewrite the tables about descriptions.

    python -m benchmarks.teaching [STUDY [SEED]]

With a study, only that one is run, and no table is written.
"""

from typing import Annotated

import typer

from benchmarks import pages
from benchmarks.studies import RESULTS
from benchmarks.teaching.studies import STUDIES, run, runs
from benchmarks.teaching.tables import TEACHING_TABLES, plot_checking
from ceta_nb.errors import unknown
from ceta_nb.plots.style import save_figure


def main(
    study: Annotated[str | None, typer.Argument(help="Default: all.")] = None,
    seed: Annotated[int | None, typer.Argument(help="Default: all.")] = None,
) -> None:
    if study is not None:
        if study not in STUDIES:
            raise typer.BadParameter(str(unknown("study", study, STUDIES)))
        for record in runs(study) if seed is None else [run(study, seed)]:
            print({name: value for name, value in record.items() if name != "settings"})
        return
    tables = {name: make() for name, make in TEACHING_TABLES.items()}
    print(*tables.values(), sep="\n")
    for path in pages.sources():
        pages.fill(path, tables)
    save_figure(plot_checking(), RESULTS / "checking.png")


if __name__ == "__main__":
    typer.run(main)
