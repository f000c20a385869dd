"""Widgets, worked from the kernel's side. test_browser.py works them in JupyterLab."""

import re
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from support import corpus_of, quick_fit

import ceta_nb as ceta
from ceta_nb import plots, widgets
from ceta_nb.plots.features import Projection
from ceta_nb.widgets.theory import _outcome

MARKUP = "<i>x</i> $a$"
NAMES = {"Ada Voss": "PERSON", "Korlin": "LOCATION"}


def parts(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from parts(child)


def control(panel, words):
    return next(part for part in parts(panel) if getattr(part, "description", "").startswith(words))


def of_kind(panel, kind):
    return [part for part in parts(panel) if type(part).__name__ == kind]


def html(panel):
    return "\n".join(part.value for part in of_kind(panel, "HTML"))


def shown_rows(panel):
    return [int(row) for row in re.findall(r"<tr><th>(\d+)</th>", html(panel))]


def picture(panel):
    return bytes(of_kind(panel, "Picture")[0].value)


def test_every_public_name_resolves():
    for package in (plots, widgets):
        assert all(callable(getattr(package, name)) for name in dir(package))


def test_the_browser_pages_and_filters(demo, demo_model):
    corpus = demo.train[:100]
    browser, table = widgets.corpus_browser(corpus, demo_model), corpus.to_frame()
    control(browser, "Next").click()
    assert shown_rows(browser) == list(range(8, 16))
    control(browser, "Show").value = "label ≠ prediction"
    differs = table.label != demo_model.predict(corpus).prediction
    assert shown_rows(browser) == list(table.index[differs][:8])
    control(browser, "Show").value = "all rows"
    control(browser, "Label").value, control(browser, "Search").value = "child_of", " THE SON "
    chosen = table.index[(table.label == "child_of") & table.text.str.contains("the son")]
    assert shown_rows(browser) == list(chosen) != []
    control(browser, "Search").value = "(.*"
    assert "No row matches" in html(browser) and control(browser, "Next").disabled


def test_the_browser_lists_the_rows_wrongly_predicted_as_one_relation(demo, demo_model):
    corpus = demo.train[:300]
    table = corpus.to_frame().join(demo_model.predict(corpus))
    wrong = table.query("label != prediction != 'NA'")
    name, browser = wrong.prediction.iloc[0], widgets.corpus_browser(corpus, demo_model)
    control(browser, "Prediction").value = name
    control(browser, "Show").value = "label ≠ prediction"
    assert shown_rows(browser) == list(wrong.index[wrong.prediction == name][:8])
    control(browser, "Show").value, control(browser, "True label").value = "all rows", name
    assert shown_rows(browser) == list(table.query("prediction == true_label == @name").index[:8])


@pytest.mark.parametrize(
    ("search", "rows"),
    [
        ("tolm ADA", [0, 1]),
        ('"born in" ada', [0]),
        ("“born in” ada", [0]),
        ('"in born', []),
        ('ada "', [0, 1]),
        ("ada bo left", [1]),
    ],
)
def test_the_search_takes_words_in_any_order_and_quoted_phrases(search, rows):
    texts = "Ada was born\n in Tolmouth.", "Ada, born abroad, left Tolmouth.", "Ann met Bo."
    browser = widgets.corpus_browser(corpus_of(*((text, (0, 3), (4, 7), "r") for text in texts)))
    control(browser, "Search").value = search
    assert shown_rows(browser) == rows


def test_the_browser_takes_empty_unlabelled_and_flagged_rows(demo):
    assert "No row matches" in html(widgets.corpus_browser(demo.dev[:0]))
    corpus = demo.dev[:3].with_labels([None] * 3)
    browser = widgets.corpus_browser(
        replace(corpus, extra=pd.DataFrame({"odd": [False, True, None]}))
    )
    control(browser, "Show").value = "odd"
    assert shown_rows(browser) == [1]


def test_markup_in_text_and_labels_is_escaped(demo_model):
    corpus = corpus_of((f"{MARKUP} met Bo", (0, 12), (17, 19), MARKUP))
    model = replace(demo_model, label_counts={MARKUP: 1}, settings={"method": MARKUP})
    browser = widgets.corpus_browser(corpus)
    for shown in (html(browser), model._repr_html_()):
        assert "&lt;i&gt;x" in shown and "<i>" not in shown and "$a$" not in shown


@pytest.mark.filterwarnings("ignore:Relations are collapsing")
def test_curves_follow_each_epoch_of_each_run(demo):
    curves, seen, figures = widgets.live_curves(), [], plt.get_fignums()
    follow = curves.follow("plain")

    def on_epoch(history):
        follow(history)
        seen.append(picture(curves))

    quick_fit(demo.train[:200], demo.dev[:200], method="ce", epochs=2, on_epoch=on_epoch)
    assert len(set(seen)) == 2 and "plain: epoch 2" in html(curves)
    column = control(curves, "Show")
    assert column.value == "dev_f1"
    column.value = "loss"
    curves.follow("other")(pd.DataFrame({"loss": [1.0], "discrepancy": [0.1]}))
    assert column.value == "loss" and "discrepancy" in column.options
    assert plt.get_fignums() == figures


def test_the_viewer_lists_the_nearest_rows(demo, demo_model):
    corpus = demo.dev[:150]
    viewer, features = widgets.feature_viewer({"a": demo_model}, corpus), demo_model.embed(corpus)
    (plot,) = of_kind(viewer, "ClickablePicture")
    before, spot = plot.view["html"], Projection.of(demo_model, corpus).pca[0][9]
    x, y = (plot.ax.transData - plot.ax.figure.transFigure).transform(spot)
    plot.receive("point", [x, 1 - y])
    assert shown_rows(viewer) == list(((features - features[9]) ** 2).sum(1).argsort()[:5])
    assert plot.view["html"] != before and control(viewer, "Row").value == 9


def test_a_label_keeps_its_colour_in_every_view(demo, demo_model):
    rows = demo.dev[np.isin(demo.dev.label_names(), ["lives_in", "works_for", "NA"])][:200]
    corpus = ceta.read(rows.to_frame())  # it knows two relations, and the models predict more
    other = demo_model.adapt(rows, "ba-set")  # it predicts fewer of them
    viewer, looks = widgets.feature_viewer({"a": demo_model, "b": other}, corpus), set()
    for name, by in product("ab", ["label", "prediction"]):
        control(viewer, "Model").value, control(viewer, "Colour by").value = name, by
        legend = of_kind(viewer, "ClickablePicture")[0].ax.get_legend()
        colours = (tuple(handle.get_facecolor()[0]) for handle in legend.legend_handles)
        looks |= set(zip((text.get_text() for text in legend.texts), colours, strict=True))
    assert len(looks) == len(dict(looks)) == len(set(dict(looks).values())) > 3


def test_the_explorer_agrees_with_the_model(demo, demo_model):
    explorer = widgets.threshold_explorer(demo_model, demo.dev)
    assert f"F1 {100 * demo_model.evaluate(demo.dev).f1:.1f}" in html(explorer)
    control(explorer, "Threshold").value = 0.6
    predicted, gold = demo_model.predict(demo.dev), demo.dev.label_names()
    found = (predicted.confidence > 0.6) & (predicted.prediction == gold) & (gold != "NA")
    assert f"recall {100 * found.sum() / (gold != 'NA').sum():.1f}" in html(explorer)


def test_the_box_marks_each_sentence_and_shows_problems(demo_model, tmp_path):
    box = widgets.extraction_box(demo_model, entities=NAMES, threshold=0)
    (tmp_path / "a.txt").write_text("Ada Voss was born in Korlin.")
    for typed, expected in [
        ("It rained.\n\n  Ada Voss <3 Korlin.", "<b>Ada Voss</b> &lt;3 <u>Korlin</u>."),
        (str(tmp_path / "a.txt"), "No sentence mentions two entities"),  # text, and not a file
        ("  ", "Type some text"),
    ]:
        of_kind(box, "Textarea")[0].value = typed
        control(box, "Extract").click()
        assert expected in html(box)
    assert "between 0 and 1" in html(widgets.extraction_box(demo_model, "Hi.", threshold=2))


def test_the_box_says_which_names_it_met_or_knows(demo_model):
    facts = pd.DataFrame({"head": ["Ada Voss"], "relation": ["born_in"], "tail": ["Korlin"]})
    for entities in (NAMES, facts):
        box = widgets.extraction_box(demo_model, "Bo Lind left Tolmouth.", entities=entities)
        assert "none of the names that this box knows, such as Ada Voss, Korlin." in html(box)
    box = widgets.extraction_box(demo_model, "Bo Lind left Korlin.", entities=NAMES)
    assert "Listed names in the text: Korlin." in html(box) and "none of" not in html(box)


@pytest.mark.parametrize("start", ["\ufeff", "\ufeffIt rained.\r\n\r\n", "\U0001f600 It is. "])
def test_nothing_before_a_sentence_shifts_its_highlights(demo_model, start):
    text = start + "Ada Voss was born in Korlin. " * 2
    shown = html(widgets.extraction_box(demo_model, text, entities=NAMES, threshold=0))
    marked = set(re.findall(r'left">(<.*?)</td>', shown))
    assert marked == {
        "<b>Ada Voss</b> was born in <u>Korlin</u>.",
        "<u>Ada Voss</u> was born in <b>Korlin</b>.",
    }


@pytest.mark.filterwarnings("ignore:These relations may be too rare")
def test_the_box_marks_a_fact_that_spans_sentences(demo):
    model = quick_fit(demo.train[:60], method="ce", context="document")
    text = "Hello. Ada Voss left. It rained. Korlin was quiet. Goodbye."
    shown = html(widgets.extraction_box(model, text, entities=NAMES, threshold=0))
    assert "><b>Ada Voss</b> left. It rained. <u>Korlin</u> was quiet.<" in shown


def test_the_bound_explorer_names_what_it_draws_and_draws_nothing_without_a_bound():
    explorer = widgets.bound_explorer()
    shown = re.sub("<.*?>", " ", html(explorer))
    assert re.search(r"drawn: z ≥ 9 +0.140 +0.100 +0.100 +0.078 +0.418 +0.050 ", shown)
    assert re.search(r"best: z ≥ 10 +0.100 +0.100 +0.100 +0.078 +0.378 +0.000 ", shown)
    control(explorer, "Rows m").value, control(explorer, "VC dim").value = 100, 300
    assert "at least d" in html(explorer)
    assert {part.layout.visibility for part in of_kind(explorer, "Picture")} == {"hidden"}


@pytest.mark.parametrize(
    ("ascent", "ends", "advice"),
    [
        (1, {1: (0.81, 0.2), 0.5: (0.9, 0)}, None),  # a good run is left alone
        (1.5, {1.5: (0.5, 1), 1: (0.81, 0.2)}, "ascent of 1, which ends 81.0%"),
        (1.5, {1.5: (0.5, 1), 1: (0.5, 1), 0.5: (0.7, 0)}, "ascent of 0.5, which ends 70.0%"),
        (1, {1: (0.6, 0.9), 0.5: (0.55, 0), 0: (0.6, 0)}, None),  # less would be no better
    ],
)
def test_the_playground_advises_only_what_ends_better(ascent, ends, advice):
    def run(accuracy, disputed):
        return SimpleNamespace(accuracy=[accuracy], disputed=[disputed])

    said = _outcome(run(0.69, 0), lambda each: run(*ends[each]), ascent)
    assert advice in said if advice else "Try" not in said
