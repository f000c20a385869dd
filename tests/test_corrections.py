"""A few rows correct a zero-shot model, and never tune it. Its answers here follow a script."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import ceta_nb as ceta
from ceta_nb.methods.teaching import teacher
from ceta_nb.networks.entailment import Reader
from ceta_nb.scorers import answers

pytestmark = [
    pytest.mark.usefixtures("own_answers", "scripted"),
    pytest.mark.filterwarnings("ignore:No row has these relations"),
]
DESCRIBED = {"owns": "{head} owns {tail}.", "sued": "{head} sued {tail}."}
ODDS = {"bought": 6, "eyed": 4, "absorbed": 2, "greeted": 1, "avoided": -7}  # the bar is near 3


loaded_once = cache(Reader.pretrained)


@pytest.fixture
def scripted(monkeypatch):
    """The verb decides whether the first name owns the second. Nothing else is ever implied."""

    def answer(premise, claim):
        head, verb, *_ = premise.split()
        return ODDS.get(verb, -9) if claim.startswith(f"{head} owns") else -9

    monkeypatch.setattr(Reader, "pretrained", loaded_once)
    monkeypatch.setattr(Reader, "identity", lambda self: "scripted")
    monkeypatch.setattr(
        answers, "_answers", lambda _, qs: np.array([answer(*q) for q in qs], float)
    )


@pytest.fixture
def learn(reader):
    usual = {"relations": DESCRIBED, "new_relations": True, "pretrained": reader}
    return lambda rows, **more: ceta.fit(rows, preset="best", progress=False, **usual | more)


@pytest.fixture
def tunings(monkeypatch):
    """The answered questions of each tuning, which is not carried out."""
    seen = []
    monkeypatch.setattr(teacher, "_tune", lambda *a: seen.append(a[-1]) or pd.DataFrame())
    return seen


def rows(count=1, name="Old", **labels):
    """So many sentences with each verb, and that verb's label."""
    table = [
        {"text": f"{name}{n} {verb} Mill{n}.", "head": f"{name}{n}", "tail": f"Mill{n}"}
        | {"label": label}
        for verb, label in labels.items()
        for n in range(count)
    ]
    return ceta.read(pd.DataFrame(table))


def owned(model):
    """The verbs for which the model finds the relation between new names."""
    said = model.predict(rows(name="New", **dict.fromkeys(ODDS, "NA"))).prediction
    return {verb for verb, label in zip(ODDS, said, strict=True) if label == "owns"}


def test_rows_that_agree_with_the_descriptions_leave_the_zero_shot_model(learn, reader):
    asked = rows(name="New", **dict.fromkeys(ODDS, "NA"))
    alone = ceta.zero_shot(DESCRIBED, pretrained=reader, context="sentence").predict_proba(asked)
    chances = learn(rows(avoided="NA"), checked="all").predict_proba(asked)
    assert np.allclose(chances[alone.columns], alone, atol=1e-3)


@pytest.mark.parametrize("checked", ["examples", "all"])
def test_positives_alone_teach_their_wording_and_no_other(learn, checked, tmp_path):
    learn(rows(8, absorbed="owns"), checked=checked).save(tmp_path / "model")
    assert owned(ceta.load(tmp_path / "model")) == {"bought", "eyed", "absorbed"}


def test_one_mistyped_example_does_not_stop_the_run(learn):
    typed = pd.DataFrame({"relation": [*DESCRIBED], "description": [*DESCRIBED.values()]})
    table = rows(bought="owns", fought="sued").to_frame().drop(columns="mentions")
    given = ceta.read(table.assign(head_type=["PER", "ORG"], tail_type="ORG"))
    model = learn(given, relations=typed.assign(head_type="ORG"), checked="all")
    assert model.predict(given).prediction.tolist() == ["owns", "sued"]


def test_only_checked_rows_overcome_a_firm_no(learn):
    noisy = rows(12, bought="owns", avoided="owns", greeted="NA")
    assert learn(noisy).predict_proba(noisy[12:24]).owns.max() < 0.01
    assert "avoided" in owned(learn(noisy, checked="all"))
    assert "avoided" in owned(learn(noisy, clean=noisy[12:24]))


def test_rejected_triples_stay_rejected_and_teach_the_next_article(learn, reader, tmp_path):
    def found(model, name, kind):
        texts = [f"It rained. {name}{n} {v} Mill{n}." for v in ODDS for n in range(3)]
        names = [f"{word}{n}" for word in (name, "Mill") for n in range(3)]
        return model.extract(texts, entities=pd.DataFrame({"name": names, "type": kind}))

    first = found(ceta.zero_shot(DESCRIBED, pretrained=reader), "Old", "ORG")
    wrong = first.sentence.str.contains("eyed")
    assert wrong.sum() == 3 and len(first) == 6
    first.assign(relation=first.relation.mask(wrong, "NA")).to_csv(tmp_path / "a.csv", index=False)
    learn(ceta.read(tmp_path / "a.csv"), new_relations=False).save(tmp_path / "model")
    model = ceta.load(tmp_path / "model")
    assert model.context == "document" and model.types == ()
    assert found(model, "Old", "ORG").sentence.tolist() == first.sentence[~wrong].tolist()
    assert {text.split()[1] for text in found(model, "New", "LOC").sentence} == {"bought"}


@pytest.mark.parametrize(
    ("given", "settings", "is_tuned"),
    [
        (rows(100, bought="owns", greeted="NA"), {"checked": "all"}, True),
        (rows(100, bought="owns", greeted="NA"), {}, False),
        (rows(49, bought="owns", greeted="NA"), {"checked": "all"}, False),
        (rows(300, bought="owns", eyed="owns"), {"checked": "all", "members": "teacher"}, False),
        (rows(64, greeted="owns"), {}, True),  # examples that the description misses
        (rows(64, greeted="owns"), {"checked": "reviewed"}, False),
        (rows(64, bought="owns"), {}, False),
    ],
)
def test_only_rows_that_can_support_it_are_tuned_on(learn, tunings, given, settings, is_tuned):
    learn(given, **settings)
    assert bool(tunings) == is_tuned


def test_a_small_number_of_questions_does_not_cut_tuning_short(learn, tunings):
    for questions in (96, 4000):
        learn(rows(100, bought="owns", greeted="NA"), checked="all", questions=questions)
    assert len(tunings[0].rows) == len(tunings[1].rows) > 2000
