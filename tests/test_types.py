"""Types of one's own: example names, amounts, GLiNER, and the refusal of what nothing finds."""

import json
import re
import sys

import pandas as pd
import pytest
import torch
from support import TINY_BERT, command, tiny_reader
from test_claims import answers, holding, scorer_of  # noqa: F401
from test_entities import Spy, default_tagger, seen, tagger  # noqa: F401

import ceta_nb as ceta
from ceta_nb import CetaError
from ceta_nb.data.formats.documents import find_documents
from ceta_nb.data.formats.relations import read_relations
from ceta_nb.data.values import valued
from ceta_nb.entities.casing import recased
from ceta_nb.entities.choosing import check_findable
from ceta_nb.entities.finders import listed_names
from ceta_nb.entities.open_tagger import check_no_code
from ceta_nb.entities.phrases import phrases_in
from ceta_nb.entities.values import VALUES, find_values
from ceta_nb.extraction import Extraction
from ceta_nb.scorers.references import Reference, references
from ceta_nb.system.hardware import seeded

CROPS = ["rye", "sugar beet", "rice", "maize", "oats", "wheat"]
GROWS = {"description": "{head} grows {tail}.", "head_type": "PER", "tail_type": "CROP"}
FARM = "Ada Quill grows barley and sugar beet behind the school."


@pytest.fixture(autouse=True)
def small_encoder(monkeypatch):
    monkeypatch.setattr("ceta_nb.entities.phrases.ENCODER", TINY_BERT)


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    return tiny_reader(tmp_path_factory.mktemp("reader"))


def spy(**row):
    relations = read_relations({"grows": GROWS | row})
    return Spy(relations.types, relations)


@pytest.mark.parametrize(
    ("cell", "names"),
    [
        ("rye | sugar  beet|rye|", ("rye", "sugar beet")),
        ("rye, 2,4-D,oats", ("rye", "2,4-D", "oats")),
        ("beet, red; rye\r\noats", ("beet, red", "rye", "oats")),
        (["beet, red"], ("beet, red",)),
        ({"rye", "oats"}, ("oats", "rye")),
        (pd.Series(["rye", None, 747]), ("rye", "747")),
    ],
)
def test_examples_are_read_and_survive_a_table(cell, names, tmp_path):
    relations = spy(tail_examples=cell).relations
    assert relations.examples == {"CROP": names}
    relations.to_frame().to_csv(tmp_path / "relations.csv", index=False)
    assert read_relations(tmp_path / "relations.csv") == relations
    assert relations.digest != spy().relations.digest


def test_rows_pool_their_examples():
    rows = [
        GROWS | {"tail_examples": "rye"},
        GROWS | {"tail_type": "crop", "tail_examples": "oats"},
    ]
    table = pd.DataFrame([*rows, GROWS]).assign(relation=["grows", "sells", "buys"])
    assert read_relations(table).examples == {"CROP": ("rye", "oats")}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"tail_type": None, "tail_examples": "rye"}, "Give one tail_type"),
        ({"head_type": "PER|FARM", "head_examples": "Ada"}, "Give one head_type"),
        ({"tail_examples": "rye oats " * 20}, "too long for a name"),
        ({"tail_examples": range(2001)}, "more than 2,000 example names"),
    ],
)
def test_bad_examples_are_refused(row, message):
    with pytest.raises(CetaError, match=message):
        spy(**row)


def test_phrases_end_in_a_noun_or_a_code():
    text = "She gave vitamin E, the XR-9 and 40 rye-based foods to a rye-grass farm's owner."
    found = {text[start:end] for start, end in phrases_in(text)}
    assert {"vitamin E", "XR-9", "rye", "rye-grass"} <= found
    assert not {"E", "9", "XR", "40", "farm's", "gave vitamin"} & found


def test_a_model_finds_its_own_types_alone_in_a_batch_and_once_saved(reader, tmp_path):
    model = ceta.zero_shot({"grows": GROWS | {"tail_examples": CROPS}}, pretrained=reader)
    model.save(tmp_path / "model")
    loaded = ceta.load(tmp_path / "model")

    def names(steps, *others):
        *_, doc = steps.marked(find_documents([*others, FARM]))
        return {FARM[m.start : m.end]: m.type for m in doc.mentions}

    alone = names(Extraction(model))
    assert alone == {"Ada Quill": "PER", "barley": "CROP", "sugar beet": "CROP"}
    assert names(Extraction(loaded), "Barley, barley and malt.", "…", "A school.") == alone
    assert set(loaded.extract(FARM, threshold=0)["tail"]) >= {"barley", "sugar beet"}


def test_examples_fill_only_the_gaps(monkeypatch):
    monkeypatch.setattr("ceta_nb.entities.examples.Lookalikes", lambda *_: lambda t: [[]] * len(t))
    model = spy(tail_examples=CROPS)
    assert "Rye" in seen(model, "Rye is what Ada Quill grows.")
    assert set(seen(model, FARM, entities={"Ada": "PER"})) == {"Ada", "sugar beet"}
    assert set(seen(model, FARM, entities=["Ada", "school"])) == {"Ada", "school"}
    monkeypatch.setattr("ceta_nb.entities.finders.DEFAULT_TAGGER", "never loaded")
    both = spy(head_type="SITE", head_examples="school", tail_examples=CROPS)
    assert seen(both, FARM) == {"sugar beet": "CROP", "school": "SITE"}


def test_a_type_that_nothing_finds_is_refused_before_any_work(reader, tmp_path, capsys):
    (tmp_path / "a.txt").write_text(FARM)
    pd.DataFrame([GROWS | {"relation": "grows"}]).to_csv(table := tmp_path / "r.csv", index=False)
    ceta.zero_shot(table, pretrained=reader).save(tmp_path / "model")
    facts = tmp_path / "facts.csv"
    facts.write_text("head,relation,tail,head_type,tail_type\nAda Quill,born_in,Velmora,PER,LOC\n")
    building = ["build", tmp_path / "a.txt", "--relations", table, "-o", tmp_path / "graph"]
    for line in (
        building,
        [*building, "--facts", facts],
        ["extract", tmp_path / "model", tmp_path / "a.txt", "-o", tmp_path / "out.csv"],
        ["extract", tmp_path / "model", tmp_path / "a.txt", "-o", tmp_path / "out"],
    ):
        status, printed = command(capsys, *line)
        assert status and re.search(r"(?s)type CROP, so grows.*tail_examples", printed), line
        assert "Read 1" not in printed and not [*tmp_path.glob("out*")], line


def test_the_default_finders_are_checked_without_loading_them(monkeypatch):
    monkeypatch.setattr("ceta_nb.entities.finders.DEFAULT_TAGGER", "never loaded")
    with pytest.raises(CetaError, match=r"type CROP, so grows.*tail_examples"):
        check_findable(spy().relations, listed_names({"Norvane": "ORG"}, None, False))
    check_findable(spy().relations, listed_names({"rye": "Crop"}, None, False))
    check_findable(spy(tail_examples="rye").relations)
    check_findable(spy(tail_type="MONEY").relations)


@pytest.mark.parametrize(
    "marked",
    [
        "[$3.5m|MONEY|3500000 USD], [EUR 1,200|MONEY|1200 EUR] or [2m yen|MONEY|2000000 JPY]",
        "[£4bn|MONEY|4000000000 GBP], [4 million pounds|MONEY|4000000 GBP], [9,50 €|MONEY|9.5 EUR]",
        "a [$5-million|MONEY|5000000 USD] deal for [A$20|MONEY|20 AUD] more",
        "[12%|PERCENT|12 %], [-0.5 per cent|PERCENT|-0.5 %] and [7|NUMBER|7] percentage points",
        "[3.5km|QUANTITY|3.5 km], [5 mg/kg|QUANTITY|5 mg/kg], a [300-metre|QUANTITY|300 m] mast",
        "[150 pounds|QUANTITY|150 lb], [2000 tonnes|QUANTITY|2000 tonne] in [2000|YEAR|2000]",
        "$[10|NUMBER|10]-[15 million|NUMBER|15000000], 5G, 3M and [4|NUMBER|4] men",
    ],
)
def test_amounts_have_values(marked):
    mark = r"\[(.+?)\|(.+?)\|(.+?)\]"
    text = re.sub(mark, r"\1", marked)
    found = find_values(text, {kind: kind for kind in VALUES})
    assert [(text[a:b], k, valued(text[a:b]).value) for a, b, k in found] == re.findall(
        mark, marked
    )


def test_amounts_come_by_type_by_description_and_by_value():
    text = "Ada Quill paid $5m for 12% of 40 hectares."

    def amounts(model, **options):
        return {k: v for k, v in seen(model, text, **options).items() if k != "Ada Quill"}

    def untyped(description):
        return Spy((), read_relations({"relation": description}))

    assert amounts(spy(tail_type="Price")) == {"$5m": "Price"}
    assert amounts(spy(tail_type="QUANTITY")) == {"40 hectares": "QUANTITY"}
    assert amounts(untyped("{head} paid {tail}.")) == {"$5m": "MONEY"}
    assert amounts(untyped("{head} has a stake of {tail}.")) == {"12%": "PERCENT"}
    listed = ["Ada Quill", "5 million dollars", "40"]
    assert set(amounts(Spy(()), entities=listed)) == {"$5m", "40"}


def test_capitals_are_restored_only_where_they_tell_nothing():
    vocabulary = {"Smith": 1, "smith": 2, "joined": 3, "IBM": 4}
    for text in ("odilia smith joined ibm's kiln.", "ODILIA SMITH JOINED IBM's KILN.".upper()):
        assert recased(text, vocabulary).startswith("Odilia Smith joined IBM'")
    assert recased("The smith joined ibm.", vocabulary) == "The smith joined ibm."
    assert len(recased("İZMİR ßtraße".upper(), vocabulary)) == len("İZMİR ßtraße".upper())


def test_a_dateline_is_recased_and_is_no_subject():
    text = "OSLO, March 4 - Norvane grew. It is a mill."
    assert recased(text, {"March": 1}).startswith("Oslo, March 4 - Norvane")
    assert recased("IBM - a firm - grew.", {}) == "IBM - a firm - grew."
    names = [Reference(0, 4, 0, "location"), Reference(16, 23, 1, "organization")]
    assert [[r.entity for r in each] for each in references(text, names).values()] == [[1], [1]]


def test_an_amount_goes_only_to_the_relations_that_speak_of_it(answers):  # noqa: F811
    answers |= {"Ann paid Bo.": 9.0, "Ann got Bo.": 9.0}
    both = scorer_of({"paid": "{head} paid {tail}.", "got": "{head} got {tail}."})
    assert holding(both, types=("ORG", "ORG"))[0] == ["paid", "got"]
    assert holding(both, types=("ORG", "MONEY"))[0] == ["paid"]
    assert holding(scorer_of({"got": "{head} got {tail}."}), types=("ORG", "MONEY"))[0] == ["got"]


def test_gliner_needs_its_extra_and_runs_no_code(tmp_path, monkeypatch):
    config = {"model_name": "any", "encoder_config": {"auto_map": {"AutoModel": "own.Model"}}}
    (tmp_path / "gliner_config.json").write_text(json.dumps(config))
    with pytest.raises(CetaError, match="needs code of its own"):
        check_no_code(tmp_path, "mine")
    monkeypatch.setitem(sys.modules, "gliner", None)
    with pytest.raises(CetaError, match=r"ceta_nb\[gliner\]"):
        seen(spy(), tagger=f"gliner:{tmp_path}")


def test_a_gliner_model_is_asked_for_the_described_types(tmp_path):
    gliner = pytest.importorskip("gliner")
    config = {"model_name": TINY_BERT, "hidden_size": 16, "max_width": 1, "max_len": 4}
    with seeded(0):
        tiny = gliner.GLiNER.from_config(config).eval()
    with torch.no_grad():  # so that it takes every word for a name
        for layer in (tiny.model.prompt_rep_layer, tiny.model.span_rep_layer):
            *_, weight, bias = layer.parameters()
            weight.zero_(), bias.fill_(1)
    tiny.save_pretrained(tmp_path)
    state, text = torch.get_rng_state(), "Ada grows barley behind the old school"
    for given in (tiny, f"gliner:{tmp_path}"):
        found = seen(spy(), text, tagger=given)
        assert list(found) == text.split() and set(found.values()) <= {"PER", "CROP"}
    assert torch.equal(state, torch.get_rng_state())
