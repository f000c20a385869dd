"""The site. Staging is tested everywhere; `pytest -m site` also builds it and opens every page.

That needs Quarto, KaTeX and Chromium (see docs/site.md), and leaves the site and a screenshot of
each page in pytest's temporary folder (see `--basetemp`).
"""

import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch
from urllib.parse import unquote, urldefrag

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
HOME = "http://localhost/project/"  # in a folder, as on GitHub Pages; `serve` answers it from disk

SURVEY = r"""() => {
  const all = selector => [...document.querySelectorAll(selector)];
  const prose = document.querySelector("main").cloneNode(true);
  prose.querySelectorAll("pre, code, style, .katex, .cell-output").forEach(e => e.remove());
  const found = pattern => prose.textContent.match(pattern) ?? [];
  const shows = e => e.textContent.trim() || e.querySelector("img, svg");
  return {
    ids: all("[id]").map(e => e.id),
    links: all("a[href]").map(e => e.href),
    faults: {
      "raw TeX": [
        ...found(/\\[a-zA-Z]{2,}|\\[([]|\$\$|\$[^\s$\d][^$\n]*\$/g),
        ...all(".math").filter(e => !e.querySelector(".katex")).map(e => e.textContent),
        ...all(".katex [mathcolor='#cc0000']").map(e => e.textContent),  // an unknown command
      ],
      "raw Markdown": found(/:::|\]\(\S+\)|\]\{[.#]|\|--+|\b[A-Z]+-RESULTS\b/g),
      "number read as a list": all("main ol[start]").map(e => e.textContent.slice(0, 100)),
      "raw directive": all("pre").flatMap(e => e.textContent.match(/^#\|.*/gm) ?? []),
      "empty output": all(".cell-output").filter(e => !shows(e)).map(e => e.outerHTML),
      "error output": all(".cell-output-error").map(e => e.textContent),
      "broken image": all("img").filter(e => !e.naturalWidth).map(e => e.src.slice(0, 100)),
      "sideways scrolling": document.documentElement.scrollWidth > innerWidth ? ["page"] : [],
    },
  };
}"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy of the repository, without what git ignores."""
    patterns = [line.strip("/*") for line in (ROOT / ".gitignore").read_text().split()]
    at_top = shutil.ignore_patterns(".git", *patterns)

    def ignored(folder, names):
        return at_top(folder, names) if Path(folder) == ROOT else ["__pycache__"]

    return Path(shutil.copytree(ROOT, tmp_path_factory.mktemp("site") / "copy", ignore=ignored))


def stage(root):
    with patch.object(sys, "path", [str(ROOT / "tools"), *sys.path]):  # as when it is a script
        return runpy.run_path(str(ROOT / "tools/stage_docs.py"))["stage"](root)


def test_every_link_between_the_sources_leads_to_a_file(checkout):
    site = stage(checkout)
    assert site.broken == []
    assert len(site.addresses) > 100
    assert all((checkout / page.partition("#")[0]).is_file() for page in site.addresses.values())


def stage_lesson(root, *cells):
    """The cells of a lesson's page, and the broken links, in a repository of one module."""
    code = new_code_cell("#| export\ndef plot_it(): ...")
    sources = {
        "nbs/index.ipynb": [new_markdown_cell("# Home")],
        "nbs/api/plots/it.ipynb": [new_markdown_cell("# It"), code],
        "nbs/lessons/07_x.ipynb": [new_markdown_cell('# 7. Why: "x"?\n\n> Because.'), *cells],
    }
    texts = {name: nbformat.writes(new_notebook(cells=each)) for name, each in sources.items()}
    texts |= {"docs/results.md": "# Results", "README.md": "", "ceta_nb/__init__.pyi": ""}
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    site = stage(root)
    front, _, *staged = nbformat.read(root / "pages/lessons/07_x.ipynb", 4).cells
    assert r'title: "7. Why: \"x\"?"' in front.source and 'subtitle: "Because."' in front.source
    return staged, site.broken


def test_links_and_names_lead_to_pages_but_code_is_left_alone(tmp_path):
    text = "[a](../../docs/results.md#top) `plot_it` [b](gone.md)\n```\nx[0](y) `plot_it`\n```"
    [cell], broken = stage_lesson(tmp_path, new_markdown_cell(text))
    assert cell.source == (
        "[a](/pages/results.md#top) [`plot_it`](/pages/api/plots.ipynb#ceta_nb-plots-it-plot_it) "
        "[b](gone.md)\n```\nx[0](y) `plot_it`\n```"
    )
    assert broken == ["gone.md, from nbs/lessons/"]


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
    assert "**Box** is a live widget" in note.data["text/markdown"]
    assert table.data == {"text/markdown": "````{=html}\n<p>$5</p>\n````"}


@pytest.fixture(scope="module")
def built(checkout):
    shutil.rmtree(checkout / "pages", ignore_errors=True)  # as in a fresh clone
    (checkout / "index.ipynb").unlink(missing_ok=True)
    done = subprocess.run([checkout / "tools/site"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return checkout / "_site"


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.fail("The site tests need Chromium on the PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_page(viewport={"width": 1400, "height": 1000})
        browser.close()


def file_at(folder, url):
    """The file that the site serves at this address, or None."""
    path = folder / unquote(url.removeprefix(HOME).partition("?")[0])
    path = path / "index.html" if path.is_dir() else path
    return path if url.startswith(HOME) and path.is_file() else None


def serve(page, folder):
    """Answer every request from `folder`, with no network. The list fills with what goes wrong."""
    faults = []

    def answer(route):
        if path := file_at(folder, route.request.url):
            route.fulfill(path=path)
        else:
            faults.append(f"{page.url}: request for {route.request.url}")
            route.abort()

    page.route("**/*", answer)
    page.on("pageerror", lambda error: faults.append(f"{page.url}: script error: {error}"))
    return faults


def faults_of(page, folder):
    """Open every page, then follow each link within the site and each entry of its search index."""
    faults, ids, links = serve(page, folder), {}, {}
    for path in sorted(folder.rglob("*.html")):
        name = path.relative_to(folder).as_posix()
        page.goto(HOME + name)
        page.screenshot(path=folder.parent / "screenshots" / f"{name}.png")
        survey = page.evaluate(SURVEY)
        ids[path], links[name] = set(survey["ids"]), survey["links"]
        for kind, found in survey["faults"].items():
            faults += [f"{name}: {kind}: {each}" for each in found]
    index = json.loads((folder / "search.json").read_bytes())
    links["search.json"] = [HOME + entry["href"] for entry in index]
    for name, urls in links.items():
        for url in sorted({url for url in urls if url.startswith("http://localhost/")}):
            address, fragment = urldefrag(url)
            target = file_at(folder, address)
            if not target or (fragment and unquote(fragment) not in ids.get(target, ())):
                faults.append(f"{name}: broken link: {url}")
    return sorted(set(faults))


@pytest.mark.site
def test_the_survey_finds_each_kind_of_fault(page, tmp_path):
    (folder := tmp_path / "site").mkdir()
    (folder / "search.json").write_text('[{"href": "index.html#lost"}]')
    (folder / "index.html").write_text(r"""<main id="top"><a href="#top">fine</a>
        <a href="gone.html">1</a> <a href="#nowhere">2</a> <a href="/index.html">3</a>
        $x$ <span class="math">y^2</span> ::: <pre>#| export</pre> <div class="cell-output"> </div>
        <div class="cell-output-error">!</div> <img src="gone.png"> <script>fail()</script>
        <p style="width: 2000px">wide</p> <ol start="100"><li>So</li></ol></main>""")
    faults = "\n".join(faults_of(page, folder))
    kinds = {"broken link": 4, "raw TeX": 2} | dict.fromkeys(
        ["raw Markdown", "raw directive", "empty output", "error output", "broken image"], 1
    )
    kinds |= dict.fromkeys(["request for", "script error", "sideways scrolling", "as a list"], 1)
    assert {kind: faults.count(kind) for kind in kinds} == kinds


@pytest.mark.site
def test_no_page_has_a_broken_link_raw_tex_or_an_empty_output(page, built):
    faults = faults_of(page, built)
    assert not faults, "\n".join(faults)


@pytest.mark.site
def test_the_sidebar_has_every_lesson_in_order_and_each_shows_its_figures(page, built):
    serve(page, built)
    page.goto(HOME)
    links = page.locator("#quarto-sidebar a[href]").evaluate_all("all => all.map(a => a.href)")
    lessons = sorted(ROOT.glob("nbs/lessons/*.ipynb"))
    addresses = [f"{HOME}pages/lessons/{path.stem}.html" for path in lessons]
    assert [link for link in links if "/lessons/" in link] == addresses != []
    assert {f"{HOME}pages/results.html", f"{HOME}pages/api/"} <= set(links)
    for path, address in zip(lessons, addresses, strict=True):
        page.goto(address)
        cells = nbformat.read(path, 4).cells
        solutions = sum('code-summary: "Solution"' in cell.source for cell in cells)
        assert page.locator(".cell-output img").count() > 0, f"{path.name} has no stored figure"
        assert (
            page.locator("details:not([open]) > summary:text-is('Solution')").count() == solutions
        )
        assert page.locator(".answer .cell-output:visible").count() == 0


@pytest.mark.site
def test_opening_a_solution_shows_what_it_printed(page, built):
    serve(page, built)
    page.goto(f"{HOME}pages/lessons/02_distant_supervision.html")
    solution = page.locator(".answer:has(.cell-output)").first
    expect(solution.locator(".cell-output")).to_be_hidden()
    solution.locator("summary").click()
    expect(solution.locator(".cell-output")).to_be_visible()


@pytest.mark.site
def test_search_leads_to_a_page_with_typeset_maths(page, built):
    faults = serve(page, built)
    page.goto(HOME)
    page.locator("#quarto-search button").click()
    page.locator(".aa-Input").fill("smallest counterexample")
    page.locator(".search-result-link[href*='04_theorem']").first.click()
    expect(page.locator("h1.title")).to_contain_text("Theorem 1")
    expect(page.locator(".katex-display").first).to_be_visible()
    assert page.evaluate("document.fonts.load('italic 1em KaTeX_Math').then(all => all.length)")
    assert faults == []
