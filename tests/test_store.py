"""A graph that lasts: its documents, its corrections and its folder. The models are rules."""

import io
import json
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from collection import FACTS, cheap_model, text, write_collection
from support import command

import ceta_nb as ceta
from benchmarks.graphs.stand_in import Rules, rules_as_models
from ceta_nb import CetaError, CetaWarning, Graph
from ceta_nb.data.corpus import fingerprint
from ceta_nb.errors import Halted
from ceta_nb.extraction import Extraction
from ceta_nb.graph.edges import COLUMNS
from ceta_nb.graph.store import database
from ceta_nb.workflows import adding

KINDS = dict.fromkeys(["Ada Quill", "Ben Quill", "Quill", "Tomas Reil", "Dr Ada Quill"], "PER")
RULES = Rules(kinds=KINDS | {"Velmora": "LOC", "Tolmouth": "LOC"})
FOUNDED, BASED = ("Ada Quill", "founded", "Orrin"), ("Orrin", "based_in", "Velmora")
TEXTS = {"a": "Ada Quill founded Orrin.", "b": "it rained.\n\nOrrin is based in Velmora."}


@pytest.fixture(autouse=True)
def _rules():
    with rules_as_models():
        yield


def graph_of(texts, folder=None, model=RULES, rows=None):
    graph = Graph(folder)
    graph.use(model, rows, "digest")
    graph.add(texts)
    return graph


def facts(graph):
    return set(graph.facts[["head", "relation", "tail"]].itertuples(index=False, name=None))


def write(folder, **texts):
    folder.mkdir(exist_ok=True, parents=True)
    for name, content in texts.items():
        (folder / f"{name}.txt").write_text(content, "utf-8")
    return folder


def counts(added):
    return added.new, added.changed, added.unchanged, len(added.skipped)


def test_a_graph_opens_again_as_it_was(tmp_path):
    report = pd.DataFrame({"relation": ["NA", "007"], "recall": [0.1234567891234, None]})
    graph = graph_of(TEXTS, tmp_path / "g")
    graph.use(RULES, None, "other", report)
    again = ceta.open_graph(tmp_path / "g")
    assert facts(again) == {FOUNDED, BASED} and again.made_from == "other" and again.model == RULES
    pd.testing.assert_frame_equal(again.report, report)
    assert list(again.triples) == list(COLUMNS) and again.triples["line"].tolist() == [1, 3]
    assert list(again.entities) == ["id", "name", "type", "aliases"]
    assert sorted(path.name for path in (tmp_path / "g").iterdir()) == ["graph.sqlite", "model-2"]


def test_an_empty_graph_has_empty_tables_and_no_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = Graph()
    tables = "facts", "triples", "entities", "documents", "joins", "corrections"
    assert all(getattr(graph, name).empty for name in tables) and graph.search().empty
    assert graph.made_from is graph.training_folder is graph.report is graph.checked_rows() is None
    with pytest.raises(CetaError, match="no model"):
        graph.add(TEXTS)
    assert facts(graph_of(TEXTS)) and not [*tmp_path.iterdir()]


def test_other_folders_and_files_are_left_alone(tmp_path):
    with pytest.raises(CetaError, match=r"other files, such as a\.txt"):
        Graph(write(tmp_path / "docs", a="mine"))
    with pytest.raises(CetaError, match="no graph in"):
        ceta.open_graph(tmp_path / "missing")
    with closing(sqlite3.connect(write(tmp_path / "theirs") / "graph.sqlite")) as other:
        other.execute("CREATE TABLE theirs (a)")
    with pytest.raises(CetaError, match="some other database"):
        Graph(tmp_path / "theirs")
    (tmp_path / "theirs/graph.sqlite").write_text("no database, " * 50, "utf-8")
    with pytest.raises(CetaError, match="not a database"):
        Graph(tmp_path / "theirs")
    Graph(tmp_path / "new").store.run("PRAGMA user_version = 99")
    with pytest.raises(CetaError, match="format 99, newer"):
        Graph(tmp_path / "new")
    assert not (tmp_path / "missing").exists()


def test_only_new_and_changed_files_are_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph_of(write(Path("docs"), **TEXTS), "g")
    with monkeypatch.context() as patched:
        patched.setattr(ceta, "load", None)  # nothing is new, so the model is not even loaded
        assert counts(Graph("g").add(tmp_path / "docs/../docs")) == (0, 0, 2, 0)
    write(Path("docs"), a="Tomas Reil founded Orrin.", c="Ben Quill works at Orrin.")
    assert counts((graph := Graph("g")).add(Path("docs"))) == (1, 1, 1, 0)
    assert FOUNDED not in facts(graph) and len(facts(graph)) == 3
    assert "Ada Quill" not in graph.entities["name"].tolist()


def test_a_moved_project_keeps_its_documents_and_a_namesake_replaces_none(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "one", a=TEXTS["a"]))
    graph_of(Path("a.txt"), "g").close()
    monkeypatch.chdir(tmp_path)
    graph = Graph((tmp_path / "one").rename(tmp_path / "moved") / "g")
    assert counts(graph.add(tmp_path / "moved/a.txt")) == (0, 0, 1, 0)
    monkeypatch.chdir(write(tmp_path / "two", a=TEXTS["b"]))
    assert counts(graph.add(Path("a.txt"))) == (1, 0, 0, 0)
    assert counts(graph.add(Path("a.txt"))) == (0, 0, 1, 0) and facts(graph) == {FOUNDED, BASED}


@pytest.mark.parametrize(
    "given", [lambda t: t, lambda t: [t], pd.Series, lambda t: pd.DataFrame({"text": [t]})]
)
def test_unnamed_texts_never_replace_each_other(given):
    graph = graph_of(given(TEXTS["a"]))
    assert counts(graph.add(given(TEXTS["b"]))) == (1, 0, 0, 0)
    assert counts(graph.add(given(TEXTS["a"]))) == (0, 0, 1, 0) and facts(graph) == {FOUNDED, BASED}
    assert graph.remove(TEXTS["a"]) == 1 and facts(graph) == {BASED}


def test_rows_that_share_an_id_are_all_kept():
    graph = graph_of(table := pd.DataFrame({"id": ["x", "x"], "text": [*TEXTS.values()]}))
    assert facts(graph) == {FOUNDED, BASED} and counts(graph.add(table)) == (0, 0, 2, 0)


def test_what_cannot_be_read_is_skipped_and_keeps_its_statements(tmp_path):
    graph = graph_of(docs := write(tmp_path / "docs", **TEXTS))
    (docs / "a.txt").write_bytes("Zoë Varn founded Orrin.".encode("cp1252"))
    write(docs, crowd=" and ".join(f"Name{n}" for n in range(300)), d="Ben Quill works at Orrin.")
    with pytest.warns(CetaWarning, match="Skipped 2"):
        added = graph.add(docs)
    assert counts(added) == (1, 0, 1, 2) and FOUNDED in facts(graph)
    assert "300 mentions" in added.skipped[(docs / "crowd.txt").as_posix()]
    with pytest.raises(CetaError, match="encoding"):
        graph.add(docs / "a.txt")
    assert counts(graph.add(docs / "a.txt", encoding="cp1252")) == (0, 1, 0, 0)


def test_a_model_that_can_read_nothing_more_stops_the_run(monkeypatch):
    def halt(*arguments):
        raise Halted("The budget is spent.")

    graph = graph_of({"c": "Tomas Reil founded Varn."})
    with monkeypatch.context() as patched, pytest.raises(Halted, match="budget"):
        patched.setattr(Rules, "held", halt)
        graph.add(TEXTS)
    assert counts(graph.add(TEXTS)) == (2, 0, 0, 0)


class Across(Rules):
    def held(self, corpus, threshold):
        rows = [
            at
            for at, ends in enumerate(corpus.entity_names()[corpus.pairs])
            if (*ends,) == FOUNDED[::2]
        ]
        return rows, [self.labels.index("founded")] * len(rows), [0.9] * len(rows)


def test_a_mention_is_marked_where_it_stands_though_a_longer_name_holds_it():
    text = "Ada Quill paints. It rained. She left New Orrin, and founded Orrin in May."
    [said] = graph_of([text], model=Across()).statements(*FOUNDED).itertuples()
    assert said.sentence[said.tail_at :] == "Orrin in May." and said.head_at == 0


def test_removing_takes_back_everything_or_nothing(tmp_path):
    graph = graph_of(write(tmp_path / "docs", **TEXTS), tmp_path / "g")
    graph.add(write(tmp_path / "docs2", c="Ben Quill works at Orrin."))
    with pytest.raises(CetaError, match="no document 'nowhere'"):
        graph.remove([tmp_path / "docs", "nowhere"])
    assert len(graph.documents) == 3
    shutil.rmtree(tmp_path / "docs")
    assert graph.remove(tmp_path / "docs") == 2
    assert set(graph.entities["name"]) == {"Ben Quill", "Orrin"}
    assert b"Velmora" not in (tmp_path / "g/graph.sqlite").read_bytes()


def test_a_new_model_reads_the_stored_texts_without_their_files(tmp_path):
    graph = graph_of(write(tmp_path / "docs", **TEXTS), tmp_path / "g")
    before = graph.triples
    shutil.rmtree(tmp_path / "docs")
    write(graph.training_folder, checkpoint="")
    graph.use(replace(RULES, phrases={"based": "lies_in"}), None, "new")
    assert facts(graph) == {("Orrin", "lies_in", "Velmora")} and not graph.training_folder.exists()
    graph.use(RULES, None, "old")
    pd.testing.assert_frame_equal(graph.triples, before)


def test_confidence_draws_on_every_statement_and_a_copy_counts_once():
    text = "Ada Quill perhaps founded Orrin."
    graph = graph_of({"a": text, "copy": text, "nearly": f"from the archive.\n\n{text}"})
    assert graph.facts[["confidence", "evidence"]].to_numpy().tolist() == [[0.6, 1]]
    graph.add("Ada Quill perhaps founded Orrin last year.")
    assert graph.facts.loc[0, "confidence"] == pytest.approx(1 - 0.4**1.5)
    assert graph.facts.loc[0, "evidence"] == 2 and len(graph.triples) == 4


def test_what_an_explorer_asks():
    graph = graph_of(TEXTS | {"c": "so Tomas Reil left. he perhaps works at, yes.\n\nnow Orrin."})
    assert graph.search("QUIL")["name"].tolist() == ["Ada Quill"] and graph.search("%").empty
    assert graph.search(limit=1)["name"].tolist() == ["Orrin"]
    assert len(graph.neighbours("orrin")) == 3 and len(graph.neighbours("Orrin", limit=1)) == 1
    assert len(graph.neighbours("organization:orrin", confidence=0.7)) == 2
    assert graph.neighbours("Orrin", relations="founded")["head"].tolist() == ["Ada Quill"]
    (row,) = graph.statements("Tomas Reil", "works_at", "Orrin").itertuples()
    assert row.sentence[row.head_at :].startswith("Tomas Reil")
    assert row.sentence[row.tail_at :][: row.tail_end - row.tail_start] == "Orrin"


def test_mistaken_corrections_are_refused_with_the_cause():
    graph = graph_of(TEXTS)
    for wrong, cause in [
        (("Ada Quil", "founded", "Orrin"), "no entity 'Ada Quil'. It has 'Ada Quill'"),
        (("Ada Quill", "founder", "Orrin"), "Did you mean 'founded'"),
        (("Orrin", "founded", "orrin"), "one entity"),
    ]:
        with pytest.raises(CetaError, match=cause):
            graph.reject(*wrong)
    with pytest.raises(CetaError, match="Cannot split 'Velmora' from 'Orrin'"):
        graph.split("Orrin", "Velmora")
    assert graph.corrections.empty


NEW_MODELS = {
    "the same": RULES,
    "other types": Rules(kinds={"Ada Quill": "MISC", "Orrin": "LOC", "Orrin Mills": "LOC"}),
    "other spans": replace(RULES, name=r"(?:the )?(?!Ada)[A-Z]\w*(?: [A-Z]\w*)*(?: firm)?"),
    "other ids": replace(RULES, entities=[{"id": "Q1", "name": "Orrin Mills", "type": "ORG"}]),
    "silent": replace(RULES, phrases={"never": "founded"}),
}
MILLS = {"a": "Ada Quill founded the Orrin Mills firm.", "b": "Orrin Mills is based in Velmora."}


@pytest.mark.parametrize("model", NEW_MODELS)
def test_verdicts_outlive_a_new_model(model):
    graph = graph_of(MILLS)
    graph.reject("Ada Quill", "founded", "Orrin Mills")
    graph.accept("Orrin Mills", "based_in", "Velmora")
    for each in (NEW_MODELS["silent"], NEW_MODELS[model]):
        graph.use(each, None, "")
        graph.add("Ada Quill founded the Orrin Mills firm, they say.")
        assert graph.facts[["relation", "confidence", "accepted"]].to_numpy().tolist() == [
            ["based_in", 1.0, True]
        ]
        assert "founded" not in graph.triples["relation"].tolist()
    assert graph.facts.loc[0, "evidence"] == (model != "silent")


def test_verdicts_outlive_their_documents_and_cover_new_spellings():
    graph = graph_of(TEXTS)
    graph.reject(*FOUNDED)
    graph.accept(*BASED)
    graph.accept("Ada Quill", "works_at", "Orrin")  # which the model missed
    graph.remove(["a", "b"])
    graph.use(Rules(kinds=RULES.kinds | {"ADA QUILL": "LOC"}), None, "")
    graph.add(["Dr Ada Quill founded Orrin Inc today.", "ADA QUILL founded ORRIN today."])
    assert sorted(graph.facts["relation"]) == ["based_in", "works_at"]
    graph.accept("person:ada quill", "founded", "Orrin")
    assert "founded" in graph.facts["relation"].tolist() and len(graph.corrections) == 4


def test_a_rejection_spares_a_namesake_that_has_the_fact_too():
    graph = Graph()
    table = pd.concat([graph_of(TEXTS).triples[:1]] * 2, ignore_index=True).drop(columns="head_id")
    graph.add_triples(table.assign(document=["a", "b"], head_type=["PER", "ORG"]))
    with pytest.raises(CetaError, match="names 2 entities"):
        graph.reject(*FOUNDED)
    graph.reject("organization:ada quill", "founded", "Orrin")
    assert graph.facts["head_id"].tolist() == ["person:ada quill"]


@pytest.mark.parametrize("model", ["the same", "other types", "other spans", "other ids"])
def test_joins_and_splits_outlive_a_new_model(model):
    texts = MILLS | {
        "c": "Tomas Reil works at Weaving House.",
        "d": "Ben Quill works at Orrin Mills Inc.",
    }
    graph = graph_of(texts)
    graph.join("Orrin Mills", "Weaving House")
    graph.split("Orrin Mills", "Orrin Mills Inc")
    listed = replace(RULES, entities=[{"id": "Q1", "name": "Weaving House", "type": "ORG"}])
    graph.use((NEW_MODELS | {"other ids": listed})[model], None, "")
    tails = graph.triples.set_index("document")["tail_id"]
    assert tails["a"] == tails["c"] != tails["d"]


def test_a_split_undoes_a_join_and_a_join_a_split():
    texts = ["Ada Quill founded Orrin.", "Ada Quill founded Varn.", "Ada Quill founded Varn Inc."]
    graph = graph_of(texts)
    before = graph.facts
    graph.join("Orrin", "Varn")
    assert facts(graph) == {FOUNDED} and graph.facts.loc[0, "evidence"] == 3
    assert "joined by hand" in graph.joins["reason"].tolist()
    graph.split("Orrin", graph.corrections.loc[0, "tail"])
    pd.testing.assert_frame_equal(graph.facts, before)
    graph.split("Varn", "Varn")
    assert len(graph.facts) == 3 and graph.joins.empty
    graph.join("Varn", "Varn Inc")
    assert len(graph.facts) == 2


def test_a_short_form_that_a_document_linked_can_go_to_someone_else():
    graph = graph_of(["Ada Quill left. Quill founded Orrin.", "Ben Quill works at Varn."])
    assert graph.joins[["alias", "reason"]].to_numpy().tolist() == [
        ["Quill", "linked in a document"]
    ]
    graph.split("Ada Quill", "Quill")
    graph.join("Ben Quill", "Quill")
    assert ("Ben Quill", "founded", "Orrin") in facts(graph) and len(graph.facts) == 2


def labels(corpus):
    return sorted(corpus.to_frame()[["head", "label", "tail"]].itertuples(index=False, name=None))


def test_a_rejection_does_not_deny_the_pairs_other_relations():
    graph = graph_of(TEXTS | {"a": "Ada Quill founded and works at Orrin."})
    graph.reject(*FOUNDED)
    graph.reject(*BASED)
    rows = graph.checked_rows()
    assert labels(rows) == [("Ada Quill", "works_at", "Orrin"), ("Orrin", "NA", "Velmora")]
    assert rows.context == "document" and rows.checked.all() and "it rained" in rows.texts[1]
    graph.accept(*FOUNDED)
    graph.accept("Velmora", "founded", "Orrin")
    assert {FOUNDED, ("Velmora", "founded", "Orrin")} < set(labels(graph.checked_rows()))


def test_checked_rows_keep_what_was_taught_and_outlive_the_mistake(tmp_path):
    known = pd.DataFrame([("Ada Quill", "works_at", "Orrin", "PER", "ORG")])
    known.columns = ["head", "relation", "tail", "head_type", "tail_type"]
    rows = ceta.label_distantly(TEXTS, known, context="document", tagger=False)
    graph = graph_of(TEXTS, tmp_path / "g", rows=rows)
    graph.reject(*FOUNDED)
    graph.use(replace(RULES, name="Velmora"), rows, "")
    assert labels(Graph(tmp_path / "g").checked_rows()) == [("Ada Quill", "works_at", "Orrin")]


def test_retraining_needs_rows():
    with pytest.raises(CetaError, match="nothing to retrain"):
        graph_of(TEXTS).retrain()


def test_random_checks_estimate_the_precision():
    graph = graph_of([f"Maker{n} founded Firm{n}." for n in range(400)])
    with pytest.raises(CetaError, match="50 of the 50 random facts are unchecked"):
        graph.precision()

    def check(table):
        for head, relation, tail in table[["head", "relation", "tail"]].to_numpy():
            (graph.accept if int(head[5:]) % 2 else graph.reject)(head, relation, tail)

    def truth():
        return (graph.facts["head"].str[5:].astype(int) % 2).mean()

    check(graph.to_check())
    first = graph.precision()
    assert graph.to_check().empty and first.low < truth() < first.high < first.low + 0.32
    check(graph.facts.query("head.str[-1] in ['0', '2', '4']"))  # only errors, and none at random
    assert first.high < graph.precision().estimate and graph.precision().low < truth()
    graph.use(RULES, None, "")
    assert len(graph.to_check())


def test_a_full_disk_loses_nothing(tmp_path):
    graph = graph_of(TEXTS, tmp_path / "g")
    graph.store.run("PRAGMA max_page_count = 1")  # no more than it has
    with pytest.raises(CetaError, match="disk is full"):
        graph.add(long := {"a": "Tomas Reil founded Varn. " + "it rained. " * 5000})
    assert facts(graph) == facts(again := Graph(tmp_path / "g")) == {FOUNDED, BASED}
    assert counts(again.add(long)) == (0, 1, 0, 0)


def test_a_model_that_cannot_be_saved_leaves_the_old_one(tmp_path, monkeypatch):
    graph = graph_of(TEXTS, tmp_path / "g")

    def half_saved(self, folder):
        folder.mkdir(parents=True)
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patched, pytest.raises(CetaError, match="No space"):
        patched.setattr(Rules, "save", half_saved)
        graph.use(NEW_MODELS["silent"], None, "new")
    again = Graph(tmp_path / "g")
    assert again.made_from == "digest" and again.model == RULES
    again.use(NEW_MODELS["silent"], None, "new")
    assert graph.model == NEW_MODELS["silent"] and graph.facts.empty


def test_a_kill_at_any_moment_loses_nothing(tmp_path, monkeypatch):
    """A copy of the folder, taken before a query, is what a kill there would leave."""
    monkeypatch.setattr(adding, "BATCH", 1)
    graph, new = graph_of(TEXTS, tmp_path / "g"), NEW_MODELS["other types"]
    graph.reject(*BASED)
    graph.store.run("PRAGMA cache_size = 1")  # so that unfinished changes reach the file
    more, run, left = {"a": "Tomas Reil founded Orrin Inc."}, graph.store.run_many, []

    def copying(*arguments):
        run(*arguments)
        left.append(shutil.copytree(tmp_path / "g", tmp_path / str(len(left))))

    graph.store.run_many = copying
    graph.add(more)
    graph.use(new, None, "new")
    assert any((folder / "graph.sqlite-journal").exists() for folder in left)
    for folder in left[::2]:
        with Graph(folder) as found:
            assert found.store.column("PRAGMA integrity_check") == ["ok"]
            assert found.facts["relation"].tolist() == ["founded"]
            found.add(more)
            if found.made_from != "new":
                found.use(new, None, "new")
            pd.testing.assert_frame_equal(found.triples, graph.triples)


def test_two_writers_both_keep_their_work(tmp_path, monkeypatch):
    monkeypatch.setattr(adding, "BATCH", 1)
    graph = graph_of(TEXTS, tmp_path / "g")

    def add(word):
        Graph(tmp_path / "g").add([f"{word}{n} founded Orrin Inc." for n in range(8)])

    writers = [threading.Thread(target=add, args=[word]) for word in ("Left", "Right")]
    for writer in writers:
        writer.start()
    graph.reject(*BASED)
    for writer in writers:
        writer.join()
    assert len(graph.facts) == 17 and graph.facts["tail_id"].nunique() == 1


def test_a_writer_that_waits_too_long_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "WAIT", 0.01)
    graph, other = graph_of(TEXTS, tmp_path / "g"), Graph(tmp_path / "g")
    with graph.store.transaction(write=True), pytest.raises(CetaError, match="locked"):
        other.reject(*BASED)
    assert facts(other) == {FOUNDED, BASED}


def test_texts_read_while_the_model_was_replaced_are_read_again(tmp_path):
    graph = graph_of(TEXTS, tmp_path / "g")

    def texts():
        yield "Tomas Reil founded Varn."
        Graph(tmp_path / "g").use(NEW_MODELS["silent"], None, "new")

    assert graph.add(texts()).new == 1 and graph.facts.empty


@pytest.mark.parametrize("suffix", ["ttl", "graphml", "csv", "parquet", "neo4j"])
def test_a_saved_graph_has_its_facts(tmp_path, suffix):
    graph = graph_of(TEXTS)
    graph.reject(*BASED)
    graph.accept("Ada Quill", "based_in", "Velmora")
    graph.save(path := tmp_path / f"graph.{suffix}")
    assert path.exists()
    if suffix in ("ttl", "csv", "parquet"):
        saved = ceta.read_facts(path)[["head", "relation", "tail"]]
        assert set(saved.itertuples(index=False, name=None)) == facts(graph)


@pytest.mark.filterwarnings("ignore:These relations may be too rare")
def test_retraining_learns_from_the_corrections_and_keeps_them(tmp_path, monkeypatch):
    texts = [*map(text, range(20))]
    rules = Rules({"born in": "born_in"}, entities=FACTS, name="$^", context="sentence")
    graph = graph_of(
        texts, model=rules, rows=ceta.label_distantly(texts, FACTS, context="sentence")
    )
    graph.reject(*(wrong := ("Ada Quill", "born_in", "Velmora")))
    fit, given = ceta.fit, {}

    def quick_fit(rows, clean, **settings):
        given["clean"] = clean
        return fit(rows, clean=clean, method="logistic", progress=False)

    monkeypatch.setattr("ceta_nb.workflows.building.learning.fit", quick_fit)
    monkeypatch.setattr("ceta_nb.workflows.graphs.Extraction", partial(Extraction, entities=FACTS))
    reviewed = graph.rows[graph.rows.spellings()[graph.rows.pairs[:, 0]] == "Tolmouth"][
        :1
    ].with_labels(["visited"])
    graph.retrain(checked=reviewed)
    assert set(graph.rows[graph.rows.checked].label_names()) == {"visited"}
    assert "visited" in graph.model.labels
    assert set(labels(given["clean"])) == {("Ada Quill", "NA", "Velmora")}
    assert isinstance(graph.model, ceta.Model) and graph.made_from == "digest"
    assert wrong not in facts(graph) and ("Tomas Reil", "born_in", "Tolmouth") in facts(graph)
    kept = Graph(tmp_path / "g")
    kept.use(graph.model, graph.rows, "real")
    assert fingerprint(Graph(tmp_path / "g").rows) == fingerprint(graph.rows)


def test_shards_and_loose_parquet_load_as_merging_reads_them(tmp_path):
    write_collection(tmp_path)
    model, shards = cheap_model(), tmp_path / "shards"
    model.save(tmp_path / "model")
    ceta.extract_shards(
        tmp_path / "model", tmp_path / "docs", shards, entities=FACTS, progress=False
    )
    merged, graph = model.extract(tmp_path / "docs", entities=FACTS, merge=True), graph_of([])
    count = graph.add(shards).new
    assert count and not graph.documents["has_text"].any()
    assert facts(graph) == set(map(tuple, merged[["head", "relation", "tail"]].to_numpy()))
    rows, loose = pd.concat(map(pd.read_parquet, shards.glob("*.parquet"))), write(tmp_path / "ray")
    for part in range(2):  # with a document's rows in both files
        rows[part::2].to_parquet(loose / f"{part}.parquet")
    assert counts(graph.add_triples(loose)) == (0, 0, count, 0)
    graph.use(NEW_MODELS["silent"], None, "")
    assert len(graph.triples) == len(rows)
    assert graph.add(tmp_path / "docs").changed == count and graph.facts.empty
    assert graph.add(shards).unchanged == count and graph.facts.empty
    with pytest.raises(CetaError, match="needs a 'sentence'"):
        graph.add_triples(rows.drop(columns="sentence"))


def test_the_shell(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph_of([], "g")
    write(Path("docs"), **TEXTS, c="Tomas Reil works at Varn.")

    def run(verb, *words):
        code, printed = command(capsys, "graph", verb, "g", *words)
        assert code == 0, printed
        return printed

    assert "3 new, 0 changed" in run("add", "docs")
    monkeypatch.setattr("sys.stdin", io.StringIO("y\nwhat\nn\nyes\n"))
    assert "from 3 random checks" in run("check")
    run("accept", *FOUNDED)
    run("reject", *BASED)
    run("join", "Orrin", "Varn")
    assert json.loads(run("show", "joins"))["reason"] == "joined by hand"
    run("split", "Orrin", "Varn")
    assert "removed: 2" in run("remove", "docs/c.txt", tmp_path / "docs/b.txt")
    run("save", "-o", "graph.csv")
    assert set(pd.read_csv("graph.csv")["relation"]) & {"founded", "based_in"} == {"founded"}
    for words, cause in [(["retrain", "g"], "nothing to retrain"), (["show", "docs"], "no graph")]:
        code, printed = command(capsys, "graph", *words)
        assert code == 2 and cause in printed


def test_a_graph_of_format_1_opens_whole_and_without_torch(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "saved/store-1.zip", tmp_path)
    look = (
        "import sys, ceta_nb; ceta_nb.open_graph(sys.argv[1]).facts; print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", look, tmp_path], text=True) == "False\n"
    graph = ceta.open_graph(tmp_path)
    kept = {FOUNDED, ("Tomas Reil", "works_at", "Orrin"), ("Ben Quill", "works_at", "Orrin Inc")}
    assert facts(graph) == kept and graph.made_from == "digest" and len(graph.rows) == 4
    assert graph.corrections["action"].tolist() == ["accept", "reject", "join", "split"]
    assert graph.report["relation"].tolist() == ["founded"]
    assert labels(graph.checked_rows()) == [FOUNDED, ("Orrin", "NA", "Velmora")]
    graph.use(RULES, None, "new")
    graph.add(["ORRIN is based in Velmora.", "Tomas Reil works at Varn Ltd today."])
    assert facts(graph) == kept


def test_a_pdf_keeps_its_pages_when_read_again_and_a_picture_is_skipped(tmp_path):
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(str(write(tmp_path / "docs") / "report.pdf"))
    for sentence in ("Ada Quill founded Orrin.", "Orrin is based in Velmora."):
        canvas.drawString(72, 400, sentence)
        canvas.showPage()
    canvas.save()
    (tmp_path / "docs/logo.png").write_bytes(b"\x89PNG")
    with pytest.warns(CetaWarning, match=r"logo\.png"):
        graph = graph_of(tmp_path / "docs")
    shutil.rmtree(tmp_path / "docs")
    graph.use(RULES, None, "again")
    assert graph.triples[["relation", "page"]].to_numpy().tolist() == [
        ["founded", 1],
        ["based_in", 2],
    ]


def test_a_long_document_is_kept_in_parts(monkeypatch):
    monkeypatch.setattr("ceta_nb.data.formats.documents._PIECE", 30)
    graph = graph_of({"a": f"{TEXTS['a']}\n\nit rained all week.\n\n{TEXTS['b']}\ud800"})
    assert len(graph.store.run("SELECT 1 FROM texts")) > 1
    before = graph.triples
    graph.use(RULES, None, "again")
    pd.testing.assert_frame_equal(graph.triples, before)
    graph.reject(*BASED)
    assert labels(graph.checked_rows()) == [("Orrin", "NA", "Velmora")]
