"""Give each source a page, and lead links and the library's names to those pages.

Sources link to each other by their paths in the repository, as a git host needs. Any other file
that they name is copied in.
"""

import re
import shutil
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from .cells import Cell, markdown, public_names, read_cells, shown_code, split_title, write_page
from .chapters import anchor, chapter_of
from .downloads import SITE, standalone, wheel_address
from .entries import read_topics
from .interface import public_interface

SHOWN_BY_BROWSERS = {".png", ".svg", ".jpg", ".gif", ".pdf", ".json", ".txt"}
INLINE = re.compile(
    r"(?P<verbatim>^ *```.*?^ *```|\$\$.*?\$\$)"
    r"|(?P<label>\[(?:[^][`]|`[^`]*`)*\])\((?P<target>[^)\s]+)\)"
    r"|`(?P<code>[^`\n]+)`(?P<name>\{\.name\})?"
    r"|\\\$|\$(?!\s)(?:(?!\n\n)[^$`])+(?<!\s)\$(?!\d)"  # an escaped dollar, or maths
    r"|(?P<dollar>\$)"
    r"|(?P<heading>^#+ [^\n]*)",
    re.MULTILINE | re.DOTALL,
)
TOP_PAGES = ("choosing.md", "results.md")  # _quarto.yml names them
WHEEL_MARK = "<!-- wheel -->"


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
        self.addresses |= {root / "docs" / name: f"pages/{name}" for name in TOP_PAGES}
        self.reference = root / "docs/reference/index.md"
        if self.reference.exists():
            self.addresses[self.reference] = "pages/reference/index.md"
        self.topics, self.interface = (
            read_topics(self.reference),
            public_interface(root / "ceta_nb"),
        )
        self.wheel = wheel_address(root)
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
        for topic in self.topics:  # a public name leads to the reference, and not to its source
            for entry in topic.entries:
                self.symbols |= dict.fromkeys(entry.spellings, f"{topic.address}#{entry.anchor}")
        self.pictures = dict(self._widget_pictures())

    def _widget_pictures(self) -> Iterator[tuple[str, str]]:
        """Each widget's name, and Markdown for its picture, with its summary as caption."""
        for entry in self.interface.values():
            name = entry.name.removeprefix("widgets.")
            if (path := self.root / f"docs/pictures/{name}.png").exists():
                yield name, (
                    f"![A picture of the widget {name}](/{self.address(path)}){{.widget}}"
                    f"[{entry.summary} This is a picture of "
                    f"[`{name}`](/{self.symbols[entry.name]}), on synthetic data. "
                    "Run it in Jupyter to use it.]{.caption}"
                )  # fmt: skip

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

    def relinked(self, text: str, folder: Path, demote: bool = False, quarto: bool = True) -> str:
        """Markdown written in `folder`, with its links led to pages.

        For Quarto the library's names become links too, and a dollar that is no maths is escaped.
        """

        def change(found: re.Match[str]) -> str:
            if found["heading"]:
                return "#" * demote + found[0]
            if quarto and found["dollar"]:
                return r"\$"
            if quarto and found["code"] in self.symbols and not found["name"]:
                return f"[{found[0]}](/{self.symbols[found['code']]})"
            if quarto and (found["target"] or "").startswith("#"):
                return f"{found['label']}({found['target'].lower()})"
            if not found["target"] or re.match(r"#|\w+:", found["target"]):
                return found[0]
            name, mark, fragment = found["target"].partition("#")
            path = (folder / unquote(name)).resolve()
            if not path.exists() or not path.is_relative_to(self.root):
                self.broken.append(f"{name}, from {folder.relative_to(self.root).as_posix()}/")
                return found[0]
            address = self.address(path)
            if mark and not address.startswith("pages/files/"):  # a copy has no #L12 to go to
                # Only Jupyter keeps a heading's capitals.
                address = f"{address.partition('#')[0]}#{fragment.lower()}"
            return f"{found['label']}(/{address})"

        return INLINE.sub(change, text)

    def shown(
        self, cells: list[Cell], folder: Path, module: str = "", demote: bool = False
    ) -> Iterator[Cell]:
        for cell in cells:
            if cell["cell_type"] == "markdown":
                yield cell | {"source": self.relinked(cell["source"], folder, demote)}
            elif cell["cell_type"] == "code" and (code := shown_code(cell, self.pictures)):
                if names := public_names(cell["source"]):
                    yield markdown("".join(f"[]{{#{anchor(module, name)}}}" for name in names))
                yield code

    def _download_button(self, lesson: Path) -> Cell:
        address = f"pages/files/lessons/{lesson.name}"
        relinked = partial(self.relinked, folder=lesson.parent, quarto=False)
        (self.root / address).parent.mkdir(parents=True, exist_ok=True)
        (self.root / address).write_text(standalone(lesson, relinked, self.wheel), "utf-8")
        link = f'<a class="download" data-lesson="../../{address}" download="{lesson.name}">'
        return markdown(f"{link}Download this lesson</a>")

    def _wheel_offer(self) -> str:
        return (
            f"This site holds [the wheel]({self.wheel}), so pip can take it from here:\n\n"
            f"```{{.with-address}}\npython -m pip install {SITE}{self.wheel}\n```"
        )

    def add_page(self, path: Path, **front: Any) -> None:
        title, summary, cells = split_title(path)
        body = [
            cell | {"source": cell["source"].replace(WHEEL_MARK, self._wheel_offer())}
            if path.name == "index.ipynb"
            else cell
            for cell in self.shown(cells, path.parent)
        ]
        if path in self.lessons:
            title = f"{int(path.name[:2])}. " + re.sub(r"^(Lesson )?\d+[.:] ", "", title)
            body.insert(0, self._download_button(path))
        front |= {"title": title, "subtitle": self.relinked(summary, path.parent)}
        write_page(self.root / self.addresses[path], front, body)
