"""Every widget, worked in real JupyterLab: `pytest -m browser`, with Chromium on the PATH.

A screenshot of each widget is left in pytest's temporary folder (see `--basetemp`).
"""

import io
import json
import re
from functools import partial

import numpy as np
import pytest
from lab import KERNEL, jupyter_lab, run_all, tracebacks, write_notebook
from PIL import Image
from playwright.sync_api import expect

import ceta_nb as ceta
from ceta_nb import widgets

pytestmark = pytest.mark.browser

AWKWARD = r"<i>Korlin</i> costs $5 or $6, \(x\) & more"
SETUP = """
import json
import time
from pathlib import Path
import ceta_nb as ceta
from ceta_nb import widgets

demo, model = ceta.load_dataset("demo"), ceta.load("model")
rows, names = demo.train[:400], {"Ada Voss": "PERSON", "Korlin": "LOCATION"}
few = ceta.read(demo.dev[:600].to_frame().query("label in ['lives_in', 'works_for', 'NA']"))
other = ceta.fit(demo.train[:2000], preset="demo", method="ce", epochs=6, progress=False)
"""
CELLS = {
    "corpus_browser": "widgets.corpus_browser(rows, model)",
    "feature_viewer": "(viewer := widgets.feature_viewer({'a': model, 'b': other}, few))",
    "threshold_explorer": "widgets.threshold_explorer(model, demo.dev)",
    "extraction_box": "widgets.extraction_box(model, entities=names, threshold=0.01)",
    "bound_explorer": "widgets.bound_explorer()",
    "consensus_playground": "widgets.consensus_playground()",
    "live_curves": "(curves := widgets.live_curves())",
}
DISPLAYS = "display(rows, model, model.evaluate(demo.dev))"
TRAIN = """
def on_epoch(history):
    curves.follow("plain")(history)
    while not Path(f"go-{len(history)}").exists():  # the test looks at each epoch's picture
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
    """The curves' picture at each epoch, taken while training waits."""
    pictures = []
    for epoch in range(1, 5):
        image = page.locator(".ceta-panel", has_text=f"plain: epoch {epoch}").locator("img")
        pictures.append(pixels(image))
        (folder / f"go-{epoch}").touch()
    expect(page.get_by_text("Model: method='ce',")).to_be_visible()
    return pictures


@pytest.fixture
def panel(page, mid_training, folder, request):
    """The widget that the test is named after."""
    test = request.node.name.removeprefix("test_")
    name = next(name for name in CELLS if test.startswith(name))
    panel = page.locator(".ceta-panel").nth(list(CELLS).index(name))
    yield panel
    panel.screenshot(path=folder / f"{test}.png")


def pixels(image):
    expect(image).not_to_have_js_property("naturalWidth", 0)
    return np.array(Image.open(io.BytesIO(image.screenshot())).convert("RGB")).astype(int)


def ask(page, expression):
    """The value of an expression in the notebook's kernel."""
    request = "{code: '', silent: true, user_expressions: {x}}"
    reply = f"x => {KERNEL}.requestExecute({request}).done.then(r => r.content.user_expressions.x)"
    answer = page.evaluate(reply, expression)
    assert answer["status"] == "ok", answer
    return json.loads(answer["data"]["text/plain"])


def slider(panel, description):
    return panel.locator(".widget-slider, .widget-hslider").filter(has_text=description).first


def slide(panel, description, key):
    slider(panel, description).locator(".noUi-handle, .ui-slider-handle").press(key)  # 8, and 7


def enter(panel, description, number):
    readout = slider(panel, description).locator(".widget-readout")
    readout.fill(number)
    readout.press("Enter")


def redraws(panel, action):
    """Do something, and wait for the widget's last picture to change."""
    image = panel.locator("img").last
    before = image.get_attribute("src")
    action()
    expect(image).not_to_have_attribute("src", before)
    expect(image).not_to_have_js_property("naturalWidth", 0)


def test_no_widget_is_left_out():
    elsewhere = {"label_reviewer", "graph_explorer"}  # in test_browser_{review,explorer}.py
    assert {*CELLS, *elsewhere} == set(widgets.__all__)


def test_live_curves(panel, mid_training):
    expect(panel).to_contain_text("plain: epoch 4")
    blue = [np.flatnonzero((each[..., 2] - each[..., 0] > 100).any(0)) for each in mid_training]
    ends = [columns[columns < 600].max() for columns in blue]  # the legend is further right
    assert (np.diff(ends) > 50).all()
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


def test_corpus_browser_finds_words_in_any_order(panel, demo):
    texts = demo.train[:400].to_frame().text
    both = (texts.str.contains("was") & texts.str.contains("born")).sum()
    panel.get_by_label("Show").select_option(index=0)
    panel.get_by_label("Search").fill('"born was"')
    expect(panel).to_contain_text("No row matches")
    panel.get_by_label("Search").fill("BORN was")
    expect(panel).to_contain_text(f"1 to 8 of {both} rows")


def test_corpus_browser_lists_the_rows_wrongly_predicted_as_one_relation(panel, demo, demo_model):
    rows = demo.train[:400].to_frame().join(demo_model.predict(demo.train[:400]))
    name = rows.query("label != prediction != 'NA'").prediction.iloc[0]
    panel.get_by_label("Search").fill("")
    panel.get_by_label("Prediction", exact=True).select_option(
        f"{name} ({(rows.prediction == name).sum()})"
    )
    panel.get_by_label("Show").select_option(index=1)
    wrong = rows.query("label != prediction == @name")
    expect(panel.locator("tbody th")).to_have_text(list(map(str, wrong.index[:8])))


AX = "viewer.children[2].ax"


def test_feature_viewer_shows_the_sentence_of_a_clicked_point(panel):
    redraws(panel, lambda: slide(panel, "Row", "ArrowRight"))
    expect(panel.locator("tbody th").first).to_have_text("1")
    points = "__import__('ceta_nb').plots.features.Projection.of(model, few).pca[0]"
    row = ask(panel.page, f"int({points}[:, 1].argmax())")  # the topmost point
    place = f"({AX}.transData - {AX}.figure.transFigure).transform({points}[{row}]).tolist()"
    (x, y), box = ask(panel.page, place), panel.locator("img").bounding_box()
    panel.locator("img").click(position={"x": x * box["width"], "y": (1 - y) * box["height"]})
    expect(panel.locator("tbody th").first).to_have_text(str(row))
    expect(panel.locator("tbody td").first).to_have_text(sentence_of(row))


def sentence_of(row):
    few = ceta.load_dataset("demo").dev[:600].to_frame()
    return few.query("label in ['lives_in', 'works_for', 'NA']").text.iloc[row]


def test_feature_viewer_keeps_its_colours(panel):
    def colour():
        """Of the legend's mark for works_for."""
        text = f"next(t for t in {AX}.get_legend().texts if t.get_text() == 'works_for')"
        ask(panel.page, f"{AX}.figure.draw_without_rendering() or 0")
        place = f"({text}.get_window_extent().p0 / {AX}.figure.bbox.size).tolist()"
        (x, y), picture = ask(panel.page, place), pixels(panel.locator("img"))
        down, across = round((1 - y) * picture.shape[0]), round(x * picture.shape[1])
        near = picture[down - 11 : down, across - 35 : across - 3].reshape(-1, 3)
        return near[np.ptp(near, axis=1).argmax()]

    first = colour()
    assert np.ptp(first) > 40
    for menu, choice in [("Colour by", "prediction"), ("Model", "b"), ("Colour by", "true_label")]:
        redraws(panel, partial(panel.get_by_label(menu).select_option, choice))
        assert colour() == pytest.approx(first, abs=8)


def test_threshold_explorer(panel, demo, demo_model):
    redraws(panel, lambda: enter(panel, "Prior", "1"))
    f1 = demo_model.adapt(demo.dev, "ba-set").evaluate(demo.dev).f1
    expect(panel).to_contain_text(f"F1 {100 * f1:.1f}")
    redraws(panel, lambda: slide(panel, "Threshold", "PageUp"))


def extract(panel, text):
    panel.locator("textarea").fill(text)
    panel.get_by_role("button", name="Extract").click()


def test_extraction_box_says_that_it_knows_no_name_and_opens_no_file(panel, folder):
    (folder / "story.txt").write_text("Ada Voss was born in Korlin.")
    extract(panel, "story.txt")
    expect(panel).to_contain_text("none of the names that this box knows, such as Ada Voss, Korlin")
    expect(panel.locator("table")).to_have_count(0)


def test_extraction_box_ignores_a_byte_order_mark(panel):
    extract(panel, "\ufeffAda Voss was born in Korlin.")
    row = panel.get_by_role("row").filter(has_text="born_in").first
    assert (row.locator("b").text_content(), row.locator("u").text_content()) == (
        "Ada Voss",
        "Korlin",
    )


def test_extraction_box(panel):
    sentence = f"Ada Voss was born in Korlin, and {AWKWARD}."
    extract(panel, sentence)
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
    verdict = panel.get_by_role("row").filter(has_text="drawn: z ≥ 9")
    for name in ("Rows m", "VC dim", "Risk", "Noise"):
        before = verdict.inner_text()
        redraws(panel, partial(slide, panel, name, "ArrowRight"))
        expect(verdict).not_to_have_text(before, use_inner_text=True)


def test_bound_explorer_keeps_its_axes_and_no_old_picture(panel):
    right = panel.locator("img").last
    axis = pixels(right)[-38:]
    redraws(panel, lambda: slide(panel, "VC dim", "End"))
    assert abs(pixels(right)[-38:] - axis).mean() < 0.5
    slide(panel, "Rows m", "Home")
    expect(panel).to_contain_text("needs m to be at least d")
    expect(panel.locator("img:visible")).to_have_count(0)
    slide(panel, "Rows m", "End")
    expect(panel).to_contain_text("The bound holds for z ≥ 9")
    expect(panel.locator("img:visible")).to_have_count(2)


def test_consensus_playground_is_steady_at_more_noise(panel):
    redraws(panel, lambda: enter(panel, "Noise", "0.3"))
    expect(panel).to_contain_text(re.compile(r"CETA ends 1\d\.\d points above plain training"))
    expect(panel).not_to_contain_text("Try")
    accuracies = []
    for step in (200, 205, 210, 215):
        enter(panel, "Step", str(step))
        scores = panel.get_by_text(f"Step {step}:").inner_text()
        accuracies.append(float(re.search(r"CETA ([\d.]+)% right", scores)[1]))
    assert np.ptp(accuracies) < 1


def test_consensus_playground_gives_advice_that_helps(panel, folder):
    enter(panel, "Step", "300")
    enter(panel, "Noise", "0.3")
    enter(panel, "Ascent", "1.5")
    said = panel.get_by_text(re.compile("below plain training.*consensus area is lost"))
    ascent, right = re.search(r"ascent of ([\d.]+), which ends (\S+)", said.inner_text()).groups()
    panel.screenshot(path=folder / "advice.png")
    enter(panel, "Ascent", ascent)
    expect(panel).to_contain_text(re.compile(f"CETA {right} right.*above plain training", re.S))
    redraws(panel, partial(slide, panel, "β", "ArrowLeft"))


def test_a_corpus_a_model_and_scores_display(page, mid_training, folder, demo, demo_model):
    cell = page.locator(".jp-OutputArea", has_text="Synthetic corpus: 400 rows")
    expect(cell.locator("td b")).to_have_text(list(demo.train[:8].to_frame()["head"]))
    expect(cell).to_contain_text(f"F1 {100 * demo_model.evaluate(demo.dev).f1:.1f}")
    column = cell.get_by_text("dev_f1")
    expect(column).to_be_hidden()
    cell.get_by_text("History").click()
    expect(column).to_be_visible()
    cell.screenshot(path=folder / "displays.png")
