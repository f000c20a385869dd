"""The label reviewer in real JupyterLab, with a mouse and keys: `pytest -m browser`."""

import pytest
from lab import jupyter_lab, write_notebook
from playwright.sync_api import expect

import ceta_nb as ceta
from ceta_nb.data.review import Review

pytestmark = pytest.mark.browser

LONG = "a_label_that_is_far_too_long_to_fit_on_any_button_at_all"
CELL = """
import pandas as pd
import ceta_nb as ceta
from ceta_nb import widgets

rows = ceta.read("rows.csv")
issues = pd.DataFrame({"row": range(len(rows)), "label": rows.label_names()})
widgets.label_reviewer(rows, issues.assign(suggested="hired", score=1, flagged=True), "r.jsonl")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """500 pairs. The second has a long sentence and a long label, and the last has two labels."""
    folder = tmp_path_factory.mktemp("review", numbered=False)
    lines = [f"Ada met Bo {n} times.,Ada,Bo,met" for n in range(500)]
    lines[1] = f"Ada saw Bo{' and went on' * 120}.,Ada,Bo,{LONG}"
    lines[9] = "Ada and Bo are names.,Ada,Bo,NA"
    lines.append(lines[-1].replace(",met", ",knew"))
    (folder / "rows.csv").write_text("\n".join(["text,head,tail,label", *lines]))
    write_notebook(folder / "review.ipynb", [CELL])
    return folder


@pytest.fixture(scope="module")
def page(folder):
    with jupyter_lab(folder) as lab:
        yield lab.open("review.ipynb", width=1366, height=1000)


class Reviewer:
    def __init__(self, page, folder):
        self.page, self.folder, self.surface = page, folder, page.locator(".ceta-surface")

    def open(self):
        self.page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => 0)")
        self.shows("Click here to use the keys")

    def shows(self, text):
        """Wait until this is on the screen, and has been there long enough to be decided."""
        expect(self.surface).to_contain_text(text)
        expect(self.surface).to_have_attribute("aria-busy", "false")

    def button(self, name):
        return self.surface.get_by_role("button", name=name)

    def press(self, keys, then):
        for key in keys.split():
            self.page.keyboard.press(key)
        self.shows(then)

    @property
    def saved(self):
        return Review(ceta.read(self.folder / "rows.csv"), self.folder / "r.jsonl").labels


@pytest.fixture
def reviewer(page, folder, request):
    """A new review, whose first card has been clicked."""
    (folder / "r.jsonl").unlink(missing_ok=True)
    (reviewer := Reviewer(page, folder)).open()
    reviewer.shows("500 of 500 left")
    reviewer.surface.get_by_text("Card 1 of 500").click()
    yield reviewer
    page.screenshot(path=folder / f"{request.node.name.removeprefix('test_')}.png")


def test_a_double_click_decides_one_card(reviewer):
    reviewer.button("Accept").dblclick()
    reviewer.shows("Card 2 of")
    reviewer.page.mouse.down(click_count=2)  # a slow second click, after the next card has come
    reviewer.page.mouse.up(click_count=2)
    reviewer.press("ArrowRight", "Card 3 of")
    assert reviewer.saved == {0: "met"}


def test_a_key_that_is_held_or_comes_with_the_card_decides_nothing(reviewer):
    reviewer.surface.evaluate(
        """el => new MutationObserver((_, watch) => {
            watch.disconnect();
            el.dispatchEvent(new KeyboardEvent("keydown", {key: "n"}));
        }).observe(el, {childList: true})"""
    )
    reviewer.page.keyboard.down("a")
    reviewer.shows("Card 2 of")
    reviewer.page.keyboard.down("a")  # the keyboard's repeat
    reviewer.page.keyboard.up("a")
    reviewer.press("ArrowRight", "Card 3 of")
    assert reviewer.saved == {0: "met"}


def test_the_controls_never_move(reviewer):
    def places():
        return [each.bounding_box() for each in reviewer.surface.locator("button, input").all()]

    first = places()
    assert len(first) == 12
    for keys, text in [
        ("a", LONG),
        ("u", "Card 3 of"),
        ("b", "that are ticked"),
        ("l x y Enter", "No label contains"),
        ("g 5 0 0 Enter", "Card 500 of"),
        ("ArrowRight", "the last card"),
        ("q", "Marked unsure"),
    ]:
        reviewer.press(keys, text)
        assert places() == first, keys


def test_every_action_has_a_key_and_none_reaches_the_notebook(reviewer):
    cells = reviewer.page.locator(".jp-Cell").count()
    reviewer.press("a", "Card 1: accepted")
    reviewer.press("u", "Card 2: unsure")
    reviewer.press("Shift+C", "Card 3: relabelled as hired")
    reviewer.press("n", "Card 4: relabelled as NA")
    reviewer.press("l k n Enter", "Card 5: relabelled as knew")
    reviewer.press("ArrowRight ArrowRight ArrowLeft", "Card 7 of")
    reviewer.press("l a Escape q", "Card 2 of")
    reviewer.press("f", "Card 6 of")
    reviewer.press("g 5 0 0 Enter", "Card 500 of 500 · rows.csv, line 501 · rows 499, 500")
    reviewer.press("d d x a", "494 of 500 left · 2 accepted, 3 relabelled, 1 unsure")
    assert reviewer.saved == {0: "met", 2: "hired", 3: "NA", 4: "knew", 499: "met", 500: "knew"}
    assert reviewer.page.locator(".jp-Cell").count() == cells


def test_undo_goes_back_in_order_even_after_reopening(reviewer):
    reviewer.press("a", "Card 2 of")
    reviewer.press("n", "Card 3 of")
    reviewer.press("g 1 Enter", "Decided: met")
    reviewer.press("c", "Card 3 of")
    reviewer.open()
    reviewer.button("Previous").click()
    reviewer.shows("Card 2 of")
    reviewer.button("Undo").click()
    reviewer.shows("Card 1: the decision was taken back")
    assert reviewer.saved == {0: "met", 1: "NA"}
    reviewer.press("z z", "500 of 500 left")
    expect(reviewer.button("Undo")).to_be_disabled()


def test_an_unsure_card_that_is_decided_after_all_leads_to_the_next(reviewer):
    reviewer.press("u", "Card 2 of")
    reviewer.press("ArrowLeft", "Marked unsure")
    reviewer.press("n", "Card 1: relabelled as NA")
    reviewer.shows("Card 2 of")


def test_a_bulk_accept_covers_the_ticked_cards_and_is_undone_at_once(reviewer):
    reviewer.press("b", "the 9 that are ticked")
    reviewer.surface.get_by_role("checkbox").nth(1).click()
    reviewer.press("3", "the 7 that are ticked")
    reviewer.press("a", "493 of 500 left")
    assert list(reviewer.saved) == [0, 4, 5, 6, 7, 8, 10]
    reviewer.press("z", "500 of 500 left")
    reviewer.press("b", "the 9 that are ticked")


def test_a_sitting_of_500_cards(reviewer):
    while "the last card" not in reviewer.surface.inner_text():
        reviewer.press("b", "that are ticked")
        reviewer.press("a", ": accepted")
    reviewer.shows("0 of 500 left · 500 accepted")
    assert len(reviewer.saved) == 501
