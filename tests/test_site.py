"""Turning the sources into the site's pages. test_site_built.py opens the built site."""

import json
import re
import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from stage_docs import stage

from ceta_nb import Model, widgets

ROOT = Path(__file__).resolve().parents[1]


def copy_of_repository(folder):
    """A copy without what git ignores."""
    patterns = [line.strip("/*") for line in (ROOT / ".gitignore").read_text().split()]
    at_top = shutil.ignore_patterns(".git", *patterns)

    def ignored(folder, names):
        return at_top(folder, names) if Path(folder) == ROOT else ["__pycache__"]

    return Path(shutil.copytree(ROOT, folder / "copy", ignore=ignored))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return stage(copy_of_repository(tmp_path_factory.mktemp("site")))


def test_every_link_between_the_sources_leads_to_a_file(site):
    assert site.broken == []
    assert len(site.addresses) > 100
    assert all((site.root / page.partition("#")[0]).is_file() for page in site.addresses.values())


def test_the_readme_lists_every_page_of_the_manual_and_so_orders_the_menu(site):
    listed = re.findall(
        r"^\| \[.+\]\(docs/([\w-]+\.md)\) \|", (ROOT / "README.md").read_text("utf-8"), re.M
    )
    assert sorted(listed) == [path.name for path in site.manual], "Give each a row under Manual."


def test_every_link_to_a_heading_of_a_page_leads_to_one():
    def headings(page):
        titles = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.M)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("benchmarks/*.md")]
    links = [
        (source, (source.parent / name) if name else source, heading)
        for source in [*pages, *ROOT.glob("nbs/**/*.ipynb")]
        for name, heading in re.findall(
            r"\]\(([\w./-]+\.md|)#([\w-]+)\)", source.read_text("utf-8")
        )
        if name or source in pages
    ]
    assert len(links) > 100
    assert [link for link in links if link[2].lower() not in headings(link[1])] == []


def stage_lesson(root, *cells):
    """The cells of a lesson's page, and the broken links, in a repository of one module."""
    code = new_code_cell("#| export\ndef plot_it(): ...")
    sources = {
        "nbs/index.ipynb": [new_markdown_cell("# Home")],
        "nbs/api/plots/it.ipynb": [new_markdown_cell("# It"), code],
        "nbs/lessons/07_x.ipynb": [new_markdown_cell('# 7. Why: "x"?\n\n> Because.'), *cells],
    }
    texts = {name: nbformat.writes(new_notebook(cells=each)) for name, each in sources.items()}
    texts |= {
        "docs/results.md": "# Results",
        "README.md": "",
        "ceta_nb/__init__.py": '__version__ = "1.2"',
    }
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    site = stage(root)
    front, _, _, *staged = nbformat.read(root / "pages/lessons/07_x.ipynb", 4).cells
    assert r'title: "7. Why: \"x\"?"' in front.source and 'subtitle: "Because."' in front.source
    return staged, site.broken


def test_links_and_names_lead_to_pages_but_code_is_left_alone(tmp_path):
    text = "[a](../../docs/results.md#Top) `plot_it` [b](gone.md)\n```\nx[0](y) `plot_it`\n```"
    [cell], broken = stage_lesson(tmp_path, new_markdown_cell(text))
    assert cell.source == (
        "[a](/pages/results.md#top) [`plot_it`](/pages/api/plots.ipynb#ceta_nb-plots-it-plot_it) "
        "[b](gone.md)\n```\nx[0](y) `plot_it`\n```"
    )
    assert set(broken) == {"gone.md, from nbs/lessons/"}


def test_outputs_that_a_page_cannot_show_are_replaced_or_left_out(tmp_path):
    widget = {"application/vnd.jupyter.widget-view+json": {}, "text/plain": "<Box: a widget>"}
    outputs = [
        new_output("stream", name="stderr", text=" 40%|██  | 4/10"),
        new_output("display_data", {"text/plain": "<Axes: >"}),
        new_output("display_data", widget),
        new_output("display_data", {"text/html": "<p>$5</p>"}),
        new_output("stream", name="stdout", text="kept"),
    ]
    cells = new_code_cell("#| hide\nsecret()"), new_code_cell("#| slow\nrun()", outputs=outputs)
    exported = new_code_cell("#| export\nregister()", outputs=outputs)
    [cell, exported], _ = stage_lesson(tmp_path, *cells, exported)
    assert exported.outputs == []
    note, table, printed = cell.outputs
    assert cell.source == "run()" and printed.text == "kept"
    assert "shows a widget" in note.data["text/markdown"]
    assert table.data == {"text/markdown": "````{=html}\n<p>$5</p>\n````"}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("raised $5 and spent $3, so each `$` is", r"raised \$5 and spent \$3, so each `$` is"),
        ("$2PR$ and $a +\nb$ cost \\$1", "$2PR$ and $a +\nb$ cost \\$1"),
        ("$5\n\nand US$", "\\$5\n\nand US\\$"),
    ],
)
def test_a_price_is_not_taken_for_maths(tmp_path, text, shown):
    [cell], _ = stage_lesson(tmp_path, new_markdown_cell(text))
    assert cell.source == shown


def test_each_widget_has_a_picture_and_each_lesson_shows_those_that_it_calls(site):
    assert set(site.pictures) == set(widgets.__all__)
    pages = "".join((site.root / site.addresses[path]).read_text("utf-8") for path in site.lessons)
    assert set(re.findall(r"docs/pictures/(\w+)\.png\)\{\.widget", pages)) == set(site.pictures)


def test_a_public_name_leads_to_the_reference_which_has_its_signature(site):
    text = site.relinked("`model.save`, `plot_bound`", site.root)
    assert "(/pages/reference/model.md#modelsave)" in text
    assert "(/pages/reference/plots.md#plotsplot_bound)" in text
    page = (site.root / "pages/reference/model.md").read_text("utf-8")
    assert '\nmodel.evaluate(corpus, *, negative="auto") -> Scores\n' in page
    assert Model.evaluate.__doc__.splitlines()[0] in page and "| `labels`{.name} |" in page


def test_every_page_is_in_the_menu_and_every_module_and_name_in_an_index(site):
    menu = (ROOT / "_quarto.yml").read_text("utf-8").partition("sidebar:")[2]
    globs = re.findall(r"(?:href|contents): ([\w./*]+)", menu)
    listed = {path for glob in globs for path in site.root.glob(glob)}
    sources = [*site.lessons, *site.manual, *site.modules.values()]
    assert {site.root / site.addresses[path].partition("#")[0] for path in sources} <= listed
    overview = (site.root / "pages/api/index.md").read_text("utf-8")
    assert [module for module in site.modules if f"[`{module}`]" not in overview] == []
    names = json.loads((site.root / "pages/files/names.json").read_bytes())
    assert {each["name"] for each in names} == set(site.interface)


def test_no_page_keeps_a_link_by_a_path_in_the_repository(site):
    pages = {path.name: path.read_text("utf-8") for path in site.root.glob("pages/**/*.md")}
    assert [name for name, text in pages.items() if re.search(r"\]\([\w.][^):]*\.md\b", text)] == []


def test_a_lesson_to_download_links_to_nothing_beside_it(tmp_path):
    text = "[a](../../docs/results.md#Top) [b](../api/plots/it.ipynb) [c](#Here) `plot_it` $5"
    stage_lesson(tmp_path, new_markdown_cell(text))
    copy = json.loads((tmp_path / "pages/files/lessons/07_x.ipynb").read_bytes())
    nbformat.validate(copy)
    *_, install, prose = (cell["source"] for cell in copy["cells"])
    assert "%pip install --quiet {{site}}pages/files/ceta_nb-1.2-py3-none-any.whl" in install
    assert prose == (
        "[a]({{site}}pages/results.html#top) [b]({{site}}pages/api/plots.html#ceta_nb-plots-it) "
        "[c](#Here) `plot_it` $5"
    )
