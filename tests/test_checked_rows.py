"""What a person has checked is read, kept and obeyed."""

from dataclasses import replace

import pandas as pd
import pytest
from support import command, quick_fit

import ceta_nb as ceta
from ceta_nb.scorers.verdicts import Verdicts

NAMES = pd.DataFrame({
    "name": ["Ada Quill", "Bram Oake", "Norvane", "Corvane", "Greyfield Rail"],
    "type": ["PER", "PER", "ORG", "ORG", "ORG"],
})  # fmt: skip
NEWS = [
    "Prices rose.  Ada Quill is a painter.\nShe founded Norvane. Bram Oake visited Corvane.",
    "It rained all week. Corvane sued Norvane, and GR\nthen bought Corvane.",
]
DESCRIBED = {"founded": "{head} founded {tail}.", "bought": "{head} bought {tail}."}
FACT = ["document", "head", "relation", "tail"]


def extracted(model, texts=NEWS, **more):
    return model.extract(texts, entities=NAMES, aliases={"Greyfield Rail": ["GR"]}, **more)


def facts(triples):
    return set(triples[FACT].itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def triples(reader):
    """Every claim about every pair, since the bar is all but nothing."""
    return extracted(ceta.zero_shot(DESCRIBED, pretrained=reader), threshold=1e-9)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl"])
def test_our_own_triples_are_read_whole_with_their_own_mentions(triples, tmp_path, suffix):
    ceta.save_triples(triples, tmp_path / f"found{suffix}")
    rows = ceta.read(tmp_path / f"found{suffix}", strict=True)
    assert rows.link_names()[rows.pairs].tolist() == triples[["head", "tail"]].to_numpy().tolist()
    assert {"She", "GR"} < set(rows.spellings())
    for row, triple in enumerate(triples.itertuples()):
        _, head, tail = rows.spans(row)
        assert tail[0] - head[0] == triple.tail_start - triple.head_start
    rows.save(tmp_path / "again.csv")
    assert ceta.read(tmp_path / "again.csv").to_frame().equals(rows.to_frame())


def test_a_retyped_name_an_added_row_and_two_sentences_are_placed():
    usual = {"relation": "founded", "confidence": 0.9, "document": "a.txt", "line": 3}
    offsets = {"head_start": 100, "head_end": 109, "tail_start": 118, "tail_end": 125}
    both = {"head": "Ada Quill", "tail": "Corvane"}
    table = pd.DataFrame([
        usual | offsets | both | {"sentence": "Ada Quill founded Norvane and Corvane."},
        both | {"relation": "founded", "sentence": "Corvane is the work of Ada Quill."},
        usual | offsets | both | {"sentence": "Ada Quill paints. … So Corvane began."},
        usual | offsets | both | {"sentence": "Nobody did."},
    ])  # fmt: skip
    with pytest.warns(ceta.CetaWarning, match="left out 1 row.*does not mention both"):
        rows = ceta.read(table)
    assert rows.spellings()[rows.pairs].tolist() == [["Ada Quill", "Corvane"]] * 3


def test_an_edited_table_trains_and_its_rejected_rows_are_no_edges(triples, tmp_path, capsys):
    edited = triples.assign(relation=triples.relation.where(triples["tail"] != "Norvane", "NA"))
    edited.to_csv(tmp_path / "edited.csv", index=False, sep=";")
    flags = "--preset", "demo", "--epochs", 1, "-o", tmp_path / "model"
    code, printed = command(capsys, "train", tmp_path / "edited.csv", *flags)
    assert code == 0 and f"{len(triples)} rows" in printed
    again = extracted(ceta.load(tmp_path / "model"), threshold=1e-6)
    suit = again[again.sentence.str.contains("sued") & (again.head_start < again.tail_start)]
    assert len(suit) and "Norvane" not in set(suit["tail"])
    ceta.save_triples(edited, tmp_path / "graph.graphml")
    assert (tmp_path / "graph.graphml").read_text().count("<edge ") == sum(edited.relation != "NA")


def test_a_checked_answer_overrules_any_model_and_is_saved_without_its_text(demo, tmp_path):
    odd = demo.dev[demo.dev.label_ids > 0][:6].with_labels(["NA", "child_of"] * 3)
    model = quick_fit(demo.train[:1500], clean=odd, encoder="ngrams", relations=demo.relations)
    model.save(tmp_path / "model")
    pupil = model.distil(demo.dev[:200], encoder="ngrams", preset="demo", epochs=1, progress=False)
    for each in (model, ceta.load(tmp_path / "model"), pupil):
        said = each.predict(odd)
        assert said.prediction.tolist() == ["NA", "child_of"] * 3 and said.confidence.min() > 0.999
    unchecked = replace(model, verdicts=Verdicts())
    assert model.predict_proba(demo.test[:200]).equals(unchecked.predict_proba(demo.test[:200]))
    assert odd.texts[0][:20] not in (tmp_path / "model" / "model.json").read_text()


def test_rows_that_nobody_checked_overrule_nothing(demo):
    rows = demo.train[:1500]
    model = quick_fit(rows, encoder="ngrams")
    assert not model.verdicts.kept and model.evaluate(rows).f1 < 0.99


@pytest.mark.parametrize("context", ["sentence", "document"])
def test_the_reverse_of_a_symmetric_fact_is_no_negative(context):
    known = [("Ada Quill", "married_to", "Bram Oake"), ("Cy Poe", "child_of", "Di Ray")]
    texts = ["Ada Quill married Bram Oake.", "Di Ray raised Cy Poe."]
    rows = ceta.label_distantly(texts, known, context=context, tagger=False).to_frame()
    assert dict(zip(rows["head"], rows.label, strict=True)) == {
        "Ada Quill": "married_to", "Bram Oake": "married_to", "Cy Poe": "child_of", "Di Ray": "NA",
    }  # fmt: skip
