"""The label reviewer, worked from the kernel's side. test_browser.py works it in JupyterLab."""

import html
import re

import pandas as pd
import pytest
from support import corpus_of

import ceta_nb as ceta
from ceta_nb import widgets

MARKUP = '<i>x</i> "$a$"'


def corpus_with(*labels):
    rows = [(f"Ada met Bo {n} times.", (0, 3), (8, 10), label) for n, label in enumerate(labels)]
    return corpus_of(*rows)


def issues_of(corpus, suggested="founded"):
    table = pd.DataFrame({"row": range(len(corpus)), "label": corpus.label_names()})
    return table.assign(suggested=suggested, score=0.9, flagged=True)


class Sitting:
    """A reviewer, and a reader who acts on what is in view."""

    def __init__(self, corpus, issues, path, **options):
        self.corpus, self.path = corpus, path
        self.surface = widgets.label_reviewer(corpus, issues, path, **options).children[1]

    def do(self, *actions):
        for action, _, typed in (each.partition("=") for each in actions):
            self.surface.receive(action, typed, self.surface.view["turn"])
        return self.text

    @property
    def text(self):
        return html.unescape(
            re.sub(r"<style>.*?</style>|<.*?>", "", self.surface.view["html"], flags=re.S)
        )

    @property
    def decided(self):
        reviewed = ceta.apply_review(self.corpus, self.path).to_frame()
        return reviewed.label[reviewed.reviewed].to_dict()


@pytest.fixture
def sit(tmp_path):
    def sit(corpus, issues=None, **options):
        issues = issues_of(corpus) if issues is None else issues
        return Sitting(corpus, issues, tmp_path / "review.jsonl", **options)

    return sit


def test_each_decision_is_saved_and_a_new_sitting_resumes(sit):
    corpus = corpus_with("met", "met", "founded", "NA", "met", "met")
    assert "3 of 6 left · 1 accepted, 1 relabelled, 1 unsure" in sit(corpus).do(
        "accept", "change", "skip", "unsure"
    )
    later = sit(corpus)
    assert "Card 3 of 6" in later.text and "No other suggestion" in later.text
    assert "Card 3 of 6" in later.do("change")  # it is not on offer
    assert "Press Q" in later.do("label=ME", "reject", "accept")
    assert "Marked unsure" in later.do("next-unsure") and "finished" in later.do("accept", "accept")
    assert later.decided == dict(enumerate(["met", "founded", "met", "NA", "NA", "met"]))


def test_a_decision_meant_for_an_earlier_card_is_dropped(sit):
    sitting = sit(corpus_with("met", "met"))
    turn = sitting.surface.view["turn"]
    sitting.surface.receive("accept", turn=turn)
    sitting.surface.receive("accept", turn=turn)
    assert sitting.decided == {0: "met"}


def test_undo_takes_back_the_latest_decision_whatever_is_in_view(sit):
    corpus = corpus_with("met", "met", "met", "NA")
    sitting = sit(corpus)
    sitting.do("undo", "accept", "accept", "accept", "jump=1", "reject", "jump=2")
    assert "Card 1: the decision was taken back" in sitting.do("undo")
    assert sitting.decided == {0: "met", 1: "met", 2: "met"} and "Decided: met" in sitting.text
    assert "Card 2 of 4" in sit(corpus).do("undo", "undo") and sitting.decided == {0: "met"}


def test_a_pair_is_one_card_with_its_source(sit):
    texts = ["Ada met Bo.", "Ada hired Bo.", "Ada met Bo.", "Ada met Bo."]
    table = pd.DataFrame({"text": texts, "label": ["met", "hired", "saw", "knew"]})
    corpus = ceta.read(table.assign(head="Ada", tail="Bo", source=["a.txt, line 7", None] * 2))
    sitting = sit(corpus, issues_of(corpus, "hired").iloc[[0, 1, 2, 2]])
    assert "Card 1 of 2 · a.txt, line 7 · rows 0, 2" in sitting.text
    assert "Accept met, saw" in sitting.text and "also has knew" in sitting.text
    assert corpus.where(1) in sitting.do("accept") and sitting.decided == {0: "met", 2: "saw"}
    sitting.do("undo", "change")
    assert sitting.decided == {0: "hired", 2: "hired"}


def test_a_batch_holds_like_cards_and_is_one_step(sit):
    sitting = sit(corpus_with("met", "NA", *["met"] * 11))
    sitting.do("jump=3", "reject", "jump=1")
    assert re.findall(r"Bo (\d+) times", sitting.do("bulk")) == [*map(str, [0, *range(3, 11)])]
    assert "to the 7 that are ticked" in sitting.do("tick 0", "tick 4", "tick 1")
    assert "Card 1 of 13" in sitting.do("accept")
    assert sitting.decided == {2: "NA"} | dict.fromkeys([3, *range(5, 11)], "met")
    sitting.do("undo")
    assert sitting.decided == {2: "NA"}


@pytest.mark.parametrize("first", ["unsure", "accept"])
@pytest.mark.parametrize("second", ["reject", "accept", "unsure"])
def test_turning_back_to_decide_again_leads_on_to_the_next_card(sit, first, second):
    sitting = sit(corpus_with("met", "met", "met", "NA"))
    assert "Card 3 of 4" in sitting.do("accept", first, "previous", second)
    assert "the last card" in sitting.do("accept", "accept")
    assert "Card 3 of 4" in sitting.do("jump=2", second)  # though nothing is left to decide


def test_going_through_the_unsure_cards_ends_at_an_undecided_one(sit):
    sitting = sit(corpus_with("met", "met", "met", "met", "NA"))
    assert "Card 1 of" in sitting.do("unsure", "skip", "unsure", "accept", "next-unsure")
    assert "Card 3 of" in sitting.do("accept") and "Card 5 of" in sitting.do("accept")


def test_unsure_cards_return_with_a_table_that_lacks_them(sit):
    corpus = corpus_with("met", "met", "met", "NA")
    sit(corpus, issues_of(corpus)[:2]).do("accept", "unsure")
    later = sit(corpus, issues_of(corpus)[2:])
    assert "2 of 3 left · 0 accepted, 0 relabelled, 1 unsure" in later.text
    assert "Bo 1 times" in later.do("next-unsure") and "Marked unsure" in later.text
    later.do("reject")
    assert later.decided == {0: "met", 1: "NA"}


def test_skipped_cards_are_counted_and_found_again(sit):
    sitting = sit(corpus_with("met", "met", "met"))
    assert "1 of 3 left" in sitting.do("accept", "skip", "accept") and "Press F" in sitting.text
    assert "Card 2 of 3" in sitting.do("next-undecided")


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ("jump=0", "from 1 to 2"),
        ("jump=²", "from 1 to 2"),
        ("label=born", "fits 2 labels: born_in, born_on"),
        ("label=bron", "No label contains 'bron'"),
    ],
)
def test_a_typing_mistake_is_shown_and_decides_nothing(sit, action, message):
    sitting = sit(corpus_with("born_in", "born_on"))
    assert message in sitting.do(action) and "Card 1 of 2" in sitting.text
    assert not sitting.path.exists()


@pytest.mark.filterwarnings("error::ceta_nb.errors.CetaWarning")
def test_suggestions_for_a_corpus_without_labels(sit, demo, demo_model):
    corpus = ceta.read(demo.dev[:60].to_frame().drop(columns="label"))
    rows = ceta.suggest(corpus, demo_model, 3)
    sitting = sit(corpus, rows, labels=demo_model.labels)
    assert "with no label" in sitting.text and f"Accept {rows.suggested[0]}" in sitting.text
    assert "2 of 3 left · 1 accepted" in sitting.do("accept")
    sitting.do("undo", "change", "reject", "label=died")
    assert sitting.decided == dict(zip(rows.row, [rows.suggested[0], "NA", "died_in"], strict=True))
    assert ceta.apply_review(corpus, sitting.path).negative == "NA"


def test_a_corpus_with_no_negative_label_gets_one_only_if_asked(sit):
    corpus = corpus_with("met")
    assert "1 of 1 left" in sit(corpus).do("reject")
    assert "relabelled as Nothing" in sit(corpus, negative="Nothing").do("reject")


def test_markup_in_text_and_labels_stays_text(sit):
    sitting = sit(corpus_of((f"{MARKUP} met Bo", (0, 14), (19, 21), MARKUP)))
    for action in ("previous", "bulk", "label=<i>y", "accept", "previous"):
        sitting.do(action)
        assert "<i>" not in sitting.surface.view["html"]
    assert f"Decided: {MARKUP}" in sitting.text


def test_a_decision_that_cannot_be_saved_is_shown_and_the_card_stays(sit):
    sitting = sit(corpus_with("met", "met"))
    sitting.path.mkdir()
    assert "Cannot read" in sitting.do("accept") and "Card 1 of 2" in sitting.text


def test_the_issues_of_another_corpus_are_refused(sit):
    with pytest.raises(ceta.CetaError, match="row 1 the label 'saw'"):
        sit(corpus_with("met"), issues_of(corpus_with("met", "saw")))


def test_with_nothing_flagged_the_review_is_empty_and_can_be_applied(tmp_path):
    corpus, path = corpus_with("met", "NA"), tmp_path / "review.jsonl"
    issues = issues_of(corpus).assign(flagged=False)
    sitting = Sitting(corpus, issues[issues.flagged], path)
    assert "nothing to review" in sitting.do("accept", "skip", "undo", "bulk")
    assert list(ceta.apply_review(corpus, path).label_names()) == ["met", "NA"]
