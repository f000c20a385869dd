"""Knowledge bases as people really have them. Every name and sentence here is model-written."""

import gzip
import json
import re
import socket
import string
import urllib.request
import warnings
from datetime import datetime
from urllib.parse import quote

import openpyxl
import pandas as pd
import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st

import ceta_nb as ceta
from ceta_nb import CetaError, CetaWarning
from ceta_nb.cli.app import main
from ceta_nb.data.formats.knowledge.reading import load_entities, load_knowledge

pytestmark = pytest.mark.filterwarnings("error::ceta_nb.errors.CetaWarning")
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
FACTS = [("Ada Quill", "founded", "Norvane"), ("Norvane", "basedIn", "Port Velmora")]
TEXT = "Ada Quill founded Norvane. Norvane is based in Port Velmora."
EX, LABEL = "http://example.org/", "<http://www.w3.org/2000/01/rdf-schema#label>"
PREFIXES = f"""@prefix : <{EX}> . @prefix rdfs: <{rdflib.RDFS}> . @prefix owl: <{rdflib.OWL}> .
@prefix skos: <{rdflib.SKOS}> . @prefix xsd: <{rdflib.XSD}> .
"""
N_TRIPLES = f"""# a comment
<{EX}resource/Ada_Quill> <{EX}terms#founded> <{EX}Norvane> .
<{EX}Norvane> <{EX}basedIn> <{EX}Q7> .
<{EX}Q7> {LABEL} "Velmorhafen"@de .
<{EX}Q7> {LABEL} "Port Velmora"@en-GB .
"""
TURTLE = f"""{PREFIXES}
:Ada_Quill :founded [ skos:prefLabel "Norvane" ; :p2 :Q7 ] ; rdfs:comment "A founder." .
:p2 a owl:ObjectProperty ; rdfs:label "basedIn" ; rdfs:range :Place .
:Q7 rdfs:label "Velmorhafen"@de, "Port Velmora"@en ; owl:sameAs :Q8 ; skos:altLabel "the Port" .
"""
WIKIDATA = f"""PREFIX wd: <http://www.wikidata.org/entity/> PREFIX rdfs: <{rdflib.RDFS}>
PREFIX wdt: <http://www.wikidata.org/prop/direct/> PREFIX p: <http://www.wikidata.org/prop/>
wd:Q1 rdfs:label "Ada Quill"@mul ; wdt:P1 wd:Q2 ; p:P1 wd:statement-1 .
wd:Q2 rdfs:label "Norvane"@en ; wdt:P2 wd:Q3 . wd:Q3 rdfs:label "Port Velmora"@en .
wd:P1 rdfs:label "founded"@en . wd:P2 rdfs:label "basedIn"@en .
"""
QUERY = f"""firm,firmLabel,seat,seatLabel
{EX}Q2,Norvane,{EX}Q7,Port Velmora
{EX}Q2,Norvane,{EX}Q7,Port Velmora
"""


@pytest.fixture
def file(tmp_path):
    def write(content, name="kb.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def facts(kb, **options):
    frame = ceta.read_facts(kb, **options)[["head", "relation", "tail"]]
    return list(frame.itertuples(index=False, name=None))


def read_entities(source):
    return {entity.name: entity.type for entity in load_entities(source).listed.values()}


def ids(kb, **options):
    return list(load_knowledge(kb, **options).facts)


def positives(texts, kb, **options):
    rows = ceta.label_distantly(
        texts, kb, context="sentence", negative_ratio=0, **options
    ).to_frame()
    return list(rows[["head", "label", "tail"]].itertuples(index=False, name=None))


def table(form, top=""):
    return top + "".join(form.format(*(n.replace(" ", "_") for n in f)) + "\n" for f in FACTS)


FILES = {
    "tabs.txt": table("{}\t{}\t{}"),
    "spaces.txt": table("{} {} {}"),
    "bars.txt": table("{}|{}|{}"),
    "quoted.csv": table('"{}", "{}", "{}"'),
    "counted.txt": table("{};{};{};", "2\n# exported by us, today, again\n\n"),
    "yago.tsv": table("<{}>\t<{}>\t<{}>\t."),
    "yago.ttl": table("<{}>\t<{}>\t<{}> .", f"@base <{EX}resource/> .\n"),
    "relative.nt": table("<{}> <{}> <{}> ."),
    "prefixed.tsv": table("dbr:{}\tdbo:{}\tdbr:{}"),
    "header.tsv": table("{}\t{}\t{}", "head\trelation\ttail\n"),
    "edges.csv": table("{0},{2},{1},1", "Source,Target,Type,Weight\n"),
    "iris.csv": table(f"{EX}{{}},{EX}{{}},{EX}{{}}", "s,p,o\n"),
    "query.csv": "item,itemLabel,prop,propLabel,value,valueLabel\n"
    "Q1,Ada Quill,P1,founded,Q2,Norvane\nQ2,Norvane,P2,basedIn,Q3,Port Velmora\n",
    "query.tsv": "?subjectLabel\t?propertyLabel\t?objectLabel\n"
    + "".join('"{}"@en\t"{}"@en\t"{}"@en\n'.format(*fact) for fact in FACTS),
    "urns.csv": "subject,subjectLabel,predicate,predicateLabel,object,objectLabel\n"
    "urn:e:1,Ada Quill,urn:p:a,founded,urn:e:2,Norvane\n"
    "urn:e:2,Norvane,urn:p:b,basedIn,urn:e:3,Port Velmora\n",
    "nested.jsonl": "".join(
        json.dumps({"id": h, "sent": TEXT, "triples": [{"sub": h, "rel": r, "obj": t}]}) + "\n"
        for h, r, t in FACTS
    ).replace('"Ada Quill"', '"Ada_Quill"'),
    "german.csv": table("{},{},{}", "Person,Beziehung,Firma\n"),
    "spanish.csv": table("{};{};{}", "Nuestros datos\n\nquién;RELACIÓN;dónde\n"),
    "lists.json": json.dumps(FACTS),
    "kb.nt": N_TRIPLES,
    "n-triples.txt": N_TRIPLES,
    "joined.nt": "\ufeff" + N_TRIPLES.replace("\n", "\r\n\ufeff", 2),
    "kb.nt.gz": gzip.compress(N_TRIPLES.encode()),
    "kb.ttl": TURTLE,
    "turtle.txt": "\ufeff" + TURTLE.replace("\n", "\r\n"),
    "kb.jsonld": rdflib.Graph().parse(data=N_TRIPLES, format="nt").serialize(format="json-ld"),
    "wikidata.ttl": WIKIDATA,
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_facts_labels_and_entities(file, name):
    path = file(FILES[name], name)
    assert sorted(facts(path)) == positives(TEXT, path) == FACTS
    assert set(read_entities(path)) == {"Ada Quill", "Norvane", "Port Velmora"}
    assert facts(ceta.read_facts(path)) == facts(path) and ids(ceta.read_facts(path)) == ids(path)


def test_a_frame_or_a_workbook_needs_no_header(tmp_path):
    pd.DataFrame(FACTS).to_excel(tmp_path / "kb.xlsx", header=False, index=False)
    assert facts(pd.DataFrame(FACTS)) == facts(tmp_path / "kb.xlsx") == FACTS


def test_a_stray_tab_does_not_become_the_separator(file):
    assert facts(file(table("{},{},{}") + "Orr,in,Old\tTown\n"))[:2] == FACTS


def test_a_relation_that_is_spelt_like_a_header_hides_no_row(file):
    rows = [("Dawn", "label", "Orr Records"), ("Ada", "name", "Quill"), ("Dusk", "label", "Tessel")]
    assert facts(file("".join(f"{h}\t{r}\t{t}\n" for h, r, t in rows))) == rows


@pytest.mark.parametrize(
    ("cell", "name"),
    [
        ("1._FC_Velmora", "1. FC Velmora"),
        ("Zo%C3%AB_Orr", "Zoë Orr"),
        ("100%_Oak", "100% Oak"),
        ("<Zo\\u00eb_Orr>", "Zoë Orr"),
        ("http://dbpedia.org/resource/Up/Down", "Up/Down"),
        ("https://norvane.example/", "https://norvane.example/"),
        ("1950-03-04T00:00:00Z", "1950-03-04"),
        ("__init__", "__init__"),
        ("user_id", "user_id"),
        ("<b>x</b>", "<b>x</b>"),
        ("https://norvane.example/en", "https://norvane.example/en"),
        ('"Odd Al" Orr', '"Odd Al" Orr'),
        ("Orr: The Years", "Orr: The Years"),
    ],
)
def test_names_are_spelt_as_a_text_spells_them(file, cell, name):
    assert facts(file(f"Ada\tknows\t{cell}\n")) == [("Ada", "knows", name)]


def test_a_text_may_leave_out_a_bracket_spell_a_date_or_keep_the_underscores():
    kb = [("Ada_Quill", "in", "Velmora_(city)"), ("Ada_Quill", "born", "1950-03-04")]
    texts = ["Ada_Quill is in Velmora.", "Ada Quill, of Velmora (city), came on 4 March 1950."]
    tails = [tail for _, _, tail in positives(texts, kb)]
    assert tails == ["Velmora", "Velmora (city)", "4 March 1950"]
    other = [*kb[:1], ("Ada Quill", "sang", "Velmora")]
    with pytest.warns(CetaWarning, match="a fact of: in"):
        assert positives(texts[0], other) == [("Ada_Quill", "sang", "Velmora")]


@pytest.mark.parametrize(
    "columns",
    [
        {"head": "firmLabel", "tail": "seatLabel"},
        {"head": "firm", "tail": "seat"},
        {"head": "firmLabel", "relation": "seat", "tail": "seatLabel"},
    ],
)
def test_a_querys_relation_is_named_after_its_tail(file, columns):
    path = file(QUERY, "query.csv")
    assert facts(path, columns=columns) == [("Norvane", "seat", "Port Velmora")]
    assert facts(path, columns=columns, relation="basedIn") == FACTS[1:]
    assert list(read_entities(path)) == ["Norvane", "Port Velmora"]
    with pytest.warns(CetaWarning, match="left out 1 rows that have no tail"):
        assert len(facts(file(f"{QUERY}{EX}Q3,Tessel,,\n"), columns=columns)) == 1


def test_a_column_of_types_called_label_is_no_name(file):
    path = file("head,head_label,relation,tail\nP53,GENE,binds,CD4\n1984,WORK,by,Orr\n")
    assert facts(path) == [("P53", "binds", "CD4"), ("1984", "by", "Orr")]


def test_columns_go_by_name_or_by_number(file):
    named = file(table("{2},0.9,{1},{0}", "where,score,how,who\n"))
    assert facts(named, columns={"head": "who", "relation": "how", "tail": "where"}) == FACTS
    bare = file(table("{2}\t0.9\t{1}\t{0}"))
    assert facts(bare, columns={"head": 4, "relation": "3", "tail": 1}) == FACTS
    assert facts(file("Ada,Orr\n"), columns={"head": 1, "tail": 2}, relation="r") == [
        ("Ada", "r", "Orr")
    ]


@pytest.mark.parametrize(
    "content",
    [
        "Drug,Effect,Disease\nNorvanib,treats,gout\nOakin,causes,mumps\n",
        "drug,effect,disease\nNorvanib,treats,gout\nOakin,causes,mumps\n",
        "drug,effect,disease\nnorvanib,treats,gout\noakin,treats,mumps\n",
    ],
)
def test_a_first_row_that_may_be_a_header_is_refused_until_it_is_settled(file, content):
    with pytest.raises(CetaError, match=r"(?i)'drug'.*may be a header or a fact"):
        facts(path := file(content))
    assert len(facts(path, columns={"head": "drug", "relation": "effect", "tail": "disease"})) == 2
    assert len(facts(path, columns={"head": 1, "relation": 2, "tail": 3})) == 3


def test_rdf_gives_types_aliases_values_and_the_wanted_language(file):
    more = ':Q7 a owl:Thing, :Place . :Q7 :founded "long ago"^^xsd:date ; :motto "Vor"@de .'
    path = file(TURTLE + more, "kb.ttl")
    frame = ceta.read_facts(path).set_index("head")
    assert frame.loc["Port Velmora"].tolist()[:3] == ["founded", "long ago", "Place"]
    assert len(frame) == 3
    assert ("Velmorhafen", "motto", "Vor") in facts(path, language="de")
    found = positives("Ada Quill founded Norvane in the Port.", path)
    assert ("Norvane", "basedIn", "the Port") in found
    with pytest.warns(CetaWarning, match="no labels in 'fr'"):
        facts(path, language="fr")
    assert facts(file(f'{PREFIXES}:A :motto "Vor"@de .')) == [("A", "motto", "Vor")]


def test_facts_about_a_node_without_a_name_are_counted(file):
    with pytest.warns(CetaWarning, match="left out 2 facts about blank nodes"):
        assert len(facts(file(f"{TURTLE}:Ada_Quill :held [ :office :Mayor ] ."))) == 2


def test_values_too_long_to_be_names_are_counted(file):
    mottoes = ", ".join(f'"{"a" * length}"' for length in (200, 201, 900))
    with pytest.warns(CetaWarning, match="left out 2 facts whose value has over 200 characters"):
        assert facts(file(f"{PREFIXES}:A :motto {mottoes} .")) == [("A", "motto", "a" * 200)]


def test_rdf_is_read_without_opening_anything_else(file, monkeypatch):
    for owner, name in ((socket, "socket"), (socket, "getaddrinfo"), (urllib.request, "urlopen")):
        monkeypatch.setattr(owner, name, lambda *given, **more: pytest.fail("it fetched"))
    other = file(f"{PREFIXES}:Ben :left :Orr .", "other.ttl").as_uri()
    imports = f"@base <{other}> . <> owl:imports <{other}>, <{EX}more> ; rdfs:seeAlso <{other}> ."
    assert sorted(facts(file(TURTLE + imports, "kb.ttl"))) == FACTS
    for name in ("kb.jsonld", "kb.json", "context.ttl"):
        with pytest.raises(CetaError, match=name):
            facts(file(json.dumps({"@context": other, "@id": "a"}), name))


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("kb.csv", QUERY, {}, "--column head=firmLabel --column tail=seatLabel"),
        ("kb.csv", "person,firm,relation\nAda,Orr,founded\n", {}, "no column 'head'"),
        ("kb.csv", "a,b,c\nAda,founded,Orr\n", {"head": "a", "tail": "c"}, "no column 'relation'"),
        ("kb.csv", QUERY, {"head": "frim", "tail": "seat"}, "no column 'frim'"),
        ("kb.csv", QUERY, {"firm": "head"}, "other way round"),
        ("kb.csv", QUERY, {"haed": "firm"}, "Did you mean 'head'"),
        ("kb.txt", table("{}\t{}\t{}"), {"head": 0, "tail": 2}, "from 1"),
        ("kb.txt", table("{}\t{}\t{}"), {"head": 9, "relation": 2, "tail": 3}, "head is blank"),
        ("kb.txt", table("{0}\t{2}\t{1}"), {}, "--column relation=3"),
        ("kb.txt", table("{1}\t{0}\t{2}"), {}, "--column relation=1"),
        ("kb.txt", "".join(f"a{i} b{i} r\n" for i in range(9)), {}, "--column relation=3"),
        ("kb.txt", table("{}\t{}\t{}\t0.9"), {}, "by name or by number"),
        ("kb.csv", table("{},{},{}") + "Orr,in,Paris, Texas\n", {}, "line 3: expected a head"),
        ("kb.txt", table("{}\t{}\t{}") + "Orr\t\tTessel\n", {}, "line 3: the relation is blank"),
        ("kb.nt", N_TRIPLES + f"<{EX}a> <{EX}b> .\n", {}, "not valid Turtle.*line 6"),
        ("kb.nt", N_TRIPLES[:-12], {}, "not valid Turtle"),
        ("kb.ttl", ":a :b :c .", {}, "line 1 .*prefix : has not been declared"),
        ("kb.ttl", PREFIXES + ":a :b " + "[ :b " * 5000, {}, "Unexpected end"),
        ("kb.ttl", PREFIXES + ":a :b " + "<<( :a :b " * 5000, {}, "more than 500 levels"),
        ("kb.jsonld", '{"a:b":' * 5000, {}, "more than 500 levels"),
        ("kb.ttl", PREFIXES, {}, "no rows that state a fact"),
        ("kb.ttl", TURTLE, {"head": "a"}, "has no columns"),
        ("kb.owl", "<rdf:RDF/>", {}, "only Turtle, N-Triples and JSON-LD"),
        ("kb.nt", N_TRIPLES.replace("Port", "Pört").encode("cp1252"), {}, "not UTF-8"),
        ("kb.csv", "head,relation,tail\nAda,born,03/04/1950\n", {}, "1950-03-04 or 1950-04-03"),
        (
            "kb.csv",
            QUERY.replace("\n", ",howLabel\n"),
            {"head": "firm", "tail": "seat"},
            "relation=",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_is_named(file, name, content, options, message):
    with pytest.raises(CetaError, match=message):
        facts(file(content, name), columns=options)


def test_a_file_is_read_in_the_encoding_that_is_named(file):
    for name in ("kb.nt", "n-triples.txt", "tabs.txt", "header.tsv"):
        path = file(FILES[name].replace("Port", "Pört").encode("utf-16"), name)
        assert facts(path, encoding="utf-16")[1] == ("Norvane", "basedIn", "Pört Velmora")


words = st.text(string.ascii_lowercase + "0123456789éæ青😀.,'()&!-", min_size=1, max_size=6)
names = st.lists(words, min_size=1, max_size=3).map(lambda parts: "Na" + " ".join(parts))
triples = st.lists(st.tuples(names, st.sampled_from(["near", "partOf"]), names), min_size=1)


@seeded
@given(triples, st.sampled_from(["nt", "turtle"]), st.booleans())
def test_facts_that_rdflib_wrote_are_read_back(tmp_path_factory, rows, form, labelled):
    graph, numbers = rdflib.Graph(), {}

    def node(name):
        if not labelled:
            return rdflib.URIRef(EX + quote(name.replace(" ", "_")))
        iri = rdflib.URIRef(f"{EX}Q{numbers.setdefault(name, len(numbers))}")
        graph.add((iri, rdflib.RDFS.label, rdflib.Literal(name, "en")))
        return iri

    for head, relation, tail in rows:
        graph.add((node(head), rdflib.URIRef(EX + relation), node(tail)))
    path = tmp_path_factory.getbasetemp() / "written"
    graph.serialize(path, form, encoding="utf-8")
    assert sorted(facts(path)) == sorted(set(rows))


@seeded
@given(triples, st.sampled_from("\t,;|"), st.sampled_from(" _"))
def test_headerless_facts_that_pandas_wrote_are_read_back(tmp_path_factory, rows, separator, space):
    path = tmp_path_factory.getbasetemp() / "written"
    frame = pd.DataFrame(rows).map(lambda cell: cell.replace(" ", space))
    frame.to_csv(path, sep=separator, header=False, index=False)
    assert sorted(facts(path, columns={"head": 1, "relation": 2, "tail": 3})) == sorted(set(rows))


@settings(seeded, max_examples=300)
@given(st.sampled_from([n for n in FILES if "gz" not in n]), st.data())
def test_a_damaged_file_gives_facts_or_a_message(tmp_path_factory, name, data):
    content, path = FILES[name], tmp_path_factory.getbasetemp() / name
    at, cut = data.draw(st.integers(0, len(content))), data.draw(st.integers(0, 9))
    patch = data.draw(st.text('<>"\\_:@^.;,[]()#% \t\nuD80', max_size=4))
    path.write_text(content[:at] + patch + content[at + cut :], "utf-8")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*blank nodes that have no label")
            assert all(cell.strip() for fact in facts(path) for cell in fact[:3])
    except CetaError as error:
        assert name in str(error)


@pytest.mark.parametrize(
    "top",
    ["", "Name\n", "NAMES:\n", "Entity name\n----\n", "Our list\n\nentities\n", "Companies\n",
     "# ours\n", "People to find:\n", "gene_symbol\n", "\ufeffname\nVelmora\n\ufeffname\n"],
)  # fmt: skip
def test_the_heading_of_a_file_of_names_is_no_name(file, top):
    path = file(f"{top}Velmora\nQuill, Ada\nAda Mae Orr\n", "names.txt")
    assert list(read_entities(path)) == ["Velmora", "Quill, Ada", "Ada Mae Orr"]


@pytest.mark.parametrize("name", ["names.txt", "names.csv"])
@pytest.mark.parametrize("word", ["Term", "Name", "Entities"])
def test_a_name_that_is_spelt_like_a_heading_hides_no_other(file, name, word):
    names = ["Ada Quill", "Norvane", word, "Velmora"]
    assert list(read_entities(file("\n".join(names), name))) == names


@pytest.mark.parametrize("separator", ",;\t")
def test_a_text_file_of_names_and_types_is_a_table(file, separator):
    path = file("Name,Type\nVelmora,LOC\n".replace(",", separator), "names.txt")
    assert read_entities(path) == {"Velmora": "LOC"}


def test_labelling_warns_when_it_finds_few_facts():
    unmet = [(f"Q{number}", "founded", "Norvane") for number in range(9)]
    assert positives(TEXT, FACTS + unmet[:8]) == FACTS
    counts = "Found 2 of the 11 facts and 3 of the 12 names in 2 sentences"
    with pytest.warns(CetaWarning, match=f"{counts}.*'Q0', 'Q1', 'Q2'.*identifiers"):
        positives(TEXT, FACTS + unmet)


def test_the_commands_take_the_columns_and_report_what_was_found(file, capsys, demo_model):
    kb = file(QUERY.replace("Port Velmora", "1. FC Velmora"), "query.csv")
    text = file("Norvane is based at 1. FC Velmora now.", "text.txt")
    demo_model.save(kb.parent / "model")
    named = ["--column", "head=firm", "--column", "tail=seat"]
    for words in (
        [
            "label",
            text,
            kb,
            "-o",
            kb.parent / "rows.csv",
            "--relation=at",
            "--context=sentence",
            *named,
        ],
        ["extract", kb.parent / "model", text, "--entities", kb, "--threshold", "0", *named],
    ):
        with pytest.raises(SystemExit, match="0"), pytest.MonkeyPatch.context() as patch:
            patch.setattr("warnings.warn", lambda *given, **more: None)  # of the missing types
            main([*map(str, words)])
    printed = capsys.readouterr().out
    assert "Found 1 of the 1 facts and 2 of the 2 names" in printed
    assert re.search(r"^at +1$", printed, re.MULTILINE)
    assert {json.loads(printed.splitlines()[-1])[role] for role in ("head", "tail")} == {
        "Norvane",
        "1. FC Velmora",
    }


def test_yagos_own_files(file):
    notice = '\t<yagoTheme_yagoFacts>\t<hasGloss>\t"A notice."\t\n'
    assert facts(file(table("<id_1a>\t<{}>\t<{}>\t<{}>\t", notice))) == FACTS
    labels = ':Ada_Quill rdfs:label "Ada Pióro"@pol, "A. Quill"@eng . :Norvane rdfs:label "N"@pol .'
    kb = file(f"{PREFIXES}{labels} :Ada_Quill :founded :Norvane .")
    assert facts(kb) == [("A. Quill", "founded", "N")]
    assert positives("A. Quill founded Norvane.", kb) == [("A. Quill", "founded", "Norvane")]
    escaped = file(f"{PREFIXES}:Ada__u0028_poet_u0029_ :in :St_u002E__Varn .")
    assert facts(escaped) == [("Ada (poet)", "in", "St. Varn")]


def test_wikidatas_pages_about_an_item_are_no_facts(file):
    page = """<https://en.wikipedia.org/wiki/Norvane> a s:Article ; s:about wd:Q2 ;
        s:inLanguage "en" ; s:name "Norvane"@en ."""
    assert facts(file(f"{WIKIDATA}PREFIX s: <http://schema.org/> {page}")) == FACTS


def test_a_query_saved_as_tsv_loses_its_quotes(file):
    kb = file(f'?a\t?aLabel\t?b\t?bLabel\n<{EX}Q1>\t"Norvane"@en\t<{EX}Q2>\t"Velmora"\n')
    assert facts(kb, columns={"head": "a", "tail": "b"}) == [("Norvane", "b", "Velmora")]


@pytest.mark.parametrize(
    ("form", "top"),
    [("{},{},{}", "Head,Relation,Tail\n"), ("| {} | {} | {} |", "|s|p|o|\n|:---|---|---|\n")],
)
def test_a_header_is_no_fact_when_columns_are_numbered(file, form, top):
    numbers = {"head": 1, "relation": 2, "tail": 3}
    assert facts(file(table(form, top) * 2), columns=numbers) == FACTS


def test_a_workbook_without_a_header_is_read_as_it_looks(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Ada Quill", "founded", "Norvane_x000D_"])
    book.active.append([None, "born", datetime(1950, 3, 4)])
    book.active.merge_cells("A1:A2")
    book.save(tmp_path / "kb.xlsx")
    assert facts(tmp_path / "kb.xlsx") == [FACTS[0], ("Ada Quill", "born", "1950-03-04")]


def test_a_name_is_one_in_any_unicode_form():
    assert facts([("Zoë", "in", "Varn"), ("Zoe\u0308", "in", "Varn")]) == [("Zoë", "in", "Varn")]


PARIS = [
    ("Paris", "capitalOf", "France", "City", "Land", f"{EX}1", f"{EX}2"),
    ("Paris", "bornIn", "Troy", "Person", "City", f"{EX}3", f"{EX}4"),
]
COLUMNS = ["head", "relation", "tail", "head_type", "tail_type", "head_id", "tail_id"]


def test_namesakes_are_told_apart_by_their_ids_or_their_types(file):
    turtle = PREFIXES + "".join(
        f'<{a}> a :{s} ; rdfs:label "{h}" ; :{r} <{b}> . <{b}> a :{k} ; rdfs:label "{t}" .'
        for h, r, t, s, k, a, b in PARIS
    )
    frame = pd.DataFrame(PARIS, columns=COLUMNS)
    assert ceta.read_facts(file(turtle)).equals(frame) and ceta.read_facts(frame).equals(frame)
    assert ids(frame.drop(columns=COLUMNS[3:5])) == [row[5:] for row in PARIS]
    assert ids(frame[COLUMNS[:5]]) == [("city:paris", "land:france"), ("person:paris", "city:troy")]
    names = pd.DataFrame({"ID": ["p1", "p2"], "Name": "Paris"})
    assert list(load_entities(names).entities({"p2": "the prince"})["p2"].aliases) == ["the prince"]


def test_a_name_without_an_id_or_a_type_joins_the_entity_that_has_one():
    rows = [PARIS[0], ("PARIS", "in", "Europe"), ("Europe", "has", "France", "Place")]
    assert ids([dict(zip(COLUMNS, row, strict=False)) for row in rows]) == [
        (f"{EX}1", f"{EX}2"),
        (f"{EX}1", "location:europe"),
        ("location:europe", f"{EX}2"),
    ]


@pytest.mark.parametrize("kind", ["PER", "Person.", "ＰＥＲＳＯＮ"])
def test_an_id_does_not_depend_on_how_its_type_was_typed(kind):
    assert ids([("Ada", "in", "Varn", kind)]) == [("person:ada", "entity:varn")]


def test_a_rejected_row_is_no_fact():
    assert facts([*FACTS, ("Norvane", "NA", "Ada Quill")]) == FACTS


def test_aliases_without_a_header_are_refused(file):
    with pytest.raises(CetaError, match="no column 'entity'"):
        load_knowledge(FACTS).entities(file("Ada Quill,Quill\n", "aliases.csv"))


def test_the_numbers_of_two_tables_are_not_one_entity(file):
    ends = f"{EX}person/1", f"{EX}company/1"
    for content in ("<{}> <{}worksFor> <{}> .", "{},{}worksFor,{}"):
        path = file(content.format(ends[0], EX, ends[1]))
        assert ids(path) == [ends] and facts(path) == [(ends[0], "worksFor", ends[1])]
    path = file("head_id,head,relation,tail_id,tail\n1,Ada,worksFor,1,Orr\n2,Ben,worksFor,1,Orr\n")
    assert facts(path) == [("Ada", "worksFor", "Orr"), ("Ben", "worksFor", "Orr")]
    path = file("head_id,head,relation,tail_id,tail\n1,Ada,in,7,Orr\n1,A. Quill,in,8,Varn\n")
    assert ids(path) == [("1", "7"), ("1", "8")]


@pytest.mark.parametrize("form", ["https://{}.example/en", "https://pages.example/{}"])
def test_a_web_page_is_named_by_its_whole_address(file, form):
    rows = [(name, "site", form.format(name)) for name in ("Norvane", "Tessel")]
    turtle = PREFIXES + "".join(f":{h} :{r} <{t}> ." for h, r, t in rows)
    assert facts(rows) == facts(file(turtle)) == rows


@pytest.mark.parametrize("name", ["saved.ttl", "saved.nt", "saved.csv", "saved.jsonl"])
def test_saved_names_are_read_back_as_saved(tmp_path, name):
    rows = [("user_id", "holds", "<b>x</b>"), ("MAX_SIZE", "étudié à", "a  b")]
    ceta.save_triples(pd.DataFrame(rows, columns=COLUMNS[:3]), tmp_path / name)
    assert sorted(facts(tmp_path / name)) == sorted(rows)


SPELLINGS = ["1950-03-04", "4th March 1950", "March 4 1950", "Mar. 4, 1950", "04.03.1950"]


@pytest.mark.parametrize("stored", [*SPELLINGS, "1950-03-04 00:00:00", "1950/3/4"])
def test_a_date_labels_its_every_spelling(stored):
    texts = [f"Ada Quill was born on {spelt}, and not on 14 March 1950." for spelt in SPELLINGS]
    assert [tail for *_, tail in positives(texts, [("Ada Quill", "born", stored)])] == SPELLINGS


@pytest.mark.parametrize(("other", "day"), [("25/04/1951", "04-03"), ("4/25/1951", "03-04")])
def test_a_tables_other_dates_settle_an_ambiguous_one(other, day):
    rows = [("Ada", "born", "03/04/1950"), ("Ben", "born", other)]
    assert [tail for *_, tail in facts(rows)] == [f"1950-{day}", "1951-04-25"]
    with pytest.raises(CetaError, match="'03/04/1950' may be"):
        facts([*rows, ("Cy", "born", "30/01/1952"), ("Di", "born", "01/30/1952")])


def test_a_wikidata_dump_gives_types_and_years_and_none_of_its_paperwork(file):
    dump = f"""{WIKIDATA} PREFIX s: <http://schema.org/> PREFIX xsd: <{rdflib.XSD}>
    <http://wikiba.se/ontology#Dump> a s:Dataset ; s:softwareVersion "1.0.0" ;
        <http://creativecommons.org/ns#license> <{EX}licence> .
    <https://www.wikidata.org/wiki/Special:EntityData/Q1> s:about wd:Q1 ; s:version 7 .
    wd:Q1 wdt:P31 wd:Q5 ; s:version 7 ; wdt:P2 <http://www.wikidata.org/.well-known/genid/a1> .
    wd:Q5 rdfs:label "human"@en . wd:P3 rdfs:label "began"@en .
    wd:Q2 wdt:P3 "1976-01-01T00:00:00Z"^^xsd:dateTime ."""
    path, year = file(dump), ("Norvane", "began", "1976")
    assert facts(path) == [*FACTS, year] and read_entities(path)["Ada Quill"] == "human"
    assert year in positives(f"{TEXT} Norvane began in 1976.", path)
    unknown = f"{QUERY}{EX}Q3,Tessel,http://www.wikidata.org/.well-known/genid/a1,t7\n"
    assert len(facts(file(unknown), columns={"head": "firm", "tail": "seat"})) == 1


def test_an_alias_with_a_document_holds_only_there():
    rows = [("Ada Quill", "Quill", "ada.txt"), ("Norvane", "NV", None)]
    aliases = pd.DataFrame(rows, columns=["Entity", "Alias", "Document"])
    entities = load_knowledge(FACTS).entities(aliases)
    assert [entity.aliases for entity in entities.values()] == [(), ("NV",), ()]
    for source in ("ada.txt", "docs/ada.txt", "docs\\ada.txt", "ada"):
        assert [(e.name, *e.aliases) for e in entities.in_document(source)] == [rows[0][:2]]
    assert not entities.in_document("docs/ben.txt") and not entities.in_document("ada.pdf")


def test_the_type_says_whether_four_digits_are_a_year():
    rows = [
        ("Norvane", "staff", "1500", "ORG", "NUMBER"),
        ("Tessel", "began", "1500", "ORG", "DATE"),
    ]
    assert [tail for _, tail in load_knowledge(rows).facts] == ["number:1500", "date:1500"]
