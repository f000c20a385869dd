"""Widgets, worked from the kernel's side. test_browser.py works them in JupyterLab."""

import re
from dataclasses import replace

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from support import corpus_of, quick_fit

import ceta_nb as ceta
from ceta_nb import plots, widgets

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


def issues_of(corpus, suggested="founded"):
    table = pd.DataFrame({"row": range(len(corpus)), "label": corpus.label_names()})
    return table.assign(suggested=suggested, score=0.9, flagged=True)[::-1]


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


def test_the_browser_takes_empty_unlabelled_and_flagged_rows(demo):
    assert "No row matches" in html(widgets.corpus_browser(demo.dev[:0]))
    corpus = demo.dev[:3].with_labels([None] * 3)
    browser = widgets.corpus_browser(
        replace(corpus, extra=pd.DataFrame({"odd": [False, True, None]}))
    )
    control(browser, "Show").value = "odd"
    assert shown_rows(browser) == [1]


def test_markup_in_text_and_labels_is_escaped(tmp_path, demo_model):
    corpus = corpus_of((f"{MARKUP} met Bo", (0, 12), (17, 19), MARKUP))
    model = replace(demo_model, label_counts={MARKUP: 1}, settings={"method": MARKUP})
    browser = widgets.corpus_browser(corpus)
    reviewer = widgets.label_reviewer(corpus, issues_of(corpus), tmp_path / "r.jsonl")
    for shown in (html(browser), html(reviewer), model._repr_html_()):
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
    before = picture(viewer)
    control(viewer, "Row").value = 9
    assert shown_rows(viewer) == list(((features - features[9]) ** 2).sum(1).argsort()[:5])
    assert picture(viewer) != before


def test_the_explorer_agrees_with_the_model(demo, demo_model):
    explorer = widgets.threshold_explorer(demo_model, demo.dev)
    assert f"F1 {100 * demo_model.evaluate(demo.dev).f1:.1f}" in html(explorer)
    control(explorer, "Threshold").value = 0.6
    predicted, gold = demo_model.predict(demo.dev), demo.dev.label_names()
    found = (predicted.confidence > 0.6) & (predicted.prediction == gold) & (gold != "NA")
    assert f"recall {100 * found.sum() / (gold != 'NA').sum():.1f}" in html(explorer)


def test_the_reviewer_saves_each_decision_and_resumes(demo, tmp_path):
    corpus, path = demo.train[:4], tmp_path / "review.jsonl"
    reviewer = widgets.label_reviewer(corpus, issues_of(corpus), path)
    control(reviewer, "Accept child_of").click()
    assert list(ceta.apply_review(corpus, path).extra.reviewed) == [False, False, False, True]
    control(reviewer, "Skip").click()
    control(reviewer, "Change to founded").click()

    reviewer = widgets.label_reviewer(corpus, issues_of(corpus), path)
    assert "row 2" in html(reviewer) and "1 accepted and 1 relabelled" in html(reviewer)
    control(reviewer, "Another").value = "born_in"
    control(reviewer, "Relabel").click()
    assert "row 0" in html(reviewer)
    control(reviewer, "Accept NA").click()
    assert "Undecided: 0" in html(reviewer) and control(reviewer, "Relabel").disabled
    assert list(ceta.apply_review(corpus, path).label_names()) == [
        "NA",
        "founded",
        "born_in",
        "child_of",
    ]
    for words in ("Previous", "Previous", "Undo"):
        control(reviewer, words).click()
    assert ceta.apply_review(corpus, path).label_names()[1] == "NA"


def test_undo_takes_back_the_latest_decisions_in_turn(demo, tmp_path):
    corpus, path = demo.train[:3], tmp_path / "review.jsonl"
    reviewer = widgets.label_reviewer(corpus, issues_of(corpus), path)
    undo = control(reviewer, "Undo")
    assert undo.disabled
    for words in ("Change to", "Skip", "Accept"):
        control(reviewer, words).click()
    for place, reviewed in [("3 of 3", [False, False, True]), ("1 of 3", [False] * 3)]:
        assert not undo.disabled
        undo.click()
        assert place in html(reviewer)
        assert list(ceta.apply_review(corpus, path).extra.reviewed) == reviewed
    assert undo.disabled


def test_the_reviewer_takes_an_audit_with_unlabelled_rows(demo, demo_model, tmp_path):
    corpus = demo.train[:2].with_labels([None, "founded"])
    issues = ceta.find_label_issues(corpus, demo_model)
    reviewer = widgets.label_reviewer(corpus, issues, tmp_path / "r.jsonl")
    control(reviewer, "Accept founded").click()
    assert "has no label" in html(reviewer) and control(reviewer, "Accept").disabled
    control(reviewer, "Change to").click()
    labels = ceta.apply_review(corpus, tmp_path / "r.jsonl").label_names()
    assert list(labels) == [issues.suggested[1], "founded"]


def test_a_decision_that_cannot_be_saved_is_shown_and_the_row_stays(demo, tmp_path):
    corpus, path = demo.train[:4], tmp_path / "review.jsonl"
    reviewer = widgets.label_reviewer(corpus, issues_of(corpus), path)
    path.mkdir()
    control(reviewer, "Accept").click()
    assert "Cannot read" in html(reviewer) and "1 of 4" in html(reviewer)


def test_the_reviewer_refuses_the_issues_of_another_corpus(demo, tmp_path):
    with pytest.raises(ceta.CetaError, match="row 3 the label 'child_of'"):
        widgets.label_reviewer(demo.train[:3], issues_of(demo.train[:4]), tmp_path / "r.jsonl")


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
