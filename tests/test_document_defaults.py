"""What `label` and `fit` choose for whole documents. The texts are model-written."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from support import command

import ceta_nb as ceta
from ceta_nb.annotators import facts as labelling
from ceta_nb.data.corpus import Span
from ceta_nb.entities import choosing
from ceta_nb.entities.finders import DEFAULT_TAGGER, Finder, as_spelt

PEOPLE = ["Anna", "Omar", "Ruth", "Hugo", "Ines", "Karl"]
TEXTS = [f"So {name} met Zeno. Then she left Oslo." for name in PEOPLE]
FACTS = [(name, "left", "Oslo", "painter", "town") for name in PEOPLE]


def capitals(sentences):
    def spans(text):
        found = re.finditer(r"(?<= )[A-Z]\w+", text)
        return [Span(*each.span(), "LOC" if each[0] == "Oslo" else "PER") for each in found]

    return [as_spelt(spans(sentence.text), sentence) for sentence in sentences]


@pytest.fixture(autouse=True)
def stand_in_tagger(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    general = Finder(capitals, frozenset({"PER", "LOC"}))
    for module in (labelling, choosing):
        monkeypatch.setattr(
            module, "tagger_finder", lambda t, **_: t if isinstance(t, Finder) else general
        )


@pytest.fixture
def rows():
    return ceta.label_distantly(iter(TEXTS), FACTS)


def heads(corpus):
    return dict(corpus.to_frame()[["head", "head_type"]].to_numpy().tolist())


def test_the_default_tagger_joins_in_only_where_it_suits(rows):
    assert (rows.context, len(rows.texts), heads(rows)["Zeno"]) == ("document", 6, "painter")
    text, facts = "So Zeno saw that velmorine caused rash.", [("velmorine", "causes", "rash")]
    assert "Zeno" not in heads(ceta.label_distantly(text, facts))
    assert "Zeno" in heads(ceta.label_distantly(text, facts, tagger=DEFAULT_TAGGER))


def test_shards_decide_once_and_pass_over_a_bad_document(rows, monkeypatch):
    ceta.label_shards(iter(TEXTS), FACTS, "out", shard_size=2)
    Path("out/part-000001.parquet").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(labelling, "suited_types", lambda *given: {})
        ceta.label_shards(TEXTS, FACTS, "out", shard_size=2)
    pd.testing.assert_frame_equal(ceta.read("out").to_frame(), rows.to_frame())
    Path("bad.pdf").write_bytes(b"%PDF-1.4 and no more")
    Path("good.txt").write_text(" ".join(TEXTS))
    with pytest.warns(ceta.CetaWarning, match="Skipped 1 of 2"):
        ceta.label_shards([Path("bad.pdf"), Path("good.txt")], FACTS, "more")
    assert heads(ceta.read("more"))["Zeno"] == "painter"


def test_shards_begun_with_the_whole_default_tagger_go_on_when_it_is_named():
    totals = ceta.label_shards(TEXTS, FACTS, "out", tagger=DEFAULT_TAGGER)
    manifest = json.loads((path := Path("out/_shards.json")).read_bytes())
    manifest["made_with"]["tagger"] = None  # as it was once written
    path.write_text(json.dumps(manifest))
    with pytest.raises(ceta.CetaError, match=f"then '{DEFAULT_TAGGER}', now None"):
        ceta.label_shards(TEXTS, FACTS, "out")
    assert ceta.label_shards(TEXTS, FACTS, "out", tagger=DEFAULT_TAGGER) == totals


def chosen(rows, **call):
    values = ceta.explain_settings(rows, **call).set_index("setting").value
    return values["method"], values["encoder"]


def test_joint_is_the_default_only_where_it_can_do_what_is_asked(rows):
    assert chosen(rows) == chosen(rows, epochs=2, multi_label="true") == ("joint", "joint")
    for call in (
        {"method": "ce"}, {"encoder": "document"}, {"preset": "demo"}, {"multi_label": "false"},
        {"hide_names": "always"},
    ):  # fmt: skip
        assert chosen(rows, **call) == ("ce", "document"), call
    assert chosen(rows[rows.label_ids > 0]) == ("ce", "document")
    assert chosen(rows, context="sentence") == ("ceta", "bilstm")


@pytest.mark.filterwarnings("ignore:These relations may be too rare")
def test_targets_a_pupil_and_an_earlier_checkpoint_keep_the_document_encoder(rows, reader):
    small = {"pretrained": reader, "epochs": 1, "progress": False}
    first = ceta.fit(rows, encoder="document", checkpoint="kept", **small)
    again = ceta.fit(rows, checkpoint="kept", **small)
    assert again.history.equals(first.history)
    soft = ceta.fit(rows, targets=first.predict_proba(rows), **small)
    pupil = first.adapt(rows[list(range(len(rows))) * 3]).distil(rows, **small)
    assert {model.settings["encoder"] for model in (again, soft, pupil)} == {"document"}


def test_the_joint_model_does_what_the_manual_asks_of_a_document_model(rows, reader, capsys):
    rows.save("rows.parquet")
    small = "--pretrained", reader, "--epochs", 3
    status, printed = command(capsys, "train", "rows.parquet", "--dev", "rows.parquet", *small)
    assert status == 0, printed
    model = ceta.load("model")
    assert model.history.dev_f1.notna().tolist() == [False, False, True, True]
    assert model.settings["method"] == "joint" and model.evaluate(rows).rows == len(rows)
    assert len(model.predict(rows).relations) == len(rows)
    assert ceta.find_label_issues(rows, model).score.notna().all()
    for given in ({"entities": FACTS}, {"tagger": DEFAULT_TAGGER, "types": {"PER": "painter"}}):
        found = model.extract(TEXTS, threshold=1e-6, **given)
        assert set(PEOPLE) <= set(found["head"]) and set(found["tail"]) == {"Oslo"}
    data = ceta.Dataset("rows", rows, rows, rows)
    systems = {"default": {}, "ce": {}}
    table = ceta.compare(data, systems, seeds=1, pretrained=reader, epochs=1, progress=False).table
    assert table.encoder.tolist() == ["joint", "document"]
