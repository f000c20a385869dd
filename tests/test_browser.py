"""Every widget, worked in real JupyterLab: `pytest -m browser`, with Chromium on the PATH.

A screenshot of each widget is left in pytest's temporary folder (see `--basetemp`).
"""

import re
from functools import partial

import pytest
from lab import jupyter_lab, run_all, tracebacks, write_notebook
from playwright.sync_api import expect

import ceta_nb as ceta
from ceta_nb import widgets

pytestmark = pytest.mark.browser

AWKWARD = r"<i>Korlin</i> costs $5 or $6, \(x\) & more"
SETUP = """
import time
from pathlib import Path
import ceta_nb as ceta
from ceta_nb import widgets

demo, model = ceta.load_dataset("demo"), ceta.load("model")
rows, names = demo.train[:400], {"Ada Voss": "PERSON", "Korlin": "LOCATION"}
issues = ceta.find_label_issues(rows, model)
other = ceta.fit(demo.train[:2000], preset="demo", method="ce", epochs=6, progress=False)
"""
CELLS = {
    "corpus_browser": "widgets.corpus_browser(rows, model)",
    "feature_viewer": "widgets.feature_viewer({'full': model, 'small': other}, demo.dev[:600])",
    "threshold_explorer": "widgets.threshold_explorer(model, demo.dev)",
    "label_reviewer": "widgets.label_reviewer(rows, issues, 'review.jsonl')",
    "extraction_box": "widgets.extraction_box(model, entities=names, threshold=0.01)",
    "bound_explorer": "widgets.bound_explorer()",
    "consensus_playground": "widgets.consensus_playground()",
    "live_curves": "(curves := widgets.live_curves())",
}
DISPLAYS = "display(rows, model, model.evaluate(demo.dev))"
TRAIN = """
def on_epoch(history):
    curves.follow("plain")(history)
    while not Path("go").exists():  # the test looks at the first epoch before it allows a second
        time.sleep(0.05)

ceta.fit(rows, demo.dev, preset="demo", method="ce", epochs=4, on_epoch=on_epoch)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, demo_model):
    folder = tmp_path_factory.mktemp("lab", numbered=False)
    demo_model.save(folder / "model")
    write_notebook(folder / "widgets.ipynb", [SETUP, *CELLS.values(), DISPLAYS, TRAIN])
    return folder


@pytest.fixture(scope="module")
def page(folder):
    with jupyter_lab(folder) as lab:
        page = lab.open("widgets.ipynb")
        run_all(page)
        expect(page.get_by_text("plain: epoch 1").or_(tracebacks(page))).to_be_visible()
        assert not tracebacks(page).all_inner_texts()
        yield page


@pytest.fixture(scope="module")
def mid_training(page, folder):
    """The curves' picture while training waits at its first epoch. Training then runs on."""
    first = (
        page.locator(".ceta-panel", has_text="plain: epoch 1").locator("img").get_attribute("src")
    )
    (folder / "go").touch()
    expect(page.get_by_text("Model: method='ce',")).to_be_visible()
    return first


@pytest.fixture
def panel(page, mid_training, folder, request):
    """The widget that the test is named after."""
    name = request.node.name.removeprefix("test_")
    panel = page.locator(".ceta-panel").nth(list(CELLS).index(name))
    yield panel
    panel.screenshot(path=folder / f"{name}.png")


def slide(panel, description, key):
    panel.locator(".widget-slider", has_text=description).locator(".noUi-handle").press(key)


def redraws(panel, action):
    """Do something, and wait for the widget's last picture to change."""
    image = panel.locator("img").last
    before = image.get_attribute("src")
    action()
    expect(image).not_to_have_attribute("src", before)
    expect(image).not_to_have_js_property("naturalWidth", 0)


def test_no_widget_is_left_out():
    assert set(CELLS) == set(widgets.__all__)


def test_live_curves(panel, mid_training):
    expect(panel).to_contain_text("plain: epoch 4")
    expect(panel.locator("img")).not_to_have_attribute("src", mid_training)
    redraws(panel, lambda: panel.get_by_label("Show").select_option("loss"))


def test_corpus_browser(panel, demo):
    rows = demo.train[:400].to_frame()
    panel.get_by_role("button", name="Next").click()
    expect(panel).to_contain_text("9 to 16 of 400 rows")
    panel.get_by_label("Search").fill("no such words")
    expect(panel).to_contain_text("No row matches")
    panel.get_by_label("Search").fill("")
    panel.get_by_label("Show").select_option(index=2)
    wrong = rows[rows.label != rows.true_label]
    expect(panel).to_contain_text(f"1 to 8 of {len(wrong)} rows")
    expect(panel.locator("td b")).to_have_text(list(wrong["head"][:8]))


def test_feature_viewer(panel):
    redraws(panel, lambda: slide(panel, "Row", "ArrowRight"))
    expect(panel.locator("tbody th").first).to_have_text("1")
    redraws(panel, lambda: panel.get_by_label("Model").select_option("small"))
    redraws(panel, lambda: panel.get_by_label("Colour by").select_option("prediction"))


def test_threshold_explorer(panel, demo, demo_model):
    prior = panel.locator(".widget-slider", has_text="Prior").locator(".widget-readout")
    redraws(panel, lambda: (prior.fill("1"), prior.press("Enter")))
    f1 = demo_model.adapt(demo.dev, "ba-set").evaluate(demo.dev).f1
    expect(panel).to_contain_text(f"F1 {100 * f1:.1f}")
    redraws(panel, lambda: slide(panel, "Threshold", "PageUp"))


def test_label_reviewer(panel, demo, demo_model, folder):
    rows = demo.train[:400]
    issues = ceta.find_label_issues(rows, demo_model)
    for place, words in enumerate(["Accept", "Change to"], 2):
        panel.get_by_role("button", name=words).click()
        expect(panel).to_contain_text(f"{place} of 400")
    expect(panel).to_contain_text("1 accepted and 1 relabelled")
    labels = ceta.apply_review(rows, folder / "review.jsonl").label_names()
    assert list(labels[issues.row[:2]]) == [issues.label[0], issues.suggested[1]]
    panel.get_by_role("button", name="Undo").click()
    expect(panel).to_contain_text("1 accepted and 0 relabelled")
    panel.get_by_label("Another").select_option("founded")
    panel.get_by_role("button", name="Relabel").click()
    expect(panel).to_contain_text("3 of 400")
    labels = ceta.apply_review(rows, folder / "review.jsonl").label_names()
    assert labels[issues.row[1]] == "founded" != issues.label[1]


def test_extraction_box(panel):
    sentence = f"Ada Voss was born in Korlin, and {AWKWARD}."
    panel.locator("textarea").fill(sentence)
    panel.get_by_role("button", name="Extract").click()
    expect(panel.get_by_role("cell", name="born_in").first).to_be_visible()
    expect(panel.locator("tbody td").last).to_have_text(sentence)
    # MathJax runs after the text arrives. Real TeX, typeset later still, shows that it has run.
    panel.page.evaluate(
        """node => {
            node.insertAdjacentHTML("beforeend", "<span id='probe'>$y$</span>");
            const notebook = jupyterapp.shell.currentWidget.content;
            return notebook.rendermime.latexTypesetter.typeset(node);
        }""",
        panel.element_handle(),
    )
    expect(panel.locator("#probe mjx-container")).to_have_count(1)
    expect(panel.locator("td mjx-container, td i")).to_have_count(0)
    panel.locator("#probe").evaluate("node => node.remove()")


def test_bound_explorer(panel):
    verdict = panel.get_by_text(re.compile("is the VC term"))
    for name in ("Rows m", "VC dim", "Risk", "Noise"):
        before = verdict.inner_text()
        redraws(panel, partial(slide, panel, name, "ArrowRight"))
        expect(verdict).not_to_have_text(before)


def test_consensus_playground(panel):
    before = panel.get_by_text(re.compile(r"Step \d+:")).inner_text()
    redraws(panel, lambda: slide(panel, "Step", "ArrowRight"))
    expect(panel).not_to_contain_text(before.partition(":")[0] + ":")
    for name in ("Noise", "β"):
        redraws(panel, partial(slide, panel, name, "ArrowRight"))


def test_a_corpus_a_model_and_scores_display(page, mid_training, folder, demo, demo_model):
    cell = page.locator(".jp-OutputArea", has_text="Synthetic corpus: 400 rows")
    expect(cell.locator("td b")).to_have_text(list(demo.train[:8].to_frame()["head"]))
    expect(cell).to_contain_text(f"F1 {100 * demo_model.evaluate(demo.dev).f1:.1f}")
    column = cell.get_by_text("dev_f1")
    expect(column).to_be_hidden()
    cell.get_by_text("History").click()
    expect(column).to_be_visible()
    cell.screenshot(path=folder / "displays.png")
