"""The explorer in Chromium, as a saved file and in real JupyterLab: `pytest -m browser`."""

import re

import pytest
from explored import AWKWARD, graph_of, staff, statement, story
from lab import jupyter_lab, run_all, write_notebook
from playwright.sync_api import expect

import ceta_nb as ceta
from ceta_nb.graph.explorer import page as saving
from ceta_nb.graph.explorer.looks import look_of

pytestmark = pytest.mark.browser

CELL = """
from pathlib import Path
import ceta_nb as ceta
from ceta_nb import widgets

widgets.graph_explorer(ceta.open_graph(Path("chosen.txt").read_text()))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explorer", numbered=False)
    write_notebook(folder / "explore.ipynb", [CELL])
    return folder


@pytest.fixture(scope="module")
def lab(folder):
    with jupyter_lab(folder) as lab:
        yield lab


@pytest.fixture(scope="module")
def notebook(lab):
    return lab.open("explore.ipynb", width=1366, height=1000)


class Explorer:
    def __init__(self, page):
        self.page, self.root = page, page.locator(".ceta-explorer")
        self.card, self.canvas = page.locator(".ceta-side"), page.locator(".ceta-canvas")

    def shows(self, text):
        expect(self.root).to_contain_text(text, timeout=20_000)
        expect(self.root).to_have_attribute("aria-busy", "false")

    def press(self, keys, then):
        for key in keys.split():
            self.page.keyboard.press(key)
        self.shows(then)

    def button(self, name):
        return self.root.get_by_role("button", name=name)

    def search(self, text, then):
        self.root.get_by_role("searchbox").fill(text)
        self.press("Enter", then)

    def drawing(self, script, argument=None):
        """What a function of Cytoscape's instance gives."""
        return self.canvas.evaluate(f"(el, x) => ({script})(el._cyreg.cy, x)", argument)

    def labels(self, group):
        return sorted(self.drawing(f"cy => cy.{group}().map(each => each.data('label'))"))

    def has_white_names(self):
        for _ in range(200):
            if self.drawing("cy => cy.nodes()[0].style('color')") == "rgb(255,255,255)":
                return
            self.page.wait_for_timeout(100)
        pytest.fail("the names kept their colour")

    def click(self, label):
        """Click the node or the arrow with this label, where it is drawn."""
        place = """(cy, label) => {
            const each = cy.filter(each => each.data('label') === label)[0];
            return each.isNode() ? each.renderedPosition() : each.renderedMidpoint();
        }"""
        self.canvas.click(position=self.drawing(place, label))


@pytest.fixture
def in_file(lab, folder, request):
    """Opens a graph's file with no network, and at the end checks that nothing went wrong."""
    path, troubles = folder / f"{re.sub(r'[^a-z_]', '', request.node.name)}.html", []
    page = lab.browser.new_page(viewport={"width": 1280, "height": 760}, offline=True)
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda asked: asked.url == path.as_uri() or troubles.append(asked.url))

    def opened(rows):
        (graph_of(rows) if rows else ceta.Graph()).save(path)
        page.goto(path.as_uri())
        (explorer := Explorer(page)).shows("Click an entity")
        return explorer

    yield opened
    page.screenshot(path=path.with_suffix(".png"), full_page=True)
    page.close()
    assert not troubles


@pytest.fixture
def in_widget(notebook, folder, request):
    """Opens a new graph's widget. Its `graph` is another connection to the same folder."""
    name = re.sub(r"[^a-z_]", "", request.node.name)

    def opened(rows):
        (explorer := Explorer(notebook)).graph = graph_of(rows, folder / name)
        (folder / "chosen.txt").write_text(name)
        notebook.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
        expect(explorer.root).to_have_count(0)
        run_all(notebook)
        expect(explorer.root).to_be_visible()
        explorer.shows("Click an entity")
        explorer.card.get_by_text("Click an entity").click()
        return explorer

    yield opened
    notebook.screenshot(path=folder / f"{name}.png")


@pytest.fixture(params=["in_file", "in_widget"])
def opened(request):
    return request.getfixturevalue(request.param)


def test_search_neighbours_filters_and_evidence(opened):
    explorer = opened(story())
    explorer.search("looms INC", "Also written")
    assert explorer.labels("nodes") == ["Ada Quill", "Orrin Looms", "Tomas Reil", "Velmora"]
    explorer.click("founded")
    explorer.shows("a.pdf, page 3, line 1")
    explorer.shows("1.txt, line 12")
    expect(explorer.card.locator("mark")).to_have_text(["Ada Quill", "Orrin Looms"] * 2)
    explorer.click("Ada Quill")
    explorer.shows("2 facts")
    assert explorer.labels("edges") == ["based_in", "born_in", "founded", "works_at"]
    explorer.press("o", "5 facts")
    explorer.root.get_by_label("Relation").select_option("based_in")
    explorer.shows("2 facts")
    explorer.root.get_by_role("slider").fill("0.7")
    explorer.shows("1 fact")
    assert explorer.labels("nodes") == ["The Mill", "Tolmouth"]
    explorer.root.get_by_role("slider").fill("1")
    explorer.shows("No fact passes the filters")
    explorer.search("nobody", "No entity has that")


def test_a_large_graph_is_shown_a_page_at_a_time(opened):
    explorer = opened(staff(700))
    explorer.shows("A part of the graph")
    explorer.search("firm 3", "of 100")
    first = explorer.labels("nodes")
    explorer.press("PageDown", f"Facts {len(first)} to")
    assert set(first) & set(explorer.labels("nodes")) == {"Firm 3"}
    explorer.press("PageUp", "Facts 1 to")
    assert explorer.labels("nodes") == first and len(first) <= 41


def test_names_stay_text(opened):
    explorer = opened([statement(name, name, "Orrin", document=name) for name in AWKWARD])
    for name in AWKWARD:
        explorer.search(name, "1 fact")
        expect(explorer.card.locator("h3")).to_have_text(name)
        explorer.press("ArrowRight", f"{name}, line 1")
        expect(explorer.card.locator("blockquote p")).to_have_text(
            f"{name} {name.replace('_', ' ')} Orrin."
        )
        expect(explorer.root.locator("b, img, script, mjx-container")).to_have_count(0)
        assert explorer.card.evaluate("el => el.scrollWidth <= el.clientWidth")
    explorer.search("orrin", f"{len(AWKWARD)} facts")
    assert {"__proto__", AWKWARD[0]} <= set(explorer.labels("nodes"))


def test_the_file_says_what_it_lacks_and_corrects_nothing(in_file, monkeypatch):
    monkeypatch.setattr(saving, "MOST_FACTS", 3)
    explorer = in_file(story())
    explorer.shows("holds only a part of the graph: the 3 surest of its 5 facts")
    explorer.press("ArrowRight", "a.pdf")
    expect(explorer.button(re.compile("Accept|Reject"))).to_have_count(0)
    in_file([]).shows("No facts.")


def test_the_file_follows_the_theme_and_fits_a_phone(in_file):
    explorer = in_file(story())
    explorer.page.set_viewport_size({"width": 360, "height": 740})
    explorer.page.emulate_media(color_scheme="dark")
    explorer.has_white_names()
    assert explorer.page.evaluate("document.documentElement.scrollWidth") == 360
    explorer.click("founded")
    explorer.shows("a.pdf")
    colour = look_of("PER").colour
    fill = "cy => cy.getElementById('\"person:ada quill\"').style('background-color')"
    assert explorer.drawing(fill) == "rgb({},{},{})".format(*bytes.fromhex(colour[1:]))
    expect(explorer.card.locator("polygon").first).to_have_attribute("fill", colour)


def corrections(explorer):
    return [" ".join(row.dropna()) for _, row in explorer.graph.corrections.iterrows()]


def test_corrections_by_mouse(in_widget):
    explorer = in_widget(story())
    explorer.click("born_in")
    explorer.shows("Confidence 0.55")
    explorer.button("Reject").dblclick()
    explorer.shows("Saved as rejected")
    assert "born_in" not in set(explorer.graph.facts["relation"])
    explorer.button("Overview").click()
    explorer.shows("4 facts")
    explorer.root.get_by_label("Show rejected").check()
    explorer.shows("5 facts")
    explorer.click("✗ born_in")
    explorer.button("Accept").click()
    explorer.shows("Saved as accepted")
    explorer.click("Orrin Looms")
    explorer.button("Split Orrin Looms Inc").click()
    explorer.shows("is now apart")
    explorer.button("Overview").click()
    explorer.shows("5 facts")
    explorer.click("Orrin Looms")
    explorer.button("Join with another").click()
    explorer.root.get_by_role("searchbox").fill("mill")
    explorer.button("The Mill").click()
    explorer.button("Join them").click()
    explorer.shows("The Mill is now part of Orrin Looms")
    assert corrections(explorer) == [
        "reject Ada Quill born_in Tolmouth", "accept Ada Quill born_in Tolmouth",
        "split Orrin Looms Orrin Looms Inc", "join Orrin Looms The Mill",
    ]  # fmt: skip


def test_corrections_by_key_and_no_key_reaches_the_notebook(in_widget):
    explorer = in_widget(story())
    cells = explorer.page.locator(".jp-Cell").count()
    explorer.press("a r / o r r i n Enter", "3 facts")
    explorer.click("founded")  # which must leave the keys with the explorer
    explorer.shows("a.pdf")
    explorer.press("a", "Saved as accepted")
    explorer.press("ArrowRight", "Confidence 0.85")
    explorer.press("r d d x", "Saved as rejected")
    explorer.press("Escape j m i l l Enter", "Make these one entity?")
    explorer.press("Enter", "is now part of")
    explorer.press("s", "Also written")
    alias = explorer.page.locator(":focus").get_attribute("aria-label").removeprefix("Split ")
    explorer.press("Enter", "is now apart")
    assert corrections(explorer) == [
        "accept Ada Quill founded Orrin Looms", "reject Tomas Reil works_at Orrin Looms",
        "join Orrin Looms The Mill", f"split Orrin Looms {alias}",
    ]  # fmt: skip
    assert explorer.page.locator(".jp-Cell").count() == cells


def test_a_verdict_waits_for_its_evidence_and_a_refusal_is_shown(in_widget):
    explorer = in_widget(story())
    explorer.press("ArrowRight", "a.pdf")
    explorer.root.evaluate(
        "e => ['ArrowRight', 'r'].map(key => e.dispatchEvent(new KeyboardEvent('keydown', {key})))"
    )
    explorer.shows("Confidence 0.85")
    explorer.graph.remove("2.txt")
    explorer.press("r", "The graph has no entity")
    assert corrections(explorer) == []


def test_the_widget_follows_jupyters_theme(in_widget):
    explorer = in_widget(story())
    explorer.click("founded")
    explorer.page.evaluate(
        "jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})"
    )
    explorer.has_white_names()
    expect(explorer.page.locator("#jupyterlab-splash")).to_have_count(0)
