"""Merging shards of triples, against the merge in memory."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from collection import FACTS, assert_same, cheap_model, text
from support import command, names_in

import ceta_nb as ceta
from ceta_nb.graph.edges import SHARD_COLUMNS
from ceta_nb.graph.merging import merged

TEXTS = {f"d{number}": text(number) for number in range(60)}
OPTIONS = {"entities": FACTS, "threshold": 0.01}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    cheap_model().save(folder := tmp_path_factory.mktemp("model"))
    return folder


@pytest.fixture(scope="module")
def wanted(saved):
    return ceta.load(saved).extract(TEXTS, merge=True, **OPTIONS)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_result_is_that_of_merging_in_memory_whatever_the_paths(saved, wanted):
    assert wanted["evidence"].max() > 1
    first, second, target = "a=1 [x]'*", "b", Path("it's? [new]/graph.parquet")
    ceta.extract_shards(saved, dict([*TEXTS.items()][:25]), first, shard_size=7, **OPTIONS)
    ceta.extract_shards(saved, dict([*TEXTS.items()][25:]), second, **OPTIONS)
    assert ceta.merge_shards([first, second], target) == len(wanted)
    with target.open("rb") as file:
        assert_same(pd.read_parquet(file), wanted)
    assert names_in(target.parent) == [target.name]


@pytest.mark.parametrize(
    "ending", ["csv", "tsv", "jsonl", "ttl", "nt", "jsonld", "graphml", "neo4j"]
)
def test_the_command_writes_what_save_triples_would(saved, wanted, ending, capsys):
    ceta.extract_shards(saved, TEXTS, "out", **OPTIONS)
    assert f"Wrote {len(wanted)} facts" in command(capsys, "merge", "out", "-o", f"a.{ending}")[1]
    ceta.save_triples(wanted, f"b.{ending}")
    inner = "/relationships.csv" * (ending == "neo4j")
    assert Path(f"a.{ending}{inner}").read_bytes() == Path(f"b.{ending}{inner}").read_bytes()


def test_no_triples_give_a_table_with_its_columns(saved, wanted):
    with pytest.warns(ceta.CetaWarning, match="No triple was found"):
        ceta.extract_shards(saved, ["Nothing happened."], "out", **OPTIONS)
    assert ceta.merge_shards("out", "graph.csv") == 0
    assert [*pd.read_csv("graph.csv")] == [*wanted]


def test_what_is_no_finished_folder_of_triples_is_refused(saved, wanted):
    ceta.label_shards(TEXTS, FACTS, "rows", context="sentence")
    ceta.save_triples(wanted, "tables/merged.parquet")
    with pytest.raises(ceta.CetaError):
        ceta.extract_shards(saved, [text(0), 7], "half", shard_size=1, **OPTIONS)
    ceta.extract_shards(saved, TEXTS, "runs/whole", **OPTIONS)
    with pytest.raises(ceta.CetaError):
        ceta.extract_shards(saved, [7], "runs/later/begun", **OPTIONS)
    for source, target, cause in [
        ("runs", "graph.csv", "begun is not finished"),
        ("rows", "graph.csv", "holds labelled rows"),
        ("tables", "graph.csv", "no column 'sentence_start'"),
        ("tables", "tables/graph.csv", "among the shards"),
        ("half", "graph.csv", "not finished"),
        ("absent", "graph.csv", "not a folder of shards"),
    ]:
        with pytest.raises(ceta.CetaError, match=cause):
            ceta.merge_shards(source, target)
    assert names_in(Path()) == ["half", "rows", "runs", "tables"]


def test_a_folder_of_finished_runs_merges_as_they_do(saved, wanted):
    ceta.extract_shards(saved, dict([*TEXTS.items()][:25]), "runs/a", **OPTIONS)
    ceta.extract_shards(saved, dict([*TEXTS.items()][25:]), "runs/b/c", **OPTIONS)
    ceta.merge_shards(["runs", "runs/../runs/a"], "graph.parquet")
    assert_same(pd.read_parquet("graph.parquet"), wanted)


@pytest.mark.parametrize("ending", ["txt", "csv"])
def test_a_file_is_evidence_once_however_its_path_is_spelt(saved, ending, monkeypatch):
    Path("work/docs").mkdir(parents=True)
    monkeypatch.chdir("work")
    one, copy = Path(f"docs/a.{ending}"), Path(f"docs/b.{ending}")
    for path in (one, copy):
        path.write_text("text\n" * (ending == "csv") + "Ada Quill was born in Velmora.\n")

    def evidence(*paths):
        for path in paths:
            ceta.extract_shards(saved, path, f"runs/{len([*Path().glob('runs/*')])}", **OPTIONS)
        ceta.merge_shards("runs", "graph.csv")
        return set(pd.read_csv("graph.csv")["evidence"])

    assert evidence(one, one.absolute(), Path("docs/..", one)) == {1}
    assert evidence(copy) == {2}
    monkeypatch.chdir("..")
    monkeypatch.chdir(Path("work").rename("moved"))
    assert evidence(copy) == {2}


def test_facts_are_merged_by_id_and_keep_their_page():
    row = dict.fromkeys(SHARD_COLUMNS, 0) | {"head": "Quill", "head_id": "Q1", "page": None}
    rows = [
        row | {"confidence": 0.5, "document": "a.txt"},
        row | {"confidence": 0.9, "document": "b.pdf", "head": "Ada Quill", "page": 7},
        row | {"confidence": 0.6, "document": "c.txt", "head_id": "Q2"},
    ]
    [facts] = merged([pd.DataFrame(rows).astype(SHARD_COLUMNS)])
    assert facts[["head", "evidence"]].to_numpy().tolist() == [["Ada Quill", 2], ["Quill", 1]]
    assert facts["page"].tolist() == [7, pd.NA] and facts["page"].dtype == "Int64"


def test_more_triples_than_the_memory_holds():
    """Each of 150,000 facts is stated twice, in 600 characters, and the memory is 100 MB."""
    Path("out").mkdir()
    facts, random = 150_000, np.random.default_rng(0)
    confidences = random.random((2, facts)).round(2)  # so there are ties of both kinds
    for number, chances in enumerate(confidences):
        names = pd.Series(range(facts)).astype(str)
        table = pd.DataFrame(dict.fromkeys(SHARD_COLUMNS, 0) | {"head": names, "head_id": names})
        table = table.assign(confidence=chances, document=str(number), sentence=names + "x" * 600)
        table.astype(SHARD_COLUMNS).to_parquet(f"out/{number}.parquet")
    assert ceta.merge_shards("out", "graph.parquet", memory_mb=100) == facts
    graph = pd.read_parquet("graph.parquet", columns=["head", "document", "evidence"])
    order = np.argsort(-confidences.max(axis=0), kind="stable")
    assert (graph["head"].astype(int) == order).all() and (graph["evidence"] == 2).all()
    assert (graph["document"].astype(int) == confidences.argmax(axis=0)[order]).all()
    with pytest.raises(ceta.CetaError, match="1 MB is too little"):
        ceta.merge_shards("out", "small.parquet", memory_mb=1)
    assert names_in(Path()) == ["graph.parquet", "out"]
