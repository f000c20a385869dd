"""Join the notebooks of nbs/api/ into the chapters of "How it works"."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from graphlib import TopologicalSorter

from .cells import markdown, read_cells, split_title, statements, write_page
from .chapters import CHAPTERS, anchor, chapter_of
from .pages import Site


def in_reading_order(site: Site) -> Iterable[str]:
    """The modules, each after those that it imports."""
    needs = {
        module: [
            imported
            for cell in read_cells(path)
            for statement in statements(cell["source"])
            if isinstance(statement, ast.ImportFrom)
            and (imported := (statement.module or "").removeprefix("ceta_nb.")) in site.modules
            and chapter_of(imported) == chapter_of(module)
        ]
        for module, path in site.modules.items()
    }
    return TopologicalSorter(needs).static_order()


def add_chapters(site: Site) -> None:
    """A page for each chapter, and an overview. Quarto takes half a second over any page."""
    chapters = defaultdict(list)
    for module in in_reading_order(site):
        chapters[chapter_of(module)].append(module)
    ranks = {name.split("/")[0]: rank for rank, name in enumerate(CHAPTERS, 1)}
    tables: dict[int, str] = {}
    for chapter in sorted(chapters, key=lambda name: (name not in CHAPTERS, name)):
        layer = chapter.split("/")[0]
        rank = ranks.setdefault(layer, max(ranks.values()) + 1)
        alone = chapter not in CHAPTERS and layer != chapter  # a method's own page
        name, body = CHAPTERS.get(chapter, [chapter.capitalize()])[0], []
        tables.setdefault(rank, f"## {name}\n\n| Module | Subject |\n|---|---|")
        for module in chapters[chapter]:
            path = site.modules[module]
            title, summary, cells = split_title(path)
            is_exported = any("#| default_exp" in cell["source"] for cell in read_cells(path))
            label = f"[ceta_nb.{module}]{{.module}} {summary}" if is_exported else summary
            headed = not alone and title != name
            opening = (f"## {title} " if headed else "[]") + f"{{#{anchor(module)}}}"
            body += [markdown(opening), markdown(site.relinked(label, path.parent, False))]
            body += site.shown(cells, path.parent, module, demote=headed)
            summary = site.relinked(summary, path.parent, False).replace("|", r"\|")
            tables[rank] += f"\n| [`{module}`](/{site.addresses[path]}) | {summary} |"
        front = {"title": title if alone else name, "order": rank, "toc-depth": 2}
        write_page(site.root / f"pages/api/{chapter}.ipynb", front, body)
    opening = (
        "The library is exported from these notebooks. A cell with a blue edge is its source, and "
        "the others are examples and checks. The lowest layers come first. "
        "To look up how to call something, use [the API reference](/pages/reference/index.md)."
    )
    overview = [opening, *(tables[n] for n in sorted(tables))]
    write_page(site.root / "pages/api/index.md", {"title": "How it works"}, map(markdown, overview))
