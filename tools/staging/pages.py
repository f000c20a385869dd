"""Give each source a page, and lead links and the library's names to those pages.

Sources link to each other by their paths in the repository, as a git host needs. Any other file
that they name is copied in.
"""

import re
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from .cells import Cell, markdown, public_names, read_cells, shown_code, split_title, write_page
from .chapters import anchor, chapter_of

SHOWN_BY_BROWSERS = {".png", ".svg", ".jpg", ".gif", ".pdf", ".json", ".txt"}
INLINE = re.compile(
    r"(?P<verbatim>^ *```.*?^ *```|\$\$.*?\$\$)"
    r"|(?P<label>\[(?:[^][`]|`[^`]*`)*\])\((?P<target>[^)\s]+)\)"
    r"|`(?P<code>[^`\n]+)`"
    r"|(?P<heading>^#+ [^\n]*)",
    re.MULTILINE | re.DOTALL,
)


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
        package = (root / "ceta_nb/__init__.pyi").read_text(encoding="utf-8")
        self.interface = re.findall(r"from \.(\S+) import (\w+) as", package)
        for module, name in self.interface:
            self.symbols[f"ceta.{name}"] = self.symbols[f"ceta_nb.{module}.{name}"]

    def address(self, path: Path) -> str:
        """Where a file or folder of the repository is on the site. It is added if need be."""
        if path not in self.addresses:
            name = path.relative_to(self.root).as_posix()
            page = f"pages/more/{re.sub(r'[^a-z0-9]+', '-', name.lower())}.md"
            if path.is_dir():
                self.addresses[path] = page
                inside = sorted(each.name for each in path.iterdir() if each.name[0] not in "._")
                listing = "\n".join(f"- [`{each}`]({quote(each)})" for each in inside)
                write_page(
                    self.root / page, {"title": f"`{name}/`"}, self.shown([markdown(listing)], path)
                )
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

    def add_page(self, path: Path, **front: Any) -> None:
        title, summary, cells = split_title(path)
        if path in self.lessons:
            title = f"{int(path.name[:2])}. " + re.sub(r"^(Lesson )?\d+[.:] ", "", title)
            href = f"../../{self.copy(path)}"  # here Quarto leaves a leading / as it is
            front["code-links"] = [{"text": "Download", "icon": "journal-code", "href": href}]
        front |= {"title": title, "subtitle": self.relinked(summary, path.parent, False)}
        write_page(self.root / self.addresses[path], front, self.shown(cells, path.parent))
