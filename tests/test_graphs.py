"""Triples leave as RDF, GraphML and Neo4j's files, and come back from them as they were."""

import csv
import itertools

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdflib import RDF, RDFS, Graph, Namespace

import ceta_nb as ceta
from ceta_nb.graph.saving import write_triples

TERMS = Namespace("urn:ceta-nb:terms:1:")
AWKWARD = [
    "=Sum Labs", "1984", "AC/DC", 'Ann "A" O\'Hara', "a> <urn:x> <urn:y> . #", "Varn & <Sons>",
    "back\\", '\\"', 'two\nlines"', "青河市", "Inc.", "100%", "a%20b", "a b", "NA", "x;y,z", "-1",
]  # fmt: skip


def table_of(names):
    return pd.DataFrame({
        "head": names, "relation": names[::-1], "tail": [*names[1:], names[0]],
        "confidence": [0.123456789012 / 30**i for i in range(len(names))],
        "head_type": "PER", "tail_type": "PER", "document": names, "line": range(len(names)),
        "checked": True,
    })  # fmt: skip


def from_rdf(path):
    graph = Graph().parse(path)
    for row in graph.subjects(RDF.type, RDF.Statement):
        fact = [graph.value(row, role) for role in (RDF.subject, RDF.predicate, RDF.object)]
        assert tuple(fact) in graph
        kinds = [graph.value(node, RDF.type) for node in fact[::2]]
        names = [graph.value(node, RDFS.label).toPython() for node in fact + kinds]
        said = {p.removeprefix(TERMS): o.toPython() for p, o in graph[row] if p in TERMS}
        said["confidence"] = float(said["confidence"])
        keys = ["head", "relation", "tail", "head_type", "tail_type"]
        yield dict(zip(keys, names, strict=True)) | said


def from_graphml(path):
    graph = nx.read_graphml(path, force_multigraph=True)
    types = graph.nodes(data="type")
    for head, tail, said in graph.edges(data=True):
        yield said | {
            "head": head,
            "tail": tail,
            "head_type": types[head],
            "tail_type": types[tail],
        }


def from_neo4j(folder):
    """The files as their headers describe them. Neo4j's own importer is not run."""
    parse = {"double": float, "long": int, "string": str, "boolean": "true".__eq__}
    with (folder / "nodes.csv").open(encoding="utf-8", newline="") as file:
        nodes = [(row["name:ID"], row[":LABEL"].split(";")) for row in csv.DictReader(file)]
    types = {name: kind for name, (_, kind) in nodes}
    assert len(types) == len(nodes)
    with (folder / "relationships.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            head, relation, tail = (row.pop(key) for key in (":START_ID", ":TYPE", ":END_ID"))
            said = {key.split(":")[0]: parse[key.split(":")[1]](row[key]) for key in row}
            ends = {"head": head, "tail": tail, "head_type": types[head], "tail_type": types[tail]}
            yield said | ends | {"relation": relation}


READERS = {".ttl": from_rdf, ".nt": from_rdf, ".graphml": from_graphml, ".neo4j": from_neo4j}


def assert_holds(path, table):
    rows = sorted(READERS[path.suffix](path), key=lambda row: row["line"])
    assert rows == table.to_dict("records")


@pytest.mark.parametrize("suffix", READERS)
def test_names_confidence_and_source_come_back(tmp_path, suffix):
    ceta.save_triples(table := table_of(AWKWARD), path := tmp_path / f"graph{suffix}")
    assert_holds(path, table)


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
    monkeypatch.setattr("ceta_nb.graph.rdf._EDGES", 2)
    table, path = table_of(["Ada", "Ada", "Ada", "Ben", "Cyd"]), tmp_path / f"graph{suffix}"
    write_triples(iter([table[:0], table[:3], table[3:]]), path)
    assert_holds(path, table)
    ceta.save_triples(table[:0], path)
    assert_holds(path, table[:0])


@pytest.mark.filterwarnings("error::ceta_nb.CetaWarning")
@pytest.mark.parametrize("name", ["graph.ttl", "graph.nt", "graph.csv", "graph.parquet"])
def test_saved_triples_are_a_knowledge_base(tmp_path, name):
    table = table_of(["Ada Quill", "AC/DC", "青河市", "1984"])
    ceta.save_triples(table, tmp_path / name)
    facts = ceta.read_facts(tmp_path / name)
    assert sorted(facts.to_numpy().tolist()) == sorted(table[list(facts)].to_numpy().tolist())
    assert "head_type" in facts


def test_blank_cells_numbers_for_names_and_several_types(tmp_path):
    table = pd.DataFrame({
        "head": [1984, 1984, 1984], "relation": "by", "tail": "Ada", "note: a": [None, "x", None],
        "head_type": ["DATE", "a;b", "a;b"],
    })  # fmt: skip
    for suffix in READERS:
        ceta.save_triples(table, tmp_path / f"g{suffix}")
    graph = nx.read_graphml(tmp_path / "g.graphml")
    assert dict(graph.nodes(data="type")) == {"1984": "a;b", "Ada": None}
    assert [note for *_, note in graph.edges(data="note: a")] == [None, "x", None]
    assert (tmp_path / "g.neo4j/nodes.csv").read_text().split()[1] == "1984,a;b,Entity;a_b"
    assert ":END_ID,note__a:string\n1984,by,Ada,\n" in (
        (tmp_path / "g.neo4j/relationships.csv").read_text()
    )
    assert set(Graph().parse(tmp_path / "g.ttl")) == set(Graph().parse(tmp_path / "g.nt"))


def test_a_control_character_is_kept_or_else_reported(tmp_path):
    table = table_of(["Ada", "Ben"]).assign(document="page\fbreak")
    for name in ("g.ttl", "g.nt", "g.neo4j"):
        ceta.save_triples(table, tmp_path / name)
        assert_holds(tmp_path / name, table)
    with pytest.warns(ceta.CetaWarning, match="control characters.*page"):
        ceta.save_triples(table, tmp_path / "g.graphml")
    assert_holds(tmp_path / "g.graphml", table.assign(document="page\ufffdbreak"))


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
