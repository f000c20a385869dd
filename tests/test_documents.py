"""Whole documents, and several relations for a pair. The texts are model-written."""

import json
import random
import shutil
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import command, quick_fit

import ceta_nb as ceta
from ceta_nb.data.formats.documents import read_docs
from ceta_nb.data.pairs import MENTIONS, windows
from ceta_nb.entities.choosing import Finders
from ceta_nb.entities.finders import list_finder, listed_names
from ceta_nb.evaluation.thresholds import Cuts
from ceta_nb.scorers.premises import evidence_for

FIRST, LAST = ["Anna", "Omar", "Ruth", "Hugo", "Ines", "Karl"], ["Bell", "Cole", "Dunn", "Ford"]
TOWNS = ["Oslo", "Lima", "Rome", "Cairo", "Quito", "Perth", "Dover", "Lyon"]
NAMES = {f"{a} {b}": "PER" for a in FIRST for b in LAST} | dict.fromkeys(TOWNS, "LOC")


def biographies(count, seed):
    """Texts with their facts. No sentence has both the full name and a town."""
    rng, texts, facts = random.Random(seed), {}, []
    for number in range(count):
        person, (home, other) = f"{rng.choice(FIRST)} {rng.choice(LAST)}", rng.sample(TOWNS, 2)
        person += "" if seed else f"s{number}"  # in training, each text has its own person
        told = [f"She was born and raised in {home}.", f"{person.split()[1]} once visited {other}."]
        texts[f"d{number}"] = " ".join([f"{person} is a painter.", *rng.sample(told, 2)])
        facts += [(f"d{number}", person, r, home, "PER", "LOC") for r in ("born_in", "raised_in")]
    columns = ["document", "head", "relation", "tail", "head_type", "tail_type"]
    return texts, pd.DataFrame(facts, columns=columns)


@pytest.fixture(scope="module")
def corpus():
    texts, facts = biographies(300, 0)
    known = facts.drop(columns="document").sample(frac=0.7, random_state=0)
    return ceta.label_distantly(texts, known, context="document", tagger=False)


@pytest.fixture(scope="module")
def model(corpus):
    return quick_fit(corpus, epochs=3)


def test_facts_across_sentences_are_learnt_from_an_incomplete_table(model, tmp_path):
    texts, facts = biographies(30, 1)
    model.save(tmp_path / "model")
    triples = ceta.load(tmp_path / "model").extract(texts, entities=NAMES)
    assert ceta.score_triples(triples, facts).f1 > 0.9
    for t in triples.itertuples():
        text = texts[t.document]
        assert text[t.tail_start : t.tail_end] == t.tail
        assert t.head.endswith(text[t.head_start : t.head_end])
        assert all(part in text for part in t.sentence.split(" … ")) and t.tail in t.sentence


def test_the_evidence_is_where_the_fact_is_stated_and_not_where_the_names_are_nearest(model):
    text = "Anna Bell is a painter. She was born and raised in Oslo. Bell once visited Oslo."
    triples = model.extract(text, entities=NAMES, threshold=0).query("tail == 'Oslo'")
    assert set(triples.sentence) == {"Anna Bell is a painter. … She was born and raised in Oslo."}


@pytest.mark.parametrize("name", ["plain", "taught"])
def test_a_saved_document_model_still_extracts_the_same(tmp_path, name):
    """The archive holds tiny models in format 2, with their triples. Never rewrite it."""
    shutil.unpack_archive(Path(__file__).parent / "saved/documents-2.zip", tmp_path)
    texts = json.loads((tmp_path / "texts.json").read_bytes())
    found = ceta.load(tmp_path / name).extract(texts, entities=NAMES, threshold=0.01)
    expected = pd.read_csv(tmp_path / f"{name}.csv")
    expected = expected.drop(columns=expected.filter(regex="_start|_end|sentence"))  # the evidence
    assert len(expected) >= 8
    pd.testing.assert_frame_equal(found[list(expected)], expected, atol=1e-4, check_dtype=False)


def test_facts_are_weighed_up_only_where_they_are_scarce(corpus):
    related = corpus.label_ids != corpus.negative_id
    scarce = corpus[~related | (corpus.sentence_ids % 30 == 0)]
    ample, few = (quick_fit(rows, encoder="ngrams").scorer.head for rows in (corpus, scarce))
    assert ample.weight == 1 and 2 < few.weight < 8


def test_a_long_document_gives_each_fact_once_from_bounded_overlapping_passages(model):
    text = "Anna Bell is a painter. She was born and raised in Oslo. " * 200
    names = list_finder(listed_names(NAMES, None, False))
    [doc] = Finders([names], "document")(read_docs(text))
    starts = [[mention.start for mention in each.mentions] for each in windows(doc, "document")]
    assert len(set().union(*starts)) == 400 and sum(map(len, starts)) < 1.6 * 400
    assert max(map(len, starts)) <= MENTIONS
    assert all(before[0] < after[0] <= before[-1] for before, after in pairwise(starts))
    triples = model.extract([text], entities=NAMES, threshold=0)
    assert len(triples) == 4 == len(triples.drop_duplicates(["head", "relation"]))


def test_documents_share_neither_passages_nor_surnames(model):
    texts = [{"id": "a", "text": t} for t in ("Anna Bell paints.", "Bell was born in Oslo.")]
    with pytest.warns(ceta.CetaWarning, match="nothing to extract"):
        assert model.extract(texts, entities=NAMES, threshold=0).empty


def test_a_row_scores_the_same_alone_and_past_max_length(corpus):
    model, rows = quick_fit(corpus[:200], max_length=12), corpus[:40]
    chances = model.predict_proba(rows)
    assert np.allclose(model.predict_proba(rows[17]), chances.iloc[[17]], atol=1e-4)


def test_each_relation_of_a_pair_is_predicted_scored_audited_and_adapted(model):
    texts, facts = biographies(30, 0)
    rows = ceta.label_distantly(texts, facts, context="document", tagger=False)
    said = model.predict(rows).relations[rows.label_ids > 0]
    assert said.map(["born_in", "raised_in"].__eq__).mean() > 0.9
    scores = model.evaluate(rows)
    assert scores.f1 > 0.9 and scores.per_relation.support.tolist() == [30, 30]
    assert ceta.find_label_issues(rows, model).flagged.mean() < 0.1
    shy = replace(model, scorer=replace(model.scorer, correction=Cuts([0, 0, 30], 0)))
    assert shy.evaluate(rows).recall <= 0.5 and shy.adapt(rows).evaluate(rows).recall > 0.9
    with pytest.raises(ceta.CetaError, match="assumes one label"):
        model.adapt(rows, "ba-set")


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "csv"])
def test_a_saved_corpus_keeps_its_context_and_links(corpus, tmp_path, suffix):
    corpus[:60].save(tmp_path / f"rows.{suffix}")
    again = ceta.read(tmp_path / f"rows.{suffix}")
    assert again.links.tolist() == corpus[:60].links.tolist()
    values = ceta.explain_settings(again).set_index("setting").value
    assert values[["encoder", "multi_label", "context"]].tolist() == ["joint", True, "document"]


def test_the_commands_go_from_documents_to_triples(tmp_path, capsys):
    texts, facts = biographies(12, 0)
    pd.DataFrame({"id": list(texts), "text": texts.values()}).to_csv(tmp_path / "docs.csv")
    facts.to_csv(tmp_path / "facts.csv")
    docs, kb, rows, folder, out = (
        tmp_path / name for name in ("docs.csv", "facts.csv", "rows.parquet", "model", "out.csv")
    )
    command(capsys, "label", docs, kb, "--tagger", "none", "-o", rows)
    command(capsys, "train", rows, "--preset", "demo", "--epochs", 12, "-o", folder, "-q")
    command(capsys, "extract", folder, docs, "--entities", kb, "-o", out)
    assert ceta.score_triples(out, kb).recall > 0.8


def test_a_teacher_gives_several_labels_too(corpus, reader, own_answers, tmp_path):
    described = {r: f"{{head}} was {r[:-3]} in {{tail}}." for r in ("born_in", "raised_in")}
    small = {"relations": described, "pretrained": reader, "questions": 32, "epochs": 1}
    texts, facts = biographies(300, 0)
    dev = ceta.label_distantly(
        dict(list(texts.items())[:9]), facts, context="document", tagger=False
    )
    sentences = {"context": "sentence", "multi_label": True, "members": "ngrams, teacher"}
    for rows, own in ((corpus, {}), (corpus, sentences), (corpus[:30], {})):
        taught = ceta.fit(rows, dev, preset="best", progress=False, **small | own)
        taught.save(tmp_path / "model")
        chances = ceta.load(tmp_path / "model").predict_proba(dev)
        assert np.allclose(chances, taught.predict_proba(dev), atol=1e-5)
        assert np.allclose(chances.NA, 1 - chances.drop(columns="NA").max(axis=1))


def test_training_names_the_rare_relations(corpus):
    labels = corpus.label_names()
    labels[np.flatnonzero(labels == "born_in")[0]] = "buried_in"
    with pytest.warns(ceta.CetaWarning, match=r"too rare to learn: .*buried_in \(1 pair"):
        quick_fit(corpus.with_labels(labels), encoder="ngrams")


def test_a_sentence_model_names_what_it_never_predicts():
    texts = [f"{a} {b} was born and raised in {t}." for a in FIRST for b in LAST for t in TOWNS[:2]]
    facts = [(f"{a} {b}", "born_in", t) for a in FIRST for b in LAST for t in TOWNS[:2]]
    rows = ceta.label_distantly(
        texts, facts + [(h, "raised_in", t) for h, _, t in facts[:22]], context="sentence"
    )
    with pytest.warns(ceta.CetaWarning, match=r"raised_in \(22 pairs, never predicted"):
        quick_fit(rows, encoder="ngrams", method="ce", multi_label=False, epochs=5)


def test_label_holds_out_whole_documents_and_their_facts(tmp_path, capsys):
    texts, facts = biographies(60, 1)  # here several texts are about one person
    docs, kb, train, dev = (tmp_path / f"{name}.csv" for name in ("docs", "kb", "train", "dev"))
    pd.DataFrame(texts.items(), columns=["id", "text"]).to_csv(docs, index=False)
    facts.drop(columns="document").to_csv(kb, index=False)
    how = "--context", "document", "--tagger", "none", "--dev-share", "0.25"
    command(capsys, "label", docs, kb, "-o", train, "--dev", dev, *how)
    first, second = (ceta.read(path).to_frame() for path in (train, dev))
    assert first.source.nunique() == 45 and set(first.source).isdisjoint(second.source)
    pairs = [set(zip(rows.head_link, rows.tail_link, strict=True)) for rows in (first, second)]
    assert pairs[0].isdisjoint(pairs[1]) and "born_in" in set(second.label)
    with pytest.raises(ceta.CetaError, match="one document"):
        ceta.hold_out(ceta.read(train)[:2])


def test_the_evidence_puts_the_subject_for_its_own_pronouns_alone():
    text = "Anna Bell paints. It rains in Oslo. Lima adores her. Her home is Rome."
    facts = [("Anna Bell", "knows", town, "PER", "LOC") for town in ("Oslo", "Lima", "Rome")]
    rows = ceta.label_distantly(text, facts, context="document", tagger=False)
    found = evidence_for(rows, np.flatnonzero(rows.label_ids))
    assert [(each.premise(9), each.is_direct) for each in found] == [
        ("Anna Bell paints. It rains in Oslo.", False),
        ("Lima adores Anna Bell.", True),
        ("Anna Bell's home is Rome.", True),
    ]


@pytest.mark.usefixtures("own_answers")
def test_descriptions_alone_find_facts_behind_a_pronoun(tmp_path):
    described = {r: f"{{head}} was {r[:-3]} in {{tail}}." for r in ("born_in", "raised_in")}
    small = "cross-encoder/nli-deberta-v3-xsmall"
    ceta.zero_shot(described, pretrained=small, context="document").save(tmp_path / "model")
    texts, facts = biographies(3, 1)
    triples = ceta.load(tmp_path / "model").extract(texts, entities=NAMES)
    assert ceta.score_triples(triples, facts).recall == 1 and len(triples) < 2 * len(facts)


def test_what_gives_a_pair_one_label_says_so(corpus):
    with pytest.raises(ceta.CetaError, match="gce gives a pair one label"):
        quick_fit(corpus, method="gce")
    with pytest.raises(ceta.CetaError, match="only with context"):
        ceta.label_distantly(
            "Anna left Oslo.", [("Anna", "left", "Oslo")], tagger="a/tagger", context="sentence"
        )
