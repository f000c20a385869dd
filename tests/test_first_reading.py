"""Checkpoints and reviews of annotated files, which their release read into other rows.

tests/scripts/record_annotated.py wrote the archive. Never rewrite it.
"""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

import ceta_nb as ceta
from ceta_nb.data.review import Review

FILES = [
    "abstracts.pubtator", "docred.json", "concepts.bioc.json", "mentions.bioc.json", "brat",
    "long-brat",
]  # fmt: skip
pytestmark = pytest.mark.filterwarnings(
    "ignore:Relations are collapsing", "ignore:.*was cut into sentences", "ignore:.*of the preset"
)


@pytest.fixture(autouse=True)
def unpacked(tmp_path, monkeypatch):
    archive = Path(__file__).parent / "saved/annotated-4b67a1c.tar.xz"
    shutil.unpack_archive(archive, tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def resume(name, rows, dev, **more):
    keywords = json.loads(Path("keywords.json").read_bytes())
    return ceta.fit(rows, dev, checkpoint=f"{name}.checkpoint", progress=False, **keywords | more)


def assert_ends_as_recorded(model, name):
    expected = pd.read_csv(f"{name}.csv")[["loss", "discrepancy", "dev_f1"]]
    pd.testing.assert_frame_equal(model.history[list(expected)], expected, atol=1e-4)


@pytest.mark.parametrize("name", FILES)
def test_a_run_ends_as_its_release_would_have_ended_it(name):
    assert_ends_as_recorded(resume(name, rows := ceta.read(name), rows), name)


def test_some_of_the_rows_resume_and_may_be_stopped_again():
    def stop(history):
        raise KeyboardInterrupt

    rows = ceta.read("abstracts.pubtator")
    with suppress(KeyboardInterrupt):
        resume("part", rows[5:], rows[:20], on_epoch=stop)
    assert_ends_as_recorded(resume("part", rows[5:], rows[:20]), "part")


@pytest.mark.parametrize("name", ["abstracts.pubtator", "mentions.bioc.json"])
def test_other_rows_or_labels_are_still_another_run(name):
    rows = ceta.read(name)
    for other in (rows[1:], rows.with_labels(rows.label_names()[::-1])):
        with pytest.raises(ceta.CetaError, match="another run: its data"):
            resume(name, other, rows)


def test_decisions_about_mentions_become_decisions_about_their_entities():
    rows, path = ceta.read("mentions.bioc.json"), Path("mentions.bioc.json.review.jsonl")
    before, table = path.read_bytes(), rows.to_frame()
    for end in ("head", "tail"):  # in a document of one sentence, each mention is an entity
        table[end] = table[end].where(table.document == "4", table[f"{end}_link"])
    pairs = [" ".join(each) for each in table[["document", "head", "tail"]].to_numpy()]
    with pytest.warns(ceta.CetaWarning, match="mentions are of one entity"):
        review = Review(rows, path)
        assert {pairs[row]: label for row, label in review.labels.items()} == {
            "2 C1 D1": "CID",  # one of its two arrows was rejected, and one accepted
            "2 C2 D5": "None",
            "2 C2 D1": "CID",
            "3 C3 D4": "None",
            "3 chemical:ostril D2": "None",  # but only one of its two pairs with D4 was checked
            "4 velorin Rash": "CID",
        }
        assert [pairs[row] for row in review.unsure] == ["3 C3 D2"]
        carried = dict(review.labels)
        review.decide(0, "None")
        review.decide(row := pairs.index("3 C3 D4"), "CID")
        assert Review(rows, path).labels == carried | {0: "None", row: "CID"}
        assert ceta.apply_review(rows, path).checked.sum() == len({*carried, 0})
    assert path.read_bytes().startswith(before)
    with pytest.raises(ceta.CetaError, match="reviews another corpus"):
        Review(rows[::-1], path)


def test_a_review_of_a_long_text_outlasts_its_new_cuts():
    rows = ceta.read("long-brat")
    reviewed = ceta.apply_review(rows, "long-brat.review.jsonl").to_frame().query("reviewed")
    assert reviewed.label.tolist() == ["None", "CID"] and set(reviewed["head"]) == {"quexol"}
    assert ["case 0 " in reviewed.text.iloc[0], "case 158" in reviewed.text.iloc[1]] == [True, True]
