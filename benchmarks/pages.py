"""Put each table between its markers, in every page and notebook that shows it."""

import re
from collections.abc import Mapping
from pathlib import Path

import nbformat

ROOT = Path(__file__).parents[1]
MARKED = re.compile(r"(<!-- results: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def sources() -> list[Path]:
    patterns = (
        "README.md",
        "docs/*.md",
        "benchmarks/*.md",
        "nbs/index.ipynb",
        "nbs/lessons/*.ipynb",
    )
    return sorted(path for pattern in patterns for path in ROOT.glob(pattern))


def filled(text: str, tables: Mapping[str, str]) -> str:
    """The text with these tables in place. Markers of other tables keep what they hold."""
    return MARKED.sub(lambda m: f"{m[1]}\n{tables[m[2]]}\n{m[3]}" if m[2] in tables else m[0], text)


def fill(path: Path, tables: Mapping[str, str]) -> None:
    if path.suffix == ".md":
        path.write_text(filled(path.read_text(encoding="utf-8"), tables), encoding="utf-8")
        return
    notebook = nbformat.read(path, as_version=4)
    before = [cell.source for cell in notebook.cells]
    for cell in notebook.cells:
        cell.source = filled(cell.source, tables)
    if before != [cell.source for cell in notebook.cells]:
        nbformat.write(notebook, path)
