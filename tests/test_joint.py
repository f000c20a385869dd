"""The model that finds its own entities, and `build`. The texts are model-written."""

import json
import pickle
import random
import re
import shutil
from copy import deepcopy
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import logit
from support import command

import ceta_nb as ceta
from ceta_nb.annotators import facts as labelling
from ceta_nb.data.corpus import Span
from ceta_nb.data.formats.relations import read_relations
from ceta_nb.entities.finders import Finder, as_spelt
from ceta_nb.methods.joint import consensus
from ceta_nb.methods.joint.relabelling import Labels, relabelled
from ceta_nb.methods.joint.stages import _held_out, _try_out
from ceta_nb.networks.encoders import joint
from ceta_nb.networks.tags import BEGINS, INSIDE, OUTSIDE, PLACES, spans_from
from ceta_nb.training.checkpoints import Checkpoint
from ceta_nb.workflows.build import _given, _plan
from ceta_nb.workflows.building import learning, surveying

PIECES = ["vel", "mor", "tar", "qui", "zan", "bel", "dro", "fen", "lor", "pax"]
EFFECTS = ["rash", "fever", "nausea", "cough", "anemia", "vertigo"]


def notes(count, seed):
    """Texts and all their facts. Each names two drugs, of which one causes an effect."""
    rng, texts, facts = random.Random(seed), {}, []
    for number in range(count):
        guilty, innocent = ("".join(rng.sample(PIECES, 3)) + "ine" for _ in range(2))
        effect = rng.choice(EFFECTS)
        said = [f"We found that {guilty} caused {effect}.", f"She also took {innocent} daily."]
        texts[f"n{seed}-{number}"] = " ".join(rng.sample(said, 2))
        facts.append((f"n{seed}-{number}", guilty, "causes", effect, "drug", "effect"))
    columns = ["document", "head", "relation", "tail", "head_type", "tail_type"]
    return texts, pd.DataFrame(facts, columns=columns)


TEXTS, ALL = notes(300, 0)
FACTS = ALL.drop(columns="document").sample(frac=0.6, random_state=0)
NEW, GOLD = notes(40, 1)


@pytest.fixture(scope="module")
def corpus():
    return ceta.label_distantly(TEXTS, FACTS, context="document", tagger=False)


@pytest.fixture(scope="module")
def model(corpus):
    return ceta.fit(corpus, method="joint", preset="demo", steps=300, progress=False)


def test_it_finds_names_that_no_list_has_and_their_relations(model):
    triples = model.extract(NEW)
    assert ceta.score_triples(triples, GOLD).f1 > 0.8
    assert (~triples["head"].isin(FACTS["head"])).sum() > 15
    assert set(zip(triples.head_type, triples.tail_type, strict=True)) == {("drug", "effect")}


@pytest.mark.parametrize(("count", "share"), [(200, 0.1), (60, 0.2), (20, 0)])
def test_a_small_table_gets_a_trial_on_more_of_its_passages(count, share):
    texts, facts = notes(count, 2)
    facts = facts.drop(columns="document")
    rows = ceta.label_distantly(texts, facts, context="document", tagger=False)
    assert _held_out(rows).mean() == share


def test_a_dev_set_with_no_fact_does_not_pass_for_a_thin_table(corpus, model):
    reader = deepcopy(model.scorer)
    _try_out(reader, Labels(corpus), corpus, corpus[corpus.label_ids == corpus.negative_id])
    assert reader.coverage < 0.25 and reader.cuts.min() > logit(reader.coverage / 4)


def test_a_passage_is_read_once(model, monkeypatch):
    read, passages = joint.Joint.read, []
    monkeypatch.setattr(joint.Joint, "read", lambda *a: passages.append(len(a[1])) or read(*a))
    once = model.extract(NEW, threshold=0)
    assert sum(passages) == len(NEW)
    monkeypatch.setattr(joint, "WAITING_TOKENS", 0)
    twice = model.extract(NEW, threshold=0)
    assert sum(passages) == 3 * len(NEW)
    pd.testing.assert_frame_equal(once, twice, atol=1e-4)


def test_a_long_text_is_tagged_to_its_end(model):
    text = "\n\n".join(NEW.values())
    triples = model.extract([text], threshold=0)
    assert len(text) > 2500 and triples.head_end.max() > len(text) - 200
    assert GOLD["head"].isin(triples["head"]).mean() > 0.7
    assert all(text[t.head_start : t.head_end] == t.head for t in triples.itertuples())


def test_it_is_the_same_when_saved_pickled_or_adapted(model, corpus, tmp_path):
    triples = model.extract(NEW)
    model.save(tmp_path / "model")
    for again in (ceta.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(again.extract(NEW), triples, atol=1e-5)
        assert again.scorer.trials == model.scorer.trials
    assert ceta.score_triples(model.adapt(corpus).extract(NEW), GOLD).f1 > 0.7


def test_a_saved_model_still_finds_the_same(tmp_path):
    """The archive holds a tiny model in format 3, with its triples. Never rewrite it."""
    shutil.unpack_archive(Path(__file__).parent / "saved/joint-3.zip", tmp_path)
    texts = json.loads((tmp_path / "texts.json").read_bytes())
    found = ceta.load(tmp_path / "model").extract(texts, threshold=0.05)
    expected = pd.read_csv(tmp_path / "triples.csv")
    assert len(expected) >= 5
    pd.testing.assert_frame_equal(found[list(expected)], expected, atol=1e-4, check_dtype=False)


def test_names_or_a_pattern_can_still_be_given(model):
    text = "We found that XR9 caused fever. We found that veltarzanine caused rash."
    listed = model.extract(text, entities={"XR9": "drug", "fever": "effect"}, threshold=0)
    assert set(listed["head"]) | set(listed["tail"]) == {"XR9", "fever"}
    texts = [f"{note} She took XR9." for note in NEW.values()]
    both = model.extract(texts, patterns={"drug": r"XR\d"}, threshold=0)
    assert "XR9" in set(both["head"]) and GOLD["head"].isin(both["head"]).mean() > 0.7


def test_entities_of_untyped_facts_are_not_taken_for_numbers():
    texts = [f"{text} It was 1990, and 12 were ill." for text in TEXTS.values()]
    facts = FACTS[["head", "relation", "tail"]]
    rows = ceta.label_distantly(texts, facts, context="document", tagger=False)
    model = ceta.fit(rows, method="joint", preset="demo", steps=100, progress=False)
    triples = model.extract(NEW, threshold=0.1)
    unlisted = triples[~triples["head"].isin(facts["head"])]
    assert len(unlisted) > 9 and set(unlisted.head_type) == {"entity"}


def test_the_trial_counts_only_passages_that_training_did_not_see(model, corpus):
    [trial] = model.scorer.trials
    assert trial.facts == len(FACTS.drop_duplicates()) and 15 <= trial.listed < 0.15 * trial.facts
    assert trial.found >= 0.8 * trial.listed


@pytest.mark.usefixtures("own_answers")
@pytest.mark.filterwarnings("ignore:Few facts match")
def test_the_teacher_confirms_only_open_pairs_that_the_text_states(model, monkeypatch):
    texts, stated = notes(12, 2)
    drugs = re.findall(r"\w+ine\b", " ".join(texts.values()))
    facts = [(drug, "causes", "gout", "drug", "effect") for drug in drugs]  # these only list names
    facts += [("nothing", "causes", effect, "drug", "effect") for effect in EFFECTS]
    facts += stated[:6].drop(columns="document").to_numpy().tolist()
    rows = ceta.label_distantly(texts, facts, context="document", tagger=False)
    rows = rows.marked(rows.sentence_ids == 11)
    monkeypatch.setattr(consensus, "SLACK", 100)  # so that only the teacher can say no
    relations = read_relations({"causes": "{head} caused {tail}."})
    wider = consensus.with_facts(rows, *consensus.agreed(model.scorer, rows, relations))
    found = wider.to_frame().query("label == 'causes'")
    assert found["head"].tolist() == stated["head"][:11].tolist() and len(wider) == len(rows)
    monkeypatch.setattr(consensus, "SLACK", -100)  # so that nothing is proposed
    assert not len(consensus.agreed(model.scorer, rows, relations)[0])


def test_a_mirror_labels_the_other_direction_unless_that_was_checked():
    couples = [(f"Anna {name}", f"Omar {name}") for name in ("Bell", "Cole", "Dunn", "Ford")]
    facts = [(a, "wed", b) for a, b in couples] + [(b, "wed", a) for a, b in couples[:3]]
    texts = [f"{a} married {b}." for a, b in couples]
    rows = ceta.label_distantly(texts, facts, context="document", tagger=False)
    every = np.ones(4, dtype=bool)
    assert set(relabelled(rows, Labels(rows), None, every).label_names()) == {"wed"}
    checked = rows.marked(rows.label_ids == rows.negative_id)
    again = relabelled(checked, Labels(checked), None, every)
    assert again.label_names()[again.checked].tolist() == ["NA"]


def test_a_dropped_row_stays_out_and_a_table_of_facts_alone_is_filled_in():
    texts = ["Ann made Bo.", "Ann saw Bo."]
    rows = ceta.label_distantly(texts, [("Ann", "made", "Bo")], tagger=False)
    is_fact, every = rows.label_ids != rows.negative_id, np.ones(2, dtype=bool)
    mended = rows[~(is_fact & (rows.sentence_ids == 1))]
    again = relabelled(mended, Labels(mended), None, every)
    assert sorted(again.label_names()) == ["NA", "NA", "made"]
    assert len(relabelled(rows[is_fact], Labels(rows[is_fact]), None, every)) == 4


@pytest.mark.parametrize(
    ("text", "name"),
    [("(vitamin B),", "vitamin B"), ("poly(A) .", "poly(A)"), ("the U.S.", "the U.S."),
     ('"Norvane".', "Norvane"), ("(S)-velmorine", "(S)-velmorine")],
)  # fmt: skip
def test_a_tagged_name_loses_only_the_punctuation_around_it(text, name):
    offsets = [found.span() for found in re.finditer(r"\w+|\S", text)]
    says = [BEGINS] + [INSIDE] * (len(offsets) - 1)
    logits = 9.0 * torch.eye(PLACES + 1)[says]
    [span] = spans_from(text, offsets, logits, [])
    assert text[span.start : span.end] == name
    assert not spans_from(text, offsets, 9.0 * torch.eye(PLACES + 1)[[OUTSIDE] * len(says)], [])


def test_initials_are_one_word():
    text = "U.S. Navy"
    offsets = [found.span() for found in re.finditer(r"\w+|\S", text)]
    logits = 9.0 * torch.eye(PLACES + 1)[[BEGINS, OUTSIDE, BEGINS, INSIDE, INSIDE]]
    assert spans_from(text, offsets, logits, []) == [Span(0, 9, None)]


def test_what_it_cannot_do_is_refused(corpus):
    with pytest.raises(ceta.CetaError, match="no head that finds entities"):
        ceta.fit(corpus, method="joint", encoder="bilstm", preset="demo")
    with pytest.raises(ceta.CetaError, match="joint needs"):
        ceta.fit(corpus, method="joint", preset="demo", multi_label=False)


def capitals(sentences):
    """A stand-in for the default tagger: two capitalised words are a person, and one a place."""
    found = [re.finditer(r"(?<!^)[A-Z]\w+( [A-Z]\w+)?", each.text) for each in sentences]
    spans = [[Span(*m.span(), "PER" if m[1] else "LOC") for m in own] for own in found]
    return [*map(as_spelt, spans, sentences)]


@pytest.fixture
def tiny(monkeypatch):
    """`build` with a tiny transformer, and with no real tagger."""
    general = Finder(capitals, frozenset({"PER", "LOC"}))
    monkeypatch.setattr(labelling, "tagger_finder", lambda name: general)
    monkeypatch.setattr(learning, "fit", partial(ceta.fit, preset="demo", steps=300))


def names_found(text, facts):
    labeller = labelling.Labeller(facts, context="document", tagger=False)
    labeller.try_tagger([("text", text)])
    [doc] = labeller.marked([("text", text)])
    return {mention.entity.name: mention.type for mention in doc.mentions}


def test_the_tagger_joins_in_only_where_it_suits_and_under_the_users_types(tiny):
    text = "Then came Anna Bell from Oslo. Then came Omar Cole from Lima."
    assert names_found(text, [("Anna Bell", "left", "Oslo", "painter", "town")]) == {
        "Anna Bell": "painter", "Oslo": "town", "Omar Cole": "painter", "Lima": "town",
    }  # fmt: skip
    text = "In Oslo, Anna Bell found that velmorine caused rash."
    assert set(names_found(text, [("velmorine", "causes", "rash")])) == {"velmorine", "rash"}


def test_a_huge_corpus_is_sampled_and_keeps_its_rare_relation(monkeypatch):
    monkeypatch.setattr(surveying, "MOST_PASSAGES", 20)
    monkeypatch.setattr(surveying, "TAUGHT_PASSAGES", 0)
    documents = [*TEXTS.items(), ("rare", "Here velmorine cures gout.")]
    facts = [*FACTS.itertuples(index=False), ("velmorine", "cures", "gout", "drug", "effect")]
    labeller = labelling.Labeller(facts, context="document", tagger=False)
    seen = surveying.survey(documents, labeller, 0, "utf-8")
    assert len(seen.sample) == 30 and documents[-1] in seen.sample and seen.telling > 150


def test_build_goes_on_after_a_kill_and_then_reads_only_what_is_new(
    tiny, tmp_path, capsys, monkeypatch
):
    (docs := tmp_path / "docs").mkdir()
    for name, text in TEXTS.items():
        (docs / f"{name}.txt").write_text(text, encoding="utf-8")
    FACTS.map(str.upper).to_csv(facts := tmp_path / "facts.csv", index=False)
    save, steps = Checkpoint.save, []

    def save_and_die(self, state):
        save(self, state)
        steps.append((self.path.name, state["position"]["step"]))
        if len(steps) == 5:
            raise SystemExit

    monkeypatch.setattr(Checkpoint, "save", save_and_die)
    with pytest.raises(SystemExit):
        ceta.build(docs, facts, folder=tmp_path / "graph")
    assert "Read 300 documents" in (said := capsys.readouterr().out) and "will take" in said
    graph = ceta.build(docs, facts, folder=tmp_path / "graph")
    # No update was made twice. An epoch's end saves its last step a second time.
    assert steps == sorted(steps) and max(map(steps.count, steps)) <= 2 and steps[-1] > steps[4]
    assert graph.report.verdict.tolist() == ["good"] and "good" in capsys.readouterr().out
    assert ceta.score_triples(graph.facts, ALL.drop(columns="document")).f1 > 0.8
    monkeypatch.setattr(learning, "fit", None)
    (docs / "new.txt").write_text("We found that hubrokine caused fever.", encoding="utf-8")
    command(capsys, "build", docs, "--facts", facts, "-o", tmp_path / "graph")
    graph = ceta.open_graph(tmp_path / "graph")
    assert "hubrokine" in set(graph.facts["head"])
    monkeypatch.setattr(learning, "fit", partial(ceta.fit, preset="demo", steps=40))
    graph.reject(*graph.facts.query("head == 'hubrokine'").iloc[0][["head", "relation", "tail"]])
    graph.retrain(progress=False)
    assert graph.model.settings["steps"] == 40 and graph.model.scorer.trials
    assert "hubrokine" not in set(graph.facts["head"]) and len(graph.facts)


@pytest.mark.parametrize("additions", [0, 2])
def test_retraining_states_no_more_after_rejections_unless_facts_were_added(
    model, corpus, monkeypatch, additions
):
    cautious, bold = deepcopy(model), deepcopy(model)
    cautious.scorer.cuts += np.median(logit(model.extract(TEXTS).confidence))
    monkeypatch.setattr(learning, "trained", lambda *arguments: bold)
    graph = ceta.Graph()
    graph.use(cautious, corpus, "a test", progress=False)
    graph.add(TEXTS, progress=False)
    first, second = graph.facts["head"].unique()[:2]
    graph.reject(*graph.facts.iloc[0][["head", "relation", "tail"]])
    for head, tail in [(first, second), (second, first)][:additions]:
        graph.accept(head, "causes", tail)
    before = len(graph.triples)
    graph.retrain(progress=False)
    if additions:
        assert len(graph.triples) > 1.5 * before
    else:
        assert 0.9 * before < len(graph.triples) <= before


@pytest.mark.long
def test_an_annotator_teaches_where_there_are_no_facts(tiny, model, monkeypatch):
    monkeypatch.setattr(learning, "TAUGHT_PASSAGES", 290)
    graph = ceta.build(TEXTS, annotator=model, progress=False)
    assert graph.model.scorer is not model.scorer and graph.report.facts[0] > 100
    assert ceta.score_triples(graph.model.extract(NEW), GOLD).f1 > 0.7


@pytest.mark.usefixtures("own_answers")
def test_a_described_relation_with_no_facts_is_taught_by_vetted_claims(tiny, monkeypatch):
    monkeypatch.setattr(learning, "TAUGHT_PASSAGES", 40)
    ends = {"head_type": "drug", "tail_type": "effect"}
    said = {"brings_on": "{head} brought on {tail}.", "cures": "{head} cured {tail}."}
    relations = {name: ends | {"description": text} for name, text in said.items()}
    given = _given(FACTS, None, relations, None, "utf-8")
    rows = learning.labelled_rows(_plan(list(TEXTS.items()), given, 0, "utf-8"), progress=False)
    labelled = pd.DataFrame(rows.entity_names()[rows.pairs]).groupby(rows.label_names())
    pairs = {label: {*map(tuple, own.to_numpy())} for label, own in labelled}
    assert len(pairs["brings_on"]) > 15 and "cures" not in pairs
    assert pairs["brings_on"] <= set(zip(ALL["head"], ALL["tail"], strict=True))


@pytest.mark.usefixtures("own_answers")
def test_with_few_documents_the_annotators_answer_and_nothing_is_left(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    facts = [("velmorine", "causes", "rash"), ("tarzanine", "causes", "fever")]
    texts = ["Trials show that velmorine causes rash.", "Nobody with fever took tarzanine."]
    graph = ceta.build(texts, facts, relations={"causes": "{head} causes {tail}."}, progress=False)
    assert graph.facts[["head", "tail"]].to_numpy().tolist() == [["velmorine", "rash"]]
    assert graph.report.verdict.tolist() == ["untested"]
    assert {path.name for path in tmp_path.iterdir()} <= {"cache"}
    graph.model.save("model")
    assert ceta.load("model").extract(texts)["head"].tolist() == ["velmorine"]


@pytest.mark.usefixtures("own_answers")
def test_a_fact_that_is_stated_of_a_pronoun_reaches_the_graph(tiny):
    facts = [("Omar Bell", "born_in", "Ghent", "person", "location")]
    graph = ceta.build(["Omar Bell paints. He was born in Ghent."], facts, progress=False)
    [said] = graph.statements("Omar Bell", "born_in", "Ghent").itertuples()
    assert said.sentence == "He was born in Ghent." and said.head_at == 0


def test_checked_rows_overrule_a_graph_that_is_too_small_to_train(tiny, own_answers):
    facts = [("velmorine", "causes", "rash")]
    texts = ["Trials show that velmorine causes rash."]
    rows = ceta.label_distantly(texts, facts, context="document", tagger=False)
    assert len(ceta.build(texts, facts, progress=False).facts) == 1
    rejected = rows.with_labels(["NA"] * len(rows)).marked(np.ones(len(rows), dtype=bool))
    assert ceta.build(texts, facts, checked=rejected, progress=False).facts.empty


def test_build_refuses_what_it_cannot_use(tiny):
    with pytest.raises(ceta.CetaError, match="Give facts="):
        ceta.build(["A text."])
    with pytest.raises(ceta.CetaError, match="name none of the facts' entities"):
        ceta.build(["A text."], FACTS)
    binds = {"description": "{head} binds {tail}.", "head_type": "drug", "tail_type": "gene"}
    with pytest.raises(ceta.CetaError, match="gene"):
        ceta.build(TEXTS, FACTS, relations={"binds": binds})
    with pytest.raises(ceta.CetaError, match="no file or folder"):
        ceta.build(Path("nowhere"), FACTS)
