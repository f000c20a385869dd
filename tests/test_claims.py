"""What a zero-shot model does with an entailment model's answers."""

import warnings
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from support import corpus_of

import ceta_nb as ceta
from ceta_nb.data.formats.relations import read_relations
from ceta_nb.entities import choosing
from ceta_nb.entities.finders import pattern_finder
from ceta_nb.networks.entailment import Reader
from ceta_nb.scorers import claims, meanings
from ceta_nb.scorers.claims import Claims
from ceta_nb.scorers.entailment import Entailment
from ceta_nb.scorers.references import Reference, references, sightings

MADE = {"made": "{head} made {tail}."}
ODD_TAIL = np.array([[[0, 0, 0], [5.0, 0, 0]]])  # nobody makes a person


@pytest.fixture
def answers(monkeypatch):
    """A stand-in's log-odds, by the question or by its hypothesis. It denies all else."""
    table = {}

    def ask(reader, questions):
        return np.array([table.get(each, table.get(each[1], -6.0)) for each in questions])

    monkeypatch.setattr(claims, "ask", ask)
    monkeypatch.setattr(meanings, "ask", ask)
    return table


def scorer_of(relations, **more):
    described = read_relations(relations)
    plain = Entailment(None, described, ("NA", *described.names), 0, 0.95, 4)
    return replace(Claims.of(plain), **more)


def holding(scorer, text="Ann and Bo.", types=(None, None)):
    """The relations that hold from Ann to Bo, and those from Bo to Ann."""
    ann, bo = (
        (text.index(name), text.index(name) + len(name), kind)
        for name, kind in zip(("Ann", "Bo"), types, strict=True)
    )
    rows = corpus_of((text, ann, bo, None), (text, bo, ann, None))
    evidence = scorer.evidence(rows)
    assert np.allclose(evidence[1], scorer.evidence(rows[1])[0])
    return [np.array(scorer.labels)[row > 0].tolist() for row in evidence]


def test_a_type_is_odd_only_beside_one_that_convinces_the_model(answers):
    assert not scorer_of(MADE).odd.any()
    answers |= {"Zorvan made a company.": 4.0, "Tavira made a company.": 2.0}
    assert scorer_of(MADE).odd.tolist() == [[[0, 0, 0], [9, 0, 9]]]
    nouns = [noun for each in meanings.NOUNS.values() for noun in each]
    answers |= {f"Zorvan made {noun}.": 3.0 for noun in nouns if noun != "a company"}
    answers |= {f"Tavira made {noun}.": 1.0 for noun in nouns if noun != "a company"}
    assert not scorer_of(MADE).odd.any()
    answers["Zorvan made a person."] = -6.0
    assert scorer_of(MADE).odd.any()
    typed = read_relations(MADE).to_frame().assign(head_type="PER")
    assert not scorer_of(typed).odd.any()


@pytest.mark.parametrize(
    ("kind", "answer", "holds"),
    [("PER", 4.5, False), ("person", 4.5, False), ("PER", 5.5, True)]
    + [(kind, 3.2, True) for kind in ("ORG", "MISC", "GENE", None)],
)
def test_an_odd_type_needs_a_plain_statement_and_other_types_need_none(
    answers, kind, answer, holds
):
    answers["Ann made Bo."] = answer
    assert holding(scorer_of(MADE, odd=ODD_TAIL), types=("PER", kind))[0] == ["made"] * holds


def test_near_answers_hold_both_ways_unless_the_two_ends_differ(answers):
    answers |= {"Ann made Bo.": 5.4, "Bo made Ann.": 5.2}
    assert holding(scorer_of(MADE)) == [["made"], ["made"]]
    assert holding(scorer_of(MADE, odd=ODD_TAIL)) == [["made"], []]


def test_a_second_relation_needs_its_own_ground_in_the_text(answers):
    scorer = scorer_of(MADE | {"runs": "{head} runs {tail}."})
    answers |= {"Ann made Bo.": 5.5, "Ann runs Bo.": 4.0}
    assert holding(scorer)[0] == ["made"]
    assert holding(scorer, "Ann made and runs Bo.")[0] == ["made", "runs"]
    answers["Ann made Bo.", "Ann runs Bo."] = 0.0
    assert holding(scorer)[0] == ["made", "runs"]


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("Ann hopes to make Bo.", False),
        ("There is talk in every part of the town that Ann made Bo.", False),
        ("Ann's purchase of Bo was called off.", False),
        ("Ann made Bo after talks that failed.", True),
        ("Unless Ann makes Bo, we leave.", False),
        ("Did Ann make Bo?", False),
        ("Ann made Bo in May.", True),
        ("Ann made Bo, and she plans to rest.", True),
    ],
)
def test_a_hedged_claim_must_be_true_already(answers, text, holds):
    answers |= {"Ann made Bo.": 5.0, "Ann plans to make Bo.": 5.0}
    assert holding(scorer_of(MADE), text)[0] == ["made"] * holds
    assert holding(scorer_of({"plan": "{head} plans to make {tail}."}), text)[0] == ["plan"]
    answers["Ann made Bo already."] = 1.0
    assert holding(scorer_of(MADE), text)[0] == ["made"]


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("Ann reportedly made Bo.", False),
        ("It is rumoured that Ann made Bo.", False),
        ("Ann, who is reportedly rich, made Bo.", True),
        ("Cy reportedly hired Ann, who made Bo.", True),
    ],
)
def test_hearsay_is_no_fact_whatever_the_model_says(answers, text, holds):
    answers |= {"Ann made Bo.": 5.0, "Ann made Bo already.": 5.0}
    assert holding(scorer_of(MADE), text)[0] == ["made"] * holds


def test_a_name_rewords_a_description_only_if_each_suggests_the_other(answers):
    described = {"based_in": "{head} has its seat in {tail}."}
    answers |= {f"{a} is based in {b}.": 5.0 for a, b in [*meanings.MADE_UP, ("Ann", "Bo")]}
    assert holding(scorer_of(described))[0] == []
    answers |= {f"{a} has its seat in {b}.": 0.0 for a, b in meanings.MADE_UP}
    assert holding(scorer_of(described))[0] == ["based_in"]


def test_a_saved_model_keeps_what_it_inferred_and_a_plain_one_stays_plain(reader, demo, tmp_path):
    model, rows = ceta.zero_shot(MADE, pretrained=reader, threshold=0.3), demo.dev[:40]
    inferred = replace(model.scorer, odd=ODD_TAIL, wordings=[(0, "{head} built {tail}.")])
    plain = Entailment(Reader.pretrained(reader), model.relations, model.labels, 0, 0.3, 4)
    for scorer in (inferred, plain):
        replace(model, scorer=scorer).save(tmp_path / "model")
        loaded = ceta.load(tmp_path / "model").scorer
        assert type(loaded) is type(scorer)
        assert np.array_equal(loaded.evidence(rows), scorer.evidence(rows))
    assert not np.array_equal(inferred.evidence(rows), model.scorer.evidence(rows))


TYPES = dict.fromkeys(["Ines Roth", "Karl Dorn", "Vera Moss"], "PER")
TYPES |= {"Veldway": "ORG", "Ostrand": "ORG", "Porto": "LOC"}


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("Ines Roth paints. Her home is Porto.", "Ines Roth's home is Porto."),
        ("Ines Roth paints. Her son is Karl Dorn. He runs Veldway.", "Karl Dorn runs Veldway."),
        ("Ines Roth paints. Her son is Karl Dorn. She runs Veldway.", "Ines Roth runs Veldway."),
        ("Ines Roth hired Mr. Karl Dorn. She runs Veldway.", "Ines Roth runs Veldway."),
        ("Ines Roth paints. Karl Dorn hired her.", "Karl Dorn hired Ines Roth."),
        ("Veldway grew. The firm is in Porto. It owns Ostrand.", "Veldway owns Ostrand."),
        ("Porto hosts Veldway. The company owns Ostrand.", "Veldway owns Ostrand."),
        ("Ines Roth met Vera Moss. She runs Veldway.", None),
        ("Veldway sued Ostrand. It is in Porto.", None),
        ("Ines Roth paints. It rains in Porto.", None),
        ("Ines Roth paints. Lena Falk sings. She runs Veldway.", None),
        ("Ines Roth paints. Rain fell. Wind blew. Snow came. She runs Veldway.", None),
        ("Veldway grew. The company Ostrand shrank.", None),
    ],
)
def test_a_pronoun_stands_for_the_nearest_entity_that_fits_or_for_none(text, read):
    named = [name for name in TYPES if name in text]
    facts = [(a, "near", b, TYPES[a], TYPES[b]) for a, b in permutations(named, 2)]
    rows = ceta.label_distantly(text, facts, context="document", tagger=False)
    ending = text.split()[-1] if read is None else read
    last = {each.text.strip() for each in sightings(rows) if each.text.endswith(ending)}
    assert {each for each in last if each not in text} == ({read} if read else set())


def test_the_lines_of_a_list_stay_apart_in_a_passage(reader):
    model = ceta.zero_shot(MADE, pretrained=reader, threshold=1e-9)
    text = "Staff\n\n- Ines Roth, Veldway\n- Karl Dorn, Ostrand\n\nThat is all."
    found = model.extract(text, entities=list(TYPES))
    assert {frozenset(pair) for pair in zip(found["head"], found["tail"], strict=True)} == {
        frozenset(("Ines Roth", "Veldway")),
        frozenset(("Karl Dorn", "Ostrand")),
    }


def test_a_triple_cites_the_sentence_that_states_it(answers, reader):
    model = ceta.zero_shot(MADE | {"runs": "{head} runs {tail}."}, pretrained=reader)
    answers["Ann built Bo.", "Ann made Bo."] = answers["Ann leads Bo.", "Ann runs Bo."] = 5.0
    text = "Ann paints. She built Bo. Ann saw Bo. Ann leads Bo."
    found = model.extract(text, entities={"Ann": "PER", "Bo": "ORG"})
    assert found.sentence.tolist() == ["She built Bo.", "Ann leads Bo."]
    assert [text[t.head_start : t.head_end] for t in found.itertuples()] == ["She", "Ann"]
    assert set(found["head"]) == {"Ann"}


def test_rows_of_sentences_distil_into_a_sentence_model(answers, reader, demo, own_answers):
    model = ceta.zero_shot(MADE, pretrained=reader)
    rows = demo.dev[:200].with_labels([None] * 200)
    answers |= {f"{a} made {b}.": 5.0 for a, b in rows.entity_names()[rows.pairs[:50]]}
    small = model.distil(rows, encoder="ngrams", batch_size=16, epochs=8, progress=False)
    assert (model.context, small.context) == ("document", "sentence")


STORIES = {
    "Greta Lindqvist was born in Porto.": {("Greta Lindqvist", "born_in", "Porto")},
    "Tomas Reyl founded Ostrand Textiles.": {("Tomas Reyl", "founded", "Ostrand Textiles")},
    "Ostrand Textiles is a weaver based in Hamburg.": {("Ostrand Textiles", "based_in", "Hamburg")},
    "Tomas Reyl is the founder and head of Veldway Pumps.": {
        ("Tomas Reyl", "founded", "Veldway Pumps"),
        ("Tomas Reyl", "leads", "Veldway Pumps"),
    },
    "Veldway Pumps is growing. The firm is headquartered in Porto. It bought Ostrand Textiles.": {
        ("Veldway Pumps", "based_in", "Porto"),
        ("Veldway Pumps", "acquired", "Ostrand Textiles"),
    },
    "Veldway Pumps has agreed to buy Ostrand Textiles.": set(),
    "If Veldway Pumps buys Ostrand Textiles, prices will rise.": set(),
    "Veldway Pumps is rumoured to have bought Ostrand Textiles.": set(),
}


def test_the_default_models_find_just_the_facts_of_plain_sentences():
    relations = {
        "founded": "{head} founded {tail}.",
        "born_in": "{head} was born in {tail}.",
        "based_in": "{head} has its headquarters in {tail}.",
        "acquired": "{head} acquired {tail}.",
        "leads": "{head} is the head of {tail}.",
    }
    triples = ceta.zero_shot(relations).extract({t: t for t in STORIES})
    found = {text: set() for text in STORIES}
    for text, *fact in triples[["document", "head", "relation", "tail"]].to_numpy():
        found[text].add(tuple(fact))
    assert found == STORIES


@pytest.mark.parametrize(
    ("text", "is_alone", "made"),
    [
        ("Ann made Bo in Cy.", True, ["Bo"]),
        ("Ann made Bo and Cy.", True, ["Bo", "Cy"]),
        ("Ann made Bo in Cy.", False, ["Bo", "Cy"]),
    ],
)
def test_a_claim_in_the_shadow_of_another_name_fails(answers, text, is_alone, made):
    answers |= {"Ann made Bo.": 5.5, "Ann made Cy.": 3.5}
    facts = [("Ann", "made", "Bo"), ("Ann", "made", "Cy")]
    rows = ceta.label_distantly(text, facts, tagger=False)
    holds = scorer_of(MADE, is_alone=is_alone).evidence(rows)[:, 1] > 0
    assert sorted(rows.entity_names()[rows.pairs[holds, 1]]) == made


@pytest.mark.parametrize(
    ("text", "options", "tails"),
    [
        ("Ann is a Kenyan runner.", {}, ["Kenya"]),
        ("Ann writes in French every day.", {}, []),
        ("Ann is a Kenyan runner.", {"tagger": False, "patterns": {"PER": "Ann"}}, []),
    ],
)
def test_a_nationality_names_its_country(answers, reader, monkeypatch, text, options, tails):
    answers |= {"Ann is from Kenya.": 6.0, "Ann is from France.": 6.0}
    monkeypatch.setattr(choosing, "tagger_finder", lambda *_, **__: pattern_finder("PER", "Ann"))
    model = ceta.zero_shot({"origin": "{head} is from {tail}."}, pretrained=reader)
    with warnings.catch_warnings(action="ignore", category=ceta.CetaWarning):
        assert model.extract([text], **options)["tail"].tolist() == tails


def test_no_pronoun_stands_for_a_nationality():
    text = "The Dutch firm Norvane grew. It hired."
    names = [Reference(4, 9, 0, "location"), Reference(15, 22, 1, "organization")]
    assert [each.entity for each in [*references(text, names).values()][-1]] == [1]
