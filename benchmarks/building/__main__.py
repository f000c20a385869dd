"""Build one task's graph and score its model, or rewrite the tables of docs/build.md.

    python -m benchmarks.building [TASK [--seed N] [--test]]

A task is scored on dev unless you ask for test. The task `speed` times the reading.
"""

from typing import Annotated

import typer

from benchmarks import pages
from benchmarks.building.studies import TASKS, run, speeds
from benchmarks.building.tables import BUILD_TABLES
from ceta_nb.errors import unknown


def main(
    task: Annotated[str | None, typer.Argument(help="Default: write the tables.")] = None,
    seed: int = 0,
    test: bool = False,
) -> None:
    if task is None:
        tables = {name: make() for name, make in BUILD_TABLES.items()}
        print(*tables.values(), sep="\n")
        for path in pages.sources():
            pages.fill(path, tables)
    elif task == "speed":
        print(speeds())
    elif task in TASKS:
        record = run(task, seed, "test" if test else "dev")
        print({name: value for name, value in record.items() if isinstance(value, float)})
    else:
        raise typer.BadParameter(str(unknown("task", task, [*TASKS, "speed"])))


if __name__ == "__main__":
    typer.run(main)
