"""The API reference: the prose of docs/reference/, with signatures from the code."""

import base64
import re

from .cells import markdown, read_cells, split_title, write_page
from .chapters import anchor
from .entries import Entry, read_setup, split_entries
from .interface import Public, public_interface
from .pages import Site

FIRST_COLUMN = re.compile(r"^\| `[^|]+", re.MULTILINE)


def stored_figure(site: Site, public: Public) -> str:
    """Markdown for the first figure that a plot's own notebook draws with it, if there is one."""
    name = public.defined_in
    figures = (
        output["data"]["image/png"]
        for cell in read_cells(site.modules[public.module])
        for output in cell.get("outputs", ())
        if f"{name}(" in cell["source"] and "image/png" in output.get("data", {})
    )
    if not name.startswith("plot_") or not (figure := next(figures, None)):
        return ""
    path = site.root / f"pages/files/figures/{name}.png"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(base64.b64decode("".join(figure)))
    address = path.relative_to(site.root).as_posix()
    return f"![A figure from {name}](/{address})[The figure is from another example.]{{.caption}}"


def shown_entry(site: Site, entry: Entry, public: Public) -> str:
    text = FIRST_COLUMN.sub(lambda cell: re.sub("`.+?`", r"\g<0>{.name}", cell[0]), entry.text)
    notebook = site.addresses[site.modules[public.module]].partition("#")[0]
    parts = [
        f"## `{entry.name}`",
        f"```{{.python .signature}}\n{public.signature()}\n```",
        site.relinked(text, entry.page.parent).replace("```text", "```{.text .printed}"),
        site.pictures.get(entry.name.removeprefix("widgets."), ""),
        stored_figure(site, public),
        f"[How it works](/{notebook}#{anchor(public.module, public.defined_in)}){{.source}}",
    ]
    return "\n\n".join(filter(None, parts))


def add_reference(site: Site) -> None:
    folder, interface = site.root / "docs/reference", public_interface(site.root / "ceta_nb")
    if not (index := folder / "index.md").exists():
        return
    setup = (
        "<details><summary>Run these lines before the examples</summary>\n\n"
        f"```python\n{read_setup(folder)}```\n\n</details>"
    )
    title, summary, [overview] = split_title(index)
    listing = overview["source"] + "\n## Every name\n\n| Name | What it is for |\n|---|---|\n"
    for order, name in enumerate(re.findall(r"^\| \[.+\]\((.+\.md)\)", overview["source"], re.M)):
        heading, subject, [whole] = split_title(folder / name)
        opening, entries = split_entries(folder / name, whole["source"])
        entries = [entry for entry in entries if entry.name in interface]
        listing += "".join(f"| `{entry.name}` | {entry.summary} |\n" for entry in entries)
        parts = [site.relinked(opening, folder), setup]
        parts += [shown_entry(site, entry, interface[entry.name]) for entry in entries]
        front = {"title": heading, "subtitle": subject, "order": order + 1}
        write_page(site.root / site.addresses[folder / name], front, map(markdown, parts))
    write_page(
        site.root / site.addresses[index],
        {"title": title, "subtitle": summary},
        [markdown(site.relinked(listing, folder))],
    )
