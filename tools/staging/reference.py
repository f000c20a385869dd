"""The API reference: each public name's signature and docstring, and its example."""

import base64
import json
import re

from .cells import markdown, read_cells, split_title, write_page
from .chapters import anchor
from .entries import PAGE, Entry, read_setup
from .interface import Public
from .pages import Site

ARGUMENT = re.compile(r"^(\*{0,2}\w+(?:, \*{0,2}\w+)*): (.+(?:\n +.+)*)\n?", re.MULTILINE)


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


def _table(heading: str, rows: list[tuple[str, str]]) -> str:
    cells = [(names, " ".join(meaning.split()).replace("|", r"\|")) for names, meaning in rows]
    lines = "".join(f"\n| {names} | {meaning} |" for names, meaning in cells)
    return f"| {heading} | Meaning |\n|---|---|{lines}" if rows else ""


def described(public: Public) -> str:
    """The docstring as Markdown, with a table of the arguments and one of the attributes.

    An argument is explained by a comment beside it, or by a line `name: meaning` in the docstring.
    """
    arguments = [
        (re.sub(r"[*\w]+", r"`\g<0>`{.name}", names), meaning)
        for names, meaning in [*public.comments, *ARGUMENT.findall(public.docstring)]
    ]
    attributes = [
        (f"`{name}`{{.name}}", f"`{kind}`" + (f": {meaning}" if meaning else ""))
        for name, kind, meaning in public.attributes
    ]
    prose = ARGUMENT.sub("\n", public.docstring)
    return f"{prose}\n\n{_table('Argument', arguments)}\n\n{_table('Attribute', attributes)}"


def shown_entry(site: Site, entry: Entry) -> str:
    public, folder = site.interface[entry.name], site.reference.parent
    notebook = site.addresses[site.modules[public.module]].partition("#")[0]
    names = (
        [] if public.defined_in.startswith("_") else [public.defined_in]
    )  # a private base has no anchor
    parts = [
        f"## `{entry.name}`",
        f"```{{.python .signature}}\n{public.signature()}\n```",
        site.relinked(described(public), folder),
        site.relinked(entry.text, folder).replace("```text", "```{.text .printed}"),
        site.pictures.get(entry.name.removeprefix("widgets."), ""),
        stored_figure(site, public),
        f"[How it works](/{notebook}#{anchor(public.module, *names)}){{.source}}",
    ]
    return "\n\n".join(filter(None, parts))


def write_names(site: Site) -> None:
    """The public names, which site/search.js puts before all other results."""
    names = [
        {
            "name": entry.name,
            "address": f"{topic.address.removesuffix('.md')}.html#{entry.anchor}",
            "summary": re.sub(r"`|\[|\]\(\S+\)", "", site.interface[entry.name].summary),
        }
        for topic in site.topics
        for entry in topic.entries
    ]
    (site.root / "pages/files/names.json").write_text(json.dumps(names), encoding="utf-8")


def add_reference(site: Site) -> None:
    if not site.topics:
        return
    write_names(site)
    index, folder = site.addresses[site.reference], site.reference.parent
    setup = (
        f"Some [common arguments](/{index}#common-arguments) are explained only once.\n\n"
        "<details><summary>Run these lines before the examples</summary>\n\n"
        f"```python\n{read_setup(site.reference)}```\n\n</details>"
    )
    title, summary, [whole] = split_title(site.reference)
    listing = [site.relinked(PAGE.split(whole["source"])[0], folder)]
    for order, topic in enumerate(site.topics, 1):
        parts = [site.relinked(topic.opening, folder), setup]
        parts += [shown_entry(site, entry) for entry in topic.entries]
        subject = site.relinked(topic.subject, folder)
        front = {"title": topic.title, "subtitle": subject, "order": order}
        write_page(site.root / topic.address, front, map(markdown, parts))
        rows = [(f"`{each.name}`", site.interface[each.name].summary) for each in topic.entries]
        listing += [f"## {topic.title}", site.relinked(_table("Name", rows), folder)]
    write_page(site.root / index, {"title": title, "subtitle": summary}, map(markdown, listing))
