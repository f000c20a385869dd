"""The places in the docs that `python -m benchmarks.accuracy` fills."""

import re

import nbformat
from nbformat.v4 import new_markdown_cell, new_notebook

from benchmarks import pages
from benchmarks.speed.tables import SPEED_TABLES
from benchmarks.tables import TABLES
from benchmarks.teaching.tables import TEACHING_TABLES

PAGE = "Text\n<!-- results: a -->\nold\n<!-- end -->\n<!-- results: b -->\nkept\n<!-- end -->\n"


def texts(path):
    if path.suffix == ".md":
        return [path.read_text(encoding="utf-8")]
    return [cell.source for cell in nbformat.read(path, as_version=4).cells]


def unpadded(table):
    """A table without the spaces and hyphens that only line up its columns."""
    return re.sub(r" +|(?<=:)-+|-+(?=:)", "", table)


def test_only_the_named_table_is_replaced(tmp_path):
    (tmp_path / "page.md").write_text(PAGE)
    nbformat.write(new_notebook(cells=[new_markdown_cell(PAGE)]), tmp_path / "page.ipynb")
    for path in tmp_path.iterdir():
        for _ in range(2):
            pages.fill(path, {"a": "| a\\_1 |\n"})
            assert texts(path) == [PAGE.replace("old\n", "\n| a\\_1 |\n\n")]


def test_every_table_is_on_the_results_page_and_the_same_everywhere():
    found = {}
    for path in pages.sources():
        for match in pages.MARKED.finditer("\n".join(texts(path))):
            assert "|" in match[0], f"{match[2]} is empty in {path.name}"
            assert found.setdefault(match[2], match[0]) == match[0], path.name
    on_page = {match[2] for match in pages.MARKED.finditer(*texts(pages.ROOT / "docs/results.md"))}
    stored = SPEED_TABLES | TEACHING_TABLES
    assert set(found) - set(stored) == set(TABLES) == on_page | {"headline"}
    assert all(unpadded(make()) in unpadded(found[name]) for name, make in stored.items())
