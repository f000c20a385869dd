"""Turn nbs/ and docs/ into the pages that Quarto renders. Quarto runs this before each build.

Sources link to each other by their paths in the repository, as a git host needs. Here those links
are pointed at the pages, and any other file that they name is copied in. Nothing is executed, and
only the standard library is imported, so the site builds without the package's dependencies.
"""

import ast
import json
import os
import re
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

Cell = dict[str, Any]

# The chapters of the API reference, lowest layer first, with the modules and packages in each.
# An unlisted package gets a chapter of its own, and an unlisted module joins "models".
CHAPTERS = {
    "foundations": ("Foundations", "errors files settings hardware"),
    "data": ("Data", "data"),
    "formats": ("Data formats", "data.formats"),
    "measures": ("Metrics, shift and theory", "metrics shift theory"),
    "encoders": ("Encoders", "encoders"),
    "scorers": ("Scorers", "scorers"),
    "training": ("Training", "training"),
    "methods/index": ("Methods", "methods.base methods.names"),  # then one page a method
    "models": ("Models and audits", ""),
    "experiments": ("Experiments", "experiments"),
    "plots": ("Plots", "plots"),
    "widgets": ("Widgets", "widgets"),
    "cli": ("Command line", "cli"),
}
SHOWN_BY_BROWSERS = {".png", ".svg", ".jpg", ".gif", ".pdf", ".json", ".txt"}
WIDGET = "application/vnd.jupyter.widget-view+json"
NOTHING_TO_READ = re.compile(r"\s*$|\[?<(Axes|matplotlib)|Text\(")
INLINE = re.compile(
    r"(?P<verbatim>^ *```.*?^ *```|\$\$.*?\$\$)"
    r"|(?P<label>\[(?:[^][`]|`[^`]*`)*\])\((?P<target>[^)\s]+)\)"
    r"|`(?P<code>[^`\n]+)`"
    r"|(?P<heading>^#+ [^\n]*)",
    re.MULTILINE | re.DOTALL,
)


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


def shown_outputs(outputs: Iterable[Cell]) -> Iterator[Cell]:
    """Outputs without progress bars or Matplotlib's handles, and with a note for each widget."""
    for output in outputs:
        data = output.get("data", {})
        text = "".join(data.get("text/plain", output.get("text", "")))
        if re.search(r"\d+%\|.*\|", text):
            continue
        if WIDGET in data:
            named = re.match(r"<(.+): a widget", text)
            subject = f"**{named[1]}** is a" if named else "This is a"
            note = f"[{subject} live widget. Open this notebook in JupyterLab to use it.]{{.live}}"
            yield markdown_output(note)
        elif "text/html" in data:  # left as it is, Quarto would load jQuery from the internet
            yield markdown_output(f"````{{=html}}\n{''.join(data['text/html'])}\n````")
        elif set(data) - {"text/plain"} or not NOTHING_TO_READ.match(text):
            yield output


def shown_code(cell: Cell) -> Cell | None:
    """A code cell with nbdev's directives traded for Quarto's options, or None if it is hidden."""
    lines = cell["source"].splitlines()
    directives = [line[2:].strip() for line in lines if line.startswith("#|")]
    code = "\n".join(line for line in lines if not line.startswith("#|")).strip()
    if "hide" in directives or not code:
        return None
    options = [each for each in directives if re.match(r"(?!eval)[\w-]+: ", each)]
    if "export" in directives:
        options.append("classes: exported")
    if re.fullmatch(r"((import |from |if TYPE_CHECKING|[ )]).*\n*)+", code) and not any(
        option.startswith("code-fold") for option in options
    ):
        options += ["code-fold: true", "code-summary: Imports"]
    source = "".join(f"#| {option}\n" for option in options) + code
    return cell | {"source": source, "outputs": list(shown_outputs(cell["outputs"]))}


def chapter_of(module: str) -> str:
    homes = {name: chapter for chapter, (_, names) in CHAPTERS.items() for name in names.split()}
    parts = module.split(".")
    for size in range(len(parts), 0, -1):
        if home := homes.get(".".join(parts[:size])):
            return home
    if parts[0] == "methods":
        return "methods/" + "-".join(parts[1:])
    return parts[0] if len(parts) > 1 else "models"


def anchor(*names: str) -> str:
    return "-".join(["ceta_nb", *names]).replace(".", "-")


class Site:
    """The pages of the repository at `root`. A page's address is its path from there."""

    def __init__(self, root: Path) -> None:
        self.root, api = root, root / "nbs/api"
        self.modules = {
            ".".join(path.relative_to(api).with_suffix("").parts): path
            for path in sorted(api.glob("**/*.ipynb"))
            if ".ipynb_checkpoints" not in path.parts
        }
        self.lessons = sorted(root.glob("nbs/lessons/[0-9][0-9]_*.ipynb"))
        self.manual = sorted(root.glob("docs/*.md"))
        self.addresses = {root / "nbs/index.ipynb": "index.ipynb", api: "pages/api/index.md"}
        self.addresses |= {path: f"pages/lessons/{path.name}" for path in self.lessons}
        self.addresses |= {path: f"pages/manual/{path.name}" for path in self.manual}
        self.addresses[root / "docs/results.md"] = "pages/results.md"
        self.symbols: dict[str, str] = {}
        self.broken: list[str] = []  # links to files that the repository lacks
        definitions = []
        for module, path in self.modules.items():
            page = f"pages/api/{chapter_of(module)}.ipynb"
            self.addresses[path] = self.symbols[f"ceta_nb.{module}"] = f"{page}#{anchor(module)}"
            for name in (n for cell in read_cells(path) for n in public_names(cell["source"])):
                self.symbols[f"ceta_nb.{module}.{name}"] = f"{page}#{anchor(module, name)}"
                definitions.append((name, module))
        counts = Counter(name for name, _ in definitions)
        for name, module in definitions:  # a bare word such as `train` might mean anything
            if counts[name] == 1 and re.search("_|^[A-Z]", name):
                self.symbols[name] = self.symbols[f"ceta_nb.{module}.{name}"]
        package = (root / "ceta_nb/__init__.py").read_text(encoding="utf-8")
        self.interface = re.findall(r"from (ceta_nb\S+) import (\w+) as", package)
        for module, name in self.interface:
            self.symbols[f"ceta.{name}"] = self.symbols[f"{module}.{name}"]

    def address(self, path: Path) -> str:
        """Where a file or folder of the repository is on the site. It is added if need be."""
        if path not in self.addresses:
            name = path.relative_to(self.root).as_posix()
            page = f"pages/more/{re.sub(r'[^a-z0-9]+', '-', name.lower())}.md"
            if path.is_dir():
                self.addresses[path] = page
                inside = sorted(each.name for each in path.iterdir() if each.name[0] not in "._")
                listing = "\n".join(f"- [`{each}`]({quote(each)})" for each in inside)
                self.write(page, {"title": f"`{name}/`"}, self.shown([markdown(listing)], path))
            elif path.suffix == ".md":
                self.addresses[path] = page
                self.add_page(path)
            else:
                suffix = "" if path.suffix in SHOWN_BY_BROWSERS else ".txt"
                self.addresses[path] = self.copy(path, suffix)
        return self.addresses[path]

    def copy(self, path: Path, suffix: str = "") -> str:
        address = f"pages/files/{path.relative_to(self.root).as_posix().lstrip('.')}{suffix}"
        (self.root / address).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, self.root / address)
        return quote(address)

    def relinked(self, text: str, folder: Path, demote: bool) -> str:
        """Markdown written in `folder`, with its links and the library's names led to pages."""

        def change(found: re.Match[str]) -> str:
            if found["heading"]:
                return "#" * demote + found[0]
            if found["code"] in self.symbols:
                return f"[{found[0]}](/{self.symbols[found['code']]})"
            if not found["target"] or re.match(r"#|\w+:", found["target"]):
                return found[0]
            name, mark, fragment = found["target"].partition("#")
            path = (folder / unquote(name)).resolve()
            if not path.exists() or not path.is_relative_to(self.root):
                self.broken.append(f"{name}, from {folder.relative_to(self.root).as_posix()}/")
                return found[0]
            address = self.address(path)
            if mark and not address.startswith("pages/files/"):  # a copy has no #L12 to go to
                address = f"{address.partition('#')[0]}#{fragment}"
            return f"{found['label']}(/{address})"

        return INLINE.sub(change, text)

    def shown(
        self, cells: list[Cell], folder: Path, module: str = "", demote: bool = False
    ) -> Iterator[Cell]:
        for cell in cells:
            if cell["cell_type"] == "markdown":
                yield cell | {"source": self.relinked(cell["source"], folder, demote)}
            elif cell["cell_type"] == "code" and (code := shown_code(cell)):
                if names := public_names(cell["source"]):
                    yield markdown("".join(f"[]{{#{anchor(module, name)}}}" for name in names))
                yield code

    def write(self, address: str, front: dict[str, Any], cells: Iterable[Cell]) -> None:
        head = "".join(f"{key}: {json.dumps(value)}\n" for key, value in front.items() if value)
        page = [markdown(f"---\n{head}---") | {"cell_type": "raw"}, *cells]
        if address.endswith(".md"):
            text = "\n\n".join(cell["source"] for cell in page)
        else:
            kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
            page = [
                cell | {"id": f"c{index}", "source": cell["source"].splitlines(keepends=True)}
                for index, cell in enumerate(page)
            ]
            version = {"nbformat": 4, "nbformat_minor": 5}
            text = json.dumps({"cells": page, "metadata": {"kernelspec": kernel}, **version})
        (self.root / address).parent.mkdir(parents=True, exist_ok=True)
        (self.root / address).write_text(text, encoding="utf-8")

    def add_page(self, path: Path, **front: Any) -> None:
        title, summary, cells = split_title(path)
        if path in self.lessons:
            title = f"{int(path.name[:2])}. " + re.sub(r"^(Lesson )?\d+[.:] ", "", title)
            download = {"text": "Download", "icon": "journal-code", "href": "/" + self.copy(path)}
            front["code-links"] = [download]
        front |= {"title": title, "subtitle": self.relinked(summary, path.parent, False)}
        self.write(self.addresses[path], front, self.shown(cells, path.parent))

    def in_reading_order(self) -> Iterable[str]:
        """The modules, each after those that it imports."""
        needs = {
            module: [
                imported
                for cell in read_cells(path)
                for statement in statements(cell["source"])
                if isinstance(statement, ast.ImportFrom)
                and (imported := (statement.module or "").removeprefix("ceta_nb.")) in self.modules
                and chapter_of(imported) == chapter_of(module)
            ]
            for module, path in self.modules.items()
        }
        return TopologicalSorter(needs).static_order()

    def add_reference(self) -> None:
        """A page for each chapter, and an overview. Quarto takes half a second over any page."""
        chapters = defaultdict(list)
        for module in self.in_reading_order():
            chapters[chapter_of(module)].append(module)
        ranks = {name.split("/")[0]: rank for rank, name in enumerate(CHAPTERS, 1)}
        tables: dict[int, str] = {}
        for chapter in sorted(chapters, key=lambda name: (name not in CHAPTERS, name)):
            layer = chapter.split("/")[0]
            rank = ranks.setdefault(layer, len(ranks) + 1)
            alone = chapter not in CHAPTERS and layer != chapter  # a method's own page
            name, body = CHAPTERS.get(chapter, [chapter.capitalize()])[0], []
            tables.setdefault(rank, f"## {name}\n\n| Module | Subject |\n|---|---|")
            for module in chapters[chapter]:
                path = self.modules[module]
                title, summary, cells = split_title(path)
                label = f"[`ceta_nb.{module}`]{{.module}} {summary}"
                opening = ("[]" if alone else f"## {title} ") + f"{{#{anchor(module)}}}"
                body += [markdown(opening), markdown(self.relinked(label, path.parent, False))]
                body += self.shown(cells, path.parent, module, demote=not alone)
                summary = self.relinked(summary, path.parent, False).replace("|", r"\|")
                tables[rank] += f"\n| [`{module}`](/{self.addresses[path]}) | {summary} |"
            front = {"title": title if alone else name, "order": rank, "toc-depth": 2}
            self.write(f"pages/api/{chapter}.ipynb", front, body)
        names = ", ".join(f"`ceta.{name}`" for name in sorted(name for _, name in self.interface))
        opening = (
            "The library is exported from these notebooks. A cell with a blue edge is its source; "
            "the others are examples and checks. Layers come lowest first.\n\n"
            f"After `import ceta_nb as ceta`, the public names are {names}."
        )
        overview = [self.relinked(opening, self.root, False), *map(tables.get, sorted(tables))]
        self.write("pages/api/index.md", {"title": "API reference"}, map(markdown, overview))

    def stage(self) -> None:
        shutil.rmtree(self.root / "pages", ignore_errors=True)
        for name in ("nbs/index.ipynb", "docs/results.md"):  # _quarto.yml names their pages
            if not (self.root / name).exists():
                sys.exit(f"The site needs {name}.")
        self.add_page(self.root / "nbs/index.ipynb")
        for path in self.lessons:
            self.add_page(path, order=int(path.name[:2]))
        readme = (self.root / "README.md").read_text(encoding="utf-8")
        for path in self.manual:  # in the order of the README's table of them
            self.add_page(path, order=readme.rfind(f"docs/{path.name}") + 1)
        self.add_reference()


def copy_katex(root: Path) -> None:
    source = Path(os.environ.get("KATEX_DIR", "/usr/share/javascript/katex"))
    if not (source / "katex.min.js").exists():
        sys.exit(
            f"KaTeX is not in {source}. Install Debian's libjs-katex, or run `npm install katex` "
            "and set KATEX_DIR to the full path of node_modules/katex/dist."
        )
    (root / "site/katex/fonts").mkdir(parents=True, exist_ok=True)
    for path in [*source.glob("katex.min.*"), *source.glob("fonts/*.woff2")]:
        shutil.copyfile(path, root / "site/katex" / path.relative_to(source))


if __name__ == "__main__":
    top = Path(__file__).resolve().parents[1]
    copy_katex(top)
    site = Site(top)
    site.stage()
    for link in site.broken:
        print(f"Broken link: {link}", file=sys.stderr)
