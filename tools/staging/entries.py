"""Read docs/reference/index.md, which gives each public name a page and an example."""

import re
from dataclasses import dataclass
from pathlib import Path

PAGE = re.compile(r"^<!-- page: ([\w-]+) -->\s+## (.+)\s+> (.+)\n", re.MULTILINE)
ENTRY = re.compile(r"^### `(.+)`\n", re.MULTILINE)


@dataclass(frozen=True)
class Entry:
    name: str  # such as ceta.fit, or Model.save
    text: str  # all that lies under its heading

    @property
    def anchor(self) -> str:
        """The id that Quarto and git hosts give its heading."""
        return self.name.lower().replace(".", "")

    @property
    def spellings(self) -> list[str]:
        """The ways in which other pages name it."""
        owner, _, name = self.name.partition(".")
        if owner[0].isupper():
            return [self.name, f"{owner.lower()}.{name}"]
        whole = f"ceta_nb.{self.name.removeprefix('ceta.')}"
        return [self.name, whole, *[name] * bool(re.search("_|^[A-Z]", name))]


@dataclass(frozen=True)
class Topic:
    """One page of the reference."""

    address: str
    title: str
    subject: str
    opening: str
    entries: list[Entry]


def _topic(name: str, title: str, subject: str, text: str) -> Topic:
    opening, *parts = ENTRY.split(text)
    entries = [
        Entry(each, body.strip()) for each, body in zip(parts[::2], parts[1::2], strict=True)
    ]
    return Topic(f"pages/reference/{name}.md", title, subject, opening, entries)


def read_topics(index: Path) -> list[Topic]:
    _, *parts = PAGE.split(index.read_text(encoding="utf-8") if index.exists() else "")
    return [_topic(*parts[start : start + 4]) for start in range(0, len(parts), 4)]


def read_setup(index: Path) -> str:
    """The code that the examples take as run, which is the first block."""
    return index.read_text(encoding="utf-8").partition("```python\n")[2].partition("```")[0]
