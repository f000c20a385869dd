"""The explorer from Python's side. test_browser_explorer.py works it in Chromium."""

import hashlib
import json
import subprocess
import sys

import lxml.html
import pytest
from explored import AWKWARD, graph_of, staff, statement, story
from matplotlib.figure import Figure

import ceta_nb as ceta
from ceta_nb import CetaError, plots, widgets
from ceta_nb.graph.explorer import answers, page
from ceta_nb.graph.explorer.looks import look_of

FOUNDED = ["person:ada quill", "founded", "organization:orrin looms"]


def asking(graph):
    """A function that puts a question to the graph's widget, as its script does."""
    widget, replies = widgets.graph_explorer(graph).children[1], []
    widget.send = lambda reply: replies.append(json.loads(json.dumps(reply, allow_nan=False)))

    def ask(question, **details):
        widget.receive("7", question, details)
        assert replies[-1].pop("ticket") == "7"
        return replies[-1].get("answer", replies[-1])

    return ask


def keys(answer):
    return [[fact["head"], fact["relation"], fact["tail"]] for fact in answer["facts"]]


def saved(graph, path):
    graph.save(path)
    tree = lxml.html.parse(path)
    return [json.loads(tree.find(f".//*[@id='{name}']").text) for name in ("graph", "evidence")]


def test_an_entity_is_found_and_its_facts_are_filtered():
    ask = asking(graph_of(story()))
    [found] = ask("search", text="LOOMS inc")["entities"]
    assert (found["name"], found["aliases"]) == ("Orrin Looms", ["Orrin Looms Inc"])

    def relations(**filters):
        return [key[1] for key in keys(ask("facts", entity=found["id"], **filters))]

    assert relations() == ["founded", "works_at", "based_in"]
    assert relations(confidence=0.85) == ["founded", "works_at"]
    assert relations(relation="based_in") == ["based_in"]
    assert ask("search", text="nobody")["entities"] == []


def test_evidence_has_its_place_and_its_mentions():
    ask = asking(graph_of([*story(), story()[1] | {"document": "copy.txt"}]))
    first, second = ask("evidence", head="Ada Quill", relation="founded", tail="Orrin Looms")[
        "statements"
    ]
    assert first == [
        "a.pdf, page 3, line 1",
        [["So "], ["Ada Quill", "head"], [" founded "], ["Orrin Looms", "tail"], ["."]],
    ]
    assert second[0].endswith(".txt, line 12")


def test_nested_mentions_and_long_sentences_are_cut_into_pieces():
    pieces = answers.pieces_of("Bank of Velmora" + "x" * 5000, {"head": (0, 15), "tail": (8, 15)})
    assert pieces[:2] == [("Bank of ", "head"), ("Velmora", "head", "tail")]
    assert len(pieces[2][0]) < 1000


@pytest.mark.parametrize("entity", [None, "Firm 0"])
def test_paging_meets_every_fact_once_though_verdicts_reorder_them(entity):
    graph = graph_of(staff(70))
    ask, past, more = asking(graph), [], True
    while more:
        answer = ask("facts", entity=entity, past=past, limit=4)
        past, more = past + keys(answer), answer["more"]
        ask("correct", action="reject", names=keys(answer)[0])
        ask("correct", action="accept", names=keys(answer)[-1])
    assert len(past) == len(set(map(tuple, past))) == (10 if entity else 70)


def test_the_overview_reads_only_the_busiest_entities_unless_a_filter_needs_more(monkeypatch):
    graph, read = graph_of([*staff(140), statement("Ada Quill", "founded", "Zeta")]), []
    standing = answers.standing
    monkeypatch.setattr(answers, "standing", lambda *x: read.append(x[1]) or standing(*x))
    answer = answers.screenful(graph.store, limit=12)
    assert len(answer["facts"]) == 12 and answer["more"]
    assert read == [f"organization:firm {n}" for n in range(3)]
    assert len(answers.screenful(graph.store, relation="founded")["facts"]) == 1


def test_verdicts_reach_the_folder_and_a_rejection_can_be_found_again(tmp_path):
    ask = asking(graph_of(story(), tmp_path))
    ask("correct", action="reject", names=FOUNDED)
    assert "founded" not in set(ceta.open_graph(tmp_path).facts["relation"])
    assert FOUNDED not in keys(ask("facts"))
    [fact] = ask("facts", relation="founded", rejected=True)["facts"]
    assert (fact["verdict"], fact["evidence"]) == ("rejected", 2)
    ask("correct", action="accept", names=FOUNDED)
    assert ask("facts", relation="founded")["facts"][0]["verdict"] == "accepted"
    assert ceta.open_graph(tmp_path).corrections["action"].tolist() == ["reject", "accept"]


def test_each_listed_spelling_can_be_split_off_even_a_namesake():
    namesake = statement("Orrin Looms", "born_in", "Velmora", kinds=("PER", "LOC"))
    ask, firm = asking(graph := graph_of([*story(), namesake])), FOUNDED[2]
    for other in ("The Mill", "person:orrin looms"):
        assert ask("correct", action="join", names=[firm, other]) == {"entity": firm}
    spellings, before = ask("facts", entity=firm)["entity"]["spellings"], len(graph.entities)
    assert len(spellings) == 3 and all(each["reason"] for each in spellings)
    for each in spellings:
        assert ask("correct", action="split", names=[firm, each["handle"]]) == {"entity": firm}
    assert len(graph.entities) == before + 3
    assert ask("facts", entity=firm)["entity"]["spellings"] == []


def test_a_refusal_is_an_answer_and_changes_nothing():
    ask = asking(graph := graph_of(story()))
    assert "no entity 'Gone'" in ask("facts", entity="Gone")["error"]
    assert "Cannot split" in ask("correct", action="split", names=["Velmora", "x"])["error"]
    assert graph.corrections.empty
    with pytest.raises(CetaError, match="Expected a Graph"):
        widgets.graph_explorer(graph.facts)


def test_the_file_holds_the_standing_facts_and_nothing_of_a_rejected_one(tmp_path):
    (graph := graph_of(story())).reject("The Mill", "based_in", "Tolmouth")
    graph.accept("Tomas Reil", "born_in", "Velmora")
    held, evidence = saved(graph, tmp_path / "Graph.HTML")
    assert [(held["relations"][fact[1]], fact[3]) for fact in held["facts"]] == [
        *zip(graph.facts["relation"], graph.facts["confidence"], strict=True)
    ]
    assert [len(each) for each in evidence] == [0, 2, 1, 1, 1] and not held["notice"]
    assert "The Mill" not in (tmp_path / "Graph.HTML").read_text("utf-8")
    assert saved(ceta.Graph(), tmp_path / "empty.html")[0]["facts"] == []


def test_a_file_that_holds_a_part_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_FACTS", 3)
    held, evidence = saved(graph := graph_of(story()), tmp_path / "g.html")
    assert held["notice"].endswith("a part of the graph: the 3 surest of its 5 facts.")
    assert [len(each) for each in evidence] == [2, 1, 1]
    monkeypatch.setattr(page, "MOST_STATEMENTS", 3)
    held, evidence = saved(graph, tmp_path / "g.html")
    assert "surest sentences" in held["notice"]
    assert [len(each) for each in evidence] == [1, 1, 1] and evidence[0][0][0].startswith("a.pdf")


def test_names_survive_the_file(tmp_path):
    graph = graph_of([statement(name, name, "Orrin", document=name) for name in AWKWARD])
    held, _ = saved(graph, tmp_path / "a &amp; b.html")
    assert {entity[1] for entity in held["entities"]} == {*AWKWARD, "Orrin"}
    tags = [each.tag for each in lxml.html.parse(tmp_path / "a &amp; b.html").find("body").iter()]
    assert tags == ["body", "main", "noscript", "script", "script", "script"]


def test_a_type_looks_the_same_in_every_picture(tmp_path):
    graph = graph_of([*story(), statement("Zorin", "eases", "gout", kinds=("Chemical", "Disease"))])
    in_file = dict(saved(graph, tmp_path / "g.html")[0]["looks"])
    in_widget = {x["type"]: x["look"] for x in asking(graph)("facts")["entities"]}
    assert in_file == in_widget and len({look["colour"] for look in in_file.values()}) == 5
    for facts in (graph.facts, graph.facts.query("relation == 'eases'")):
        legend = plots.plot_graph(facts, Figure().subplots()).get_legend()
        for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=True):
            assert handle.get_color() == in_file[text.get_text()]["colour"]
    assert look_of("PERSON") == look_of("per")


def test_the_library_is_the_build_that_npm_has():
    built = page.asset("cytoscape-3.35.1.min.js")
    assert hashlib.sha256(built.encode()).hexdigest() == (
        "01f8eb13651e2ab576d59b3757006707a916e460828707de37a34b40b7a0ff06"
    )
    assert not any(mark in page.script().lower() for mark in ("</script", "<!--"))


def test_saving_a_page_needs_no_plotting_library():
    code = (
        "import sys, ceta_nb.graph.explorer.page;"
        "assert not {'matplotlib', 'anywidget', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
