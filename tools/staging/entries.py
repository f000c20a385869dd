"""Read docs/reference/, which has an entry for each public name."""

import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Entry:
    name: str  # such as ceta.fit, or Model.save
    page: Path
    text: str  # all that lies under its heading

    @property
    def anchor(self) -> str:
        """The id that Quarto and git hosts give its heading."""
        return self.name.lower().replace(".", "")

    @property
    def summary(self) -> str:
        """Its first sentence."""
        return re.split(r"(?<=\.)\s", self.text, maxsplit=1)[0]

    @property
    def spellings(self) -> list[str]:
        """The ways in which other pages name it."""
        owner, _, name = self.name.partition(".")
        if owner[0].isupper():
            return [self.name, f"{owner.lower()}.{name}"]
        whole = f"ceta_nb.{self.name.removeprefix('ceta.')}"
        return [self.name, whole, *[name] * bool(re.search("_|^[A-Z]", name))]


def split_entries(page: Path, text: str) -> tuple[str, list[Entry]]:
    """What comes before the first entry, and the entries."""
    opening, *parts = re.split(r"^## `(.+)`\n", text, flags=re.MULTILINE)
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return opening, [Entry(name, page, body.strip()) for name, body in pairs]


def read_entries(folder: Path) -> list[Entry]:
    pages = {page: page.read_text(encoding="utf-8") for page in sorted(folder.glob("*.md"))}
    return [entry for page, text in pages.items() for entry in split_entries(page, text)[1]]


def read_setup(folder: Path) -> str:
    """The code that the examples take as run: the first block of the reference's index."""
    index = (folder / "index.md").read_text(encoding="utf-8")
    return index.partition("```python\n")[2].partition("```")[0]
