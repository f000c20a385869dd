"""A saved corpus keeps its typed fields, in each version and type of file."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ceta_nb as ceta

pytestmark = pytest.mark.filterwarnings("error::ceta_nb.errors.CetaWarning")
SAVED = Path(__file__).parent / "saved"
every_type = pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet"])
both_contexts = pytest.mark.parametrize("context", ["sentence", "document"])

TEXTS = ["It rained. Ada Quill founded Norvane.\nQuill left Velmora.", "Bram Oake founded Tessin."]
FACTS = pd.DataFrame(
    [("Ada Quill", "founded", "Norvane"), ("Bram Oake", "founded", "Tessin")],
    columns=["head", "relation", "tail"],
).assign(head_type="PERSON", tail_type="FIRM")
ALIASES = {"Ada Quill": ["Quill"]}


def labelled(context, texts=TEXTS, facts=FACTS):
    tagger = False if context == "document" else None
    return ceta.label_distantly(texts, facts, aliases=ALIASES, context=context, tagger=tagger)


def full(context):
    """A corpus that has something unusual in each typed field."""
    corpus = replace(labelled(context), labels=("unrelated", "founded"), negative="unrelated")
    return corpus.marked(np.arange(len(corpus)) % 2 == 0)


def saved(corpus, path):
    corpus.save(path)
    return ceta.read(path, strict=True)


@every_type
@both_contexts
def test_typed_fields_come_back(tmp_path, suffix, context):
    corpus = full(context)
    for again in (saved(corpus, tmp_path / f"a{suffix}"), ceta.read(corpus.to_frame())):
        assert (again.context, again.negative) == (context, "unrelated")
        assert again.entities == corpus.entities and again.documents == corpus.documents
        for field in ("placed", "checked", "links", "pairs", "label_ids", "mentions"):
            assert getattr(again, field).tolist() == getattr(corpus, field).tolist()
        assert list(again.extra) == ["source", "reviewed"]


@every_type
@pytest.mark.parametrize(
    ("labels", "negative"),
    [
        (["unrelated", "met"], "unrelated"),
        (["Other", "met"], None),
        (["Other", "NA"], "NA"),
        (["met", "met"], "NA"),
        (["0", "1"], "0"),
    ],
)
def test_the_negative_label_comes_back(tmp_path, suffix, labels, negative):
    table = pd.DataFrame({"text": ["Ada met Bo.", "Ada saw Bo."], "head": "Ada", "tail": "Bo"})
    corpus = ceta.read(table.assign(label=labels), negative=negative)
    again = saved(corpus, path := tmp_path / f"a{suffix}")
    assert (again.negative, again.labels) == (negative, corpus.labels)
    assert ceta.read(path, negative=labels[1]).negative == labels[1]


def test_a_sorted_and_filtered_table_is_still_the_same_kind_of_corpus():
    corpus = full("document")
    again = ceta.read(corpus.to_frame()[:0:-1])
    assert (again.context, again.negative) == ("document", "unrelated")
    assert again.entity_names()[again.pairs].tolist() == (
        corpus.entity_names()[corpus.pairs][:0:-1].tolist()
    )


def test_a_retyped_header_loses_nothing():
    table = full("sentence").to_frame().rename(columns=lambda name: name.replace("_", " ").title())
    again = ceta.read(table)
    assert (again.context, again.negative, again.checked.sum()) == ("sentence", "unrelated", 2)


def test_notes_that_cannot_be_followed_are_refused():
    table = full("sentence").to_frame()
    for old, new, message in [
        ('"version": 1', '"version": 2', "row 0: a newer release"),
        ('"sentence"', '"page"', "row 0: its 'ceta_nb' is damaged"),
        ("}", "", "row 0: its 'ceta_nb' is damaged"),
        ('"unrelated", "document": "text 1"', '"else"', "'else' and 'unrelated'"),
    ]:
        with pytest.raises(ceta.CetaError, match=message):
            ceta.read(table.assign(ceta_nb=table["ceta_nb"].str.replace(old, new)))


def test_a_table_like_document_is_saved_in_proportion(tmp_path):
    facts = pd.DataFrame([(f"P{n}", "runs", f"F{n}") for n in range(60)], columns=FACTS.columns[:3])
    text = "\n".join(f"| {head} | {tail} |" for head, _, tail in facts.to_numpy())
    corpus = ceta.label_distantly([text], facts, context="document", tagger=False)
    again = saved(corpus, path := tmp_path / "a.jsonl")
    assert len(corpus) > 5000 and path.stat().st_size < 20 * len(corpus)
    pd.testing.assert_frame_equal(again.to_frame(), corpus.to_frame())


def test_a_damaged_passage_is_refused(tmp_path):
    labelled("document").save(path := tmp_path / "a.jsonl")
    line = json.loads(path.read_text().splitlines()[0])
    for damage in ({"rows": [[0, -1, 0]]}, {"mentions": [[0]]}, {"labels": ["NA"]}):
        path.write_text(json.dumps(line | damage))
        with pytest.raises(ceta.CetaError, match=r"a\.jsonl, \w+ 1"):
            ceta.read(path)


@every_type
@both_contexts
@pytest.mark.parametrize("version", [0, 1])
def test_files_of_each_version_open(tmp_path, version, context, suffix):
    """They are `full(context)`. Version 0 is from 4b67a1c, and has the negative label NA."""
    shutil.unpack_archive(SAVED / f"corpora-{version}.zip", tmp_path)
    corpus = ceta.read(tmp_path / f"{context}{suffix}")
    negative = ["NA", "unrelated"][version]
    assert (corpus.context, corpus.negative) == (context, negative)
    assert corpus.label_names().tolist() == ["founded", negative] * 2
    assert corpus.entity_names()[corpus.pairs[0]].tolist() == ["Ada Quill", "Norvane"]
    assert corpus.checked.tolist() == [True, False] * 2
    assert list(corpus.extra) == ["source", "reviewed"]
    if version:
        assert corpus.placed[:, 1].tolist() == [11 * (context == "sentence")] * 2 + [0, 0]
        assert corpus.entities[corpus.links[0]].aliases == ("Quill",)


@both_contexts
def test_a_fact_is_held_out_under_all_its_spellings(tmp_path, context):
    names = [("Ada Quill", "Norvane"), ("Quill", "Norvane")]
    others = [(f"Person{n}", f"Firm{n}") for n in range(6)]
    facts = pd.DataFrame([(h, "founded", t) for h, t in [names[0], *others]])
    facts.columns = FACTS.columns[:3]
    texts = [f"{head} founded {tail}." for head, tail in names + others]
    for shift in range(len(texts)):
        corpus = saved(labelled(context, texts[shift:] + texts[:shift], facts), tmp_path / "a.csv")
        parts = ceta.hold_out(corpus, 0.5)
        assert sum(any("Norvane" in text for text in part.texts) for part in parts) == 1


def test_the_display_keeps_html_and_tex_as_text():
    row = {"text": r"Ada <script>paid $5 or $6 \(x\) to Bo", "head": "Ada", "tail": "Bo"}
    corpus = ceta.read(pd.DataFrame([row | {"label": "<img src=x>$a$"}]))
    page = corpus._repr_html_()
    assert "<b>Ada</b> &lt;script&gt;" in page and not re.search("<script|<img", page)
    assert not re.search(r"[$\\]", re.sub(r"<span>[$\\]</span>", "", page))
    assert "0 rows" in corpus[:0]._repr_html_()


def test_brat_events_are_listed_as_left_out(tmp_path):
    (tmp_path / "a.txt").write_text("Ilse runs Oakmere.")
    (tmp_path / "a.ann").write_text(
        "T1\tPerson 0 4\tIlse\nT2\tRun 5 9\truns\nT3\tFirm 10 17\tOakmere\n"
        "R1\truns Arg1:T1 Arg2:T3\nE1\tRun:T2 Agent:T1\nE2\tRun:T2 Theme:T3\n"
    )
    with pytest.warns(ceta.CetaWarning, match="events are not read"):
        lost = ceta.read(tmp_path).left_out
    assert [place[-6:] for place, _ in lost] == ["line 5", "line 6"] and "E2" in lost[1][1]
