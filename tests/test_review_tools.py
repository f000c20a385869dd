"""Rows go out to Label Studio and doccano, and come back checked. All sentences are invented."""

import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from support import command

import ceta_nb as ceta
from ceta_nb.data.building import CorpusBuilder
from ceta_nb.data.corpus import Span

pytestmark = pytest.mark.filterwarnings("error::ceta_nb.errors.CetaWarning")
FILES = {"label-studio": "tasks.json", "doccano": "tasks.jsonl"}
both_tools = pytest.mark.parametrize("tool", FILES)


@pytest.fixture
def corpus():
    builder = CorpusBuilder()
    for number, label in enumerate(["runs", None, 'a "<b>"', "unrelated"]):
        text = f"🌧 Ilse Varn runs Oakmere, says Varn {number}."
        builder.mention(text, Span(31, 35, "PER"), 1, "Ilse Varn")
        head = builder.mention(text, Span(2, 11, "PER"), 1, "Ilse Varn")
        builder.row(head, builder.mention(text, Span(17, 24), 1), label, 1)
    return builder.build("unrelated")


def issues_of(corpus, suggested="owns"):
    given = {"row": range(len(corpus)), "label": corpus.label_names(), "suggested": suggested}
    return pd.DataFrame({**given, "score": 0.9, "flagged": True})


def tasks_in(path):
    content = path.read_text("utf-8")
    return json.loads(content if path.suffix == ".json" else f"[{','.join(content.splitlines())}]")


def exported(corpus, folder, tool, suggested="owns"):
    ceta.export_for_review(corpus, issues_of(corpus, suggested), folder / FILES[tool], tool)
    return tasks_in(folder / FILES[tool])


def answer(task, label, backwards=False):
    """The task as the tool exports it, once its arrow has this label or has been rejected."""
    if "data" not in task:
        ids = (1, 0) if backwards else (0, 1)
        label = label or json.loads(task["ceta"])["negative"]
        return {**task, "relations": [{"from_id": ids[0], "to_id": ids[1], "type": label}]}
    *regions, arrow = task["predictions"][0]["result"]
    arrow = {**arrow, "labels": [label], "direction": "left" if backwards else "right"}
    return {**task, "annotations": [{"result": [*regions, *[arrow] * bool(label)]}]}


def read_back(folder, tasks, **options):
    (folder / "answers").write_text(json.dumps(tasks))
    return ceta.read(folder / "answers", **options)


@both_tools
def test_only_answered_rows_come_back_and_a_rejection_is_negative(corpus, tmp_path, tool):
    first, second, unseen, last = exported(corpus, tmp_path, tool)
    tasks = [answer(first, "owns"), answer(second, None), unseen, answer(last, "runs")]
    with pytest.warns(ceta.CetaWarning, match="record 3: nobody has answered"):
        checked = read_back(tmp_path, tasks)
    assert list(checked.label_names()) == ["owns", "unrelated", "runs"]
    assert checked.negative == "unrelated" and checked.extra["reviewed"].tolist() == [True] * 3
    expected = corpus[checked.extra["row"]].to_frame().drop(columns="label")
    pd.testing.assert_frame_equal(checked.to_frame()[expected.columns], expected)


@both_tools
def test_the_tasks_themselves_are_no_answers(corpus, tmp_path, tool):
    exported(corpus, tmp_path, tool)
    with pytest.raises(ceta.CetaError, match=r"has no rows.*nobody has answered"):
        ceta.read(tmp_path / FILES[tool])


@both_tools
def test_a_turned_arrow_rejects_the_pair_and_labels_its_reverse(corpus, tmp_path, tool):
    task = answer(exported(corpus, tmp_path, tool)[0], "owns", backwards=True)
    rows = read_back(tmp_path, [task], negative="NA").to_frame()[["head", "label", "tail"]]
    assert rows.to_numpy().tolist() == [
        ["Ilse Varn", "NA", "Oakmere"],
        ["Oakmere", "owns", "Ilse Varn"],
    ]


@both_tools
def test_a_suggested_negative_can_be_accepted_in_either_way(corpus, tmp_path, tool):
    first, second, *_ = exported(corpus, tmp_path, tool, "unrelated")
    checked = read_back(tmp_path, [answer(first, "unrelated"), answer(second, None)])
    assert checked.labels == ("unrelated",) and checked.label_ids.tolist() == [0, 0]


def test_a_corrected_span_a_changed_text_and_an_annotator_who_saw_no_marks(corpus, tmp_path):
    moved, blind, edited, _ = (
        answer(task, "owns") for task in exported(corpus, tmp_path, "doccano")
    )
    moved["entities"][0]["start_offset"] += 5
    blind |= {"entities": [], "relations": []}
    edited["text"] = f"Then {edited['text']}"
    with pytest.warns(ceta.CetaWarning) as caught:
        rows = read_back(tmp_path, [moved, blind, edited]).to_frame()
    assert rows[["head", "head_type", "label"]].to_numpy().tolist() == [["Varn", "PER", "owns"]]
    assert ["left out 1 row" in str(caught[0].message), "nobody" in str(caught[1].message)] == [
        True
    ] * 2


def test_a_skipped_task_and_one_from_a_newer_release(corpus, tmp_path):
    skipped, emptied, newer, rejected = (
        answer(t, None) for t in exported(corpus, tmp_path, "label-studio")
    )
    skipped["annotations"][0]["was_cancelled"] = True
    emptied["annotations"][0]["result"] = []
    with pytest.warns(ceta.CetaWarning, match="records 1, 2: nobody"):
        assert read_back(tmp_path, [skipped, emptied, rejected]).extra["row"].tolist() == [3]
    newer["data"]["ceta"] = newer["data"]["ceta"].replace('"version": 2', '"version": 3')
    with pytest.raises(ceta.CetaError, match="Upgrade"):
        read_back(tmp_path, [newer])


def test_a_doccano_task_without_its_arrow_is_unanswered(corpus, tmp_path):
    bare, other, *_ = exported(corpus, tmp_path, "doccano")
    with pytest.warns(ceta.CetaWarning, match="record 1: nobody has answered"):
        checked = read_back(tmp_path, [bare | {"relations": []}, answer(other, "runs")])
    assert checked.extra["row"].tolist() == [1]


def test_a_label_that_is_added_beside_the_suggestion_replaces_it(corpus, tmp_path):
    tasks = [answer(task, "owns") for task in exported(corpus, tmp_path, "label-studio")[:3]]
    for task, added in zip(tasks, [["unrelated"], ["runs"], ["runs", "unrelated"]], strict=True):
        task["annotations"][0]["result"][-1]["labels"] += added
    with pytest.warns(ceta.CetaWarning, match="record 3: .* the negative one and another"):
        assert read_back(tmp_path, tasks).label_names().tolist() == ["unrelated", "runs"]
    relations = ElementTree.parse(tmp_path / "tasks.labels.xml").find("Relations")
    assert relations.get("choice") == "single"


@both_tools
@pytest.mark.parametrize("context", ["sentence", "document"])
def test_answers_keep_their_context(corpus, tmp_path, tool, context):
    task = exported(replace(corpus, context=context), tmp_path, tool)[0]
    assert read_back(tmp_path, [answer(task, "owns")]).context == context


def test_each_tool_is_given_every_label(corpus, tmp_path):
    issues, labels = issues_of(corpus).drop(columns="label"), [*corpus.labels, "owns"]
    interface = ceta.export_for_review(corpus, issues, tmp_path / "a.json", "Label Studio")
    assert [tag.get("value") for tag in ElementTree.parse(interface).iter("Relation")] == labels
    listed = ceta.export_for_review(corpus, issues, tmp_path / "a.jsonl", "doccano")
    assert json.loads(listed.read_text()) == [{"text": label} for label in labels]


def test_mistakes_are_refused_before_anything_is_written(corpus, tmp_path):
    issues = issues_of(corpus)
    for table, name, tool, message in [
        (issues, "a.json", "doccano", r"end its name with \.jsonl"),
        (issues, "a.json", "prodigy", "Unknown tool"),
        (issues.assign(row=9), "a.jsonl", "doccano", "the corpus does not"),
        (issues.assign(suggested=None), "a.jsonl", "doccano", "no suggested label"),
    ]:
        with pytest.raises(ceta.CetaError, match=message):
            ceta.export_for_review(corpus, table, tmp_path / name, tool)
    assert not any(tmp_path.iterdir())


def test_with_nothing_flagged_there_are_no_tasks(corpus, tmp_path):
    issues = issues_of(corpus).assign(flagged=False)
    ceta.export_for_review(corpus, issues[issues.flagged], tmp_path / "a.json", "label-studio")
    ceta.export_for_review(corpus, issues[issues.flagged], tmp_path / "a.jsonl", "doccano")
    assert json.loads((tmp_path / "a.json").read_text()) == []
    assert (tmp_path / "a.jsonl").read_text() == ""


def test_audit_sends_out_its_flagged_rows(demo, demo_model, tmp_path, capsys):
    demo.train[:200].save(rows := tmp_path / "rows.jsonl")
    demo_model.save(tmp_path / "model")
    audit = ["audit", rows, "--model", tmp_path / "model", "-o", tmp_path / "issues.csv"]
    assert "one of the inputs" in command(capsys, *audit, "--doccano", rows)[1]
    flags = [word for tool, name in FILES.items() for word in (f"--{tool}", tmp_path / name)]
    assert not command(capsys, *audit, *flags)[0]
    flagged = pd.read_csv(tmp_path / "issues.csv", keep_default_na=False).query("flagged")
    tasks = json.loads((tmp_path / "tasks.json").read_text("utf-8"))
    checked = read_back(tmp_path, [answer(task, None) for task in tasks])
    assert checked.extra["row"].tolist() == flagged["row"].tolist() != []
    assert len((tmp_path / "tasks.jsonl").read_text("utf-8").splitlines()) == len(flagged)


@pytest.mark.parametrize("name", ["answers-1.label-studio.json", "answers-1.doccano.jsonl"])
def test_what_the_tools_themselves_exported_of_version_1_tasks(name):
    """From Label Studio 1.23.2 and doccano 1.8.4: one accepted, one rejected, two unanswered."""
    with pytest.warns(ceta.CetaWarning, match="3, 4: nobody has answered"):
        checked = ceta.read(Path(__file__).parent / "saved" / name)
    assert list(checked.label_names()) == ["owns", "NA"] and checked.extra["reviewed"].all()
    assert checked.entity_names()[checked.pairs].tolist() == [["Ilse Varn", "Oakmere"]] * 2


@pytest.mark.parametrize("name", ["answers-2.label-studio.json", "answers-2.doccano.jsonl"])
def test_answers_to_version_2_tasks(name):
    """Made by `answer` from sentences with links: one accepted, and one rejected."""
    checked = ceta.read(Path(__file__).parent / "saved" / name)
    assert list(checked.label_names()) == ["owns", "unrelated"] and checked.checked.all()
    assert (checked.negative, checked.context) == ("unrelated", "sentence")


@both_tools
def test_rows_without_labels_come_back_with_one_negative(corpus, tmp_path, tool):
    bare = ceta.read(corpus.to_frame().drop(columns=["label", "ceta_nb"]))
    issues_of(bare, ["owns", "NA", "owns", "owns"]).to_csv(tmp_path / "issues.csv")
    issues = pd.read_csv(tmp_path / "issues.csv", keep_default_na=False)
    menu = ceta.export_for_review(bare, issues, tmp_path / FILES[tool], tool, labels=["runs"])
    assert '"runs"' in menu.read_text() and "None" not in menu.read_text()
    tasks = exported(bare, tmp_path, tool, ["owns", "NA", "owns", "owns"])
    checked = read_back(tmp_path, list(map(answer, tasks, ["owns", "NA", None, "runs"])))
    assert list(checked.label_names()) == ["owns", "NA", "NA", "runs"]
    assert checked.negative == "NA"


@both_tools
def test_suggestions_for_rows_without_labels(demo, demo_model, tmp_path, capsys, tool):
    demo.dev[:40].to_frame().drop(columns="label").to_csv(
        rows := tmp_path / "rows.csv", index=False
    )
    demo_model.save(tmp_path / "model")
    path = tmp_path / FILES[tool]
    code, _ = command(capsys, "suggest", rows, tmp_path / "model", "--count", 2, f"--{tool}", path)
    menu = next(tmp_path.glob("tasks.labels.*")).read_text()
    assert not code and all(f'"{label}"' in menu for label in demo_model.labels)
    checked = read_back(tmp_path, list(map(answer, tasks_in(path), ["founded", None])))
    assert list(checked.label_names()) == ["founded", "NA"] and checked.negative == "NA"
