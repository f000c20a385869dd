"""Triples leave as RDF, GraphML and Neo4j's files, and come back from them as they were."""

import csv
import itertools
from pathlib import Path

import networkx as nx
import pandas as pd
import pyoxigraph as ox
import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st

import ceta_nb as ceta
from ceta_nb.graph.rdf import PREFIXES
from ceta_nb.graph.saving import write_triples
from ceta_nb.plots.graph import plot_graph

SAVED = Path(__file__).parent / "saved"
AWKWARD = [
    "=Sum Labs", "1984", "AC/DC", 'Ann "A" O\'Hara', "a> <urn:x> <urn:y> . #", "Varn & <Sons>",
    "back\\", '\\"', 'two\nlines"', "青河市", "Inc.", "100%", "a%20b", "a b", "x;y,z", "-1",
    "/people/person/place_of_birth", "étudié à", "user_id", "<b>x</b>",
]  # fmt: skip


def table_of(names):
    return pd.DataFrame({
        "head": names, "relation": names[::-1], "tail": [*names[1:], names[0]],
        "confidence": [0.123456789012 / 30**i for i in range(len(names))],
        "head_type": "PER", "tail_type": "PER", "document": names, "line": range(len(names)),
        "page": pd.array([2] * len(names), "Int64"), "checked": True,
        "head_id": names, "tail_id": [*names[1:], names[0]],
    })  # fmt: skip


def query(path, text):
    """The answers of pyoxigraph, which forgives nothing in the file."""
    (store := ox.Store()).load(path=path)
    return list(store.query(text, prefixes=PREFIXES))


def from_rdf(path):
    parse = {"double": float, "integer": int, "string": str, "boolean": "true".__eq__}
    rows = {}
    for row, *names, key, value in query(path, """
        SELECT ?row ?head ?relation ?tail ?head_type ?tail_type ?key ?value WHERE {
            ?row rdf:subject ?s ; rdf:predicate ?p ; rdf:object ?o ; ?key ?value . ?s ?p ?o .
            ?s rdfs:label ?head ; a/rdfs:label ?head_type . ?p rdfs:label ?relation .
            ?o rdfs:label ?tail ; a/rdfs:label ?tail_type . FILTER isLiteral(?value)
        }"""):  # fmt: skip
        keys = ["head", "relation", "tail", "head_type", "tail_type"]
        said = rows.setdefault(row, dict(zip(keys, (n.value for n in names), strict=True)))
        kind = value.datatype.value.removeprefix(PREFIXES["xsd"])
        said[key.value.removeprefix(PREFIXES["ceta"])] = parse[kind](value.value)
    assert len(rdflib.Graph().parse(path)) == len(set(ox.parse(path=path)))
    return rows.values()


def with_ends(said, head, tail):
    ends = {"head": head["name"], "tail": tail["name"]}
    return said | ends | {"head_type": head["type"], "tail_type": tail["type"]}


def from_graphml(path):
    graph = nx.read_graphml(path, force_multigraph=True)
    return [with_ends(s, graph.nodes[h], graph.nodes[t]) for h, t, s in graph.edges(data=True)]


def rows_in(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def from_neo4j(folder):
    """The files as their headers describe them. Neo4j's own importer is not run."""
    parse = {"double": float, "long": int, "string": str, "boolean": "true".__eq__}
    nodes = {row["id:ID"]: row for row in rows_in(folder / "nodes.csv")}
    assert len(nodes) == len(rows_in(folder / "nodes.csv"))
    for row in rows_in(folder / "relationships.csv"):
        head, relation, tail = (row.pop(key) for key in (":START_ID", ":TYPE", ":END_ID"))
        said = {key.split(":")[0]: parse[key.split(":")[1]](row[key]) for key in row}
        yield with_ends(said | {"relation": relation}, nodes[head], nodes[tail])


RDF = [".ttl", ".nt", ".jsonld"]
READERS = dict.fromkeys(RDF, from_rdf) | {".graphml": from_graphml, ".neo4j": from_neo4j}
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:rdflib")


def assert_holds(path, table):
    rows = sorted(READERS[path.suffix](path), key=lambda row: row["line"])
    assert rows == table.drop(columns=["head_id", "tail_id"]).to_dict("records")


@pytest.mark.parametrize("suffix", READERS)
def test_names_confidence_and_source_come_back(tmp_path, suffix):
    ceta.save_triples(table := table_of(AWKWARD), path := tmp_path / f"graph{suffix}")
    assert_holds(path, table)


def drawn(table, folder, suffix):
    """The sorted names of a saved graph's nodes, and the number of its edges."""
    if suffix == "plot":
        texts = plot_graph(table).texts
        names = [text.get_text() for text in texts if text.get_fontsize() == 9]
        return sorted(names), sum(text.get_fontsize() == 7.5 for text in texts)
    ceta.save_triples(table.assign(line=range(len(table))), path := folder / f"graph{suffix}")
    if suffix in RDF:
        ends = "SELECT DISTINCT ?e ?name { ?row rdf:subject|rdf:object ?e . ?e rdfs:label ?name }"
        names = [row["name"].value for row in query(path, ends)]
        return sorted(names), len(query(path, "SELECT ?row { ?row a rdf:Statement }"))
    if suffix == ".graphml":
        graph = nx.read_graphml(path)
        return sorted(name for _, name in graph.nodes(data="name")), len(graph.edges)
    names = [row["name"] for row in rows_in(path / "nodes.csv")]
    return sorted(names), len(rows_in(path / "relationships.csv"))


@pytest.mark.parametrize("suffix", [*READERS, "plot"])
@pytest.mark.parametrize("has_ids", [True, False])
def test_a_node_is_an_entity_and_a_rejected_row_is_no_edge(tmp_path, suffix, has_ids):
    table = pd.DataFrame(
        [
            ("ADA QUILL", "PER", "Q1", "born_in", "Orrin", "LOC", "Q2"),
            ("Ada Quill", "PER", "Q1", "married", "Orrin", "PER", "Q3"),
            ("Ada Quill", "PER", "Q1", "founded", "Norvane", "ORG", "Q4"),
            ("norvane", "COMPANY", None, "based_in", "Orrin", "PLACE", None),
            ("Norvane", "ORG", "Q4", "employs", "ada quill", None, None),
            ("Ada Quill", "PER", "Q1", "NA", "Velmora", "LOC", "Q5"),
            ("Ada Quill", "PER", "Q1", None, "Tolmouth", "LOC", "Q6"),
        ],
        columns=["head", "head_type", "head_id", "relation", "tail", "tail_type", "tail_id"],
    )
    table = table if has_ids else table.drop(columns=["head_id", "tail_id"])
    assert drawn(table, tmp_path, suffix) == (["Ada Quill", "Norvane", "Orrin", "Orrin"], 5)


@pytest.mark.parametrize("suffix", [*READERS, "plot"])
def test_ids_part_namesakes_and_join_other_names(tmp_path, suffix):
    table = pd.DataFrame({
        "head": ["Ada Quill", "Ada Quill", "Quill"], "head_id": [1, 2, 1], "head_type": "PER",
        "relation": "knows", "tail": ["Ben", "Ben", "Cyd"],
    })  # fmt: skip
    assert drawn(table, tmp_path, suffix) == (["Ada Quill", "Ada Quill", "Ben", "Cyd"], 3)


@pytest.mark.parametrize("suffix", RDF)
def test_values_are_typed_literals_and_a_knowledge_bases_iri_is_kept(tmp_path, suffix):
    tails = [
        ("4th March 1950", "DATE", "date:1950-03-04", "1950-03-04", "date"),
        ("Mar. 4, 1950", None, None, "1950-03-04", "date"),
        ("March 1950", "DATE", None, "1950-03", "gYearMonth"),
        ("0950-03-04", None, "date:0950-03-04", "0950-03-04", "date"),
        ("1950", "DATE", None, "1950", "gYear"),
        ("4 March", "DATE", None, "--03-04", "gMonthDay"),
        ("1.5 million", "NUMBER", None, "1500000", "integer"),
        ("2.50", "NUMBER", None, "2.5", "decimal"),
        *((name, "DATE", None, None, None) for name in ("yesterday", "3/4/1950", "1950-02-30")),
        ("1984", "NOVEL", None, None, None),
        ("1985", None, None, None, None),
    ]
    table = pd.DataFrame([each[:3] for each in tails], columns=["tail", "tail_type", "tail_id"])
    ada = "https://example.org/people/1"
    table = table.assign(head="Ada", head_id=ada, relation="has", line=range(len(tails)))
    ceta.save_triples(table, path := tmp_path / f"graph{suffix}")
    asked = f"SELECT ?o {{ ?r rdf:subject <{ada}> ; rdf:object ?o ; ceta:line ?n }} ORDER BY ?n"
    for (found,), (*_, value, kind) in zip(query(path, asked), tails, strict=True):
        if value is None:
            assert isinstance(found, ox.NamedNode)
        else:
            assert found == ox.Literal(value, datatype=ox.NamedNode(PREFIXES["xsd"] + kind))


names = st.text("ab1 \t\n\\\"'<>&%#.:/;,@^_{}|`~-()é青\u2028😀", min_size=1, max_size=6)


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(st.lists(names.map(str.strip).filter(bool), min_size=1, max_size=8))
def test_any_name_stays_text(tmp_path_factory, listed):
    folder = tmp_path_factory.mktemp("graph")
    for suffix in READERS:
        ceta.save_triples(table := table_of(listed), path := folder / f"graph{suffix}")
        assert_holds(path, table)


@pytest.mark.parametrize("suffix", READERS)
def test_tables_that_come_in_parts_make_one_graph(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("ceta_nb.graph.rdf._NODES", 2)
    table, path = table_of(["Ada", "Ada", "Ada", "Ben", "Cyd"]), tmp_path / f"graph{suffix}"
    write_triples(iter([table[:0], table[:3], table[3:]]), path)
    assert_holds(path, table)
    ceta.save_triples(table[:0], path)
    assert_holds(path, table[:0])


@pytest.mark.filterwarnings("error::ceta_nb.CetaWarning")
@pytest.mark.parametrize("name", ["g.ttl", "g.nt", "g.jsonld", "g.csv", "g.parquet"])
def test_saved_triples_are_a_knowledge_base(tmp_path, name):
    table = table_of(["Ada Quill", "AC/DC", "青河市", "1984", "user_id", "<b>x</b>"])
    ceta.save_triples(table, tmp_path / name)
    facts = ceta.read_facts(tmp_path / name)
    assert sorted(facts.to_numpy().tolist()) == sorted(table[list(facts)].to_numpy().tolist())
    assert "head_type" in facts


@pytest.mark.parametrize("name", ["1.ttl", "1.nt", "2.ttl", "2.nt"])
def test_rdf_saved_in_each_layout_opens_whole(name):
    """The package wrote each from graph.csv, in the layout of its number. Never rewrite one."""
    facts = ceta.read_facts(SAVED / f"graph-{name}")[["head", "relation", "tail", "head_type"]]
    wanted = pd.read_csv(SAVED / "graph.csv")[[*facts]]
    assert sorted(facts.to_numpy().tolist()) == sorted(wanted.to_numpy().tolist())


def test_blank_cells_numbers_for_names_and_several_types(tmp_path):
    table = pd.DataFrame({
        "head": [1984, 1984, 1984], "relation": "by", "tail": "Ada", "note: a": [None, "x", None],
        "head_type": ["DATE", "a;b", "a;b"], "head_id": 7,
    })  # fmt: skip
    for suffix in READERS:
        ceta.save_triples(table, tmp_path / f"g{suffix}")
    graph = nx.read_graphml(tmp_path / "g.graphml")
    assert dict(graph.nodes(data="type")) == {"1984": "a;b", "Ada": None}
    assert [note for *_, note in graph.edges(data="note: a")] == [None, "x", None]
    assert "7,1984,a;b,,Entity;a_b" in (tmp_path / "g.neo4j/nodes.csv").read_text().split()
    assert ":END_ID,note__a:string\n7,by,entity:ada,\n" in (
        (tmp_path / "g.neo4j/relationships.csv").read_text()
    )
    assert set(ox.parse(path=tmp_path / "g.ttl")) == set(ox.parse(path=tmp_path / "g.nt"))


def test_a_control_character_is_kept_or_else_pictured(tmp_path):
    table = table_of(["Ada", "Ben"]).assign(document="page\fbreak")
    for suffix in READERS:
        ceta.save_triples(table, path := tmp_path / f"g{suffix}")
        assert_holds(path, table.assign(document="page␌break") if suffix == ".graphml" else table)


@pytest.mark.parametrize("suffix", READERS)
def test_a_mistake_is_named_and_leaves_the_older_graph(tmp_path, suffix):
    ceta.save_triples(good := table_of(["Ada", "Ben"]), path := tmp_path / f"graph{suffix}")
    for table, message in [
        (good.assign(tail=["Ben", None]), "row 1: the tail is blank"),
        (good.drop(columns="relation"), "no column 'relation'"),
        ([("Ada", "knows", "Ben")], "must be a DataFrame"),
    ]:
        with pytest.raises(ceta.CetaError, match=message):
            ceta.save_triples(table, path)
    assert_holds(path, good)
    assert list(tmp_path.iterdir()) == [path]


def test_a_wrong_path_is_refused_before_any_triple_is_read(tmp_path):
    (tmp_path / "a.ttl").mkdir()
    (tmp_path / "a.neo4j").write_text("mine")
    for name, message in {"a.rdf": r"\.ttl, \.nt", "a.ttl": "is a", "a.neo4j": "not a"}.items():
        with pytest.raises(ceta.CetaError, match=message):
            write_triples(itertools.repeat(None), tmp_path / name)
