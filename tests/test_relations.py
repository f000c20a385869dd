"""Descriptions of relations: reading them, checking them, and zero-shot models."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from support import SMALL_NLI, command, corpus_of, quick_fit, tiny_reader
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import ceta_nb as ceta
from ceta_nb.data.formats.relations import read_relations
from ceta_nb.networks.entailment import Reader
from ceta_nb.scorers.answers import ask
from ceta_nb.scorers.entailment import Entailment
from ceta_nb.scorers.premises import premise

TWO = {"founded": "{head} founded {tail}.", "works_for": "{head} works for {tail}."}
TABLE = "relation,description,head_type,tail_type\nfounded,{head} founded {tail}.,PER|ORG,ORG\n"


@pytest.mark.parametrize(
    "text",
    [
        TABLE.replace(",", ";"),
        "\ufeff" + TABLE.replace("\n", "\r\n\r\n"),
        "My relations\n\n" + TABLE.replace("relation,description", "Relation, Description"),
        TABLE.replace("PER|ORG", '"PER, ORG"'),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "r.csv").write_text(text, encoding="utf-8", newline="")
    (found,) = read_relations(tmp_path / "r.csv").descriptions
    assert found == ("founded", "{head} founded {tail}.", ("PER", "ORG"), ("ORG",), (), ())


@pytest.mark.parametrize(
    ("relations", "message"),
    [
        ({"founded": "{head} founded {object}."}, "unknown placeholder {object}"),
        ({"founded": "{head.__class__} founded {tail}."}, "unknown placeholder"),
        ({"founded": "{head} founded it."}, "lacks {tail}"),
        ({"founded": ""}, "no description"),
        ({"founded": "{head} {tail}" + "!" * 500}, "longer than 500"),
        ({"NA": "{head} {tail}"}, "means no relation"),
        ({}, "no relation"),
        (["founded"], "must be a dict"),
    ],
)
def test_a_bad_description_is_refused_before_any_model_is_fetched(relations, message):
    with pytest.raises(ceta.CetaError, match=message):
        ceta.zero_shot(relations, pretrained="no-such-folder/")


def test_fit_names_an_unknown_relation_and_an_undescribed_one(demo):
    def fit(relations, **more):
        return ceta.fit(demo.train, relations=relations, preset="best", pretrained="none/", **more)

    with pytest.raises(ceta.CetaError, match=r"borne_in.*born_in"):
        fit(demo.relations.replace({"born_in": "borne_in"}))
    with pytest.raises(ceta.CetaError, match="no description: based_in"):
        fit(demo.relations[1:])
    with pytest.raises(ceta.CetaError, match="rule out every row"):
        fit(demo.relations.assign(head_type="LOCATION"))
    with pytest.raises(ceta.CetaError, match="needs relations="):
        quick_fit(demo.train, method="teacher")


def test_a_model_with_no_entailment_label_is_refused(tmp_path, demo):
    folder = tiny_reader(tmp_path, labels=("sad", "glad"))
    with pytest.raises(ceta.CetaError, match=r"no entailment model.*sad, glad"):
        ceta.zero_shot(TWO, pretrained=folder)
    with pytest.raises(ceta.CetaError, match="no entailment model"):
        ceta.fit(
            demo.train, relations=demo.relations, preset="best", pretrained=folder,
            on_epoch=lambda history: pytest.fail("training began"),
        )  # fmt: skip


def test_braces_in_a_name_stay_text():
    corpus = corpus_of(("{tail} met {0}\\1", (0, 6), (11, 16), None))
    scorer = Entailment(None, read_relations(TWO), tuple(TWO), -1, 0.9, 4)
    ((_, hypothesis),) = scorer.questions(corpus, np.arange(1), [0])
    assert hypothesis == "{tail} founded {0}\\1."


def test_a_premise_is_short_however_long_its_sentence():
    text = "so " * 5000 + "Ilse" + " on" * 5000 + " Tolmouth" + " and" * 5000
    spans = [(text.index(name), text.index(name) + len(name)) for name in ("Ilse", "Tolmouth")]
    short = premise(corpus_of((text, *spans, None)), 0, 2)
    assert short == f"so so Ilse{' on' * 16}...{' on' * 16} Tolmouth and and"


@pytest.mark.parametrize(
    ("family", "labels"),
    [
        ("deberta-v2", ("contradiction", "entailment", "neutral")),
        ("bert", ("ENTAILMENT", "NEUTRAL", "CONTRADICTION")),
        ("roberta", ("not_entailment", "entailment")),
        ("bart", ("contradiction", "neutral", "entailment")),
    ],
)
def test_answers_are_those_of_transformers_whatever_the_label_order(tmp_path, family, labels):
    folder = tiny_reader(tmp_path, family, labels)
    questions = [("Ilse left. " * n, "Ilse founded the mill.") for n in (1, 3, 20)]
    model = AutoModelForSequenceClassification.from_pretrained(folder).eval()
    index, tokenizer = (
        [x.lower() for x in labels].index("entailment"),
        AutoTokenizer.from_pretrained(folder),
    )
    with torch.no_grad():
        inputs = [
            tokenizer(*q, return_tensors="pt", return_token_type_ids=family != "bart")
            for q in questions
        ]
        expected = [model(**each).logits.softmax(-1)[0, index].logit().item() for each in inputs]
    assert np.allclose(ask(Reader.pretrained(folder), questions), expected, atol=1e-3)


def test_a_zero_shot_model_is_a_model_like_any_other(reader, demo, tmp_path):
    model = ceta.zero_shot(demo.relations, pretrained=reader, threshold=0.3)
    rows = demo.dev[:120]
    chances = model.predict_proba(rows)
    model.save(tmp_path / "model")
    loaded = ceta.load(tmp_path / "model")
    assert loaded.relations == model.relations and chances.equals(loaded.predict_proba(rows))
    assert np.allclose(loaded.predict_proba(rows[5]), chances.iloc[[5]], atol=1e-4)
    assert ceta.find_label_issues(rows, loaded).score.notna().all()
    assert len(model.embed(rows)) == 120
    assert not model.adapt(rows).predict_proba(rows).equals(chances)
    assert "zero-shot" in model._repr_html_()


def test_every_model_respects_the_types(demo, tmp_path):
    model = quick_fit(demo.train[:1500], relations=demo.relations, encoder="ngrams", steps=1)
    model.save(tmp_path / "model")
    wrong = (demo.dev.to_frame().head_type != "PERSON").to_numpy()
    chances = ceta.load(tmp_path / "model").predict_proba(demo.dev)
    assert chances.born_in[wrong].max() < 1e-9 < chances.born_in[~wrong].max()
    assert np.allclose(chances.sum(axis=1), 1, atol=1e-5)
    assert json.loads((tmp_path / "model/model.json").read_text())["version"] == 3


def test_descriptions_that_nothing_reads_are_refused(demo):
    with pytest.raises(ceta.CetaError, match="Only the teacher reads"):
        quick_fit(demo.train[:1500], relations=demo.relations.iloc[:, :2], encoder="ngrams")


def test_relations_that_were_not_described_count_as_misses(reader, demo):
    with pytest.warns(ceta.CetaWarning, match="no description of"):
        scores = ceta.zero_shot(TWO, pretrained=reader).evaluate(demo.dev[:150])
    assert scores.per_relation.recall["born_in"] == 0


def test_the_drafted_table_is_one_that_the_commands_take(capsys, reader, tmp_path):
    table, model = tmp_path / "relations.csv", tmp_path / "model"
    assert command(capsys, "describe", "demo", "-o", table)[0] == 0
    draft = pd.read_csv(table).set_index("relation")
    assert draft.loc["works_for"].tolist()[:3] == [
        "{head} works for {tail}.",
        "PERSON",
        "ORGANIZATION",
    ]
    assert "may hold your edits" in command(capsys, "describe", "demo", "-o", table)[1]
    assert command(capsys, "zero-shot", table, "--pretrained", reader, "-o", model)[0] == 0
    assert set(ceta.load(model).labels) == {"NA", *draft.index}


def test_the_real_model_tells_a_statement_from_a_denial():
    verbs = ("is employed by", "set up", "never worked for", "criticized")
    texts = [f"Ilse Varn {verb} Brightwater Mills." for verb in verbs]
    rows = ceta.read(
        pd.DataFrame({"text": texts, "head": "Ilse Varn", "tail": "Brightwater Mills"})
    )
    found = ceta.zero_shot(TWO, pretrained=SMALL_NLI).predict(rows).prediction
    assert found.tolist() == ["works_for", "founded", "NA", "NA"]
