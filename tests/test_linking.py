"""Who is who within a document. The texts are model-written."""

import re

import pytest
from test_entities import Spy

import ceta_nb as ceta
from ceta_nb.data.formats import documents
from ceta_nb.doc import Entity
from ceta_nb.entities.names import Gazetteer
from ceta_nb.extraction import Extraction, extract_tables

CONTEXTS = ["sentence", "document"]


def tagging(**types):
    """A tagger that gives each pattern its type."""
    pattern = "|".join(f"(?P<{kind}>{names})" for kind, names in types.items())
    return lambda text: [(*found.span(), found.lastgroup) for found in re.finditer(pattern, text)]


def spy(context):
    model = Spy(())
    model.context = context
    return model


def mentions(text, context, **options):
    [doc] = Extraction(spy(context), **options).marked([("text", text)])
    return doc.mentions


def who(text, context, **options):
    """Each mention's spelling, and its entity's name."""
    return [(text[m.start : m.end], m.entity.name) for m in mentions(text, context, **options)]


def ids(text, context, **options):
    return [mention.entity.id for mention in mentions(text, context, **options)]


@pytest.mark.parametrize("context", CONTEXTS)
def test_a_tagged_surname_is_the_person_named_before(context):
    text = "Ilse Varn was born in Lyon. Varn left. Ms. Varn was born in Lyon."
    tagger = tagging(PER="Ilse Varn|Varn", LOC="Lyon")
    assert set(ids(text, context, entities=tagger)) == {"person:ilse varn", "location:lyon"}


@pytest.mark.parametrize("context", CONTEXTS)
def test_capitals_make_no_new_entity_even_if_they_mislead_the_tagger(context):
    text = "Ilse Varn was born in Lyon.\n\nILSE VARN WAS BORN IN LYON."
    tagger = tagging(PER="Ilse Varn", LOC="Lyon|LYON", ORG="ILSE VARN")
    assert ids(text, context, entities=tagger) == ["person:ilse varn", "location:lyon"] * 2


@pytest.mark.parametrize("context", CONTEXTS)
def test_one_name_of_two_types_is_two_entities(context):
    tagger = tagging(PER="^Adelaide", LOC="Adelaide|Lyon", ORG="Norvane")
    found = ids("Adelaide was born in Lyon. Norvane is in Adelaide.", context, entities=tagger)
    assert len(set(found)) == 4


@pytest.mark.parametrize("aliases", [None, {"Ada Quill": "Quill"}])
@pytest.mark.parametrize("other", ["Mary Quill", "M. Quill", "Quill Street", "Mary J. Quill"])
def test_a_surname_inside_another_name_is_not_the_person(other, aliases):
    names = {"entities": {"Ada Quill": "PER", "Norvane": "ORG"}, "aliases": aliases}
    text = f"Ada Quill is a painter. {other} is near Norvane. Later Dr Quill's son left."
    expected = [("Ada Quill", "Ada Quill"), ("Norvane", "Norvane"), ("Quill", "Ada Quill")]
    assert who(text, "document", **names) == expected


@pytest.mark.parametrize("context", CONTEXTS)
@pytest.mark.parametrize("listed", [[], ["PDB"]])
def test_an_abbreviation_in_brackets_is_the_name_before_it(context, listed):
    text = "Paget's disease of bone (PDB) is rare. Norvane (UK) treats PDB."
    names = ["Paget's disease of bone", "Norvane", *listed]
    disease = "entity:paget's disease of bone"
    assert ids(text, context, entities=names) == [disease, disease, "entity:norvane", disease]


def test_namesakes_in_a_list_are_told_apart_by_type_and_by_the_document():
    city, person = Entity("Q1", "Paris", "LOC"), Entity("Q2", "Paris", "PER", ("Alexandros",))
    names = Gazetteer([city, person])
    assert ids("Paris fled.", "sentence", entities=names) == ["entity:paris"]
    assert ids("Alexandros ran. Paris fled.", "sentence", entities=names) == ["Q2", "Q2"]
    assert ids("Paris fell.", "sentence", entities=names, tagger=tagging(LOC="Paris")) == ["Q1"]


@pytest.mark.parametrize("spelt", ["4th March 1950", "March 4 1950", "Mar. 4, 1950", "1950-03-04"])
@pytest.mark.parametrize("options", [{"context": "sentence"}, {"tagger": False}])
def test_a_date_is_labelled_by_its_value(spelt, options):
    facts = [("Ada Quill", "born_on", "1950-03-04")]
    text = f"Ada Quill was born on {spelt}, not on 5 March 1950."
    rows = ceta.label_distantly(text, facts, **options).to_frame().query("label != 'NA'")
    assert rows["tail"].tolist() == [spelt]


def test_a_labelled_row_knows_where_in_its_document_it_lay():
    texts = {"a": "It rained.\n\nAda Quill left\nLyon.", "b": "So. Ada Quill left Lyon."}
    corpus = ceta.label_distantly(texts, [("Ada Quill", "left", "Lyon")], context="sentence")
    for row, (document, offset) in zip(corpus.to_frame().itertuples(), corpus.placed, strict=True):
        text = texts[corpus.documents[document]]
        assert text[offset + row.head_start : offset + row.head_end] == row.head
    assert len(corpus) == 4


def test_the_parts_of_a_long_file_share_names_and_give_a_fact_once(tmp_path, monkeypatch):
    text = "Ada Quill left Lyon.\n" + "Quill left Lyon.\n" * 3 + "Quill saw Oslo.\n"
    (path := tmp_path / "long.txt").write_text(text)
    monkeypatch.setattr(documents, "_PIECE", 0)
    names = {"Ada Quill": "PER", "Lyon": "LOC", "Oslo": "LOC"}
    [found] = extract_tables(spy("document"), path, entities=names)
    own = found.query("head == 'Ada Quill'")
    assert own[["tail", "line"]].to_numpy().tolist() == [["Lyon", 1], ["Oslo", 5]]
    assert [text[row.tail_start : row.tail_end] for row in own.itertuples()] == ["Lyon", "Oslo"]
