"""Knowledge bases and distant labelling."""

import math

import pandas as pd
import pytest

import ceta_nb as ceta
from ceta_nb import CetaError, CetaWarning
from ceta_nb.data.formats.knowledge.reading import load_entities, load_knowledge

KB = [
    ("Ada Quill", "founded", "Norvane", "PERSON", "COMPANY"),
    ("Ada Quill", "works_for", "Norvane", "PERSON", "COMPANY"),
    ("Norvane", "based_in", "Velmora", "COMPANY", "PLACE"),
]
COLUMNS = ["head", "relation", "tail", "head_type", "tail_type"]
TEXT = "Ada Quill founded Norvane in Velmora."


def read_entities(source):
    return {entity.name: entity.type for entity in load_entities(source).listed.values()}


def triples(corpus):
    return sorted(corpus.to_frame()[["head", "label", "tail"]].itertuples(index=False, name=None))


def test_every_pair_gets_each_of_its_relations_or_the_negative():
    corpus = ceta.label_distantly(TEXT, KB + KB, context="sentence")
    assert [t for t in triples(corpus) if t[1] != "NA"] == [fact[:3] for fact in KB]
    assert (len(corpus), corpus.negative) == (7, "NA")
    assert set(corpus.to_frame()["head_type"]) == {"PERSON", "COMPANY", "PLACE"}


def test_a_repeated_name_is_paired_at_each_place_but_not_with_itself():
    frame = ceta.label_distantly(
        "Norvane, in Velmora, is Norvane.", KB[2:], context="sentence"
    ).to_frame()
    assert frame.query("label == 'based_in'")["head_start"].tolist() == [0, 24]
    assert (frame["head"] != frame["tail"]).all()


def test_negatives_are_sampled_by_seed_and_sentences_keep_their_mentions():
    texts = [f"On day {day}, {TEXT}" for day in range(20)]
    first, again, other = (
        ceta.label_distantly(
            texts, KB, negative_ratio=0.5, seed=seed, context="sentence"
        ).to_frame()
        for seed in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)
    assert (first["label"] == "NA").sum() == 30
    assert len(ceta.label_distantly(texts, KB, negative_ratio=math.inf, context="sentence")) == 140
    with pytest.warns(CetaWarning, match="No sentence matches a fact of: near"):
        lone = ceta.label_distantly(
            TEXT, [KB[2], ("Ada Quill", "near", "Orr")], negative_ratio=0, context="sentence"
        )
    assert (len(lone), len(lone.mentions), lone.negative) == (1, 3, "NA")


@pytest.mark.parametrize(
    "aliases",
    [
        {"Norvane": "the firm"},
        {"Norvane": ["the firm", "NV"]},
        [("Norvane", "the firm")],
        pd.DataFrame({"Alias": ["the firm"], "Name": ["Norvane"]}),
    ],
)
def test_aliases(aliases):
    corpus = ceta.label_distantly(
        "The Firm is in VELMORA.", KB[2:], aliases=aliases, ignore_case=True, context="sentence"
    )
    assert triples(corpus) == [("The Firm", "based_in", "VELMORA"), ("VELMORA", "NA", "The Firm")]


def test_a_shared_alias_has_the_relations_of_all_its_entities():
    kb = [("Ada Quill", "born_in", "Velmora"), ("Ben Quill", "died_in", "Velmora")]
    aliases = {"Ada Quill": "Quill", "Ben Quill": "Quill"}
    corpus = ceta.label_distantly(
        "Quill of Velmora.", kb, aliases=aliases, negative_ratio=0, context="sentence"
    )
    assert list(corpus.label_names()) == ["born_in", "died_in"]


@pytest.mark.parametrize("typed", ["Zoe\u0308 O'Orr", "Zoë\xa0O’Orr", "zoë  o'orr"])
def test_an_alias_finds_its_entity_however_that_was_typed(typed):
    kb = [("Zoë O'Orr", "born_in", "Velmora")]
    corpus = ceta.label_distantly(
        "Zo of Velmora.", kb, aliases={typed: "Zo"}, negative_ratio=0, context="sentence"
    )
    assert triples(corpus) == [("Zo", "born_in", "Velmora")]


def test_a_relation_or_type_typed_several_ways_is_one():
    spellings = [("born_in", "PERSON"), ("Born in", "Person."), ("born\xa0in", "ＰＥＲＳＯＮ")]
    kb = [(f"p{i}", r, "V", t) for i, (r, t) in enumerate(spellings)]
    facts, types = load_knowledge(kb).facts, read_entities(kb)
    assert (set(facts.values()), set(types.values())) == ({("born_in",)}, {"PERSON", None})


def test_an_alias_with_a_document_holds_there_alone():
    texts = dict.fromkeys(["a.txt", "b.txt"], "The founder was born in Velmora.")
    aliases = pd.DataFrame({"entity": ["Ada Quill"], "alias": "The founder", "document": "a.txt"})
    corpus = ceta.label_distantly(
        texts, [("Ada Quill", "born_in", "Velmora")], aliases=aliases, context="sentence"
    )
    assert set(corpus.to_frame().source) == {"a.txt, line 1"}


@pytest.mark.parametrize(
    ("stored", "spelt"),
    [("1976-01-01T00:00:00Z", "1976"), ("1976-01-01T00:00:00Z", "1 January 1976"),
     ("1200000", "1.2 million")],
)  # fmt: skip
def test_a_stored_value_is_found_as_people_write_it(stored, spelt):
    kb = [("Norvane", "noted", stored, "ORG", "DATE" if "T" in stored else "NUMBER")]
    corpus = ceta.label_distantly(
        f"Of Norvane the record says {spelt}, and no more.", kb, context="sentence"
    )
    assert ("Norvane", "noted", spelt) in triples(corpus)


def test_aliases_given_backwards_are_reported():
    with pytest.warns(CetaWarning, match="1 of 1 aliases.*'NV'"):
        ceta.label_distantly(TEXT, KB, aliases={"NV": "Norvane"}, context="sentence")


def test_a_knowledge_base_reads_alike_however_it_is_saved(tmp_path):
    frame = pd.DataFrame(KB, columns=COLUMNS)
    frame.to_parquet(tmp_path / "kb.parquet")
    frame.to_excel(tmp_path / "kb.xlsx", index=False, startrow=2)
    frame.to_json(tmp_path / "kb.jsonl", orient="records", lines=True)
    (tmp_path / "kb.csv").write_text(
        "Our facts\n\nSubject;Predicate;Object;Subject type;Object type;Source\n"
        "Ada Quill ;founded;Norvane;PERSON;COMPANY;x\n;;;;;\nAda Quill;works_for;Norvane;;;x\n"
        "Ada Quill;Founded;Norvane;;;x\nNorvane;based_in;Velmora;Company;PLACE;x\n",
        "utf-8-sig",
    )
    for kb in (frame, frame.to_dict("records"), frame.to_numpy(), *tmp_path.iterdir()):
        assert load_knowledge(kb) == load_knowledge(KB)
        assert read_entities(kb) == read_entities(KB)


def test_names_that_look_like_numbers_or_blanks_stay_names(tmp_path):
    (tmp_path / "kb.csv").write_text("head,relation,tail\nNan,wrote,007\nNone,wrote,1984\n")
    assert list(read_entities(tmp_path / "kb.csv")) == ["Nan", "007", "None", "1984"]
    assert list(read_entities([("Nan", "wrote", 1984)])) == ["Nan", "1984"]


def test_an_entity_gets_its_commonest_type():
    kb = [("Velm", "near", f"Town {i}", kind) for i, kind in enumerate(["ORG", "LOC", "LOC"])]
    assert read_entities(kb)["Velm"] == "LOC"


def test_lists_of_entities(tmp_path):
    (tmp_path / "names.txt").write_text("Quill, Ada\n\nVelmora\n")
    (tmp_path / "names.csv").write_text("Entity,Label\nVelmora,LOC\n")
    assert read_entities(tmp_path / "names.txt") == {"Quill, Ada": None, "Velmora": None}
    for source in (tmp_path / "names.csv", {"Velmora": "LOC"}, [("Velmora", "LOC")]):
        assert read_entities(source) == {"Velmora": "LOC"}
    (tmp_path / "names.txt").write_text("\n")
    with pytest.raises(CetaError, match=r"names\.txt has no rows"):
        read_entities(tmp_path / "names.txt")


def test_rows_say_where_they_came_from_after_saving(tmp_path):
    (tmp_path / "news.txt").write_text(f"Nothing here.\n\n{TEXT}")
    corpus = ceta.label_distantly(tmp_path, KB, context="sentence")
    corpus.save(tmp_path / "train.jsonl")
    assert corpus.where(0).endswith("news.txt, line 3")
    assert ceta.read(tmp_path / "train.jsonl").to_frame().equals(corpus.to_frame())


@pytest.mark.parametrize(
    ("texts", "kb", "options", "message"),
    [
        ([" "], KB, {}, "hold no text"),
        ("Nobody is here.", KB, {}, "None of the 1 sentences"),
        ("Ada Quill left Velmora.", KB, {}, "relates none of the 2 pairs"),
        (TEXT, [], {}, "no rows"),
        (TEXT, None, {}, "must be a table"),
        (TEXT, KB[0], {}, r"row 0: expected \(head"),
        (TEXT, [KB[0], ("Ada", "founded", " ")], {}, "row 1: the tail is blank"),
        (TEXT, pd.DataFrame(KB), {}, "no column 'head'"),
        (TEXT, "absent.csv", {}, r"absent\.csv"),
        (TEXT, KB, {"negative_ratio": -1}, "ratio"),
        (TEXT, KB, {"negative_ratio": math.nan}, "ratio"),
        (TEXT, KB, {"seed": -1}, "seed"),
        ("Norvane, Velmora, " * 101, KB, {}, "text 0, line 1: .*202 mentions.*limit is 200"),
    ],
)
def test_mistakes_are_named(texts, kb, options, message):
    with pytest.raises(CetaError, match=message):
        ceta.label_distantly(texts, kb, **{"context": "sentence"} | options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("head,relation,tail\n", "no rows"),
        ("Ada,founded\nBen,founded\n", "header must name: head, relation, tail"),
        ("head,relation,tail\nAda,founded,Norvane\nBen,,Orr\n", "line 3: the relation is blank"),
    ],
)
def test_a_bad_file_of_facts_is_named(tmp_path, content, message):
    (tmp_path / "kb.csv").write_text(content)
    with pytest.raises(CetaError, match=rf"kb\.csv.*{message}"):
        ceta.label_distantly(TEXT, tmp_path / "kb.csv", context="sentence")
