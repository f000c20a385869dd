"""Make whatever run is not stored, and rewrite the tables about whole documents.

    python -m benchmarks.documents [SYSTEM [--test]]

With a system, only that one is scored, on dev unless you ask for test. No table is written.
"""

from typing import Annotated

import typer

from benchmarks import pages
from benchmarks.documents.studies import SYSTEMS, run
from benchmarks.documents.tables import DOCUMENT_TABLES
from ceta_nb.errors import unknown


def main(
    system: Annotated[str | None, typer.Argument(help="Default: all.")] = None, test: bool = False
) -> None:
    if system is not None:
        if system not in SYSTEMS:
            raise typer.BadParameter(str(unknown("system", system, SYSTEMS)))
        record = run(system, "test" if test else "dev")
        print({name: value for name, value in record.items() if name != "settings"})
        return
    tables = {name: make() for name, make in DOCUMENT_TABLES.items()}
    print(*tables.values(), sep="\n")
    for path in pages.sources():
        pages.fill(path, tables)


if __name__ == "__main__":
    typer.run(main)
