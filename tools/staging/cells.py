"""Read notebooks and Markdown as cells, choose what a page shows of each, and write pages."""

import ast
import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

Cell = dict[str, Any]

WIDGET = "application/vnd.jupyter.widget-view+json"
NO_PICTURE = "[This cell shows a widget when you run the notebook.]{.caption}"
NOTHING_TO_READ = re.compile(r"\s*$|\[?<(Axes|matplotlib)|Text\(")


def markdown(text: str) -> Cell:
    return {"cell_type": "markdown", "metadata": {}, "source": text}


def markdown_output(text: str) -> Cell:
    return {"output_type": "display_data", "metadata": {}, "data": {"text/markdown": [text]}}


def read_cells(path: Path) -> list[Cell]:
    """A notebook's cells, or a Markdown file as one cell, with each source as one string."""
    text = path.read_text(encoding="utf-8")
    cells = json.loads(text)["cells"] if path.suffix == ".ipynb" else [markdown(text)]
    return [cell | {"source": "".join(cell["source"]), "metadata": {}} for cell in cells]


def split_title(path: Path) -> tuple[str, str, list[Cell]]:
    """The opening heading, the quotation under it if there is one, and everything else."""
    first, *rest = read_cells(path)
    opening = re.match(r"\s*# (.+)\n*((?:>.*\n?)*)", first["source"])
    if not opening:
        sys.exit(f"{path} must start with a title: a line that begins with '# '.")
    summary = " ".join(line.lstrip("> ") for line in opening[2].splitlines())
    return opening[1], summary, [markdown(first["source"][opening.end() :]), *rest]


def statements(source: str) -> list[ast.stmt]:
    """What a cell exports."""
    return ast.parse(source).body if re.search(r"^#\| *export\b", source, re.MULTILINE) else []


def public_names(source: str) -> list[str]:
    found = (s for s in statements(source) if isinstance(s, ast.FunctionDef | ast.ClassDef))
    return [each.name for each in found if not each.name.startswith("_")]


def shown_outputs(outputs: Iterable[Cell], widget: str) -> Iterator[Cell]:
    """Outputs without progress bars or Matplotlib's handles, and with Markdown for a widget."""
    for output in outputs:
        data = output.get("data", {})
        text = "".join(data.get("text/plain", output.get("text", "")))
        if re.search(r"\d+%\|.*\|", text):
            continue
        if WIDGET in data:
            yield markdown_output(widget)
        elif "text/html" in data:  # left as it is, Quarto would load jQuery from the internet
            yield markdown_output(f"````{{=html}}\n{''.join(data['text/html'])}\n````")
        elif set(data) - {"text/plain"} or not NOTHING_TO_READ.match(text):
            yield output


def shown_code(cell: Cell, pictures: Mapping[str, str]) -> Cell | None:
    """A code cell with nbdev's directives traded for Quarto's options, or None if it is hidden.

    `pictures` has the Markdown that stands for each widget, by the name of its function.
    """
    lines = cell["source"].splitlines()
    directives = [line[2:].strip() for line in lines if line.startswith("#|")]
    code = "\n".join(line for line in lines if not line.startswith("#|")).strip()
    if "hide" in directives or not code:
        return None
    options = [each for each in directives if re.match(r"(?!eval)[\w-]+: ", each)]
    called = [name for name in re.findall(r"(\w+)\(", code) if name in pictures]
    outputs = list(shown_outputs(cell["outputs"], pictures[called[-1]] if called else NO_PICTURE))
    if "export" in directives:
        options.append("classes: exported")
        outputs = []  # the value of a module's last line is no example
    if re.fullmatch(r"((import |from |if TYPE_CHECKING|[ )]).*\n*)+", code) and not any(
        option.startswith("code-fold") for option in options
    ):
        options += ["code-fold: true", "code-summary: Imports"]
    source = "".join(f"#| {option}\n" for option in options) + code
    return cell | {"source": source, "outputs": outputs}


def write_page(path: Path, front: dict[str, Any], cells: Iterable[Cell]) -> None:
    """Write Markdown or a notebook, as the suffix says, under Quarto's front matter."""
    head = "".join(f"{key}: {json.dumps(value)}\n" for key, value in front.items() if value)
    page = [markdown(f"---\n{head}---") | {"cell_type": "raw"}, *cells]
    if path.suffix == ".md":
        text = "\n\n".join(cell["source"] for cell in page)
    else:
        kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
        page = [
            cell | {"id": f"c{index}", "source": cell["source"].splitlines(keepends=True)}
            for index, cell in enumerate(page)
        ]
        version = {"nbformat": 4, "nbformat_minor": 5}
        text = json.dumps({"cells": page, "metadata": {"kernelspec": kernel}, **version})
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
