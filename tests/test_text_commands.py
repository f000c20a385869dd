"""`ceta label`, `inspect` and `extract`, and the way from files to triples in three commands."""

import json

import pandas as pd
import pytest
from support import TINY_BERT

from ceta_nb import read_facts
from ceta_nb.cli.app import main

ENGLISH = {
    "people": ["Ada Quill", "Ben Orr", "Cyd Marsh", "Dov Lenz", "Eve Tarn", "Fay Holt"],
    "towns": ["Velmora", "Tolmouth", "Brinwick", "Oskarby", "Fenmere", "Quarley"],
    "firms": ["Norvane", "Orr Mills", "Lumeta", "Brightwater", "Kestra", "=Sum Labs"],
    "born_in": ["{person} was born in {town}. ", "{town} is the birthplace of {person}. "],
    "works_for": ["{person} works for {firm}. ", "{firm} employs {person}. "],
    "NA": ["{person} once visited {town}. ", "{person} complained about {firm}. "],
}
CHINESE = {
    "people": ["林岚", "周子明", "王小川", "李文秋", "高远山", "陈一禾"],
    "towns": ["青河市", "白石镇", "南山县", "星海市", "长风镇", "金木县"],
    "firms": ["远帆科技", "青河市制药", "天成电子", "三石文化", "和光出版", "北田食品"],
    "born_in": ["{person}出生在{town}。", "{town}是{person}的出生地。"],
    "works_for": ["{person}在{firm}工作。", "{firm}的员工有{person}。"],
    "NA": ["{person}去年到过{town}。", "{person}不同意{firm}的方法。"],
}


def write_sample(folder, language):
    """Write model-written docs/ and facts.csv, and new.txt, whose facts are not in the table."""
    people, towns, firms = (language[key] for key in ("people", "towns", "firms"))

    def said(label, person, other):
        names = {"person": people[person], "town": towns[other], "firm": firms[other]}
        return "".join(phrase.format(**names) for phrase in language[label])

    (folder / "docs").mkdir()
    facts = []
    for i, person in enumerate(people):
        text = said("born_in", i, i) + said("works_for", i, i) + said("NA", i, i - 1)
        (folder / "docs" / f"{i}.txt").write_text(text, "utf-8")
        facts += [(person, "born_in", towns[i], "PER", "LOC")]
        facts += [(person, "works_for", firms[i], "PER", "ORG")]
    table = pd.DataFrame(facts, columns=["head", "relation", "tail", "head_type", "tail_type"])
    table.to_csv(folder / "facts.csv", index=False)
    news = said("born_in", 0, 3) + said("works_for", 1, 4) + said("NA", 2, 1)
    (folder / "new.txt").write_text(news, "utf-8")
    return {fact[:3] for fact in facts}, {
        (people[0], "born_in", towns[3]),
        (people[1], "works_for", firms[4]),
    }


@pytest.fixture
def ceta(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder, check its status, and give what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(line.split())
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


def facts_in(path):
    rows = pd.read_csv(path)[["head", "relation", "tail"]].map(lambda cell: cell.removeprefix("'"))
    return set(rows.itertuples(index=False, name=None))


@pytest.mark.parametrize(
    ("language", "settings"),
    [
        (ENGLISH, "--epochs 60"),
        (CHINESE, "--epochs 60"),
        (CHINESE, f"--epochs 150 --encoder {TINY_BERT}"),
    ],
    ids=["english", "chinese", "chinese-transformer"],
)
def test_three_commands_turn_files_into_triples(ceta, tmp_path, language, settings):
    known, new = write_sample(tmp_path, language)
    assert "Wrote 72 rows" in ceta("label docs/ facts.csv -o train.jsonl --context sentence")
    ceta(f"train train.jsonl -o model/ --preset demo {settings}")
    assert "Wrote 24 triples" in ceta("extract model/ docs/ --entities facts.csv -o triples.csv")
    assert facts_in("triples.csv") == known
    assert ",=Sum" not in (tmp_path / "triples.csv").read_text("utf-8")
    printed = ceta("extract model/ new.txt --entities facts.csv --merge").splitlines()
    assert {(r["head"], r["relation"], r["tail"]) for r in map(json.loads, printed)} == new


def test_extract_writes_a_graph_and_its_picture(ceta, tmp_path, demo_model):
    write_sample(tmp_path, ENGLISH)
    demo_model.save("model")
    line = "extract model new.txt --entities facts.csv --threshold 0.02"
    ceta(f"{line} -o triples.csv")
    assert "to graph.ttl" in ceta(f"{line} -o graph.ttl --plot graph.svg")
    facts = read_facts("graph.ttl").iloc[:, :3].itertuples(index=False, name=None)
    assert set(facts) == facts_in("triples.csv") != set()
    assert "Ada Quill" in (tmp_path / "graph.svg").read_text("utf-8")


def test_inspect_takes_files_a_folder_or_a_name(ceta, tmp_path):
    write_sample(tmp_path, ENGLISH)
    ceta("label docs facts.csv -o splits/train.csv --context sentence")
    ceta("label docs/0.txt docs/1.txt facts.csv -o splits/test.jsonl --context sentence")
    for data in ("splits", "splits/train.csv splits/test.jsonl"):
        assert "24 rows whose text is also in an earlier" in ceta(f"inspect {data} -o p.csv")
        assert pd.read_csv("p.csv")["problem"].tolist() == ["leak"] * 24
    assert "label shift" in ceta("inspect demo")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("label docz facts.csv -o train.jsonl", "no file or folder docz"),
        ("label docs facts.csv -o train.pdf", "Cannot write train.pdf"),
        ("label docs facts.csv -o new.txt/train.csv", "Cannot write"),
        ("label docs facts.csv -o ./facts.csv", "one of the inputs"),
        ("label facts.csv docs -o train.csv", "docs"),
        ("extract docs new.txt --entities facts.csv -o facts.csv", "one of the inputs"),
        ("extract docs new.txt --entities facts.csv", "not a model folder"),
        ("extract docs new.txt --type ORG", "ORG=COMPANY"),
        ("extract docs new.txt -o graph.rdf", ".graphml"),
        ("extract docs new.txt --plot graph.gif", ".svg"),
        ("inspect absent.csv", "absent.csv"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(ceta, tmp_path, line, message):
    write_sample(tmp_path, ENGLISH)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    [error] = ceta(line, status=2).splitlines()
    assert message in error
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_a_failure_midway_leaves_the_older_output(ceta, tmp_path, demo_model):
    write_sample(tmp_path, ENGLISH)
    demo_model.save("model")
    (tmp_path / "docs" / "5.txt").write_text("Ada Quill was born in Velmora.\n" * 3000)
    (tmp_path / "docs" / "6.txt").write_text("Ada Quill, " * 300)  # too many mentions
    (tmp_path / "triples.csv").write_text("older")
    assert "6.txt" in ceta("extract model docs --entities facts.csv -o triples.csv", status=2)
    assert (tmp_path / "triples.csv").read_text() == "older"
